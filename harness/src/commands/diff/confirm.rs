//! Shrinks the calls that show a difference, and makes sure that it is no chance.

use std::collections::BTreeSet;
use std::time::Instant;

use super::change::Change;
use super::pair::Pair;
use super::sweep::Suspect;
use crate::commands::cases::transcript_of;
use crate::commands::plays::{PLAYS_FOR_CHANCE, Stable, Stage};
use crate::commands::results::evidence_line;
use crate::probe::{Permission, exchanges, keeps_its_sources, shrink};
use crate::session::{Entry, find_json};
use crate::spec::pointer;
use crate::text::{RunError, json_text};
use crate::transcript::{Difference, Drawn, Playback, Played, Transcript};

/// How often each server is played for a difference in a tool that has shown no noise.
const PLAYS: usize = 3;
const MOST_TRIES: usize = 24;
/// So many tries are made at leaving arguments out, however slowly the servers start.
const LEAST_TRIES: usize = 4;

pub(super) struct Confirmed {
    /// It passes on the old server and fails on the new one.
    pub transcript: Transcript,
    pub difference: Difference,
    pub change: Change,
    /// The call that shows it.
    pub sent: String,
}

pub(super) struct Confirmer<'a> {
    pub pair: Pair<'a>,
    pub suspect: &'a Suspect,
    /// The place in the reply that must still differ.
    pub place: &'a str,
    /// The changes that have been found there, which it must not turn into.
    pub known: &'a [Change],
    /// Little is shrunk after this.
    pub until: Instant,
}

impl Confirmer<'_> {
    pub(super) fn confirm(&self, with_history: bool) -> Result<Option<Confirmed>, RunError> {
        let Suspect { case, history, input, .. } = self.suspect;
        let earlier = history.iter().filter(|_| with_history).flat_map(|it| &it.entries);
        let is_reply =
            |it: &Entry| it.message().is_some_and(|it| it.is_reply() && it.id == input.id);
        let end = case.entries.iter().position(is_reply).map_or(0, |at| at + 1);
        let whole: Vec<Entry> = earlier.chain(&case.entries[..end]).cloned().collect();
        let mut before = exchanges(&whole);
        let Some(last) = before.pop() else { return Ok(None) };
        let stands =
            |kept: &[&[Entry]]| keeps_its_sources(&[&kept.concat(), last].concat(), &whole);
        let shows = |kept: &[&[Entry]]| self.shows(&[&kept.concat(), last].concat());

        // Most differences need only the calls that supply their ids.
        let own = before.len() + 1 - exchanges(&case.entries[..end]).len().min(before.len() + 1);
        let least = shrink::list(before[own..].to_vec(), usize::MAX, stands);
        let kept = match () {
            () if !with_history && shows(&least) => least,
            () if least.len() == before.len() || !shows(&before) => return Ok(None),
            () => shrink::list(before.clone(), MOST_TRIES, |it| {
                self.has_time() && stands(it) && shows(it)
            }),
        };
        let mut small = [&kept.concat(), last].concat();
        let call = small.len() - last.len();
        let options = self.leave_out_options(&mut small, call);
        match self.prove(&small, options)? {
            None if kept.len() < before.len() => self.prove(&whole, self.pair.options(input)),
            proved => Ok(proved),
        }
    }

    /// Gives the optional arguments that stay in the `call`, which is the last of the entries.
    fn leave_out_options(&self, entries: &mut Vec<Entry>, call: usize) -> BTreeSet<String> {
        let mut kept = self.pair.options(&self.suspect.input);
        let all = Vec::from_iter(kept.clone());
        // Most differences need none of them.
        let groups = [&all[..]].into_iter().filter(|it| it.len() > 1).chain(all.chunks(1));
        for (tried, names) in groups.enumerate() {
            if kept.is_empty() || self.is_rationed() || tried >= LEAST_TRIES && !self.has_time() {
                break;
            }
            let mut plainer = entries.clone();
            if names.iter().all(|name| leave_out(&mut plainer[call], name).is_some())
                && self.shows(&plainer)
            {
                *entries = plainer;
                kept.retain(|it| !names.contains(it));
            }
        }
        kept
    }

    /// By one play on each side, with the noise that is known already.
    fn shows(&self, entries: &[Entry]) -> bool {
        let transcript = transcript_of(self.pair.old, &self.suspect.case, entries);
        let Ok((old, new)) = self.pair.play(&transcript) else { return false };
        let stable = self.stable(&transcript, &old);
        self.difference(&stable, &new).is_some()
    }

    /// No play on the new server may meet what all those on the old one have in common.
    fn prove(
        &self,
        entries: &[Entry],
        options: BTreeSet<String>,
    ) -> Result<Option<Confirmed>, RunError> {
        let transcript = transcript_of(self.pair.old, &self.suspect.case, entries);
        let (old, new) = self.pair.play(&transcript)?;
        let (mut stable, mut seen) = (self.stable(&transcript, &old), vec![new]);
        loop {
            let all: Option<Vec<_>> = seen.iter().map(|it| self.difference(&stable, it)).collect();
            let Some(difference) = all.and_then(|mut all| all.pop()) else { return Ok(None) };
            let is_doubtful = self.suspect.is_restless || !stable.restless.is_empty() || difference.is_of_order()
                // A write in the background may fall on this call or on the next.
                || difference.is_of_files();
            if seen.len() >= if is_doubtful { PLAYS_FOR_CHANCE } else { PLAYS } {
                let sent = match exchanges(entries).last().and_then(|it| it.first()) {
                    Some(Entry::Sent(line, _)) => {
                        evidence_line(line.trim_ascii_end(), &self.suspect.case.workspace)
                    }
                    _ => String::new(),
                };
                let transcript = transcript.expecting(stable.expectations);
                // A replay outside the sandbox cannot play it again to rule out chance in an order.
                let transcript = Transcript { strict: difference.is_of_order(), ..transcript };
                let change = self.change(&difference, options);
                return Ok(Some(Confirmed { transcript, difference, change, sent }));
            }
            stable.let_clocks_tick();
            let (old, new) = self.pair.play(&transcript)?;
            if !matches!(old.playback, Playback::Complete) || self.drawn(&old).is_none() {
                return Ok(None);
            }
            stable.learn(&old);
            seen.push(new);
        }
    }

    fn stable(&self, transcript: &Transcript, old: &Played) -> Stable {
        let own = self.drawn(old).filter(|_| old.stop.is_none()).map(|it| it.step);
        let mut stable = Stable::of_steps(self.pair.old, transcript, old, |it| Some(it) == own);
        let wildcards = self.suspect.expected.wildcards();
        stable.expectations.values_mut().for_each(|it| it.learn_from(&wildcards));
        stable
    }

    fn difference(&self, stable: &Stable, new: &Played) -> Option<Difference> {
        let Drawn { step, outline, .. } = self.drawn(new)?;
        let difference = stable.expectations.get(step)?.difference(outline, &stable.sent)?;
        let change = self.change(&difference, BTreeSet::new());
        let is_new = self.known.iter().all(|it| !it.is_worded_as(&change));
        (is_new && difference.places().iter().any(|it| it == self.place)).then_some(difference)
    }

    fn drawn<'p>(&self, played: &'p Played) -> Option<&'p Drawn> {
        played.requests.drawn().find(|it| it.0.input.id == self.suspect.input.id).map(|it| it.1)
    }

    fn change(&self, difference: &Difference, options: BTreeSet<String>) -> Change {
        Change::new(difference, &self.suspect.case.arguments(), options)
    }

    /// Whether the tool may reach a paid service.
    fn is_rationed(&self) -> bool {
        let Stage { plan, survey } = self.pair.old;
        let mut tools = self.suspect.case.tools().filter_map(|it| survey.catalog.tools.get(it));
        tools.any(|tool| plan.permission(tool) == Permission::Limited)
    }

    fn has_time(&self) -> bool {
        Instant::now() < self.until && !self.is_rationed()
    }
}

/// Takes an argument out of a call that the harness has written, and so has no spaces in.
fn leave_out(call: &mut Entry, name: &str) -> Option<()> {
    let Entry::Sent(line, captures) = call else { return None };
    let (value, _) = find_json(line, &pointer::child("/params/arguments", name))?;
    let start = line[..value.start].strip_suffix(format!("{}:", json_text(name)).as_bytes())?.len();
    let gone = match (line.get(start.checked_sub(1)?)?, line.get(value.end)?) {
        (b',', _) => start - 1..value.end,
        (_, b',') => start..value.end + 1,
        _ => start..value.end,
    };
    captures.retain(|it| !gone.contains(&it.span.start));
    for capture in captures.iter_mut().filter(|it| it.span.start >= gone.end) {
        capture.span = capture.span.start - gone.len()..capture.span.end - gone.len();
    }
    *line = [&line[..gone.start], &line[gone.end..]].concat().into();
    Some(())
}
