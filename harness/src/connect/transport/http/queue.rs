//! The requests of one session that are held back on this side, and for how long any was.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::connect::throttle::Throttle;

/// How often a request looks whether those before it have left.
const GLANCE: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    serials: BTreeSet<u64>,
    /// Since when there have been any.
    since: Option<Instant>,
    before: Duration,
}

/// A request is held back until this is dropped.
pub(super) struct Held<'a> {
    queue: &'a Queue,
    serial: u64,
}

impl Queue {
    pub(super) fn paused(&self) -> Duration {
        let state = self.0.lock();
        state.before + state.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub(super) fn hold(&self, serial: u64) -> Held<'_> {
        let mut state = self.0.lock();
        state.serials.insert(serial);
        state.since.get_or_insert_with(Instant::now);
        Held { queue: self, serial }
    }

    /// Requests leave in the order of their serials, so one that was put off keeps its place.
    pub(super) async fn await_turn(&self, serial: u64, throttle: &Throttle) {
        let is_first = || self.0.lock().serials.first().is_none_or(|first| *first >= serial);
        let mut held = None;
        while !(is_first() && throttle.admit()) {
            held.get_or_insert_with(|| self.hold(serial));
            tokio::time::sleep(throttle.delay().max(GLANCE)).await;
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.0.lock();
        state.serials.remove(&self.serial);
        if state.serials.is_empty()
            && let Some(since) = state.since.take()
        {
            state.before += since.elapsed();
        }
    }
}
