//! What the rules have concluded so far.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Reach;
use crate::rules::Rule;

/// A flood of bad lines says no more than its first few.
const VIOLATIONS_PER_RULE: usize = 16;
/// How much of a line a violation keeps, which is more than any report shows.
const SEEN_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
pub(crate) struct Verdicts {
    /// The ids of the rules that were exercised and held at least once.
    pub held: BTreeSet<&'static str>,
    pub violations: Vec<Violation>,
    pub reach: Reach,
    /// Whether a message was too deep or had too many values for the rules to see it.
    pub left_unread: bool,
    /// The lines being judged, which become the evidence of a violation.
    pub(super) sent: Option<Arc<[u8]>>,
    pub(super) seen: Option<Arc<[u8]>>,
    /// Takes the violations past the limit, so that rules need not know of it.
    pub(super) overflow: Option<Violation>,
}

#[derive(Clone, Debug)]
pub(crate) struct Violation {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub symptom: Symptom,
    /// What happened, in one line.
    pub message: String,
    /// What should have happened, where the rule's summary is not specific enough.
    pub expected: Option<String>,
    pub sent: Option<Arc<[u8]>>,
    pub seen: Option<Arc<[u8]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    Warn,
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Symptom {
    /// The server wrote something wrong.
    Wrong,
    /// One request went unanswered.
    Silence,
    /// The server stopped serving.
    Stall,
    Death,
}

impl Verdicts {
    pub(crate) fn held(&mut self, rule: &'static Rule) {
        self.held.insert(rule.id);
    }

    /// Records a violation at the rule's own level, with the lines being judged as evidence.
    pub(crate) fn broke(&mut self, rule: &'static Rule, message: String) -> &mut Violation {
        let violation = Violation {
            rule,
            severity: rule.severity(),
            symptom: Symptom::Wrong,
            message,
            expected: None,
            sent: self.sent.clone(),
            seen: self.seen.as_ref().map(|seen| seen[..seen.len().min(SEEN_BYTES)].into()),
        };
        let earlier = self.violations.iter().filter(|earlier| earlier.rule.id == rule.id);
        if earlier.count() >= VIOLATIONS_PER_RULE {
            return self.overflow.insert(violation);
        }
        let position = self.violations.len();
        self.violations.push(violation);
        &mut self.violations[position]
    }

    /// The rule held if there is no `fault`.
    pub(crate) fn judge(&mut self, rule: &'static Rule, fault: Option<String>) {
        match fault {
            Some(message) => _ = self.broke(rule, message),
            None => self.held(rule),
        }
    }

    pub(crate) fn require(
        &mut self,
        rule: &'static Rule,
        holds: bool,
        message: impl FnOnce() -> String,
    ) {
        self.judge(rule, (!holds).then(message));
    }
}

impl Violation {
    pub(crate) fn severity(&mut self, severity: Severity) -> &mut Self {
        self.severity = severity;
        self
    }

    pub(crate) fn symptom(&mut self, symptom: Symptom) -> &mut Self {
        self.symptom = symptom;
        self
    }

    pub(crate) fn expected(&mut self, expected: impl Into<String>) -> &mut Self {
        self.expected = Some(expected.into());
        self
    }

    /// Orders violations of one rule: the gravest stands for them all.
    pub(crate) fn gravity(&self) -> (Severity, Symptom) {
        (self.severity, self.symptom)
    }
}
