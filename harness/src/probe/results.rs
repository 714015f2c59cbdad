//! Collects the verdicts of a probe's cases, and keeps a bounded number of its violations.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::case::Case;
use crate::Revision;
use crate::judge::{MOST_KEYS, Reach, Severity, Skip, Subject, Symptom, Violation};
use crate::session::{Entry, Session};
use crate::text::RunError;

/// The most violations that one probe keeps of one finding.
const ALIKE_LIMIT: usize = 8;
/// A probe's later violations keep only the opening and their case, since a log may be large.
const HISTORY_LIMIT: usize = 48;
/// In entries of a log.
pub(super) const LONG_HISTORY: usize = 400;
const LEFT_UNREAD: &str =
    "a message was nested too deeply or had too many values, and was not judged";

/// What cases have shown.
#[derive(Clone, Default)]
pub(crate) struct ProbeResults {
    pub held: BTreeSet<&'static str>,
    pub held_of: BTreeSet<(&'static str, Subject)>,
    pub unconfirmed: Vec<Unconfirmed>,
    pub reach: Reach,
    pub skips: BTreeMap<&'static str, Skip>,
    pub notes: Vec<String>,
    /// The names of the probes that looked for tools to call.
    pub tool_users: BTreeSet<&'static str>,
    /// Whether a probe left tools, prompts or resources untried, after too many timeouts.
    pub gave_up: bool,
    pub error: Option<RunError>,
    /// Only if the plan keeps them.
    pub cases: Vec<Case>,
}

/// A violation, with all that is needed to bring it about again.
#[derive(Clone)]
pub(crate) struct Unconfirmed {
    pub violation: Violation,
    pub revision: Revision,
    /// Everything that the process had been sent.
    pub log: Arc<[Entry]>,
    /// `None` if the log has no parts that could be left out.
    pub bounds: Option<Bounds>,
    pub workspace: String,
    pub stderr: Vec<String>,
    /// Whether the process had sent any message.
    pub has_spoken: bool,
    pub had_agent: bool,
    /// Whether the cases of other sessions overlapped with its own.
    pub had_company: bool,
    /// Other sightings of the same failure, to try if this one does not repeat by itself.
    pub rivals: Vec<Unconfirmed>,
}

/// The parts of a log: the opening, earlier cases, and the case that showed the violation.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub opening_end: usize,
    pub case_start: usize,
}

impl Unconfirmed {
    /// `log` is that of `session`, or a part of it.
    pub(crate) fn new(violation: Violation, session: &Session, log: Arc<[Entry]>) -> Self {
        Self {
            violation,
            revision: session.revision(),
            log,
            bounds: None,
            workspace: session.workspace().path().to_owned(),
            stderr: session.stderr_tail(),
            has_spoken: session.has_spoken(),
            had_agent: session.has_agent(),
            had_company: session.has_company(),
            rivals: Vec::new(),
        }
    }

    pub(crate) fn exception(&self) -> Option<String> {
        self.violation.exception(&self.stderr)
    }

    /// Whether it is worth playing all that came before the case, which takes as long as it did then.
    pub(super) fn is_worth_history(&self) -> bool {
        let is_long = self.bounds.is_some_and(|it| it.case_start - it.opening_end > LONG_HISTORY);
        !is_long || self.violation.symptom != Symptom::Wrong
    }

    /// Whether `other` belongs to the same finding.
    pub(crate) fn is_like(&self, other: &Violation) -> bool {
        self.violation.rule.id == other.rule.id && self.violation.key().is_like(&other.key())
    }
}

impl ProbeResults {
    /// Takes the session's verdicts on the case that starts at `case` in its log. Says whether the
    /// case cost a whole timeout.
    pub(super) fn take_from(&mut self, session: &mut Session, opening: usize, case: usize) -> bool {
        let verdicts = session.take_verdicts();
        self.held.extend(verdicts.held);
        self.held_of.extend(verdicts.held_of);
        self.reach.absorb(verdicts.reach);
        if verdicts.left_unread && !self.notes.iter().any(|note| note == LEFT_UNREAD) {
            self.notes.push(LEFT_UNREAD.to_owned());
        }
        let timed_out = verdicts.violations.iter().any(Violation::timed_out);
        let keeps_history = self.unconfirmed.len() < HISTORY_LIMIT;
        let dropped = if keeps_history { case..case } else { opening..case };
        let mut log: Option<Arc<[Entry]>> = None;
        for mut violation in verdicts.violations {
            let of_rule =
                self.unconfirmed.iter().filter(|it| it.violation.rule.id == violation.rule.id);
            if of_rule.count() >= MOST_KEYS * ALIKE_LIMIT {
                violation.count_among_others();
            }
            let is_death = violation.symptom == Symptom::Death;
            let exception = is_death.then(|| violation.exception(&session.stderr_tail())).flatten();
            let like = |known: &&Unconfirmed| {
                known.is_like(&violation)
                    && known.exception() == exception
                    && known.violation.seriousness() >= violation.seriousness()
            };
            let alike: Vec<_> = self.unconfirmed.iter().filter(like).collect();
            if alike.len() >= ALIKE_LIMIT
                || alike.iter().any(|known| known.violation.message == violation.message)
            {
                continue;
            }
            let log = log.get_or_insert_with(|| {
                [&session.log()[..dropped.start], &session.log()[dropped.end..]].concat().into()
            });
            let bounds = Some(Bounds { opening_end: opening, case_start: dropped.start });
            let seen = Unconfirmed::new(violation, session, Arc::clone(log));
            self.unconfirmed.push(Unconfirmed { bounds, ..seen });
        }
        timed_out
    }

    /// A failure goes first and replaces an earlier one like it, since later trials are smaller.
    pub(super) fn add_from_trial(&mut self, new: Unconfirmed) {
        let alike = |known: &Unconfirmed| {
            known.is_like(&new.violation) && known.exception() == new.exception()
        };
        let same =
            |known: &Unconfirmed| alike(known) && known.violation.message == new.violation.message;
        let all = &mut self.unconfirmed;
        let is_full = all.iter().filter(|known| alike(known)).count() >= ALIKE_LIMIT;
        if new.violation.severity == Severity::Fail {
            let no_graver = |known: &Unconfirmed| {
                alike(known) && known.violation.seriousness() <= new.violation.seriousness()
            };
            let last = all.iter().rposition(no_graver).filter(|_| is_full);
            if let Some(replaced) = all.iter().position(same).or(last) {
                all.remove(replaced);
            }
            all.insert(0, new);
        } else if !is_full && !all.iter().any(same) {
            all.push(new);
        }
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.held.extend(other.held);
        self.held_of.extend(other.held_of);
        self.gave_up |= other.gave_up;
        self.reach.absorb(other.reach);
        self.unconfirmed.extend(other.unconfirmed);
        self.skips.extend(other.skips);
        self.notes.extend(other.notes);
        self.cases.extend(other.cases);
        self.tool_users.extend(other.tool_users);
        self.error = self.error.take().or(other.error);
    }
}
