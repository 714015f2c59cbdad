//! Known failures: findings that a team has accepted for now, each with its reason.

mod file;

use std::path::Path;

pub(crate) use self::file::FoundBy;
use self::file::{KnownFailure, KnownFile};
use crate::judge::{EXIT, EXIT_AT_TIMES, Key, NO_ANSWER, Symptom, is_collective, split_cause};
use crate::report::{Outcome, Report, RuleResult};
use crate::rules;
use crate::text::RunError;

pub(crate) const FILE_NAME: &str = "assay-known.toml";

pub(crate) struct Known {
    file: KnownFile,
    running: FoundBy,
}

impl Known {
    /// Reads `path`, or else the usual file. Only a file that was named has to be there.
    pub(crate) fn load(
        path: Option<&Path>,
        must_exist: bool,
        running: FoundBy,
    ) -> Result<Self, RunError> {
        let must_exist = must_exist && path.is_some();
        let file = KnownFile::read(path.unwrap_or(Path::new(FILE_NAME)), must_exist)?;
        Ok(Self { file, running })
    }

    /// Excuses the findings that are known, and fails the entries that pass now.
    pub(crate) fn apply(&self, report: &mut Report) {
        let (mut outdated, mut unreached) = (Vec::new(), Vec::new());
        for entry in self.file.entries() {
            if let Some(position) = self.covered(entry, report) {
                report.results[position].known.get_or_insert_with(|| entry.reason.clone());
            } else if self.is_outdated(entry, report) {
                outdated.push(entry);
            } else if self.was_tested(entry, report) && self.finding(entry, report).is_none() {
                unreached.push(entry);
            }
        }
        outdated.into_iter().for_each(|entry| self.expire(entry, report));
        for entry in unreached {
            report.note(format!(
                "the known failure {} in {} did not occur, but this run did not test enough to show that it is fixed",
                entry.result("").title(),
                entry.revision
            ));
        }
        // The finding that ended the run is known. What lay behind it is not.
        if let Some(why) = report.gave_up.clone()
            && report.incomplete.is_none()
            && report.results.iter().any(|result| result.known.is_some())
        {
            report.incomplete = Some(format!("{why}; a known failure does not excuse that"));
        }
    }

    /// Adds what fails the run, drops what passes, and saves the file. The rest stays as it is.
    pub(crate) fn accept(
        &mut self,
        report: &Report,
        strict: bool,
        reason: &str,
    ) -> Result<(), RunError> {
        let mut covered = Vec::new();
        for (index, entry) in self.file.entries().to_vec().iter().enumerate().rev() {
            let is_own = entry.command == self.running;
            if let Some(position) = self.covered(entry, report) {
                covered.push(position);
                if entry.first && is_own {
                    let named = self.entry(report, position, &entry.reason);
                    self.file.set(index, KnownFailure { outcome: entry.outcome, ..named });
                }
            } else if let Some(position) = self.finding(entry, report).filter(|_| is_own) {
                // A warning has become a failure.
                covered.push(position);
                self.file.set(index, self.entry(report, position, reason));
            } else if self.is_outdated(entry, report) {
                self.file.remove(index);
            }
        }
        for (position, result) in report.results.iter().enumerate() {
            if result.fails(strict) && !covered.contains(&position) {
                self.file.push(self.entry(report, position, reason));
            }
        }
        self.file.save()
    }

    fn entry(&self, report: &Report, position: usize, reason: &str) -> KnownFailure {
        let RuleResult { rule, revision, server, key, outcome, .. } =
            report.results[position].clone();
        // The seed decides the arguments of a call, and so whether it reaches a fault.
        let is_seeded = key.subject.is_some() && self.running == FoundBy::Check;
        KnownFailure {
            rule,
            revision,
            server,
            subject: key.subject,
            cause: key.cause,
            first: false,
            seed: if is_seeded { report.seed.cast_signed() } else { 0 },
            outcome,
            reason: reason.to_owned(),
            command: self.running,
        }
    }

    /// The position of the result that the entry excuses.
    fn covered(&self, entry: &KnownFailure, report: &Report) -> Option<usize> {
        self.finding(entry, report).filter(|at| report.results[*at].outcome <= entry.outcome)
    }

    /// The position of the finding that the entry is about. There is never more than one.
    fn finding(&self, entry: &KnownFailure, report: &Report) -> Option<usize> {
        if entry.command == FoundBy::Fuzz && self.running == FoundBy::Check {
            return None;
        }
        // `fuzz` reports a cause in whichever revision shows it first.
        let in_revision =
            |it: &RuleResult| it.revision == entry.revision || entry.command == FoundBy::Fuzz;
        let findings = report.results.iter().enumerate().filter(|(_, result)| {
            result.outcome >= Outcome::Warn && entry.is_for_rule(result) && in_revision(result)
        });
        let fitting = findings.filter(|(_, result)| {
            entry.first || entry.subject == result.key.subject && self.fits_cause(entry, result)
        });
        let rank = |(_, it): &(usize, &RuleResult)| {
            let is_exact = !entry.first && it.key.cause == entry.cause;
            (!is_exact, it.outcome != entry.outcome, it.key.clone())
        };
        fitting.min_by_key(rank).map(|(position, _)| position)
    }

    fn fits_cause(&self, entry: &KnownFailure, result: &RuleResult) -> bool {
        let Some(own) = entry.cause.as_deref() else { return result.key.cause.is_none() };
        let (how, exception) = split_cause(own);
        // `check` knows that a tool exits, and `fuzz` also on what.
        let stem = match how {
            _ if entry.command == self.running => None,
            // Nothing says that an exit on odd arguments is the one that every call used to meet.
            EXIT if exception.is_none() && entry.rule == rules::features::tools::CALL.id => None,
            EXIT | NO_ANSWER => Some(how.to_owned()),
            EXIT_AT_TIMES => Some(format!("{EXIT} ")),
            _ => None,
        };
        let is_finer = |cause: &str| {
            let (other_how, other_exception) = split_cause(cause);
            exception == other_exception
                && stem.as_ref().is_some_and(|it| other_how.starts_with(it))
        };
        let mut causes = result.key.cause.iter().chain(&result.other_causes);
        causes.any(|cause| cause == own || is_finer(cause))
    }

    /// Only `check` can show that one of its findings is gone.
    fn was_tested(&self, entry: &KnownFailure, report: &Report) -> bool {
        self.running == FoundBy::Check
            && entry.command == FoundBy::Check
            && report.results.iter().any(|result| entry.is_for(result))
    }

    /// Whether the run has exercised what the entry is about, and found it sound.
    fn is_outdated(&self, entry: &KnownFailure, report: &Report) -> bool {
        if !self.was_tested(entry, report) || report.incomplete.is_some() {
            return false;
        }
        let mut own = report.results.iter().filter(|result| entry.is_for(result));
        let is_by_subject =
            rules::find(&entry.rule).is_some_and(|rule| rule.is_by_subject(Symptom::Wrong));
        let has_same_seed = entry.seed == report.seed.cast_signed();
        let Some(subject) = entry.subject.as_ref().filter(|it| !is_collective(it)) else {
            // It may be about any tool, so each must have had its turn.
            let is_of_any = entry.first && is_by_subject;
            let is_sound = |it: &RuleResult| {
                !is_of_any || report.gave_up.is_none() && !it.exercised.misses_tools
            };
            return own.all(|it| it.outcome == Outcome::Pass && is_sound(it));
        };
        // One fault of a tool can hide another, and an outage hides them all.
        let may_hide = |result: &RuleResult| {
            let is_outage = result.key.is_outage();
            let about = result.key.subject.as_deref();
            result.outcome >= Outcome::Warn
                && (result.revision, &result.server) == (entry.revision, &entry.server)
                && (about == Some(subject) && (is_outage || result.rule == entry.rule)
                    || about.is_some_and(is_collective) && result.rule == entry.rule)
        };
        has_same_seed
            && report.gave_up.is_none()
            && own.any(|result| result.exercised.subjects.contains(subject))
            && !report.results.iter().any(may_hide)
    }

    fn expire(&self, entry: &KnownFailure, report: &mut Report) {
        let failure = entry.result(&format!(
            "it passes now; remove its entry from {}, as `check --accept` does",
            self.file.path().display()
        ));
        let Some(last) = report.results.iter().rposition(|it| entry.is_for(it)) else { return };
        match report.results[last].outcome {
            Outcome::Pass => report.results[last] = failure,
            _ => report.results.insert(last + 1, failure),
        }
    }
}

impl KnownFailure {
    fn is_for_rule(&self, result: &RuleResult) -> bool {
        self.rule == result.rule && self.server == result.server
    }

    fn is_for(&self, result: &RuleResult) -> bool {
        self.is_for_rule(result) && self.revision == result.revision
    }

    /// A failure that stands for the entry itself.
    fn result(&self, message: &str) -> RuleResult {
        RuleResult {
            server: self.server.clone(),
            key: Key { subject: self.subject.clone(), cause: self.cause.clone() },
            outcome: Outcome::Fail,
            ..RuleResult::passed(&self.rule, self.revision, message)
        }
    }
}
