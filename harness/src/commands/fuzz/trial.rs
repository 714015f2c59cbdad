//! One try of a script on a process, to see whether a fault shows again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::budget::JobBudget;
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
    /// Its deadline ends the tries, and what is known by then is proved.
    pub budget: JobBudget,
    /// A process that has outlived the tries so far.
    pub spare: Option<Session>,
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
    /// The steps that borrowed, as they were sent.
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
) -> Result<Session, RunError> {
    // Sessions over HTTP share a process, and a try must not meet what an earlier one left there.
    plan.target.stop_server();
    let mut session = survey.start(plan)?;
    session.set_deadline(deadline);
    let mut opened = session.open().map(drop);
    if survey.revision.is_modern() && survey.catalog.dual_era && survey.catalog.declares("tools") {
        // Such a server may choose its era by the first real request, which must not be a mutated one.
        opened =
            opened.and_then(|()| session.request("tools/list", serde_json::json!({})).map(drop));
    }
    match opened {
        Err(SessionError::Failed(error)) => Err(error),
        _ => Ok(session),
    }
}

impl Observation {
    /// `known` are the lines that the server had logged before.
    pub(super) fn new(violation: Violation, session: &Session, known: &[String]) -> Self {
        let unconfirmed = Unconfirmed::new(violation, session, session.log().into());
        let logged = unconfirmed.stderr.iter().filter(|line| !known.contains(line));
        Self {
            script: Script::default(),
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
        let mut session = match self.spare.take().filter(|_| process == Process::Spare) {
            Some(spare) => spare,
            None => {
                let mut session = open(self.plan, self.survey, self.budget.deadline()).ok()?;
                session.sync().ok()?;
                Some(session).filter(|_| !self.is_cut_short())?
            }
        };
        session.set_timeout(timeout);
        let (known, began) = (session.stderr_tail(), Instant::now());
        let cases: Vec<&[CaseStep]> =
            if script.together { script.steps.chunks(1).collect() } else { vec![&script.steps] };
        let mut filled = Vec::new();
        let borrowed = &mut |step| {
            filled.push(step);
            !self.causes.avoids(&filled[filled.len() - 1..], self.survey.revision)
        };
        let (heard, lagged) = (&mut |_: &_, _: &_| {}, &mut |_: &_, _| {});
        // A pause between messages would keep them from racing.
        let (plan, is_patient) = (self.plan, !script.together);
        let mut driver =
            Driver { plan, session: &mut session, is_patient, heard, borrowed, lagged };
        let _ = driver.run(&cases, script.linger);

        let is_wanted = |violation: &Violation| {
            violation.symptom == self.seen.violation().symptom
                && Signature::is_met(self.signature.as_ref(), violation)
        };
        let violation = session.take_verdicts().violations.into_iter().find(is_wanted);
        let seen = violation.map(|violation| Observation {
            script: script.clone(),
            filled,
            took: began.elapsed(),
            ..Observation::new(violation, &session, &known)
        });
        // A request that was given up on may still be keeping the process busy.
        if session.is_usable() && (seen.is_none() || self.signature.is_some()) {
            self.spare = Some(session);
        }
        seen
    }

    /// It has no deadline, since what is known when the time is up must still be proved.
    pub(super) fn prover(&self) -> Prover<'_> {
        Prover { plan: self.plan, survey: self.survey, until: None }
    }

    /// Whether what is looked for is a death or a stall.
    pub(super) fn went_down(&self) -> bool {
        self.signature.is_none() && self.seen.violation().symptom >= Symptom::Stall
    }

    pub(super) fn is_cut_short(&self) -> bool {
        reaper::interrupted() || self.budget.is_overdue()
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
