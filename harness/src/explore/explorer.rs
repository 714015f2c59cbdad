//! The explorer as its drivers see it.

use std::collections::VecDeque;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::Value;

use super::agenda::{Agenda, Job};
use super::bind::Bound;
use super::call::{Call, CallId, Feed, Outcome, Sequence, Tally};
use super::draft::Drafter;
use super::planner::{Planned, Planner};
use super::role::{Profile, Role};
use super::study::Study;
use super::subject::{Offer, Setting, Subject};
use super::success::Success;
use super::trail::Trail;
use super::world::World;
use crate::judge::Message;
use crate::values::generate::Generator;

const MOST_SUGGESTIONS: usize = 8;
const MOST_UNOBSERVED: usize = 128;
const LONGEST_ACCOUNT: usize = 1000;
/// So that the names which two seeds make up differ.
const SERIALS: u64 = 4096;

pub(crate) struct Explorer<'a> {
    planner: Planner<'a>,
    setting: Arc<Setting>,
    /// The calls that were given out and not yet observed.
    planned: VecDeque<Planned>,
    /// The call that was last observed, and what it depended on.
    observed: Option<(Call, Trail)>,
    calls: usize,
}

impl<'a> Explorer<'a> {
    pub(crate) fn new(offers: Vec<Offer<'a>>, seed: u64) -> Self {
        let setting = Arc::new(Setting::of(offers.iter().map(|offer| offer.tool)));
        let study = |offer| Study::new(Subject::new(offer, Arc::clone(&setting)));
        let studies: Vec<_> = offers.into_iter().map(study).collect();
        let mut rng = Rng::with_seed(seed);
        let planner = Planner {
            by_name: studies.iter().enumerate().map(|(at, it)| (it.subject.name(), at)).collect(),
            studies,
            world: World::default(),
            agenda: Agenda::default(),
            generator: Generator::new(seed),
            serial: rng.u64(..SERIALS),
            rng,
            focus: None,
        };
        Self { planner, setting, planned: VecDeque::new(), observed: None, calls: 0 }
    }

    /// Tells it what the server says of itself, and which of the user's samples each workspace has.
    pub(crate) fn knowing(mut self, server: &str, files: &[String]) -> Self {
        let account: String = server.chars().take(LONGEST_ACCOUNT).collect();
        let server = format!("{account} {}", self.setting.server);
        self.setting =
            Arc::new(Setting { server, files: files.to_vec(), ..(*self.setting).clone() });
        for study in &mut self.planner.studies {
            study.subject.setting = Arc::clone(&self.setting);
        }
        self
    }

    /// The most useful call, or `None` when nothing more is likely to be reached. It chooses
    /// best if each call is observed before the next is asked for.
    pub(crate) fn next(&mut self) -> Option<Call> {
        let planned = self.planner.next()?;
        let call = planned.bound.call.clone();
        self.planned.push_front(planned);
        self.planned.truncate(MOST_UNOBSERVED);
        self.observed = None;
        Some(call)
    }

    /// For a long run: what `next` gives, and after that valid calls from all over each schema's
    /// range that still use live values. `None` if no tool may be called any more.
    pub(crate) fn next_varied(&mut self) -> Option<Call> {
        let count = self.planner.studies.len();
        let start = self.planner.rng.usize(..count.max(1));
        // A sweep undoes the work of many calls, so it seldom gets a turn of its own.
        let may_sweep = self.planner.rng.u8(..16) == 0;
        for turn in 0..2 * count {
            if let Some(call) = self.next() {
                return Some(call);
            }
            let tool = (start + turn) % count;
            let study = &self.planner.studies[tool];
            if study.may_be_called() && (may_sweep || turn >= count || !study.subject.sweeps()) {
                self.planner.vary(tool);
            }
        }
        self.next()
    }

    /// Learns from a call on the current process, whoever chose it. The reply has `{workspace}` in
    /// place of that folder's path.
    pub(crate) fn observe(&mut self, call: Call, reply: Option<Arc<Message>>) -> (CallId, Outcome) {
        self.observe_captures(call, reply, &[])
    }

    /// Like [`Self::observe`], for a reply in which the user has named values, each with its pointer.
    pub(crate) fn observe_captures(
        &mut self,
        call: Call,
        reply: Option<Arc<Message>>,
        captures: &[(String, String)],
    ) -> (CallId, Outcome) {
        let (id, profile) = (self.calls, self.profile(&call.tool));
        self.calls += 1;
        let (bound, needs) = self.place(&call, &profile);
        let planned = self.planned.iter().position(|it| it.bound.call == call);
        let planned = planned.and_then(|index| self.planned.remove(index));
        self.observed = Some((call, needs.clone()));
        let refusal = reply.as_ref().and_then(|reply| reply.tool_refusal());
        let outcome = match (&reply, &refusal) {
            (None, _) => Outcome::Unfinished,
            (_, Some(_)) => Outcome::Refused,
            (_, None) => Outcome::Worked,
        };

        let Planner { studies, by_name, world, agenda, .. } = &mut self.planner;
        let tool = by_name.get(&*bound.call.tool).copied();
        if let Some(study) = tool.map(|tool| &mut studies[tool]) {
            let Study { subject, search, .. } = study;
            let (sent, is_retry) =
                (&bound.call.arguments, planned.as_ref().is_some_and(|it| it.is_retry));
            let drafter = Drafter { subject, pool: &world.pool, synonyms: &world.synonyms };
            let draft = planned.map(|it| it.draft);
            match (outcome, &refusal) {
                (Outcome::Worked, _) => {
                    let draft = draft
                        .or_else(|| search.working.is_none().then(|| drafter.draft(sent.clone())));
                    search.worked(subject, draft.as_ref(), sent);
                    study.worked_at = if study.has_worked() { study.worked_at } else { id };
                    study.follows_others |= is_retry && bound.things.is_empty();
                    study.tally.succeeded += 1;
                }
                (_, Some(refusal)) => search.refused(subject, draft.as_ref(), sent, refusal),
                (_, None) => {
                    draft.iter().for_each(|draft| search.release(draft));
                    study.unfinished += 1;
                }
            }
            study.tally.calls += 1;
            study.changes_seen = world.changes;
        }
        drop(refusal);
        let Some(reply) = reply.filter(|_| outcome == Outcome::Worked) else {
            return (id, outcome);
        };

        if let Some(tool) = tool.filter(|_| profile.role != Role::Read) {
            let things = bound.things.iter().filter_map(|it| world.pool.get(it.1));
            let holders =
                things.clone().flat_map(|it| &it.with).filter_map(|id| world.pool.get(*id));
            let nouns = things.chain(holders).filter_map(|it| Some(&it.labels.first()?.noun));
            nouns.chain([&profile.noun]).for_each(|noun| agenda.note_changer(noun, tool));
        }
        let setting = &self.setting;
        let nouns = world.learn(Success {
            id,
            bound,
            reply,
            captures,
            needs,
            tool,
            profile: &profile,
            setting,
        });
        nouns.iter().for_each(|noun| agenda.wake(noun));
        if tool.is_some_and(|tool| studies[tool].subject.sweeps()) {
            self.restart();
        }
        (id, outcome)
    }

    /// Takes arguments that worked elsewhere, as in a recording, as something to try. Their ids
    /// give way to live ones.
    pub(crate) fn suggest(&mut self, tool: &str, arguments: Value) {
        if let Some(study) =
            self.study_mut(tool).filter(|it| it.suggestions.len() < MOST_SUGGESTIONS)
        {
            study.suggestions.insert(0, arguments);
        }
    }

    /// From now on the tool is not called once it has worked, and only twice in all if it has not.
    pub(crate) fn limit(&mut self, tool: &str) {
        self.study_mut(tool).into_iter().for_each(|study| study.subject.offer.is_limited = true);
    }

    /// The process and its workspace were replaced, so what the calls created is gone.
    pub(crate) fn restart(&mut self) {
        let Planner { studies, by_name, world, agenda, .. } = &mut self.planner;
        let tools = world.ambient_tools().filter_map(|name| by_name.get(name).copied());
        let openers = tools.filter(|tool| studies[*tool].subject.profile.role == Role::Open);
        agenda.reopening.extend(openers.map(|tool| Job::Repeat { tool, goal: None, depth: 0 }));
        world.restart();
        self.planned.clear();
    }

    /// `call` after the calls that it depends on. It is one that could be made now, or the last that
    /// was observed.
    pub(crate) fn sequence(&self, call: &Call) -> Sequence {
        match &self.observed {
            Some((last, needs)) if last == call => needs.sequence(call),
            _ => {
                let (bound, needs) = self.place(call, &self.profile(&call.tool));
                needs.sequence(&bound.call)
            }
        }
    }

    pub(crate) fn tally(&self, tool: &str) -> Tally {
        let Some(study) = self.study(tool) else { return Tally::default() };

        let spared = study.tally.spared.clone().filter(|_| !study.has_worked());
        Tally { spared, ..study.tally }
    }

    pub(crate) fn feeds(&self) -> Vec<Feed> {
        self.planner.world.feeds.iter().cloned().collect()
    }

    /// The things that a call names, and the calls that it depends on.
    fn place(&self, call: &Call, profile: &Profile) -> (Bound, Trail) {
        let planned = self.planned.iter().find(|it| it.bound.call == *call);
        let unplanned = || Bound { call: call.clone(), ..Bound::default() };
        let mut bound = planned.map_or_else(unplanned, |it| it.bound.clone());
        let world = &self.planner.world;
        world.recognise(&mut bound, profile, planned.is_none());
        let follows_others = planned.is_some_and(|it| it.is_retry) && bound.things.is_empty()
            || self.study(&call.tool).is_some_and(|it| it.follows_others);
        let needs = world.needs(&bound, profile, follows_others);
        (bound, needs)
    }

    fn profile(&self, tool: &str) -> Profile {
        let unlisted = || Profile::named(tool, "", &self.setting.wanted);
        self.study(tool).map_or_else(unlisted, |study| study.subject.profile.clone())
    }

    fn study(&self, tool: &str) -> Option<&Study<'a>> {
        self.planner.studies.get(*self.planner.by_name.get(tool)?)
    }

    fn study_mut(&mut self, tool: &str) -> Option<&mut Study<'a>> {
        self.planner.studies.get_mut(*self.planner.by_name.get(tool)?)
    }
}
