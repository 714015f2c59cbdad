//! Sessions at one URL take turns, so that a death has one suspect unless a case has had to wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::{ArcMutexGuard, Mutex, RawMutex};

type Guard = ArcMutexGuard<RawMutex, ()>;

#[derive(Debug, Default)]
pub(crate) struct Turns {
    admission: Arc<Mutex<()>>,
    pub(super) case: Arc<Mutex<()>>,
    /// Each case that is under way has a clone.
    pub(super) cases: Arc<()>,
    /// How many turns have been taken.
    pub(super) taken: AtomicU64,
    /// Set once a call has timed out in company, as when all tools share one lock.
    pub(super) is_crowded: AtomicBool,
}

/// While a probe holds this, no further one begins. Without long waits they so run one by one.
pub(crate) struct Admission {
    _guard: Guard,
}

pub(super) struct Turn {
    pub(super) turns: Arc<Turns>,
    pub(super) _case: Arc<()>,
    /// `None` once the session has stepped aside.
    pub(super) held: Option<(Guard, Option<Admission>)>,
    /// Its place among the turns, unless other cases were under way when it began.
    pub(super) alone_at: Option<u64>,
}

impl Turns {
    pub(crate) fn admit(&self) -> Admission {
        Admission { _guard: self.admission.lock_arc() }
    }
}
