//! What the calls on one process have made and changed, and so what a new call depends on.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use super::bind::{Bound, link};
use super::call::Feed;
use super::draft::{is_in_workspace, scalars};
use super::harvest::{Found, Harvest, LONGEST_VALUE};
use super::label::{Kind, Label};
use super::matching::Synonyms;
use super::pool::{Origin, Pool, Thing, ThingId, is_distinctive};
use super::proof;
use super::role::{Profile, Role};
use super::search::is_destructive;
use super::success::Success;
use super::trail::{self, Scale, Trail};
use crate::spec::pointer;
use crate::text::text_of;

const MOST_HOLDERS: usize = 12;
const MOST_SENT: usize = 32;
const MOST_AMBIENT: usize = 8;
const MOST_RECENT: usize = 6;
const MOST_FEEDS: usize = 20_000;
/// What an opener gives is ours to close, whoever owns what was opened.
const HANDLES: &[&str] = &["session", "connection", "transaction", "context", "tab", "cursor"];

#[derive(Default)]
pub(super) struct World {
    pub pool: Pool,
    pub synonyms: Synonyms,
    pub feeds: BTreeSet<Feed>,
    /// How many calls have changed something.
    pub changes: usize,
    /// Calls whose effect no value stands for, such as a login, each with its tool's role.
    ambient: Vec<(String, Role, Trail)>,
    /// The last call that created a thing of each noun.
    created: HashMap<String, Trail>,
    recent: VecDeque<Trail>,
    /// The latest things that await a proof of being ours.
    unproven: VecDeque<ThingId>,
    scale: Scale,
}

impl World {
    pub(super) fn restart(&mut self) {
        self.pool.forget_things();
        (self.ambient, self.created, self.recent) = Default::default();
        self.changes += 1;
    }

    /// The tools whose calls have left the process in a state that others may rely on.
    pub(super) fn ambient_tools(&self) -> impl Iterator<Item = &str> {
        self.ambient.iter().map(|it| it.0.as_str())
    }

    /// Adds the things that a call names by their values alone, as one does that we did not choose.
    pub(super) fn recognise(&self, bound: &mut Bound, profile: &Profile, links: bool) {
        for (at, value) in scalars(&bound.call.arguments).into_iter().take(MOST_SENT) {
            let (want, text) = (Label::at(&at, &profile.holder), text_of(value));
            let linked = bound.call.links.iter().find(|link| link.pointer == at);
            let is_it = |thing: &Thing| match (&thing.origin, linked) {
                (Some(origin), Some(link)) => origin.call == link.from,
                _ if thing.is_own && is_distinctive(&text) => links || thing.origin.is_none(),
                (Some(_), None) if !links => false,
                _ => want.is_key() && thing.labels.contains(&want),
            };
            let is_known = bound.things.iter().any(|it| it.0 == at);
            let found = self.pool.equal_to(value).take(MOST_SENT).find(|(_, thing)| is_it(thing));
            if let Some((id, thing)) = found.filter(|_| !is_known) {
                bound.call.links.extend(linked.is_none().then(|| link(&at, thing)).flatten());
                bound.things.push((at, id));
            }
        }
    }

    /// The calls that must come before this one on a fresh process. It errs towards too many.
    pub(super) fn needs(&self, bound: &Bound, profile: &Profile, was_refused: bool) -> Trail {
        let mut needs = Trail::default();
        let things = || bound.things.iter().filter_map(|(_, id)| self.pool.get(*id));
        things().for_each(|thing| needs.join(&thing.trail));
        if profile.role >= Role::Change {
            things().for_each(|thing| needs.join_if_short(&thing.inner));
        }
        let has_file = scalars(&bound.call.arguments).iter().any(|it| is_in_workspace(it.1));
        let is_adrift = bound.things.is_empty() && !has_file;
        for (tool, role, trail) in &self.ambient {
            let may_need = is_adrift && profile.has_verb && profile.role != Role::Open;
            if *tool != bound.call.tool && (*role == Role::Open || may_need) {
                needs.join_if_short(trail);
            }
        }
        if is_adrift && profile.role > Role::Create {
            let created = profile.nouns.iter().filter_map(|noun| self.created.get(noun));
            created.for_each(|trail| needs.join_if_short(trail));
        }
        if was_refused {
            self.recent.iter().rev().for_each(|trail| needs.join_if_short(trail));
        }
        needs
    }

    /// Gives the nouns that the call has added to the pool.
    pub(super) fn learn(&mut self, success: Success) -> Vec<String> {
        while self.scale.is_full() && self.pool.forget_oldest() {}
        let Success { id, bound, reply, profile, .. } = &success;
        let kept = if self.scale.is_full() { Arc::new(reply.stub()) } else { Arc::clone(reply) };
        let trail = success.needs.clone().then(self.scale.event(*id, bound.call.clone(), kept));
        let first = self.pool.mark();
        let mut holders = Vec::new();
        for (at, id) in &bound.things {
            self.used(at, *id, &success, &trail);
            holders.push(*id);
            holders.extend(self.pool.get(*id).into_iter().flat_map(|thing| &thing.with));
        }
        holders.sort_unstable_by(|a, b| b.cmp(a));
        holders.dedup();
        holders.truncate(MOST_HOLDERS);
        let mut labels = Vec::new();
        if trail.len() <= trail::LONGEST && !self.scale.is_full() {
            self.keep_sent(&success, &trail, &holders, &mut labels);
            self.keep_replied(&success, &trail, &holders, &mut labels);
        }
        match profile.role {
            Role::Read => proof::settle(&mut self.pool, &mut self.unproven, &success),
            _ => self.changed(&success, &trail, &holders, first),
        }
        labels.into_iter().map(|label| label.noun).collect()
    }

    fn used(&mut self, at: &str, id: ThingId, success: &Success, trail: &Trail) {
        let (call, profile) = (&success.bound.call, success.profile);
        let want = Label::at(at, &profile.holder);
        let Some(thing) = self.pool.get_mut(id) else { return };
        if let Some(from) = thing.tool.clone().filter(|from| *from != call.tool) {
            let argument = pointer::split_first(at).unwrap_or_default().0;
            let has_room = self.feeds.len() < MOST_FEEDS;
            self.feeds.extend(has_room.then(|| Feed { from, to: call.tool.clone(), argument }));
        }
        if profile.role != Role::Read {
            thing.trail.join_if_short(trail);
            thing.changes += 1;
        }
        let is_told_to =
            ["action", "operation"].iter().any(|it| is_destructive(&call.arguments[it]));
        let is_its_object = want.noun == profile.noun || profile.noun.is_empty();
        let survives = profile.renames && want.kind == Kind::Id;
        thing.is_ended |=
            (profile.role == Role::Destroy || is_told_to) && is_its_object && !survives;
        let Some(have) = thing.labels.first().cloned().filter(|_| !thing.labels.contains(&want))
        else {
            return;
        };
        if want.kind == Kind::Plain && profile.role == Role::Create {
            // The ends of a new relation are what its other tools will ask for.
            self.pool.file(id, &want, success.tool.map(|tool| (tool, true)));
        } else if self.synonyms.len() < MOST_FEEDS && !is_in_workspace(&thing.value) {
            self.synonyms.entry(want).or_insert(have);
        }
    }

    fn changed(&mut self, success: &Success, trail: &Trail, holders: &[ThingId], first: ThingId) {
        let Success { bound, profile, setting, .. } = success;
        self.changes += 1;
        self.recent.push_back(trail.clone());
        if self.recent.len() > MOST_RECENT {
            self.recent.pop_front();
        }
        for id in holders {
            self.pool.get_mut(*id).into_iter().for_each(|it| it.inner.join_if_short(trail));
        }
        if profile.role <= Role::Create && trail.len() <= trail::LONGEST {
            self.created.insert(profile.noun.clone(), trail.clone());
        }
        // What others name is tracked by its value.
        let is_named = |thing: &Thing| {
            let is_wanted = |it: &Label| it.is_key() && setting.wanted.contains(&it.noun);
            is_in_workspace(&thing.value) || thing.labels.iter().any(is_wanted)
        };
        let is_tracked = (first..self.pool.mark()).filter_map(|id| self.pool.get(id)).any(is_named);
        let is_ambient = match profile.role {
            Role::Open => {
                !is_tracked || bound.call.arguments.as_object().is_some_and(|it| it.is_empty())
            }
            Role::Destroy => false,
            _ => !is_tracked && profile.has_verb && bound.things.is_empty(),
        };
        let is_first = self.ambient.iter().all(|it| it.0 != bound.call.tool);
        if is_ambient && is_first && self.ambient.len() < MOST_AMBIENT {
            self.ambient.push((bound.call.tool.clone(), profile.role, trail.clone()));
        }
    }

    /// Keeps the names and the paths that the client chose.
    fn keep_sent(
        &mut self,
        success: &Success,
        trail: &Trail,
        holders: &[ThingId],
        labels: &mut Vec<Label>,
    ) {
        let Success { bound, profile, .. } = success;
        let mut beside: Vec<(String, ThingId)> = Vec::new();
        for (at, value) in scalars(&bound.call.arguments).into_iter().take(MOST_SENT) {
            let label = Label::at(&at, &profile.holder);
            let (is_fresh, creates) = (bound.fresh.contains(&at), profile.role == Role::Create);
            let is_worth_it = match profile.role {
                _ if bound.things.iter().any(|it| it.0 == at) => false,
                _ if value.as_str().is_some_and(|it| it.is_empty() || it.len() > LONGEST_VALUE) => {
                    false
                }
                Role::Read => false,
                // A destroyer that accepts a made-up name has not made it.
                Role::Destroy => profile.renames && super::label::asks_for_new(&at),
                _ if is_fresh || is_in_workspace(value) => true,
                _ if value.is_number() => creates && label.kind == Kind::Id,
                _ => profile.has_verb && label.is_key() || creates && label.kind == Kind::Plain,
            };
            if !is_worth_it {
                continue;
            }
            let outer = at.rsplit_once('/').unwrap_or_default().0.to_owned();
            let siblings =
                beside.iter().filter(|it| it.0 == outer && !label.is_key()).map(|it| it.1);
            let is_made = is_fresh || creates && label.noun == profile.noun;
            let id = self.pool.insert(Thing {
                value: value.clone(),
                tool: is_made.then(|| bound.call.tool.clone()),
                trail: trail.clone(),
                with: holders.iter().copied().chain(siblings).collect(),
                is_own: is_in_workspace(value) || is_fresh || is_made && label.is_key(),
                ..Thing::default()
            });
            self.pool.file(id, &label, success.tool.filter(|_| is_made).map(|tool| (tool, true)));
            beside.push((outer, id));
            labels.push(label);
        }
    }

    fn keep_replied(
        &mut self,
        success: &Success,
        trail: &Trail,
        holders: &[ThingId],
        labels: &mut Vec<Label>,
    ) {
        let Success { bound, profile, setting, .. } = success;
        let arguments = &bound.call.arguments;
        let fresh = bound.fresh.iter().filter_map(|at| arguments.pointer(at)?.as_str());
        let sent: Vec<_> = fresh.collect();
        let (noun, nouns) = (&*profile.noun, &setting.nouns);
        let harvest = Harvest { noun, nouns, sent: &sent, found: Vec::new(), nodes: 0 };
        let mut all = harvest.read(&success.reply.value["result"]);
        all.extend(
            success.captures.iter().filter_map(|it| Found::named(it, &success.reply.value, noun)),
        );
        let (mut ids, mut has_own_id): (Vec<Option<ThingId>>, _) = (Vec::new(), false);
        for found in all {
            let known = self.known(&found, holders);
            let is_echo = found.label.kind != Kind::Id
                && pointer::strings(arguments).any(|sent| found.value == sent);
            if known.is_some() || is_echo {
                // The same reply may go on to call its number an id.
                if let Some(id) = known.filter(|id| ids.contains(&Some(*id)) && !found.is_bare)
                    && is_created(&found, success, false)
                    && let Some(thing) = self.pool.get_mut(id)
                {
                    thing.awaited_proof = None;
                }
                known.iter().for_each(|id| self.pool.file(*id, &found.label, None));
                labels.extend(known.map(|_| found.label));
                ids.push(known);
                continue;
            }
            let is_own = is_created(&found, success, has_own_id);
            has_own_id |= is_own && found.label.kind == Kind::Id;
            let around = found.with.iter().filter_map(|index| *ids.get(*index)?);
            let mut with: Vec<_> = holders.iter().copied().chain(around).collect();
            with.sort_unstable_by(|a, b| b.cmp(a));
            with.dedup();
            with.truncate(MOST_HOLDERS);
            let Found { value, label, pointer, span, is_listed, is_bare, .. } = found;
            let awaited_proof = (is_own && is_bare).then(|| proof::texts(bound));
            if awaited_proof.is_some() {
                self.unproven.push_front(self.pool.mark());
                self.unproven.truncate(proof::MOST_UNPROVEN);
            }
            let id = self.pool.insert(Thing {
                value,
                tool: Some(bound.call.tool.clone()),
                origin: Some(Origin { call: success.id, pointer, span }),
                trail: trail.clone(),
                with,
                is_own,
                awaited_proof,
                is_part: is_listed,
                ..Thing::default()
            });
            let supplier = success.tool.filter(|_| profile.role != Role::Destroy);
            self.pool.file(id, &label, supplier.map(|tool| (tool, is_own)));
            ids.push(Some(id));
            labels.push(label);
        }
    }

    /// The thing that a reply shows again, if it is one.
    fn known(&self, found: &Found, holders: &[ThingId]) -> Option<ThingId> {
        let is_distinctive = is_distinctive(&text_of(&found.value));
        let is_same = |id: ThingId, thing: &Thing| {
            let is_id = thing.labels.iter().any(|it| it.kind == Kind::Id);
            let is_alike = thing.labels.iter().any(|it| it.noun == found.label.noun);
            // Two tables may each have a column of this name.
            let is_here = holders.is_empty() || thing.with.iter().any(|it| holders.contains(it));
            match is_distinctive && (is_id || thing.is_own) {
                true => true,
                false => is_alike && (is_here || holders.contains(&id) || thing.with.is_empty()),
            }
        };
        let mut equal = self.pool.equal_to(&found.value).take(MOST_SENT);
        equal.find(|(id, thing)| !thing.is_ended && is_same(*id, thing)).map(|it| it.0)
    }
}

/// Whether the call made this. A creator's reply may also show its owner, or all that there is.
fn is_created(found: &Found, success: &Success, has_own_id: bool) -> bool {
    let Success { bound, profile, setting, .. } = success;
    let noun = &found.label.noun;
    let has_file = || scalars(&bound.call.arguments).iter().any(|it| is_in_workspace(it.1));
    let creates = match profile.role {
        Role::Create => true,
        Role::Open => HANDLES.contains(&noun.as_str()) || has_file(),
        Role::Change => found.echoes && bound.things.is_empty(),
        Role::Read | Role::Destroy => false,
    };
    let is_sent = |arguments: &Value| {
        let mut names = arguments.as_object().into_iter().flatten();
        names.any(|(name, it)| it.is_array() && Label::of(name, "").noun == *noun)
    };
    let is_its_noun = *noun == profile.noun || HANDLES.contains(&noun.as_str());
    // `remember` may return a `memory_id`, but the `user_id` from `create_issue` is no issue.
    let is_only_id = !has_own_id
        && found.label.kind == Kind::Id
        && !(setting.wanted.contains(&profile.noun) || found.is_listed)
        && (profile.noun.is_empty() || profile.role == Role::Open);
    let is_told_apart = !found.is_listed || found.echoes;
    creates
        && (found.label.is_key() || found.label.kind == Kind::Path)
        && is_told_apart
        && (is_its_noun || is_sent(&bound.call.arguments) || is_only_id)
}
