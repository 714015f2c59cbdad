//! Tells causes apart, so that each is reported once.

use std::collections::BTreeSet;

use serde_json::Value;

use super::case::{CaseStep, Mutation};
use super::minimise::MOST_STEPS;
use super::trigger::Trigger;
use crate::Revision;
use crate::judge::{Delivery, Form, Input, Key, Severity, Symptom, Violation};
use crate::probe::Finding;

/// How many other ways to the same cause are listed under a finding.
const ALSO_LIMIT: usize = 5;

#[derive(Default)]
pub(super) struct Causes {
    pub found: Vec<Cause>,
    /// What not to send again, since it costs a process or a timeout.
    avoided: Vec<Trigger>,
}

pub(super) struct Cause {
    pub identity: Identity,
    pub finding: Finding,
    pub also: Vec<String>,
}

#[derive(PartialEq)]
pub(super) enum Identity {
    /// The server wrote something wrong, which says what the fault is.
    Reply(Signature),
    /// The server went down or silent, and only the input says why.
    Outage(Outage),
}

/// A violation without the values that vary from case to case.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    rule: &'static str,
    is_failure: bool,
    key: Key,
}

#[derive(PartialEq)]
pub(super) struct Outage {
    symptom: Symptom,
    key: Key,
    /// The keys of the other inputs that have led to it.
    aliases: BTreeSet<Key>,
    /// How the server ended, and what it logged meanwhile.
    ending: Option<String>,
    logged: Vec<String>,
    /// The end of its log, whenever that was written.
    last_line: Option<String>,
    source: Source,
}

#[derive(PartialEq)]
pub(super) enum Source {
    /// A line that a JSON parser may refuse.
    Unreadable(&'static str),
    /// Something that any request may carry, for which the rule names the cause.
    Envelope(&'static str),
    /// `kinds` is empty for arguments that break the schema.
    Call { operation: String, places: BTreeSet<String>, kinds: BTreeSet<&'static str> },
    /// Requests in flight together.
    Overlap,
    /// No one input: a long history, or chance.
    Accumulated,
}

impl Causes {
    pub(super) fn avoids(&self, steps: &[CaseStep], revision: Revision) -> bool {
        self.avoided.iter().any(|trigger| steps.iter().any(|step| trigger.matches(step, revision)))
    }

    /// Only what it avoids, for the search of one more cause.
    pub(super) fn without_findings(&self) -> Self {
        Self { found: Vec::new(), avoided: self.avoided.clone() }
    }

    pub(super) fn avoid(&mut self, trigger: Trigger) {
        self.avoided.push(trigger);
    }

    /// Whether this is a cause that has been reported. If so, `message` is listed under it.
    pub(super) fn absorb(&mut self, identity: &Identity, message: Option<&str>) -> bool {
        let Some(cause) = self.found.iter_mut().find(|cause| cause.identity.covers(identity))
        else {
            return false;
        };
        if let (Identity::Outage(own), Identity::Outage(other)) = (&mut cause.identity, identity)
            && matches!(&other.source, Source::Call { kinds, .. } if !kinds.is_empty())
        {
            own.aliases.insert(other.key.clone());
        }
        let is_new = |message: &&str| {
            cause.also.len() < ALSO_LIMIT
                && *message != cause.finding.violation.message
                && !cause.also.iter().any(|known| known == message)
        };
        let message = message.filter(is_new).map(str::to_owned);
        cause.also.extend(message);
        true
    }

    pub(super) fn add(&mut self, cause: Cause) {
        // A valid input takes the place of an invalid one that led to the same fault.
        self.found.retain(|known| !cause.identity.covers(&known.identity));
        self.found.push(cause);
    }

    /// Adds the causes that only `other` has.
    pub(super) fn join(&mut self, other: Self) {
        for cause in other.found {
            if !self.absorb(&cause.identity, Some(&cause.finding.violation.message)) {
                self.add(cause);
            }
        }
    }

    pub(super) fn has(&self, source: &Source) -> bool {
        self.found.iter().any(
            |cause| matches!(&cause.identity, Identity::Outage(outage) if outage.source == *source),
        )
    }
}

impl Cause {
    /// Its key, and the other causes that it goes by. Their order does not depend on which came first.
    pub(super) fn keys(&self) -> (Key, Vec<String>) {
        let Identity::Outage(Outage { key, aliases, .. }) = &self.identity else {
            return (self.finding.violation.key(), Vec::new());
        };
        let all = || aliases.iter().chain([key]);
        (all().min().unwrap_or(key).clone(), all().filter_map(|it| it.cause.clone()).collect())
    }
}

impl Identity {
    /// `None` for an outage that is left to the campaigns.
    pub(super) fn of_probed(finding: &Finding) -> Option<Self> {
        let Finding { violation, stderr, .. } = finding;
        if !finding.blocks_restart {
            return Signature::of(violation).map(Self::Reply);
        }
        let operation = violation.key().subject.unwrap_or_default();
        let source = Source::Call { operation, places: BTreeSet::new(), kinds: BTreeSet::new() };
        Some(Self::Outage(Outage::new(violation, None, stderr.clone(), stderr.last(), source)))
    }

    fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Reply(own), Self::Reply(other)) => own == other,
            (Self::Outage(own), Self::Outage(other)) => {
                own.symptom == other.symptom && own.covers(other)
            }
            _ => false,
        }
    }
}

impl Signature {
    /// Whether `seen` is what was looked for. Among calls in flight together, a question or a
    /// notification does not say whose it is, and alone it does.
    pub(super) fn is_met(wanted: Option<&Self>, seen: &Violation) -> bool {
        match (wanted, Self::of(seen)) {
            (Some(wanted), Some(seen)) if wanted.key.subject.is_none() => {
                *wanted == Self { key: Key::default(), ..seen }
            }
            (wanted, seen) => wanted == seen.as_ref(),
        }
    }

    /// `None` for an outage.
    pub(super) fn of(violation: &Violation) -> Option<Self> {
        let read =
            |line| Input::read(line, Delivery::default(), Revision::MODERN).into_iter().next();
        let input = || violation.sent.as_deref().and_then(read);
        let is_outage = match violation.symptom {
            Symptom::Wrong => false,
            Symptom::Silence => {
                input().is_some_and(|input| input.form == Form::Request && !input.is_huge())
            }
            Symptom::Stall | Symptom::Death => true,
        };
        if is_outage {
            return None;
        }
        Some(Self {
            rule: violation.rule.id,
            is_failure: violation.severity == Severity::Fail,
            key: if violation.symptom == Symptom::Wrong { violation.key() } else { Key::default() },
        })
    }
}

impl Outage {
    pub(super) fn new(
        violation: &Violation,
        ending: Option<String>,
        logged: Vec<String>,
        last_line: Option<&String>,
        source: Source,
    ) -> Self {
        let key = source.key(violation).with_exception(violation.exception(&logged));
        let (symptom, last_line) = (violation.symptom, last_line.cloned());
        Self { symptom, key, aliases: BTreeSet::new(), ending, logged, last_line, source }
    }

    fn covers(&self, other: &Self) -> bool {
        let ends_alike = self.ending == other.ending;
        // The same crash in two tools is two.
        let subjects = self.key.subject.as_ref().zip(other.key.subject.as_ref());
        let is_apart = subjects.is_some_and(|(own, other)| own != other);
        if !is_apart && ends_alike && self.logged == other.logged && self.frames().next().is_some()
        {
            return true;
        }
        match (&self.source, &other.source) {
            (Source::Unreadable(own), Source::Unreadable(rule)) => {
                own == rule || ends_alike && self.frames().eq(other.frames())
            }
            (
                Source::Call { operation, places, kinds },
                Source::Call {
                    operation: other_operation,
                    places: other_places,
                    kinds: other_kinds,
                },
            ) => {
                (operation, places) == (other_operation, other_places)
                    && (kinds == other_kinds || other_kinds.is_empty())
            }
            // A race may be lost in every try, and its death then seems to have no cause.
            (Source::Overlap, Source::Accumulated) => {
                self.ending.is_some() && ends_alike && self.last_line == other.last_line
            }
            (own, other) => own == other,
        }
    }

    /// The lines of a stack trace, as the common runtimes write them.
    fn frames(&self) -> impl Iterator<Item = &str> {
        let is_frame = |line: &&str| {
            line.starts_with("at ")
                || line.starts_with("File \"")
                || line.contains("panicked at")
                || line.contains(".go:")
        };
        self.logged.iter().map(|line| line.trim()).filter(is_frame)
    }
}

impl Source {
    /// Adds to the violation's key what set the input apart, as in "exit on query: empty".
    fn key(&self, violation: &Violation) -> Key {
        let Key { subject, cause } = violation.key();
        let (subject, input) = match self {
            Self::Call { places, .. } if places.is_empty() => (subject, String::new()),
            Self::Call { places, kinds, .. } => {
                let places = Vec::from_iter(places.iter().map(String::as_str)).join(" and ");
                let kinds = Vec::from_iter(kinds.iter().copied()).join(" and ");
                let kinds = if kinds.is_empty() { "invalid" } else { &kinds };
                (subject, format!(" on {places}: {kinds}"))
            }
            // Which call was being made is chance.
            Self::Unreadable(_) | Self::Envelope(_) => (None, String::new()),
            Self::Overlap => (None, " on overlapping requests".to_owned()),
            Self::Accumulated => (None, " on no one input".to_owned()),
        };
        Key { subject, cause: cause.map(|cause| cause + &input) }
    }

    /// `step` is the one that `trigger` was read from, in a script of `length` steps and their chains.
    pub(super) fn of(
        violation: &Violation,
        trigger: &Trigger,
        step: &CaseStep,
        length: usize,
    ) -> Self {
        let is_unreadable = |line| serde_json::from_slice::<Value>(line).is_err();
        let rule = violation.rule.id;
        match (step.call(), trigger.operation()) {
            _ if length > MOST_STEPS => Self::Accumulated,
            (_, None) if violation.sent.as_deref().is_some_and(is_unreadable) => {
                Self::Unreadable(rule)
            }
            (Some(call), Some(operation)) => {
                let (mut places, mut kinds) = trigger.places();
                match &call.mutation {
                    Some(Mutation::Member(path, _))
                        if path.len() < 2 || operation.name.is_some() && path[1] == "name" =>
                    {
                        return Self::Envelope(rule);
                    }
                    Some(Mutation::Member(path, _)) => _ = places.insert(path.join("/")),
                    Some(Mutation::Answer(member, body)) => {
                        let action = body.get("action").and_then(Value::as_str).unwrap_or_default();
                        places.insert(format!("{member} {action}"));
                    }
                    Some(Mutation::Form(_)) => _ = places.insert("form".to_owned()),
                    Some(mutation) => _ = places.insert(format!("{mutation:?}")),
                    None => {}
                }
                if !call.is_valid() {
                    kinds.clear();
                }
                Self::Call {
                    operation: format!("{} {}", operation.method, operation.label()),
                    places,
                    kinds,
                }
            }
            _ => Self::Envelope(rule),
        }
    }
}
