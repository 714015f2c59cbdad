//! Chooses the violation that stands for each finding, and confirms them in bounded time.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::commands::{Event, Watcher};
use crate::judge::{MOST_KEYS, Severity, Subject, Symptom, family};
use crate::probe::{
    Effort, Finding, Plan, ProbeResults, Prover, Survey, Unconfirmed, in_parallel, minimise, walk,
};
use crate::rules;
use crate::spec::protocol::RESOURCES;

/// The findings after the first of each rule share this many timeouts.
const TIMEOUTS_FOR_THE_REST: u32 = 2;
/// Beyond the first failure of each rule, fresh processes may take this part of the span.
const PART_FOR_FRESH_PROCESSES: u32 = 3;
/// The first failure of a rule gets so many tries at shrinking, beyond its time.
const TRIES_FOR_A_FAILURE: usize = 2;
/// Two deaths whose logs end in so many equal lines are taken to be one.
const LOG_LINES_COMPARED: usize = 4;

/// Its times are reckoned in `span`. Also gives a note, if time ran out.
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
    // The long waits go first and then the failures, and the rules take turns.
    firsts.sort_by_key(|(_, it)| {
        (!it.violation.timed_out(), it.violation.severity == Severity::Warn)
    });
    rest.sort_by_key(|(turn, (_, it))| (it.violation.severity == Severity::Warn, *turn));
    let rest = rest.into_iter().map(|(_, next)| next);
    let count_of_firsts = firsts.len();
    let all: Vec<_> = firsts.into_iter().chain(rest).collect();
    watch(Event::Stage { name: "confirming", steps: all.len() });

    let effort = share_effort(plan, span, all.iter().map(|(_, seen)| seen));
    // Each kind of work has a clock of its own, which starts when the first finding needs it.
    let until = |clock: &OnceLock<Instant>| {
        clock
            .get_or_init(Instant::now)
            .checked_add(plan.timeout.saturating_mul(TIMEOUTS_FOR_THE_REST))
    };
    let (fresh, joint) = (OnceLock::new(), OnceLock::new());
    let announce = |finding: &Finding, survey: &Survey| {
        if finding.repeats && !plan.is_of_sdk(&finding.violation, survey.revision) {
            watch(Event::Found(&finding.violation));
        }
        watch(Event::StepDone);
    };
    let confirm = |index: usize| {
        let ((survey, seen), is_first) = (&all[index], index < count_of_firsts);
        watch(Event::StepBegun(seen.violation.rule.id));
        let (mut effort, until) = (effort(seen), (!is_first).then(|| until(&fresh)).flatten());
        effort.at_least *= usize::from(is_first);
        let finding = minimise(&Prover { plan, survey, until }, seen, effort);
        announce(&finding, survey);
        let is_untried = !finding.repeats && until.is_some_and(|it| Instant::now() >= it);
        // Probes wait only briefly for a reply that may never come, so this one was merely late.
        let was_late = seen.violation.seriousness() == (Severity::Warn, Symptom::Silence)
            && !finding.repeats
            && !is_untried;
        let was_chance = finding.violation.needs_repeat() && !finding.repeats && !is_untried;
        (!was_late && !was_chance && !finding.is_agents).then_some((finding, is_untried))
    };
    let confirm_jointly = |index: usize| {
        let (survey, seen) = &all[index];
        let finding = Prover { plan, survey, until: until(&joint) }.prove_jointly(seen)?;
        announce(&finding, survey);
        Some((!finding.is_agents).then_some((finding, false)))
    };

    let (own, shared) = allot_processes(plan, span, &all, count_of_firsts);
    // A batch is all that one joint process gets. What it does not show there is left for later.
    let batches = surveys.iter().map(|survey| {
        let is_its = |index: &usize| all[*index].0.revision == survey.revision;
        (true, shared.iter().copied().filter(is_its).collect::<Vec<_>>())
    });
    let work = batches.chain(own.into_iter().map(|index| (false, vec![index])));
    let tried = in_parallel(plan.jobs, work, |_, (is_shared, indices)| {
        let attempt = |at| if is_shared { confirm_jointly(at) } else { Some(confirm(at)) };
        indices.into_iter().map(|index| (index, attempt(index))).collect::<Vec<_>>()
    });
    let mut tried: Vec<_> = tried.into_iter().flatten().collect();
    tried.sort_by_key(|(index, _)| *index);
    let all = in_parallel(plan.jobs, tried, |_, (at, done)| done.unwrap_or_else(|| confirm(at)));
    in_parallel(plan.jobs, surveys, |_, survey| survey.release());
    let (findings, untried): (Vec<_>, Vec<bool>) = all.into_iter().flatten().unzip();
    let untried = untried.into_iter().filter(|it| *it).count();
    let note = format!(
        "time ran out for confirming findings, and {untried} are saved as they were first seen; \
         a longer --timeout gives more"
    );
    (merge_deaths(findings), (untried > 0).then_some(note))
}

/// The indices of the findings that get a fresh process, and of those that first share one.
fn allot_processes(
    plan: &Plan,
    span: Duration,
    all: &[(&Survey, Unconfirmed)],
    count_of_firsts: usize,
) -> (Vec<usize>, Vec<usize>) {
    let time = if plan.only.is_empty() { span / PART_FOR_FRESH_PROCESSES } else { span };
    let start = plan.startup.unwrap_or_default().as_secs_f64();
    let mut room = time.as_secs_f64() * plan.jobs as f64;
    (0..all.len()).partition(|&index| {
        let (survey, Unconfirmed { violation, .. }) = &all[index];
        let is_free = plan.is_of_sdk(violation, survey.revision);
        room -= if is_free { 0.0 } else { start };
        let is_first_failure = index < count_of_firsts && violation.severity == Severity::Fail;
        // What depends on stored data may repeat on a used process and on no other.
        is_free
            || is_first_failure
            || violation.timed_out()
            || violation.needs_repeat()
            || room > 0.0
    })
}

/// Each try at shrinking starts a process. The author's failures share a third of the `span`
/// for that on each lane, and the warnings a sixth. A run that has selected its rules has more.
/// Nobody will debug what is the SDK's from its transcript.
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
        let share = if plan.only.is_empty() { span / 3 } else { span.saturating_mul(2) } / turns;
        let (time, at_least) = match severity {
            Severity::Fail => (share, TRIES_FOR_A_FAILURE),
            Severity::Warn => (share / 2, 0),
        };
        Effort { time, at_least }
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

/// Of the wrong replies of one tool, that with the shortest case is likeliest to stand alone.
fn merit(seen: &Unconfirmed) -> impl Ord + use<> {
    let is_of_tool = seen.violation.symptom == Symptom::Wrong && seen.violation.subject.is_some();
    let length = seen.bounds.filter(|_| is_of_tool).map(|it| seen.log.len() - it.case_start);
    (seen.violation.seriousness(), seen.violation.thrown.is_some(), std::cmp::Reverse(length))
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
            Some(at) if merit(&chosen[at]) >= merit(&unconfirmed) => {}
            Some(at) => chosen[at] = unconfirmed,
            None => chosen.push(unconfirmed),
        }
    }
    chosen.sort_by_key(|unconfirmed| std::cmp::Reverse(unconfirmed.violation.seriousness()));
    chosen
}
