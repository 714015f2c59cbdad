//! Fuzzes one revision: generates windows of cases, sends them, and hands what is new to triage.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::budget::JobBudget;
use super::case::{Case, CaseStep, all_unambiguous};
use super::cause::{Causes, Signature, Source};
use super::cost::Costs;
use super::drive::{Driver, MARKERS};
use super::generator::{CaseGenerator, Mix};
use super::leads::{Lead, Leads};
use super::operation::Operation;
use super::progress::Progress;
use super::trial::{self, Effort, Observation, Opened, Triage};
use crate::connect::reaper;
use crate::judge::{Reach, Violation};
use crate::probe::{Plan, Survey};
use crate::text::{RunError, brief};

/// How many cases are in flight at once.
const WINDOW: usize = 64;
/// The windows of a cycle. A malformed case goes alone now and then, since the reply to a broken line
/// can be judged only while no other is open.
#[rustfmt::skip]
const CYCLE: &[(Mix, usize)] = &[
    (Mix::Valid, WINDOW), (Mix::Mutated, WINDOW), (Mix::Malformed, 1), (Mix::Mutated, WINDOW),
    (Mix::Malformed, WINDOW), (Mix::Malformed, 1), (Mix::Mutated, WINDOW), (Mix::Malformed, WINDOW),
];
/// In a timed run, malformed cases get this fraction of the time, since the author's code comes first.
const MALFORMED_SHARE: u32 = 6;
/// About how many calls the search makes to a tool.
const CALLS_PER_TOOL: usize = 4;
/// How many earlier cases are kept, to repeat a fault that depends on them.
const HISTORY: usize = 2048;
/// A wrong reply that could not be shown again this often is no longer followed up.
const FAILED_REPEATS: u8 = 3;
const RAN_OUT: &str =
    "the time ran out while a fault was followed up; a longer run may show more of it";

/// What the campaigns of a job have in common.
pub(super) struct Job<'j, 'a> {
    /// The outages. The `leads` have the wrong replies.
    pub causes: &'j mut Causes,
    pub leads: &'j Leads<'a>,
    pub budget: &'j mut JobBudget,
    pub progress: &'j Progress<'j>,
}

struct Campaign<'j, 'a> {
    plan: &'a Arc<Plan>,
    survey: &'a Survey,
    generator: CaseGenerator<'a>,
    job: Job<'j, 'a>,
    live: Option<Opened>,
    history: VecDeque<Case>,
    /// By whether the window was unambiguous, since replies to broken lines may be mismatched.
    tried: HashMap<(Signature, bool), u8>,
    /// How often requests in flight together have brought the server down.
    overlap_outages: usize,
    costs: Costs,
    results: CampaignResults,
}

/// What one campaign has shown, apart from its findings.
#[derive(Default)]
pub(super) struct CampaignResults {
    pub cases: u64,
    pub held: BTreeSet<&'static str>,
    pub reach: Reach,
    /// The tools whose first calls were still to come when it ended.
    pub unsent: BTreeSet<String>,
    /// Whether findings took so long that no case was generated.
    pub is_starved: bool,
    pub notes: BTreeSet<String>,
    /// Why it could not go on.
    pub error: Option<RunError>,
}

pub(super) fn run<'a>(
    plan: &'a Arc<Plan>,
    survey: &'a Survey,
    generator: CaseGenerator<'a>,
    job: Job<'_, 'a>,
) -> CampaignResults {
    let mut campaign = Campaign {
        plan,
        survey,
        generator,
        job,
        live: None,
        history: VecDeque::new(),
        tried: HashMap::new(),
        overlap_outages: 0,
        costs: Costs::default(),
        results: CampaignResults::default(),
    };
    let error = campaign.run().err();
    let slow = |name| format!("`{}` was slow to answer, so it got fewer cases", brief(name));
    campaign.results.notes.extend(campaign.costs.throttled.iter().map(slow));
    let results = CampaignResults { cases: campaign.job.budget.cases, error, ..campaign.results };
    campaign.job.budget.end_campaign();
    results
}

impl Campaign<'_, '_> {
    fn run(&mut self) -> Result<(), RunError> {
        self.start()?;
        self.job.budget.begin(self.plan.target.pace.warm_up());
        // The empty case shows what is wrong with the opening itself.
        self.play(vec![Case::new()])?;
        let (mut plainest, mut pending) = (VecDeque::new(), Vec::new());
        let (mut cycle, mut mix, mut malformed) = (CYCLE.iter().cycle(), None, Duration::ZERO);
        let mut idle = 0;
        while !reaper::interrupted() && idle < CYCLE.len() * 100 {
            if self.live.is_none() && self.job.budget.room() > 0 {
                self.restart()?;
                pending.retain(is_independent);
                plainest.retain(is_independent);
            }
            let (room, began) = (self.job.budget.room(), Instant::now());
            if room == 0 {
                break;
            }
            let elapsed = self.job.budget.elapsed();
            if pending.is_empty() && mix.is_none() {
                pending = self.next_plainest(&mut plainest);
            }
            let is_timed = self.job.budget.time_left().is_some();
            let has_had_enough = is_timed && malformed > elapsed / MALFORMED_SHARE;
            if pending.is_empty()
                && let Some((next, size)) =
                    cycle.find(|it| it.0 != Mix::Malformed || !has_had_enough)
            {
                mix = Some(*next);
                pending = self.generator.window(*next, room.min(*size));
            }
            pending.retain(|case| {
                !self.costs.is_throttled(case, elapsed)
                    && !self.job.causes.avoids(case, self.survey.revision)
            });
            let window: Vec<Case> = pending.drain(..self.width(&pending).min(room)).collect();
            idle = if window.is_empty() && mix.is_some() { idle + 1 } else { 0 };
            let (count, found) = (window.len(), self.found());
            self.play(window)?;
            malformed += if mix == Some(Mix::Malformed) { began.elapsed() } else { Duration::ZERO };
            // A window that was cut short has shown nothing.
            if !self.job.budget.is_overdue() || self.found() > found {
                self.job.budget.cases += count as u64;
                self.job.progress.cases.fetch_add(count as u64, Relaxed);
            }
            self.job.progress.show(self.found(), None);
        }
        self.results.is_starved = self.job.budget.is_allowance_spent() && mix.is_none();
        let calls = plainest.iter().chain(&pending).flatten().filter_map(CaseStep::call);
        let waiting = calls.filter_map(|call| call.operation.tool().map(str::to_owned));
        self.results.unsent = waiting.chain(self.generator.tools.unsent()).collect();
        Ok(())
    }

    fn found(&self) -> usize {
        self.job.causes.found.len() + self.job.leads.count()
    }

    /// Sends the window, and again without its culprit for as long as one brings the server down.
    fn play(&mut self, mut window: Vec<Case>) -> Result<(), RunError> {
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
            harmless: &self.generator.operations[0],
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
                harmless: Arc::clone(&self.generator.operations[0]),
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

    fn start(&mut self) -> Result<(), RunError> {
        let opened = match self.survey.take_idle() {
            Some(session) => {
                self.results.held.extend(&self.survey.results.held);
                Opened { opening: session.log().len(), session, is_live: true }
            }
            None => trial::open(self.plan, self.survey, self.job.budget.deadline())?,
        };
        self.generator.tools.move_to(&opened.session);
        self.history.clear();
        self.live = Some(Opened { is_live: true, ..opened });
        Ok(())
    }

    fn restart(&mut self) -> Result<(), RunError> {
        self.start()?;
        let may_go_on = !self.job.budget.is_overdue() && !reaper::interrupted();
        let failed = self.live.as_ref().filter(|it| may_go_on && !it.session.is_usable());
        failed.map_or(Ok(()), |it| Err(RunError::Restart { log: it.session.stderr_tail() }))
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
        let heard =
            &mut |call: &_, reply: &_| self.generator.tools.hear(call, reply, workspace.path());
        let lagged =
            &mut |operation: &Arc<Operation>, length| lags.push((Arc::clone(operation), length));
        let borrowed = &mut |step| !self.job.causes.avoids(&[step], self.survey.revision);
        let (plan, is_patient, answers) = (self.plan, false, HashMap::new());
        let mut driver = Driver { plan, session, is_patient, heard, borrowed, lagged, answers };
        // However it ends, the judge has drawn its conclusions.
        let _ = driver.run(&cases, Duration::ZERO);
        let markers = self.plan.timeouts().round_trip().saturating_mul(MARKERS);
        self.costs.note(window, began.elapsed().saturating_sub(markers), &lags);

        let verdicts = session.take_verdicts();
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

    /// The next cases of the opening. They go one by one, unless that would take much of the time.
    fn next_plainest(&mut self, plainest: &mut VecDeque<Case>) -> Vec<Case> {
        let (tools, left) = (self.generator.tools.count(), self.job.budget.time_left());
        let one = self.plan.timeouts().round_trip().saturating_mul(MARKERS + 1);
        let is_pressed =
            |cases: usize| left.is_some_and(|it| one.saturating_mul(cases as u32) > it / 4);
        if plainest.is_empty() {
            let width = if is_pressed(tools * CALLS_PER_TOOL) { tools.clamp(1, WINDOW) } else { 1 };
            plainest.extend(self.generator.opening(width));
        }
        let is_pressed = is_pressed(plainest.len().max(tools * CALLS_PER_TOOL));
        let may_overlap = |case: &&Case| {
            is_pressed && case.iter().all(|step| step.is_unambiguous() && !step.is_limited())
        };
        let count = plainest.iter().take(WINDOW).take_while(may_overlap).count();
        plainest.drain(..count.max(1).min(plainest.len())).collect()
    }

    /// How many of `cases` to send at once. A timed run must not queue more than it can wait for.
    fn width(&self, cases: &[Case]) -> usize {
        match self.job.budget.time_left() {
            _ if self.overlap_outages > 1 => cases.len().min(1),
            Some(left) => self.costs.filling(cases, left.min(self.plan.timeout / 2)),
            None => cases.len(),
        }
    }
}

/// Whether it is about nothing that a process has made, and so may go to the next.
fn is_independent(case: &Case) -> bool {
    !case.iter().any(CaseStep::depends)
}
