//! What changed between two snapshots, and whether a client of the first would break.

use std::collections::BTreeSet;

use serde_json::Value;

use super::narrowing;
use crate::report::inspect::{
    Authentication, Server, Snapshot, SnapshotChange, capability_names, index,
};

/// Whether it breaks, and what it is.
type Difference = (bool, String);

/// Breaking changes come first.
pub(crate) fn changes(old: &Snapshot, new: &Snapshot) -> Vec<SnapshotChange> {
    // A lone server is itself under any name.
    let lone = old.servers.len() == 1 && new.servers.len() == 1;
    let counterpart = |of: &Server, among: &'_ Snapshot| {
        among.servers.iter().position(|other| lone || other.name == of.name)
    };
    let mut found = Vec::new();
    let mut add = |server: &Server, subject: String, (breaking, message): Difference| {
        found.push(SnapshotChange { breaking, server: server.name.clone(), subject, message });
    };
    // Nothing is known of a server that was not reached.
    let is_known = |server: &&Server| !new.unreachable.contains_key(&server.name);
    if lone && !new.unreachable.is_empty() {
        return Vec::new();
    }
    for before in old.servers.iter().filter(is_known) {
        match counterpart(before, new).and_then(|index| new.servers.get(index)) {
            Some(after) => server(before, after, &mut |subject, what| add(after, subject, what)),
            None => add(before, "server".into(), (true, "removed".into())),
        }
    }
    for after in new.servers.iter().filter(|after| counterpart(after, old).is_none()) {
        add(after, "server".into(), (false, "added".into()));
    }
    found.sort_by_key(|change| !change.breaking);
    found
}

fn server(old: &Server, new: &Server, add: &mut dyn FnMut(String, Difference)) {
    let revisions = |server: &Server| server.revisions.iter().cloned().collect();
    for (noun, before, after) in [
        ("revision", revisions(old), revisions(new)),
        ("capability", capability_names(&old.capabilities), capability_names(&new.capabilities)),
    ] {
        for name in before.symmetric_difference(&after) {
            add(format!("{noun} {name}"), presence(after.contains(name)));
        }
    }
    let guarded = |server: &Server| {
        matches!(server.authentication, Authentication::Accepted | Authentication::Required)
    };
    if guarded(old) != guarded(new) {
        let what = if guarded(new) { "now required" } else { "no longer required" };
        add("authentication".into(), (guarded(new), what.into()));
    }
    for (subject, same) in
        [("info", old.info == new.info), ("instructions", old.instructions == new.instructions)]
    {
        if !same {
            add(subject.into(), (false, "changed".into()));
        }
    }
    for ((list, before), (_, after)) in old.lists().zip(new.lists()) {
        let (before, after) = (index(before, list.key), index(after, list.key));
        for id in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let differences = match (before.get(id), after.get(id)) {
                (Some(before), Some(after)) => entry(before, after),
                (_, after) => vec![presence(after.is_some())],
            };
            differences.into_iter().for_each(|what| add(format!("{} {id}", list.noun()), what));
        }
    }
}

fn presence(present: bool) -> Difference {
    (!present, if present { "added" } else { "removed" }.into())
}

fn entry(old: &Value, new: &Value) -> Vec<Difference> {
    let fields = [old, new].into_iter().filter_map(Value::as_object).flat_map(|entry| entry.keys());
    let mut found = Vec::new();
    for field in fields.collect::<BTreeSet<_>>() {
        let (old, new) = (&old[field], &new[field]);
        if old == new {
            continue;
        }
        let breaks = match field.as_str() {
            "inputSchema" => narrowing::of_input(old, new),
            "outputSchema" if new.is_null() => vec!["was removed".into()],
            "outputSchema" => narrowing::of_output(old, new),
            "annotations" => lost_safety_hints(old, new),
            "arguments" => prompt_arguments(old, new),
            "mimeType" if !old.is_null() => vec![format!("was {old} and is {new}")],
            _ => Vec::new(),
        };
        if breaks.is_empty() {
            found.push((false, format!("{field} changed")));
        }
        found.extend(breaks.into_iter().map(|what| (true, format!("{field}: {what}"))));
    }
    found
}

/// Hosts run a tool unasked, or retry it, on the strength of these hints.
fn lost_safety_hints(old: &Value, new: &Value) -> Vec<String> {
    let safe_values = [
        ("readOnlyHint", true),
        ("destructiveHint", false),
        ("idempotentHint", true),
        ("openWorldHint", false),
    ];
    // A read-only tool is harmless and repeatable whether or not it says so.
    let implied = |hint: &str| new["readOnlyHint"] == true && hint != "openWorldHint";
    let lost = safe_values
        .into_iter()
        .filter(|(hint, safe)| old[hint] == *safe && new[hint] != *safe && !implied(hint));
    lost.map(|(hint, safe)| format!("{hint} is no longer {safe}")).collect()
}

fn prompt_arguments(old: &Value, new: &Value) -> Vec<String> {
    let [old, new] =
        [old, new].map(|list| index(list.as_array().map_or(&[], Vec::as_slice), "name"));
    let removed = old.keys().filter(|name| !new.contains_key(*name));
    let required = new.iter().filter(|(name, now)| {
        now["required"] == true && old.get(*name).is_none_or(|was| was["required"] != true)
    });
    let removed = removed.map(|name| format!("`{name}` was removed"));
    removed.chain(required.map(|(name, _)| format!("`{name}` is now required"))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn between(old: Value, new: Value) -> Vec<String> {
        let [old, new] =
            [old, new].map(|one| Snapshot::new(vec![serde_json::from_value(one).unwrap()]));
        let line =
            |c: &SnapshotChange| format!("{} {} {}", u8::from(c.breaking), c.subject, c.message);
        changes(&old, &new).iter().map(line).collect()
    }

    #[test]
    fn order_is_no_change() {
        let tools = |a, b| json!({"tools": [{"name": a}, {"name": b}]});
        assert_eq!(between(tools("a", "b"), tools("b", "a")), [""; 0]);
    }

    #[test]
    fn what_is_taken_away_breaks_and_what_is_added_does_not() {
        let less = json!({"revisions": ["2025-11-25"], "capabilities": {"resources": {"subscribe": false}},
            "authentication": "accepted",
            "tools": [{"name": "t", "description": "old"}],
            "prompts": [{"name": "p", "arguments": [{"name": "a", "required": true}]}]});
        let more = json!({"revisions": ["2025-11-25", "2026-07-28"],
            "capabilities": {"resources": {"subscribe": true}}, "authentication": "open",
            "tools": [{"name": "t", "annotations": {"readOnlyHint": true}, "outputSchema": {}}],
            "resources": [{"uri": "a://b"}],
            "prompts": [{"name": "p", "arguments": [{"name": "a"}, {"name": "b"}]}]});
        assert!(between(less.clone(), more.clone()).iter().all(|line| line.starts_with('0')));
        assert_eq!(
            between(more, less),
            [
                "1 revision 2026-07-28 removed",
                "1 capability resources.subscribe removed",
                "1 authentication now required",
                "1 tool t annotations: readOnlyHint is no longer true",
                "1 tool t outputSchema: was removed",
                "1 resource a://b removed",
                "1 prompt p arguments: `b` was removed",
                "1 prompt p arguments: `a` is now required",
                "0 tool t description changed",
            ]
        );
    }
}
