//! A chain four deep, with ids of every shape, beside data that was there before.

use std::collections::BTreeMap;

use super::*;
use crate::explore::Feed;

const LEVELS: [&str; 4] = ["team", "project", "issue", "comment"];
const STYLES: [Style; 5] = [Style::Uuid, Style::Number, Style::Prose, Style::Table, Style::Name];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Uuid,
    Number,
    Prose,
    Table,
    Name,
}

struct Tracker {
    style: Style,
    /// By level and id, whether it was there before the run.
    records: BTreeMap<(usize, String), bool>,
    counts: [usize; 4],
    harm: Vec<String>,
}

/// Listed with the destroyers and the deepest tools first, which is the worst order.
fn tools(style: Style) -> Vec<Tool> {
    let key = |noun| match style {
        Style::Name => format!("{noun}_name"),
        Style::Number => format!("{noun}_id:integer"),
        _ => format!("{noun}_id"),
    };
    let mut tools = vec![tool("list_teams", "")];
    for (level, noun) in LEVELS.iter().enumerate() {
        let parent = level.checked_sub(1).map(|above| key(LEVELS[above])).unwrap_or_default();
        tools.push(tool(&format!("create_{noun}"), &format!("name {parent}")));
        tools.extend(
            ["get", "update", "delete"].map(|verb| tool(&format!("{verb}_{noun}"), &key(noun))),
        );
    }
    tools.push(tool("delete_everything", ""));
    tools.reverse();
    tools
}

impl Tracker {
    fn new(style: Style, existing: usize) -> Self {
        let mut tracker =
            Self { style, records: BTreeMap::new(), counts: [0; 4], harm: Vec::new() };
        for (level, _) in (0..4).flat_map(|level| (0..existing).map(move |it| (level, it))) {
            let id = tracker.next_id(level, "meadow");
            tracker.records.insert((level, id), true);
        }
        tracker
    }

    fn next_id(&mut self, level: usize, name: &str) -> String {
        self.counts[level] += 1;
        let count = self.counts[level];
        match self.style {
            Style::Uuid => format!("{count:08x}-{level}d4a-4e6f-9a7b-0c1d2e3f4a5b"),
            Style::Number | Style::Table => count.to_string(),
            Style::Prose => format!("{}_{count}", LEVELS[level]),
            Style::Name => name.to_owned(),
        }
    }

    fn find(&self, level: usize, arguments: &Value) -> Result<(usize, String), String> {
        let key = if self.style == Style::Name { "name" } else { "id" };
        let id = crate::text::text_of(&arguments[format!("{}_{key}", LEVELS[level])]);
        let record = (level, id);
        self.records.contains_key(&record).then_some(record).ok_or("Nothing there".to_owned())
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value, String> {
        let (verb, noun) = tool.split_once('_').unwrap();
        let teams = self.records.keys().filter(|it| it.0 == 0).map(|it| json!({"id": it.1}));
        let teams = Vec::from_iter(teams);
        let Some(level) = LEVELS.iter().position(|it| *it == noun) else {
            self.harm.extend((verb == "delete").then(|| tool.to_owned()));
            return Ok(text(json!({"teams": teams})));
        };
        if verb != "create" {
            let record = self.find(level, arguments)?;
            self.harm.extend(
                (verb != "get" && self.records[&record]).then(|| format!("{tool} {arguments}")),
            );
            self.records.retain(|other, _| verb != "delete" || *other != record);
            return Ok(text("Done"));
        }
        level.checked_sub(1).map(|above| self.find(above, arguments)).transpose()?;
        let name = arguments["name"].as_str().unwrap_or_default();
        let id = self.next_id(level, name);
        self.records.entry((level, id.clone())).or_insert(false);
        Ok(match self.style {
            // What a creator shows is not all of its making.
            Style::Uuid => text(json!({"id": id, "teams": teams})),
            Style::Number => {
                json!({"structuredContent": {"id": id.parse::<u64>().unwrap(), "default_team_id": 1}})
            }
            Style::Prose => text(format!("Made \"{name}\" as {id} in 12ms.")),
            Style::Table => {
                text(format!("| ID | Name |\n|---|---|\n| 1 | Old |\n| {id} | {name} |"))
            }
            Style::Name => text("Done"),
        })
    }
}

#[test]
fn reaches_the_end_of_a_chain_and_replays_it_where_the_ids_differ() {
    for (style, spares) in STYLES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let (tools, mut tracker) = (tools(style), Tracker::new(style, 1));
        let mut explorer = explorer(&tools, spares, 0);
        let calls = run(&mut explorer, &mut |tool: &str, sent: &Value| tracker.call(tool, sent));
        assert!(calls.len() <= 2 * tools.len(), "{style:?}: {calls:#?}");
        for tool in &tools[1..] {
            let best = first_success(&calls, &tool.name);
            let mut other = Tracker::new(style, 7);
            assert!(
                replays(best, |tool: &str, sent: &Value| other.call(tool, sent)),
                "{style:?} {best:#?}"
            );
            assert_eq!(other.harm, [""; 0], "{style:?}");
        }
        let creators = LEVELS.map(|noun| format!("create_{noun}"));
        assert_eq!(names(first_success(&calls, "create_comment")), creators, "{style:?}");
        let is_it = |it: &Feed| it.from == "create_project" && it.to == "create_issue";
        assert!(explorer.feeds().iter().any(is_it), "{style:?}");
    }
}

#[test]
fn a_long_run_never_changes_what_was_there_before() {
    for (seed, style) in STYLES.into_iter().enumerate() {
        let (tools, mut tracker) = (tools(style), Tracker::new(style, 20));
        let mut explorer = explorer(&tools, true, seed as u64);
        for _ in 0..250 {
            let call = explorer.next_varied().unwrap();
            let reply = answer(&mut |tool: &str, sent: &Value| tracker.call(tool, sent), &call);
            explorer.observe(call, Some(reply));
        }
        assert_eq!(tracker.harm, [""; 0], "{style:?}");
        assert!(explorer.tally("delete_comment").succeeded > 2, "{style:?}");
        assert_eq!(explorer.tally("delete_everything").spared.as_deref(), Some(""));
    }
}

#[test]
fn a_listed_id_is_deleted_only_where_data_need_not_be_spared() {
    let tools = [tool("delete_team", "team_id:integer"), tool("list_teams", "")];
    for spares in [true, false] {
        let mut tracker = Tracker::new(Style::Number, 3);
        run(&mut explorer(&tools, spares, 0), &mut |tool: &str, sent: &Value| {
            tracker.call(tool, sent)
        });
        assert_eq!(tracker.harm.is_empty(), spares);
    }
}

#[test]
fn makes_things_again_on_a_new_process() {
    let (tools, mut tracker) = (tools(Style::Uuid), Tracker::new(Style::Uuid, 0));
    let mut explorer = explorer(&tools, true, 0);
    while let Some(call) = explorer.next() {
        let reply = answer(&mut |tool: &str, sent: &Value| tracker.call(tool, sent), &call);
        assert!(!reply.is_refusal(), "{call:?}");
        let is_fatal = call.tool == "get_issue";
        explorer.observe(call, Some(reply).filter(|_| !is_fatal));
        if is_fatal {
            tracker.records.clear();
            explorer.restart();
        }
    }
    assert!(explorer.tally("delete_comment").succeeded > 0);
    assert_eq!(explorer.tally("get_issue").calls, 2);
}
