//! Makes the table of tools, and takes back the passes that rest on tools which never worked.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use toml_edit::{Array, InlineTable};

use super::results::stored_key;
use crate::judge::{self, Key, Reach, Symptom, Tool};
use crate::probe::{Permission, Plan, Survey};
use crate::report::{Outcome, Report, RuleResult, Source, ToolRow, ToolStatus, describe_effects};
use crate::rules::behaviour::errors::RUNTIME_ERROR;
use crate::rules::features::tools::{ALLOWED, CALL, REACHED};
use crate::rules::{self, Needs, Rule, Skip};
use crate::spec::protocol::TOOLS;
use crate::text::{brief, cut, json_escaped, secrets};

const WHY_LENGTH: usize = 300;
/// A finding shows only the start of a reply.
const WHY_COMPARED: usize = 60;
/// How many arguments the outline of an example names.
const ARGUMENTS_SHOWN: usize = 12;
pub(super) const LET_OUT: &str =
    "open the sandbox with --sandbox-allow, or name tools with --allow-tool";
const UNLOCK: &str = "give example arguments in assay.toml";
const FIX_FIRST: &str = "fix the reported failure first";
const NO_RESULT: &str = "no call gave a result";

/// A row for each tool, in the server's order.
pub(super) fn rows(
    plan: &Plan,
    surveys: &[Survey],
    reach: &Reach,
    results: &[RuleResult],
) -> Vec<ToolRow> {
    // A tool may be annotated differently in each revision, and the freest use of it counts.
    let mut tools: BTreeMap<&str, (usize, &Tool)> = BTreeMap::new();
    for (position, tool) in surveys.iter().flat_map(|it| it.catalog.tools.iter()).enumerate() {
        let (_, known) = tools.entry(&tool.name).or_insert((position, tool));
        if plan.permission(tool) > plan.permission(known) {
            *known = tool;
        }
    }
    let mut tools: Vec<_> = tools.into_values().collect();
    tools.sort_by_key(|(position, _)| *position);
    let explorations = || surveys.iter().filter_map(Survey::exploration);
    let mut sources: BTreeMap<&str, BTreeSet<Source>> = BTreeMap::new();
    for feed in explorations().flat_map(|it| &it.feeds) {
        let source = Source { tool: feed.from.clone(), argument: feed.argument.clone() };
        sources.entry(&feed.to).or_default().insert(source);
    }
    let rows = tools.into_iter().map(|(_, tool)| {
        let spared = explorations().find_map(|it| it.spared.get(&tool.name));
        let fed_by = sources.remove(tool.name.as_str()).into_iter().flatten().collect();
        let row = row(plan, tool, reach, spared);
        let is_broken = is_broken(&row, results);
        ToolRow { fed_by, is_broken, help: row.help.filter(|_| !is_broken), ..row }
    });
    // Other rules than these have no need to call every tool.
    let is_about_tools = plan.selects(&CALL) || plan.selects(&REACHED);
    rows.filter(|row| is_about_tools || row.status != ToolStatus::NotCalled).collect()
}

/// `spared` is the argument for which the run created nothing, if that held the tool back.
fn row(plan: &Plan, tool: &Tool, reach: &Reach, spared: Option<&String>) -> ToolRow {
    let calls = reach.tool(&tool.name).map(|tried| tried.calls.clone()).unwrap_or_default();
    let table = || format!("[tools.{}]", toml_edit::Key::new(&tool.name));
    let example = || {
        let has_some = plan.config.tools.get(&tool.name).is_some_and(|it| !it.examples.is_empty());
        let outline = outline(&tool.definition["inputSchema"]).filter(|_| !has_some)?;
        Some(format!("{}\nexamples = [{outline}]", table()))
    };
    let is_walled_in = calls.succeeded == 0 && reach.conduct.was_blocked(&tool.name);
    let allow = || Some(format!("{}\nallow = true", table()));
    let (status, why, help) = if calls.succeeded > 0 {
        (ToolStatus::Reached, None, None)
    } else if calls.made > 0 {
        let why = calls.refusal().unwrap_or(NO_RESULT);
        let help = if is_walled_in && !plan.allows(&tool.name) { allow() } else { example() };
        (ToolStatus::NeverSucceeded, Some(cut(secrets::hide(why).trim(), WHY_LENGTH)), help)
    } else if let Some(prohibition) = plan.prohibition(&tool.name) {
        (ToolStatus::Forbidden, Some(prohibition), None)
    } else if plan.permission(tool) == Permission::Never {
        (ToolStatus::LeftAlone, Some("not known to be safe".to_owned()), allow())
    } else if let Some(argument) = spared {
        let why = format!("it may change real data, and the run created no `{}`", brief(argument));
        (ToolStatus::NotCalled, Some(why), example())
    } else {
        (ToolStatus::NotCalled, Some("it was sent no valid call".to_owned()), example())
    };
    ToolRow {
        name: tool.name.clone(),
        server: None,
        status,
        calls: calls.made,
        succeeded: calls.succeeded,
        why,
        effects: describe_effects(reach.conduct.effects(&judge::subject(&TOOLS, &tool.name))),
        is_walled_in: is_walled_in && !plan.allows(&tool.name),
        is_broken: false,
        help,
        fed_by: Vec::new(),
    }
}

/// An example for the user to fill in: the required arguments, or else all. A tool without
/// arguments has none, since no example could help it.
fn outline(schema: &Value) -> Option<InlineTable> {
    let properties = &schema["properties"];
    let required = schema["required"].as_array().into_iter().flatten();
    let mut names: Vec<&str> = required.filter_map(Value::as_str).collect();
    if names.is_empty() {
        names.extend(properties.as_object()?.keys().map(String::as_str));
    }
    let blank = |name: &str| -> toml_edit::Value {
        match properties[name]["type"].as_str() {
            Some("integer" | "number") => 1.into(),
            Some("boolean") => false.into(),
            Some("array") => Array::new().into(),
            Some("object") => InlineTable::new().into(),
            _ => "...".into(),
        }
    };
    let fields = names.into_iter().take(ARGUMENTS_SHOWN).map(|name| (name, blank(name)));
    Some(fields.collect::<InlineTable>()).filter(|table| !table.is_empty())
}

/// Whether what the tool mostly said, or its silence, is a failure of the report.
fn is_broken(row: &ToolRow, results: &[RuleResult]) -> bool {
    let why = row.why.as_deref().filter(|_| row.status == ToolStatus::NeverSucceeded);
    let Some(why) = why else { return false };
    let opening: String = why.chars().take(WHY_COMPARED).collect();
    let (subject, opening) = (key_of(&row.name).subject, json_escaped(&opening));
    let failures = results.iter().filter(|it| it.outcome == Outcome::Fail);
    failures.filter(|it| it.key.subject == subject).any(|failure| {
        let seen = failure.evidence.as_ref().and_then(|it| it.seen.as_deref());
        failure.rule == CALL.id && why == NO_RESULT
            || failure.rule == RUNTIME_ERROR.id && seen.is_some_and(|it| it.contains(&opening))
    })
}

fn key_of(tool: &str) -> Key {
    stored_key(&Key { subject: Some(judge::subject(&TOOLS, tool).to_string()), cause: None })
}

/// What would get further with these tools, which never succeeded.
pub(super) fn way_on<'a>(rows: impl Iterator<Item = &'a ToolRow> + Clone) -> &'static str {
    let all =
        |is_so: fn(&ToolRow) -> bool| rows.clone().next().is_some() && rows.clone().all(is_so);
    if all(|row| row.is_broken) {
        FIX_FIRST
    } else if all(|row| row.is_broken || row.is_walled_in) {
        LET_OUT
    } else {
        UNLOCK
    }
}

/// A tool that refuses everything also refuses what it should, so that shows nothing.
pub(super) fn mark_untested(plan: &Plan, surveys: &[Survey], report: &mut Report) {
    let unreached = report.tools.iter().filter(|row| row.status < ToolStatus::Reached);
    let unreached: Vec<_> = unreached.map(|row| (row, key_of(&row.name))).collect();
    let subjects: BTreeSet<_> = unreached.iter().flat_map(|(_, key)| &key.subject).collect();
    let has_success = report.tools.iter().any(|row| row.succeeded > 0);
    let judges_calls =
        |rule: &Rule| matches!(rule.needs, Needs::Call) && rule.is_by_subject(Symptom::Wrong);
    for result in report.results.iter_mut().filter(|result| result.outcome == Outcome::Pass) {
        let tried = &result.exercised.subjects;
        // `fuzz` does not keep what each rule was tried on.
        let is_unproven = match tried.is_empty() {
            true => !has_success && !subjects.is_empty() && result.rule != ALLOWED.id,
            false => tried.iter().all(|it| subjects.contains(it)),
        };
        if is_unproven && rules::find(&result.rule).is_some_and(judges_calls) {
            let way_on = way_on(unreached.iter().map(|(row, _)| *row));
            let why = format!("it was tried only on tools that never succeeded; {way_on}");
            let skipped = RuleResult::skipped(&result.rule, result.revision, Skip::Untested(why));
            *result = RuleResult { exercised: std::mem::take(&mut result.exercised), ..skipped };
        }
    }
    for survey in surveys.iter().filter(|_| plan.selects(&CALL)) {
        let is_own = |it: &RuleResult| it.rule == CALL.id && it.revision == survey.revision;
        let Some(last) = report.results.iter().rposition(is_own) else { continue };
        let own = report.results.iter().filter(|it| is_own(it));
        let judged: BTreeSet<_> = own.map(|it| it.key.subject.clone()).collect();
        let untested = unreached.iter().filter(|(row, key)| {
            survey.catalog.tools.get(&row.name).is_some() && !judged.contains(&key.subject)
        });
        let skips = untested.map(|(row, key)| {
            let unlock = way_on([*row].into_iter());
            let why = Skip::Untested(format!("`{}` never succeeded; {unlock}", brief(&row.name)));
            RuleResult { key: key.clone(), ..RuleResult::skipped(CALL.id, survey.revision, why) }
        });
        report.results.splice(last + 1..last + 1, skips);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_outline_names_the_required_arguments_or_else_all() {
        let properties = json!({"a b": {"type": "string"}, "n": {"type": "integer"}});
        let shown = |schema| outline(&schema).map(|table| table.to_string());
        assert_eq!(
            shown(json!({"properties": properties, "required": ["n"]})).unwrap(),
            "{ n = 1 }"
        );
        assert_eq!(
            shown(json!({"properties": properties})).unwrap(),
            r#"{ "a b" = "...", n = 1 }"#
        );
        assert_eq!(shown(json!({"properties": {}})), None);
    }
}
