//! Measures the server's processes, and tells the judge.

use super::{Control, Session};
use crate::connect::usage;
use crate::judge::Usage;

impl Session {
    /// `None` for a server that the harness did not start.
    pub(crate) fn measure(&mut self) -> Option<Usage> {
        self.log_step(Control::Measure);
        let usage = usage::now(self.transport.process_id()?)?;
        self.judge.measured(usage);
        Some(usage)
    }

    /// Has the files looked at around the next calls, whatever earlier cases have spent on that.
    pub(crate) fn afford_looking(&mut self) {
        self.watch.spent = std::time::Duration::ZERO;
    }
}
