//! One try of a script on a process, to see whether a fault shows again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::case::CaseStep;
use super::cause::{Causes, Signature};
use super::drive::Driver;
use super::operation::Operation;
use crate::connect::reaper;
use crate::judge::{Symptom, Violation};
use crate::probe::{Plan, Prover, Survey, Unconfirmed};
use crate::session::{Session, SessionError};
use crate::text::RunError;

/// While shrinking, a reply may take this fraction of the timeout. The proof gets all of it.
const TIMEOUT_DIVISOR: u32 = 20;
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(100);

/// The search for the cause of one violation.
pub(super) struct Triage<'a> {
    pub plan: &'a Arc<Plan>,
    pub survey: &'a Survey,
    pub harmless: &'a Arc<Operation>,
    pub causes: &'a mut Causes,
    /// What is looked for: a wrong reply with this signature, or else an outage.
    pub signature: Option<Signature>,
    pub seen: Observation,
    pub effort: Effort,
    /// It ends the tries, and what is known by then is proved.
    pub deadline: Option<Instant>,
    /// After this, nothing is tried that would only make the finding smaller.
    pub shrink_until: Option<Instant>,
    /// A process that has outlived the tries so far.
    pub spare: Option<Opened>,
}

/// How many processes a wrong reply is worth. Starting them is what takes the time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    /// As many as the smallest transcript takes.
    Full,
    /// One, for the proof. The last step is shrunk on the spare process.
    Thrifty,
    /// None. What happens again on the spare process counts as confirmed.
    Hasty,
}

pub(super) struct Opened {
    pub session: Session,
    /// The length of the opening in its log.
    pub opening: usize,
    /// Whether it is the process that a campaign is at work on.
    pub is_live: bool,
}

/// A violation, and all that its process was sent.
#[derive(Clone)]
pub(super) struct Observation {
    pub unconfirmed: Unconfirmed,
    pub ending: Option<String>,
    /// Who is blamed for a death if nothing can be tried again.
    pub by_oldest: Option<Violation>,
    pub logged: Vec<String>,
    /// What showed it, in a trial.
    pub script: Script,
    /// Whether a trial has shown it.
    pub is_repeated: bool,
    /// The recorded steps that had blanks, as they were sent.
    pub filled: Vec<CaseStep>,
    /// How long the script had run by then.
    pub took: Duration,
}

#[derive(Clone, Default)]
pub(super) struct Script {
    pub steps: Vec<CaseStep>,
    /// Whether the steps are sent without waiting for each other.
    pub together: bool,
    /// How long to wait after the last step, for a fault that comes late.
    pub linger: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Process {
    Fresh,
    Spare,
}

/// Starts a process and opens the connection. The opening's verdicts stay in the session.
pub(super) fn open(
    plan: &Arc<Plan>,
    survey: &Survey,
    deadline: Option<Instant>,
) -> Result<Opened, RunError> {
    // Sessions over HTTP share a process, and a try must not meet what an earlier one left there.
    plan.target.stop_server();
    let mut session = survey.start(plan)?;
    session.set_deadline(deadline);
    if let Err(SessionError::Failed(error)) = session.open() {
        return Err(error);
    }
    plan.play_set_up(&mut session);
    let _ = session.sync();
    Ok(Opened { opening: session.log().len(), session, is_live: false })
}

impl Observation {
    /// `known` are the lines that the server had logged before.
    pub(super) fn new(violation: Violation, session: &Session, known: &[String]) -> Self {
        let unconfirmed = Unconfirmed::new(violation, session, session.log().into());
        let logged = unconfirmed.stderr.iter().filter(|line| !known.contains(line));
        Self {
            script: Script::default(),
            is_repeated: false,
            filled: Vec::new(),
            took: Duration::ZERO,
            by_oldest: session.ending().and_then(|how| session.judge.death_by_oldest(how)),
            ending: session.ending().map(str::to_owned),
            logged: logged.cloned().collect(),
            unconfirmed,
        }
    }

    pub(super) fn violation(&self) -> &Violation {
        &self.unconfirmed.violation
    }
}

impl Triage<'_> {
    pub(super) fn attempt_fresh(&mut self, script: &Script) -> Option<Observation> {
        self.attempt(script, Process::Fresh, self.trial_timeout())
    }

    /// Runs `script`, and returns the fault if it shows.
    pub(super) fn attempt(
        &mut self,
        script: &Script,
        process: Process,
        timeout: Duration,
    ) -> Option<Observation> {
        if self.is_cut_short() {
            return None;
        }
        let mut opened = match self.spare.take().filter(|_| process == Process::Spare) {
            Some(spare) => spare,
            None => Some(open(self.plan, self.survey, self.deadline).ok()?)
                .filter(|it| it.session.is_usable() && !self.is_cut_short())?,
        };
        let session = &mut opened.session;
        session.truncate_log(opened.opening);
        session.set_timeout(timeout);
        session.set_deadline(self.deadline);
        let (known, began) = (session.stderr_tail(), Instant::now());
        // What the racing steps depend on is in place before they start.
        let (in_order, racing): (Vec<_>, Vec<_>) =
            script.steps.iter().cloned().partition(|it| !script.together || it.key().is_some());
        let mut filled = Vec::new();
        let borrowed = &mut |step| {
            filled.push(step);
            !self.causes.avoids(&filled[filled.len() - 1..], self.survey.revision)
        };
        let (heard, lagged) = (&mut |_: &_, _: &_, _: &_| {}, &mut |_: &_, _| {});
        // A pause between messages would keep them from racing.
        let (plan, is_patient, answers) = (self.plan, !script.together, HashMap::new());
        let mut driver =
            Driver { plan, session, is_patient, heard, borrowed, lagged, meanwhile: None, answers };
        if !script.together || !in_order.is_empty() {
            let _ = driver.run(&[&in_order], script.linger);
        }
        if script.together && driver.session.is_usable() {
            let _ = driver.run(&racing.chunks(1).collect::<Vec<_>>(), script.linger);
        }

        let is_wanted = |violation: &Violation| {
            violation.symptom == self.seen.violation().symptom
                && Signature::is_met(self.signature.as_ref(), violation)
        };
        let violation = session.take_verdicts().violations.into_iter().find(is_wanted);
        let seen = violation.map(|violation| Observation {
            script: script.clone(),
            is_repeated: true,
            filled,
            took: began.elapsed(),
            ..Observation::new(violation, session, &known)
        });
        // A request that was given up on may still be keeping the process busy.
        if session.is_usable() && (seen.is_none() || self.signature.is_some()) {
            self.spare = Some(opened);
        }
        seen
    }

    /// What is known when the time is up must still be proved, unless others are waiting for that.
    pub(super) fn prover(&self) -> Prover<'_> {
        Prover {
            plan: self.plan,
            survey: self.survey,
            until: self.deadline.filter(|_| self.effort == Effort::Hasty),
        }
    }

    /// Whether what is looked for is a death or a stall.
    pub(super) fn went_down(&self) -> bool {
        self.signature.is_none() && self.seen.violation().symptom >= Symptom::Stall
    }

    pub(super) fn is_cut_short(&self) -> bool {
        reaper::interrupted() || self.is_overdue()
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub(super) fn is_late(&self) -> bool {
        self.shrink_until.is_some_and(|until| Instant::now() >= until)
    }

    pub(super) fn trial_timeout(&self) -> Duration {
        match self.seen.violation().symptom {
            Symptom::Silence | Symptom::Stall if self.signature.is_none() => {
                (self.plan.timeout / TIMEOUT_DIVISOR).max(SHORTEST_TIMEOUT).min(self.plan.timeout)
            }
            _ => self.plan.timeout / 4,
        }
    }
}
