//! Keeps the cases that reached new lines of the author's code.
//!
//! The agent says only that a whole window did. The credit goes to the cases that hold a constant
//! which has just stopped guarding unreached lines, and to those whose replies have a new word.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use super::budget::JobBudget;
use super::case::{Call, Case, CaseStep};
use super::chain::unfolded;
use super::corpus::{Corpus, Exchange};
use super::dictionary::{self, Dictionary};
use crate::judge::Message;
use crate::probe::{Plan, binding};
use crate::session::Session;
use crate::spec::pointer;

/// The server waits while the agent is asked, so that gets this fraction of a timed run at most.
const ASKING_SHARE: u32 = 20;
const MOST_KEPT: usize = 256;
pub(super) const MOST_STEPS: usize = 16;
/// How many of the latest cases may get the credit for new lines, and how many do.
const MOST_RECENT: usize = 512;
const MOST_CREDITED: usize = 6;
/// How much of a reply is read for new words, and how many are remembered for a tool.
const READ_LENGTH: usize = 160;
const MOST_WORDS: usize = 512;

pub(super) struct Feedback<'a> {
    plan: &'a Plan,
    corpus: Option<&'a Corpus>,
    /// Whether the agent is asked at all.
    is_guided: bool,
    pub dictionary: Dictionary,
    /// Oldest first. Each brings all that it depends on.
    pub kept: Vec<Case>,
    /// How many source files the dictionary was made from.
    files: usize,
    words: HashMap<String, HashSet<String>>,
    /// What the cases in flight have drawn, by their addresses.
    drawn: HashMap<usize, Drawn>,
    /// The cases since the agent was last asked.
    recent: VecDeque<(Case, Drawn)>,
    /// How long asking has taken in this campaign. `None` until its opening is over.
    spent: Option<Duration>,
}

#[derive(Default)]
struct Drawn {
    has_new_word: bool,
    has_worked: bool,
    /// Of a case from a recording, which alone does not bring the replies that it takes values from.
    exchanges: Vec<Exchange>,
}

impl<'a> Feedback<'a> {
    pub(super) fn new(plan: &'a Plan, corpus: Option<&'a Corpus>, is_guided: bool) -> Self {
        Self {
            plan,
            corpus,
            is_guided,
            dictionary: Dictionary::default(),
            kept: Vec::new(),
            files: 0,
            words: HashMap::new(),
            drawn: HashMap::new(),
            recent: VecDeque::new(),
            spent: None,
        }
    }

    pub(super) fn begin_campaign(&mut self) {
        self.recent.clear();
        self.spent = None;
    }

    /// Takes in the last reply to a call of `case`, from a process in `workspace`.
    pub(super) fn hear(
        &mut self,
        case: &[CaseStep],
        call: &Call,
        reply: &Message,
        workspace: &str,
    ) {
        let has_source = self.files > 0 || self.is_guided && self.spent.is_none();
        let Some(tool) = call.operation.tool().filter(|_| has_source || self.corpus.is_some())
        else {
            return;
        };
        let drawn = self.drawn.entry(case.as_ptr().addr()).or_default();
        let known = self.words.entry(tool.to_owned()).or_default();
        drawn.has_new_word |= has_source && learn_words(known, call, reply);
        if self.corpus.is_some() {
            drawn.has_worked = reply.tool_refusal().is_none();
            if call.explored.is_none() {
                let is_source = !call.captures.is_empty();
                let reply = is_source.then(|| binding::portable(reply.clone(), workspace).into());
                drawn.exchanges.push(Exchange { call: call.clone(), reply });
            }
        }
    }

    /// Comes after each window. Says whether the dictionary or the kept cases have changed.
    pub(super) fn review(
        &mut self,
        window: &[Case],
        session: &Session,
        budget: &JobBudget,
        is_opening: bool,
    ) -> bool {
        let mut all = std::mem::take(&mut self.drawn);
        for case in window {
            let Some(drawn) = all.remove(&case.as_ptr().addr()) else { continue };
            // The first call that works for a tool has reached its code, whoever else was there before.
            if let Some(corpus) =
                self.corpus.filter(|it| drawn.has_worked && it.lacks(self.plan, case))
                && let Some(whole) = repeatable(case)
            {
                corpus.add(self.plan, session, &whole, &drawn.exchanges);
            }
            if self.files > 0 && !is_opening {
                self.recent.push_back((case.clone(), drawn));
            }
        }
        self.recent.drain(..self.recent.len().saturating_sub(MOST_RECENT));

        let is_affordable =
            |spent| budget.time_left().is_none() || spent < budget.elapsed() / ASKING_SHARE;
        let may_ask = self.is_guided && !is_opening && session.is_usable();
        if !may_ask || !self.spent.is_none_or(is_affordable) {
            return false;
        }
        let (began, recent) = (Instant::now(), std::mem::take(&mut self.recent));
        let has_new_lines = session.take_new_lines().is_some_and(|count| count > 0);
        // The first answer is mostly about the opening, whose calls are varied anyway.
        let is_first = self.spent.is_none();
        if has_new_lines || is_first {
            let passed = self.read_source();
            let credited = if is_first { Vec::new() } else { self.credited(&recent, &passed) };
            credited.into_iter().for_each(|(case, drawn)| self.keep(case, drawn, session));
        }
        self.spent = Some(self.spent.unwrap_or_default() + began.elapsed());
        has_new_lines || is_first
    }

    /// Renews the dictionary, and gives the constants that no longer guard anything.
    fn read_source(&mut self) -> Vec<serde_json::Value> {
        let Some(agent) = &self.plan.target.agent else { return Vec::new() };
        let sources = agent.sources();
        if sources.files.len() > self.files {
            self.files = sources.files.len();
            self.dictionary.all = dictionary::values(sources.constants());
        }
        let guards = dictionary::values(sources.guards());
        let mut passed = std::mem::replace(&mut self.dictionary.guards, guards);
        passed.retain(|it| !self.dictionary.guards.contains(it));
        passed
    }

    /// The likeliest of `recent` to have reached the new lines.
    fn credited<'r>(
        &self,
        recent: &'r VecDeque<(Case, Drawn)>,
        passed: &[serde_json::Value],
    ) -> Vec<&'r (Case, Drawn)> {
        let score = |(case, drawn): &(Case, Drawn)| {
            let holds = |constants| {
                let mut calls = case.iter().filter_map(CaseStep::call);
                calls.any(|call| dictionary::holds(&call.arguments, constants))
            };
            let is_likely = u8::from(holds(passed)) + u8::from(drawn.has_new_word);
            // A constant may guard other lines too.
            (2 * is_likely).max(u8::from(is_likely == 0 && holds(&self.dictionary.guards)))
        };
        let mut scored: Vec<_> = recent.iter().map(|it| (score(it), it)).collect();
        // The SDK's refusals are full of new words, and nothing can be built on them.
        let is_valid = |case: &Case| case.iter().filter_map(CaseStep::call).all(Call::is_valid);
        scored.retain(|(score, (case, _))| *score > 0 && is_valid(case));
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let least = scored.first().map_or(0, |(best, _)| (*best).min(2));
        let likely = scored.into_iter().take_while(|(score, _)| *score >= least);
        likely.take(MOST_CREDITED).map(|(_, it)| it).collect()
    }

    fn keep(&mut self, case: &Case, drawn: &Drawn, session: &Session) {
        let Some(whole) = repeatable(case) else { return };
        if let Some(corpus) = self.corpus {
            corpus.add(self.plan, session, &whole, &drawn.exchanges);
        }
        self.kept.push(whole);
        self.kept.drain(..self.kept.len().saturating_sub(MOST_KEPT));
    }
}

/// The case after all that it depends on, if that may be sent to any process at any later time.
fn repeatable(case: &Case) -> Option<Case> {
    let whole = unfolded([case]);
    // By then, an id or a name may be that of real data.
    let could_harm = |step: &CaseStep| {
        let aims = step.call().and_then(|call| call.operation.aims.as_ref());
        aims.is_some_and(|aims| step.depends() || aims.iter().any(String::is_empty))
    };
    let is_fit = |step: &CaseStep| step.is_unambiguous() && !step.is_limited() && !could_harm(step);
    (whole.len() <= MOST_STEPS && whole.iter().all(is_fit)).then_some(whole)
}

/// Says whether the start of the reply has a word that is neither `known` nor an echo of the call.
fn learn_words(known: &mut HashSet<String>, call: &Call, reply: &Message) -> bool {
    let text = reply.value["result"]["content"][0]["text"].as_str();
    let text = text.or_else(|| reply.error()?["message"].as_str()).unwrap_or_default();
    let end = text.char_indices().nth(READ_LENGTH).map_or(text.len(), |(at, _)| at);
    let before = known.len();
    // An id has digits.
    let words = text[..end].split(|it: char| !it.is_alphanumeric());
    for word in words.filter(|it| it.len() > 2 && it.bytes().all(|it| it.is_ascii_alphabetic())) {
        if known.len() < MOST_WORDS
            && !known.contains(word)
            && !pointer::strings(&call.arguments).any(|sent| sent.contains(word))
        {
            known.insert(word.to_owned());
        }
    }
    known.len() > before
}
