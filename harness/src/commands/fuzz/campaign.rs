//! Fuzzes one revision: generates windows of cases, sends them, and hands what is new to triage.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::budget::JobBudget;
use super::case::{Case, CaseStep, all_unambiguous};
use super::cause::{Causes, Identity, Signature, Source};
use super::cost::Costs;
use super::drive::{Driver, MARKERS};
use super::generator::{CaseGenerator, Mix};
use super::operation::Operation;
use super::progress::Progress;
use super::trial::{self, Observation, Triage};
use crate::connect::reaper;
use crate::judge::Reach;
use crate::probe::{Plan, Survey};
use crate::session::Session;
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
/// How many earlier cases are kept, to repeat a fault that depends on them.
const HISTORY: usize = 2048;
/// A wrong reply that could not be shown again this often is no longer followed up.
const FAILED_REPEATS: u8 = 3;
const RAN_OUT: &str =
    "the time ran out while a fault was followed up; a longer run may show more of it";

struct Campaign<'a> {
    plan: &'a Arc<Plan>,
    survey: &'a Survey,
    generator: CaseGenerator,
    causes: &'a mut Causes,
    session: Option<Session>,
    /// The length of the opening in the session's log.
    opening: usize,
    history: VecDeque<Case>,
    /// By whether the window was unambiguous, since replies to broken lines may be mismatched.
    tried: HashMap<(Signature, bool), u8>,
    /// How often requests in flight together have brought the server down.
    overlap_outages: usize,
    budget: &'a mut JobBudget,
    costs: Costs,
    progress: &'a Progress<'a>,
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

/// `with_limited` says whether it makes the few calls that a limited tool gets.
pub(super) fn run(
    plan: &Arc<Plan>,
    survey: &Survey,
    generator: CaseGenerator,
    causes: &mut Causes,
    budget: &mut JobBudget,
    progress: &Progress<'_>,
    with_limited: bool,
) -> CampaignResults {
    let mut campaign = Campaign {
        plan,
        survey,
        generator,
        causes,
        session: None,
        opening: 0,
        history: VecDeque::new(),
        tried: HashMap::new(),
        overlap_outages: 0,
        budget,
        costs: Costs::default(),
        progress,
        results: CampaignResults::default(),
    };
    let error = campaign.run(with_limited).err();
    let slow = |name| format!("`{}` was slow to answer, so it got fewer cases", brief(name));
    campaign.results.notes.extend(campaign.costs.throttled.iter().map(slow));
    let results = CampaignResults { cases: campaign.budget.cases, error, ..campaign.results };
    campaign.budget.end_campaign();
    results
}

impl Campaign<'_> {
    fn run(&mut self, with_limited: bool) -> Result<(), RunError> {
        self.session = Some(self.start()?);
        self.budget.begin(self.plan.target.pace.warm_up());
        // The empty case shows what is wrong with the opening itself.
        self.play(vec![Case::new()])?;
        let mut plainest = VecDeque::from(self.generator.opening(with_limited));
        let mut cycle = CYCLE.iter().cycle();
        let (mut pending, mut idle, mut has_generated) = (Vec::new(), 0, false);
        while !reaper::interrupted() && idle < CYCLE.len() * 100 {
            let room = self.budget.room();
            if room == 0 {
                break;
            }
            if pending.is_empty() && !plainest.is_empty() {
                pending = self.next_plainest(&mut plainest);
            } else if pending.is_empty()
                && let Some((mix, size)) = cycle.next()
            {
                has_generated = true;
                pending.extend((0..room.min(*size)).filter_map(|_| self.generator.next_case(*mix)));
            }
            let elapsed = self.budget.elapsed();
            pending.retain(|case| {
                !self.costs.is_throttled(case, elapsed)
                    && !self.causes.avoids(case, self.survey.revision)
            });
            let window: Vec<Case> = pending.drain(..self.width(&pending)).collect();
            idle = if window.is_empty() && plainest.is_empty() { idle + 1 } else { 0 };
            let (count, found) = (window.len(), self.causes.found.len());
            self.play(window)?;
            // A window that was cut short has shown nothing.
            if !self.budget.is_overdue() || self.causes.found.len() > found {
                self.budget.cases += count as u64;
                self.progress.cases.fetch_add(count as u64, Relaxed);
            }
            for cause in self.causes.found.iter().skip(found) {
                self.progress.tell(self.plan, &cause.finding);
            }
            self.progress.show(self.causes.found.len(), None);
        }
        self.results.is_starved = self.budget.is_allowance_spent() && !has_generated;
        let calls = plainest.iter().chain(&pending).flatten().filter_map(CaseStep::call);
        let of_tools = calls.filter(|call| call.operation.method == "tools/call");
        self.results.unsent = of_tools.filter_map(|call| call.operation.name.clone()).collect();
        Ok(())
    }

    /// Sends the window, and again without its culprit for as long as one brings the server down.
    fn play(&mut self, mut window: Vec<Case>) -> Result<(), RunError> {
        while !window.is_empty() && !reaper::interrupted() {
            let began = Instant::now();
            let Some((signature, seen)) = self.send(&window)? else {
                if !window.iter().flatten().any(CaseStep::is_limited) {
                    self.history.extend(window);
                    self.history.drain(..self.history.len().saturating_sub(HISTORY));
                }
                break;
            };
            self.progress.show(self.causes.found.len(), Some("shrinking"));
            // A wrong reply among broken lines is mostly a mismatch, which needs no new process.
            let is_doubtful = signature.is_some() && window.len() > 1 && !all_unambiguous(&window);
            // One process at a time, since a server may hold a lock or a port.
            let spare = self.session.take().filter(|_| is_doubtful);
            let (is_outage, known) = (signature.is_none(), self.causes.found.len());
            let (plan, survey, harmless) = (self.plan, self.survey, &self.generator.operations[0]);
            let mut triage = Triage {
                plan,
                survey,
                harmless,
                causes: self.causes,
                signature,
                seen,
                budget: *self.budget,
                spare,
            };
            let culprit = triage.run(&window, &self.history);
            self.session = triage.spare.take().filter(|_| is_doubtful && culprit.is_none());
            match &mut self.session {
                Some(session) => session.set_timeout(self.plan.timeout),
                None => self.history.clear(),
            }
            self.results.notes.extend(self.budget.is_overdue().then(|| RAN_OUT.to_owned()));
            if self.causes.found.len() > known {
                self.budget.give_back(began.elapsed());
            }
            let is_limited = window[0].first().is_some_and(CaseStep::is_limited);
            match culprit {
                _ if is_limited => break,
                Some(position) if is_outage => drop(window.remove(position)),
                None if is_outage => {
                    self.overlap_outages += usize::from(self.causes.has(&Source::Overlap));
                    break;
                }
                // The same window may hold a second fault.
                _ if self.causes.found.len() > known => {}
                _ => break,
            }
            if self.budget.room() == 0 {
                break;
            }
            window.retain(|case| !self.causes.avoids(case, self.survey.revision));
        }
        Ok(())
    }

    fn start(&mut self) -> Result<Session, RunError> {
        let mut session = trial::open(self.plan, self.survey, self.budget.deadline())?;
        let _ = session.sync();
        self.opening = session.log().len();
        Ok(session)
    }

    /// Returns the gravest violation that is not accounted for.
    fn send(
        &mut self,
        window: &[Case],
    ) -> Result<Option<(Option<Signature>, Observation)>, RunError> {
        let is_restart = self.session.is_none();
        let mut session = self.session.take().map_or_else(|| self.start(), Ok)?;
        if self.budget.is_overdue() {
            return Ok(None);
        }
        if is_restart && !session.is_usable() && !window[0].is_empty() && !reaper::interrupted() {
            return Err(RunError::Restart { log: session.stderr_tail() });
        }
        session.set_deadline(self.budget.deadline());
        session.truncate_log(self.opening);
        let cases: Vec<&[CaseStep]> = window.iter().map(Vec::as_slice).collect();
        let (began, mut lags) = (Instant::now(), Vec::new());
        let heard = &mut |call: &_, reply: &_| self.generator.learn(call, reply);
        let lagged =
            &mut |operation: &Arc<Operation>, length| lags.push((Arc::clone(operation), length));
        let borrowed = &mut |step| !self.causes.avoids(&[step], self.survey.revision);
        let (plan, is_patient) = (self.plan, false);
        let mut driver =
            Driver { plan, session: &mut session, is_patient, heard, borrowed, lagged };
        // However it ends, the judge has drawn its conclusions.
        let _ = driver.run(&cases, Duration::ZERO);
        let markers = self.plan.timeouts().round_trip().saturating_mul(MARKERS);
        self.costs.note(window, began.elapsed().saturating_sub(markers), &lags);

        let verdicts = session.take_verdicts();
        self.results.held.extend(verdicts.held);
        self.progress.count_reached(&verdicts.reach);
        self.results.reach.absorb(verdicts.reach);
        let is_unambiguous = !verdicts.violations.is_empty() && all_unambiguous(window);
        let signed = verdicts.violations.into_iter().map(|it| (Signature::of(&it), it));
        let new = signed.filter(|(signature, violation)| {
            signature.as_ref().is_none_or(|it| {
                self.plan.selects(violation.rule) && self.is_new(it, is_unambiguous)
            })
        });
        let gravest = new.max_by_key(|(signature, it)| (signature.is_none(), it.seriousness()));
        if let Some((Some(signature), _)) = &gravest {
            *self.tried.entry((signature.clone(), is_unambiguous)).or_default() += 1;
        }
        let seen = gravest.map(|(signature, it)| (signature, Observation::new(it, &session, &[])));
        self.session = Some(session).filter(Session::is_usable);
        Ok(seen)
    }

    fn is_new(&mut self, signature: &Signature, is_unambiguous: bool) -> bool {
        let tries = self.tried.get(&(signature.clone(), is_unambiguous));
        tries.is_none_or(|tries| *tries < FAILED_REPEATS)
            && !self.causes.absorb(&Identity::Reply(signature.clone()), None)
    }

    /// The next cases of the opening. They go one by one, unless that would take much of the time.
    fn next_plainest(&self, plainest: &mut VecDeque<Case>) -> Vec<Case> {
        let needed =
            self.plan.timeouts().round_trip().saturating_mul((MARKERS + 1) * plainest.len() as u32);
        let is_pressed = self.budget.time_left().is_some_and(|left| needed > left / 4);
        let may_overlap = |case: &&Case| {
            is_pressed && case.iter().all(|step| step.is_unambiguous() && !step.is_limited())
        };
        let count = plainest.iter().take(WINDOW).take_while(may_overlap).count();
        plainest.drain(..count.max(1)).collect()
    }

    /// How many of `cases` to send at once. A timed run must not queue more than it can wait for.
    fn width(&self, cases: &[Case]) -> usize {
        match self.budget.time_left() {
            _ if self.overlap_outages > 1 => cases.len().min(1),
            Some(left) => self.costs.filling(cases, left.min(self.plan.timeout / 2)),
            None => cases.len(),
        }
    }
}
