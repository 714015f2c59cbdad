//! Tool calls that depend on earlier ones.

use std::sync::Arc;

use serde_json::Value;

use super::state::{Preparer, Uses};
use super::{Entry, Session};
use crate::judge::Phase;

impl Session {
    pub(crate) fn prepare_calls_with(&mut self, preparer: Preparer) {
        self.set_up.preparer = Some(preparer);
    }

    /// The calls that `send` begins are ready as they are, and have these values.
    pub(crate) fn using<T>(&mut self, uses: &Uses, send: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.set_up.uses.replace(uses.clone());
        let outcome = send(self);
        self.set_up.uses = outer;
        outcome
    }

    /// Makes a request ready, for a caller that then writes its line itself.
    pub(crate) fn prepare(&mut self, method: &str, params: &mut Value) -> Uses {
        // Changed headers are meant for this very request.
        let is_plain = self.conn().phase == Phase::Ready
            && !self.judge.mid_line()
            && self.client.changes.is_empty();
        match (&self.set_up.uses, self.set_up.preparer) {
            _ if method != "tools/call" => None,
            (Some(uses), _) => Some(uses.clone()),
            (None, Some(prepare)) if is_plain => prepare(self, params),
            _ => None,
        }
        .unwrap_or_default()
    }

    /// Makes an earlier exchange a part of this case, at `at` in the log, without sending it again.
    pub(crate) fn recall(&mut self, at: usize, exchange: &[Entry]) {
        let Some(reply) = exchange.last().and_then(Entry::message) else { return };
        let mut case = self.log.iter().skip(self.set_up.case_start).filter_map(Entry::message);
        if !case.any(|known| Arc::ptr_eq(known, reply)) {
            self.log.splice(at..at, exchange.iter().cloned());
        }
    }
}
