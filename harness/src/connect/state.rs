//! What a run has started and learned at a server's URL. All of its sessions share this.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::process::ServerProcess;
use super::throttle::Throttle;
use crate::spec::http::Credential;

#[derive(Debug, Default)]
pub(crate) struct RunState {
    pub(super) throttle: Throttle,
    /// The process behind the URL, if the harness starts it.
    pub(super) server: Mutex<Option<Arc<ServerProcess>>>,
    pub(super) certificate_refused: AtomicBool,
    deprecated: AtomicBool,
    stop_reason: OnceLock<String>,
    notes: Mutex<BTreeSet<String>>,
    /// By whether it is for the second user, and by status.
    advice: Mutex<BTreeMap<(bool, u16), String>>,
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

    /// A note on the requests that were refused with this status. It replaces the one before.
    pub(crate) fn advise(&self, credential: Credential, status: u16, note: String) {
        self.advice.lock().insert((credential == Credential::Second, status), note);
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        let (notes, advice) = (self.notes.lock(), self.advice.lock());
        notes.iter().chain(advice.values()).chain(self.stop_reason.get()).cloned().collect()
    }
}
