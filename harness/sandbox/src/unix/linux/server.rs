//! What the supervisor knows of one confined server.

use std::collections::{HashMap, VecDeque};
use std::mem::discriminant;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::super::access::Access;
use super::super::watchdog::Watchdog;
use crate::event::Event;

/// Counted for each kind, so that a flood of one hides no other.
const MOST_EVENTS: usize = 64;

#[derive(Debug)]
pub(super) struct Server {
    pub(super) abi: i32,
    pub(super) access: Access,
    pub(super) watchdog: Arc<Watchdog>,
    pub(super) events: Mutex<Vec<Event>>,
    /// The inodes of the latest sockets on which it has listened.
    pub(super) listeners: Mutex<VecDeque<u64>>,
    /// What it takes for the files in `/dev/shm`.
    pub(super) shared_memory: Mutex<HashMap<PathBuf, Arc<OwnedFd>>>,
    /// Whether its own program has been started.
    pub(super) has_started: AtomicBool,
}

impl Server {
    pub(super) fn new(abi: i32, access: Access, watchdog: Arc<Watchdog>) -> Self {
        let (events, listeners, shared_memory, has_started) = Default::default();
        Self { abi, access, watchdog, events, listeners, shared_memory, has_started }
    }

    pub(super) fn record(&self, event: Event) {
        let mut events = self.events.lock();
        let alike = events.iter().filter(|it| discriminant(*it) == discriminant(&event)).count();
        if alike < MOST_EVENTS && !events.contains(&event) {
            events.push(event);
        }
    }
}
