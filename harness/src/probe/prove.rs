//! Proves a violation: plays its log on a fresh process, and writes the finding.

use std::sync::Arc;
use std::time::Instant;

use mcp_assay_wire::Frame;

use super::agent::{has_same_reply, needs_agent, without_agent};
use super::results::Bounds;
use super::{Plan, Survey, Unconfirmed};
use crate::connect::agent::Agent;
use crate::connect::reaper;
use crate::judge::replies::ANSWERED;
use crate::judge::{OTHERS, Severity, Symptom, Violation, stands_for};
use crate::session::{Entry, Session};
use crate::transcript::{self, Step, Transcript};

/// A violation as it will be reported.
pub(crate) struct Finding {
    pub violation: Violation,
    pub transcript: Transcript,
    /// Whether the transcript brought it about again on a fresh process.
    pub repeats: bool,
    /// A death after which no process could be started, so that its input was never tried again.
    pub blocks_restart: bool,
    /// Whether it happens only where the agent is loaded, and so is no finding.
    pub is_agents: bool,
    /// Whether the process that first showed it had sent any message.
    pub has_spoken: bool,
    /// Whether it has been seen only while the cases of other sessions overlapped with its own.
    pub needs_company: bool,
    pub workspace: String,
    pub stderr: Vec<String>,
}

/// Plays logs on fresh processes.
pub(crate) struct Prover<'a> {
    pub plan: &'a Arc<Plan>,
    pub survey: &'a Survey,
    /// No process is started after this.
    pub until: Option<Instant>,
}

/// What a fresh process made of a log.
pub(super) enum Proof {
    Repeated(Box<Unconfirmed>),
    NotRepeated,
    CannotRestart,
}

impl Prover<'_> {
    /// Plays the log of `seen` as it stands.
    pub(crate) fn prove(&self, seen: &Unconfirmed) -> Finding {
        self.finding(seen, &seen.log, self.first_try(seen, &seen.log))
    }

    /// The finding for a violation that the caller has brought about again with the log of `seen`.
    pub(crate) fn accept(&self, seen: &Unconfirmed) -> Finding {
        self.finding(seen, &seen.log, Proof::Repeated(Box::new(seen.clone())))
    }

    /// Whether this is a death after which a new process goes down without a word, as when the
    /// crash has left a lock file behind.
    pub(crate) fn blocks_restart(&self, violation: &Violation) -> bool {
        let fails_to_start = |mut session: Session| {
            session.open().is_err() && !session.has_spoken() && session.ending().is_some()
        };
        violation.symptom == Symptom::Death
            && self.plan.target.starts_server()
            && self.may_try()
            && self.survey.start(self.plan).ok().is_none_or(fails_to_start)
    }

    /// The death of a fresh process that starts and is sent these steps, whichever the judge blames.
    pub(crate) fn death_from(&self, steps: &[Step]) -> Option<Violation> {
        let mut session = self.play(steps, false).filter(Session::has_spoken)?;
        session.take_verdicts().violations.into_iter().find(|it| it.symptom == Symptom::Death)
    }

    pub(super) fn first_try(&self, seen: &Unconfirmed, log: &[Entry]) -> Proof {
        let repeated = self.repeat(seen, log);
        // A process that never came up neither repeats a death nor clears its input.
        let is_unsettled = seen.has_spoken && repeated.as_ref().is_none_or(|it| !it.has_spoken);
        if is_unsettled && self.blocks_restart(&seen.violation) {
            return Proof::CannotRestart;
        }
        repeated.map_or(Proof::NotRepeated, Proof::Repeated)
    }

    /// The violation of `seen` as a fresh process shows it when it is sent `log`, if it does.
    pub(super) fn repeat(&self, seen: &Unconfirmed, log: &[Entry]) -> Option<Box<Unconfirmed>> {
        let mut session = self.play(&self.steps(seen, log), needs_agent(&seen.violation))?;
        Self::shown_by(&mut session, seen)
    }

    /// The finding for `seen` as it stands, if the joint process shows it or gives the same reply.
    pub(crate) fn prove_jointly(&self, seen: &Unconfirmed) -> Option<Finding> {
        let Bounds { opening_end, case_start } = seen.bounds?;
        let log = [&seen.log[..opening_end], &seen.log[case_start..]].concat();
        let reply = seen.violation.seen.as_deref().filter(|_| needs_agent(&seen.violation));
        let again = self.jointly(seen, &log, |session| match reply {
            // Only the first sighting has the exception.
            Some(reply) => has_same_reply(session, reply)
                .then(|| Box::new(Unconfirmed { had_agent: false, ..seen.clone() })),
            None => Self::shown_by(session, seen),
        })?;
        Some(self.finding(seen, &log, Proof::Repeated(again)))
    }

    fn jointly<T>(
        &self,
        seen: &Unconfirmed,
        log: &[Entry],
        look: impl FnOnce(&mut Session) -> Option<T>,
    ) -> Option<T> {
        let opening = self.steps(seen, seen.log.get(..seen.bounds?.opening_end)?);
        let steps = self.may_try().then(|| self.steps(seen, log))?;
        let case = steps.strip_prefix(&opening[..]).unwrap_or(&steps);
        self.survey.try_jointly(self.plan, seen, case, look)
    }

    /// Whether the agent brings the violation about, by two tries on each side.
    fn is_agents(&self, seen: &Unconfirmed, proof: &Proof, log: &[Entry]) -> bool {
        if !self.plan.target.active_agent().is_some_and(Agent::has_loaded) {
            return false;
        }
        let is_shown = |session: &mut Session, reply: Option<&[u8]>| {
            reply.is_some_and(|reply| has_same_reply(session, reply))
                || Self::shown_by(session, seen).is_some()
        };
        let shows = |log: &[Entry], with_agent, reply: Option<&[u8]>| {
            let session = self.play(&self.steps(seen, log), with_agent)?;
            // A process that never came up shows nothing either way.
            let mut session = Some(session).filter(|it| it.has_spoken() || !seen.has_spoken)?;
            Some(is_shown(&mut session, reply))
        };
        let is_agents = match proof {
            Proof::Repeated(again) if again.had_agent && !again.violation.timed_out() => {
                let reply =
                    again.violation.seen.as_deref().filter(|_| needs_agent(&again.violation));
                self.jointly(seen, log, |session| is_shown(session, reply).then_some(())).is_none()
                    && (0..2).all(|_| shows(log, false, reply) == Some(false))
                    && shows(log, true, None) == Some(true)
            }
            Proof::NotRepeated
                if seen.had_agent && !needs_agent(&seen.violation) && seen.is_worth_history() =>
            {
                (0..2).all(|_| shows(&seen.log, true, None) == Some(true))
                    && shows(&seen.log, false, None) == Some(false)
            }
            _ => false,
        };
        if is_agents {
            let rule = seen.violation.rule.id;
            self.plan.target.state.note(format!(
                "{rule} was broken only with the agent loaded, which does not count"
            ));
        }
        is_agents
    }

    fn shown_by(session: &mut Session, seen: &Unconfirmed) -> Option<Box<Unconfirmed>> {
        let (wanted, key) = (&seen.violation, seen.violation.key());
        let same = (session.take_verdicts().violations.into_iter())
            .filter(|it| it.rule.id == wanted.rule.id && it.severity >= wanted.severity)
            .filter_map(|mut it| {
                match key.subject.as_deref() {
                    Some(OTHERS) => it.count_among_others(),
                    Some(subject) if stands_for(subject, it.subject.as_deref()) => {
                        it.subject.clone_from(&wanted.subject)
                    }
                    _ => {}
                }
                it.key().is_like(&key).then_some(it)
            });
        let violation = same.rev().max_by_key(Violation::seriousness)?;
        Some(Unconfirmed::new(violation, session, session.log().into()).into())
    }

    /// `log` is the part of the log of `seen` that `proof` is about.
    pub(super) fn finding(&self, seen: &Unconfirmed, log: &[Entry], proof: Proof) -> Finding {
        let repeats = matches!(proof, Proof::Repeated(_));
        let blocks_restart = matches!(proof, Proof::CannotRestart);
        let is_agents = self.is_agents(seen, &proof, log);
        let Unconfirmed { violation, workspace, stderr, .. } = match proof {
            Proof::Repeated(again) => *again,
            _ => Unconfirmed { violation: self.unrepeated(seen, blocks_restart), ..seen.clone() },
        };
        let about = crate::text::placeholder::generalize(&violation.message, &workspace);
        let tools = tools_called(log, self.survey);
        let mut failing = transcript::failing_tools(log, seen.revision);
        failing.retain(|tool| tools.contains(tool));
        let transcript = Transcript {
            about: vec![about],
            guards: vec![violation.rule.id.to_owned()],
            subject: listed_entry(&violation).map(|subject| crate::text::secrets::hide(&subject)),
            transport: violation.rule.transport,
            sandbox: self.plan.is_confined(),
            tools,
            failing,
            strict: violation.severity == Severity::Warn,
            ..Transcript::new(seen.revision, self.steps(seen, log))
        };
        let has_spoken = seen.has_spoken;
        Finding {
            violation,
            transcript,
            repeats,
            blocks_restart,
            is_agents,
            has_spoken,
            needs_company: seen.had_company && !repeats,
            workspace,
            stderr,
        }
    }

    pub(super) fn steps(&self, seen: &Unconfirmed, log: &[Entry]) -> Vec<Step> {
        transcript::steps_from_log(log, &seen.workspace, &self.plan.target.secrets())
    }

    /// What can still be said of a violation that no fresh process has shown.
    fn unrepeated(&self, seen: &Unconfirmed, blocks_restart: bool) -> Violation {
        let (mut violation, target) = (seen.violation.clone(), &self.plan.target);
        match violation.symptom {
            Symptom::Stall if target.stop_reason().is_some() => {}
            // A wait that ran out once may only show a busy machine.
            Symptom::Silence | Symptom::Stall => violation.severity = Severity::Warn,
            Symptom::Wrong if violation.needs_repeat() || seen.had_company => {
                violation.severity = Severity::Warn
            }
            Symptom::Death if blocks_restart => {
                violation.message += ", and could not be started again to confirm the cause"
            }
            // The input that came last has been cleared, and so have its rule and its tool.
            Symptom::Death if target.starts_server() && self.may_try() => {
                (violation.rule, violation.subject) = (&ANSWERED, None)
            }
            _ => {}
        }
        violation
    }

    fn play(&self, steps: &[Step], with_agent: bool) -> Option<Session> {
        let plan = if with_agent { Arc::clone(self.plan) } else { without_agent(self.plan).into() };
        let mut session = self.may_try().then(|| self.survey.start(&plan))?.ok()?;
        transcript::play(steps, &mut session, &self.plan.target.secrets(), &|_| None);
        Some(session)
    }

    fn may_try(&self) -> bool {
        !reaper::interrupted() && self.until.is_none_or(|until| Instant::now() < until)
    }
}

/// The entry that is at fault, if the violation is in a list, which shows the faults of others too.
fn listed_entry(violation: &Violation) -> Option<String> {
    let sent: serde_json::Value = serde_json::from_slice(violation.sent.as_deref()?).ok()?;
    crate::spec::protocol::List::of(sent["method"].as_str()?)?;
    violation.key().subject.filter(|subject| !crate::judge::is_collective(subject))
}

/// The listed tools that `log` calls.
pub(crate) fn tools_called(log: &[Entry], survey: &Survey) -> Vec<String> {
    let name = |entry: &Entry| {
        let Entry::Sent(bytes, _) = entry else { return None };
        let Frame::Object(envelope) = Frame::parse(bytes) else { return None };
        let params =
            envelope.get("params").filter(|_| envelope.get("method") == Some("\"tools/call\""))?;
        let params: serde_json::Value = serde_json::from_str(params).ok()?;
        Some(survey.catalog.tools.get(params["name"].as_str()?)?.name.clone())
    };
    log.iter().filter_map(name).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
