//! Follows up wrong replies. Confirming one takes new processes, which may be slow to start, so in
//! a timed run that is done beside the campaign if the server can run twice.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::case::Case;
use super::cause::{Causes, Signature};
use super::operation::Operation;
use super::progress::Progress;
use super::trial::{self, Effort, Observation, Opened, Triage};
use crate::connect::reaper;
use crate::probe::{Plan, Survey};

/// The leads may take this fraction of the run's time after its end, and at least [`LEAST_TAIL`].
const TAIL_SHARE: u32 = 10;
const LEAST_TAIL: Duration = Duration::from_secs(1);
/// After that, so many timeouts remain to show each lead once more.
const OVERTIME: u32 = 2;
/// How many starts of the server the time for a lead must cover, for the full effort and for a proof.
const FULL_STARTS: u32 = 20;
const THRIFTY_STARTS: u32 = 2;

/// A wrong reply of a kind that is not accounted for.
pub(super) struct Lead<'a> {
    pub survey: &'a Survey,
    pub harmless: Arc<Operation>,
    pub signature: Signature,
    pub seen: Observation,
    pub window: Arc<[Case]>,
    pub history: Arc<VecDeque<Case>>,
    /// What had to be avoided at the time.
    pub causes: Causes,
}

pub(super) struct Leads<'a> {
    plan: &'a Arc<Plan>,
    progress: &'a Progress<'a>,
    /// The time of the job, if the leads are followed beside it.
    aside: Option<Duration>,
    state: Mutex<State<'a>>,
    has_news: Condvar,
}

#[derive(Default)]
struct State<'a> {
    waiting: VecDeque<Lead<'a>>,
    /// Of the leads that wait, are being followed or have become findings.
    claimed: HashSet<Signature>,
    causes: Causes,
    /// When the campaigns ended.
    closed: Option<Instant>,
}

/// Lets the work on the leads end once it is dropped, so that a panic leaves no thread waiting.
struct Closer<'s, 'a>(&'s Leads<'a>);

impl<'a> Leads<'a> {
    pub(super) fn new(
        plan: &'a Arc<Plan>,
        progress: &'a Progress<'a>,
        aside: Option<Duration>,
    ) -> Self {
        Self { plan, progress, aside, state: Mutex::default(), has_news: Condvar::new() }
    }

    /// Runs the campaigns, and sees all their leads through.
    pub(super) fn during<T>(&self, campaigns: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let _closer = Closer(self);
            if let Some(time) = self.aside {
                scope.spawn(move || self.work(time));
            }
            campaigns()
        })
    }

    pub(super) fn are_aside(&self) -> bool {
        self.aside.is_some()
    }

    /// Whether this kind of reply is new. If so, the caller must add or follow a lead for it.
    pub(super) fn claim(&self, signature: &Signature) -> bool {
        self.state.lock().claimed.insert(signature.clone())
    }

    pub(super) fn count(&self) -> usize {
        self.state.lock().causes.found.len()
    }

    pub(super) fn into_causes(self) -> Causes {
        self.state.into_inner().causes
    }

    pub(super) fn add(&self, lead: Lead<'a>) {
        self.state.lock().waiting.push_back(lead);
        self.has_news.notify_one();
    }

    /// Follows the leads as they are added, and shares the time that is left among them.
    fn work(&self, time: Duration) {
        let (began, mut spare, mut start) = (Instant::now(), None::<Opened>, Duration::ZERO);
        while let Some(lead) = self.next() {
            let (closed, waiting) = {
                let state = self.state.lock();
                (state.closed, state.waiting.len() as u32)
            };
            let left = closed.map_or(time.saturating_sub(began.elapsed()), |_| Duration::ZERO);
            let left = left.saturating_add(LEAST_TAIL.max(time / TAIL_SHARE));
            let end = closed.unwrap_or_else(Instant::now).checked_add(left);
            let deadline =
                end.and_then(|it| it.checked_add(self.plan.timeout.saturating_mul(OVERTIME)));

            spare = spare.filter(|it| it.session.revision() == lead.survey.revision);
            let may_start = !reaper::interrupted() && deadline.is_none_or(|it| Instant::now() < it);
            if spare.is_none() && may_start {
                let before = Instant::now();
                spare = trial::open(self.plan, lead.survey, deadline).ok();
                start = before.elapsed();
            }
            let now = Instant::now();
            let share = end.map_or(left, |end| end.saturating_duration_since(now)) / (waiting + 1);
            let effort = match share {
                _ if share > start * FULL_STARTS => Effort::Full,
                _ if share > start * THRIFTY_STARTS && !self.is_of_sdk(&lead) => Effort::Thrifty,
                _ => Effort::Hasty,
            };
            // Without a proof, a smaller call might fail only on what the earlier tries left behind.
            let may_shrink =
                effort != Effort::Hasty || lead.seen.violation().key().subject.is_none();
            let shrink_until = now.checked_add(if may_shrink { share / 2 } else { Duration::ZERO });
            spare = self.follow(lead, effort, deadline, shrink_until, spare);
        }
    }

    pub(super) fn is_of_sdk(&self, lead: &Lead<'_>) -> bool {
        self.plan.is_of_sdk(lead.seen.violation(), lead.survey.revision)
    }

    /// Gives back the process that is left over.
    pub(super) fn follow(
        &self,
        lead: Lead<'_>,
        effort: Effort,
        deadline: Option<Instant>,
        shrink_until: Option<Instant>,
        spare: Option<Opened>,
    ) -> Option<Opened> {
        let Lead { survey, harmless, signature, seen, window, history, mut causes } = lead;
        let mut triage = Triage {
            plan: self.plan,
            survey,
            harmless: &harmless,
            causes: &mut causes,
            signature: Some(signature.clone()),
            seen,
            effort,
            deadline,
            shrink_until,
            spare,
        };
        triage.run(&window, &history);
        let spare = triage.spare;
        causes.found.iter().for_each(|cause| self.progress.tell(self.plan, &cause.finding));
        let mut state = self.state.lock();
        if causes.found.is_empty() {
            state.claimed.remove(&signature);
        }
        state.causes.join(causes);
        spare
    }

    fn next(&self) -> Option<Lead<'a>> {
        let mut state = self.state.lock();
        self.has_news.wait_while(&mut state, |it| it.waiting.is_empty() && it.closed.is_none());
        state.waiting.pop_front()
    }
}

impl Drop for Closer<'_, '_> {
    fn drop(&mut self) {
        self.0.state.lock().closed = Some(Instant::now());
        self.0.has_news.notify_one();
    }
}
