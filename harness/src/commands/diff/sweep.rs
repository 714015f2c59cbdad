//! Plays all the cases on both servers, many to a process, to find the calls that may differ.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use mcp_assay_wire::Id;

use super::agenda::{Agenda, Call, Gap};
use super::change::Change;
use super::pair::Pair;
use crate::commands::cases::transcript_of;
use crate::commands::plays::Stable;
use crate::commands::{Event, Watcher};
use crate::judge::Input;
use crate::probe::Case;
use crate::text::RunError;
use crate::transcript::{Difference, Drawn, Ending, Expectation, Outline, Played, Transcript};

/// How often all the cases are played again, to thin out what differs by chance.
const MOST_REPEATS: usize = 3;

/// A call whose reply on the new server did not meet what the plays on the old one had in common.
pub(super) struct Suspect {
    pub input: Arc<Input>,
    /// The first case that has it, and the earlier ones of that process in which nothing differed.
    pub case: Arc<Case>,
    pub history: Vec<Arc<Case>>,
    /// The earlier calls of its case that differ too.
    pub after: Vec<Arc<Input>>,
    pub expected: Expectation,
    pub difference: Difference,
    pub change: Change,
    pub is_restless: bool,
}

#[derive(Default)]
pub(super) struct Swept {
    pub suspects: Vec<Suspect>,
    /// The calls that were compared, and whether each worked on the old server.
    pub compared: Vec<(Arc<Input>, bool)>,
    /// Those that differed only in some plays, in a tool that the old server has shown no noise in.
    pub fitful: Vec<Arc<Input>>,
    pub gaps: Vec<(Arc<Input>, Gap)>,
    /// Whether cases were left unplayed, since a server kept stopping.
    pub gave_up: bool,
}

/// The first play of a script on each server, and what further plays have left of their differences.
struct Round<'a> {
    pair: Pair<'a>,
    /// By the id of each request.
    old: HashMap<&'a Id, &'a Drawn>,
    new: BTreeMap<usize, &'a Outline>,
    stable: Stable,
    differences: HashMap<usize, Difference>,
    has_stopped: bool,
}

pub(super) fn sweep(
    pair: Pair<'_>,
    cases: Vec<Case>,
    watch: Watcher<'_>,
) -> Result<Swept, RunError> {
    let tools = &pair.new.survey.catalog.tools;
    let is_gone = |call: &Input| call.tool().is_some_and(|it| tools.get(it).is_none());
    let (mut agenda, mut swept) = (Agenda::new(cases, is_gone), Swept::default());
    while let Some(script) = agenda.next_script() {
        watch(Event::Stage { name: "playing the calls on both servers", steps: 0 });
        play(pair, &script, &mut agenda, &mut swept)?;
    }
    Ok(Swept { gave_up: agenda.has_given_up(), gaps: agenda.into_gaps(), ..swept })
}

fn play(
    pair: Pair<'_>,
    script: &[Arc<Case>],
    agenda: &mut Agenda,
    swept: &mut Swept,
) -> Result<(), RunError> {
    let entries: Vec<_> = script.iter().flat_map(|case| &case.entries).cloned().collect();
    let transcript = transcript_of(pair.old, &script[0], &entries);
    if !pair.new.plan.is_confined() {
        // Its data may outlive it, and the old one has had these calls once already.
        pair.new.play(&transcript, true)?;
    }
    let (old, new) = pair.play(&transcript)?;
    let round = Round::new(pair, &transcript, &old, &new)?;
    let (mut history, mut behind) = (Vec::new(), Vec::new());
    for case in script {
        let is_same = round.compare(case, &history, agenda, swept, &mut behind);
        history.extend(is_same.then(|| Arc::clone(case)));
    }
    // A set-up is in many cases, and is put off once for all of them.
    behind.sort_by_key(|call| Arc::as_ptr(&call.1));
    behind.dedup_by_key(|call| Arc::as_ptr(&call.1));
    behind.into_iter().for_each(|call| agenda.put_off(call));

    let stop = [&old, &new].into_iter().filter(|it| it.stop.is_some()).min_by_key(|it| it.stop);
    if let Some(stop) = stop {
        let last = stop.requests.all.last().map(|it| &it.input.id);
        let mut calls = script.iter().flat_map(|case| &case.calls);
        // One that stops in its opening stops at the first call.
        agenda.stopped_at(calls.find(|it| Some(&it.0.id) == last).unwrap_or(&script[0].calls[0]));
    }
    Ok(())
}

impl<'a> Round<'a> {
    fn new(
        pair: Pair<'a>,
        transcript: &Transcript,
        old: &'a Played,
        new: &'a Played,
    ) -> Result<Self, RunError> {
        let (first, seen) = (outlines(old), outlines(new));
        let differs = |step: usize| {
            let both = first.get(&step).zip(seen.get(&step));
            both.is_some_and(|(old, new)| old.ending != Ending::Silence && old != new)
        };
        let mut stable = Stable::of_steps(pair.old, transcript, old, differs);
        let unmet = thin_out(pair, transcript, &mut stable, new)?;
        let difference =
            |step| Some((step, stable.expectations[&step].difference(seen[&step], &stable.sent)?));
        let answered = old.requests.drawn().filter(|it| it.1.outline.ending != Ending::Silence);
        Ok(Self {
            pair,
            old: answered.filter_map(|(it, drawn)| Some((it.input.id.as_ref()?, drawn))).collect(),
            differences: unmet.into_iter().filter_map(difference).collect(),
            new: seen,
            stable,
            has_stopped: old.stop.is_some() || new.stop.is_some(),
        })
    }

    /// Says whether nothing differs in the case. What may only follow from an earlier difference
    /// goes to `behind`.
    fn compare<'c>(
        &self,
        case: &'c Arc<Case>,
        history: &[Arc<Case>],
        agenda: &mut Agenda,
        swept: &mut Swept,
        behind: &mut Vec<&'c Call>,
    ) -> bool {
        let (mut after, mut fork) = (Vec::new(), None);
        for call @ (input, reply) in &case.calls {
            let drawn = input.id.as_ref().and_then(|id| self.old.get(id));
            let Some((drawn, seen)) = drawn.and_then(|it| Some((it, self.new.get(&it.step)?)))
            else {
                // It has lacked a value, or a server has not got so far.
                match (fork.is_none(), self.has_stopped) {
                    (_, true) => {}
                    (true, false) => agenda.abandon(call, Gap::Dependent),
                    (false, false) => behind.push(call),
                }
                continue;
            };
            let expected = self.stable.expectations.get(&drawn.step);
            let difference = self.differences.get(&drawn.step);
            let is_restless = self.stable.restless.contains(&drawn.step);
            let has_lost_set_up = || !drawn.has_worked && reply.tool_refusal().is_none();
            match (difference, expected) {
                _ if !agenda.is_due(call) => {}
                (Some(_), _) if fork.is_some() => behind.push(call),
                (None, Some(it)) if it.is_void() => agenda.abandon(call, Gap::Unstable),
                (None, _) if has_lost_set_up() && !agenda.is_whole(case) => {
                    agenda.abandon(call, Gap::Dependent);
                }
                _ => {
                    agenda.compared(call);
                    swept.compared.push((Arc::clone(input), drawn.has_worked));
                    if let Some((difference, expected)) = difference.zip(expected) {
                        let options = self.pair.options(input);
                        swept.suspects.push(Suspect {
                            input: Arc::clone(input),
                            case: Arc::clone(case),
                            history: history.to_vec(),
                            after: after.clone(),
                            expected: expected.clone(),
                            change: Change::new(difference, &case.arguments(), options),
                            difference: difference.clone(),
                            is_restless,
                        });
                    } else if after.is_empty() && !is_restless {
                        let is_fitful = expected.is_some_and(|it| !it.is_met_by(seen));
                        swept.fitful.extend(is_fitful.then(|| Arc::clone(input)));
                    }
                }
            }
            after.extend(difference.map(|_| Arc::clone(input)));
            // From here on each server holds other things. The same tool would only fork again.
            if difference.is_some_and(Difference::may_spread)
                && *fork.get_or_insert_with(|| input.outline()) == input.outline()
            {
                agenda.leave_out(call);
            }
        }
        after.is_empty()
    }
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

/// By the step that has waited for each.
fn outlines(played: &Played) -> BTreeMap<usize, &Outline> {
    played.requests.drawn().map(|(_, it)| (it.step, &it.outline)).collect()
}
