//! `diff`: the same calls on two builds of a server. `docs/comparing.md` describes it.

mod confirm;
mod findings;
mod listings;
mod pair;
mod servers;
mod sweep;

use std::time::Instant;

use self::findings::Findings;
use self::pair::Pair;
use self::servers::Servers;
use super::cases::{gather, has_open_pass};
use super::{Watcher, reach, results};
use crate::judge::Reach;
use crate::probe::Plan;
use crate::report::{Report, unreached};
use crate::rules;
use crate::text::RunError;

pub(crate) fn diff(old: &Plan, new: &Plan, watch: Watcher<'_>) -> Result<Report, RunError> {
    let began = Instant::now();
    let servers = Servers::survey(old, new, watch)?;
    let pair = servers.pair();
    let mut report = results::empty_report(pair.new.plan, std::slice::from_ref(pair.new.survey));
    report.results = listings::compare(pair, &servers.eras, watch)?;

    let mut findings = Findings::new(pair.old.survey.revision);
    let mut reach = compare_calls(pair, &mut findings, &mut report, watch)?;
    if has_open_pass(pair.old) {
        let open = servers.opened(watch)?;
        reach.absorb(compare_calls(open.pair(), &mut findings, &mut report, watch)?);
    }
    reach::report_tools(pair.old.plan, std::slice::from_ref(pair.old.survey), &reach, &mut report);
    report.headline = unreached(&report.tools);
    findings.add_to(&mut report);
    report.tells_passes = true;
    report.results.retain(|it| rules::find(&it.rule).is_some_and(|it| new.admits(it)));
    results::note_connection(pair.new.plan, &[], &mut report);
    let cut_short = [pair.old, pair.new].into_iter().find_map(|it| results::cut_short(it.plan));
    (report.incomplete, report.elapsed) = (cut_short.or(report.incomplete), began.elapsed());
    Ok(report)
}

fn compare_calls(
    pair: Pair<'_>,
    findings: &mut Findings,
    report: &mut Report,
    watch: Watcher<'_>,
) -> Result<Reach, RunError> {
    let mut gathered = gather(pair.old, watch)?;
    gathered.notes.iter().for_each(|note| report.note(note.clone()));
    // The listings tell of a tool that is gone.
    let tools = &pair.new.survey.catalog.tools;
    gathered.cases.retain(|case| case.tools().all(|tool| tools.get(tool).is_some()));
    let swept = sweep::sweep(pair, &gathered.cases, watch)?;
    findings.follow_up(pair, swept, watch)?;
    Ok(gathered.reach)
}
