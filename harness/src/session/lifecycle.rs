//! Ending a connection, and beginning again.

use std::sync::Arc;

use super::{Control, Profile, Session, SessionError, SessionResult};
use crate::Revision;
use crate::connect::target::Target;
use crate::connect::transport::{self, Transport};
use crate::judge::Phase;

impl Session {
    /// Stops the server, and keeps what the session knows.
    pub(crate) fn stop(&mut self) {
        self.transport.stop();
        self.judge.conn.phase = Phase::Over;
    }

    /// Closes the server's input, and does not wait.
    pub(crate) fn close_input(&mut self) {
        self.judge.input_closed();
        if let Transport::Pipe(pipe) = &mut self.transport {
            pipe.close_input();
        }
    }

    /// Closes the server's input, and reads its output to the end.
    pub(crate) fn close(&mut self) -> SessionResult {
        self.log_step(Control::Close);
        if self.transport.http().is_some() {
            self.stop();
            return Ok(());
        }
        self.close_input();
        let busy = !self.has_spoken || self.conn().ledger.in_flight().next().is_some();
        let patience = if busy { self.patience() } else { self.patience() / 2 };
        match self.pump_until(self.now() + patience, |_| false) {
            Ok(_) => self.judge.still_running(),
            Err(SessionError::Over) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Replaces the server with a new process in the same workspace. Verdicts carry over.
    /// Refused for a server that the harness did not start.
    pub(crate) fn restart(&mut self) -> SessionResult {
        if !self.options.target.starts_server() {
            return Err(SessionError::Refused);
        }
        self.log_step(Control::Restart);
        self.transport.stop();
        self.options.target.stop_server();
        self.reconnect(&self.options.target.clone())
    }

    /// Connects afresh as that client would, on stdio to a new process. Only its rules judge the rest.
    pub(crate) fn restart_as(&mut self, profile: Profile) -> SessionResult {
        self.log_step(Control::As(profile));
        let mut target = self.options.target.clone();
        if let Profile::Host(host) = profile {
            target.withheld = host.withholds(target.transport(), &target.env);
        }
        self.reconnect(&target)?;
        self.client.posts_only = profile == Profile::Tunnel;
        self.judge.leave_to((self.options.observers.for_profile)(profile, target, &self.log));
        Ok(())
    }

    /// Gives up on the opening, and begins again in `revision` on the same connection.
    pub(crate) fn switch_to(&mut self, revision: Revision) {
        let fresh = self.options.new_judge(revision, Arc::default());
        let earlier = std::mem::replace(&mut self.judge, fresh);
        self.judge.succeed(earlier);
        self.client.forget_exchanges();
    }

    /// Forgets all that has passed, none of which may be under way, as if the process were new.
    pub(crate) fn start_over(&mut self, revision: Revision) {
        self.judge = self.options.new_judge(revision, Arc::default());
        self.truncate_log(0);
        self.inbox.clear();
        self.next_id = 1;
    }

    fn reconnect(&mut self, target: &Target) -> SessionResult {
        self.transport.stop();
        let (timeouts, workspace) = (&self.options.timeouts, Some(Arc::clone(&self.workspace)));
        (self.transport, _) =
            transport::connect(target, timeouts.reply, timeouts.first_reply(), workspace)
                .map_err(SessionError::Failed)?;
        self.client.forget_exchanges();
        let mut judge = self.options.new_judge(self.revision(), self.conn().catalog.clone());
        judge.conn.tree = self.judge.conn.tree.take();
        std::mem::swap(judge.verdicts(), self.judge.verdicts());
        judge.inherit(&mut self.judge);
        (self.judge, self.has_spoken, self.ending) = (judge, false, None);
        self.inbox.clear();
        self.watch.forget_files();
        self.listeners.iter_mut().for_each(|listener| listener.restarted());
        (self.timing.timed_marker, self.timing.log_length) = (None, 0);
        Ok(())
    }
}
