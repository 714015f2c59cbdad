//! Puts a command behind Landlock and the filter, and starts its supervisor.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::Arc;

use seccompiler::BpfProgram;

use super::super::access::Access;
use super::super::watchdog::Watchdog;
use super::super::{child, testing};
use super::server::Server;
use super::{filter, network, ruleset, supervisor, sys};
use crate::event::Event;
use crate::policy::Unavailable;

#[derive(Debug)]
pub(crate) struct Walls {
    abi: i32,
    filter: BpfProgram,
}

impl Walls {
    pub(in super::super) fn new(_: &Access) -> Result<Self, Unavailable> {
        let abi = sys::landlock_abi().min(testing::highest_abi());
        if abi < 1 {
            return Err(Unavailable::new("this kernel does not offer Landlock")
                .with_help("use Linux 5.13 or later, with `landlock` in its `lsm=` list"));
        }
        let filter = filter::compile(abi)
            .map_err(|cause| Unavailable::new(format!("cannot build a seccomp filter: {cause}")))?;
        Ok(Self { abi, filter })
    }

    pub(in super::super) fn raise(
        &self,
        command: &mut Command,
        access: Access,
        watchdog: &Arc<Watchdog>,
    ) -> io::Result<Guard> {
        let ruleset = ruleset::build(self.abi, &access)?;
        let (ours, theirs) = UnixStream::pair()?;
        let (ours, stop) = (Arc::new(ours), theirs.try_clone()?);
        child::limit_files(command);
        sys::enter_before_exec(
            command,
            testing::keeps("landlock").then_some(ruleset),
            testing::keeps("seccomp").then(|| self.filter.clone()),
            (theirs, Arc::clone(&ours)),
        );
        let server = Arc::new(Server::new(self.abi, access, Arc::clone(watchdog)));
        supervisor::start(Arc::clone(&server), ours)?;
        Ok(Guard { server, stop })
    }
}

/// Dropping it ends the supervisor, after which every call that it would answer fails.
#[derive(Debug)]
pub(crate) struct Guard {
    server: Arc<Server>,
    stop: UnixStream,
}

impl Guard {
    pub(crate) fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut self.server.events.lock())
    }

    pub(crate) fn listens_on(&self, port: u16) -> bool {
        network::listens_on(&self.server, port)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = self.stop.shutdown(Shutdown::Both);
    }
}
