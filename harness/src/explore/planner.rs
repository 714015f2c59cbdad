//! Works through the agenda until it comes to a call.

use std::collections::HashMap;

use fastrand::Rng;

use super::agenda::{Agenda, Job, Turn, first_tries};
use super::bind::{Binder, Bound, Unbound};
use super::call::Call;
use super::draft::{Draft, Drafter, Wish};
use super::label::Label;
use super::pool::{Thing, ThingId};
use super::role::Role;
use super::study::Study;
use super::world::World;
use crate::spec::pointer::child;
use crate::values::generate::Generator;

/// A thing that has been changed this often is replaced, so that sequences stay short and the
/// changes do not spoil it for the next tool.
const WORN: usize = 6;
const DEEPEST_SUPPLY: usize = 16;
/// After this many refusals that tell nothing new, a tool is given up.
const MOST_STALE: usize = 10;

/// A call that is about to be made.
pub(super) struct Planned {
    pub bound: Bound,
    pub draft: Draft,
    /// It was refused before, so if it works now, that is thanks to the calls in between.
    pub is_retry: bool,
}

pub(super) struct Planner<'a> {
    pub studies: Vec<Study<'a>>,
    pub by_name: HashMap<&'a str, usize>,
    pub world: World,
    pub agenda: Agenda,
    pub generator: Generator,
    pub rng: Rng,
    pub serial: u64,
    pub focus: Option<ThingId>,
}

impl Planner<'_> {
    pub(super) fn next(&mut self) -> Option<Planned> {
        loop {
            match self.agenda.next(&self.studies)? {
                Turn::First { tool, may_wait } => self.begin(tool, may_wait),
                Turn::Job(job) => {
                    if let Some(planned) = self.work(job) {
                        return Some(planned);
                    }
                }
            }
        }
    }

    fn drafter(&self, tool: usize) -> Drafter<'_> {
        let World { pool, synonyms, .. } = &self.world;
        Drafter { subject: &self.studies[tool].subject, pool, synonyms }
    }

    fn prepare(&mut self, tool: usize) {
        let Study { subject, search, .. } = &mut self.studies[tool];
        search.prepare(subject, &mut self.generator);
    }

    fn begin(&mut self, tool: usize, may_wait: bool) {
        self.prepare(tool);
        let (study, drafter) = (&self.studies[tool], self.drafter(tool));
        let may_wait = may_wait && study.subject.offer.examples.is_empty();
        let first = may_wait.then(|| study.search.first(drafter)).flatten();
        match first.and_then(|draft| drafter.awaited(&draft)) {
            Some(noun) => self.agenda.wait(study.subject.profile.role, tool, noun),
            None => self.agenda.first(first_tries(study, tool)),
        }
    }

    fn work(&mut self, job: Job) -> Option<Planned> {
        match job {
            Job::Example { tool, index } => {
                let study = Some(&self.studies[tool]).filter(|it| it.may_be_called())?;
                let draft = Draft::of(study.subject.offer.examples[index].clone());
                let call = Call::new(study.subject.name(), draft.literals.clone());
                self.studies[tool].search.claim(&draft);
                return Some(Planned {
                    bound: Bound { call, ..Bound::default() },
                    draft,
                    is_retry: false,
                });
            }
            Job::Send { tool, draft, is_retry } => return self.send(tool, draft, is_retry),
            Job::Reach { tries: 0, .. } | Job::Cover { tries: 0, .. } => {}
            Job::Reach { tool, tries } => {
                let study = &self.studies[tool];
                if study.is_unreached() && study.search.stale < MOST_STALE {
                    self.reach(tool, tries)?;
                }
            }
            Job::Retry { tool } => {
                let study = &self.studies[tool];
                if study.is_unreached() && study.changes_seen < self.world.changes {
                    let draft = study.search.leads.last()?.draft.clone();
                    self.supply(tool, draft, true, 0);
                }
            }
            Job::Repeat { tool, goal, depth } => {
                let draft = self.studies[tool].search.working.clone()?;
                if goal.is_none_or(|goal| self.studies[goal].is_unreached()) {
                    self.supply(tool, draft, false, depth);
                }
            }
            Job::Cover { tool, tries } => self.cover(tool, tries)?,
            Job::Rehearse { tool, creates } => self.rehearse(tool, creates)?,
            Job::Focus(is_on) => self.focus = is_on.then(|| self.world.pool.mark()),
        }
        None
    }

    fn reach(&mut self, tool: usize, tries: usize) -> Option<()> {
        self.prepare(tool);
        let suggested = self.studies[tool].suggestions.pop();
        let (search, drafter) = (&self.studies[tool].search, self.drafter(tool));
        let draft =
            suggested.map(|it| drafter.draft(it)).or_else(|| search.towards_success(drafter))?;
        if self.studies[tool].search.claim(&draft) || !self.studies[tool].suggestions.is_empty() {
            // A draft that cannot be bound costs no try.
            let is_free = self.bind(tool, &draft).is_err();
            self.agenda.first(vec![Job::Reach { tool, tries: tries - usize::from(!is_free) }]);
            self.studies[tool].search.stale +=
                usize::from(is_free && self.studies[tool].tally.calls == 0);
            self.supply(tool, draft, false, 0);
        }
        Some(())
    }

    fn cover(&mut self, tool: usize, tries: usize) -> Option<()> {
        let study = Some(&self.studies[tool]).filter(|it| it.may_be_called())?;
        // An option such as `all` or `cascade` may take a destroyer beyond its aim.
        if study.subject.is_guarded() && study.subject.profile.role == Role::Destroy {
            return None;
        }
        self.prepare(tool);
        let draft = self.studies[tool].search.towards_cover(self.drafter(tool))?;
        if self.studies[tool].search.claim(&draft) {
            self.agenda.first(vec![Job::Cover { tool, tries: tries - 1 }]);
            self.supply(tool, draft, false, 0);
        }
        Some(())
    }

    fn rehearse(&mut self, tool: usize, creates: bool) -> Option<()> {
        let study = Some(&self.studies[tool]).filter(|it| it.is_unreached())?;
        let mut helpers = self.agenda.helpers(&self.studies, &self.by_name, tool, creates)?;
        let labels = study.search.leads.last()?.draft.labels();
        let mut makers: Vec<_> =
            labels.filter_map(|it| self.supplier(it, tool)).filter(|it| it.1).collect();
        makers.sort_by_key(|(maker, _)| self.studies[*maker].worked_at);
        makers.dedup();
        helpers.retain(|helper| makers.iter().all(|it| it.0 != *helper));
        let mut so_far = self.studies[tool].rehearsed.iter().flatten();
        if so_far.any(|earlier| helpers.iter().all(|it| earlier.contains(it))) {
            return None;
        }
        self.studies[tool].rehearsed[usize::from(creates)] = Some(helpers.clone());
        let repeat = |helper| Job::Repeat { tool: helper, goal: Some(tool), depth: 0 };
        let mut jobs = vec![Job::Focus(true)];
        jobs.extend(makers.iter().map(|it| repeat(it.0)));
        jobs.extend((!creates && !makers.is_empty()).then_some(Job::Retry { tool }));
        jobs.extend(helpers.into_iter().flat_map(|helper| [repeat(helper), Job::Retry { tool }]));
        jobs.push(Job::Focus(false));
        self.agenda.first(jobs);
        Some(())
    }

    fn supplier(&self, label: &Label, user: usize) -> Option<(usize, bool)> {
        self.world.pool.shelf(label)?.supplier.filter(|(tool, _)| *tool != user)
    }

    /// Queues a draft, after the calls that make whatever it needs and the pool no longer has.
    fn supply(&mut self, tool: usize, draft: Draft, is_retry: bool, depth: usize) {
        let (pool, subject) = (&self.world.pool, &self.studies[tool].subject);
        let mut suppliers = Vec::new();
        let worn = match self.studies[tool].search.wants_unused {
            true => 1,
            // A new thing would have nothing at that position.
            false if subject.has_position() => usize::MAX,
            false => WORN,
        };
        for label in draft.labels().filter(|_| depth < DEEPEST_SUPPLY && self.focus.is_none()) {
            let Some((supplier, creates)) = self.supplier(label, tool) else { continue };
            let mut live = pool.labelled(label).filter(|(_, thing)| !pool.is_gone(thing));
            // Both ends of a relation want a thing of their own.
            let count = draft.labels().filter(|other| *other == label).count();
            let is_usable =
                |it: &Thing| !creates || it.changes < worn && (it.is_own || !subject.is_guarded());
            let is_stocked = live.next().is_some_and(|it| is_usable(it.1))
                && (count < 2 || !creates || live.next().is_some());
            if !is_stocked && !suppliers.contains(&supplier) {
                suppliers.push(supplier);
            }
        }
        suppliers.sort_by_key(|supplier| self.studies[*supplier].worked_at);
        // What supplies a thing worked before any tool that needs one, which rules out circles.
        let is_earlier =
            |it: &usize| depth == 0 || self.studies[*it].worked_at < self.studies[tool].worked_at;
        let repeats = suppliers.into_iter().filter(is_earlier);
        let mut jobs: Vec<_> =
            repeats.map(|tool| Job::Repeat { tool, goal: None, depth: depth + 1 }).collect();
        jobs.splice(..0, std::mem::take(&mut self.agenda.reopening));
        jobs.push(Job::Send { tool, draft, is_retry });
        self.agenda.first(jobs);
    }

    fn bind(&mut self, tool: usize, draft: &Draft) -> Result<Bound, Unbound> {
        let World { pool, synonyms, .. } = &self.world;
        let drafter = Drafter { subject: &self.studies[tool].subject, pool, synonyms };
        Binder { drafter, serial: &mut self.serial, focus: self.focus }.bind(draft)
    }

    fn send(&mut self, tool: usize, draft: Draft, is_retry: bool) -> Option<Planned> {
        if !self.studies[tool].may_be_called() {
            return None;
        }
        match self.bind(tool, &draft) {
            Ok(bound) => return Some(Planned { bound, draft, is_retry }),
            Err(Unbound::Spared(argument)) => {
                _ = self.studies[tool].tally.spared.get_or_insert(argument)
            }
            Err(Unbound::Lacking) => {}
        }
        None
    }

    /// Queues a call from anywhere in a schema's range. Most of its arguments stay as they were in a
    /// call that worked, so that it gets past the tool's first checks.
    pub(super) fn vary(&mut self, tool: usize) -> Option<()> {
        self.prepare(tool);
        let subject = &self.studies[tool].subject;
        let search = &self.studies[tool].search;
        let nearest = search.working.clone().or_else(|| Some(search.leads.last()?.draft.clone()));
        let mut draft = nearest.or_else(|| search.first(self.drafter(tool)))?;
        let keeps_aim = subject.is_guarded() && subject.profile.role == Role::Destroy;
        let schema = subject.offer.tool.input_schema().filter(|_| !keeps_aim);
        if let Some(varied) =
            schema.and_then(|it| self.generator.for_tool(subject.name()).varied(it))
        {
            let mut other = self.drafter(tool).draft(varied);
            other.wishes.retain(|_, wish| *wish != Wish::Fresh);
            let (share, old) = (self.rng.u8(1..=8), draft.clone());
            let names =
                Vec::from_iter(other.literals.as_object().into_iter().flat_map(|it| it.keys()));
            // The call that worked has been made often enough.
            let surely = self.rng.choice(&names).copied();
            for name in names {
                let at = child("", name);
                let is_aim = old.wishes.contains_key(&at)
                    || old.literals[name].as_str().is_some_and(|it| it.starts_with('{'));
                if self.rng.u8(..if is_aim { 48 } else { 8 }) < share
                    || !is_aim && surely == Some(name)
                {
                    // Now and then, an id that names nothing.
                    let is_bare = is_aim && self.rng.bool();
                    draft.copy(
                        &if is_bare { Draft::of(other.literals.clone()) } else { other.clone() },
                        &at,
                    );
                }
            }
            if schema.is_some_and(|it| !it.accepts(&draft.literals)) {
                draft = other;
            }
        }
        // Not always the newest thing, and so at times one that has ended.
        if let Some(Wish::Pooled { label, skip }) = draft.wishes.values_mut().next_back() {
            let count = self.world.pool.labelled(label).count().max(1);
            *skip = if self.rng.u8(..4) == 0 { self.rng.usize(..count) } else { 0 };
        }
        self.supply(tool, draft, false, 0);
        Some(())
    }
}
