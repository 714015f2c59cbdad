//! Confirms the findings in bounded time.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::choice::choose;
use super::deaths::merge_deaths;
use crate::commands::{Event, Watcher};
use crate::judge::{Severity, Skip, Symptom};
use crate::probe::{
    Effort, Finding, Plan, ProbeResults, Prover, Survey, Unconfirmed, in_parallel, minimise,
};

/// The findings after the first of each rule share this many timeouts.
const TIMEOUTS_FOR_THE_REST: u32 = 2;
/// The warnings among them that need a fresh process get this part of that, unless rules were selected.
const PART_FOR_WARNINGS: u32 = 5;
/// Beyond the first failure of each rule, fresh processes may take this part of the span.
const PART_FOR_FRESH_PROCESSES: u32 = 3;
/// The first failure of a rule gets so many tries at shrinking, beyond its time.
const TRIES_FOR_A_FAILURE: usize = 2;

/// Its times are reckoned in `span`. Also gives a note, if time ran out.
pub(super) fn confirm_all(
    plan: &Arc<Plan>,
    surveys: &[Survey],
    probed: &mut [ProbeResults],
    span: Duration,
    watch: Watcher<'_>,
) -> (Vec<Finding>, Option<String>) {
    let (all, count_of_firsts) = choose(plan, surveys, probed);
    watch(Event::Stage { name: "confirming", steps: all.len() });

    let effort = share_effort(plan, span, all.iter().map(|(_, seen)| seen));
    // Each kind of work has a clock of its own, which starts when the first finding needs it.
    let until = |clock: &OnceLock<Instant>, part: u32| {
        let time = plan.timeout.saturating_mul(TIMEOUTS_FOR_THE_REST) / part;
        clock.get_or_init(Instant::now).checked_add(time)
    };
    let (failures, warnings, joint) = (OnceLock::new(), OnceLock::new(), OnceLock::new());
    let until_for = |seen: &Unconfirmed| match seen.violation.severity {
        Severity::Warn if plan.only.is_empty() && !seen.violation.needs_repeat() => {
            until(&warnings, PART_FOR_WARNINGS)
        }
        _ => until(&failures, 1),
    };
    let announce = |finding: &Finding, survey: &Survey| {
        if finding.repeats && !plan.is_of_sdk(&finding.violation, survey.revision) {
            watch(Event::Found(&finding.violation));
        }
        watch(Event::StepDone);
    };
    let confirm = |index: usize| {
        let ((survey, seen), is_first) = (&all[index], index < count_of_firsts);
        watch(Event::StepBegun(seen.violation.rule.id));
        let (mut effort, until) = (effort(seen), (!is_first).then(|| until_for(seen)).flatten());
        effort.at_least *= usize::from(is_first);
        let finding = minimise(&Prover { plan, survey, until }, seen, effort);
        announce(&finding, survey);
        let is_untried = !finding.repeats && until.is_some_and(|it| Instant::now() >= it);
        // Probes wait only briefly for a reply that may never come, so this one was merely late.
        let was_late = seen.violation.seriousness() == (Severity::Warn, Symptom::Silence)
            && !finding.repeats
            && !is_untried;
        let may_be_others = finding.needs_company
            && matches!(finding.violation.symptom, Symptom::Silence | Symptom::Stall)
            && plan.target.stop_reason().is_none();
        let is_in_doubt = finding.violation.needs_repeat() || may_be_others;
        let was_chance = is_in_doubt && !finding.repeats && !is_untried;
        (!was_late && !was_chance && !finding.is_agents).then_some((finding, is_untried))
    };
    let confirm_jointly = |index: usize| {
        let (survey, seen) = &all[index];
        let finding = Prover { plan, survey, until: until(&joint, 1) }.prove_jointly(seen)?;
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
    let (mut findings, untried): (Vec<_>, Vec<bool>) = all.into_iter().flatten().unzip();
    leave_untested(surveys, probed, &mut findings);
    let untried = untried.into_iter().filter(|it| *it).count();
    let note = format!(
        "time ran out for confirming findings, and {untried} are saved as they were first seen; \
         a longer --timeout gives more"
    );
    (merge_deaths(plan, findings), (untried > 0).then_some(note))
}

/// A wrong reply that came only while probes overlapped may be their doing, so its rule neither fails
/// nor passes.
fn leave_untested(surveys: &[Survey], probed: &mut [ProbeResults], findings: &mut Vec<Finding>) {
    let is_in_doubt = |it: &mut Finding| it.needs_company && it.violation.symptom == Symptom::Wrong;
    for Finding { violation, transcript, .. } in findings.extract_if(.., is_in_doubt) {
        let at = surveys.iter().position(|survey| survey.revision == transcript.revision);
        let Some(probed) = at.and_then(|at| probed.get_mut(at)) else { continue };
        let why = format!(
            "{}, but only while probes overlapped, which --jobs 1 prevents",
            transcript.about.concat()
        );
        probed.held.remove(violation.rule.id);
        probed.skips.insert(violation.rule.id, Skip::Untested(why));
    }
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
