//! Every system call that goes to the supervisor, with when it does and what answers it.

use libc::*;
use rustix::io::Errno;

use super::request::Named::{At, Descriptor, Path};
use super::request::{Answer, Outcome, Request};
use super::server::Server;
use super::{files, metadata, network, processes};

/// The last call that was considered here. Later ones fail as they would on an older kernel.
pub(super) const LAST_KNOWN: u32 = 462;
const SYS_FCHMODAT2: c_long = 452;
const F_SETOWN_EX: c_int = 15;

pub(super) type Handler = fn(&Server, &Request) -> Outcome;

/// Each condition is on the argument with that index.
#[derive(Clone, Copy)]
pub(super) enum When {
    Always,
    HasAnyBit(u8, u32),
    IsNoneOf(u8, &'static [u32]),
    IsAnyOf(u8, &'static [u32]),
}

use When::{Always, HasAnyBit, IsAnyOf, IsNoneOf};

pub(super) type Call = (c_long, When, Handler);

const REFUSE: Handler = |_, _| Err(Errno::PERM);
/// Programs then fall back to an older call, whose arguments can be checked.
const HIDE: Handler = |_, _| Err(Errno::NOSYS);
const NO_ATTRIBUTES: Handler = |_, _| Err(Errno::NOTSUP);

const FILES: &[Call] = &[
    (SYS_openat, Always, |it, call| files::open(it, call, At(0), call.int(2))),
    (SYS_mkdirat, Always, |it, call| files::create(it, call, At(0))),
    (SYS_mknodat, Always, |it, call| files::create(it, call, At(0))),
    (SYS_symlinkat, Always, |it, call| files::create(it, call, At(1))),
    (SYS_linkat, Always, |it, call| files::link(it, call, At(0), At(2))),
    (SYS_unlinkat, Always, |it, call| files::remove(it, call, At(0))),
    (SYS_renameat2, Always, |it, call| files::rename(it, call, At(0), At(2))),
    (SYS_RENAMEAT, Always, |it, call| files::rename(it, call, At(0), At(2))),
    (SYS_execve, Always, |it, call| files::execute(it, call, Path(0))),
    (SYS_execveat, Always, |it, call| files::execute(it, call, At(0))),
    (SYS_openat2, Always, HIDE),
    (SYS_truncate, Always, metadata::truncate),
    (SYS_fchmod, Always, |it, call| metadata::chmod(it, call, Descriptor(0), 0)),
    (SYS_fchmodat, Always, |it, call| metadata::chmod(it, call, At(0), 0)),
    (SYS_FCHMODAT2, Always, |it, call| metadata::chmod(it, call, At(0), call.int(3))),
    (SYS_fchown, Always, |it, call| metadata::chown(it, call, Descriptor(0), 0)),
    (SYS_fchownat, Always, |it, call| metadata::chown(it, call, At(0), call.int(4))),
    (SYS_utimensat, Always, |it, call| metadata::set_times(it, call, At(0), call.int(3), Some(1))),
    (SYS_setxattr, Always, NO_ATTRIBUTES),
    (SYS_lsetxattr, Always, NO_ATTRIBUTES),
    (SYS_fsetxattr, Always, NO_ATTRIBUTES),
    (SYS_removexattr, Always, NO_ATTRIBUTES),
    (SYS_lremovexattr, Always, NO_ATTRIBUTES),
    (SYS_fremovexattr, Always, NO_ATTRIBUTES),
    (SYS_ioctl, IsNoneOf(1, HARMLESS_IOCTLS), ioctl),
];

/// ARM64 has only the newer forms of these.
#[cfg(target_arch = "x86_64")]
const OLD_FILES: &[Call] = &[
    (SYS_open, Always, |it, call| files::open(it, call, Path(0), call.int(1))),
    (SYS_creat, Always, |it, call| files::open(it, call, Path(0), O_CREAT | O_WRONLY)),
    (SYS_mkdir, Always, |it, call| files::create(it, call, Path(0))),
    (SYS_mknod, Always, |it, call| files::create(it, call, Path(0))),
    (SYS_symlink, Always, |it, call| files::create(it, call, Path(1))),
    (SYS_link, Always, |it, call| files::link(it, call, Path(0), Path(1))),
    (SYS_unlink, Always, |it, call| files::remove(it, call, Path(0))),
    (SYS_rmdir, Always, |it, call| files::remove(it, call, Path(0))),
    (SYS_rename, Always, |it, call| files::rename(it, call, Path(0), Path(1))),
    (SYS_chmod, Always, |it, call| metadata::chmod(it, call, Path(0), 0)),
    (SYS_chown, Always, |it, call| metadata::chown(it, call, Path(0), 0)),
    (SYS_lchown, Always, |it, call| metadata::chown(it, call, Path(0), AT_SYMLINK_NOFOLLOW)),
    (SYS_utime, Always, |it, call| metadata::set_times(it, call, Path(0), 0, None)),
    (SYS_utimes, Always, |it, call| metadata::set_times(it, call, Path(0), 0, Some(1000))),
    (SYS_futimesat, Always, |it, call| metadata::set_times(it, call, At(0), 0, Some(1000))),
];
#[cfg(not(target_arch = "x86_64"))]
const OLD_FILES: &[Call] = &[];
const SYS_RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

const NETWORK: &[Call] = &[
    (SYS_socket, Always, network::socket),
    (SYS_socketpair, Always, network::socket_pair),
    (SYS_connect, Always, network::connect),
    (SYS_listen, Always, network::listen),
    // TCP Fast Open connects without `connect`.
    (SYS_sendto, HasAnyBit(3, MSG_FASTOPEN as u32), REFUSE),
    (SYS_sendmsg, HasAnyBit(2, MSG_FASTOPEN as u32), REFUSE),
    (SYS_sendmmsg, HasAnyBit(3, MSG_FASTOPEN as u32), REFUSE),
];

const NAMESPACES: c_int = CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET;

const PROCESSES: &[Call] = &[
    (SYS_setsid, Always, processes::new_session),
    (SYS_setpgid, Always, processes::set_group),
    (SYS_prlimit64, IsNoneOf(0, &[0]), processes::on_own),
    (SYS_sched_setaffinity, IsNoneOf(0, &[0]), processes::on_own),
    (SYS_sched_setattr, IsNoneOf(0, &[0]), processes::on_own),
    (SYS_sched_setparam, IsNoneOf(0, &[0]), processes::on_own),
    (SYS_sched_setscheduler, IsNoneOf(0, &[0]), processes::on_own),
    (SYS_setpriority, Always, |it, call| processes::set_priority(it, call, 0)),
    (SYS_ioprio_set, Always, |it, call| processes::set_priority(it, call, 1)),
    // Inside a namespace, ids and paths would mean something else than they do to the supervisor.
    (SYS_clone, HasAnyBit(0, NAMESPACES as u32), REFUSE),
    (SYS_unshare, HasAnyBit(0, NAMESPACES as u32), REFUSE),
    (SYS_setns, Always, REFUSE),
    (SYS_clone3, Always, HIDE),
    // With a listener of its own, a server could answer its own calls once we have gone.
    (SYS_seccomp, HasAnyBit(1, SECCOMP_FILTER_FLAG_NEW_LISTENER as u32), REFUSE),
    // What a ring does passes no filter.
    (SYS_io_uring_setup, Always, HIDE),
    (SYS_ptrace, Always, REFUSE),
    (SYS_process_vm_writev, Always, REFUSE),
    (SYS_pidfd_getfd, Always, REFUSE),
    (SYS_perf_event_open, Always, REFUSE),
    (SYS_bpf, Always, REFUSE),
    (SYS_syslog, Always, REFUSE),
];

/// What all of a user's processes share without a file: keys, queues, semaphores and memory.
const SHARED: &[Call] = &[
    (SYS_add_key, Always, REFUSE),
    (SYS_request_key, Always, REFUSE),
    (SYS_keyctl, Always, REFUSE),
    (SYS_mq_open, Always, REFUSE),
    (SYS_mq_unlink, Always, REFUSE),
    (SYS_msgget, Always, REFUSE),
    (SYS_msgsnd, Always, REFUSE),
    (SYS_msgrcv, Always, REFUSE),
    (SYS_msgctl, Always, REFUSE),
    (SYS_semget, Always, REFUSE),
    (SYS_semop, Always, REFUSE),
    (SYS_semtimedop, Always, REFUSE),
    (SYS_semctl, Always, REFUSE),
    (SYS_shmget, Always, REFUSE),
    (SYS_shmat, Always, REFUSE),
    (SYS_shmctl, Always, REFUSE),
];

/// Only where Landlock does not keep signals inside.
const SIGNALS: &[Call] = &[
    (SYS_kill, Always, |it, call| processes::signal(it, call.int(0))),
    (SYS_tkill, Always, processes::on_own),
    (SYS_tgkill, Always, processes::on_own),
    (SYS_rt_sigqueueinfo, Always, processes::on_own),
    (SYS_rt_tgsigqueueinfo, Always, processes::on_own),
    (SYS_pidfd_send_signal, Always, HIDE),
    // The owner of a descriptor is sent a signal when it is ready.
    (SYS_fcntl, IsAnyOf(1, &[F_SETOWN as u32, F_SETOWN_EX as u32]), |it, call| match call.int(1) {
        F_SETOWN => processes::signal(it, call.int(2)),
        _ => Err(Errno::PERM),
    }),
];

const HARMLESS_IOCTLS: &[u32] = &[
    TCGETS as u32,
    TCGETS2 as u32,
    TIOCGWINSZ as u32,
    TIOCOUTQ as u32,
    FIONBIO as u32,
    FIONREAD as u32,
    FIOCLEX as u32,
    FIONCLEX as u32,
    FICLONE as u32,
];

/// File systems have many requests that change a file which is open only for reading.
fn ioctl(_: &Server, call: &Request) -> Outcome {
    match call.int(1) {
        // These ask about network interfaces. Changing one takes a capability.
        0x8903..=0x89ff => Ok(Answer::Proceed),
        _ => Err(Errno::NOTTY),
    }
}

pub(super) fn all(with_signals: bool) -> impl Iterator<Item = &'static Call> {
    let signals = if with_signals { SIGNALS } else { &[] };
    [FILES, OLD_FILES, NETWORK, PROCESSES, SHARED, signals].into_iter().flatten()
}
