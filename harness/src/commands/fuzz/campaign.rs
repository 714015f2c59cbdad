//! Fuzzes one revision: deals windows of cases, sends them, and hands what is new to triage.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use super::budget::Share;
use super::case::{Case, Step};
use super::cause::{Causes, Identity, Signature, Source};
use super::cost::Costs;
use super::drive::{Driver, MARKERS};
use super::generator::{CaseGenerator, Mix};
use super::operation::Subject;
use super::progress::Progress;
use super::triage::Triage;
use super::trial::{self, Seen};
use crate::connect::transport::reaper;
use crate::judge::{Reach, Violation};
use crate::probe::Plan;
use crate::probe::Survey;
use crate::session::Session;
use crate::text::RunError;

/// How many cases are in flight at once.
const WINDOW: usize = 64;
/// The windows of a cycle. A rough case goes alone now and then, since the reply to a broken line
/// can be judged only while no other is open.
#[rustfmt::skip]
const CYCLE: &[(Mix, usize)] = &[
    (Mix::Valid, WINDOW), (Mix::Calm, WINDOW), (Mix::Rough, 1), (Mix::Calm, WINDOW),
    (Mix::Rough, WINDOW), (Mix::Rough, 1), (Mix::Calm, WINDOW), (Mix::Rough, WINDOW),
];
/// How many earlier cases are kept, to repeat a fault that depends on them.
const HISTORY: usize = 2048;
/// A wrong reply that could not be shown again this often is no longer followed up.
const VAIN_TRIES: u8 = 3;

pub(super) struct Campaign<'a> {
    plan: &'a Arc<Plan>,
    survey: &'a Survey,
    dealer: CaseGenerator,
    causes: &'a mut Causes,
    session: Option<Session>,
    /// The length of the opening in the session's log.
    opening: usize,
    history: VecDeque<Case>,
    /// By whether the window was calm, since a rough one gives false leads.
    tried: HashMap<(Signature, bool), u8>,
    /// How often requests in flight together have brought the server down.
    overlap_outages: usize,
    pub share: Share,
    pub costs: Costs,
    /// Whether the deadline passed while a fault was followed up.
    pub ran_out: bool,
    /// The tools whose first calls were still to come when it ended.
    pub unsent: BTreeSet<String>,
    /// Whether findings took so long that no case was generated.
    pub is_starved: bool,
    pub held: BTreeSet<&'static str>,
    pub reach: Reach,
}

impl<'a> Campaign<'a> {
    pub(super) fn new(
        plan: &'a Arc<Plan>,
        survey: &'a Survey,
        dealer: CaseGenerator,
        causes: &'a mut Causes,
        share: Share,
    ) -> Self {
        Self {
            plan,
            survey,
            dealer,
            causes,
            session: None,
            opening: 0,
            history: VecDeque::new(),
            tried: HashMap::new(),
            overlap_outages: 0,
            share,
            costs: Costs::default(),
            ran_out: false,
            unsent: BTreeSet::new(),
            is_starved: false,
            held: BTreeSet::new(),
            reach: Reach::default(),
        }
    }

    pub(super) fn run(
        &mut self,
        with_rationed: bool,
        progress: &mut Progress<'_>,
    ) -> Result<(), RunError> {
        self.session = Some(self.start()?);
        self.share.begin(self.plan.target.pace.warm_up());
        // The empty case shows what is wrong with the opening itself.
        self.play(vec![Case::new()], progress)?;
        let mut plainest = VecDeque::from(self.dealer.opening(with_rationed));
        let mut cycle = CYCLE.iter().cycle();
        let (mut dealt, mut idle, mut has_generated) = (Vec::new(), 0, false);
        while !reaper::interrupted() && idle < CYCLE.len() * 100 {
            let room = self.share.room();
            if room == 0 {
                break;
            }
            if dealt.is_empty() && !plainest.is_empty() {
                dealt = self.next_plainest(&mut plainest);
            } else if dealt.is_empty()
                && let Some((mix, size)) = cycle.next()
            {
                has_generated = true;
                dealt.extend((0..room.min(*size)).filter_map(|_| self.dealer.deal(*mix)));
            }
            let elapsed = self.share.elapsed();
            dealt.retain(|case| {
                !self.costs.is_resting(case, elapsed)
                    && !self.causes.avoids(case, self.survey.revision)
            });
            let window: Vec<Case> = dealt.drain(..self.width(&dealt)).collect();
            idle = if window.is_empty() && plainest.is_empty() { idle + 1 } else { 0 };
            let (count, found) = (window.len(), self.causes.found.len());
            self.play(window, progress)?;
            // A window that was cut short has shown nothing.
            if !self.share.is_overdue() || self.causes.found.len() > found {
                self.share.cases += count as u64;
                progress.count(count);
            }
            progress.show(self.causes.found.len(), None);
        }
        self.is_starved = self.share.is_drained() && !has_generated;
        let calls = plainest.iter().chain(&dealt).flatten().filter_map(Step::call);
        let of_tools = calls.filter(|call| call.subject.method == "tools/call");
        self.unsent = of_tools.filter_map(|call| call.subject.name.clone()).collect();
        Ok(())
    }

    /// Sends the window, and again without its culprit for as long as one brings the server down.
    fn play(&mut self, mut window: Vec<Case>, progress: &mut Progress<'_>) -> Result<(), RunError> {
        while !window.is_empty() && !reaper::interrupted() {
            let began = Instant::now();
            let Some((signature, seen)) = self.send(&window)? else {
                if !window.iter().flatten().any(Step::is_rationed) {
                    self.history.extend(window);
                    self.history.drain(..self.history.len().saturating_sub(HISTORY));
                }
                break;
            };
            progress.show(self.causes.found.len(), Some("shrinking"));
            // A wrong reply among broken lines is mostly a false lead, which needs no new process.
            let is_doubtful = signature.is_some()
                && window.len() > 1
                && !window.iter().flatten().all(Step::is_calm);
            // One process at a time, since a server may hold a lock or a port.
            let spare = self.session.take().filter(|_| is_doubtful);
            let (is_outage, known) = (signature.is_none(), self.causes.found.len());
            let (plan, survey, harmless) = (self.plan, self.survey, &self.dealer.subjects[0]);
            let mut triage = Triage {
                plan,
                survey,
                harmless,
                causes: self.causes,
                signature,
                seen,
                share: self.share,
                spare,
            };
            let culprit = triage.run(&window, &self.history);
            self.session = triage.spare.take().filter(|_| is_doubtful && culprit.is_none());
            match &mut self.session {
                Some(session) => session.set_timeout(self.plan.timeout),
                None => self.history.clear(),
            }
            self.ran_out |= self.share.is_overdue();
            if self.causes.found.len() > known {
                self.share.give_back(began.elapsed());
            }
            let is_rationed = window[0].first().is_some_and(Step::is_rationed);
            match culprit {
                _ if is_rationed => break,
                Some(position) if is_outage => drop(window.remove(position)),
                None if is_outage => {
                    self.overlap_outages += usize::from(self.causes.has(&Source::Overlap));
                    break;
                }
                // The same window may hold a second fault.
                _ if self.causes.found.len() > known => {}
                _ => break,
            }
            if self.share.room() == 0 {
                break;
            }
            window.retain(|case| !self.causes.avoids(case, self.survey.revision));
        }
        Ok(())
    }

    fn start(&mut self) -> Result<Session, RunError> {
        let mut session = trial::open(self.plan, self.survey, self.share.deadline())?;
        let _ = session.sync();
        self.opening = session.log().len();
        Ok(session)
    }

    /// Returns the gravest violation that is not accounted for.
    fn send(&mut self, window: &[Case]) -> Result<Option<(Option<Signature>, Seen)>, RunError> {
        let is_restart = self.session.is_none();
        let mut session = self.session.take().map_or_else(|| self.start(), Ok)?;
        if self.share.is_overdue() {
            return Ok(None);
        }
        if is_restart && !session.is_usable() && !window[0].is_empty() && !reaper::interrupted() {
            let logged = session.stderr_tail().join("\n");
            return Err(RunError(format!("the server did not start again\n{logged}")));
        }
        session.set_deadline(self.share.deadline());
        session.truncate_log(self.opening);
        let cases: Vec<&[Step]> = window.iter().map(Vec::as_slice).collect();
        let (began, mut lags) = (Instant::now(), Vec::new());
        let heard = &mut |call: &_, reply: &_| self.dealer.learn(call, reply);
        let lagged = &mut |subject: &Arc<Subject>, length| lags.push((Arc::clone(subject), length));
        // However it ends, the judge has drawn its conclusions.
        let borrowed = &mut |step| !self.causes.avoids(&[step], self.survey.revision);
        let _ = Driver {
            plan: self.plan,
            session: &mut session,
            is_patient: false,
            heard,
            borrowed,
            lagged,
        }
        .run(&cases);
        let markers = self.plan.round_trip().saturating_mul(MARKERS);
        self.costs.note(window, began.elapsed().saturating_sub(markers), &lags);

        let verdicts = session.take_verdicts();
        self.held.extend(verdicts.held);
        self.reach.absorb(verdicts.reach);
        let is_calm = || window.iter().flatten().all(Step::is_calm);
        let is_calm = !verdicts.violations.is_empty() && is_calm();
        let news =
            verdicts.violations.into_iter().filter_map(|violation| self.if_new(violation, is_calm));
        let gravest =
            news.max_by_key(|(signature, violation)| (signature.is_none(), violation.gravity()));
        let news =
            gravest.map(|(signature, violation)| (signature, Seen::new(violation, &session, &[])));
        if let Some((Some(signature), _)) = &news {
            *self.tried.entry((signature.clone(), is_calm)).or_default() += 1;
        }
        self.session = Some(session).filter(Session::is_usable);
        Ok(news)
    }

    fn if_new(
        &mut self,
        violation: Violation,
        is_calm: bool,
    ) -> Option<(Option<Signature>, Violation)> {
        let Some(signature) = Signature::of(&violation) else {
            return Some((None, violation));
        };
        let is_new = self.plan.selects(violation.rule)
            && self
                .tried
                .get(&(signature.clone(), is_calm))
                .is_none_or(|tries| *tries < VAIN_TRIES)
            && !self.causes.absorb(&Identity::Reply(signature.clone()), None);
        is_new.then_some((Some(signature), violation))
    }

    /// The next cases of the opening. They go one by one, unless that would take much of the time.
    fn next_plainest(&self, plainest: &mut VecDeque<Case>) -> Vec<Case> {
        let needed = self.plan.round_trip().saturating_mul((MARKERS + 1) * plainest.len() as u32);
        let is_pressed = self.share.time_left().is_some_and(|left| needed > left / 4);
        let may_overlap = |case: &&Case| {
            is_pressed && case.iter().all(|step| step.is_calm() && !step.is_rationed())
        };
        let count = plainest.iter().take(WINDOW).take_while(may_overlap).count();
        plainest.drain(..count.max(1)).collect()
    }

    /// How many of `cases` to send at once. A timed run must not queue more than it can wait for.
    fn width(&self, cases: &[Case]) -> usize {
        match self.share.time_left() {
            _ if self.overlap_outages > 1 => cases.len().min(1),
            Some(left) => self.costs.filling(cases, left.min(self.plan.timeout / 2)),
            None => cases.len(),
        }
    }
}
