//! What has been tried on one tool, and what to try next.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::draft::{Draft, Drafter, Fill, Wish, is_within, scalars};
use super::edits::{Lead, MOST_PLACES, guessed, hinted, is_setback};
use super::label::{Kind, Label, words};
use super::matching::EXACT;
use super::role::Role;
use super::subject::Subject;
use crate::judge::units_per_second;
use crate::spec::pointer;
use crate::text::text_of;
use crate::values::generate::Generator;

const MOST_LEADS: usize = 8;
const MOST_OPTIONS: usize = 12;
const LONGEST_REFUSAL: usize = 2000;
const MOST_REMEMBERED: usize = 512;

#[derive(Default)]
pub(super) struct Search {
    /// Generated literals: the required ones, and all of them.
    plain: Value,
    full: Value,
    pub working: Option<Draft>,
    /// Whether it needs a thing that no call has changed.
    pub wants_unused: bool,
    /// The nearest to a success is last.
    pub leads: Vec<Lead>,
    /// Each kind of refusal that it has given.
    refusals: Vec<String>,
    /// How many refusals in a row have told nothing new.
    pub stale: usize,
    tried: HashSet<u64>,
    /// The optional arguments and the enum values that have worked.
    covered: HashSet<(String, Option<String>)>,
}

impl Search {
    pub(super) fn prepare(&mut self, subject: &Subject, generator: &mut Generator) {
        if !self.plain.is_null() {
            return;
        }
        let Some(usage) = subject.usage() else { return self.plain = json!({}) };
        let generator = generator.for_tool(subject.name());
        let plain = generator.minimal(usage.schema).filter(Value::is_object);
        let full = generator.full(usage.schema).filter(Value::is_object);
        self.plain = plain.or(full.clone()).unwrap_or(Value::Bool(false));
        self.full = full.unwrap_or_default();
        // An empty list is valid, but gives the tool nothing to do.
        for (name, member) in self.plain.as_object_mut().into_iter().flatten() {
            if member.as_array().is_some_and(Vec::is_empty) && self.full[name].is_array() {
                *member = self.full[name].clone();
            }
        }
        // Left out, a duration takes its default, which may outlast the timeout.
        let properties = usage.schema.source()["properties"].as_object().into_iter().flatten();
        for (name, property) in properties.filter(|_| subject.profile.role != Role::Destroy) {
            let seconds =
                || Some(property["default"].as_f64()? / units_per_second(name, property)?);
            if let (Some(plain), Some(own)) = (self.plain.as_object_mut(), self.full.get(name))
                && seconds().is_some_and(|it| it > 1.0)
            {
                plain.entry(name).or_insert_with(|| own.clone());
            }
        }
        usage.improve(&mut self.plain);
        usage.improve(&mut self.full);
    }

    /// The required arguments, and the optional ids that are plainly at hand. `None` if nothing
    /// fits the schema.
    pub(super) fn first(&self, drafter: Drafter) -> Option<Draft> {
        let mut draft = drafter.draft(self.plain.is_object().then(|| self.plain.clone())?);
        let role = drafter.subject.profile.role;
        let optional = self.full.as_object().into_iter().flatten();
        for (name, literal) in optional.filter(|(name, _)| self.plain.get(name).is_none()) {
            let at = pointer::child("", name);
            if role == Role::Open || Label::of(name, "").kind != Kind::Id {
                continue;
            }
            let slot = drafter.subject.slot(&at);
            let best = drafter.matches(&slot).into_iter().next().filter(|it| it.0 == EXACT);
            if let Some((_, label)) =
                best.filter(|_| slot.aims && !slot.is_end && !literal.is_array())
            {
                draft.put(&at, Fill::Literal(literal.clone()));
                draft.put(&at, Fill::Wish(Wish::Pooled { label, skip: 0 }));
            }
        }
        Some(draft)
    }

    pub(super) fn full(&self, drafter: Drafter) -> Draft {
        drafter.draft(self.full.clone())
    }

    /// Whether the draft is new. From now on it is not.
    pub(super) fn claim(&mut self, draft: &Draft) -> bool {
        self.tried.len() < MOST_REMEMBERED && self.tried.insert(draft.fingerprint())
    }

    /// Lets a draft be tried again.
    pub(super) fn release(&mut self, draft: &Draft) {
        self.tried.remove(&draft.fingerprint());
    }

    fn is_new(&self, draft: &Draft) -> bool {
        !self.tried.contains(&draft.fingerprint())
    }

    /// The next draft for a tool that has not worked: what refusals ask for, then what they leave open.
    pub(super) fn towards_success(&self, drafter: Drafter) -> Option<Draft> {
        let is_new = |draft: &Draft| self.is_new(draft);
        if let Some(first) = self.first(drafter).filter(is_new) {
            return Some(first);
        }
        let (full, leads) = (self.full(drafter), self.leads.iter().rev());
        let hinted = |lead| hinted(drafter, lead, &full).into_iter().find(is_new);
        let guessed = |lead| guessed(drafter, lead, &full).into_iter().find(is_new);
        // Hints may be wrong, and the last lead may be a dead end, so neither gets every turn.
        let turn = if self.stale % 3 == 2 { self.stale / 3 % self.leads.len().max(1) } else { 0 };
        let is_hints_turn = self.stale < 3 || self.stale.is_multiple_of(2);
        let mut order = leads.clone().skip(turn).chain(leads);
        order.find_map(|lead| match is_hints_turn {
            true => hinted(lead).or_else(|| guessed(lead)),
            false => guessed(lead).or_else(|| hinted(lead)),
        })
    }

    /// The next draft for a tool that works, with an argument or an enum value that has not yet.
    pub(super) fn towards_cover(&self, drafter: Drafter) -> Option<Draft> {
        let (working, full) = (self.working.as_ref()?, self.full(drafter));
        let (all, mut drafts) = (working.filled(&full), Vec::new());
        let mut lacking = working.lacks(&full);
        lacking.retain(|at| !self.covered.contains(&(at.clone(), None)));
        drafts.extend((!lacking.is_empty()).then(|| all.clone()));
        let mut choices = Vec::new();
        for (at, _) in scalars(&all.literals).into_iter().take(4 * MOST_PLACES) {
            let options = drafter.subject.slot(&at).options.clone().into_iter().take(MOST_OPTIONS);
            let is_open = |it: &Value| !self.covered.contains(&(at.clone(), Some(text_of(it))));
            choices.extend(options.filter(is_open).enumerate().map(|it| (it, at.clone())));
        }
        // One call tries a new value of every enum, and those that destroy come last.
        choices.sort_by_key(|((rank, value), _)| (is_destructive(value), *rank));
        let choose = |mut draft: Draft, at: &str, value: &Value| {
            if let Some(outer) = draft.lacks(&full).into_iter().find(|outer| is_within(at, outer)) {
                draft.copy(&full, &outer);
            }
            draft.put(at, Fill::Literal(value.clone()));
            draft
        };
        let firsts =
            choices.iter().filter(|((rank, value), _)| *rank == 0 && !is_destructive(value));
        drafts
            .push(firsts.fold(working.clone(), |draft, ((_, value), at)| choose(draft, at, value)));
        for ((_, value), at) in &choices {
            drafts.extend([choose(working.clone(), at, value), choose(all.clone(), at, value)]);
        }
        for at in &lacking {
            drafts.push(working.clone());
            drafts.last_mut().into_iter().for_each(|draft| draft.copy(&full, at));
        }
        let mended = self.leads.last().filter(|_| self.stale == 0);
        let mended = mended.and_then(|lead| hinted(drafter, lead, &full).into_iter().next());
        let mended = mended.filter(|draft| draft.literals != working.literals);
        mended.into_iter().chain(drafts).find(|draft| self.is_new(draft) && draft != working)
    }

    pub(super) fn worked(&mut self, subject: &Subject, draft: Option<&Draft>, sent: &Value) {
        self.leads.clear();
        if let Some(mut draft) = draft.filter(|_| self.working.is_none()).cloned() {
            // The newest thing would not do, so an earlier call had probably used it up.
            for wish in draft.wishes.values_mut() {
                if let Wish::Pooled { skip, .. } = wish {
                    self.wants_unused |= std::mem::take(skip) > 0;
                }
            }
            self.working = Some(draft);
        }
        for (at, value) in pointer::leaves(sent, String::new()).into_iter().take(4 * MOST_PLACES) {
            if self.covered.len() >= MOST_REMEMBERED {
                return;
            }
            let outer = at.match_indices('/').skip(1).map(|(end, _)| &at[..end]).chain([&*at]);
            self.covered.extend(outer.map(|outer| (outer.to_owned(), None)));
            if subject.slot(&at).options.contains(value) {
                self.covered.insert((at, Some(text_of(value))));
            }
        }
    }

    pub(super) fn refused(
        &mut self,
        subject: &Subject,
        draft: Option<&Draft>,
        sent: &Value,
        text: &str,
    ) {
        let text: String = text.chars().take(LONGEST_REFUSAL).collect();
        let kind = kind_of(&text, sent);
        if self.refusals.contains(&kind) {
            self.stale += 1;
            if !self.leads.is_empty() {
                return;
            }
        } else if self.refusals.len() < 4 * MOST_LEADS {
            self.refusals.push(kind);
            self.stale = 0;
        }
        let (Some(draft), Some(usage)) = (draft, subject.usage()) else { return };
        let lead = Lead { draft: draft.clone(), hints: usage.hints(&text, sent), refusal: text };
        let is_setback = self.leads.last().is_some_and(|last| is_setback(last, &lead));
        self.leads.insert(if is_setback { 0 } else { self.leads.len() }, lead);
        if self.leads.len() > MOST_LEADS {
            self.leads.remove(0);
        }
    }
}

pub(super) fn is_destructive(choice: &Value) -> bool {
    let words = words(choice.as_str().unwrap_or_default());
    words.first().is_some_and(|word| Role::of_verb(word) == Some(Role::Destroy))
}

/// A refusal without the values that it repeats.
pub(crate) fn kind_of(refusal: &str, sent: &Value) -> String {
    let texts = pointer::strings(sent).filter(|text| text.len() > 1).take(4 * MOST_PLACES);
    let text = texts.fold(refusal.to_owned(), |text, sent| text.replace(sent, ""));
    let words = text.split(|it: char| !it.is_alphanumeric());
    words.filter(|word| word.chars().all(char::is_alphabetic)).take(60).collect()
}
