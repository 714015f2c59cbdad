//! Makes sure that no server, and no child of one, outlives the run.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use process_wrap::std::{ChildWrapper, CommandWrap};

/// Signals within this time of the first are the same request: GNU `timeout` signals the process
/// and then its group, and wrappers such as `npx` pass on a Ctrl-C that the terminal has sent too.
const ECHO_TIME: Duration = Duration::from_secs(2);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// Those that have not been killed yet.
static GROUPS: Mutex<Vec<Group>> = Mutex::new(Vec::new());

/// On Ctrl-C or a termination signal, kills every server and lets the run wind down with what it
/// has found. A later signal ends the process at once.
pub(crate) fn watch_for_interrupt() {
    let mut first = None;
    // An error means that an earlier call has set the handler.
    let _ = ctrlc::set_handler(move || {
        INTERRUPTED.store(true, Ordering::SeqCst);
        let again = first.get_or_insert_with(Instant::now).elapsed() > ECHO_TIME;
        GROUPS.lock().iter().for_each(|group| _ = group.child().start_kill());
        if again {
            std::process::exit(130);
        }
    });
}

pub(crate) fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

/// A process and its descendants: a process group, or on Windows a Job Object. Its owner must
/// call [`Self::kill`]. Signals may fail, since the group may be empty already.
#[derive(Clone, Debug)]
pub(super) struct Group(Arc<Mutex<Box<dyn ChildWrapper>>>);

impl Group {
    pub(super) fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        // With `KillOnDrop`, the job ends even if the harness is killed.
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject).wrap(process_wrap::std::KillOnDrop);
        let group = Self(Arc::new(Mutex::new(command.spawn()?)));
        GROUPS.lock().push(group.clone());
        Ok(group)
    }

    pub(super) fn child(&self) -> MutexGuard<'_, Box<dyn ChildWrapper>> {
        self.0.lock()
    }

    /// The wrapper's own `try_wait` would hold the status back until a Windows job is empty.
    pub(super) fn leader_status(&self) -> Option<ExitStatus> {
        self.child().inner_mut().try_wait().ok().flatten()
    }

    pub(super) fn ask_to_stop(&self) {
        #[cfg(unix)]
        let _ = self.child().signal(rustix::process::Signal::TERM.as_raw());
        // Windows has no way to ask.
        #[cfg(windows)]
        let _ = self.child().start_kill();
    }

    pub(super) fn kill(&self) {
        let _ = self.child().start_kill();
        // The leader may have moved to another group.
        if self.leader_status().is_none() {
            let _ = self.child().inner_mut().start_kill();
        }
        GROUPS.lock().retain(|other| !Arc::ptr_eq(&other.0, &self.0));
    }
}
