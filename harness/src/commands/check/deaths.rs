//! Sees to it that one death is one finding.

use std::collections::BTreeSet;

use crate::judge::Symptom;
use crate::judge::replies::ANSWERED;
use crate::probe::{Finding, Plan};

/// Two deaths whose logs end in so many equal lines are taken to be one.
const LOG_LINES_COMPARED: usize = 4;

/// One death may have been seen under several rules, before it was traced to its cause.
pub(super) fn merge_deaths(plan: &Plan, mut findings: Vec<Finding>) -> Vec<Finding> {
    if plan.target.state.had_shared_outage() {
        merge_suspects(plan, &mut findings);
    }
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

/// Sessions that overlap at a URL all see the server go down. Each has been played again alone, if
/// the server came back. If that showed nothing, no rule or tool may be blamed.
fn merge_suspects(plan: &Plan, findings: &mut Vec<Finding>) {
    let least = if plan.target.stop_reason().is_some() { Symptom::Stall } else { Symptom::Death };
    let is_outage = |finding: &Finding| finding.violation.symptom >= least;
    let is_explained = findings.iter().any(|it| is_outage(it) && it.repeats);
    let mut suspects: Vec<_> = findings.extract_if(.., |it| is_outage(it) && !it.repeats).collect();
    let stories: BTreeSet<_> = suspects.iter().map(|it| it.violation.message.clone()).collect();
    suspects.sort_by_key(|it| it.violation.seriousness());
    let Some(mut one) = suspects.pop().filter(|_| !is_explained) else { return };
    if stories.len() > 1 {
        one.violation.message = format!(
            "the server went down with several inputs under way, which --jobs 1 tells apart: {}",
            Vec::from_iter(stories).join("; ")
        );
        one.transcript.about = vec![one.violation.message.clone()];
        // Under a rule that is not selected, it would not be reported.
        if plan.selects(&ANSWERED) {
            (one.violation.rule, one.violation.subject) = (&ANSWERED, None);
            one.transcript.guards = vec![ANSWERED.id.to_owned()];
        }
    }
    findings.push(one);
}
