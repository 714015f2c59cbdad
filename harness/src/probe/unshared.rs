//! Cases that cannot run on just any process, since what it was sent before would spoil them.

use super::pool;
use super::prober::{Action, Prober, ReservedSession};
use super::results::Unconfirmed;
use super::sdk::Likeness;
use crate::judge::{Rule, Symptom};
use crate::session::{Session, SessionError, SessionResult};

impl Prober<'_> {
    /// Like [`Self::case`], on a session where no request has had any of these ids.
    pub(crate) fn case_with_ids<T>(
        &mut self,
        ids: &[&'static str],
        case: impl FnOnce(&mut Session) -> SessionResult<T>,
    ) -> Option<T> {
        if self.should_stop() {
            return None;
        }
        let (mut session, opening) = self.survey.pool.borrow(ids).or_else(|| self.open())?;
        pool::note_ids(&mut session, ids);
        let outcome = self.run_case(&mut session, opening, case);
        self.survey.pool.give_back(session, opening);
        outcome
    }

    /// Like [`Self::case`], as the first case of a new process.
    pub(crate) fn first_case<T>(
        &mut self,
        case: impl FnOnce(&mut Session) -> SessionResult<T>,
    ) -> Option<T> {
        if self.should_stop() {
            return None;
        }
        let (mut session, opening) = self.open()?;
        let outcome = self.run_case(&mut session, opening, case);
        self.survey.pool.give_back(session, opening);
        outcome
    }

    /// Like [`Self::case`], for a case that ends its process.
    pub(crate) fn last_case(&mut self, case: impl FnOnce(&mut Session) -> SessionResult) {
        let spent = self.survey.pool.spent.lock().take().filter(|_| !self.should_stop());
        match spent {
            Some((mut session, opening)) => self.run_case(&mut session, opening, case),
            None => self.case(case),
        };
    }

    /// Keeps a reserved session for [`Self::last_case`], which saves that a start.
    pub(crate) fn retire(&self, reserved: ReservedSession) {
        let ReservedSession { mut session, opening, .. } = reserved;
        if self.plan.jobs > 1 && session.is_usable() {
            session.truncate_log(opening);
            *self.survey.pool.spent.lock() = Some((session, opening));
        }
    }

    /// Like [`Self::alone`], for what any modern client may send first. If all goes well, the
    /// process is then opened for other cases.
    pub(crate) fn before_opening(&mut self, case: impl FnOnce(&mut Session) -> SessionResult) {
        let Some(mut session) = (!self.should_stop()).then(|| self.start()).flatten() else {
            return;
        };
        let found = self.results.unconfirmed.len();
        if self.run_case(&mut session, 0, case).is_some() && !self.has_news_since(found) {
            session.truncate_log(0);
            if let Some((session, opening)) = self.open_on(session) {
                self.survey.pool.keep_in_reserve(session, opening);
            }
        }
    }

    /// Runs one case on a process of its own, which has been sent nothing.
    pub(crate) fn alone<T>(
        &mut self,
        case: impl FnOnce(&mut Session) -> SessionResult<T>,
    ) -> Option<T> {
        if self.should_stop() {
            return None;
        }
        let mut session = self.start()?;
        self.run_case(&mut session, 0, case)
    }

    /// Runs each step that is wanted, and then `finish`, on a process of its own. Starting a process
    /// is what takes time, so they share one unless that shows any trouble.
    pub(crate) fn alone_after(&mut self, steps: &[(&'static Rule, Action)], finish: Action) {
        let is_wanted = |(rule, _): &&(&'static Rule, Action)| self.wants(rule);
        let steps: Vec<Action> = steps.iter().filter(is_wanted).map(|(_, step)| *step).collect();
        let before = (self.results.clone(), self.timeouts);
        let Err(stuck) = self.alone_together(&steps, finish) else { return };
        if steps.len() < 2 {
            return;
        }
        // A wait that has run out is not gone through again if the other steps are blameless.
        if let Some(stuck) = stuck {
            let others = [&steps[..stuck], &steps[stuck + 1..]].concat();
            if self.alone_together(&others, finish).is_ok() {
                return;
            }
        }
        (self.results, self.timeouts) = before;
        for step in steps {
            let _ = self.alone_together(&[step], finish);
        }
    }

    /// On trouble, gives the index of the step that went unanswered, if one did.
    fn alone_together(&mut self, steps: &[Action], finish: Action) -> Result<(), Option<usize>> {
        let (found, mut stuck) = (self.results.unconfirmed.len(), None);
        let finished = self.alone(|session| {
            for (index, step) in steps.iter().enumerate() {
                let outcome = step(session);
                stuck = matches!(outcome, Err(SessionError::Unanswered)).then_some(index);
                outcome?;
            }
            finish(session)
        });
        if finished.is_some() && !self.has_news_since(found) { Ok(()) } else { Err(stuck) }
    }

    /// Whether any violation after the first `known` is more than a wrong reply of a kind that the
    /// plain opening draws too, or that the SDK is known for.
    fn has_news_since(&self, known: usize) -> bool {
        self.results.unconfirmed.iter().skip(known).any(|Unconfirmed { violation, .. }| {
            let is_usual = self.survey.results.unconfirmed.iter().any(|it| it.is_like(violation))
                || self.plan.sdk_likeness(violation, self.revision) != Likeness::Unlike;
            violation.symptom != Symptom::Wrong || !is_usual
        })
    }
}
