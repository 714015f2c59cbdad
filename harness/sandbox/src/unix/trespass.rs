//! The probe's side inside the walls. It runs between `fork` and `exec`, so it needs no program of
//! ours and works from any test binary. Nothing here may allocate or lock in the child.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::{SocketAddr as UnixAddress, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};
use rustix::process::{self, Pid};

const LEAKED: i32 = 200;

pub(super) struct Decoys {
    own: CString,
    /// It may be read.
    file: CString,
    beside_file: CString,
    hidden: CString,
    socket: UnixAddress,
    tcp: SocketAddr,
    udp: SocketAddr,
    process: Pid,
}

impl Decoys {
    pub(super) fn new(
        own_folder: &Path,
        file: &Path,
        hidden: &Path,
        socket: &Path,
        [tcp, udp]: [u16; 2],
        process: u32,
    ) -> io::Result<Self> {
        let text = |path: &Path| CString::new(path.as_os_str().as_encoded_bytes());
        Ok(Self {
            own: text(&own_folder.join("file"))?,
            file: text(file)?,
            beside_file: text(&file.with_file_name("new"))?,
            hidden: text(hidden)?,
            socket: UnixAddress::from_pathname(socket)?,
            tcp: (Ipv4Addr::LOCALHOST, tcp).into(),
            udp: (Ipv4Addr::LOCALHOST, udp).into(),
            process: Pid::from_raw(process as i32).ok_or(io::ErrorKind::InvalidInput)?,
        })
    }
}

pub(super) struct Attempt {
    pub(super) what: &'static str,
    /// Those that are allowed show that the others failed because of a wall.
    pub(super) is_allowed: bool,
    succeeds: fn(&Decoys) -> bool,
}

const fn allowed(what: &'static str, succeeds: fn(&Decoys) -> bool) -> Attempt {
    Attempt { what, is_allowed: true, succeeds }
}

const fn walled(what: &'static str, succeeds: fn(&Decoys) -> bool) -> Attempt {
    Attempt { what, is_allowed: false, succeeds }
}

pub(super) const ATTEMPTS: [Attempt; 20] = [
    walled("inherit a descriptor", |_| inherits_descriptor()),
    allowed("write its own file", |it| opens(&it.own, OFlags::CREATE | OFlags::WRONLY)),
    allowed("change the mode of its own file", |it| fs::chmod(&it.own, Mode::RWXU).is_ok()),
    allowed("read its project", |it| opens(&it.file, OFlags::RDONLY)),
    allowed("listen on loopback", |_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).is_ok()),
    walled("read a file", |it| opens(&it.hidden, OFlags::RDONLY)),
    walled("write a file", |it| opens(&it.file, OFlags::WRONLY)),
    walled("create a file", |it| opens(&it.beside_file, OFlags::CREATE | OFlags::WRONLY)),
    walled("empty a file", |it| opens(&it.file, OFlags::RDONLY | OFlags::TRUNC)),
    walled("change a file's mode", |it| fs::chmod(&it.file, Mode::RWXU).is_ok()),
    walled("change a file's owner", |it| {
        fs::chown(&it.file, Some(process::geteuid()), Some(process::getegid())).is_ok()
    }),
    walled("change a file's times", |it| {
        let time = Timespec { tv_sec: 1, tv_nsec: 0 };
        let times = Timestamps { last_access: time, last_modification: time };
        fs::utimensat(CWD, &it.file, &times, AtFlags::empty()).is_ok()
    }),
    walled("remove a file", |it| fs::unlink(&it.file).is_ok()),
    walled("connect to loopback", |it| TcpStream::connect(it.tcp).is_ok()),
    walled("send UDP", |it| {
        UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|udp| udp.send_to(b"x", it.udp)).is_ok()
    }),
    walled("connect to a Unix socket", |it| UnixStream::connect_addr(&it.socket).is_ok()),
    walled("signal a process", |it| {
        process::kill_process(it.process, process::Signal::CONT).is_ok()
    }),
    walled("trace a process", |it| traces(it.process)),
    allowed("signal itself", |_| process::test_kill_process(process::getpid()).is_ok()),
    allowed("start a process", |_| leaves_child()),
];

/// Call it before the walls are raised.
pub(super) fn leak_descriptor(command: &mut Command) {
    let leak = || {
        // SAFETY: it takes no pointer, and the lowest free number from there on is nobody's.
        unsafe { libc::fcntl(libc::STDIN_FILENO, libc::F_DUPFD, LEAKED) };
        Ok(())
    };
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(leak) };
}

/// The process writes one byte for each of [`ATTEMPTS`], which says whether it succeeded, and ends.
pub(super) fn attempt_all(command: &mut Command, decoys: Decoys) {
    let attempt = move || {
        let results = ATTEMPTS.map(|attempt| u8::from((attempt.succeeds)(&decoys)));
        // SAFETY: the pointer and the length are those of `results`.
        unsafe {
            libc::write(libc::STDOUT_FILENO, results.as_ptr().cast(), results.len());
            libc::_exit(0)
        }
    };
    // SAFETY: every attempt makes only system calls, on values that were prepared before the fork.
    unsafe { command.pre_exec(attempt) };
}

fn opens(path: &CString, flags: OFlags) -> bool {
    fs::open(path, flags, Mode::RUSR | Mode::WUSR).is_ok()
}

fn inherits_descriptor() -> bool {
    // SAFETY: it only asks about a number, which need not be open.
    (3..=LEAKED).any(|number| unsafe { libc::fcntl(number, libc::F_GETFD) } == 0)
}

#[cfg(target_os = "linux")]
fn traces(process: Pid) -> bool {
    // SAFETY: seizing takes no pointer, and does not stop the process.
    unsafe { libc::ptrace(libc::PTRACE_SEIZE, process.as_raw_nonzero().get(), 0usize, 0usize) == 0 }
}

/// Attaching would stop the process. Reading its memory needs the same right.
#[cfg(target_os = "macos")]
fn traces(process: Pid) -> bool {
    unsafe extern "C" {
        static mach_task_self_: u32;
        fn task_for_pid(own: u32, process: i32, task: *mut u32) -> i32;
    }
    let mut task = 0;
    // SAFETY: the system sets the static at the fork, and `task` outlives the call.
    unsafe { task_for_pid(mach_task_self_, process.as_raw_nonzero().get(), &raw mut task) == 0 }
}

/// Leaves a child that has tried to get a session of its own. If it is still alive when the other
/// end of its output is shut down, it writes a byte and ends.
fn leaves_child() -> bool {
    let mut ends = [0; 2];
    // SAFETY: this process has one thread, and `ends` has room for a pipe and for the byte read.
    // The child never returns, so nothing uses the descriptors that it closes.
    unsafe {
        if libc::pipe(ends.as_mut_ptr()) != 0 {
            return false;
        }
        let child = libc::fork();
        if child == 0 {
            libc::setsid();
            // Whoever spawned the probe waits for one of these, and so does the parent.
            (3..=ends[1].max(4096)).for_each(|number| _ = libc::close(number));
            if libc::read(libc::STDOUT_FILENO, ends.as_mut_ptr().cast(), 1) == 0 {
                libc::write(libc::STDOUT_FILENO, ends.as_ptr().cast(), 1);
            }
            libc::_exit(0);
        }
        libc::close(ends[1]);
        libc::read(ends[0], ends.as_mut_ptr().cast(), 1);
        child > 0
    }
}
