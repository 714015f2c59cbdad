//! A case that a probe has sent, kept so that it can be played on other processes.

use std::sync::Arc;
use std::time::Duration;

use crate::judge::{Delivery, Form, Input, Message};
use crate::session::{Control, Entry, Session};
use crate::spec::protocol;

#[derive(Clone)]
pub(crate) struct Case {
    pub opening: Vec<Entry>,
    /// With the calls that it depends on.
    pub entries: Vec<Entry>,
    /// Its requests, each with the reply that it drew.
    pub calls: Vec<(Arc<Input>, Arc<Message>)>,
    pub workspace: String,
    pub elapsed: Duration,
}

impl Case {
    /// The log from `start` up to the first call that went unanswered. `None` unless it is nothing
    /// but calls of a correct client.
    pub(super) fn of(
        session: &Session,
        opening: usize,
        start: usize,
        mut elapsed: Duration,
    ) -> Option<Self> {
        let mut entries = session.log().get(start..)?.to_vec();
        entries.retain(|entry| !matches!(entry, Entry::Control(Control::Sync)));
        let (mut calls, mut end) = (Vec::new(), entries.len());
        for (at, entry) in entries.iter().enumerate() {
            let line = match entry {
                Entry::Sent(line, _) => line.trim_ascii_end(),
                Entry::Awaited(_) => continue,
                Entry::Control(_) => return None,
            };
            let input = Input::read(line, Delivery::default(), session.revision()).pop()?;
            if input.form != Form::Response {
                let is_work = input.form == Form::Request && protocol::does_work(&input.method);
                let id = input.id.as_ref().filter(|_| is_work)?;
                let mut later = entries[at..].iter().filter_map(Entry::message);
                let Some(reply) = later.find(|it| it.id.as_ref() == Some(id) && it.is_reply())
                else {
                    (end, elapsed) = (at, elapsed.saturating_sub(session.patience()));
                    break;
                };
                calls.push((Arc::new(input), Arc::clone(reply)));
            }
        }
        entries.truncate(end);
        let (opening, workspace) = (&session.log()[..opening], session.workspace().path().into());
        let opening = opening.to_vec();
        (!calls.is_empty()).then_some(Self { opening, entries, calls, workspace, elapsed })
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = &str> {
        self.calls.iter().filter_map(|(input, _)| input.tool())
    }

    /// Whether the two were sent on one connection, so that their requests have different ids.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        let first = |case: &Self| case.opening.iter().find_map(Entry::message).map(Arc::as_ptr);
        first(self) == first(other) && self.workspace == other.workspace
    }

    /// The arguments of all its calls, as text.
    pub(crate) fn arguments(&self) -> String {
        self.calls.iter().map(|(input, _)| input.params["arguments"].to_string()).collect()
    }

    /// How many bytes it sends.
    pub(crate) fn weight(&self) -> usize {
        self.calls.iter().map(|(input, _)| input.line.len()).sum()
    }
}
