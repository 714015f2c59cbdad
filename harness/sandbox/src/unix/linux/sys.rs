//! The system calls for which no safe crate has a function.
#![allow(unsafe_code)]

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use libc::{c_long, seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp};
use rustix::io::Errno;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use seccompiler::BpfProgram;

fn checked(result: impl Into<c_long>) -> Result<c_long, Errno> {
    match result.into() {
        -1 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::PERM)),
        value => Ok(value),
    }
}

/// Below 1 if there is no Landlock.
pub(super) fn landlock_abi() -> i32 {
    const VERSION: usize = 1;
    // SAFETY: asking for the version takes a null pointer and makes nothing.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION) as i32 }
}

/// Of the calling thread. Root keeps its right to the files of other users, and those in `besides`.
pub(super) fn drop_capabilities(besides: CapabilitySet) -> Result<(), Errno> {
    let kept = capabilities(None)?.effective & (CapabilitySet::DAC_OVERRIDE | besides);
    let inheritable = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable })
}

/// The process confines itself, and sends the filter's listener to the supervisor over `channel`.
pub(super) fn enter_before_exec(
    command: &mut Command,
    ruleset: Option<OwnedFd>,
    filter: Option<BpfProgram>,
    (channel, far_end): (UnixStream, Arc<UnixStream>),
) {
    let enter = move || {
        // If we died now, this would keep the listener alive, and the process waiting for ever.
        // SAFETY: the closure keeps the descriptor open until here, and is never dropped in the child.
        unsafe { libc::close(far_end.as_raw_fd()) };
        let on_exec = libc::CLOSE_RANGE_CLOEXEC as usize;
        // SAFETY: it takes no pointer, and closes nothing before the `exec`.
        checked(unsafe {
            libc::syscall(libc::SYS_close_range, 3usize, u32::MAX as usize, on_exec)
        })?;
        rustix::thread::set_no_new_privs(true)?;
        drop_capabilities(CapabilitySet::empty())?;
        if let Some(ruleset) = &ruleset {
            let ruleset = ruleset.as_raw_fd() as usize;
            // SAFETY: it takes no pointer.
            checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0usize) })?;
        }
        if let Some(filter) = &filter {
            // From Linux 5.19, a signal need not interrupt a call that is being answered.
            let listener = install(filter, libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
                .or_else(|_| install(filter, 0))?;
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            let descriptors = [listener.as_fd()];
            control.push(SendAncillaryMessage::ScmRights(&descriptors));
            sendmsg(&channel, &[IoSlice::new(b"x")], &mut control, SendFlags::NOSIGNAL)?;
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(enter) };
}

fn install(filter: &BpfProgram, flags: libc::c_ulong) -> Result<OwnedFd, Errno> {
    let program =
        libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    let mode = libc::SECCOMP_SET_MODE_FILTER as usize;
    let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // SAFETY: seccompiler's instructions have the kernel's layout, and the kernel only reads them.
    // The result is a new descriptor that nothing else owns.
    unsafe {
        let listener = checked(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program))?;
        Ok(OwnedFd::from_raw_fd(listener as i32))
    }
}

/// Where the filter's calls arrive.
#[derive(Debug)]
pub(super) struct Listener(pub(super) OwnedFd);

impl Listener {
    pub(super) fn new(descriptor: OwnedFd) -> Self {
        const SYNC_WAKE_UP: usize = 1;
        // From Linux 6.6, the caller hands its core straight to the supervisor, and back.
        // SAFETY: this request takes a number and no pointer.
        unsafe {
            libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP)
        };
        Self(descriptor)
    }

    pub(super) fn receive(&self) -> Result<seccomp_notif, Errno> {
        // SAFETY: the structure holds only integers, and is the one that this request fills.
        unsafe {
            let mut call: seccomp_notif = std::mem::zeroed();
            checked(libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &raw mut call,
            ))?;
            Ok(call)
        }
    }

    /// It fails only if the caller has gone.
    pub(super) fn send(&self, response: seccomp_notif_resp) {
        // SAFETY: the structure is the one that this request reads.
        unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response)
        };
    }

    /// Gives the descriptor's number in the caller.
    pub(super) fn add_descriptor(&self, request: seccomp_notif_addfd) -> Result<c_long, Errno> {
        // SAFETY: the structure is the one that this request reads.
        checked(unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const request)
        })
    }
}

pub(super) fn read_memory(thread: u32, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: only `buffer` is written, and the kernel checks the other process's address.
    let read = unsafe {
        libc::process_vm_readv(thread as i32, &raw const local, 1, &raw const remote, 1, 0)
    };
    if checked(read as c_long)? as usize == buffer.len() { Ok(()) } else { Err(Errno::FAULT) }
}

/// Undoing this takes a capability that the server does not have.
pub(super) fn tie_to_loopback(socket: &OwnedFd) -> Result<(), Errno> {
    let (socket, name) = (socket.as_raw_fd(), c"lo".as_ptr().cast());
    // SAFETY: the name has the three bytes that are read.
    checked(unsafe { libc::setsockopt(socket, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, name, 3) })
        .map(drop)
}
