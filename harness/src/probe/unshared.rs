//! Cases that cannot run on just any process, since what it was sent before would spoil them.

use super::pool;
use super::prober::{Action, Prober};
use crate::judge::Rule;
use crate::session::{Session, SessionResult};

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

    /// Like [`Self::alone`], for what any modern client may send first. If all goes well, the
    /// process is then opened for other cases.
    pub(crate) fn before_opening(&mut self, case: impl FnOnce(&mut Session) -> SessionResult) {
        let Some(mut session) = (!self.should_stop()).then(|| self.start()).flatten() else {
            return;
        };
        let found = self.results.unconfirmed.len();
        if self.run_case(&mut session, 0, case).is_some() && self.results.unconfirmed.len() == found
        {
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
        let run = |steps: &[Action], session: &mut Session| {
            steps.iter().chain([&finish]).try_for_each(|step| step(session))
        };
        let before = (self.results.clone(), self.timeouts);
        let finished = self.alone(|session| run(&steps, session)).is_some();
        if steps.len() > 1
            && (!finished || self.results.unconfirmed.len() > before.0.unconfirmed.len())
        {
            (self.results, self.timeouts) = before;
            for step in steps {
                self.alone(|session| run(&[step], session));
            }
        }
    }
}
