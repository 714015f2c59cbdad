//! What the rules have concluded so far.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::key::{EXIT, Key, MOST_KEYS, NO_ANSWER, OTHERS, Subject};
use super::{Exception, Reach, Rule, Sent, Severity, Symptom};

/// A flood of bad lines says no more than its first few.
const VIOLATIONS_PER_SUBJECT: usize = 16;
/// How much of a line a violation keeps, which is more than any report shows.
const SEEN_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
pub(crate) struct Verdicts {
    /// The ids of the rules that were exercised and held at least once.
    pub held: BTreeSet<&'static str>,
    /// The same, for each tool, prompt or resource that they held of.
    pub held_of: BTreeSet<(&'static str, Subject)>,
    pub violations: Vec<Violation>,
    pub reach: Reach,
    /// Whether a message was too deep or had too many values for the rules to see it.
    pub left_unread: bool,
    /// The lines being judged, which become the evidence of a violation.
    sent: Option<Arc<[u8]>>,
    pub(super) seen: Option<Arc<[u8]>>,
    pub(super) thrown: Option<Arc<Exception>>,
    /// What those lines are about.
    pub(super) subject: Option<Subject>,
    /// How many violations each rule has had, by subject.
    counts: HashMap<&'static str, HashMap<Option<Subject>, usize>>,
    /// Takes the violations past the limit, so that rules need not know of it.
    pub(super) overflow: Option<Violation>,
}

#[derive(Clone, Debug)]
pub(crate) struct Violation {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub symptom: Symptom,
    /// The tool, prompt or resource that was at work. [`Self::key`] says whether it is to blame.
    pub subject: Option<Subject>,
    /// Where in that subject's input or output the fault is.
    pub place: Option<String>,
    /// What happened, in one line.
    pub message: String,
    /// What should have happened, where the rule's summary is not specific enough.
    pub expected: Option<String>,
    pub sent: Option<Arc<[u8]>>,
    pub seen: Option<Arc<[u8]>>,
    /// The exception behind what was seen, or behind a death or a silence.
    pub thrown: Option<Arc<Exception>>,
}

impl Verdicts {
    pub(crate) fn held(&mut self, rule: &'static Rule) {
        self.held_for(rule, self.subject.clone());
    }

    pub(super) fn held_for(&mut self, rule: &'static Rule, subject: Option<Subject>) {
        self.held.insert(rule.id);
        if let Some(subject) = subject.filter(|_| rule.is_by_subject(Symptom::Death)) {
            self.held_of.insert((rule.id, subject));
        }
    }

    /// What follows is a verdict on this input.
    pub(super) fn focus_on(&mut self, sent: Option<&Sent>) {
        self.sent = sent.map(|sent| Arc::clone(&sent.input.line));
        self.subject = sent.and_then(|sent| sent.subject.clone());
        self.thrown = None;
    }

    /// Judges one entry of a list.
    pub(crate) fn about(&mut self, subject: Subject, judge: impl FnOnce(&mut Self)) {
        let outer = self.subject.replace(subject);
        judge(self);
        self.subject = outer;
    }

    /// Puts `{workspace}` for this folder in the subjects, since each process has one of its own.
    pub(crate) fn generalize(&mut self, workspace: &str) {
        let general = |it: &Subject| match it.contains(workspace) {
            true => crate::text::placeholder::generalize(it, workspace).into(),
            false => Arc::clone(it),
        };
        self.held_of = self.held_of.iter().map(|(rule, it)| (*rule, general(it))).collect();
        self.reach.conduct.rename(general);
        for violation in &mut self.violations {
            violation.subject = violation.subject.as_ref().map(general);
        }
    }

    /// Records a violation at the rule's own level, with the lines being judged as evidence.
    pub(crate) fn broke(&mut self, rule: &'static Rule, message: String) -> &mut Violation {
        let seen = self.seen.as_ref().map(|seen| &seen[..seen.len().min(SEEN_BYTES)]);
        // One line may list many entries that are at fault.
        let earlier = self.violations.last().and_then(|last| last.seen.clone());
        let violation = Violation {
            subject: self.subject.clone(),
            place: None,
            rule,
            severity: rule.severity(),
            symptom: Symptom::Wrong,
            message,
            expected: None,
            sent: self.sent.clone(),
            thrown: self.thrown.clone(),
            seen: earlier.filter(|it| Some(&**it) == seen).or_else(|| seen.map(Arc::from)),
        };
        let counts = self.counts.entry(rule.id).or_default();
        let subject = self.subject.clone().filter(|_| rule.is_by_subject(Symptom::Death));
        // One subject past the limit shows that there are others.
        let has_room = counts.len() <= MOST_KEYS || counts.contains_key(&subject);
        let count = counts.entry(subject.filter(|_| has_room)).or_default();
        *count += 1;
        if *count > VIOLATIONS_PER_SUBJECT {
            return self.overflow.insert(violation);
        }
        let position = self.violations.len();
        self.violations.push(violation);
        &mut self.violations[position]
    }

    /// Records a violation that only warns, whatever the rule's level.
    pub(crate) fn warn(&mut self, rule: &'static Rule, message: String) -> &mut Violation {
        self.broke(rule, message).severity(Severity::Warn)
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

    /// Otherwise it only warns, whatever the rule's level.
    pub(crate) fn fails_if(&mut self, fails: bool) -> &mut Self {
        self.severity(if fails { Severity::Fail } else { Severity::Warn })
    }

    pub(crate) fn symptom(&mut self, symptom: Symptom) -> &mut Self {
        self.symptom = symptom;
        self
    }

    pub(crate) fn expected(&mut self, expected: impl Into<String>) -> &mut Self {
        self.expected = Some(expected.into());
        self
    }

    pub(crate) fn place(&mut self, place: impl Into<String>) -> &mut Self {
        self.place = Some(place.into()).filter(|place| !place.is_empty());
        self
    }

    /// Which of its rule's findings it belongs to.
    pub(crate) fn key(&self) -> Key {
        let subject = self.subject.as_deref().filter(|_| self.rule.is_by_subject(self.symptom));
        let cause = match self.symptom {
            _ if subject == Some(OTHERS) => None,
            Symptom::Wrong => self.place.as_deref().filter(|_| subject.is_some()),
            // A busy machine can make either look like the other.
            Symptom::Silence | Symptom::Stall => Some(NO_ANSWER),
            Symptom::Death => Some(EXIT),
        };
        Key { subject: subject.map(str::to_owned), cause: cause.map(str::to_owned) }
    }

    /// What tells apart the deaths of one subject, given the server's last lines.
    pub(crate) fn exception(&self, logged: &[String]) -> Option<String> {
        let is_told_apart = self.symptom == Symptom::Death
            && self.key().subject.is_some_and(|subject| subject != OTHERS);
        is_told_apart.then(|| super::crash::exception(logged)).flatten()
    }

    /// Whether seeing it has cost a whole timeout.
    pub(crate) fn timed_out(&self) -> bool {
        self.symptom == Symptom::Stall
            || self.symptom == Symptom::Silence && self.severity == Severity::Fail
    }

    /// Whether something that merely happened at the same time could have brought it about, so that
    /// it is a finding only if another process shows it too.
    pub(crate) fn needs_repeat(&self) -> bool {
        self.symptom == Symptom::Wrong
            && ["annotations", "data", "leaks"].contains(&self.rule.area())
    }

    /// Its rule has more findings than are told apart.
    pub(crate) fn count_among_others(&mut self) {
        self.subject = self.subject.as_ref().map(|_| OTHERS.into());
    }

    /// Orders the violations of one finding: the gravest stands for them all.
    pub(crate) fn seriousness(&self) -> (Severity, Symptom) {
        (self.severity, self.symptom)
    }
}
