//! The order of work: which tool is next, and what must be called to prepare for it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, VecDeque};

use super::draft::Draft;
use super::label::words;
use super::role::Role;
use super::study::Study;
use crate::values::read::{Hint, tools_named};

const MOST_HELPERS: usize = 5;
const MOST_USERS: usize = 24;
const COVERING_CALLS: usize = 12;

#[derive(Clone, Debug)]
pub(super) enum Job {
    /// The user's example of this index.
    Example {
        tool: usize,
        index: usize,
    },
    /// Up to `tries` new drafts, until one works.
    Reach {
        tool: usize,
        tries: usize,
    },
    /// Its nearest miss again, since other calls have changed something.
    Retry {
        tool: usize,
    },
    /// A draft that worked, for the sake of what it makes. It lapses once `goal` has worked.
    Repeat {
        tool: usize,
        goal: Option<usize>,
        depth: usize,
    },
    /// A draft whose things have been seen to.
    Send {
        tool: usize,
        draft: Draft,
        is_retry: bool,
    },
    Cover {
        tool: usize,
        tries: usize,
    },
    /// Takes fresh things through other tools' calls, and tries this one after each.
    Rehearse {
        tool: usize,
        creates: bool,
    },
    /// Whether the things that are made from now on come before all others.
    Focus(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// Lists what was there before, so that it is never taken for our own.
    Survey,
    First,
    /// Reads again, since an id may show only in a listing.
    Look,
    Second,
    Destroy,
    Rehearse,
    Last,
    Cover,
    Sweep,
}

/// A tool that a rehearsal made work may be the step that another needs, so there are several.
const STAGES: [Stage; 11] = {
    use Stage::*;
    [Survey, First, Look, Second, Destroy, Rehearse, Rehearse, Rehearse, Last, Cover, Sweep]
};

#[derive(Default)]
pub(super) struct Agenda {
    pub jobs: VecDeque<Job>,
    /// Calls that make a new process ready, which are made only if other calls follow.
    pub reopening: Vec<Job>,
    stages_begun: usize,
    /// The tools that have yet to get their first tries, by role.
    ready: BTreeSet<(Role, usize)>,
    waiting: BTreeSet<(Role, usize)>,
    waiting_for: HashMap<String, Vec<(Role, usize)>>,
    /// For each noun, the tools that have changed such a thing or what belongs to one.
    changers: HashMap<String, Vec<usize>>,
}

/// What comes next.
pub(super) enum Turn {
    Job(Job),
    /// The first tries of a tool, which may wait if what it needs is not known yet.
    First {
        tool: usize,
        may_wait: bool,
    },
}

impl Agenda {
    pub(super) fn next(&mut self, studies: &[Study]) -> Option<Turn> {
        loop {
            if let Some(job) = self.jobs.pop_front() {
                return Some(Turn::Job(job));
            }
            if let Some((_, tool)) = self.ready.pop_first() {
                return Some(Turn::First { tool, may_wait: true });
            }
            // Nothing made what they wait for. A setter may make it, so readers go last.
            let writer = self.waiting.first().filter(|it| it.0 < Role::Read);
            let writer = writer.or_else(|| self.waiting.range((Role::Change, 0)..).next());
            if let Some(entry) = writer.or(self.waiting.first()).copied() {
                self.waiting.remove(&entry);
                return Some(Turn::First { tool: entry.1, may_wait: false });
            }
            let stage = *STAGES.get(self.stages_begun)?;
            self.stages_begun += 1;
            self.begin(stage, studies);
        }
    }

    /// Puts jobs before all others.
    pub(super) fn first(&mut self, jobs: Vec<Job>) {
        jobs.into_iter().rev().for_each(|job| self.jobs.push_front(job));
    }

    pub(super) fn wait(&mut self, role: Role, tool: usize, noun: String) {
        self.waiting.insert((role, tool));
        self.waiting_for.entry(noun).or_default().push((role, tool));
    }

    pub(super) fn wake(&mut self, noun: &str) {
        let woken = self.waiting_for.remove(noun).into_iter().flatten();
        self.ready.extend(woken.filter(|entry| self.waiting.remove(entry)));
    }

    pub(super) fn note_changer(&mut self, noun: &str, tool: usize) {
        let changers = self.changers.entry(noun.to_owned()).or_default();
        if changers.len() < MOST_USERS && !changers.contains(&tool) {
            changers.push(tool);
        }
    }

    fn begin(&mut self, stage: Stage, studies: &[Study]) {
        let role = |tool: usize| studies[tool].subject.profile.role;
        let mut tools = Vec::from_iter(0..studies.len());
        // What belongs to something else is destroyed before that is.
        let depth = |tool: usize| (stage == Stage::Destroy).then(|| studies[tool].subject.depth());
        tools.sort_by_cached_key(|tool| (role(*tool), Reverse(depth(*tool))));
        let is_stuck = |it: &Study| it.is_unreached() && it.tally.calls > 0;
        let is_any_stuck = studies.iter().any(is_stuck);
        for tool in tools {
            let (study, role) = (&studies[tool], role(tool));
            let (sweeps, is_stuck) = (study.subject.sweeps(), is_stuck(study));
            let first_tries = || first_tries(study, tool);
            let jobs = match stage {
                Stage::Survey if study.subject.surveys() => first_tries(),
                Stage::First if role != Role::Destroy => {
                    self.ready.insert((role, tool));
                    continue;
                }
                Stage::Look if role == Role::Read && is_any_stuck => {
                    vec![Job::Repeat { tool, goal: None, depth: 0 }]
                }
                Stage::Second if is_stuck => {
                    vec![Job::Retry { tool }, Job::Reach { tool, tries: 3 }]
                }
                Stage::Destroy if role == Role::Destroy && !sweeps => first_tries(),
                Stage::Rehearse if is_stuck => {
                    [false, true].map(|creates| Job::Rehearse { tool, creates }).into()
                }
                Stage::Last if !sweeps => vec![Job::Reach { tool, tries: 10 }],
                Stage::Cover if !sweeps => vec![Job::Cover { tool, tries: COVERING_CALLS }],
                Stage::Sweep if sweeps => first_tries(),
                _ => continue,
            };
            self.jobs.extend(jobs);
        }
    }

    /// The tools whose calls might put things in the state that `tool` asks for, in the order in
    /// which they first worked. `None` if its refusal is about its arguments.
    pub(super) fn helpers(
        &self,
        studies: &[Study],
        by_name: &HashMap<&str, usize>,
        tool: usize,
        creates: bool,
    ) -> Option<Vec<usize>> {
        let (subject, lead) = (&studies[tool].subject, studies[tool].search.leads.last()?);
        let text = format!("{} {}", lead.refusal, subject.description());
        let tokens = text.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it));
        let names = tokens.filter_map(|token| Some(*by_name.get_key_value(token)?.0));
        let named: Vec<_> =
            tools_named(&text, names.take(MOST_USERS)).iter().map(|it| by_name[it]).collect();
        if named.is_empty() && lead.hints.iter().any(|it| matches!(it, Hint::Missing { .. })) {
            return None;
        }
        let said =
            [words(&lead.refusal), words(subject.description()), words(subject.name())].concat();
        let relevance = |helper: usize| {
            let is_said =
                |word: &&String| word.len() > 2 && said.iter().any(|it| it.contains(*word));
            let name = words(studies[helper].subject.name());
            name.iter().filter(is_said).count() * 12 / name.len().max(1)
                + 20 * usize::from(named.contains(&helper))
        };
        let nouns = lead.draft.labels().map(|label| &label.noun).chain(&subject.profile.nouns);
        let changers = nouns.filter_map(|noun| self.changers.get(noun)).flatten();
        let all: BTreeSet<_> = changers.chain(&named).copied().collect();
        let role = |helper: usize| studies[helper].subject.profile.role;
        let mut helpers = Vec::from_iter(all);
        helpers.retain(|it| *it != tool && studies[*it].search.working.is_some());
        let is_crowded = helpers.len() > MOST_HELPERS;
        helpers.retain(|it| !is_crowded || relevance(*it) > 0);
        // One more child may be what is missing, or what is in the way, so each is tried.
        let adds = |helper: &usize| role(*helper) <= Role::Create;
        if creates && !helpers.iter().any(adds) {
            return None;
        }
        helpers.retain(|it| creates || !adds(it));
        helpers.sort_by_cached_key(|it| Reverse(relevance(*it)));
        helpers.truncate(MOST_HELPERS);
        helpers.sort_by_key(|it| (role(*it), studies[*it].worked_at));
        Some(helpers)
    }
}

pub(super) fn first_tries(study: &Study, tool: usize) -> Vec<Job> {
    let examples =
        (0..study.subject.offer.examples.len()).map(|index| Job::Example { tool, index });
    let is_due = |_: &Job| study.tally.calls == 0 || !study.subject.surveys();
    examples.chain([Job::Reach { tool, tries: 3 }]).filter(is_due).collect()
}
