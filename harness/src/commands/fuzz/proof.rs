//! Proves what triage has found, and blames an input only if that input brings it about again.

use super::case::CaseStep;
use super::cause::{Cause, Identity, Outage, Source};
use super::trial::{Effort, Observation, Triage};
use crate::connect::reaper;
use crate::judge::replies::ANSWERED;
use crate::judge::{Symptom, Violation};
use crate::probe::{Finding, Unconfirmed};
use crate::session::{Control, Entry};
use crate::text::placeholder::WORKSPACE;

/// How often a death is played before it counts as not repeating, since a race may be lost.
const DEATH_TRIES: usize = 3;

/// What triage has to show for a fault.
pub(super) struct Suspect<'a> {
    pub source: Source,
    pub seen: &'a Observation,
    /// The fault before it was shrunk, with who is to blame for it there.
    pub fallback: Option<(&'a Observation, Blame)>,
    pub blame: Blame,
    /// Whether it is reported even if it does not happen again.
    pub even_once: bool,
    /// Set where a further try would spend one of a limited tool's few calls.
    pub is_limited: bool,
}

/// Whose fault it is that the server went down. A wrong reply speaks for itself.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Blame {
    /// That of the input which the judge names, if the proof bears it out.
    Input,
    /// That of messages in flight together.
    Overlap { has_cancellation: bool },
    /// Nothing points to one input.
    Nobody,
}

impl Blame {
    pub(super) fn overlap(steps: &[CaseStep]) -> Self {
        Self::Overlap { has_cancellation: steps.iter().any(CaseStep::cancels) }
    }
}

impl Triage<'_> {
    /// Proves the suspect, unless its cause is known. Returns whether an input is to blame for it.
    pub(super) fn report(&mut self, suspect: Suspect<'_>) -> bool {
        let Suspect { source, mut seen, fallback, mut blame, even_once, is_limited } = suspect;
        let violation = self.as_blamed(seen, blame);
        // It gives way if the same death can now be shown.
        let unexplained = self.take_unexplained(seen);
        let message = violation.message.replace(&seen.unconfirmed.workspace, WORKSPACE);
        let mut identity = self.identity(seen, source);
        if self.causes.absorb(&identity, Some(&message)) {
            self.causes.found.extend(unexplained);
            return blame == Blame::Input;
        }

        if self.effort == Effort::Full {
            // One process at a time, since a server may hold a lock or a port.
            self.spare = None;
        }
        let tries =
            if violation.symptom == Symptom::Death && !is_limited { DEATH_TRIES } else { 1 };
        let mut finding = self.prove(seen, blame, tries);
        if let Some(larger) = fallback.filter(|_| !finding.repeats && !self.is_cut_short()) {
            (seen, blame) = larger;
            finding = self.prove(seen, blame, tries);
        }
        if finding.blocks_restart {
            // Nothing could be tried, so what the judge saw stands.
            blame = Blame::Input;
        } else if self.went_down() && blame == Blame::Input && !finding.repeats {
            blame = Blame::Nobody;
        }
        if self.went_down() && blame != Blame::Input {
            let source = if blame == Blame::Nobody { Source::Accumulated } else { Source::Overlap };
            identity = self.identity(seen, source);
            let severity = finding.violation.severity;
            finding.violation = Violation { severity, ..self.as_blamed(seen, blame) };
            finding.transcript.guards = vec![ANSWERED.id.to_owned()];
            finding.transcript.about = vec![finding.violation.message.clone()];
        }

        // A wait that was cut short shows nothing by itself.
        let was_waited_for = matches!(violation.symptom, Symptom::Silence | Symptom::Stall);
        let stands = even_once && (self.signature.is_none() || !was_waited_for)
            || violation.symptom == Symptom::Death
            || self.signature.is_none() && reaper::interrupted();
        match unexplained {
            Some(earlier) if !finding.repeats || finding.is_agents => {
                self.causes.found.push(earlier)
            }
            _ if finding.is_agents => {}
            _ if (finding.repeats || stands) && !self.causes.absorb(&identity, None) => {
                self.causes.add(Cause { identity, finding, also: Vec::new() });
            }
            _ => {}
        }
        blame == Blame::Input
    }

    fn identity(&self, seen: &Observation, source: Source) -> Identity {
        let (ending, logged) = (seen.ending.clone(), seen.logged.clone());
        let last_line = seen.unconfirmed.stderr.last();
        match &self.signature {
            Some(signature) => Identity::Reply(signature.clone()),
            None => {
                Identity::Outage(Outage::new(seen.violation(), ending, logged, last_line, source))
            }
        }
    }

    /// The judge names the oddest input in flight, which in a crowd is only a bystander.
    fn as_blamed(&self, seen: &Observation, blame: Blame) -> Violation {
        let violation = seen.violation().clone();
        let how = seen.ending.as_deref().unwrap_or("stopped serving");
        let circumstance = match if self.went_down() { blame } else { Blame::Input } {
            Blame::Input => return violation,
            Blame::Overlap { has_cancellation: true } => {
                " when requests and cancellations overlapped"
            }
            Blame::Overlap { has_cancellation: false } => " when messages overlapped",
            Blame::Nobody => ", and no one input was shown to cause it",
        };
        let message = format!("the server {how}{circumstance}");
        Violation { rule: &ANSWERED, message, sent: None, subject: None, ..violation }
    }

    /// Takes out an earlier death that ended like this one, and did not happen again.
    fn take_unexplained(&mut self, seen: &Observation) -> Option<Cause> {
        let alike = format!("the server {}", seen.ending.as_ref()?);
        let is_twin = |Cause { finding, .. }: &Cause| {
            let rest = finding.violation.message.strip_prefix(&alike);
            !finding.repeats
                && rest.is_some_and(|rest| rest.starts_with([',', ' ']))
                && finding.stderr.last() == seen.unconfirmed.stderr.last()
        };
        let position = self.causes.found.iter().position(is_twin)?;
        Some(self.causes.found.remove(position))
    }

    fn prove(&self, seen: &Observation, blame: Blame, tries: usize) -> Finding {
        if self.effort == Effort::Hasty && seen.is_repeated {
            return self.prover().accept(&seen.unconfirmed);
        }
        let mut finding = self.prove_once(&seen.unconfirmed);
        for _ in 1..tries {
            if finding.repeats || finding.blocks_restart || self.is_cut_short() {
                break;
            }
            if blame == Blame::Input {
                finding = self.prove_once(&seen.unconfirmed);
            } else {
                self.plan.target.stop_server();
                finding.repeats = self.prover().death_from(&finding.transcript.steps).is_some();
            }
        }
        finding
    }

    fn prove_once(&self, seen: &Unconfirmed) -> Finding {
        let prove = |seen: &Unconfirmed| {
            self.plan.target.stop_server();
            let mut finding = self.prover().prove(seen);
            finding.repeats &= finding.violation.symptom == seen.violation.symptom;
            finding
        };
        // The modern era needs no opening, but a stall without one takes the wait for a slow start.
        let is_quick = matches!(seen.violation.symptom, Symptom::Wrong | Symptom::Death);
        let may_try = self.effort == Effort::Full && self.plan.config.set_up.is_none();
        let opening =
            seen.log.iter().position(|entry| matches!(entry, Entry::Control(Control::Sync)));
        (opening.map(|end| &seen.log[end + 1..]))
            .filter(|rest| may_try && seen.revision.is_modern() && is_quick && rest.len() > 1)
            .map(|rest| prove(&Unconfirmed { log: rest.into(), ..seen.clone() }))
            .filter(|finding| finding.repeats)
            .unwrap_or_else(|| prove(seen))
    }
}
