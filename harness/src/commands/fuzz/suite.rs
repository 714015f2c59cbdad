//! `fuzz --save-suite`: a few transcripts with expectations, which between them reach every tool.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::commands::cases::{gather, has_open_pass, keep_to_allowed, transcript_of};
use crate::commands::plays::Stage;
use crate::commands::{Event, Watcher, results};
use crate::judge::Key;
use crate::probe::backlog::some_of;
use crate::probe::{self, Case, Plan, Surveyed, in_parallel};
use crate::report::Report;
use crate::spec::pointer::strings;
use crate::text::{RunError, brief};
use crate::transcript::{EXTENSION, Playback, Transcript};

/// A longer case would not be read.
const MOST_CALLS: usize = 16;
const MOST_BYTES: usize = 16 << 10;
/// So many cases are tried for a tool, since one may need more than a fresh process has.
const ROUNDS: usize = 4;
const SHORTEST_ECHO: usize = 5;

/// What a call shows of its tool.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Works,
    /// It gives back what an earlier call has stored, so that an empty answer would differ.
    Recalls,
}

/// Writes the suite for the tools that the report has as reached, and says so there.
pub(super) fn save(
    plan: &Plan,
    folder: &Path,
    report: &mut Report,
    watch: Watcher<'_>,
) -> Result<(), RunError> {
    let reached = report.tools.iter().filter(|row| row.succeeded > 0);
    let mut missing: BTreeSet<_> = reached.map(|row| row.name.clone()).collect();
    let (wanted, mut saved, mut next) = (missing.len(), 0, Some(plan.clone()));
    let was_confined = plan.is_confined();
    while let Some(mut plan) = next.take().filter(|_| !missing.is_empty()) {
        plan.target.agent = None;
        let mut surveyed = probe::survey(&plan, &report.revisions[..1])?;
        if was_confined && !plan.is_confined() {
            keep_to_allowed(&mut surveyed);
        }
        let Surveyed { plan, surveys, .. } = surveyed;
        let Some(survey) = surveys.first() else { break };
        let stage = Stage { plan: &plan, survey };
        for (tool, transcript) in cover(stage, &mut missing, watch)? {
            let name = results::slug(&Key { subject: Some(tool), cause: None });
            let wanted = folder.join(format!("{name}.{EXTENSION}"));
            let path = transcript.save(&wanted)?;
            if path != wanted {
                let (wanted, path) = (wanted.display(), path.display());
                report.note(format!("{wanted} has been edited, so {path} was saved beside it"));
            }
            saved += 1;
        }
        next = has_open_pass(stage).then(|| plan.opened());
    }
    let (reached, folder) = (wanted - missing.len(), folder.display());
    if saved == 0 {
        report.incomplete.get_or_insert(format!("no call worked, so {folder} has no suite"));
        return Ok(());
    }
    report.note(format!("the suite in {folder} reaches {reached} tools with {saved} transcripts"));
    if !missing.is_empty() {
        let names = some_of(&Vec::from_iter(missing.iter().map(String::as_str)));
        report.note(format!("the suite lacks a call that works on a fresh process for {names}"));
    }
    Ok(())
}

/// Each transcript with the tool that it is named for. It takes the tools that they reach out of `missing`.
fn cover(
    stage: Stage<'_>,
    missing: &mut BTreeSet<String>,
    watch: Watcher<'_>,
) -> Result<Vec<(String, Transcript)>, RunError> {
    let mut cases = gather(stage, watch)?.cases;
    cases.retain(|case| case.calls.len() <= MOST_CALLS && case.weight() <= MOST_BYTES);
    let mut left: Vec<_> = cases.iter().map(|case| (case, worth(case))).collect();
    let mut suite = Vec::new();
    for _ in 0..ROUNDS {
        let chosen = choose(&mut left, missing);
        watch(Event::Stage { name: "writing the suite", steps: chosen.len() });
        let settled = in_parallel(stage.jobs(), chosen, |_, (tool, case)| {
            watch(Event::StepBegun(tool));
            let transcript = transcript_of(stage, case, &case.entries);
            let settled = stage.settle(&transcript, &|| stage.play(&transcript, false));
            watch(Event::StepDone);
            settled.map(|(stable, last)| (tool, transcript, stable, last))
        });
        for settled in settled {
            let (tool, transcript, stable, last) = settled?;
            let worked = last.requests.drawn().filter(|it| it.1.has_worked);
            let worked: BTreeSet<_> = worked.filter_map(|it| it.0.tool()).collect();
            if matches!(last.playback, Playback::Complete) && worked.contains(tool) {
                missing.retain(|it| !worked.contains(it.as_str()));
                let about = vec![format!("What `{}` and the calls around it give.", brief(tool))];
                suite.push((tool.to_owned(), Transcript { about, ..transcript }.expecting(stable)));
            }
        }
    }
    Ok(suite)
}

/// Takes cases out of `left` until each missing tool has one that shows as much of it as any does.
fn choose<'a>(
    left: &mut Vec<(&'a Case, BTreeMap<&'a str, Worth>)>,
    missing: &BTreeSet<String>,
) -> Vec<(&'a str, &'a Case)> {
    let mut best = BTreeMap::new();
    for (tool, worth) in left.iter().flat_map(|it| &it.1).filter(|it| missing.contains(*it.0)) {
        best.insert(*tool, best.get(tool).map_or(*worth, |known| Worth::max(*known, *worth)));
    }
    let mut chosen = Vec::new();
    loop {
        let gain = |own: &BTreeMap<&'a str, Worth>| -> Vec<&'a str> {
            own.iter().filter(|it| best.get(it.0) == Some(it.1)).map(|it| *it.0).collect()
        };
        let rank = |at: &usize| (Reverse(gain(&left[*at].1).len()), left[*at].0.weight());
        let Some(at) = (0..left.len()).min_by_key(rank) else { return chosen };
        let (case, gained) = (left[at].0, gain(&left[at].1));
        let Some(tool) = case.tools().filter(|it| gained.contains(it)).last() else {
            return chosen;
        };
        best.retain(|tool, _| !gained.contains(tool));
        chosen.push((tool, case));
        left.remove(at);
    }
}

fn worth(case: &Case) -> BTreeMap<&str, Worth> {
    let (mut all, mut stored) = (BTreeMap::new(), Vec::<&str>::new());
    for (input, reply) in case.calls.iter().filter(|it| it.1.tool_refusal().is_none()) {
        let own: Vec<_> = strings(&input.params["arguments"]).collect();
        let shows =
            |it: &&str| !own.contains(it) && strings(&reply.value).any(|text| text.contains(it));
        let worth = if stored.iter().any(shows) { Worth::Recalls } else { Worth::Works };
        let known = input.tool().map(|tool| all.entry(tool).or_insert(worth));
        known.into_iter().for_each(|known| *known = worth.max(*known));
        stored.extend(own.into_iter().filter(|it| it.len() >= SHORTEST_ECHO));
    }
    all
}
