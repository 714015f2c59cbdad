//! What a rule implements in order to be shown the traffic.

use std::sync::Arc;

use mcp_assay_wire::{Event, Frame};

use super::tree::TreeChange;
use super::{Claim, Connection, Exchange, Input, Message, Sent, Verdicts};
use crate::spec::http::Head;

/// The logic of a group of rules, with whatever it must remember of one connection.
#[allow(unused_variables)]
pub(crate) trait Observer: Send {
    /// Says which of its rules `input` tests, if any.
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        None
    }

    /// The client sent something, and its claim is settled.
    fn sent(&mut self, sent: &Arc<Sent>, conn: &Connection) {}

    /// The server wrote a line.
    fn line(&mut self, frame: &Frame<'_>, conn: &Connection, verdicts: &mut Verdicts) {}

    /// The server sent a message of any kind, before it is matched to anything.
    fn message(&mut self, message: &Message, conn: &Connection, verdicts: &mut Verdicts) {}

    /// The server answered a well-formed request. `conn` has learnt from the reply already.
    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {}

    /// The planted tree has been looked at, after a reply.
    fn inspected(&mut self, change: &TreeChange, conn: &Connection, verdicts: &mut Verdicts) {}

    fn notified(
        &mut self,
        method: &str,
        message: &Message,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
    }

    fn requested(
        &mut self,
        method: &str,
        message: &Message,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
    }

    /// An HTTP response has come, with its whole body unless it is an event stream.
    fn responded(
        &mut self,
        exchange: &Exchange,
        head: &Head,
        body: Option<&[u8]>,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
    }

    /// An event has come, which `exchange` does not count yet.
    fn event(
        &mut self,
        exchange: &Exchange,
        event: &Event,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
    }

    /// A body or an event holds what should be a message.
    fn carried(
        &mut self,
        exchange: &Exchange,
        frame: &Frame<'_>,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
    }

    /// A response has ended or broken off, perhaps in the middle of an event with a message.
    fn stream_ended(
        &mut self,
        exchange: &Exchange,
        mid_event: bool,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
    }

    /// A stream is still open, well after its last reply.
    fn lingered(&mut self, exchange: &Exchange, conn: &Connection, verdicts: &mut Verdicts) {}

    /// A body or an event has passed the harness's limit.
    fn overflowed(&mut self, exchange: &Exchange, verdicts: &mut Verdicts) {}

    /// The server left `unfinished` after its last newline or, with none, wrote past the limit.
    fn unframed(&mut self, unfinished: Option<&[u8]>, conn: &Connection, verdicts: &mut Verdicts) {}

    /// The server sent an error while the client was in the middle of a line.
    fn answered_early(&mut self, reply: &Message, verdicts: &mut Verdicts) {}

    /// The server has exited after the end of its input.
    fn exited(&mut self, conn: &Connection, verdicts: &mut Verdicts) {}

    /// The server is still running, well after the end of its input.
    fn still_running(&mut self, conn: &Connection, verdicts: &mut Verdicts) {}

    /// The server was replaced with a new process. Says whether to go on with what it remembers.
    fn restarted(&mut self) -> bool {
        false
    }
}
