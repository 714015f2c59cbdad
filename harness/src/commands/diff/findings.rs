//! Makes one finding of each difference, however many calls show it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::change::Change;
use super::confirm::{Confirmed, Confirmer};
use super::pair::Pair;
use super::sweep::{Suspect, Swept};
use super::tally::Tally;
use crate::commands::{Event, Watcher, results};
use crate::judge::{self, Input, Key};
use crate::probe::DEFAULT_TIMEOUT;
use crate::report::{Report, RuleResult};
use crate::rules::transcript::{FILES, OUTCOME, RESULT};
use crate::spec::protocol::{PROMPTS, RESOURCES, TOOLS};
use crate::text::RunError;

/// So many calls are tried alone for one place in one tool, and then one after its history.
const TRIES_ALONE: usize = 2;
/// Shrinking one difference may take a timeout, and all of them so many.
const TIMEOUTS_FOR_SHRINKING: u32 = 12;
/// So many calls are tried for further changes at a place that has a finding, and so many are kept.
const TRIES_FOR_MORE: usize = 4;
const MOST_AT_A_PLACE: usize = 3;
const MOST_FINDINGS: usize = 64;
const OTHERS_NAMED: usize = 5;
const KEPT_STOPPING: &str = "a server kept stopping, so the rest of the calls were not compared";
const TOO_MANY: &str = "there are so many differences that the rest were not confirmed";

#[derive(Default)]
pub(super) struct Findings {
    found: Vec<Found>,
    tally: Tally,
    gave_up: Option<&'static str>,
}

struct Found {
    subject: String,
    places: Vec<String>,
    words: [BTreeSet<String>; 2],
    /// Its own change, and those that have turned out to be the same.
    changes: Vec<Change>,
    result: RuleResult,
}

impl Findings {
    pub(super) fn follow_up(
        &mut self,
        pair: Pair<'_>,
        swept: Swept,
        watch: Watcher<'_>,
    ) -> Result<(), RunError> {
        let Swept { suspects, compared, fitful, gaps, gave_up } = swept;
        self.tally.unconfirmed.extend(fitful.iter().map(|it| subject_of(it)));
        for (input, has_worked) in compared {
            self.tally.count(subject_of(&input), has_worked);
        }
        gaps.into_iter().for_each(|(input, gap)| self.tally.miss(subject_of(&input), gap));
        self.gave_up = self.gave_up.or(gave_up.then_some(KEPT_STOPPING));
        // A cause comes before what follows from it, and a small case before a large one.
        let mut alone: Vec<_> = suspects.iter().map(|it| (it, false)).collect();
        alone.sort_by_cached_key(|(it, _)| (it.after.len(), it.case.weight()));
        let queue = alone.into_iter().chain(suspects.iter().map(|it| (it, true)));
        let timeout = pair.new.plan.timeout.max(DEFAULT_TIMEOUT);
        let end = Instant::now() + timeout * TIMEOUTS_FOR_SHRINKING;
        let mut tries = BTreeMap::new();
        watch(Event::Stage { name: "confirming", steps: 0 });
        for (suspect, with_history) in queue {
            let subject = subject_of(&suspect.input);
            let Some(place) = self.news(&subject, suspect) else { continue };
            let known = self.changes_at(&subject, &place);
            let most = match (with_history, known.is_empty()) {
                (false, true) => TRIES_ALONE,
                (false, false) => TRIES_FOR_MORE,
                (true, is_first) => usize::from(is_first),
            };
            let tried = tries.entry((subject.clone(), place.clone(), most)).or_insert(0);
            *tried += 1;
            if *tried > most {
                continue;
            } else if self.found.len() == MOST_FINDINGS {
                self.gave_up = Some(TOO_MANY);
                break;
            }
            watch(Event::StepBegun(&subject));
            let until = end.min(Instant::now() + timeout);
            let confirmer = Confirmer { pair, suspect, place: &place, known: &known, until };
            match confirmer.confirm(with_history)? {
                Some(it) if known.iter().all(|known| it.change.is_apart_from(known)) => {
                    let cause = match self.at(&subject, &place).count() {
                        0 => place,
                        earlier => format!("{place}, change {}", earlier + 1),
                    };
                    self.found.push(found(pair, suspect, cause, it)?);
                }
                Some(same) => {
                    let mut own = self.found.iter_mut().filter(|it| it.is_at(&subject, &place));
                    own.next().into_iter().for_each(|it| it.changes.push(same.change.clone()));
                }
                None => _ = self.tally.unconfirmed.insert(subject),
            }
        }
        Ok(())
    }

    fn at(&self, subject: &str, place: &str) -> impl Iterator<Item = &Found> {
        self.found.iter().filter(move |it| it.is_at(subject, place))
    }

    fn changes_at(&self, subject: &str, place: &str) -> Vec<Change> {
        self.at(subject, place).flat_map(|it| it.changes.clone()).collect()
    }

    /// The first place of the suspect's that no finding accounts for.
    fn news(&mut self, subject: &str, suspect: &Suspect) -> Option<String> {
        let mut places = suspect.difference.places().into_iter();
        let is_apart = |place: &String| {
            self.at(subject, place).count() < MOST_AT_A_PLACE
                && self.changes_at(subject, place).iter().all(|it| suspect.change.is_apart_from(it))
        };
        let unknown = places.clone().find(|place| self.at(subject, place).next().is_none());
        let place = unknown.or_else(|| places.next().filter(is_apart))?;
        let words = suspect.difference.words();
        let is_telling = |word: &String| {
            word.parse::<serde_json::Value>().is_err() && word.contains(char::is_alphabetic)
        };
        let explains = |cause: &&mut Found| {
            let follows = suspect.after.iter().any(|it| subject_of(it) == cause.subject);
            let mut all = words.iter().flatten().peekable();
            all.peek().is_some()
                && (follows || words.iter().all(|side| side.iter().any(is_telling)))
                && words.iter().zip(&cause.words).all(|(own, known)| own.is_subset(known))
        };
        let Some(cause) = self.found.iter_mut().find(explains) else { return Some(place) };
        let also = cause.result.evidence.as_mut().map(|it| &mut it.also)?;
        let line = format!("the same change shows in {}", suspect.input.outline());
        if also.len() < OTHERS_NAMED && !also.contains(&line) && cause.subject != subject {
            also.push(line);
        }
        None
    }

    pub(super) fn add_to(mut self, pair: Pair<'_>, report: &mut Report) {
        self.tally.differing = self.found.iter().map(|it| it.subject.clone()).collect();
        report.incomplete = self.gave_up.map(str::to_owned);
        report.results.extend(self.found.into_iter().map(|it| it.result));
        self.tally.add_to(pair, report);
    }
}

impl Found {
    fn is_at(&self, subject: &str, place: &str) -> bool {
        self.subject == subject && self.places.iter().any(|it| it == place)
    }
}

fn found(
    pair: Pair<'_>,
    suspect: &Suspect,
    cause: String,
    confirmed: Confirmed,
) -> Result<Found, RunError> {
    let Confirmed { transcript, difference, change, sent } = confirmed;
    let rule = match () {
        () if difference.endings.is_some() => &OUTCOME,
        () if difference.is_of_files() => &FILES,
        () => &RESULT,
    };
    let subject = subject_of(&suspect.input);
    let key = Key { subject: Some(subject.clone()), cause: Some(cause) };
    let message = format!("{}: {difference}", suspect.input.outline());
    let mut result =
        results::save_difference(pair.new.plan, rule, &key, message, transcript, &difference)?;
    result.evidence.iter_mut().for_each(|it| it.sent = Some(sent.clone()));
    let (places, words) = (difference.places(), difference.words());
    Ok(Found { subject, places, words, changes: vec![change], result })
}

fn subject_of(input: &Input) -> String {
    let name = input.name().unwrap_or_default();
    match input.params["uri"].as_str() {
        Some(uri) => {
            judge::family(&judge::subject(&RESOURCES, uri)).unwrap_or_default().to_string()
        }
        None => {
            judge::subject(if input.tool().is_some() { &TOOLS } else { &PROMPTS }, name).to_string()
        }
    }
}
