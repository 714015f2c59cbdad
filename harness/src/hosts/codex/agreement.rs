//! Holds the profile to values that the real Codex gave. `.ci/codex/run` confirms or records them.

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};

use super::approval::Decision;
use super::catalogue::{self, Exposure, ToolStatus};
use super::requests::{self, Treatment};
use super::result::{self, Item, Model};
use super::schema;
use super::settings::Settings;
use crate::hosts::Listing;

#[test]
fn names() {
    agree(include_str!("agreed/names.jsonl"), |case| {
        let list = |(server, names): (&String, &Value)| {
            let tools = names.as_array().unwrap().iter().map(|name| tool(json!({"name": name})));
            Listing { server: server.clone(), ..listing(case, tools.collect()) }
        };
        let listings: Vec<_> = case["servers"].as_object().unwrap().iter().map(list).collect();
        let named = listings.iter().zip(catalogue::view(&listings)).map(|(listing, view)| {
            let name = |index| Some(exposure(&view.tools.get::<usize>(index)?.status)?.name.flat());
            (listing.server.clone(), (0..listing.tools.len()).map(name).collect::<Value>())
        });
        named.collect()
    });
}

#[test]
fn schemas() {
    for cases in [include_str!("agreed/schemas.jsonl"), include_str!("agreed/published.jsonl")] {
        agree(cases, |case| {
            let budget = usize::deserialize(&case["budget"]).unwrap_or(schema::DEFAULT_BUDGET);
            schema::convert(&case["schema"], budget).ok().map(|done| done.schema).into()
        });
    }
}

#[test]
fn tools() {
    agree(include_str!("agreed/tools.jsonl"), |case| {
        let view = catalogue::view(&[listing(case, vec![tool(case["fields"].clone())])]).remove(0);
        match view.tools.first() {
            Some(tool) if exposure(&tool.status).is_some() => "offered".into(),
            Some(_) => "hidden".into(),
            None => "refused".into(),
        }
    });
}

#[test]
fn approvals() {
    let hints = [None, Some(true), Some(false)];
    let tools = (0..27).map(|n| {
        let annotations = json!({
            "readOnlyHint": hints[n / 9],
            "destructiveHint": hints[n / 3 % 3],
            "openWorldHint": hints[n % 3],
        });
        tool(json!({"name": format!("t{n}"), "annotations": annotations}))
    });
    agree(include_str!("agreed/approvals.jsonl"), |case| {
        let view = catalogue::view(&[listing(case, tools.clone().collect())]).remove(0);
        let letters =
            view.tools.iter().map(|t| match exposure(&t.status).unwrap().approval.decision {
                Decision::Runs => 'r',
                Decision::AsksOnce => 'o',
                Decision::AsksAlways => 'a',
                Decision::Denied => 'd',
            });
        letters.collect::<String>().into()
    });
}

#[test]
fn results() {
    for mut case in cases(include_str!("agreed/results.jsonl")) {
        let model =
            Model::deserialize(&case["model"]).unwrap_or_default().calling("t", &settings(&case));
        let delivery = match case["reply"].get("result") {
            Some(result) => result::deliver(result, "srv/t", model),
            None => result::failure(&result::error_cause(&case["reply"]["error"]), "srv/t", model),
        };
        // Codex and the harness order the keys of JSON text differently.
        let sorted = |item| match item {
            Item::Text(text) => {
                Item::Text(text.parse().map_or(text, |json: Value| json.to_string()))
            }
            media => media,
        };
        let direct: Vec<Item> = serde_json::from_value(case["codex"]["direct"].take()).unwrap();
        assert_eq!(delivery.direct, direct.into_iter().map(sorted).collect::<Vec<_>>());
        assert_eq!(delivery.code_mode, case["codex"]["code_mode"]);
    }
}

#[test]
fn requests() {
    agree(include_str!("agreed/requests.jsonl"), |case| {
        let told = |modern| match requests::treat(&case["ask"], modern, settings(case).policy()) {
            Treatment::Shown => "shown".into(),
            Treatment::Cancelled(_) => "cancel".into(),
            Treatment::Answered(result) => {
                result["action"].as_str().map_or(result.to_string(), String::from)
            }
            Treatment::Refused { code, message, .. } if modern => {
                result::error_cause(&json!({"code": code, "message": message}))
            }
            Treatment::Refused { code, .. } => format!("error {code}"),
        };
        json!([told(false), told(true)])
    });
}

fn agree(lines: &str, predict: impl Fn(&Value) -> Value) {
    let cases = cases(lines);
    assert!(!cases.is_empty(), "no cases");
    for case in cases {
        assert_eq!(Some(&predict(&case)), case.get("codex"), "{case}");
    }
}

/// `<x*40>` stands for forty times `x`.
fn cases(lines: &str) -> Vec<Value> {
    let run = Regex::new(r"<(.)\*([0-9]+)>").unwrap();
    let lines = run.replace_all(lines, |run: &Captures| run[1].repeat(run[2].parse().unwrap()));
    assert!(!lines.is_empty(), "no case is recorded");
    lines.lines().map(|line| line.parse().unwrap()).collect()
}

fn settings(case: &Value) -> Settings {
    let table = |key| case.get(key).cloned().unwrap_or(json!({}));
    let mut settings = Settings::deserialize(table("settings")).unwrap();
    settings.global = Deserialize::deserialize(table("config")).unwrap();
    settings
}

fn listing(case: &Value, tools: Vec<Value>) -> Listing {
    Listing { server: "srv".into(), tools, codex: settings(case), ..Listing::default() }
}

fn tool(fields: Value) -> Value {
    let mut tool = json!({"name": "t", "inputSchema": {"type": "object"}});
    tool.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    tool
}

fn exposure(status: &ToolStatus) -> Option<&Exposure> {
    if let ToolStatus::Offered(exposure) = status { Some(exposure) } else { None }
}
