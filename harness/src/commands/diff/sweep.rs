//! Plays all the cases on both servers, many to a process, to find the calls that may differ.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use mcp_assay_wire::Id;

use super::change::Change;
use super::pair::Pair;
use crate::commands::cases::transcript_of;
use crate::commands::plays::Stable;
use crate::commands::{Event, Watcher};
use crate::judge::Input;
use crate::probe::Case;
use crate::text::RunError;
use crate::transcript::{
    Difference, Drawn, Ending, Expectation, Outline, Played, Request, Transcript,
};

/// Each death or stall costs new processes, and perhaps a timeout.
const MOST_STOPS: usize = 8;
/// How often all the cases are played again, to thin out what differs by chance.
const MOST_REPEATS: usize = 3;

/// A call whose reply on the new server did not meet what the plays on the old one had in common.
pub(super) struct Suspect<'a> {
    pub input: Arc<Input>,
    /// The first case that has it, and the earlier ones of that process in which nothing differed.
    pub case: &'a Case,
    pub history: Vec<&'a Case>,
    /// The earlier calls of its case that differ too.
    pub after: Vec<Arc<Input>>,
    pub expected: Expectation,
    pub difference: Difference,
    pub change: Change,
    pub is_restless: bool,
}

#[derive(Default)]
pub(super) struct Swept<'a> {
    pub suspects: Vec<Suspect<'a>>,
    /// The calls that were compared, and whether each worked on the old server.
    pub compared: Vec<(Arc<Input>, bool)>,
    /// Those that differed only in some plays, in a tool that the old server has shown no noise in.
    pub fitful: Vec<Arc<Input>>,
    /// Whether cases were left unplayed, since a server kept stopping.
    pub gave_up: bool,
}

pub(super) fn sweep<'a>(
    pair: Pair<'_>,
    cases: &'a [Case],
    watch: Watcher<'_>,
) -> Result<Swept<'a>, RunError> {
    let (mut swept, mut stops) = (Swept::default(), 0);
    let mut left: Vec<&Case> = cases.iter().collect();
    while let Some(first) = left.first().copied() {
        watch(Event::Stage { name: "playing the calls on both servers", steps: 0 });
        let (script, others): (Vec<_>, Vec<_>) = left.iter().partition(|it| it.is_beside(first));
        left = others;
        let Some(stopper) = play(pair, &script, &mut swept)? else { continue };
        stops += 1;
        if stops == MOST_STOPS {
            swept.gave_up = true;
            break;
        }
        // The cases behind it go on, but for those that would likely stop the server again.
        let rest = script.into_iter().skip_while(|it| !has(it, &stopper)).skip(1);
        let is_alike = |it: &&Case| it.calls.iter().any(|it| it.0.outline() == stopper.outline());
        let (alike, rest): (Vec<_>, Vec<_>) = rest.partition(is_alike);
        left.splice(..0, rest);
        left.extend(alike.into_iter().filter(|_| stops <= MOST_STOPS / 2));
    }
    Ok(swept)
}

/// Gives the call at which a server stopped answering, if one did.
fn play<'a>(
    pair: Pair<'_>,
    script: &[&'a Case],
    swept: &mut Swept<'a>,
) -> Result<Option<Arc<Input>>, RunError> {
    let entries: Vec<_> = script.iter().flat_map(|case| &case.entries).cloned().collect();
    let transcript = transcript_of(pair.old, script[0], &entries);
    if !pair.new.plan.is_confined() {
        // Its data may outlive it, and the old one has had these calls once already.
        pair.new.play(&transcript, true)?;
    }
    let (old, new) = pair.play(&transcript)?;
    let (first, seen) = (outlines(&old), outlines(&new));
    let differs = |step: usize| seen.get(&step).is_some_and(|it| first.get(&step) != Some(it));
    let mut stable = Stable::of_steps(pair.old, &transcript, &old, differs);
    let unmet = thin_out(pair, &transcript, &mut stable, &new)?;

    let of_id = |(request, drawn): (&Request, &Drawn)| {
        Some((request.input.id.clone()?, (drawn.step, drawn.has_worked)))
    };
    let steps: HashMap<Id, (usize, bool)> = old.requests.drawn().filter_map(of_id).collect();
    let (mut met, mut history) = (HashSet::new(), Vec::new());
    let mut differences: HashMap<usize, Option<Difference>> = HashMap::new();
    for case in script {
        let mut after = Vec::new();
        for (input, _) in &case.calls {
            let Some(&(step, has_worked)) = input.id.as_ref().and_then(|id| steps.get(id)) else {
                continue;
            };
            let Some(outline) = seen.get(&step).filter(|_| first[&step].ending != Ending::Silence)
            else {
                continue;
            };
            let expected = stable.expectations.get(&step);
            let difference = differences.entry(step).or_insert_with(|| {
                expected.filter(|_| unmet.contains(&step))?.difference(outline, &stable.sent)
            });
            if met.insert(step) {
                let is_held = !expected.is_some_and(Expectation::is_void);
                swept.compared.extend(is_held.then(|| (Arc::clone(input), has_worked)));
                let is_fitful = difference.is_none()
                    && after.is_empty()
                    && !stable.restless.contains(&step)
                    && expected.is_some_and(|it| !it.is_met_by(outline));
                swept.fitful.extend(is_fitful.then(|| Arc::clone(input)));
                swept.suspects.extend(expected.zip(difference.clone()).map(
                    |(expected, difference)| Suspect {
                        input: Arc::clone(input),
                        case,
                        history: history.clone(),
                        after: after.clone(),
                        expected: expected.clone(),
                        change: Change::new(&difference, &case.arguments(), pair.options(input)),
                        difference,
                        is_restless: stable.restless.contains(&step),
                    },
                ));
            }
            after.extend(difference.as_ref().map(|_| Arc::clone(input)));
            // Whatever follows is about other things on each side.
            if difference.as_ref().is_some_and(Difference::may_spread) {
                break;
            }
        }
        history.extend(after.is_empty().then_some(*case));
    }
    let stop = [&old, &new].into_iter().filter(|it| it.stop.is_some()).min_by_key(|it| it.stop);
    let last = stop.and_then(|it| it.requests.all.last()).map(|it| &it.input.id);
    let mut calls = script.iter().flat_map(|case| &case.calls).map(|it| &it.0);
    // One that stops in its opening stops at the first call.
    let stopper = last.map(|id| calls.find(|it| it.id == *id).unwrap_or(&script[0].calls[0].0));
    Ok(stopper.cloned())
}

/// The steps in which every play of the new server misses what is stable on the old one. Playing
/// them all again costs about as much as confirming one, so it goes on while it clears any.
fn thin_out(
    pair: Pair<'_>,
    transcript: &Transcript,
    stable: &mut Stable,
    first: &Played,
) -> Result<HashSet<usize>, RunError> {
    let mut unmet: HashSet<_> = stable.expectations.keys().copied().collect();
    let clear = |unmet: &mut HashSet<usize>, stable: &Stable, new: &Played| {
        let seen = outlines(new);
        unmet.retain(|step| {
            seen.get(step).is_none_or(|it| !stable.expectations[step].is_met_by(it))
        });
    };
    clear(&mut unmet, stable, first);
    // Outside the sandbox the calls are real, and a server that stops may cost a timeout each time.
    let is_cheap = pair.new.plan.is_confined() && first.stop.is_none();
    let mut later = Vec::new();
    for repeat in 0..if is_cheap { MOST_REPEATS } else { 1 } {
        let count = unmet.len();
        if count == 0 {
            break;
        }
        stable.let_clocks_tick();
        // Most noise shows in a second play of the old server.
        if repeat == 0 {
            stable.learn(&pair.old.play(transcript, true)?);
        } else {
            let (old, new) = pair.play(transcript)?;
            stable.learn(&old);
            later.push(new);
        }
        later.iter().chain([first]).for_each(|new| clear(&mut unmet, stable, new));
        if unmet.len() == count {
            break;
        }
    }
    Ok(unmet)
}

fn has(case: &Case, call: &Input) -> bool {
    case.calls.iter().any(|it| it.0.id == call.id)
}

/// By the step that has waited for each.
fn outlines(played: &Played) -> BTreeMap<usize, &Outline> {
    played.requests.drawn().map(|(_, it)| (it.step, &it.outline)).collect()
}
