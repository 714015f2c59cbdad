//! Keeps a call away from the data that was there before the run.

use serde_json::Value;

use super::bind::{Binder, Bound, UNGUESSABLE, Unbound};
use super::draft::{Drafter, is_in_workspace, scalars};
use super::label::{Kind, Label, words};
use super::matching::HINTED;
use super::pool::{Thing, ThingId, is_distinctive};
use super::role::{ACTIONS, Role};
use super::search::is_destructive;
use super::subject::{Slot, Subject, arguments};
use crate::judge::Tool;
use crate::spec::pointer;
use crate::text::text_of;

/// The names of our samples, and of the tables that our statements make, start with this.
const MARK: &str = "assay";
const EVERYTHING: &[&str] = &["all", "everything"];
/// In a flag or a choice, these reach more than the thing that the call names.
#[rustfmt::skip]
const WIDE: &[&str] = &[
    "all", "everything", "global", "cascade", "clear", "purge", "wipe", "reset", "flush", "prune",
    "truncate", "cleanup", "shutdown",
];
const ONLY_OPENING: &[&str] = &["open", "connect", "load"];

fn has_word(name: &str, cues: &[&str]) -> bool {
    words(name).iter().any(|word| cues.contains(&word.as_str()))
}

fn is_wide(choice: &Value) -> bool {
    choice.as_str().is_some_and(|it| has_word(it, WIDE))
}

/// Whether other arguments for the tool leave real data alone as those `before` do. A server that
/// does not validate may take 7 for "7", and a missing id for all.
pub(crate) fn is_as_safe(tool: &Tool, before: &Value, after: &Value) -> bool {
    let members = [before, after].into_iter().filter_map(Value::as_object).flatten();
    let mut changed = members.filter(|(name, _)| before.get(name) != after.get(name));
    changed.all(|(name, value)| !steers(tool, name, value))
}

/// Whether a probe that puts `value` in this argument might change which data the tool changes.
pub(crate) fn steers(tool: &Tool, argument: &str, value: &Value) -> bool {
    let subject = Subject::alone(tool);
    let schema = &tool.definition["inputSchema"]["properties"][argument];
    // What the schema suggests for an argument that we do not know may be a real record.
    let is_suggested = schema["default"].is_string() || schema["examples"][0].is_string();
    let is_aim = |name| {
        let slot = subject.slot(&pointer::child("", name));
        slot.aims || slot.label.kind == Kind::Path
    };
    // Where no argument is known to name the record, any that is required may do so.
    let may_be_key = subject.is_required(argument) && !arguments(tool).any(is_aim);
    let is_steering = |at: &str| {
        let slot = subject.slot(at);
        let is_free = slot.label.kind == Kind::Plain && slot.options.is_empty();
        let widens = has_word(at, WIDE)
            || has_word(at, ACTIONS) && slot.options.is_empty()
            || slot.options.iter().any(|it| is_destructive(it) || is_wide(it));
        match subject.profile.role {
            Role::Change | Role::Destroy => {
                let is_key = subject.profile.has_verb && is_free && (is_suggested || may_be_key);
                widens || slot.aims || is_key
            }
            // A creator may overwrite what has the same name.
            Role::Open | Role::Create => widens || slot.is_new && slot.label.is_key(),
            Role::Read => widens && !tool.is_read_only(),
        }
    };
    let leaves = pointer::leaves(value, pointer::child("", argument));
    subject.profile.role == Role::Destroy || leaves.iter().any(|it| is_steering(&it.0))
}

impl Binder<'_> {
    /// What was there before may be read, or hold something new.
    pub(super) fn may_use(&self, bound: &Bound, slot: &Slot, thing: &Thing) -> bool {
        let Drafter { subject, pool, .. } = self.drafter;
        let role = subject.profile.role;
        let is_holder = |id: &ThingId| {
            let holder = pool.get(*id).filter(|it| it.is_surely_own() && it.labels != thing.labels);
            holder.is_some() && bound.things.iter().any(|it| it.1 == *id)
        };
        // An id may reach beyond the thing that lists it, so no destroyer gets one.
        let is_inside = thing.is_part
            && thing.with.iter().any(is_holder)
            && (role != Role::Destroy || thing.labels.iter().all(|it| it.kind != Kind::Id));
        // Our note 1 says nothing of who made user 1.
        let is_its_kind = |label: &Label| {
            label.noun == slot.label.noun
                || slot.label.noun.is_empty() && subject.setting.nouns.len() < 2
        };
        let is_ours = thing.is_surely_own()
            && (is_distinctive(&text_of(&thing.value)) || thing.labels.iter().any(is_its_kind));
        !subject.offer.spares_data || is_ours || self.only_looks(slot) || is_inside
    }

    /// Whether the call leaves what this place names as it is, though it may add to it.
    fn only_looks(&self, slot: &Slot) -> bool {
        let subject = self.drafter.subject;
        match subject.profile.role {
            Role::Read => true,
            // `start_task` changes the task, but `start_timer` only adds to it.
            Role::Open if slot.aims && slot.label.noun == subject.profile.noun => {
                has_word(subject.name(), ONLY_OPENING)
            }
            Role::Open | Role::Create => !slot.is_new,
            Role::Change | Role::Destroy => false,
        }
    }

    fn has_own_thing(&self, bound: &Bound) -> bool {
        bound.things.iter().any(|it| self.drafter.pool.get(it.1).is_some_and(Thing::is_surely_own))
    }

    /// Whether a thing of ours stands where its kind is asked for, and not as some confirmation.
    fn has_own_aim(&self, bound: &Bound) -> bool {
        let Drafter { subject, pool, .. } = self.drafter;
        bound.things.iter().any(|(at, id)| {
            let is_asked_for = |label: &Label| label.noun == subject.slot(at).label.noun;
            pool.get(*id).is_some_and(|it| it.is_surely_own() && it.labels.iter().any(is_asked_for))
        })
    }

    /// Turns off each flag and each choice that would take the call beyond what is ours.
    pub(super) fn narrow(&self, bound: &mut Bound, is_inside: bool) -> Result<(), Unbound> {
        let (subject, arguments) = (self.drafter.subject, bound.call.arguments.clone());
        let reaches_out = |choice: &Value| {
            let destroys = is_destructive(choice) && !is_inside;
            destroys || is_wide(choice) && (subject.is_guarded() || is_destructive(choice))
        };
        for (at, value) in pointer::leaves(&arguments, String::new()) {
            let slot = subject.slot(&at);
            let is_choice = !slot.options.is_empty() || has_word(&at, ACTIONS);
            let narrower = match value {
                Value::Bool(true) if has_word(&at, WIDE) => {
                    Some(false.into()).filter(|it| subject.admits(&at, it))
                }
                Value::String(_) if is_choice && reaches_out(value) => {
                    slot.options.iter().find(|it| !reaches_out(it)).cloned()
                }
                _ => continue,
            };
            let narrower = narrower.ok_or(Unbound::Spared(String::new()))?;
            pointer::set(&mut bound.call.arguments, &at, Some(narrower));
        }
        Ok(())
    }

    /// Points each literal that might name real data at something of our own, or at nothing.
    pub(super) fn spare(&mut self, bound: &mut Bound) -> Result<(), Unbound> {
        let subject = self.drafter.subject;
        let (arguments, role) = (bound.call.arguments.clone(), subject.profile.role);
        let leaves = scalars(&arguments);
        let has_file = leaves.iter().any(|(_, value)| is_in_workspace(value));
        let mut is_aimed = has_file;
        // Positions come last, when it is known what they are positions in.
        let (numbers, texts): (Vec<_>, Vec<_>) =
            leaves.into_iter().partition(|it| it.1.is_number());
        for (at, value) in texts.into_iter().chain(numbers) {
            let slot = subject.slot(&at);
            let is_inside = has_file || self.has_own_thing(bound);
            // A made-up reason or date does not tell a destroyer what to leave alone.
            let identifies = slot.aims && !slot.knows(value) || slot.label.is_key();
            let is_sample = value.as_str().is_some_and(|text| text.contains(MARK));
            let is_bound = bound.things.iter().any(|it| it.0 == at) || bound.fresh.contains(&at);
            if is_bound || is_sample || is_in_workspace(value) {
                is_aimed |= !slot.is_new && (identifies || is_sample);
                continue;
            }
            let selects = role == Role::Destroy && slot.options.is_empty();
            let is_risky = match slot.label.kind {
                _ if has_file && slot.label.kind != Kind::Id => false,
                _ if slot.knows(value) && value.is_string() && is_inside => false,
                // A creator may overwrite what has the same name.
                Kind::Id | Kind::Name if slot.is_new => slot.options.is_empty(),
                _ if role <= Role::Create && (slot.is_new || self.only_looks(&slot)) => false,
                // A colour or a token that we wrote, for a tool that may only compute.
                kind if slot.knows(value)
                    && !subject.profile.has_verb
                    && (kind == Kind::Plain || text_of(value).len() >= UNGUESSABLE) =>
                {
                    false
                }
                _ if slot.aims => value.is_string() || slot.label.is_key() || !is_inside,
                Kind::Position => !is_inside,
                Kind::Text => selects && !is_inside,
                // A description or a refusal may name a record by a word that we do not know.
                kind if subject.profile.has_verb
                    && !is_inside
                    && value.is_string()
                    && !slot.knows(value)
                    && (slot.options.is_empty() || kind == Kind::Name) =>
                {
                    true
                }
                _ => selects && (value.is_string() || !is_inside),
            };
            if !is_risky {
                continue;
            }
            let labels = if slot.is_new { Vec::new() } else { self.drafter.matches(&slot) };
            let mut labels = labels.into_iter().filter(|it| it.0 >= HINTED);
            let may_make_up = slot.is_new || value.is_string() || slot.label.kind == Kind::Id;
            if !(labels.any(|(_, label)| self.take(bound, &at, &label, 0))
                || may_make_up && self.freshen(bound, &at, false))
            {
                let name = pointer::split_first(&at).unwrap_or_default().0;
                return Err(Unbound::Spared(name));
            }
            is_aimed |= !slot.is_new && identifies;
        }
        let has_own_aim = self.has_own_aim(bound);
        self.narrow(bound, has_file || has_own_aim)?;
        let takes_all = has_word(subject.name(), EVERYTHING);
        let is_aimed = has_own_aim || is_aimed && !takes_all;
        match role == Role::Destroy && !is_aimed || subject.is_guarded() && takes_all && !is_aimed {
            true => Err(Unbound::Spared(String::new())),
            false => Ok(()),
        }
    }
}
