//! Chooses the violation that stands for each finding, and confirms them in bounded time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::commands::{Event, Watcher};
use crate::judge::{MOST_KEYS, Severity, Subject, Symptom, family};
use crate::probe::{
    DEFAULT_TIMEOUT, Effort, Finding, Plan, ProbeResults, Prover, Survey, Unconfirmed, in_parallel,
    is_confirmed_jointly, minimise, walk,
};
use crate::rules;
use crate::spec::protocol::RESOURCES;

/// The findings after the first of each rule share this many timeouts.
const TIMEOUTS_FOR_THE_REST: u32 = 4;
/// The first failure of a rule gets so many tries at shrinking, however slowly the server starts.
const TRIES_FOR_A_FAILURE: usize = 2;
/// Two deaths whose logs end in so many equal lines are taken to be one.
const LOG_LINES_COMPARED: usize = 4;

/// The time for shrinking and for fresh processes is reckoned in this. A short wait does not cut it.
pub(super) fn usual_span(plan: &Plan) -> Duration {
    plan.timeout.max(DEFAULT_TIMEOUT)
}

/// After one `span`, the further findings of a rule share a process. Also gives a note, if time ran out.
pub(super) fn confirm_all(
    plan: &Arc<Plan>,
    surveys: &[Survey],
    probed: &[ProbeResults],
    span: Duration,
    watch: Watcher<'_>,
) -> (Vec<Finding>, Option<String>) {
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
    // Failures go first, and the rules take turns.
    rest.sort_by_key(|(turn, (_, it))| (it.violation.severity == Severity::Warn, *turn));
    let rest: Vec<_> = rest.into_iter().map(|(_, next)| next).collect();

    watch(Event::Stage { name: "confirming", steps: firsts.len() + rest.len() });
    let all = || firsts.iter().chain(&rest).map(|(_, seen)| seen);
    for survey in surveys {
        if all().any(|it| it.revision == survey.revision && is_confirmed_jointly(plan, it)) {
            survey.start_joint(plan);
        }
    }
    let (effort, began) = (share_effort(plan, span, all()), Instant::now());
    let confirm_each = |unconfirmed: &[(&Survey, Unconfirmed)], budget: Option<Duration>| {
        let until = budget.and_then(|budget| Instant::now().checked_add(budget));
        in_parallel(plan.jobs, unconfirmed, |_, (survey, unconfirmed)| {
            watch(Event::StepBegun(unconfirmed.violation.rule.id));
            let mut effort = effort(unconfirmed);
            if budget.is_some() {
                effort.at_least = 0;
                effort.is_shared = began.elapsed() > span;
            }
            let finding = minimise(&Prover { plan, survey, until }, unconfirmed, effort);
            if finding.repeats && !plan.is_of_sdk(&finding.violation, survey.revision) {
                watch(Event::Found(&finding.violation));
            }
            watch(Event::StepDone);
            let is_untried = !finding.repeats && until.is_some_and(|it| Instant::now() >= it);
            // Probes wait only briefly for a reply that may never come, so this one was merely late.
            let was_late = unconfirmed.violation.seriousness()
                == (Severity::Warn, Symptom::Silence)
                && !finding.repeats
                && !is_untried;
            let was_chance = finding.violation.needs_repeat() && !finding.repeats && !is_untried;
            (!was_late && !was_chance && !finding.is_agents).then_some((finding, is_untried))
        })
    };
    let mut all = confirm_each(&firsts, None);
    all.extend(confirm_each(&rest, Some(plan.timeout.saturating_mul(TIMEOUTS_FOR_THE_REST))));
    in_parallel(plan.jobs, surveys, |_, survey| survey.release());
    let (findings, untried): (Vec<_>, Vec<bool>) = all.into_iter().flatten().unzip();
    let untried = untried.into_iter().filter(|it| *it).count();
    let note = format!(
        "time ran out for confirming findings, and {untried} are saved as they were first seen; \
         a longer --timeout gives more"
    );
    (merge_deaths(findings), (untried > 0).then_some(note))
}

/// Each try at shrinking starts a process. The author's failures share twice the `span` for that on
/// each lane, and the warnings half of it. Nobody will debug what is the SDK's from its transcript.
fn share_effort<'a>(
    plan: &Plan,
    span: Duration,
    all: impl Iterator<Item = &'a Unconfirmed>,
) -> impl Fn(&Unconfirmed) -> Effort {
    let class = |seen: &Unconfirmed| {
        (!plan.is_of_sdk(&seen.violation, seen.revision)).then_some(seen.violation.severity)
    };
    let classes: Vec<_> = all.filter_map(class).collect();
    move |seen| {
        let Some(severity) = class(seen) else { return Effort::default() };
        let rivals = classes.iter().filter(|it| **it == severity).count();
        let turns = u32::try_from(rivals.div_ceil(plan.jobs).max(1)).unwrap_or(u32::MAX);
        let share = span / turns;
        let (time, at_least) = match severity {
            Severity::Fail => (share.saturating_mul(2), TRIES_FOR_A_FAILURE),
            Severity::Warn => (share / 2, 0),
        };
        Effort { time, at_least, is_shared: false }
    }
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
            let has_same_log = !death.stderr.is_empty() && log_end(known) == log_end(&death);
            known.violation.symptom == Symptom::Death
                && (is_same || known.repeats && !death.repeats && has_same_log)
        };
        if !kept.iter().any(explains) {
            kept.push(death);
        }
    }
    kept
}

fn log_end(finding: &Finding) -> &[String] {
    &finding.stderr[finding.stderr.len().saturating_sub(LOG_LINES_COMPARED)..]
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
            Some(at)
                if chosen[at].violation.seriousness() >= unconfirmed.violation.seriousness() => {}
            Some(at) => chosen[at] = unconfirmed,
            None => chosen.push(unconfirmed),
        }
    }
    chosen.sort_by_key(|unconfirmed| std::cmp::Reverse(unconfirmed.violation.seriousness()));
    chosen
}
