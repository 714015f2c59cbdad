//! Makes sure that no server, and no child of one, outlives the run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Signals within this time of the first are the same request: GNU `timeout` signals the process
/// and then its group, and wrappers such as `npx` pass on a Ctrl-C that the terminal has sent too.
const ECHO_TIME: Duration = Duration::from_secs(2);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static GROUPS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// On Ctrl-C or a termination signal, kills every server and lets the run wind down with what it
/// has found. A later signal ends the process at once.
pub(crate) fn watch_for_interrupt() {
    let mut first = None;
    // An error means that an earlier call has set the handler.
    let _ = ctrlc::set_handler(move || {
        INTERRUPTED.store(true, Ordering::SeqCst);
        let again = first.get_or_insert_with(Instant::now).elapsed() > ECHO_TIME;
        groups().iter().for_each(|leader| signal(*leader, Force::Kill));
        if again {
            std::process::exit(130);
        }
    });
}

pub(crate) fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

/// A process and its descendants, killed on drop.
#[derive(Debug)]
pub(crate) struct Group {
    leader: u32,
}

impl Group {
    /// `leader` must have been started as the leader of a new process group.
    pub(crate) fn adopt(leader: u32) -> Self {
        groups().push(leader);
        Self { leader }
    }

    pub(crate) fn ask_to_stop(&self) {
        signal(self.leader, Force::Ask);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        signal(self.leader, Force::Kill);
        groups().retain(|leader| *leader != self.leader);
    }
}

fn groups() -> MutexGuard<'static, Vec<u32>> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy, PartialEq)]
enum Force {
    Ask,
    Kill,
}

#[cfg(unix)]
fn signal(leader: u32, force: Force) {
    use rustix::process::{Pid, Signal, kill_process_group};

    if let Some(group) = i32::try_from(leader).ok().and_then(Pid::from_raw) {
        // The group may be empty already.
        let _ = kill_process_group(
            group,
            if force == Force::Ask { Signal::TERM } else { Signal::KILL },
        );
    }
}

/// Windows has no way to ask, and finds the descendants only while their leader lives.
#[cfg(windows)]
fn signal(leader: u32, _: Force) {
    let mut taskkill = std::process::Command::new("taskkill");
    let _ = taskkill.args(["/F", "/T", "/PID", &leader.to_string()]).output();
}
