//! A `/dev/shm` of the server's own, held in memory. The real one is shared with the user's other
//! programs, but POSIX semaphores live there, and Python's `multiprocessing` needs those.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{MemfdFlags, Mode, OFlags, memfd_create};
use rustix::io::Errno;

use super::request::{Answer, DONE, Outcome, Request};
use super::server::Server;

/// Each takes one of our descriptors.
const MOST_FILES: usize = 64;

pub(super) fn covers(server: &Server, path: &Path) -> bool {
    path.parent().is_some_and(|it| it.as_os_str() == "/dev/shm") && !server.access.may_read(path)
}

pub(super) fn open(server: &Server, call: &Request, path: PathBuf, flags: i32) -> Outcome {
    let wanted = OFlags::from_bits_truncate(flags as u32);
    let known = server.shared_memory.lock().get(&path).cloned();
    let file = match known {
        Some(_) if wanted.contains(OFlags::CREATE | OFlags::EXCL) => return Err(Errno::EXIST),
        Some(file) => file,
        None if wanted.contains(OFlags::CREATE) => {
            let file = Arc::new(memfd_create("shm", MemfdFlags::CLOEXEC)?);
            add(server, path, Arc::clone(&file))?;
            file
        }
        None => return Err(Errno::NOENT),
    };
    // Opening it again gives it an offset of its own.
    let kept = wanted & (OFlags::ACCMODE | OFlags::APPEND | OFlags::TRUNC) | OFlags::CLOEXEC;
    let file =
        rustix::fs::open(format!("/proc/self/fd/{}", file.as_raw_fd()), kept, Mode::empty())?;
    call.give(&file, None, flags).map(Answer::Return)
}

pub(super) fn link(server: &Server, from: &Path, to: PathBuf) -> Outcome {
    let file = server.shared_memory.lock().get(from).cloned().ok_or(Errno::XDEV)?;
    add(server, to, file).map(|()| DONE)
}

pub(super) fn remove(server: &Server, path: &Path) -> Outcome {
    server.shared_memory.lock().remove(path).map(|_| DONE).ok_or(Errno::NOENT)
}

fn add(server: &Server, path: PathBuf, file: Arc<OwnedFd>) -> Result<(), Errno> {
    let mut files = server.shared_memory.lock();
    if files.contains_key(&path) {
        return Err(Errno::EXIST);
    }
    if files.len() >= MOST_FILES {
        return Err(Errno::NOSPC);
    }
    files.insert(path, file);
    Ok(())
}
