//! What a server stores comes back as it went in, and changes only as it is told to.

mod calls;
mod edits;
mod existence;
mod filters;
mod mode;
mod probes;
mod rules;
mod subject;
mod text;
mod untouched;

use self::calls::{Calls, Profiles};
use super::trace::Trace;
use crate::judge::Effects;
use crate::rules::prelude::*;

pub(super) const GROUP: Group = Group::probed::<StoredData>(probes::ALL);

#[derive(Default)]
struct StoredData {
    trace: Trace,
    profiles: Profiles,
}

impl Observer for StoredData {
    /// All is judged when a reader answers, since only a read shows what is stored.
    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if !self.trace.note_alone(sent, reply, conn) {
            return;
        }
        let Some(calls) = Calls::ending_in_a_read(&self.trace, &mut self.profiles, conn) else {
            return;
        };
        text::judge(&calls, verdicts);
        filters::judge(&calls, verdicts);
        existence::judge_creation(&calls, verdicts);
        if let Some(around) = calls.around(calls.last()) {
            edits::judge(&calls, &around, verdicts);
            existence::judge_deletion(&calls, &around, verdicts);
            untouched::judge(&calls, &around, verdicts);
        }
    }

    fn effects(&mut self, sent: &Sent, all: &Effects, conn: &Connection, verdicts: &mut Verdicts) {
        mode::judge(sent, all, conn, verdicts);
    }
}
