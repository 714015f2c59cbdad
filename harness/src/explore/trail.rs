//! The calls that led to a value, which are kept for only as long as something needs them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::call::{Call, CallId, Sequence, Step};
use crate::judge::Message;
use crate::spec::json_size::weight;

/// A value that takes more calls than this to make is not kept, and later changes are not noted.
pub(super) const LONGEST: usize = 40;
const MOST_BYTES: usize = 64 << 20;

/// A call that worked.
#[derive(Debug)]
pub(super) struct Event {
    pub id: CallId,
    pub call: Call,
    pub reply: Arc<Message>,
    bytes: usize,
    scale: Scale,
}

/// Weighs all the events that are still held.
#[derive(Clone, Debug, Default)]
pub(super) struct Scale(Arc<AtomicUsize>);

/// Events in the order in which they happened, with all that each depends on.
#[derive(Clone, Debug, Default)]
pub(super) struct Trail(Vec<Arc<Event>>);

impl Scale {
    pub(super) fn event(&self, id: CallId, call: Call, reply: Arc<Message>) -> Arc<Event> {
        let bytes = weight(&reply.value) + weight(&call.arguments);
        self.0.fetch_add(bytes, Relaxed);
        Arc::new(Event { id, call, reply, bytes, scale: self.clone() })
    }

    pub(super) fn is_full(&self) -> bool {
        self.0.load(Relaxed) > MOST_BYTES
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.scale.0.fetch_sub(self.bytes, Relaxed);
    }
}

impl Trail {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn event(&self, id: CallId) -> Option<&Event> {
        self.0.iter().find(|event| event.id == id).map(Arc::as_ref)
    }

    pub(super) fn join(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
        self.0.sort_by_key(|event| event.id);
        self.0.dedup_by_key(|event| event.id);
    }

    /// Joins `other`, unless that would make it too long.
    pub(super) fn join_if_short(&mut self, other: &Self) {
        let mut joined = self.clone();
        joined.join(other);
        if joined.len() <= LONGEST {
            *self = joined;
        }
    }

    pub(super) fn then(mut self, event: Arc<Event>) -> Self {
        self.0.push(event);
        self
    }

    /// Its events, and then `last`.
    pub(super) fn sequence(&self, last: &Call) -> Sequence {
        let step = |call: &Call, reply| {
            let mut call = call.clone();
            call.links.retain_mut(|link| {
                let index = self.0.iter().position(|event| event.id == link.from);
                index.map(|index| link.from = index).is_some()
            });
            Step { call, reply }
        };
        let earlier = self.0.iter().map(|event| step(&event.call, Some(Arc::clone(&event.reply))));
        Sequence { steps: earlier.chain([step(last, None)]).collect() }
    }
}
