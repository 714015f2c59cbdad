//! `diff`: the same calls on two builds of a server. `docs/comparing.md` describes it.

mod agenda;
mod change;
mod confirm;
mod findings;
mod listings;
mod pair;
mod servers;
mod sweep;
mod tally;

use std::time::Instant;

use self::findings::Findings;
use self::pair::Pair;
use self::servers::Servers;
use super::cases::{gather, has_open_pass};
use super::{Watcher, reach, results};
use crate::judge::Reach;
use crate::probe::Plan;
use crate::report::{Outcome, Report, RuleResult};
use crate::rules;
use crate::rules::transcript::{FILES, LISTING, OUTCOME, RESULT};
use crate::text::RunError;

pub(crate) fn diff(old: &Plan, new: &Plan, watch: Watcher<'_>) -> Result<Report, RunError> {
    let began = Instant::now();
    if ![&LISTING, &OUTCOME, &RESULT, &FILES].into_iter().any(|rule| new.admits(rule)) {
        return Err(RunError::Incomplete("--only and --skip leave no `diff/` rule".to_owned()));
    }
    let servers = Servers::survey(old, new, watch)?;
    let pair = servers.pair();
    let mut report = results::empty_report(pair.new.plan, std::slice::from_ref(pair.new.survey));
    report.results = listings::compare(pair, &servers.eras, watch)?;

    let mut findings = Findings::default();
    let mut reach = compare_calls(pair, &mut findings, &mut report, watch)?;
    if has_open_pass(pair.old) {
        let open = servers.opened(true, watch)?;
        reach.absorb(compare_calls(open.pair(), &mut findings, &mut report, watch)?);
    }
    reach::report_tools(pair.old.plan, std::slice::from_ref(pair.old.survey), &reach, &mut report);
    findings.add_to(pair, &mut report);
    report.tells_passes = true;
    report.results.retain(|it| rules::find(&it.rule).is_some_and(|it| new.admits(it)));
    results::note_connection(pair.new.plan, &[], &mut report);
    let cut_short = [pair.old, pair.new].into_iter().find_map(|it| results::cut_short(it.plan));
    // A server may offer a revision in which none of its tools works.
    let shows_nothing = |it: &RuleResult| {
        !it.fails(true) && (it.outcome != Outcome::Pass || it.key.tool().is_none())
    };
    let is_idle = report.incomplete.is_some() && report.results.iter().all(shows_nothing);
    if let Some(older) = servers.older().filter(|_| is_idle && cut_short.is_none()) {
        let note =
            format!("no tool worked in {}, so {older} was compared", pair.old.survey.revision);
        drop(servers);
        let [old, new] = [old, new].map(|plan| Plan { revisions: vec![older], ..plan.clone() });
        report = diff(&old, &new, watch)?;
        report.note(note);
        report.elapsed = began.elapsed();
        return Ok(report);
    }
    (report.incomplete, report.elapsed) = (cut_short.or(report.incomplete), began.elapsed());
    Ok(report)
}

fn compare_calls(
    pair: Pair<'_>,
    findings: &mut Findings,
    report: &mut Report,
    watch: Watcher<'_>,
) -> Result<Reach, RunError> {
    let gathered = gather(pair.old, watch)?;
    gathered.notes.iter().for_each(|note| report.note(note.clone()));
    if gathered.gave_up {
        report.gave_up = Some(results::TIMED_OUT.to_owned());
    }
    let swept = sweep::sweep(pair, gathered.cases, watch)?;
    findings.follow_up(pair, swept, watch)?;
    Ok(gathered.reach)
}
