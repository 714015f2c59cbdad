//! What a process does to itself between `fork` and `exec`, on either system.
#![allow(unsafe_code)]

use std::io::{self, Cursor, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, getpid, getrlimit, setpgid, setrlimit};

use crate::event::Bound;

/// The process leads a group of its own, and first writes its id as a line to each of `listeners`.
pub(super) fn announce(command: &mut Command, listeners: [OwnedFd; 2]) {
    let announce = move || {
        if group_of(getpid()) != Some(getpid()) {
            setpgid(None, None)?;
        }
        let mut line = Cursor::new([0; 16]);
        writeln!(line, "{}", getpid().as_raw_nonzero())?;
        for listener in &listeners {
            rustix::io::write(listener, &line.get_ref()[..line.position() as usize])?;
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(announce) };
}

pub(super) fn limit_files(command: &mut Command) {
    let limit = || {
        lower(Resource::Core, 0)?;
        lower(Resource::Fsize, Bound::Disk.limit())?;
        // A write past the limit then fails as on a full disk, and does not look like a crash.
        // SAFETY: ignoring a signal installs no handler.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        Ok(())
    };
    // SAFETY: the closure makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(limit) };
}

/// rustix's own function does not allow for the kernel's threads, whose group is 0.
pub(super) fn group_of(process: Pid) -> Option<Pid> {
    // SAFETY: it takes no pointer.
    Pid::from_raw(unsafe { libc::getpgid(process.as_raw_nonzero().get()) }.max(0))
}

fn lower(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(getrlimit(resource).current.map_or(limit, |current| current.min(limit)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}
