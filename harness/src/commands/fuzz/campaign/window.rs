//! Sends one window of cases, and has what it brings to light followed up.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Campaign, Job};
use crate::commands::fuzz::case::{Call, Case, CaseStep, all_unambiguous};
use crate::commands::fuzz::cause::{Signature, Source};
use crate::commands::fuzz::drive::{Driver, MARKERS};
use crate::commands::fuzz::leads::Lead;
use crate::commands::fuzz::operation::Operation;
use crate::commands::fuzz::schedule::is_independent;
use crate::commands::fuzz::trial::{Effort, Observation, Triage};
use crate::connect::reaper;
use crate::judge::{Message, Violation};
use crate::text::RunError;

/// How many earlier cases are kept, to repeat a fault that depends on them.
const HISTORY: usize = 2048;
/// A wrong reply that could not be shown again this often is no longer followed up.
const FAILED_REPEATS: u8 = 3;
const RAN_OUT: &str =
    "the time ran out while a fault was followed up; a longer run may show more of it";

impl Campaign<'_, '_> {
    /// Sends the window, and again without its culprit for as long as one brings the server down.
    pub(super) fn play(&mut self, mut window: Vec<Case>) -> Result<(), RunError> {
        while !window.is_empty() && !reaper::interrupted() {
            let (began, known) = (Instant::now(), self.found());
            let is_limited = window.iter().flatten().any(CaseStep::is_limited);
            let (outage, wrong) = self.send(&window);
            let is_troubled = outage.is_some() || !wrong.is_empty() && !self.job.leads.are_aside();
            if is_troubled {
                self.job.progress.show(known, Some("shrinking"));
            }
            let culprit = outage.and_then(|seen| self.trace(seen, &window));
            self.hand_over(wrong, &window);
            if is_troubled {
                self.results.notes.extend(self.job.budget.is_overdue().then(|| RAN_OUT.to_owned()));
                let spent = if self.found() > known { began.elapsed() } else { Duration::ZERO };
                self.job.budget.give_back(spent);
            }
            let Some(position) = culprit.filter(|_| !is_limited && self.job.budget.room() > 0)
            else {
                self.history.extend(window.into_iter().filter(|_| !is_limited));
                self.history.drain(..self.history.len().saturating_sub(HISTORY));
                break;
            };
            window.remove(position);
            window.retain(|it| {
                is_independent(it) && !self.job.causes.avoids(it, self.survey.revision)
            });
            if !window.is_empty() {
                self.restart()?;
            }
        }
        Ok(())
    }

    /// Finds out what has brought the server down, and gives the position of the case to blame.
    fn trace(&mut self, seen: Observation, window: &[Case]) -> Option<usize> {
        // One process at a time, since a server may hold a lock or a port.
        self.live = None;
        let mut triage = Triage {
            plan: self.plan,
            survey: self.survey,
            harmless: &self.schedule.generator.operations[0],
            causes: self.job.causes,
            signature: None,
            seen,
            effort: Effort::Full,
            deadline: self.job.budget.deadline(),
            shrink_until: None,
            spare: None,
        };
        let culprit = triage.run(window, &self.history);
        let Job { causes, progress, .. } = &self.job;
        causes.found.iter().for_each(|cause| progress.tell(self.plan, &cause.finding));
        self.overlap_outages += usize::from(culprit.is_none() && causes.has(&Source::Overlap));
        culprit
    }

    /// Has the wrong replies followed up, beside the campaign or else at once.
    fn hand_over(&mut self, wrong: Vec<(Signature, Observation)>, window: &[Case]) {
        if wrong.is_empty() {
            return;
        }
        let Job { leads, budget, causes, .. } = &self.job;
        // A wrong reply among broken lines is mostly a mismatch, which needs no new process.
        let is_doubtful = window.len() > 1 && !all_unambiguous(window);
        let (window, history) = (Arc::<[Case]>::from(window), Arc::new(self.history.clone()));
        for (signature, seen) in wrong {
            let lead = Lead {
                survey: self.survey,
                harmless: Arc::clone(&self.schedule.generator.operations[0]),
                signature,
                seen,
                window: Arc::clone(&window),
                history: Arc::clone(&history),
                causes: causes.without_findings(),
            };
            if leads.are_aside() {
                leads.add(lead);
                continue;
            }
            let is_minor = budget.time_left().is_some() && leads.is_of_sdk(&lead);
            let effort = if is_minor { Effort::Hasty } else { Effort::Full };
            let spare = self.live.take().filter(|_| is_doubtful || is_minor);
            self.live = leads.follow(lead, effort, budget.deadline(), None, spare);
            self.live.take_if(|it| !it.is_live);
        }
    }

    /// Returns the outage, or else each wrong reply that is not accounted for.
    fn send(&mut self, window: &[Case]) -> (Option<Observation>, Vec<(Signature, Observation)>) {
        let Some(mut live) = self.live.take().filter(|_| !self.job.budget.is_overdue()) else {
            return (None, Vec::new());
        };
        let session = &mut live.session;
        session.set_timeout(self.plan.timeout);
        session.set_deadline(self.job.budget.deadline());
        session.truncate_log(live.opening);
        let cases: Vec<&[CaseStep]> = window.iter().map(Vec::as_slice).collect();
        let (began, mut lags, workspace) =
            (Instant::now(), Vec::new(), Arc::clone(session.workspace()));
        let may_choose = self.schedule.may_choose_during(window, self.job.budget);
        let schedule = RefCell::new(&mut self.schedule);
        let heard = &mut |case: &[CaseStep], call: &Call, reply: &Message| {
            self.job.feedback.hear(case, call, reply, workspace.path());
            let constants = &self.job.feedback.dictionary.all;
            if window.len() > 1 && self.refusals.is_new(case, call, reply, constants) {
                schedule.borrow_mut().alone.push_back(case.to_vec());
            }
            // The steps of a kept case still hold the ids of the process that it was made for.
            if case.len() == 1 || call.explored.is_none() {
                schedule.borrow_mut().generator.tools.hear(call, reply, workspace.path());
            }
        };
        let choose: &mut dyn FnMut() = &mut || schedule.borrow_mut().choose_ahead(self.job.budget);
        let meanwhile = may_choose.then_some(choose);
        let lagged =
            &mut |operation: &Arc<Operation>, length| lags.push((Arc::clone(operation), length));
        let borrowed = &mut |step| !self.job.causes.avoids(&[step], self.survey.revision);
        let (plan, is_patient, answers) = (self.plan, false, HashMap::new());
        let mut driver =
            Driver { plan, session, is_patient, heard, borrowed, lagged, meanwhile, answers };
        // However it ends, the judge has drawn its conclusions.
        let _ = driver.run(&cases, Duration::ZERO);
        let markers = self.plan.timeouts().round_trip().saturating_mul(MARKERS);
        self.costs.note(window, began.elapsed().saturating_sub(markers), &lags);

        let verdicts = session.take_verdicts();
        let is_opening = self.schedule.mix.is_none();
        if self.job.feedback.review(window, session, self.job.budget, is_opening) {
            self.schedule.generator.learn(self.job.feedback);
        }
        self.results.held.extend(verdicts.held);
        self.job.progress.count_reached(&verdicts.reach);
        self.results.reach.absorb(verdicts.reach);
        let is_unambiguous = !verdicts.violations.is_empty() && all_unambiguous(window);
        let mut signed: Vec<_> =
            verdicts.violations.into_iter().map(|it| (Signature::of(&it), it)).collect();
        signed.sort_by_key(|(signature, it)| (signature.is_none(), it.seriousness()));
        let observe = |violation: Violation| Observation::new(violation, session, &[]);
        let outage = signed.pop_if(|(signature, _)| signature.is_none()).map(|it| observe(it.1));
        let wrong = signed.into_iter().rev().filter(|_| outage.is_none());
        let wrong = wrong.filter_map(|(signature, violation)| {
            let signature = signature.filter(|_| plan.selects(violation.rule))?;
            self.is_new(&signature, is_unambiguous).then(|| (signature, observe(violation)))
        });
        let wrong = wrong.collect();
        self.live = Some(live).filter(|it| it.session.is_usable());
        (outage, wrong)
    }

    fn is_new(&mut self, signature: &Signature, is_unambiguous: bool) -> bool {
        let tries = self.tried.entry((signature.clone(), is_unambiguous)).or_default();
        let is_new = *tries < FAILED_REPEATS && self.job.leads.claim(signature);
        *tries += u8::from(is_new);
        is_new
    }
}
