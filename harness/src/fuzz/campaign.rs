//! Fuzzes one revision: deals windows of cases, sends them, and hands what is new to triage.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::budget::Budget;
use super::case::{Case, Step};
use super::cause::{Causes, Identity, Signature, Source};
use super::deal::{Dealer, Mix};
use super::drive::Driver;
use super::progress::Progress;
use super::subject::{Manner, Subject};
use super::triage::{self, Seen, Triage};
use crate::engine::Survey;
use crate::error::RunError;
use crate::judge::Reach;
use crate::judge::Violation;
use crate::plan::Plan;
use crate::session::Session;
use crate::transport::reaper;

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
/// A slow subject rests while waiting for it has taken more than this, and a quarter of the run.
const LAG_ALLOWANCE: Duration = Duration::from_secs(2);

pub(super) struct Campaign<'a> {
    plan: &'a Arc<Plan>,
    survey: &'a Survey,
    dealer: Dealer,
    causes: &'a mut Causes,
    session: Option<Session>,
    /// The length of the opening in the session's log.
    opening: usize,
    history: VecDeque<Case>,
    /// By whether the window was calm, since a rough one gives false leads.
    tried: HashMap<(Signature, bool), u8>,
    /// How often requests in flight together have brought the server down.
    overlap_outages: usize,
    budget: Budget,
    began: Instant,
    lags: Vec<(Arc<Subject>, Duration)>,
    /// The subjects that have had to rest.
    pub rested: BTreeSet<String>,
    pub held: BTreeSet<&'static str>,
    pub reach: Reach,
}

impl<'a> Campaign<'a> {
    pub(super) fn new(
        plan: &'a Arc<Plan>,
        survey: &'a Survey,
        dealer: Dealer,
        causes: &'a mut Causes,
        budget: Budget,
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
            budget,
            began: Instant::now(),
            lags: Vec::new(),
            rested: BTreeSet::new(),
            held: BTreeSet::new(),
            reach: Reach::default(),
        }
    }

    pub(super) fn run(
        &mut self,
        with_rationed: bool,
        progress: &mut Progress<'_>,
    ) -> Result<(), RunError> {
        // The empty case shows what is wrong with the opening itself.
        self.play(vec![Case::new()], progress)?;
        let mut plainest = self.dealer.opening(with_rationed).into_iter();
        let mut cycle = CYCLE.iter().cycle();
        let (first_case, mut idle) = (progress.cases(), 0);
        while !reaper::interrupted() && idle < CYCLE.len() * 100 {
            let room = self.budget.room(progress.cases() - first_case, self.began);
            if room == 0 {
                break;
            }
            let mut window: Vec<Case> = match (plainest.next(), cycle.next()) {
                (None, Some((mix, size))) => {
                    (0..room.min(*size)).filter_map(|_| self.dealer.deal(*mix)).collect()
                }
                (case, _) => {
                    cycle = CYCLE.iter().cycle();
                    case.into_iter().collect()
                }
            };
            window.retain(|case| {
                !self.is_resting(case) && !self.causes.avoids(case, self.survey.revision)
            });
            idle = if window.is_empty() { idle + 1 } else { 0 };
            progress.count(window.len());
            if self.overlap_outages > 1 {
                window.into_iter().try_for_each(|case| self.play(vec![case], progress))?;
            } else {
                self.play(window, progress)?;
            }
            progress.show(self.causes.found.len(), None);
        }
        Ok(())
    }

    /// Sends the window, and again without its culprit for as long as one brings the server down.
    fn play(&mut self, mut window: Vec<Case>, progress: &mut Progress<'_>) -> Result<(), RunError> {
        while !window.is_empty() && !reaper::interrupted() {
            let Some((signature, seen)) = self.send(&window)? else {
                if !window
                    .iter()
                    .flatten()
                    .filter_map(Step::call)
                    .any(|call| call.subject.manner == Manner::Rationed)
                {
                    self.history.extend(window);
                    self.history.drain(..self.history.len().saturating_sub(HISTORY));
                }
                break;
            };
            progress.show(self.causes.found.len(), Some("shrinking"));
            // One process at a time, since a server may hold a lock or a port.
            self.session = None;
            let (is_outage, known) = (signature.is_none(), self.causes.found.len());
            let (plan, survey, harmless) = (self.plan, self.survey, &self.dealer.subjects[0]);
            let triage = Triage {
                plan,
                survey,
                harmless,
                causes: self.causes,
                signature,
                seen,
                spare: None,
            };
            let culprit = triage.run(&window, &self.history);
            self.history.clear();
            let is_rationed = window[0]
                .first()
                .and_then(Step::call)
                .is_some_and(|call| call.subject.manner == Manner::Rationed);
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
            if self.budget.room(0, self.began) == 0 {
                break;
            }
            window.retain(|case| !self.causes.avoids(case, self.survey.revision));
        }
        Ok(())
    }

    /// Returns the gravest violation that is not accounted for.
    fn send(&mut self, window: &[Case]) -> Result<Option<(Option<Signature>, Seen)>, RunError> {
        let mut session = match self.session.take() {
            Some(session) => session,
            None => {
                let mut session = triage::open(self.plan, self.survey)?;
                let _ = session.sync();
                self.opening = session.log().len();
                if !session.is_usable() && !window[0].is_empty() && !reaper::interrupted() {
                    let logged =
                        self.plan.target.secrets().redact(&session.stderr_tail().join("\n"));
                    return Err(RunError(format!("the server did not start again\n{logged}")));
                }
                session
            }
        };
        session.truncate_log(self.opening);
        let cases: Vec<&[Step]> = window.iter().map(Vec::as_slice).collect();
        let (dealer, lags) = (&mut self.dealer, &mut self.lags);
        let heard = &mut |call: &_, reply: &_| dealer.learn(call, reply);
        let lagged = &mut |subject: &Arc<Subject>, length| match lags
            .iter_mut()
            .find(|(known, _)| known.is(subject))
        {
            Some((_, total)) => *total += length,
            None => lags.push((Arc::clone(subject), length)),
        };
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
        let Some(signature) = Signature::of(&violation, &self.survey.offer) else {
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

    fn is_resting(&mut self, case: &Case) -> bool {
        let allowance = || LAG_ALLOWANCE.max(self.began.elapsed() / 4);
        let is_called = |subject: &Subject| {
            case.iter().filter_map(Step::call).any(|call| call.subject.is(subject))
        };
        let slow =
            self.lags.iter().find(|(subject, total)| *total > allowance() && is_called(subject));
        self.rested.extend(slow.map(|(subject, _)| subject.label().to_owned()));
        slow.is_some()
    }
}
