//! From a violation somewhere in a window of cases to a suspect: locate it, and shrink it.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::case::{Call, Case, CaseStep, all_unambiguous};
use super::cause::Source;
use super::chain::unfolded;
use super::drive::MARKERS;
use super::minimise::{MOST_STEPS, Minimiser, own_steps};
use super::proof::{Blame, Suspect};
use super::trial::{Effort, Observation, Process, Script, Triage};
use super::trigger::Trigger;
use crate::judge::Symptom;

/// A server may go down this fraction of the timeout after the input that causes it.
const LATENESS: u32 = 4;
/// Added to a wait that is worked out from a measured one.
const MARGIN: Duration = Duration::from_millis(250);
/// How often a window that killed the server is sent again as it was, since a race may be lost.
const RACE_TRIES: usize = 3;
/// So many cases are tried alone, however short the time is.
const LEAST_TRIES: usize = 4;
/// The replies to so many earlier cases may still be on their way.
const RECENT: usize = 64;

impl Triage<'_> {
    /// Returns the position in `window` of the case to blame, if it was one case.
    pub(super) fn run(&mut self, window: &[Case], history: &VecDeque<Case>) -> Option<usize> {
        if let Some(step) = window.iter().flatten().find(|step| step.is_limited()) {
            // Its few calls leave none to shrink with.
            self.report_as_seen(Some(step), true);
            return Some(0);
        }
        if self.prover().blocks_restart(self.seen.violation()) {
            // Nothing can be tried, and in a crowd the oddest input is only a bystander.
            if let Some(death) = self.seen.by_oldest.take() {
                self.seen.unconfirmed.violation = death;
            }
            let step = self.named_case(window).and_then(|at| window[at].last());
            self.report_as_seen(step, false);
            return None;
        }
        let is_unambiguous = all_unambiguous(window);
        if let Some((position, seen)) = self.locate(window) {
            self.shrink_and_report(seen, true);
            return Some(position);
        }
        if self.may_be_stray(history) {
            return None;
        }
        // Among broken lines, a reply may have been matched to the wrong one.
        if !is_unambiguous && !self.went_down() && window.len() > 1 {
            return None;
        }
        let may_search = self.effort != Effort::Hasty && !self.is_late();
        match may_search.then(|| self.locate_among_others(window, history)).flatten() {
            Some(seen) => self.shrink_and_report(seen, false),
            None if is_unambiguous || self.went_down() => {
                // A lone step that there was no time to try is left to the proof.
                let steps = window.concat();
                let is_untried = steps.len() == 1 && self.is_overdue();
                self.report_as_seen(steps.first().filter(|_| is_untried), false);
            }
            None => {}
        }
        None
    }

    /// Whether what was seen may come from a late reply to an earlier broken line. Such a reply has
    /// no id, so it is taken for that of another request, whose own is then one too many.
    fn may_be_stray(&self, history: &VecDeque<Case>) -> bool {
        let violation = self.seen.violation();
        let seen = violation.seen.as_deref().and_then(|it| serde_json::from_slice(it).ok());
        let has_no_id =
            seen.is_some_and(|it: serde_json::Value| it["id"].is_null() && it["error"].is_object());
        self.signature.is_some()
            && (has_no_id || violation.rule.area() == "jsonrpc")
            && !history.iter().rev().take(RECENT).flatten().all(CaseStep::is_unambiguous)
    }

    /// The position of the case with the call that the violation is about.
    fn named_case(&self, window: &[Case]) -> Option<usize> {
        let sent = self.seen.violation().sent.as_deref()?;
        let sent: serde_json::Value = serde_json::from_slice(sent).ok()?;
        let is_named = |call: &Call| {
            call.operation.name.as_deref() == sent["params"]["name"].as_str()
                && call.arguments == sent["params"]["arguments"]
        };
        window.iter().position(|case| case.iter().filter_map(CaseStep::call).any(is_named))
    }

    /// Reports the fault as it was first seen, with the only step that was in flight, if any.
    fn report_as_seen(&mut self, step: Option<&CaseStep>, is_limited: bool) {
        let seen = &self.seen.clone();
        let (source, blame) = step.map_or((Source::Accumulated, Blame::Nobody), |step| {
            let trigger = Trigger::of(step, None, self.survey.revision);
            (Source::of(seen.violation(), &trigger, step, 1), Blame::Input)
        });
        self.report(Suspect { source, seen, fallback: None, blame, even_once: true, is_limited });
    }

    /// A case that shows the fault by itself.
    fn locate(&mut self, window: &[Case]) -> Option<(usize, Observation)> {
        // A death may take its time, and waiting for one costs nothing.
        let is_death = self.seen.violation().symptom == Symptom::Death;
        let timeout = if is_death { self.plan.timeout } else { self.trial_timeout() };
        // The judge only guesses which input has brought the server down.
        let named = self.named_case(window).filter(|_| self.signature.is_some());
        let likeliest = named.map_or_else(|| self.narrow(window, timeout), |at| at..at + 1);
        let others = (0..window.len()).filter(|position| !likeliest.contains(position));
        likeliest.clone().chain(others).enumerate().find_map(|(tries, position)| {
            if tries >= LEAST_TRIES && named.is_some() && self.is_late() {
                return None;
            }
            let script = Script { steps: unfolded([&window[position]]), ..Script::default() };
            // Only a new process shows what is wrong with the opening.
            let was_fresh = self.spare.is_none() || script.steps.is_empty();
            let process = if was_fresh { Process::Fresh } else { Process::Spare };
            let mut seen = self.attempt(&script, process, timeout)?;
            if !was_fresh && self.effort == Effort::Full {
                seen = self.attempt(&script, Process::Fresh, timeout)?;
            }
            Some((position, seen))
        })
    }

    /// The part of `window` to try first. Each try of one case takes several round trips, so on a
    /// distant server the window is halved until those tries fit into one timeout.
    fn narrow(&mut self, window: &[Case], timeout: Duration) -> Range<usize> {
        let one_try = self.plan.timeouts().round_trip().saturating_mul(MARKERS + 1);
        let mut part = 0..window.len();
        while part.len() > 2 && one_try.saturating_mul(part.len() as u32) > self.plan.timeout {
            let middle = part.start + part.len() / 2;
            let steps = unfolded(&window[part.start..middle]);
            let half = Script { steps, together: true, linger: Duration::ZERO };
            part = match self.attempt(&half, Process::Spare, timeout) {
                Some(_) => part.start..middle,
                None => middle..part.end,
            };
        }
        part
    }

    /// The window in order, then overlapping as it was, and then after what came before it.
    fn locate_among_others(
        &mut self,
        window: &[Case],
        history: &VecDeque<Case>,
    ) -> Option<Observation> {
        let linger = if self.went_down() { self.plan.timeout / LATENESS } else { Duration::ZERO };
        let in_order = Script { steps: unfolded(window), together: false, linger };
        let together = Script { steps: unfolded(window), together: true, linger: Duration::ZERO };
        let races = if self.seen.violation().symptom == Symptom::Death { RACE_TRIES } else { 1 };
        let mut scripts = vec![in_order.clone()];
        scripts.extend(vec![together; races]);
        if !history.is_empty() && !self.causes.has(&Source::Accumulated) {
            let steps = unfolded(history.iter().chain(window));
            scripts.push(Script { steps, ..in_order });
        }
        scripts.retain(|script| script.steps.len() > 1 || !script.linger.is_zero());
        scripts.iter().find_map(|script| self.attempt_fresh(script))
    }

    /// `is_alone` says that the script is one case, which showed the fault by itself.
    fn shrink_and_report(&mut self, seen: Observation, is_alone: bool) {
        let first = self.without_blanks(&seen).unwrap_or(seen);
        self.seen = first.clone();
        let (found, shrunk) = self.shrink(&first.script, is_alone);
        let seen = shrunk.as_ref().unwrap_or(&first);
        let (script, smallest, revision) = (&first.script, &seen.script, self.survey.revision);

        // In a sequence, the odd step is to blame, or else the one that set the rest up.
        let found = if shrunk.is_some() { &found } else { &script.steps };
        let pairs = smallest.steps.iter().zip(found);
        let triggers: Vec<_> =
            pairs.map(|(step, found)| (Trigger::of(step, found.call(), revision), step)).collect();
        let is_odd = |(trigger, step): &&(Trigger, &CaseStep)| {
            if step.key().is_some() { trigger.is_extreme() } else { trigger.is_odd() }
        };
        let first_own = triggers.iter().find(|(_, step)| step.key().is_none());
        let blamed = triggers.iter().rfind(is_odd).or(first_own).or(triggers.last());
        let length = own_steps(&smallest.steps);
        let blame = match smallest.steps.len() {
            2.. if smallest.together => Blame::overlap(&smallest.steps),
            _ if is_alone || !self.went_down() => Blame::Input,
            _ if length <= MOST_STEPS && self.needs_last_step(smallest) => Blame::Input,
            _ => Blame::Nobody,
        };
        let source = match (blame, blamed) {
            (Blame::Overlap { .. }, _) => Source::Overlap,
            (Blame::Input, Some((trigger, step))) => {
                Source::of(seen.violation(), trigger, step, length)
            }
            _ => Source::Accumulated,
        };
        let unshrunk_blame = match script.together {
            _ if is_alone => Blame::Input,
            true => Blame::overlap(&script.steps),
            false => Blame::Nobody,
        };
        let is_particular = !matches!(source, Source::Overlap | Source::Accumulated);
        let fallback = shrunk.is_some().then_some((&first, unshrunk_blame));
        let (even_once, is_limited) = (false, false);
        let is_guilty =
            self.report(Suspect { source, seen, fallback, blame, even_once, is_limited });
        // An input that outlasts a short wait costs time, even if it passes a full one.
        let is_costly = is_guilty || first.violation().symptom != Symptom::Death;
        if let Some((trigger, _)) = blamed
            && self.signature.is_none()
            && is_particular
            && is_costly
        {
            self.causes.avoid(trigger.clone());
        }
    }

    /// The steps of `script` that matter, and the same with their plainest values, if a
    /// process has shown the fault on anything smaller than `script`.
    fn shrink(&mut self, script: &Script, is_alone: bool) -> (Vec<CaseStep>, Option<Observation>) {
        let (harmless, revision, effort) = (self.harmless, self.survey.revision, self.effort);
        let (mut smallest, mut is_fresh) = (None::<Observation>, false);
        let mut still_fails = |steps: &[CaseStep]| {
            // It would fail for a reason that is known, and hide this one.
            if self.causes.avoids(steps, revision) || self.is_late() {
                return false;
            }
            // What built up in a spare process would be taken for the work of one step.
            let may_share = is_alone && (steps.len() == 1 || effort != Effort::Full);
            let process = if may_share { Process::Spare } else { Process::Fresh };
            // No fault came later than a whole try took.
            let linger =
                script.linger.min(smallest.as_ref().unwrap_or(&self.seen).took * 2 + MARGIN);
            let script = Script { steps: steps.to_vec(), linger, ..*script };
            let again = self.attempt(&script, process, self.trial_timeout());
            let again = again.filter(|again| again.ending == self.seen.ending);
            again.map(|it| (smallest, is_fresh) = (Some(it), process == Process::Fresh)).is_some()
        };
        let steps = script.steps.clone();
        let mut minimiser = Minimiser { steps, harmless, revision, still_fails: &mut still_fails };
        minimiser.drop_chain();
        // On the spare process, what a dropped step has made would still be there.
        if effort == Effort::Full || !is_alone {
            minimiser.drop_steps();
        }
        let found = minimiser.steps.clone();
        minimiser.simplify_values(if effort == Effort::Full { MOST_STEPS } else { 1 });
        let stands = is_fresh || effort != Effort::Full;
        let on_fresh =
            |it: Observation| if stands { Some(it) } else { self.attempt_fresh(&it.script) };
        (found, smallest.and_then(on_fresh))
    }

    /// Whether the server outlives the script once a harmless request ends it instead. If it does
    /// not, the step that the judge names only took time or made up a number.
    fn needs_last_step(&mut self, script: &Script) -> bool {
        let mut control = script.clone();
        let Some(last) = control.steps.last_mut() else { return true };
        *last = CaseStep::Call(Call::new(self.harmless, self.harmless.minimal.clone()));
        self.attempt_fresh(&control).is_none() && !self.is_cut_short()
    }

    /// The script with the values of its recorded blanks written in, if those do as well.
    fn without_blanks(&mut self, seen: &Observation) -> Option<Observation> {
        let with_blanks = seen.script.steps.iter().filter_map(|it| it.call()?.recorded.as_ref());
        let has_all = with_blanks.count() == seen.filled.len();
        if seen.filled.is_empty() || !has_all || self.effort != Effort::Full {
            return None;
        }
        let mut filled = seen.filled.iter();
        let steps = seen.script.steps.iter().map(|step| match step.call() {
            Some(call) if call.recorded.is_some() => {
                // Shrinking would cut a secret into parts that nothing hides.
                filled.next().filter(|_| !call.borrows_secret()).unwrap_or(step)
            }
            _ => step,
        });
        self.attempt_fresh(&Script { steps: steps.cloned().collect(), ..seen.script })
    }
}
