//! Makes one finding of each difference, however many calls show it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::confirm::{Confirmed, Confirmer};
use super::pair::Pair;
use super::sweep::{Suspect, Swept};
use crate::Revision;
use crate::commands::{Event, Watcher, results};
use crate::judge::{self, Input, Key};
use crate::probe::DEFAULT_TIMEOUT;
use crate::report::{Report, RuleResult};
use crate::rules::Skip;
use crate::rules::transcript::{FILES, OUTCOME, RESULT};
use crate::spec::protocol::{PROMPTS, RESOURCES, TOOLS};
use crate::text::{RunError, brief};

/// So many calls are tried alone for one place in one tool, and then one after its history.
const TRIES_ALONE: usize = 2;
/// Shrinking one difference may take a timeout, and all of them so many.
const TIMEOUTS_FOR_SHRINKING: u32 = 12;
const MOST_FINDINGS: usize = 64;
const OTHERS_NAMED: usize = 5;
const KEPT_STOPPING: &str = "a server kept stopping, so the rest of the calls were not compared";
const TOO_MANY: &str = "there are so many differences that the rest were not confirmed";
const NOTHING: &str = "no call worked on the old server and was compared";

pub(super) struct Findings {
    revision: Revision,
    found: Vec<Found>,
    /// For each subject, how many calls were compared, and whether one of them worked.
    compared: BTreeMap<String, (usize, bool)>,
    /// The subjects with a difference that did not come back.
    unconfirmed: BTreeSet<String>,
    gave_up: Option<&'static str>,
}

struct Found {
    subject: String,
    places: Vec<String>,
    words: [BTreeSet<String>; 2],
    result: RuleResult,
}

impl Findings {
    pub(super) fn new(revision: Revision) -> Self {
        let (found, compared, unconfirmed) = Default::default();
        Self { revision, found, compared, unconfirmed, gave_up: None }
    }

    pub(super) fn follow_up(
        &mut self,
        pair: Pair<'_>,
        swept: Swept<'_>,
        watch: Watcher<'_>,
    ) -> Result<(), RunError> {
        let Swept { suspects, compared, gave_up } = swept;
        for (input, has_worked) in compared {
            let known = self.compared.entry(subject_of(&input)).or_default();
            *known = (known.0 + 1, known.1 || has_worked);
        }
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
            let tried = tries.entry((subject.clone(), place.clone(), with_history)).or_insert(0);
            *tried += 1;
            if *tried > if with_history { 1 } else { TRIES_ALONE } {
                continue;
            } else if self.found.len() == MOST_FINDINGS {
                self.gave_up = Some(TOO_MANY);
                break;
            }
            watch(Event::StepBegun(&subject));
            let until = end.min(Instant::now() + timeout);
            match (Confirmer { pair, suspect, place: &place, until }).confirm(with_history)? {
                Some(confirmed) => self.found.push(found(pair, suspect, place, confirmed)?),
                None => _ = self.unconfirmed.insert(subject),
            }
        }
        Ok(())
    }

    /// The first place of the suspect's that no finding accounts for.
    fn news(&mut self, subject: &str, suspect: &Suspect<'_>) -> Option<String> {
        let mut places = suspect.difference.places().into_iter();
        let own = || self.found.iter().filter(|it| it.subject == subject);
        let place = places.find(|place| !own().any(|it| it.places.contains(place)))?;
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

    /// With a pass for each subject that has worked and is the same, and a skip for any other tool.
    pub(super) fn add_to(self, report: &mut Report) {
        let about = |subject: &str, result| RuleResult {
            key: results::stored_key(&Key { subject: Some(subject.to_owned()), cause: None }),
            ..result
        };
        let is_found = |subject: &str| self.found.iter().any(|it| it.subject == subject);
        let has_worked = |subject: &str| self.compared.get(subject).is_some_and(|it| it.1);
        let mut rest = Vec::new();
        for (subject, (calls, _)) in self.compared.iter().filter(|it| it.1.1 && !is_found(it.0)) {
            let message =
                format!("{} has no difference of its own in {calls} calls", brief(subject));
            rest.push(about(subject, RuleResult::passed(RESULT.id, self.revision, &message)));
        }
        let mut missed = Vec::new();
        for row in &report.tools {
            let subject = judge::subject(&TOOLS, &row.name);
            if !has_worked(&subject) && !is_found(&subject) {
                let why = Skip::Untested(format!(
                    "no call to `{}` worked and was compared",
                    brief(&row.name)
                ));
                rest.push(about(&subject, RuleResult::skipped(RESULT.id, self.revision, why)));
                missed.extend((row.succeeded > 0).then(|| row.name.clone()));
            }
        }
        if !missed.is_empty() {
            report.note(format!(
                "these work on the old server, and could not be compared: {}",
                missed.join(", ")
            ));
        }
        let unconfirmed: Vec<_> =
            self.unconfirmed.iter().filter(|it| !is_found(it)).cloned().collect();
        if !unconfirmed.is_empty() {
            report.note(format!(
                "a difference did not come back, and is taken for noise: {}",
                unconfirmed.join(", ")
            ));
        }
        let is_void = !report.tools.is_empty() && !self.compared.values().any(|it| it.1);
        report.incomplete = self.gave_up.or(is_void.then_some(NOTHING)).map(str::to_owned);
        report.cases = Some(self.compared.values().map(|it| it.0 as u64).sum());
        report.results.extend(self.found.into_iter().map(|it| it.result).chain(rest));
    }
}

fn found(
    pair: Pair<'_>,
    suspect: &Suspect<'_>,
    place: String,
    confirmed: Confirmed,
) -> Result<Found, RunError> {
    let Confirmed { transcript, difference, sent } = confirmed;
    let rule = match () {
        () if difference.endings.is_some() => &OUTCOME,
        () if difference.is_of_files() => &FILES,
        () => &RESULT,
    };
    let subject = subject_of(&suspect.input);
    let key = Key { subject: Some(subject.clone()), cause: Some(place) };
    let message = format!("{}: {difference}", suspect.input.outline());
    let mut result =
        results::save_difference(pair.new.plan, rule, &key, message, transcript, &difference)?;
    result.evidence.iter_mut().for_each(|it| it.sent = Some(sent.clone()));
    Ok(Found { subject, places: difference.places(), words: difference.words(), result })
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
