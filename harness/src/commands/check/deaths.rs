//! Sees to it that one death is one finding.

use std::collections::BTreeSet;

use crate::judge::Symptom;
use crate::judge::replies::ANSWERED;
use crate::probe::{Finding, Plan};
use crate::session::Control;
use crate::transcript::Step;

/// Two deaths whose logs end in so many equal lines are taken to be one.
const LOG_LINES_COMPARED: usize = 4;

/// One death may have been seen under several rules, before it was traced to its cause.
pub(super) fn merge_deaths(plan: &Plan, mut findings: Vec<Finding>) -> Vec<Finding> {
    merge_suspects(plan, &mut findings);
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
            let has_same_log =
                log_end(known) == log_end(&death) && (!death.stderr.is_empty() || is_late(known));
            known.violation.symptom == Symptom::Death
                && (is_same || known.repeats && !death.repeats && has_same_log)
        };
        if !kept.iter().any(explains) {
            kept.push(death);
        }
    }
    kept
}

/// A death that comes a while after its cause falls on whatever is sent next, even by another probe.
fn is_late(death: &Finding) -> bool {
    death.transcript.steps.iter().any(|step| matches!(step, Step::Control(Control::Pause(_))))
}

fn log_end(finding: &Finding) -> &[String] {
    &finding.stderr[finding.stderr.len().saturating_sub(LOG_LINES_COMPARED)..]
}

/// Sessions that overlap at a URL all see the server go down. Each has been played again alone, if
/// the server came back. If that showed nothing, no rule or tool may be blamed.
fn merge_suspects(plan: &Plan, findings: &mut Vec<Finding>) {
    let is_outage = |finding: &Finding| finding.violation.symptom >= Symptom::Stall;
    let is_explained =
        findings.iter().any(|it| it.violation.symptom == Symptom::Death && it.repeats);
    let suspects: Vec<_> =
        findings.extract_if(.., |it| is_outage(it) && it.needs_company).collect();
    let stories: BTreeSet<_> = suspects.iter().map(|it| it.violation.message.clone()).collect();
    let gravest = suspects.into_iter().max_by_key(|it| it.violation.seriousness());
    let Some(mut one) = gravest.filter(|_| !is_explained) else { return };
    // Under a rule that is not selected, it would not be reported.
    if stories.len() > 1 && plan.selects(&ANSWERED) {
        (one.violation.rule, one.violation.subject) = (&ANSWERED, None);
        one.transcript.guards = vec![ANSWERED.id.to_owned()];
    }
    let stories = Vec::from_iter(stories).join(", or ");
    one.violation.message = format!("{stories}; probes overlapped then, which --jobs 1 prevents");
    one.transcript.about = vec![one.violation.message.clone()];
    findings.push(one);
}
