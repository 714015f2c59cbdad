//! One system call that waits for the supervisor, and the ways to answer it.

use std::ffi::OsString;
use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::Pid;

use super::sys::{self, Listener};

pub(super) enum Answer {
    /// The kernel makes the call as usual.
    Proceed,
    Return(i64),
    /// Another thread has a copy of the request, and will answer.
    Later,
}

pub(super) type Outcome = Result<Answer, Errno>;
pub(super) const DONE: Answer = Answer::Return(0);

#[derive(Clone)]
pub(super) struct Request {
    pub(super) listener: Arc<Listener>,
    pub(super) id: u64,
    pub(super) thread: u32,
    pub(super) arguments: [u64; 6],
}

/// Which arguments of a call name a file.
#[derive(Clone, Copy)]
pub(super) enum Named {
    Path(usize),
    /// A folder's descriptor, with the path in the next argument.
    At(usize),
    Descriptor(usize),
}

impl Request {
    /// The kernel ignores the upper half of an `int`.
    pub(super) fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }

    pub(super) fn has_flag(&self, index: usize, flag: i32) -> bool {
        self.int(index) & flag != 0
    }

    pub(super) fn read(&self, index: usize, buffer: &mut [u8]) -> Result<(), Errno> {
        sys::read_memory(self.thread, self.arguments[index], buffer)
    }

    fn text(&self, index: usize) -> Result<PathBuf, Errno> {
        // No read crosses into the next page, which may not be mapped.
        const STEP: u64 = 512;
        let (mut text, mut address) = (Vec::new(), self.arguments[index]);
        while text.len() < libc::PATH_MAX as usize {
            let (start, length) = (text.len(), STEP - address % STEP);
            text.resize(start + length as usize, 0);
            sys::read_memory(self.thread, address, &mut text[start..])?;
            if let Some(end) = text[start..].iter().position(|&byte| byte == 0) {
                text.truncate(start + end);
                return Ok(OsString::from_vec(text).into());
            }
            address = address.wrapping_add(length);
        }
        Err(Errno::NAMETOOLONG)
    }

    /// A path by which the supervisor reaches the file that the caller means.
    pub(super) fn path(&self, named: Named) -> Result<PathBuf, Errno> {
        Ok(match named {
            Named::Path(index) => self.seen_from(libc::AT_FDCWD, self.text(index)?),
            Named::At(index) if self.arguments[index + 1] != 0 => {
                self.seen_from(self.int(index), self.text(index + 1)?)
            }
            Named::At(index) | Named::Descriptor(index) => self.descriptor(self.int(index)),
        })
    }

    pub(super) fn seen_from(&self, folder: i32, path: PathBuf) -> PathBuf {
        if path.as_os_str().is_empty() {
            return self.descriptor(folder);
        }
        if path.is_relative() {
            return self.descriptor(folder).join(path);
        }
        let aliases = [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")];
        let own = |(alias, name)| Some(self.in_proc(name).join(path.strip_prefix(alias).ok()?));
        aliases.into_iter().find_map(own).unwrap_or(path)
    }

    fn descriptor(&self, number: i32) -> PathBuf {
        match number {
            libc::AT_FDCWD => self.in_proc("cwd"),
            _ => self.in_proc(&format!("fd/{number}")),
        }
    }

    fn in_proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }

    /// The value of a line such as `Tgid: 7` in one of the caller's files under `/proc`.
    pub(super) fn field(&self, file: &str, name: &str) -> Option<String> {
        let text = fs::read(self.in_proc(file)).ok()?;
        let text = String::from_utf8_lossy(&text);
        text.lines().find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()))
    }

    pub(super) fn process(&self) -> Result<Pid, Errno> {
        let id = self.field("status", "Tgid:").and_then(|id| id.parse().ok());
        id.and_then(Pid::from_raw).ok_or(Errno::PERM)
    }

    /// Puts a descriptor into the caller, in place of the one with `number` if that is given.
    pub(super) fn give(&self, it: &OwnedFd, number: Option<i32>, flags: i32) -> Result<i64, Errno> {
        self.listener.add_descriptor(libc::seccomp_notif_addfd {
            id: self.id,
            flags: number.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: it.as_raw_fd() as u32,
            newfd: number.unwrap_or(0) as u32,
            newfd_flags: (flags & libc::O_CLOEXEC) as u32,
        })
    }

    pub(super) fn answer(&self, outcome: Outcome) {
        let (val, error, flags) = match outcome {
            Ok(Answer::Later) => return,
            Ok(Answer::Proceed) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Answer::Return(value)) => (value, 0, 0),
            Err(errno) => (0, -errno.raw_os_error(), 0),
        };
        self.listener.send(libc::seccomp_notif_resp { id: self.id, val, error, flags });
    }
}

/// A file that is held open, so that the one that is checked is the one that is used.
pub(super) struct Pinned {
    descriptor: OwnedFd,
    /// Where it really is. That of a pipe or a socket is not absolute.
    pub(super) location: PathBuf,
}

impl Pinned {
    pub(super) fn new(path: &Path, follows_link: bool) -> Result<Self, Errno> {
        let last = if follows_link { OFlags::empty() } else { OFlags::NOFOLLOW };
        let descriptor =
            rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | last, Mode::empty())?;
        let mut pinned = Self { descriptor, location: PathBuf::new() };
        pinned.location = fs::read_link(pinned.handle()).map_err(errno)?;
        Ok(pinned)
    }

    /// A path that leads to this very file, even if it is a link.
    pub(super) fn handle(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.descriptor.as_raw_fd()).into()
    }
}

pub(super) fn errno(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(match error.kind() {
        std::io::ErrorKind::TimedOut => Errno::TIMEDOUT,
        _ => Errno::INVAL,
    })
}
