//! Changes of a file's mode, owner, times and length, which Landlock does not guard on every kernel.
//! The supervisor makes them for the server, if the file is one that it may write.

use rustix::fs::{self, AtFlags, CWD, Gid, Mode, OFlags, Timespec, Timestamps, UTIME_NOW, Uid};
use rustix::io::Errno;

use super::request::{DONE, Named, Outcome, Pinned, Request};
use super::server::Server;
use crate::event::Event;

/// Also gives the index of the argument after those that name the file.
fn writable(
    server: &Server,
    call: &Request,
    named: Named,
    flags: i32,
) -> Result<(Pinned, usize), Errno> {
    let path = call.path(named)?;
    // The path that stands for a descriptor is itself a link.
    let is_descriptor = path.starts_with("/proc")
        && match path.iter().skip(3).collect::<Vec<_>>()[..] {
            [name] => name == "cwd",
            [name, _] => name == "fd",
            _ => false,
        };
    let file = Pinned::new(&path, is_descriptor || flags & libc::AT_SYMLINK_NOFOLLOW == 0)?;
    if !server.access.may_write(&file.location) {
        if file.location.is_absolute() {
            server.record(Event::BlockedWrite(file.location));
        }
        return Err(Errno::PERM);
    }
    Ok((file, if matches!(named, Named::At(_)) { 2 } else { 1 }))
}

pub(super) fn chmod(server: &Server, call: &Request, named: Named, flags: i32) -> Outcome {
    let (file, next) = writable(server, call, named, flags)?;
    fs::chmod(file.handle(), Mode::from_raw_mode(call.int(next) as u32)).map(|()| DONE)
}

pub(super) fn chown(server: &Server, call: &Request, named: Named, flags: i32) -> Outcome {
    let (file, next) = writable(server, call, named, flags)?;
    let id = |index| Some(call.int(index) as u32).filter(|&id| id != u32::MAX);
    fs::chown(file.handle(), id(next).map(Uid::from_raw), id(next + 1).map(Gid::from_raw))?;
    Ok(DONE)
}

/// Each time has a fraction in units of so many nanoseconds, or none.
pub(super) fn set_times(
    server: &Server,
    call: &Request,
    named: Named,
    flags: i32,
    unit: Option<i64>,
) -> Outcome {
    let (file, next) = writable(server, call, named, flags)?;
    let mut times = [Timespec { tv_sec: 0, tv_nsec: UTIME_NOW }; 2];
    if call.arguments[next] != 0 {
        let mut bytes = [0; 32];
        call.read(next, &mut bytes[..if unit.is_some() { 32 } else { 16 }])?;
        let word = |index: usize| i64::from_ne_bytes(bytes.as_chunks().0[index]);
        times = [0, 1].map(|index| match unit {
            Some(unit) => Timespec {
                tv_sec: word(2 * index),
                tv_nsec: word(2 * index + 1).saturating_mul(unit),
            },
            None => Timespec { tv_sec: word(index), tv_nsec: 0 },
        });
    }
    let times = Timestamps { last_access: times[0], last_modification: times[1] };
    fs::utimensat(CWD, file.handle(), &times, AtFlags::empty()).map(|()| DONE)
}

pub(super) fn truncate(server: &Server, call: &Request) -> Outcome {
    let (file, next) = writable(server, call, Named::Path(0), 0)?;
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    fs::ftruncate(fs::open(file.handle(), flags, Mode::empty())?, call.arguments[next])?;
    Ok(DONE)
}
