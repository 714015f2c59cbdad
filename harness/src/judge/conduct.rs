//! What each tool, prompt and resource has done in a run, and whether it has ever worked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::effect::{Effect, EffectKind, MEMORY, add_within_limit};
use super::{Message, Sent, Subject};
use crate::spec::protocol;

#[derive(Clone, Debug, Default)]
pub(crate) struct Conduct {
    subjects: BTreeMap<Subject, Record>,
    pub(super) idle: BTreeSet<Effect>,
}

#[derive(Clone, Debug, Default)]
struct Record {
    effects: BTreeSet<Effect>,
    has_worked: bool,
}

impl Conduct {
    pub(crate) fn of<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut whole = Self::default();
        parts.cloned().for_each(|part| whole.absorb(part));
        whole
    }

    /// Every subject that was sent a valid request, or had an effect.
    pub(crate) fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.subjects.keys()
    }

    pub(crate) fn effects(&self, subject: &str) -> impl Iterator<Item = &Effect> {
        let all = self.subjects.get(subject).into_iter().flat_map(|record| &record.effects);
        all.filter(|effect| !self.idle.contains(effect))
    }

    pub(crate) fn has(&self, subject: &str, kind: EffectKind) -> bool {
        self.effects(subject).any(|effect| effect.kind == kind)
    }

    /// Whether the walls explain why the tool of this name has failed.
    pub(crate) fn was_blocked(&self, tool: &str) -> bool {
        self.effects(&super::subject(&protocol::TOOLS, tool)).any(|it| it.kind.is_blocked())
    }

    pub(crate) fn has_worked(&self, subject: &str) -> bool {
        self.subjects.get(subject).is_some_and(|record| record.has_worked)
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.idle.extend(other.idle.into_iter().take(MEMORY.saturating_sub(self.idle.len())));
        other.subjects.into_iter().for_each(|(subject, record)| self.add(subject, &record));
    }

    pub(super) fn rename(&mut self, new_name: impl Fn(&Subject) -> Subject) {
        for (subject, record) in std::mem::take(&mut self.subjects) {
            self.add(new_name(&subject), &record);
        }
    }

    /// Notes a valid request, and then its reply.
    pub(super) fn note(&mut self, sent: &Sent, reply: Option<&Message>) {
        if let Some(subject) = &sent.subject
            && sent.is_legal()
            && protocol::does_work(&sent.input.method)
        {
            let record = self.subjects.entry(Arc::clone(subject)).or_default();
            record.has_worked =
                record.has_worked || reply.is_some_and(|it| it.tool_refusal().is_none());
        }
    }

    pub(super) fn add_effects(&mut self, subject: &Subject, effects: &[Effect]) {
        let record = self.subjects.entry(Arc::clone(subject)).or_default();
        add_within_limit(&mut record.effects, effects);
    }

    fn add(&mut self, subject: Subject, record: &Record) {
        let own = self.subjects.entry(subject).or_default();
        own.has_worked |= record.has_worked;
        add_within_limit(&mut own.effects, &record.effects);
    }
}
