//! What a run has started and learned at a server's URL. All of its sessions share this.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::process::ServerProcess;
use super::throttle::Throttle;

#[derive(Debug, Default)]
pub(crate) struct RunState {
    pub(super) throttle: Throttle,
    /// The process behind the URL, if the harness starts it.
    pub(super) server: Mutex<Option<Arc<ServerProcess>>>,
    pub(super) certificate_refused: AtomicBool,
    deprecated: AtomicBool,
    stop_reason: OnceLock<String>,
    notes: Mutex<BTreeSet<String>>,
}

impl RunState {
    /// Whether the server turned out to speak the HTTP+SSE transport of 2024-11-05.
    pub(crate) fn is_deprecated(&self) -> bool {
        self.deprecated.load(Ordering::Relaxed)
    }

    pub(crate) fn set_deprecated(&self, deprecated: bool) {
        self.deprecated.store(deprecated, Ordering::Relaxed);
    }

    pub(crate) fn has_refused_certificate(&self) -> bool {
        self.certificate_refused.load(Ordering::Relaxed)
    }

    pub(super) fn stop_reason(&self) -> Option<&str> {
        self.stop_reason.get().map(String::as_str)
    }

    /// Says why nothing more can be tested. The first reason stands.
    pub(crate) fn stop_run(&self, why: String) {
        let _ = self.stop_reason.set(why);
    }

    pub(crate) fn note(&self, note: String) {
        self.notes.lock().insert(note);
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        self.notes.lock().iter().chain(self.stop_reason.get()).cloned().collect()
    }
}
