//! One tool, and what its arguments seem to be for.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::label::{Kind, Label, asks_for_new, is_end, words};
use super::role::{Profile, Role};
use crate::judge::Tool;
use crate::values::read::{Candidate, Source, Usage};

const MOST_SLOTS: usize = 256;

/// A tool that may be called, and on what terms.
#[derive(Clone, Debug)]
pub(crate) struct Offer<'a> {
    pub tool: &'a Tool,
    /// It gets only a handful of calls, since it may reach a paid service.
    pub is_limited: bool,
    /// What it changes may be real, so it is aimed only at what this run created.
    pub spares_data: bool,
    /// The user's own arguments, which are tried first and as they are.
    pub examples: Vec<Value>,
}

/// What holds for all the tools of a server.
#[derive(Clone, Default)]
pub(super) struct Setting {
    /// The nouns whose ids or names the tools take.
    pub wanted: HashSet<String>,
    /// Those, and the nouns that the tools act on.
    pub nouns: HashSet<String>,
    pub server: String,
    pub files: Vec<String>,
}

pub(super) struct Subject<'a> {
    pub offer: Offer<'a>,
    pub profile: Profile,
    pub setting: Arc<Setting>,
    slots: Mutex<HashMap<String, Arc<Slot>>>,
}

/// A place in the arguments.
#[derive(Debug)]
pub(super) struct Slot {
    pub label: Label,
    /// The words of its description.
    pub about: Vec<String>,
    pub options: Vec<Value>,
    pub candidates: Vec<Candidate>,
    /// It names a thing that exists.
    pub aims: bool,
    /// It names the thing that the call makes.
    pub is_new: bool,
    /// It is one end of a relation, such as `source` or `parent_id`.
    pub is_end: bool,
}

impl Slot {
    /// Whether the value is one of our own samples, or in a language that the place asks for.
    pub(super) fn knows(&self, value: &Value) -> bool {
        self.candidates.iter().any(|it| it.source == Source::Known && it.value == *value)
    }
}

/// The names of a tool's arguments.
pub(super) fn arguments(tool: &Tool) -> impl Iterator<Item = &str> {
    let properties = tool.definition["inputSchema"]["properties"].as_object().into_iter();
    properties.flat_map(|all| all.keys()).take(MOST_SLOTS).map(String::as_str)
}

impl Setting {
    pub(super) fn of<'t>(tools: impl Iterator<Item = &'t Tool> + Clone) -> Self {
        let labels = tools.clone().flat_map(arguments).map(|name| Label::of(name, ""));
        let wanted: HashSet<_> =
            labels.filter(|it| it.is_key() && !it.noun.is_empty()).map(|it| it.noun).collect();
        let profiles = tools.clone().map(|tool| Profile::of(tool, &wanted));
        let acted_on = profiles.filter(|it| it.has_verb && !it.noun.is_empty()).map(|it| it.noun);
        let nouns = acted_on.chain(wanted.iter().cloned()).collect();
        let names: Vec<_> = tools.take(40).map(|tool| tool.name.as_str()).collect();
        Self { wanted, nouns, server: names.join(" "), files: Vec::new() }
    }
}

impl<'a> Subject<'a> {
    pub(super) fn new(offer: Offer<'a>, setting: Arc<Setting>) -> Self {
        let mut profile = Profile::of(offer.tool, &setting.wanted);
        let labels = Vec::from_iter(arguments(offer.tool).map(|name| Label::of(name, "")));
        let is_argument = |noun: &String| labels.iter().any(|it| it.noun == *noun);
        let adds = words(&offer.tool.name).iter().any(|it| it == "add" || it == "append");
        let is_other =
            |it: &&String| **it != profile.noun && setting.nouns.contains(*it) && !is_argument(it);
        let has_bare_id = labels.iter().any(|it| it.noun.is_empty() && it.kind == Kind::Id);
        match profile.nouns.iter().find(is_other) {
            Some(other) if adds || is_argument(&profile.noun) => profile.holder = other.clone(),
            None if adds && has_bare_id && is_argument(&profile.noun) => profile.holder.clear(),
            _ => {}
        }
        Self { offer, profile, setting, slots: Mutex::default() }
    }

    /// For questions about a tool outside a run, where data is always to be spared.
    pub(super) fn within(tool: &'a Tool, setting: Arc<Setting>) -> Self {
        let offer = Offer { tool, is_limited: false, spares_data: true, examples: Vec::new() };
        Self::new(offer, setting)
    }

    pub(super) fn alone(tool: &'a Tool) -> Self {
        Self::within(tool, Arc::new(Setting::of(std::iter::once(tool))))
    }

    pub(super) fn name(&self) -> &'a str {
        &self.offer.tool.name
    }

    pub(super) fn description(&self) -> &'a str {
        self.offer.tool.definition["description"].as_str().unwrap_or_default()
    }

    /// `None` if it has no usable schema.
    pub(super) fn usage(&self) -> Option<Usage<'_>> {
        Some(Usage {
            name: self.name(),
            description: self.description(),
            schema: self.offer.tool.input_schema()?,
            server: &self.setting.server,
            files: &self.setting.files,
            is_confined: !self.offer.spares_data,
        })
    }

    pub(super) fn admits(&self, pointer: &str, value: &Value) -> bool {
        self.usage().is_some_and(|usage| usage.admits(pointer, value))
    }

    /// Whether it could change data that is not ours.
    pub(super) fn is_guarded(&self) -> bool {
        self.offer.spares_data && self.profile.role >= Role::Change
    }

    /// Whether it destroys without being told what, as `clear_all` does.
    pub(super) fn sweeps(&self) -> bool {
        let is_aimed = |name| Label::of(name, "").kind != Kind::Plain || self.is_required(name);
        self.profile.role == Role::Destroy && !arguments(self.offer.tool).any(is_aimed)
    }

    /// Whether it takes a place inside something, as `slide_index` is.
    pub(super) fn has_position(&self) -> bool {
        let is_position =
            |name| Label::of(name, "").kind == Kind::Position && self.is_required(name);
        arguments(self.offer.tool).any(is_position)
    }

    /// How far down what it acts on is likely to be: a comment needs more ids than a project does.
    pub(super) fn depth(&self) -> usize {
        self.profile.nouns.len()
            + arguments(self.offer.tool).filter(|it| self.is_required(it)).count()
    }

    /// Whether it can show what the server holds before anything is changed.
    pub(super) fn surveys(&self) -> bool {
        let is_free = !arguments(self.offer.tool).any(|name| self.is_required(name));
        self.offer.spares_data
            && !self.offer.is_limited
            && self.profile.role == Role::Read
            && is_free
    }

    pub(super) fn is_required(&self, name: &str) -> bool {
        let required = self.offer.tool.definition["inputSchema"]["required"].as_array();
        required.is_some_and(|all| all.iter().any(|it| it == name))
    }

    pub(super) fn slot(&self, pointer: &str) -> Arc<Slot> {
        let mut slots = self.slots.lock();
        if slots.len() >= MOST_SLOTS {
            slots.clear();
        }
        Arc::clone(slots.entry(pointer.to_owned()).or_insert_with(|| Arc::new(self.read(pointer))))
    }

    fn read(&self, pointer: &str) -> Slot {
        let Profile { role, has_verb, noun, holder, .. } = &self.profile;
        let usage = self.usage();
        let label = Label::at(pointer, holder);
        let name = pointer.rsplit('/').find(|it| it.parse::<usize>().is_err()).unwrap_or_default();
        let options = usage.map(|usage| usage.options(pointer)).unwrap_or_default();
        let is_end = words(name).iter().any(|word| is_end(word));
        let is_bare = Label::of(name, "").noun.is_empty();
        let is_inner = pointer.split('/').skip(2).any(|it| it.parse::<usize>().is_err());
        let is_made =
            *role == Role::Create && !is_end && (label.noun == *noun || is_bare && is_inner);
        let is_new = is_made || asks_for_new(name);
        let has_id = || {
            let mut labels = arguments(self.offer.tool).map(|name| Label::of(name, holder));
            labels.any(|other| other.kind == Kind::Id && other.noun == label.noun)
        };
        let names_a_thing = match label.kind {
            Kind::Id => *has_verb || !is_bare || label.attribute != "number",
            // Beside an id, a name is only a field to be set.
            Kind::Name => !has_id(),
            Kind::Plain => is_end || self.setting.nouns.contains(&label.noun) && !has_id(),
            Kind::Path | Kind::Position | Kind::Text => false,
        };
        Slot {
            about: usage.map(|usage| words(&usage.description(pointer))).unwrap_or_default(),
            candidates: usage.map(|usage| usage.candidates(pointer)).unwrap_or_default(),
            // A list of ids to choose from still names real things.
            aims: names_a_thing && !is_new && (options.is_empty() || label.kind == Kind::Id),
            label,
            options,
            is_new,
            is_end,
        }
    }
}

/// Whether the tool seems to delete, close or rename.
pub(crate) fn destroys(tool: &Tool) -> bool {
    Profile::of(tool, &HashSet::new()).role == Role::Destroy
}

/// Whether this argument seems to name a thing that exists.
pub(crate) fn aims(tool: &Tool, argument: &str) -> bool {
    Subject::alone(tool).read(&crate::spec::pointer::child("", argument)).aims
}
