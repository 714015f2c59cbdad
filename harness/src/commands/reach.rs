//! Says what a run did not reach: tools that never succeeded, and settings that led nowhere.

use serde_json::{Map, Value};

use super::tool_table;
use crate::Revision;
use crate::judge::{Key, Reach, Tool};
use crate::probe::{Permission, Plan, Survey};
use crate::report::{Outcome, Report, RuleResult, ToolStatus, unreached};
use crate::rules::features::tools::{ALLOWED, CALL, EXAMPLE, REACHED};
use crate::rules::{Needs, Rule, Skip};
use crate::text::placeholder::{OUTSIDE, WORKSPACE};
use crate::text::{brief, cut};

const NOT_CALLED: &str = "no tool was called";
const NO_SUCCESS: &str = "no tool call succeeded";
const UNLISTED: &str = "the tools could not be listed";
const REFUSAL_LENGTH: usize = 120;

/// What a rule comes to: its warnings, of which none is a pass, or why it has no verdict. A
/// warning is its cause, by which it can be a known failure of its own, and its message.
type Verdict = Result<Vec<(Option<String>, String)>, Skip>;

/// Adds the table of tools, the headline and the results that only the whole run can decide. There is a `Reach` for
/// each survey.
pub(crate) fn report_reach(plan: &Plan, surveys: &[Survey], reach: &[Reach], report: &mut Report) {
    // What a run that was cut short has missed says nothing of the server or of the settings.
    let is_whole = super::results::cut_short(plan).is_none();
    let whole = Reach::of_revisions(reach);
    report_tools(plan, surveys, &whole, report);
    let settings =
        [(&ALLOWED, patterns(plan, surveys)), (&EXAMPLE, examples(plan, surveys, &whole))];
    let way_on =
        tool_table::way_on(report.tools.iter().filter(|it| it.status < ToolStatus::Reached));
    let mut shortfalls = Vec::new();
    for (survey, reach) in surveys.iter().zip(reach) {
        let shortfall = shortfall(plan, survey, reach);
        let verdict = match &shortfall {
            Some(_) if survey.is_unlisted() => Err(Skip::Untested(UNLISTED.into())),
            // A server that cannot work offline is not at fault for that.
            Some((what, _)) if reach.tools().any(|(name, _)| whole.conduct.was_blocked(name)) => {
                Err(Skip::Untested(format!("{what} in the sandbox; {}", tool_table::LET_OUT)))
            }
            Some((what, why)) => Ok(vec![(None, format!("{what}: {why}"))]),
            None if survey.catalog.tools.is_empty() => Err(Needs::Call.explain(&survey.catalog, 0)),
            None => Ok(Vec::new()),
        };
        for (rule, verdict) in settings.iter().chain([&(&REACHED, verdict)]).filter(|_| is_whole) {
            set(plan, report, rule, survey.revision, verdict.clone());
        }
        let Some((what, _)) = shortfall else { continue };
        shortfalls.push((what, survey.revision));
        for result in &mut report.results {
            let is_own = result.rule == CALL.id && result.revision == survey.revision;
            if is_own && result.outcome == Outcome::Pass {
                let why = format!("{what}; {way_on}");
                *result = RuleResult::skipped(CALL.id, survey.revision, Skip::Untested(why));
            }
        }
    }
    tool_table::mark_untested(plan, surveys, report);
    if is_whole && (plan.selects(&REACHED) || plan.selects(&CALL)) {
        report.headline = headline(&shortfalls, surveys.len()).or_else(|| unreached(&report.tools));
    }
}

pub(super) fn report_tools(plan: &Plan, surveys: &[Survey], reach: &Reach, report: &mut Report) {
    report.tools = tool_table::rows(plan, surveys, reach, &report.results);
    let left_alone = report.tools.iter().filter(|row| row.status == ToolStatus::LeftAlone);
    report.tools_left_alone = left_alone.map(|row| row.name.clone()).collect();
}

/// What fell short in one revision, and why.
fn shortfall(plan: &Plan, survey: &Survey, reach: &Reach) -> Option<(&'static str, String)> {
    let tools = || survey.catalog.tools.iter();
    if survey.is_unlisted() {
        return Some((NOT_CALLED, UNLISTED.into()));
    } else if tools().next().is_none() || reach.tools().any(|(_, calls)| calls.succeeded > 0) {
        return None;
    }
    let (listed, called) = (tools().count(), reach.tools().count());
    let is_barred = |tool: &&Tool| plan.permission(tool) == Permission::Never;
    let unlock = match tools().filter(is_barred).any(|it| plan.prohibition(&it.name).is_none()) {
        true => "; name tools that are safe to call with --allow-tool",
        false => "",
    };
    if called == 0 {
        let why = match tools().all(|tool| is_barred(&tool)) {
            true => format!("of the {listed} listed, none may be called{unlock}"),
            false => format!("of the {listed} listed, none was sent valid arguments{unlock}"),
        };
        return Some((NOT_CALLED, why));
    }
    let refusal = reach.tools().find_map(|(name, calls)| {
        Some(format!("`{}` said: {}", brief(name), quoted(calls.refusal()?)))
    });
    let first = refusal.unwrap_or("none gave a result".to_owned());
    Some((NO_SUCCESS, format!("{called} of {listed} listed were called, and {first}{unlock}")))
}

/// It holds no text of the server's, so that any format can show it as it is.
fn headline(shortfalls: &[(&str, Revision)], revisions: usize) -> Option<String> {
    let parts = [NOT_CALLED, NO_SUCCESS].into_iter().filter_map(|what| {
        let own = shortfalls.iter().filter(|(own, _)| *own == what);
        match own.map(|(_, revision)| revision.as_str()).collect::<Vec<_>>() {
            names if names.is_empty() => None,
            names if names.len() == revisions => Some(what.to_owned()),
            names => Some(format!("{what} in {}", names.join(" or "))),
        }
    });
    Some(parts.collect::<Vec<_>>().join(", and ")).filter(|line| !line.is_empty())
}

fn patterns(plan: &Plan, surveys: &[Survey]) -> Verdict {
    if plan.allowed_tools.is_empty() {
        return Err(Skip::NotApplicable("no --allow-tool was given".into()));
    }
    let tools = surveys.iter().flat_map(|survey| survey.catalog.tools.iter());
    let names: Vec<&str> = tools.map(|tool| tool.name.as_str()).collect();
    let unmatched = plan.allowed_tools.unmatched(&names);
    if !unmatched.is_empty() && !are_all_known(surveys) {
        return Err(Skip::Untested(UNLISTED.into()));
    }
    let fault = |pattern| format!("--allow-tool `{}` matches no listed tool", brief(pattern));
    Ok(unmatched.iter().map(|pattern| (Some(pattern.clone()), fault(pattern))).collect())
}

/// An example that worked once, in any revision, is good: a second call may meet what the first made.
fn examples(plan: &Plan, surveys: &[Survey], whole: &Reach) -> Verdict {
    let (mut faults, mut has_any, mut has_worked) = (Vec::new(), false, false);
    for (name, settings) in plan.config.tools.iter().filter(|(_, it)| !it.examples.is_empty()) {
        has_any = true;
        let tools: Vec<&Tool> =
            surveys.iter().filter_map(|it| it.catalog.tools.get(name)).collect();
        if tools.is_empty() && are_all_known(surveys) {
            let message =
                format!("`{}` has examples, and the server does not list it", brief(name));
            faults.push((Some(format!("examples of {name}")), message));
        }
        for (position, example) in settings.examples.iter().enumerate() {
            let calls = whole.tool(name).and_then(|tried| tried.examples.get(&position));
            let succeeded = calls.is_some_and(|calls| calls.succeeded > 0);
            has_worked |= succeeded;
            let misfits: Option<Vec<_>> = tools.iter().map(|it| misfit(it, example)).collect();
            let refusal = calls
                .and_then(|calls| calls.refusal())
                .filter(|_| !succeeded && (plan.allows(name) || !whole.conduct.was_blocked(name)));
            let fault = match (misfits.and_then(|all| all.into_iter().next()), refusal) {
                (Some(misfit), _) => format!("does not fit its schema: {misfit}"),
                (None, Some(said)) => format!("failed: {}", quoted(said)),
                (None, None) => continue,
            };
            let number = position + 1;
            let message = format!("example {number} of `{}` {fault}", brief(name));
            faults.push((Some(format!("example {number} of {name}")), message));
        }
    }
    match (has_any, has_worked || !faults.is_empty()) {
        (false, _) => Err(Skip::NotApplicable("the configuration has no examples".into())),
        (true, false) => Err(Skip::Untested("no example was called to its end".into())),
        (true, true) => Ok(faults),
    }
}

fn misfit(tool: &Tool, example: &Map<String, Value>) -> Option<String> {
    let folder = crate::text::json_escaped(&std::env::temp_dir().join("folder").to_string_lossy());
    let filled =
        crate::text::json_text(example).replace(WORKSPACE, &folder).replace(OUTSIDE, &folder);
    let breach = tool.input_schema()?.breach(&serde_json::from_str(&filled).ok()?)?;
    Some(breach.message)
}

fn are_all_known(surveys: &[Survey]) -> bool {
    !surveys.iter().any(|survey| survey.is_unlisted() || survey.catalog.is_cut)
}

fn quoted(refusal: &str) -> String {
    cut(refusal.trim(), REFUSAL_LENGTH)
}

/// Puts the verdict in the place of the rule's result. `fuzz` has none there, and lists no skips.
fn set(plan: &Plan, report: &mut Report, rule: &Rule, revision: Revision, verdict: Verdict) {
    let is_own = |result: &RuleResult| result.rule == rule.id && result.revision == revision;
    let place = report.results.iter().position(is_own);
    let warning = |(cause, message): &(Option<String>, String)| RuleResult {
        outcome: Outcome::Warn,
        key: super::results::stored_key(&Key { subject: None, cause: cause.clone() }),
        ..RuleResult::passed(rule.id, revision, message)
    };
    let results = match verdict {
        Ok(faults) if faults.is_empty() => {
            vec![RuleResult::passed(rule.id, revision, rule.summary)]
        }
        Ok(faults) => faults.iter().map(warning).collect(),
        Err(why) => Vec::from_iter(place.map(|_| RuleResult::skipped(rule.id, revision, why))),
    };
    match place {
        Some(place) => drop(report.results.splice(place..=place, results)),
        None if plan.selects(rule) => report.results.extend(results),
        None => {}
    }
}

impl Survey {
    /// Whether the server declares tools, and gave no list of them.
    pub(super) fn is_unlisted(&self) -> bool {
        let has_list = self.results.held.contains(crate::rules::features::tools::LIST_SHAPE.id);
        self.catalog.declares("tools") && self.catalog.tools.is_empty() && !has_list
    }
}
