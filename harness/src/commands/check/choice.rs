//! Chooses the violation that stands for each finding.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::judge::{MOST_KEYS, Severity, Subject, Symptom, family};
use crate::probe::{Plan, ProbeResults, Survey, Unconfirmed, walk};
use crate::rules;
use crate::spec::protocol::RESOURCES;

/// Trying one costs a start.
const MOST_RIVALS: usize = 2;

/// In the order in which to confirm them, with how many at the start are confirmed whatever the time.
pub(super) fn choose<'a>(
    plan: &Arc<Plan>,
    surveys: &'a [Survey],
    probed: &[ProbeResults],
) -> (Vec<(&'a Survey, Unconfirmed)>, usize) {
    let (mut firsts, mut rest) = (Vec::<(_, Unconfirmed)>::new(), Vec::new());
    for (survey, probed) in surveys.iter().zip(probed) {
        let lasting = lasting_resources(plan, survey, probed);
        for rule in rules::checked().filter(|rule| plan.selects(rule)) {
            let mut chosen =
                gravest(probed, rule.id, lasting.as_ref()).into_iter().map(|it| (survey, it));
            let is_new = firsts.iter().all(|(_, first)| first.violation.rule.id != rule.id);
            firsts.extend(chosen.by_ref().take(usize::from(is_new)));
            // Only its repeat lets a wait fail, and the probes have met few, at a timeout each.
            let (waits, quick): (Vec<_>, Vec<_>) =
                chosen.partition(|(_, it)| it.violation.timed_out());
            firsts.extend(waits);
            rest.extend(quick.into_iter().enumerate());
        }
    }
    // The long waits go first and then the failures, and the rules take turns.
    firsts.sort_by_key(|(_, it)| {
        (!it.violation.timed_out(), it.violation.severity == Severity::Warn)
    });
    rest.sort_by_key(|(turn, (_, it))| (it.violation.severity == Severity::Warn, *turn));
    let rest = rest.into_iter().map(|(_, next)| next);
    let count_of_firsts = firsts.len();
    (firsts.into_iter().chain(rest).collect(), count_of_firsts)
}

/// The resources that a further process lists too, if any is at fault. The URIs of the rest are made
/// up, and would give a finding another name in each run.
fn lasting_resources(
    plan: &Arc<Plan>,
    survey: &Survey,
    probed: &ProbeResults,
) -> Option<BTreeSet<Subject>> {
    let mut subjects = probed.unconfirmed.iter().filter_map(|it| it.violation.subject.as_ref());
    subjects.find(|subject| family(subject).is_some_and(|family| family != **subject))?;
    let mut session = survey.start(plan).ok()?;
    session.open().ok()?;
    walk(&mut session, &RESOURCES).ok()?;
    Some(session.take_verdicts().held_of.into_iter().map(|(_, subject)| subject).collect())
}

/// Of the wrong replies of one tool, that with the shortest case is likeliest to stand alone. One
/// that had no company counts even if it does not repeat.
fn merit(seen: &Unconfirmed) -> impl Ord + use<> {
    let is_of_tool = seen.violation.symptom == Symptom::Wrong && seen.violation.subject.is_some();
    let length = seen.bounds.filter(|_| is_of_tool).map(|it| seen.log.len() - it.case_start);
    let has_exception = seen.violation.thrown.is_some();
    (seen.violation.seriousness(), !seen.had_company, has_exception, std::cmp::Reverse(length))
}

/// The other becomes a rival, if it shows as much of a failure.
fn keep_better(best: &mut Unconfirmed, mut other: Unconfirmed) {
    if merit(&other) > merit(best) {
        other.rivals = std::mem::take(&mut best.rivals);
        std::mem::swap(best, &mut other);
    }
    best.rivals.push(other);
    let has_exception = best.violation.thrown.is_some();
    best.rivals.retain(|Unconfirmed { violation, .. }| {
        violation.seriousness() == (Severity::Fail, Symptom::Wrong)
            && violation.thrown.is_some() == has_exception
    });
    best.rivals.truncate(if best.violation.symptom == Symptom::Wrong { MOST_RIVALS } else { 0 });
}

/// For each finding of the rule, the first of its gravest violations. The gravest finding is first.
fn gravest(
    probed: &ProbeResults,
    rule: &str,
    lasting: Option<&BTreeSet<Subject>>,
) -> Vec<Unconfirmed> {
    let mut chosen: Vec<Unconfirmed> = Vec::new();
    for unconfirmed in probed.unconfirmed.iter().filter(|it| it.violation.rule.id == rule) {
        let mut unconfirmed = unconfirmed.clone();
        if let (Some(subject), Some(lasting)) = (&mut unconfirmed.violation.subject, lasting)
            && let Some(family) = family(subject).filter(|_| !lasting.contains(subject))
        {
            *subject = family;
        }
        let position = |unconfirmed: &Unconfirmed| {
            let (key, exception) = (unconfirmed.violation.key(), unconfirmed.exception());
            chosen.iter().position(|known| {
                known.violation.key().is_like(&key) && known.exception() == exception
            })
        };
        if chosen.len() >= MOST_KEYS && position(&unconfirmed).is_none() {
            unconfirmed.violation.count_among_others();
        }
        match position(&unconfirmed) {
            Some(at) => keep_better(&mut chosen[at], unconfirmed),
            None => chosen.push(unconfirmed),
        }
    }
    chosen.sort_by_key(|unconfirmed| std::cmp::Reverse(unconfirmed.violation.seriousness()));
    chosen
}
