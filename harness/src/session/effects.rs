//! Watches what the server does besides replying, and tells the judge.

use std::time::{Duration, Instant};

use super::Session;
use crate::connect::workspace::Planted;
use crate::judge::tree::TreeChange;
use crate::judge::{Effect, Message, Tool};
use crate::spec::protocol;
use crate::text::placeholder::MARKER;

/// Looking at files may take this long, and beyond that one part in so many of a session's time.
const LOOKING_ALLOWANCE: Duration = Duration::from_millis(100);
const LOOKING_SHARE: u32 = 20;

impl Session {
    /// Whether the process that this session talks to is inside the sandbox.
    pub(crate) fn is_confined(&self) -> bool {
        self.transport.confined().is_some()
    }

    /// Comes before the judge is shown anything, since an attempt belongs to the calls that are
    /// under way when it is made. What a server does while it starts belongs to none.
    pub(super) fn report_attempts(&mut self) {
        let attempts = self.transport.confined().map(|process| process.take_attempts());
        if let Some(attempts) = attempts.filter(|_| self.has_spoken) {
            self.judge.happened(attempts);
        }
    }

    /// The log comes on a pipe of its own, so the end of it may be read only at the next marker.
    pub(super) fn report_log(&mut self) {
        let length = self.transport.log_length();
        if length != self.watch.log_length && self.judge.work().next().is_none() {
            let log =
                self.transport.log_since(std::mem::replace(&mut self.watch.log_length, length));
            self.judge.logged(&log);
        }
    }

    /// Files show what a call did only if it runs alone, so calls that overlap cost no look.
    pub(super) fn watch_before(&mut self, bytes: &[u8]) {
        self.report_log();
        if !self.is_confined() {
            return;
        }
        self.report_attempts();
        let has = |method: &&str| memchr::memmem::find(bytes, method.as_bytes()).is_some();
        if !protocol::WORK.iter().any(has) {
            return;
        }
        let affordable = LOOKING_ALLOWANCE + self.conn().opened_at.elapsed() / LOOKING_SHARE;
        if self.has_spoken
            && self.judge.work().next().is_none()
            && self.watch.planted.is_none()
            && (self.watch.is_constant || self.watch.spent < affordable || has(&MARKER))
        {
            let idle = self.look_at_files();
            self.judge.happened(idle);
            self.watch.is_armed = true;
        } else {
            self.watch.forget_files();
        }
    }

    /// The judge has just read `reply`.
    pub(super) fn watch_after(&mut self, reply: &Message) {
        if !self.is_confined() && self.watch.planted.is_none() {
            return;
        }
        let has_ended = self.watch.is_armed && self.judge.work().next().is_none();
        let files = has_ended.then(|| self.look_at_files());
        self.watch.is_armed &= !has_ended;
        if self.watch.is_constant && has_ended {
            self.watch.latest = reply.id.clone().zip(files.clone());
        }
        let tree = self.inspect_tree(reply);
        self.watch.changed_inside |= tree.inside;
        self.judge.conclude_effects(files, tree);
    }

    fn look_at_files(&mut self) -> Vec<Effect> {
        let Some(process) = self.transport.confined() else { return Vec::new() };
        let (began, now) = (Instant::now(), process.files());
        let changes = self.watch.files.as_ref().map(|before| process.changes(before, &now));
        self.watch.files = Some(now);
        self.watch.spent += began.elapsed();
        changes.unwrap_or_default()
    }

    fn inspect_tree(&mut self, reply: &Message) -> TreeChange {
        let conn = &self.judge.conn;
        let call = conn.ledger.finished().next().filter(|sent| sent.input.method == "tools/call");
        let tool = call.and_then(|sent| conn.catalog.tools.get(sent.input.name()?));
        // Looking costs more than most calls, and most are refusals by tools that only read.
        let is_idle = tool.is_none_or(Tool::is_read_only)
            && (reply.is_refusal() || reply.input_required().is_some());
        let planted = self.watch.planted.as_mut().filter(|_| !is_idle);
        planted.map(Planted::inspect).unwrap_or_default()
    }
}
