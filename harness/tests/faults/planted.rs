//! A server with five bugs that only particular inputs reach, and what `fuzz` makes of it.

use std::io::{self, BufRead};
use std::path::Path;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::fault::{LEGACY, findings, report};
use crate::tap::{error, write};

pub const BUGGY: &str = "planted";
pub const FIXED: &str = "planted-fixed";

pub fn trials() -> [Trial; 2] {
    [
        Trial::test("fuzz::names_five_planted_bugs", || {
            names_five_bugs(tempfile::tempdir()?.path());
            Ok(())
        }),
        Trial::test("fuzz::finds_nothing_once_they_are_fixed", || {
            let report = report(tempfile::tempdir()?.path(), &["fuzz", "--cases", "3000"], FIXED);
            assert_eq!(findings(&report), []);
            assert_eq!(report["cases"], 3000);
            Ok(())
        }),
    ]
}

fn names_five_bugs(folder: &Path) {
    let fuzzed = report(folder, &["fuzz", "--cases", "3000"], BUGGY);
    let results = fuzzed["results"].as_array().into_iter().flatten();
    let mut smallest = Vec::new();
    for result in results.filter(|result| result["transcript"].is_string()) {
        let sent = result["sent"].as_str().expect("the input");
        let message: Value = serde_json::from_str(sent).unwrap_or_default();
        let arguments =
            message["params"].get("arguments").map_or(sent.to_owned(), Value::to_string);
        smallest.push(format!("{} {arguments}", result["rule"].as_str().expect("a rule")));
        assert_eq!(result["repeats"], true, "{result:#}");

        let replay = ["replay", result["transcript"].as_str().expect("a path")];
        for (server, outcome) in [(BUGGY, "fail"), (FIXED, "pass")] {
            let replayed = report(folder, &replay, server);
            assert_eq!(replayed["results"][0]["outcome"], outcome, "{server}: {replayed:#}");
        }
    }
    smallest.sort();
    assert_eq!(
        smallest,
        [
            "jsonrpc/not-json {",
            r#"tools/call {"a":1,"b":0}"#,
            r#"tools/call {"n":900}"#,
            r#"tools/call {"text":"é"}"#,
            r#"tools/structured-output {"values":[]}"#,
        ]
    );
}

pub fn serve(has_bugs: bool) {
    for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
        let Ok(request) = serde_json::from_slice::<Value>(&line) else {
            if has_bugs {
                std::process::exit(1);
            }
            write(&json!({"jsonrpc": "2.0", "id": null, "error": error(-32700)["error"]}));
            continue;
        };
        let is_response = request.get("method").is_none() && request["id"].is_string();
        if (request["id"].is_string() || request["id"].is_i64()) && !is_response {
            let mut reply = answer(&request, has_bugs);
            (reply["jsonrpc"], reply["id"]) = ("2.0".into(), request["id"].clone());
            write(&reply);
        }
    }
}

fn answer(request: &Value, has_bugs: bool) -> Value {
    let params = &request["params"];
    let is_request = request["jsonrpc"] == "2.0" && request.get("result").is_none();
    let result = match request["method"].as_str().filter(|_| is_request) {
        None => return error(-32600),
        Some("initialize") => json!({
            "protocolVersion": LEGACY,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "planted", "version": "1"},
        }),
        Some("ping") => json!({}),
        Some("tools/list") if params.get("cursor").is_some() => return error(-32602),
        Some("tools/list") => json!({"tools": tools()}),
        Some("tools/call") => match call(params["name"].as_str(), &params["arguments"], has_bugs) {
            Some(output) => json!({
                "content": [{"type": "text", "text": output.to_string()}],
                "structuredContent": output,
            }),
            None => return error(-32602),
        },
        Some(_) => return error(-32601),
    };
    json!({"result": result})
}

fn tools() -> [Value; 4] {
    let object = |properties: Value| {
        let required: Vec<_> = properties.as_object().expect("an object").keys().collect();
        json!({"type": "object", "required": required, "properties": properties})
    };
    let tool = |name: &str, properties| {
        let annotations = json!({"readOnlyHint": true, "openWorldHint": false});
        json!({"name": name, "inputSchema": object(properties), "annotations": annotations})
    };
    let number = json!({"type": "number"});
    let mut mean = tool("mean", json!({"values": {"type": "array", "items": number}}));
    mean["outputSchema"] = object(json!({"mean": number}));
    [
        tool("divide", json!({"a": number, "b": number})),
        tool("shout", json!({"text": {"type": "string"}})),
        tool("fibonacci", json!({"n": {"type": "integer", "minimum": 0}})),
        mean,
    ]
}

/// `None` for arguments that break the schema.
fn call(name: Option<&str>, arguments: &Value, has_bugs: bool) -> Option<Value> {
    Some(match name? {
        "divide" => {
            let (a, b) = (arguments["a"].as_f64()?, arguments["b"].as_f64()?);
            if has_bugs && b == 0.0 {
                std::process::exit(1);
            }
            json!({"quotient": a / b})
        }
        "shout" => {
            let text = arguments["text"].as_str()?;
            if has_bugs && !text.is_ascii() {
                std::process::exit(1);
            }
            json!({"text": text.to_uppercase()})
        }
        "fibonacci" => {
            let n = arguments["n"].as_u64()?;
            if has_bugs && n >= 900 {
                loop {
                    std::thread::park();
                }
            }
            json!({"n": n})
        }
        "mean" => {
            let values = arguments["values"].as_array()?.iter().map(Value::as_f64);
            let values = values.collect::<Option<Vec<_>>>()?;
            let mean: f64 = values.iter().map(|value| value / values.len() as f64).sum();
            json!({"mean": (!has_bugs || !values.is_empty()).then_some(mean.clamp(f64::MIN, f64::MAX))})
        }
        _ => return None,
    })
}
