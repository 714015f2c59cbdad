//! From a violation somewhere in a window of cases to a finding: locate, shrink, tell apart, prove.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::case::{Case, Step};
use super::cause::{Cause, Causes, Identity, Outage, Signature, Source};
use super::drive::Driver;
use super::shrink::Shrinker;
use super::subject::{Manner, Subject};
use super::trigger::Trigger;
use crate::engine::{Finding, Sighting, Survey, confirm};
use crate::error::RunError;
use crate::judge::{Symptom, Violation};
use crate::plan::Plan;
use crate::session::{Halt, Session};
use crate::transport::reaper;

/// While shrinking, a reply may take this fraction of the timeout. The proof gets all of it.
const HASTE: u32 = 20;
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(100);

pub(super) struct Triage<'a> {
    pub plan: &'a Arc<Plan>,
    pub survey: &'a Survey,
    pub harmless: &'a Arc<Subject>,
    pub causes: &'a mut Causes,
    /// What is looked for: a wrong reply with this signature, or else an outage.
    pub signature: Option<Signature>,
    pub seen: Seen,
    /// A process that has outlived the tries so far.
    pub spare: Option<Session>,
}

/// A violation, and all that its process was sent.
#[derive(Clone)]
pub(super) struct Seen {
    sighting: Sighting,
    ending: Option<String>,
    logged: Vec<String>,
    /// The steps that borrowed, as they were sent.
    filled: Vec<Step>,
}

#[derive(Clone)]
struct Script {
    steps: Vec<Step>,
    /// Whether the steps are sent without waiting for each other.
    together: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Process {
    Fresh,
    Spare,
}

/// Starts a process and opens the connection. The opening's verdicts stay in the session.
pub(super) fn open(plan: &Arc<Plan>, survey: &Survey) -> Result<Session, RunError> {
    // Sessions over HTTP share a process, and a try must not meet what an earlier one left there.
    plan.target.stop_host();
    let mut session = survey.start(plan)?;
    let mut opened = session.open().map(drop);
    if survey.revision.is_modern() && survey.offer.dual_era && survey.offer.declares("tools") {
        // Such a server may choose its era by the first real request, which must not be a bent one.
        opened =
            opened.and_then(|()| session.request("tools/list", serde_json::json!({})).map(drop));
    }
    match opened {
        Err(Halt::Failed(error)) => Err(error),
        _ => Ok(session),
    }
}

impl Seen {
    /// `known` are the lines that the server had logged before.
    pub(super) fn new(violation: Violation, session: &Session, known: &[String]) -> Self {
        let (stderr, length) = (session.stderr_tail(), session.log().len());
        Self {
            filled: Vec::new(),
            ending: session.ending().map(str::to_owned),
            logged: stderr.iter().filter(|line| !known.contains(line)).cloned().collect(),
            // With no part marked as the case, the log is proved as it stands.
            sighting: Sighting {
                violation,
                revision: session.revision(),
                log: session.log().into(),
                opening: length,
                case: length,
                workspace: session.workspace().path().to_owned(),
                stderr,
            },
        }
    }

    fn violation(&self) -> &Violation {
        &self.sighting.violation
    }
}

impl Triage<'_> {
    /// Returns the position in `window` of the case to blame, if it was one case.
    pub(super) fn run(mut self, window: &[Case], history: &VecDeque<Case>) -> Option<usize> {
        let is_rationed =
            |step: &Step| step.call().is_some_and(|call| call.subject.manner == Manner::Rationed);
        if let Some(step) = window.iter().flatten().find(|step| is_rationed(step)) {
            // Its few calls leave none to shrink with.
            let trigger = Trigger::of(step, None, self.survey.revision);
            let source = Source::of(self.seen.violation(), &trigger, step, 1);
            let seen = self.seen.clone();
            self.report(source, &seen, None, true);
            return Some(0);
        }
        let is_calm = window.iter().flatten().all(Step::is_calm);
        let is_certain =
            self.signature.is_none() && self.seen.violation().symptom >= Symptom::Stall;
        let alone = self.locate(window);
        let position = alone.as_ref().map(|(position, ..)| *position);
        let found = match alone {
            Some((_, script, seen)) => Some((script, seen)),
            // Among broken lines, a reply may have been matched to the wrong one.
            None if !is_calm && !is_certain && window.len() > 1 => return None,
            None => self.in_company(window, history),
        };
        match found {
            Some((script, seen)) => self.pursue(script, &seen),
            None if is_calm || is_certain => {
                let seen = self.seen.clone();
                self.report(Source::Buildup, &seen, None, true);
            }
            None => {}
        }
        position
    }

    /// The first case that shows the fault by itself.
    fn locate(&mut self, window: &[Case]) -> Option<(usize, Script, Seen)> {
        // A death may take its time, and waiting for one costs nothing.
        let timeout = if self.seen.violation().symptom == Symptom::Death {
            self.plan.timeout
        } else {
            self.haste()
        };
        for (position, steps) in window.iter().enumerate() {
            let script = Script { steps: steps.clone(), together: false };
            let was_fresh = self.spare.is_none();
            let Some(seen) = self.attempt(&script, Process::Spare, timeout) else { continue };
            let seen =
                if was_fresh { Some(seen) } else { self.attempt(&script, Process::Fresh, timeout) };
            if let Some(seen) = seen {
                return Some((position, script, seen));
            }
        }
        None
    }

    /// The window in order, then overlapping as it was, and then after what came before it.
    fn in_company(&mut self, window: &[Case], history: &VecDeque<Case>) -> Option<(Script, Seen)> {
        let script = |steps, together| Script { steps, together };
        let mut scripts = vec![script(window.concat(), false), script(window.concat(), true)];
        if !history.is_empty() && !self.causes.has(&Source::Buildup) {
            scripts.push(script(history.iter().chain(window).flatten().cloned().collect(), false));
        }
        scripts.retain(|script| script.steps.len() > 1);
        scripts.into_iter().find_map(|script| {
            let seen = self.attempt(&script, Process::Fresh, self.haste())?;
            Some((script, seen))
        })
    }

    fn pursue(&mut self, script: Script, seen: &Seen) {
        let (script, seen) =
            self.without_borrowing(&script, seen).unwrap_or((script, seen.clone()));
        let seen = &seen;
        self.seen = seen.clone();
        let (harmless, revision, together) = (self.harmless, self.survey.revision, script.together);
        let timeout = self.haste();
        let mut has_shrunk = false;
        let mut still_fails = |steps: &[Step]| {
            // It would fail for a reason that is known, and hide this one.
            let is_known = self.causes.avoids(steps, revision);
            let process = if steps.len() == 1 { Process::Spare } else { Process::Fresh };
            let fails = !is_known
                && self
                    .attempt(&Script { steps: steps.to_vec(), together }, process, timeout)
                    .is_some_and(|again| again.ending == seen.ending);
            has_shrunk |= fails;
            fails
        };
        let mut shrinker =
            Shrinker { steps: script.steps, harmless, revision, still_fails: &mut still_fails };
        shrinker.drop_steps();
        let found = Script { steps: shrinker.steps.clone(), together };
        shrinker.simplify_values();
        let smallest = Script { steps: shrinker.steps, together };
        let again = has_shrunk.then(|| self.attempt(&smallest, Process::Fresh, timeout)).flatten();
        let (smallest, smallest_seen) = match again {
            Some(again) => (smallest, again),
            None => (found.clone(), seen.clone()),
        };

        // In a sequence, the odd step is to blame, or else the one that set the rest up.
        let pairs = smallest.steps.iter().zip(&found.steps);
        let triggers: Vec<_> =
            pairs.map(|(step, found)| (Trigger::of(step, found.call(), revision), step)).collect();
        let blamed = triggers.iter().rfind(|(trigger, _)| trigger.is_odd()).or(triggers.first());
        let source = match blamed {
            _ if together && smallest.steps.len() > 1 => Source::Overlap,
            Some((trigger, step)) => {
                Source::of(smallest_seen.violation(), trigger, step, triggers.len())
            }
            None => Source::Buildup,
        };
        if let Some((trigger, _)) = blamed.filter(|_| {
            self.signature.is_none() && !matches!(source, Source::Overlap | Source::Buildup)
        }) {
            self.causes.avoid(trigger.clone());
        }
        self.report(source, &smallest_seen, has_shrunk.then_some(seen), false);
    }

    /// The script with the values that it borrowed written in, if those do as well.
    fn without_borrowing(&mut self, script: &Script, seen: &Seen) -> Option<(Script, Seen)> {
        if seen.filled.is_empty() {
            return None;
        }
        let mut filled = seen.filled.iter();
        let steps = script.steps.iter().map(|step| match step.call() {
            Some(call) if call.borrow.is_some() => {
                // Shrinking would cut a secret into parts that nothing hides.
                filled.next().filter(|_| !call.borrows_secret()).unwrap_or(step)
            }
            _ => step,
        });
        let script = Script { steps: steps.cloned().collect(), ..*script };
        let seen = self.attempt(&script, Process::Fresh, self.haste())?;
        Some((script, seen))
    }

    /// Proves `seen`, or else `fallback`, unless the cause is known.
    fn report(&mut self, source: Source, seen: &Seen, fallback: Option<&Seen>, even_once: bool) {
        let violation = seen.violation();
        let identity = match &self.signature {
            Some(signature) => Identity::Reply(signature.clone()),
            None => Identity::Outage(Outage::new(
                violation,
                seen.ending.clone(),
                seen.logged.clone(),
                source,
            )),
        };
        let message =
            violation.message.replace(&seen.sighting.workspace, crate::workspace::PLACEHOLDER);
        if self.causes.absorb(&identity, Some(&message)) {
            return;
        }
        self.spare = None;
        let mut finding = self.prove(seen);
        if let Some(fallback) = fallback.filter(|_| !finding.repeats && !reaper::interrupted()) {
            finding = self.prove(fallback);
        }
        // A wait that was cut short shows nothing by itself.
        let was_waited_for = matches!(violation.symptom, Symptom::Silence | Symptom::Stall);
        let stands = even_once && (self.signature.is_none() || !was_waited_for)
            || violation.symptom == Symptom::Death
            || self.signature.is_none() && reaper::interrupted();
        if finding.repeats || stands {
            self.causes.add(Cause { identity, finding, also: Vec::new() });
        }
    }

    fn prove(&self, seen: &Seen) -> Finding {
        let sighting = &seen.sighting;
        let repeat = |sighting: &Sighting| {
            self.plan.target.stop_host();
            let mut finding = confirm(self.plan, self.survey, sighting);
            finding.repeats &= finding.violation.symptom == sighting.violation.symptom;
            finding
        };
        // The modern era needs no opening, but a stall without one takes the wait for a slow start.
        let is_quick = matches!(sighting.violation.symptom, Symptom::Wrong | Symptom::Death);
        let opening =
            sighting.log.iter().position(|entry| matches!(entry, crate::session::Entry::Sync));
        if let Some(opening) = opening.filter(|_| sighting.revision.is_modern() && is_quick) {
            let log: Arc<[_]> = sighting.log[opening + 1..].into();
            let finding = (log.len() > 1).then(|| {
                repeat(&Sighting { opening: log.len(), case: log.len(), log, ..sighting.clone() })
            });
            if let Some(finding) = finding.filter(|finding| finding.repeats) {
                return finding;
            }
        }
        repeat(sighting)
    }

    /// Runs `script`, and returns the fault if it shows.
    fn attempt(&mut self, script: &Script, process: Process, timeout: Duration) -> Option<Seen> {
        if reaper::interrupted() {
            return None;
        }
        let mut session = match self.spare.take().filter(|_| process == Process::Spare) {
            Some(spare) => spare,
            None => {
                let mut session = open(self.plan, self.survey).ok()?;
                session.sync().ok()?;
                session
            }
        };
        session.set_timeout(timeout);
        let known = session.stderr_tail();
        let cases: Vec<&[Step]> =
            if script.together { script.steps.chunks(1).collect() } else { vec![&script.steps] };
        let mut filled = Vec::new();
        let borrowed = &mut |step| {
            filled.push(step);
            !self.causes.avoids(&filled[filled.len() - 1..], self.survey.revision)
        };
        let (heard, lagged) = (&mut |_: &_, _: &_| {}, &mut |_: &_, _| {});
        let _ = Driver {
            plan: self.plan,
            session: &mut session,
            is_patient: true,
            heard,
            borrowed,
            lagged,
        }
        .run(&cases);

        let is_wanted = |violation: &Violation| {
            violation.symptom == self.seen.violation().symptom
                && Signature::of(violation, &self.survey.offer) == self.signature
        };
        let violation = session.take_verdicts().violations.into_iter().find(is_wanted);
        let seen =
            violation.map(|violation| Seen { filled, ..Seen::new(violation, &session, &known) });
        // A request that was given up on may still be keeping the process busy.
        if session.is_usable() && (seen.is_none() || self.signature.is_some()) {
            self.spare = Some(session);
        }
        seen
    }

    fn haste(&self) -> Duration {
        match self.seen.violation().symptom {
            Symptom::Silence | Symptom::Stall if self.signature.is_none() => {
                (self.plan.timeout / HASTE).max(SHORTEST_TIMEOUT).min(self.plan.timeout)
            }
            _ => self.plan.timeout / 4,
        }
    }
}
