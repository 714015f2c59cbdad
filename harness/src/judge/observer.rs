//! What a rule implements in order to be shown the traffic.

use std::sync::Arc;

use mcp_assay_wire::{Event, Frame};
use serde_json::Value;

use super::{
    Authority, Claim, Connection, Effects, Exchange, Input, Message, Sent, Usage, Verdicts,
};
use crate::spec::http::{Head, ResourceMetadata};

/// A request or notification of the server.
pub(crate) struct Call<'a> {
    pub method: &'a str,
    pub message: &'a Message,
}

impl Call<'_> {
    pub(crate) fn params(&self) -> &Value {
        self.message.params()
    }

    /// Tells absent params from null ones.
    pub(crate) fn stated_params(&self) -> Option<&Value> {
        self.message.value.get("params")
    }
}

pub(crate) struct Response<'a> {
    pub exchange: &'a Exchange,
    pub head: &'a Head,
    /// All of it, or `None` for an event stream.
    pub body: Option<&'a [u8]>,
}

/// Something that came in the response of `exchange`.
pub(crate) struct Piece<'a, T> {
    pub exchange: &'a Exchange,
    pub content: &'a T,
}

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

    /// What the server did for `sent` besides the reply, which has just been judged. It comes for
    /// each reply of a confined process, and of any process once the tree has been planted.
    fn effects(
        &mut self,
        sent: &Sent,
        effects: &Effects,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
    }

    /// The server has written `log` to stderr, and `sent` is the latest call that it has answered.
    fn logged(&mut self, sent: &Sent, log: &str, conn: &Connection, verdicts: &mut Verdicts) {}

    /// The time for `sent` has passed, and the sandbox has refused it a connection.
    fn stuck_offline(&mut self, sent: &Sent, conn: &Connection, verdicts: &mut Verdicts) {}

    fn notified(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {}

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {}

    /// The session has measured what the server's processes hold.
    fn measured(&mut self, usage: Usage, conn: &Connection, verdicts: &mut Verdicts) {}

    /// The session has looked for the protected-resource metadata, as a client would.
    fn described(
        &mut self,
        metadata: Option<&ResourceMetadata>,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
    }

    /// The session has looked up the authorization server.
    fn looked_up(&mut self, authority: &Authority, conn: &Connection, verdicts: &mut Verdicts) {}

    /// An HTTP response has come.
    fn responded(&mut self, response: Response<'_>, conn: &Connection, verdicts: &mut Verdicts) {}

    /// An event has come, which its exchange does not count yet.
    fn event(&mut self, piece: Piece<'_, Event>, conn: &Connection, verdicts: &mut Verdicts) {}

    /// A body or an event holds what should be a message.
    fn carried(&mut self, piece: Piece<'_, Frame<'_>>, conn: &Connection, verdicts: &mut Verdicts) {
    }

    /// A response has ended or broken off. The piece says whether in an event with a message.
    fn stream_ended(&mut self, end: Piece<'_, bool>, conn: &Connection, verdicts: &mut Verdicts) {}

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
