//! The hook for a consumer that must see what the server sends at the moment it comes.

use std::any::Any;

use crate::judge::{Judge, Message};

/// Added with [`Session::add_listener`](super::Session::add_listener), and kept over restarts.
pub(crate) trait Listener: Any + Send {
    /// The judge has just read `messages` from `output`. The session goes on to answer or keep
    /// those that are left in the list.
    fn received(&mut self, output: Output<'_>, messages: &mut Vec<Message>, judge: &mut Judge);

    /// The session has gone on to another process or connection.
    fn restarted(&mut self) {}
}

/// What the server wrote.
#[derive(Clone, Copy)]
pub(crate) enum Output<'a> {
    /// Without its newline.
    Line(&'a [u8]),
    /// What it left after its last newline.
    Unfinished(&'a [u8]),
    /// The text of the messages, unless they stand for an error status or a body that is no message.
    Http(Option<&'a [u8]>),
}
