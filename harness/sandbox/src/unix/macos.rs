//! The walls on macOS, which are a Seatbelt profile.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::{io, ptr};

use rustix::process::{Pid, Resource, getrlimit};

use super::access::Access;
use super::child;
use super::seatbelt::Profile;
use super::watchdog::Watchdog;
use crate::event::Event;
use crate::policy::Unavailable;

unsafe extern "C" {
    /// What `sandbox-exec` does, without a further program between us and the server.
    fn sandbox_init_with_parameters(
        profile: *const c_char,
        flags: u64,
        parameters: *const *const c_char,
        error: *mut *mut c_char,
    ) -> c_int;
}

#[derive(Debug)]
pub(super) struct Walls;

impl Walls {
    pub(super) fn new(access: &Access) -> Result<Self, Unavailable> {
        match access.hosts.iter().find(|(_, address)| !address.ip().is_loopback()) {
            None => Ok(Self),
            Some((host, _)) => Err(Unavailable::new(format!("macOS cannot open {host} alone"))
                .with_help("forward a port on localhost to it, and allow that")),
        }
    }

    pub(super) fn raise(
        &self,
        command: &mut Command,
        access: Access,
        watchdog: &Arc<Watchdog>,
    ) -> io::Result<Guard> {
        let profile = Profile::new(&access);
        let text = CString::new(profile.text)?;
        let mut parameters = Vec::new();
        for (index, path) in profile.paths.iter().enumerate() {
            parameters.push(CString::new(format!("P{index}"))?);
            parameters.push(CString::new(path.as_os_str().as_encoded_bytes())?);
        }
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(10_240);
        let mut pointers = vec![0; parameters.len() + 1];
        let enter = move || {
            for number in 3..descriptors as c_int {
                // SAFETY: it takes no pointer, and fails for a number that is not open.
                unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
            }
            pointers.iter_mut().zip(&parameters).for_each(|(to, it)| *to = it.as_ptr() as usize);
            let mut error = ptr::null_mut();
            // SAFETY: the strings outlive the call, and the list ends with a null.
            let status = unsafe {
                let pointers = pointers.as_ptr().cast();
                sandbox_init_with_parameters(text.as_ptr(), 0, pointers, &raw mut error)
            };
            if status == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(libc::EPERM)) }
        };
        child::limit_files(command);
        // SAFETY: only compiling the profile allocates. It uses the system's allocator, which
        // `fork` leaves usable in the child on macOS.
        unsafe { command.pre_exec(enter) };
        Ok(Guard(Arc::clone(watchdog)))
    }
}

#[derive(Debug)]
pub(super) struct Guard(Arc<Watchdog>);

impl Guard {
    pub(super) fn take_events(&self) -> Vec<Event> {
        Vec::new()
    }

    pub(super) fn listens_on(&self, port: u16) -> bool {
        let mut lsof = Command::new("/usr/sbin/lsof");
        let Ok(output) = lsof.args(["-t", "-sTCP:LISTEN", &format!("-iTCP:{port}")]).output()
        else {
            return false;
        };
        let is_ours = |id: &str| {
            id.parse().ok().and_then(Pid::from_raw).is_some_and(|id| self.0.has_process(id))
        };
        !output.stdout.is_empty() && String::from_utf8_lossy(&output.stdout).lines().all(is_ours)
    }
}
