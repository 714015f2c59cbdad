//! Passes on what the agent in the server's runtime tells.

use super::Session;
use crate::connect::agent::Channel;
use crate::judge::Verdicts;
use crate::spec::protocol;

impl Session {
    /// Whether its process was given the agent.
    pub(crate) fn has_agent(&self) -> bool {
        self.transport.agent().is_some()
    }

    /// How many of the author's lines this process has been the first of the run to reach, since
    /// this was last asked. `None` without an agent.
    pub(crate) fn take_new_lines(&self) -> Option<usize> {
        self.transport.agent().map(Channel::take_new_lines)
    }

    /// Before the first call among `bytes`, waits for the agent to start watching.
    pub(crate) fn wake_agent(&self, bytes: &[u8]) {
        let has = |method: &&str| memchr::memmem::find(bytes, method.as_bytes()).is_some();
        if let Some(agent) = self.transport.agent().filter(|_| protocol::WORK.iter().any(has)) {
            agent.wake();
        }
    }

    /// Comes before the judge is shown anything, since an exception is told before its reply is sent.
    pub(super) fn report_exceptions(&mut self) {
        if let Some(agent) = self.transport.agent() {
            self.judge.threw(agent.take_exceptions());
        }
    }

    pub(super) fn explain_outages(&self, verdicts: &mut Verdicts) {
        for violation in &mut verdicts.violations {
            self.judge.explain(violation, || self.transport.log_since(self.timing.log_length));
        }
    }
}
