//! Plays the explorer's calls on things that no other case knows, so that what one tool does to
//! them can be seen through another. Each new name and each free text gets a mark of its own.

use std::collections::HashMap;
use std::sync::Arc;

use mcp_assay_wire::Id;
use serde_json::Value;

use super::binding::{self, Answer};
use super::recipe::{Freedom, Recipe, Recipes, file_in};
use super::user_set_up;
use crate::explore::{Call, Part, Role};
use crate::judge::Message;
use crate::session::{Entry, Session, SessionError, SessionResult, Source, Uses};
use crate::text::placeholder::WORKSPACE;
use crate::values::marks::{mark, marks_in};
use crate::values::samples::{self, STEM};

const ARGUMENTS: &str = "/params/arguments";

#[derive(Clone)]
pub(crate) struct Scenario<'a> {
    recipes: &'a Recipes,
    /// What its marks are made from, and how many it has made.
    salt: (u64, u64),
    /// The calls that have worked, in order.
    done: Vec<(Call, Answer)>,
    /// For each kind of thing and each kind of file, the first that a call was about.
    things: HashMap<String, Thing>,
    /// The first word of the latest free text, for a tool that searches or replaces.
    needle: Option<String>,
    /// Whether every set-up makes only what the call names, and leaves that empty.
    pub is_bare: bool,
}

#[derive(Clone)]
struct Thing {
    value: Value,
    source: Option<Source>,
    /// How many calls had worked before it was known.
    since: usize,
}

/// A call whose set-up has been played. Its arguments may be changed, and it may be sent often.
#[derive(Clone)]
pub(crate) struct Prepared {
    pub call: Call,
    uses: Uses,
}

impl<'a> Scenario<'a> {
    pub(super) fn new(recipes: &'a Recipes, salt: u64) -> Self {
        Self {
            recipes,
            salt: (salt, 0),
            done: Vec::new(),
            things: HashMap::new(),
            needle: None,
            is_bare: false,
        }
    }

    /// A word that no other call has used.
    pub(crate) fn mark(&mut self) -> String {
        self.salt.1 += 1;
        mark(self.salt)
    }

    /// Whether no call has worked yet.
    pub(crate) fn is_empty(&self) -> bool {
        self.done.is_empty()
    }

    /// Goes on from here by itself, with marks of its own.
    pub(crate) fn fork(&mut self) -> Self {
        self.salt.1 += 1;
        let salt = self.salt.0.rotate_left(17) ^ self.salt.1;
        Self { salt: (salt, 0), ..self.clone() }
    }

    /// A fork that lacks the thing which `tool` is about, and so makes another beside it.
    pub(crate) fn sibling(&mut self, tool: &str) -> Self {
        let creator = self.recipes.get(tool).and_then(Recipe::creator);
        let kept = self.done.iter().position(|it| Some(&*it.0.tool) == creator).unwrap_or(0);
        let mut sibling = Self { needle: None, ..self.fork() };
        sibling.done.truncate(kept);
        sibling.things.retain(|_, thing| thing.since < kept);
        sibling
    }

    /// Makes a new copy of a sample, with `tag` in its name, the file that `tool` is about. Says
    /// whether there is a sample of that kind.
    pub(crate) fn use_sample(&mut self, tool: &str, tag: &str) -> bool {
        let Some(kind) = self.recipes.get(tool).and_then(Recipe::file) else { return false };
        let name = format!("{STEM}{tag}-{}{kind}", self.mark());
        let exists = !samples::named_in(name.as_bytes()).is_empty();
        let thing = Thing { value: format!("{WORKSPACE}/{name}").into(), source: None, since: 0 };
        self.things.extend(exists.then(|| (kind.to_owned(), thing)));
        exists
    }

    /// Plays what `tool` depends on, as far as this scenario lacks it, and gives a call that is
    /// about this scenario's things. A creator gets new names each time. The error is `Refused` if
    /// the set-up fails.
    pub(crate) fn prepare(&mut self, session: &mut Session, tool: &str) -> SessionResult<Prepared> {
        let recipe = self.recipes.get(tool).ok_or(SessionError::Refused)?;
        let places = self.set_up(session, recipe)?;
        self.adapt(recipe, &places, recipe.freedom()).ok_or(SessionError::Refused)
    }

    /// Like [`Self::prepare`], but it sends nothing. `None` if the tool needs more than there is.
    pub(crate) fn aim(&mut self, tool: &str) -> Option<Prepared> {
        let recipe = self.recipes.get(tool)?;
        let places: Vec<_> = (0..recipe.last()).map(|step| self.place_of(recipe, step)).collect();
        self.adapt(recipe, &places, recipe.freedom())
    }

    /// Prepares and sends a call, and gives it if it has worked. Otherwise the error is `Refused`.
    pub(crate) fn play(&mut self, session: &mut Session, tool: &str) -> SessionResult<Prepared> {
        let recipe = self.recipes.get(tool).ok_or(SessionError::Refused)?;
        let places = self.set_up(session, recipe)?;
        self.play_step(session, recipe, &places)
    }

    /// Sees the call through. The reply has placeholders for the folders.
    pub(crate) fn send(
        &mut self,
        session: &mut Session,
        prepared: &Prepared,
    ) -> SessionResult<Arc<Message>> {
        let params = prepared.call.params();
        let reply = session.using(&prepared.uses, |it| it.complete("tools/call", params))?;
        let reply = Arc::new(binding::portable(reply, session.workspace().path()));
        let logged = session.log().last().and_then(Entry::message);
        if let Some(logged) = logged.filter(|_| reply.tool_refusal().is_none()) {
            self.learn(prepared, Answer { logged: Arc::clone(logged), reply: Arc::clone(&reply) });
        }
        Ok(reply)
    }

    /// Plays the missing steps, and gives the place of each step in `done`.
    fn set_up(
        &mut self,
        session: &mut Session,
        recipe: &Recipe,
    ) -> SessionResult<Vec<Option<usize>>> {
        let mut places = Vec::new();
        for (index, step) in recipe.steps[..recipe.last()].iter().enumerate() {
            let mut place = self.place_of(recipe, index);
            // A reader changes nothing that it can do without, and an editor of files gets its text below.
            let is_frugal = self.is_bare
                || recipe.role == Role::Read
                || recipe.has(&Part::Needle) && recipe.file().is_some();
            let is_wanted = step.supplies || !is_frugal || step.role == Role::Open;
            // It would make anew the file that this scenario is about.
            let has_file = file_in(&step.slots).is_some_and(|it| self.things.contains_key(it));
            let is_first = recipe.steps[..index].iter().all(|it| file_in(&it.slots).is_none());
            let is_wanted = is_wanted && !(has_file && is_first && step.role == Role::Create);
            if let (None, Some(own)) = (place, step.users_index) {
                let answer = user_set_up::exchanges(session).get(own).map(|it| it.answer.clone());
                place = answer.is_some().then_some(self.done.len());
                self.done.extend(answer.map(|it| (recipe.sequence.steps[index].call.clone(), it)));
            } else if place.is_none() && is_wanted {
                match self.play_step(session, recipe, &places) {
                    Ok(_) => place = self.done.len().checked_sub(1),
                    Err(SessionError::Refused) if !step.supplies => {}
                    Err(error) => return Err(error),
                }
            }
            places.push(place);
        }
        if recipe.role != Role::Read && recipe.has(&Part::Needle) && self.needle.is_none() {
            self.write_for(session, recipe)?;
        }
        Ok(places)
    }

    /// Puts text into the file of a tool that replaces text, through the plainest tool that can.
    fn write_for(&mut self, session: &mut Session, editor: &Recipe) -> SessionResult {
        let writers = self.recipes.values().filter(|it| {
            let is_writer = it.role != Role::Read && it.role != Role::Destroy;
            let has_body = it.slots().iter().any(|slot| {
                let is_body = ["/text", "/content"].iter().any(|it| slot.pointer.ends_with(it));
                is_body && slot.part == Part::Text
            });
            is_writer && has_body && !it.has(&Part::Needle) && it.file() == editor.file()
        });
        let count = |it: &&Recipe| {
            it.sequence.steps[it.last()].call.arguments.to_string().matches(':').count()
        };
        let writer = writers.filter(|_| editor.file().is_some()).min_by_key(count);
        match writer.map(|it| self.play(session, &it.tool)) {
            Some(Err(SessionError::Refused) | Ok(_)) | None => Ok(()),
            Some(Err(error)) => Err(error),
        }
    }

    /// Plays the step after `places`, with less and less changed until the server takes it.
    fn play_step(
        &mut self,
        session: &mut Session,
        recipe: &Recipe,
        places: &[Option<usize>],
    ) -> SessionResult<Prepared> {
        let own = self.recipes.get(&recipe.sequence.steps[places.len()].call.tool);
        let mut refused = None;
        for freedom in Freedom::ALL.into_iter().filter(|it| own.is_none_or(|r| *it >= r.freedom()))
        {
            let prepared = self.adapt(recipe, places, freedom).ok_or(SessionError::Refused)?;
            let count = self.done.len();
            if refused.as_ref() != Some(&prepared.call) {
                self.send(session, &prepared)?;
            }
            if self.done.len() > count {
                own.inspect(|own| own.settle(freedom));
                return Ok(prepared);
            }
            refused = Some(prepared.call);
        }
        Err(SessionError::Refused)
    }

    fn place_of(&self, recipe: &Recipe, step: usize) -> Option<usize> {
        let tool = &recipe.sequence.steps[step].call.tool;
        let mut alike = self.done.iter().enumerate().filter(|(_, it)| it.0.tool == *tool);
        alike.nth(recipe.steps[step].occurrence).map(|(place, _)| place)
    }

    /// The step after `places`, with this scenario's values.
    fn adapt(
        &mut self,
        recipe: &Recipe,
        places: &[Option<usize>],
        freedom: Freedom,
    ) -> Option<Prepared> {
        let answers: Vec<_> = places.iter().map(|it| Some(self.done[(*it)?].1.clone())).collect();
        let (mut call, mut uses) = binding::bind(&recipe.sequence, &answers);
        let (step, mut files) = (&recipe.steps[places.len()], Vec::new());
        for slot in &step.slots {
            let at = &slot.pointer;
            if call.links.iter().any(|link| link.pointer == *at) {
                continue;
            }
            let old = match call.arguments.pointer(at) {
                Some(old) => old.as_str().unwrap_or_default().to_owned(),
                None if freedom == Freedom::Additions => String::new(),
                None => continue,
            };
            let earlier = slot.copies.as_ref().and_then(|(step, from)| {
                self.done[places[*step]?].0.arguments.pointer(from).cloned()
            });
            // A second file of one kind is another file.
            let kind = slot.kind.as_ref().filter(|kind| !files.contains(kind));
            files.extend(kind);
            let is_new = matches!(slot.part, Part::Name(_) | Part::Path { is_output: true });
            let known = kind.and_then(|it| self.things.get(it)).filter(|_| !is_new).cloned();
            let is_file = matches!(slot.part, Part::Path { .. });
            let new = match (earlier, known) {
                (Some(value), known) if !is_file || known.is_none() => value,
                (_, Some(Thing { value, source, .. })) => {
                    uses.extend(source.map(|it| (it, format!("{ARGUMENTS}{at}"))));
                    value
                }
                _ if slot.is_supplied => return None,
                _ if !slot.takes_marks => continue,
                _ => match (&slot.part, &self.needle) {
                    (Part::Needle, Some(needle)) => needle.clone().into(),
                    _ if freedom == Freedom::None => continue,
                    (Part::Text, _) if freedom <= Freedom::Texts => {
                        format!("{} {}", self.mark(), self.mark()).into()
                    }
                    (Part::Name(_) | Part::Aim(_), _) => format!("{old}{}", self.mark()).into(),
                    (Part::Path { .. }, _) => own_path(&old, &self.mark()).into(),
                    _ => continue,
                },
            };
            crate::values::read::set(&mut call.arguments, at, new);
        }
        Some(Prepared { call, uses })
    }

    fn learn(&mut self, prepared: &Prepared, answer: Answer) {
        let Prepared { call, uses } = prepared;
        let recipe = self.recipes.get(&call.tool).filter(|it| it.role != Role::Read);
        for slot in recipe.iter().flat_map(|it| it.slots()) {
            let Some(value) = call.arguments.pointer(&slot.pointer) else { continue };
            // Tools search and replace in the body, and not in its title or its tags.
            let is_aside = ["title", "name", "/0"].iter().any(|it| slot.pointer.ends_with(it));
            if slot.part == Part::Text && (!is_aside || self.needle.is_none()) {
                let first = value.as_str().and_then(|text| marks_in(text).next());
                self.needle = first.map(str::to_owned).or(self.needle.take());
            }
            let source = uses.iter().find(|it| it.1.strip_prefix(ARGUMENTS) == Some(&slot.pointer));
            let (source, since) = (source.map(|it| it.0.clone()), self.done.len());
            let thing = Thing { value: value.clone(), source, since };
            if let Some(kind) = &slot.kind {
                self.things.entry(kind.clone()).or_insert(thing);
            }
        }
        self.done.push((call.clone(), answer));
    }
}

impl Prepared {
    /// The same call with `value` at `pointer` in its arguments.
    pub(crate) fn with(&self, pointer: &str, value: impl Into<Value>) -> Self {
        let mut changed = self.clone();
        crate::values::read::set(&mut changed.call.arguments, pointer, value.into());
        changed.uses.retain(|(_, at)| at.strip_prefix(ARGUMENTS) != Some(pointer));
        changed
    }

    /// The same call with other arguments, which keep their links wherever they are unchanged.
    pub(crate) fn with_arguments(&self, arguments: Value) -> Self {
        let is_kept = |at: &str| arguments.pointer(at) == self.call.arguments.pointer(at);
        let uses = self.uses.iter().filter(|it| it.1.strip_prefix(ARGUMENTS).is_some_and(is_kept));
        let uses = uses.cloned().collect();
        Self { call: Call { arguments, ..self.call.clone() }, uses }
    }

    /// Sends it without waiting, for calls that are to overlap.
    pub(crate) fn begin(&self, session: &mut Session) -> Id {
        session.using(&self.uses, |it| it.begin("tools/call", self.call.params()))
    }
}

/// A further copy of a sample, or else a name beside `path` that nothing has yet.
fn own_path(path: &str, mark: &str) -> String {
    let (folder, name) = path.rsplit_once('/').unwrap_or((path, ""));
    let (stem, ending) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    format!("{folder}/{}-{mark}{ending}", if stem.starts_with(STEM) { STEM } else { "own" })
}
