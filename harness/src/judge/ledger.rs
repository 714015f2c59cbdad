//! Matches replies to inputs, and keeps the inputs that could still be blamed for a death.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use mcp_assay_wire::Id;

use super::{Defect, Due, Form, Message, Priority, Sent};
use crate::spec::protocol;

/// How many finished inputs are remembered, to recognise second and late replies.
const MEMORY: usize = 1024;
/// A server may answer one more request before an input brings it down, so an input is cleared
/// only after this many round trips.
const CLEARING_ROUNDS: u64 = 2;

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    /// Inputs that may still be answered, by serial.
    open: BTreeMap<u64, Arc<Sent>>,
    /// The serials in `open` that have an id.
    by_id: HashMap<Id, VecDeque<u64>>,
    /// Ids that the client used again while they were open.
    shared_ids: HashSet<Id>,
    closed: VecDeque<(Arc<Sent>, Closure)>,
    /// Inputs that are not yet cleared, each with the round in which it was sent.
    suspects: VecDeque<(Arc<Sent>, u64)>,
    round: u64,
    /// The serial of the first input of this round.
    round_start: u64,
    next_serial: u64,
    /// The serial after that of the latest input that was answered.
    read_up_to: u64,
    answered: u64,
    /// Whether anything was ever sent that may draw an error without an id.
    sent_unreadable: bool,
    /// The latest batch that was under way when an error without an id came, and that error.
    refused_batch: Option<(Arc<[u8]>, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Closure {
    Answered,
    /// Cancelled or given up on. One reply may still come.
    Abandoned,
}

/// What a reply turned out to answer.
pub(super) enum Match {
    Exact(Arc<Sent>),
    /// The id came back changed, or not at all.
    Altered(Arc<Sent>),
    Again(Arc<Sent>),
    Notification(Arc<Sent>),
    /// Some line that was no message.
    Unreadable,
    Stray,
}

impl Ledger {
    /// The requests that have been neither answered nor cancelled, oldest first.
    pub(crate) fn in_flight(&self) -> impl DoubleEndedIterator<Item = &Arc<Sent>> {
        self.open.values().filter(|sent| sent.input.form == Form::Request)
    }

    pub(crate) fn waiting(&self, id: &Id) -> Option<&Arc<Sent>> {
        self.open.get(self.by_id.get(id)?.front()?)
    }

    /// The inputs whose reply is worth waiting for, oldest first.
    pub(crate) fn owed(&self) -> impl Iterator<Item = &Arc<Sent>> {
        let listens = |sent: &Sent| sent.input.method == "subscriptions/listen" && sent.is_legal();
        self.open.values().filter(move |sent| sent.due != Due::Nothing && !listens(sent))
    }

    /// How many inputs have been answered, markers aside.
    pub(crate) fn answered(&self) -> u64 {
        self.answered
    }

    pub(crate) fn was_answered(&self, sent: &Sent) -> bool {
        let mut closed = self.closed.iter().rev();
        closed.any(|(own, closure)| own.serial == sent.serial && *closure == Closure::Answered)
    }

    /// How many inputs came after the latest one that was answered.
    pub(crate) fn unread(&self) -> u32 {
        u32::try_from(self.next_serial - self.read_up_to).unwrap_or(u32::MAX)
    }

    /// The calls that a server which takes one request at a time could still be working on.
    pub(super) fn unfinished_work(&self) -> impl Iterator<Item = &Arc<Sent>> {
        let latest =
            self.closed.iter().rev().take_while(|(_, closure)| *closure == Closure::Abandoned);
        let unread = latest.map(|(sent, _)| sent).filter(|sent| sent.serial >= self.read_up_to);
        let is_work = |sent: &&Arc<Sent>| sent.due == Due::Work;
        self.owed().chain(unread).filter(is_work)
    }

    pub(crate) fn may_be_at_work(&self) -> bool {
        self.unfinished_work().next().is_some()
    }

    /// Requests that were answered, cancelled or given up on, latest first.
    pub(crate) fn finished(&self) -> impl Iterator<Item = &Arc<Sent>> {
        self.closed.iter().rev().map(|(sent, _)| sent)
    }

    /// Whether a round trip would clear anything.
    pub(crate) fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// The inputs of the last two round trips, which the server may still be reacting to.
    pub(crate) fn recent(&self) -> impl Iterator<Item = &Arc<Sent>> {
        self.suspects.iter().map(|(sent, _)| sent)
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.next_serial
    }

    pub(super) fn add(&mut self, sent: &Arc<Sent>) {
        self.next_serial += 1;
        self.sent_unreadable |= !matches!(sent.due, Due::Silence | Due::Reply | Due::Work);
        if !sent.is_marker {
            self.suspects.push_back((Arc::clone(sent), self.round));
            if self.suspects.len() > MEMORY * 16 {
                self.suspects.pop_front();
            }
        }
        let answers_server = sent.input.form == Form::Response && sent.is_legal();
        if sent.due != Due::Silence && !answers_server {
            self.open.insert(sent.serial, Arc::clone(sent));
            if let Some(id) = &sent.input.id {
                let serials = self.by_id.entry(id.clone()).or_default();
                serials.push_back(sent.serial);
                if serials.len() > 1 {
                    self.shared_ids.insert(id.clone());
                    self.shared_ids.retain(|id| self.by_id.contains_key(id));
                } else if !self.shared_ids.is_empty() {
                    self.shared_ids.remove(id);
                }
            }
        }
    }

    /// Whether a reply to `sent` could as well be the reply to another input.
    pub(super) fn shares_id(&self, sent: &Sent) -> bool {
        sent.input.id.as_ref().is_some_and(|id| self.shared_ids.contains(id))
    }

    pub(super) fn close(&mut self, sent: &Arc<Sent>, closure: Closure) {
        if self.open.remove(&sent.serial).is_none() {
            return;
        }
        if let Some(id) = &sent.input.id
            && let Some(serials) = self.by_id.get_mut(id)
        {
            serials.retain(|serial| *serial != sent.serial);
            if serials.is_empty() {
                self.by_id.remove(id);
            }
        }
        self.closed.push_back((Arc::clone(sent), closure));
        if self.closed.len() > MEMORY {
            self.closed.pop_front();
        }
    }

    /// Finds the input that `reply` answers, and closes it.
    pub(super) fn match_reply(&mut self, reply: &Message) -> Match {
        let found = match reply.stated_id() {
            Some(id) => self.match_id(id),
            None => {
                let batched = self.in_flight().find(|sent| sent.input.delivery.batched);
                if let Some(sent) = batched.filter(|_| reply.error().is_some()) {
                    self.refused_batch = Some((Arc::clone(&sent.input.line), reply.outline()));
                }
                self.match_anonymous(reply)
            }
        };
        if let Match::Exact(sent) | Match::Altered(sent) = &found {
            self.answer(sent);
        }
        found
    }

    /// The error that may have been meant for the whole batch of `sent`.
    pub(super) fn refusal_of(&self, sent: &Sent) -> Option<&str> {
        let (line, error) = self.refused_batch.as_ref()?;
        Arc::ptr_eq(line, &sent.input.line).then_some(error)
    }

    pub(super) fn answer(&mut self, sent: &Arc<Sent>) {
        self.answered += u64::from(!sent.is_marker && self.is_open(sent));
        self.read_up_to = self.read_up_to.max(sent.serial + 1);
        self.close(sent, Closure::Answered);
        if sent.serial >= self.round_start {
            (self.round, self.round_start) = (self.round + 1, self.next_serial);
        }
    }

    /// The server turned `sent` away unread, so it has exercised no rule and caused nothing.
    pub(super) fn drop_suspect(&mut self, sent: &Sent) {
        self.suspects.retain(|(suspect, _)| suspect.serial != sent.serial);
    }

    /// Called when the server has accepted a request: takes the inputs that it has outlived.
    pub(super) fn clear_suspects(&mut self) -> Vec<Arc<Sent>> {
        let round = self.round;
        let count =
            self.suspects.partition_point(|(_, sent_in)| sent_in + CLEARING_ROUNDS <= round);
        let cleared: Vec<_> = self.suspects.drain(..count).map(|(sent, _)| sent).collect();
        for sent in cleared.iter().filter(|sent| sent.due == Due::Nothing) {
            self.close(sent, Closure::Abandoned);
        }
        cleared
    }

    pub(crate) fn is_open(&self, sent: &Sent) -> bool {
        self.open.contains_key(&sent.serial)
    }

    /// The likeliest cause of a death or stall: the input of the highest priority, and among equals the oldest that
    /// is unanswered, or else the latest.
    pub(super) fn culprit(&self) -> Option<&Arc<Sent>> {
        let candidates = self.suspects.iter().map(|(sent, _)| sent).chain(self.open.values());
        candidates.filter(|sent| !sent.is_marker).max_by_key(|sent| {
            let open = self.is_open(sent);
            let priority = sent.claim.priority.max(Priority::Plain);
            (priority, open, if open { u64::MAX - sent.serial } else { sent.serial })
        })
    }

    /// The latest call that was answered, which may have left something running behind it.
    pub(super) fn latest_work(&self) -> Option<&Arc<Sent>> {
        self.finished().find(|sent| protocol::does_work(&sent.input.method))
    }

    fn match_id(&mut self, id: &Id) -> Match {
        // Of inputs that share an id, one that is owed nothing must not take another's reply.
        let open = self.by_id.get(id).into_iter().flatten().filter_map(|it| self.open.get(it));
        if let Some(sent) = open.min_by_key(|sent| sent.due == Due::Nothing) {
            return Match::Exact(Arc::clone(sent));
        }
        let same = |sent: &Sent| sent.input.id.as_ref() == Some(id);
        let similar = |sent: &Sent| sent.input.id.as_ref().is_some_and(|own| own.resembles(id));
        if let Some(sent) = self.open.values().find(|sent| similar(sent)) {
            return Match::Altered(Arc::clone(sent));
        }
        // An id of the wrong type may be coerced to any other: `true` becomes 1.
        let has_bad_id = |sent: &&Arc<Sent>| sent.input.form == Form::Malformed(Defect::Id);
        let is_overdue =
            |(sent, closure): &(Arc<Sent>, Closure)| *closure == Closure::Abandoned && same(sent);
        if let Some(sent) = self.open.values().find(has_bad_id)
            && !self.closed.iter().any(is_overdue)
        {
            return Match::Altered(Arc::clone(sent));
        }
        // A lenient parser may have read the id, again, from a line that is not quite JSON.
        let hides_id = |sent: &Arc<Sent>| {
            matches!(sent.input.form, Form::NotJson | Form::NotUtf8)
                && memchr::memmem::find(&sent.input.line, id.as_written().as_bytes()).is_some()
        };
        if self.open.values().any(hides_id) {
            return Match::Unreadable;
        }
        let late = |sent: &Sent, closure: Closure| closure == Closure::Abandoned && similar(sent);
        let mut closed = self.closed.iter_mut().rev();
        if let Some((sent, closure)) =
            closed.find(|(sent, closure)| same(sent) || late(sent, *closure))
        {
            return match std::mem::replace(closure, Closure::Answered) {
                Closure::Abandoned => Match::Exact(Arc::clone(sent)),
                Closure::Answered if sent.input.form != Form::Request => Match::Unreadable,
                Closure::Answered => Match::Again(Arc::clone(sent)),
            };
        }
        // Text that was decoded or escaped wrongly resembles nothing.
        let is_fragile = |id: &Id| !id.as_written().is_ascii() || id.as_written().contains('\\');
        if let Some(sent) =
            self.in_flight().find(|sent| sent.input.id.as_ref().is_some_and(is_fragile))
        {
            return Match::Altered(Arc::clone(sent));
        }
        // A lenient parser may find an id in a line where a strict one finds nothing.
        let known = self.open.values().chain(self.finished());
        if known.into_iter().any(|sent| !sent.input.is_well_formed()) {
            return Match::Unreadable;
        }
        self.latest_notification().map_or(Match::Stray, Match::Notification)
    }

    fn match_anonymous(&self, reply: &Message) -> Match {
        let mut unreadable = self.open.values().filter(|sent| sent.input.form != Form::Request);
        let mut optional = self.in_flight().filter(|sent| sent.due == Due::Nothing);
        if let Some(sent) = unreadable.next().or_else(|| optional.next()) {
            // With several such lines open, there is no telling which one this answers.
            let alone = unreadable.next().is_none() && optional.next().is_none();
            return if alone { Match::Exact(Arc::clone(sent)) } else { Match::Unreadable };
        }
        if self.suspects.iter().any(|(sent, _)| !sent.input.is_well_formed()) {
            return Match::Unreadable;
        }
        let requests = self.in_flight().filter(|sent| !sent.is_marker);
        let likeliest = requests.rev().max_by_key(|sent| sent.claim.priority);
        match (self.latest_notification(), likeliest) {
            (Some(notification), Some(request))
                if notification.claim.priority < request.claim.priority
                    && request.claim.priority > Priority::Plain =>
            {
                // Unless the server has got past the notification, this could answer either.
                match notification.serial < self.read_up_to {
                    true => Match::Altered(Arc::clone(request)),
                    false => Match::Unreadable,
                }
            }
            (Some(notification), _) => Match::Notification(notification),
            (None, Some(request))
                if request.claim.priority > Priority::Plain || !self.sent_unreadable =>
            {
                Match::Altered(Arc::clone(request))
            }
            _ if self.sent_unreadable && reply.error().is_some() => Match::Unreadable,
            _ => Match::Stray,
        }
    }

    fn latest_notification(&self) -> Option<Arc<Sent>> {
        let mut suspects = self.suspects.iter().rev().map(|(sent, _)| sent);
        suspects.find(|sent| sent.input.form == Form::Notification).cloned()
    }
}
