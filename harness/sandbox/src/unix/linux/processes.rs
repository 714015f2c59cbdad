//! Keeps every process of a server in a group that the watchdog knows, and away from all others.

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process, test_kill_process_group};

use super::request::{Answer, Outcome, Request};
use super::server::Server;

fn id(raw: i32) -> Result<Pid, Errno> {
    Pid::from_raw(raw.max(0)).ok_or(Errno::INVAL)
}

fn own_process(server: &Server, raw: i32) -> Result<Pid, Errno> {
    let process = id(raw)?;
    if server.watchdog.has_process(process) {
        return Ok(process);
    }
    test_kill_process(process).and(Err(Errno::PERM))
}

fn proceed_if(is_allowed: bool) -> Outcome {
    if is_allowed { Ok(Answer::Proceed) } else { Err(Errno::PERM) }
}

pub(super) fn new_session(server: &Server, call: &Request) -> Outcome {
    let process = own_process(server, call.process()?.as_raw_nonzero().get())?;
    proceed_if(server.watchdog.add_group(process))
}

pub(super) fn set_group(server: &Server, call: &Request) -> Outcome {
    let process = match call.int(0) {
        0 => call.process()?.as_raw_nonzero().get(),
        other => other,
    };
    let group = call.int(1);
    proceed_if(if group == 0 || group == process {
        server.watchdog.add_group(own_process(server, process)?)
    } else {
        server.watchdog.has_group(id(group)?)
    })
}

/// For a call whose first argument is a process or a thread.
pub(super) fn on_own(server: &Server, call: &Request) -> Outcome {
    own_process(server, call.int(0)).map(|_| Answer::Proceed)
}

/// The first argument must be `one_process`, since the other values mean a group or a user.
pub(super) fn set_priority(server: &Server, call: &Request, one_process: i32) -> Outcome {
    if call.int(1) != 0 {
        own_process(server, call.int(1))?;
    }
    proceed_if(call.int(0) == one_process)
}

/// The target is as `kill` takes it.
pub(super) fn signal(server: &Server, target: i32) -> Outcome {
    match target {
        0 => Ok(Answer::Proceed),
        -1 => Err(Errno::PERM),
        1.. => own_process(server, target).map(|_| Answer::Proceed),
        _ => {
            let group = id(target.saturating_neg())?;
            test_kill_process_group(group)?;
            proceed_if(server.watchdog.has_group(group))
        }
    }
}
