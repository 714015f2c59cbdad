//! Lays each exception to the calls that were under way, and to the death or silence that it caused.

use std::sync::Arc;

use super::{Exception, Judge, Message, Symptom, Violation, trace};

impl Judge {
    /// The agent has told of these since the session last looked.
    pub(crate) fn threw(&mut self, exceptions: Vec<Exception>) {
        for exception in exceptions {
            let calls = self.work().map(|sent| sent.serial).collect();
            self.exceptions.add(calls, exception);
        }
    }

    /// The exception behind a reply that came not long ago.
    pub(crate) fn thrown_behind(&self, reply: &Message) -> Option<Arc<Exception>> {
        let found = self.exceptions.answered.iter().find(|(id, _)| *id == reply.id);
        found.map(|(_, exception)| Arc::clone(exception))
    }

    /// Gives a call that got no reply the exception in `log`, which is what was logged meanwhile.
    pub(crate) fn explain(&self, violation: &mut Violation, log: impl FnOnce() -> String) {
        if violation.symptom == Symptom::Wrong || violation.thrown.is_some() {
            return;
        }
        let log = log();
        // The agent follows source maps, and knows the author's files where they are installed.
        let told = self.exceptions.logged_in(&log).filter(|_| violation.symptom == Symptom::Death);
        let told = told.map(|it| Exception { escaped: true, ..it.clone() });
        violation.thrown = told.or_else(|| trace::last_in(&log)).map(Arc::new);
    }
}
