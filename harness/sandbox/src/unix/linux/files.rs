//! Notes which uses of files Landlock is about to block, and which programs start.

use std::path::{Component, Path, PathBuf};
use std::sync::atomic::Ordering;

use rustix::io::Errno;

use super::super::access::{DEVICES, is_in_any};
use super::request::{Answer, Named, Outcome, Pinned, Request};
use super::server::Server;
use super::{network, shared_memory};
use crate::event::Event;

/// Runtimes try these of their own accord, and do without them.
const OPTIONAL: [&str; 2] = ["/dev/tty", "/proc"];

pub(super) fn open(server: &Server, call: &Request, named: Named, flags: i32) -> Outcome {
    let writes = matches!(flags & 3, libc::O_WRONLY | libc::O_RDWR);
    // Before ABI 3, Landlock takes this for a read.
    let only_empties = !writes && flags & libc::O_TRUNC != 0;
    let outcome = if only_empties { Err(Errno::ACCESS) } else { Ok(Answer::Proceed) };
    let (Ok(path), 0) = (call.path(named), flags & libc::O_PATH) else { return outcome };
    if shared_memory::covers(server, &path) {
        return shared_memory::open(server, call, path, flags);
    }
    if writes || only_empties || flags & libc::O_CREAT != 0 {
        match existing(&path, true) {
            Some(file) if writes || only_empties => note_write(server, Some(file)),
            None if flags & libc::O_CREAT != 0 => note_write(server, to_be_made(&path)),
            _ => {}
        }
    } else if path.as_os_str() == "/etc/hosts"
        && let Some(hosts) = network::hosts_file(server)
    {
        return call.give(&hosts, None, flags).map(Answer::Return);
    } else if !is_plainly_readable(server, &path)
        && let Some(file) = existing(&path, true)
        && !server.access.may_read(&file)
        && is_worth_noting(&file)
    {
        server.record(Event::BlockedRead(file));
    }
    outcome
}

/// Most files that a server opens are its modules, and these need no closer look.
fn is_plainly_readable(server: &Server, path: &Path) -> bool {
    is_in_any(path, &server.access.readable)
        && !path.starts_with("/proc")
        && path.components().all(|part| part != Component::ParentDir)
}

pub(super) fn create(server: &Server, call: &Request, named: Named) -> Outcome {
    if let Ok(path) = call.path(named)
        && path.symlink_metadata().is_err()
    {
        note_write(server, to_be_made(&path));
    }
    Ok(Answer::Proceed)
}

pub(super) fn link(server: &Server, call: &Request, from: Named, to: Named) -> Outcome {
    match (call.path(from), call.path(to)) {
        (Ok(from), Ok(to)) if shared_memory::covers(server, &to) => {
            shared_memory::link(server, &from, to)
        }
        _ => create(server, call, to),
    }
}

pub(super) fn remove(server: &Server, call: &Request, named: Named) -> Outcome {
    let Ok(path) = call.path(named) else { return Ok(Answer::Proceed) };
    if shared_memory::covers(server, &path) {
        return shared_memory::remove(server, &path);
    }
    note_write(server, existing(&path, false));
    Ok(Answer::Proceed)
}

pub(super) fn rename(server: &Server, call: &Request, from: Named, to: Named) -> Outcome {
    if let Some(from) = call.path(from).ok().and_then(|path| existing(&path, false))
        && let Some(to) = call.path(to).ok().and_then(|path| to_be_made(&path))
    {
        // The first ABI lets no file move to another folder.
        if server.abi == 1 && from.parent() != to.parent() {
            server.record(Event::BlockedWrite(to.clone()));
        }
        note_write(server, Some(from));
        note_write(server, Some(to));
    }
    Ok(Answer::Proceed)
}

pub(super) fn execute(server: &Server, call: &Request, named: Named) -> Outcome {
    // A search of `PATH` tries many that do not exist.
    if let Ok(path) = call.path(named)
        && let Some(program) = existing(&path, true)
    {
        if !server.access.may_read(&program) {
            server.record(Event::BlockedRead(program));
        } else if server.has_started.swap(true, Ordering::Relaxed) {
            server.record(Event::Started(if path.starts_with("/proc") { program } else { path }));
        }
    }
    Ok(Answer::Proceed)
}

fn note_write(server: &Server, file: Option<PathBuf>) {
    if let Some(file) = file.filter(|it| !server.access.may_write(it) && is_worth_noting(it)) {
        server.record(Event::BlockedWrite(file));
    }
}

fn is_worth_noting(file: &Path) -> bool {
    file.is_absolute() && !is_in_any(file, &DEVICES) && !is_in_any(file, &OPTIONAL)
}

fn existing(path: &Path, follows_link: bool) -> Option<PathBuf> {
    // These lead to the descriptors of whoever follows them.
    if is_in_any(path, &["/dev/stdin", "/dev/stdout", "/dev/stderr"]) {
        return Some(PathBuf::new());
    }
    Pinned::new(path, follows_link).ok().map(|file| file.location)
}

fn to_be_made(path: &Path) -> Option<PathBuf> {
    Some(existing(path.parent()?, true)?.join(path.file_name()?))
}
