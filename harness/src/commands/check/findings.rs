//! Chooses the sighting that stands for each finding, and confirms them in bounded time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::commands::{Event, Watcher};
use crate::judge::{MOST_KEYS, Severity, Subject, Symptom, family};
use crate::probe::Plan;
use crate::probe::{Finding, Prover, minimise};
use crate::probe::{ProbeResults, Unconfirmed};
use crate::probe::{Survey, in_parallel, walk};
use crate::rules;
use crate::spec::protocol::RESOURCES;

/// The findings after the first of each rule share this many timeouts.
const TIMEOUTS_FOR_THE_REST: u32 = 4;
/// Two deaths whose logs end in so many equal lines are taken to be one.
const LAST_WORDS: usize = 4;

/// Also gives a note, if time ran out.
pub(super) fn confirm_all(
    plan: &Arc<Plan>,
    surveys: &[Survey],
    gathered: &[ProbeResults],
    watch: Watcher<'_>,
) -> (Vec<Finding>, Option<String>) {
    let (mut firsts, mut rest) = (Vec::new(), Vec::new());
    for (survey, gathered) in surveys.iter().zip(gathered) {
        let lasting = lasting_resources(plan, survey, gathered);
        for rule in rules::checked().filter(|rule| plan.selects(rule)) {
            let mut chosen =
                gravest(gathered, rule.id, lasting.as_ref()).into_iter().map(|it| (survey, it));
            firsts.extend(chosen.next());
            // Only its repeat lets a wait fail, and the probes have met few, at a timeout each.
            let (waits, quick): (Vec<_>, Vec<_>) =
                chosen.partition(|(_, it)| it.violation.timed_out());
            firsts.extend(waits);
            rest.extend(quick.into_iter().enumerate());
        }
    }
    // Failures go first, and the rules take turns.
    rest.sort_by_key(|(turn, (_, it))| (it.violation.severity == Severity::Warn, *turn));
    let rest: Vec<_> = rest.into_iter().map(|(_, next)| next).collect();

    watch(Event::Stage { name: "confirming", steps: firsts.len() + rest.len() });
    let confirm_each = |sightings: &[(&Survey, Unconfirmed)], budget: Option<Duration>| {
        let until = budget.and_then(|budget| Instant::now().checked_add(budget));
        in_parallel(plan.jobs, sightings, |_, (survey, sighting)| {
            watch(Event::StepBegun(sighting.violation.rule.id));
            let finding = minimise(&Prover { plan, survey, until }, sighting);
            watch(Event::StepDone);
            let is_untried = !finding.repeats && until.is_some_and(|it| Instant::now() >= it);
            // Probes wait only briefly for a reply that may never come, so this one was merely late.
            let was_late = sighting.violation.gravity() == (Severity::Warn, Symptom::Silence)
                && !finding.repeats
                && !is_untried;
            (!was_late).then_some((finding, is_untried))
        })
    };
    let mut all = confirm_each(&firsts, None);
    all.extend(confirm_each(&rest, Some(plan.timeout.saturating_mul(TIMEOUTS_FOR_THE_REST))));
    let (findings, untried): (Vec<_>, Vec<bool>) = all.into_iter().flatten().unzip();
    let untried = untried.into_iter().filter(|it| *it).count();
    let note = format!(
        "time ran out for confirming findings, and {untried} are saved as they were first seen; \
         a longer --timeout gives more"
    );
    (merge_deaths(findings), (untried > 0).then_some(note))
}

/// One death may have been seen under several rules, before it was traced to its cause.
fn merge_deaths(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut deaths, mut kept): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| finding.violation.symptom == Symptom::Death);
    if deaths.iter().any(|death| death.blocks_restart) {
        // The processes that failed to start after that death show no fault of their own.
        deaths.retain(|death| death.has_spoken);
    }
    deaths.sort_by_key(|death| (!death.repeats, death.transcript.steps.len()));
    for death in deaths {
        let explains = |known: &Finding| {
            let is_same = known.transcript.revision == death.transcript.revision
                && known.violation.rule.id == death.violation.rule.id
                && known.violation.key().is_like(&death.violation.key())
                && known.violation.exception(&known.stderr)
                    == death.violation.exception(&death.stderr);
            let has_same_last_words = !death.stderr.is_empty()
                && known.stderr.iter().rev().take(LAST_WORDS).eq(death
                    .stderr
                    .iter()
                    .rev()
                    .take(LAST_WORDS));
            known.violation.symptom == Symptom::Death
                && (is_same || known.repeats && !death.repeats && has_same_last_words)
        };
        if !kept.iter().any(explains) {
            kept.push(death);
        }
    }
    kept
}

/// The resources that a further process lists too, if any is at fault. The URIs of the rest are made
/// up, and would give a finding another name in each run.
fn lasting_resources(
    plan: &Arc<Plan>,
    survey: &Survey,
    gathered: &ProbeResults,
) -> Option<BTreeSet<Subject>> {
    let mut subjects = gathered.unconfirmed.iter().filter_map(|it| it.violation.subject.as_ref());
    subjects.find(|subject| family(subject).is_some_and(|family| family != **subject))?;
    let mut session = survey.start(plan).ok()?;
    session.open().ok()?;
    walk(&mut session, &RESOURCES).ok()?;
    Some(session.take_verdicts().held_of.into_iter().map(|(_, subject)| subject).collect())
}

/// For each finding of the rule, the first of its gravest sightings. The gravest finding is first.
fn gravest(
    gathered: &ProbeResults,
    rule: &str,
    lasting: Option<&BTreeSet<Subject>>,
) -> Vec<Unconfirmed> {
    let mut chosen: Vec<Unconfirmed> = Vec::new();
    for sighting in gathered.unconfirmed.iter().filter(|it| it.violation.rule.id == rule) {
        let mut sighting = sighting.clone();
        if let (Some(subject), Some(lasting)) = (&mut sighting.violation.subject, lasting)
            && let Some(family) = family(subject).filter(|_| !lasting.contains(subject))
        {
            *subject = family;
        }
        let position = |sighting: &Unconfirmed| {
            let (key, exception) = (sighting.violation.key(), sighting.exception());
            chosen.iter().position(|known| {
                known.violation.key().is_like(&key) && known.exception() == exception
            })
        };
        if chosen.len() >= MOST_KEYS && position(&sighting).is_none() {
            sighting.violation.count_among_others();
        }
        match position(&sighting) {
            Some(at) if chosen[at].violation.gravity() >= sighting.violation.gravity() => {}
            Some(at) => chosen[at] = sighting,
            None => chosen.push(sighting),
        }
    }
    chosen.sort_by_key(|sighting| std::cmp::Reverse(sighting.violation.gravity()));
    chosen
}
