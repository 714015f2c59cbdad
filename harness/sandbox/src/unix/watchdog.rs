//! Knows every process group of one server, and kills them all at the end.
//!
//! The killing is left to a shell that waits on a pipe from us, so it also happens if we are killed.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use parking_lot::{Mutex, MutexGuard};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process, test_kill_process_group};

use super::{child, testing};

/// Each line replaces the list. The second round catches a process that was changing its group.
const SCRIPT: &str = r#"trap '' HUP INT TERM
while read -r line && [ "$line" != end ]; do groups=$line; done
for id in $groups $groups; do kill -s KILL -- "-$id" "$id"; done"#;

#[derive(Debug)]
pub(super) struct Watchdog(Mutex<State>);

#[derive(Debug)]
struct State {
    /// It has no input once it has been told to kill.
    shell: Child,
    /// The first process sends its id here.
    leader: Option<UnixDatagram>,
    groups: Vec<Pid>,
}

impl Watchdog {
    pub(super) fn watch(command: &mut Command) -> io::Result<Self> {
        let (leader, announcement) = UnixDatagram::pair()?;
        leader.set_nonblocking(true)?;
        let script = if testing::keeps("watchdog") { SCRIPT } else { "read -r a; read -r a" };
        let shell = Command::new("/bin/sh")
            .args(["-c", script, "mcp-assay-watchdog"])
            .env_clear()
            .current_dir("/")
            // A signal to our whole group must not reach it.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|cause| io::Error::other(format!("cannot start /bin/sh: {cause}")))?;
        let input = shell.stdin.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        child::announce(command, [input.as_fd().try_clone_to_owned()?, announcement.into()]);
        Ok(Self(Mutex::new(State { shell, leader: Some(leader), groups: Vec::new() })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock();
        let mut line = [0; 16];
        if let Some(Ok(length)) = state.leader.as_ref().map(|socket| socket.recv(&mut line)) {
            let id = str::from_utf8(&line[..length]).ok().and_then(|id| id.trim().parse().ok());
            state.groups.extend(id.and_then(Pid::from_raw));
            state.leader = None;
        }
        state
    }

    pub(super) fn has_group(&self, group: Pid) -> bool {
        self.state().groups.contains(&group)
    }

    pub(super) fn has_process(&self, process: Pid) -> bool {
        child::group_of(process).is_some_and(|group| self.has_group(group))
    }

    /// Whether the shell now knows of the group that a process of the server is about to lead.
    #[cfg(target_os = "linux")]
    pub(super) fn add_group(&self, leader: Pid) -> bool {
        let mut state = self.state();
        state.groups.retain(|&group| group != leader && exists(group));
        state.groups.push(leader);
        state.send_groups().is_ok()
    }

    /// The id of an empty group may be given to a stranger.
    #[cfg(target_os = "linux")]
    pub(super) fn forget_empty_groups(&self) {
        let mut state = self.state();
        let before = state.groups.len();
        state.groups.retain(|&group| exists(group));
        if state.groups.len() < before {
            let _ = state.send_groups();
        }
    }

    pub(super) fn kill(&self) {
        let mut state = self.state();
        if let Some(mut input) = state.shell.stdin.take() {
            let _ = input.write_all(b"end\n");
            drop(input);
            let _ = state.shell.wait();
        }
    }

    pub(super) fn all_have_ended(&self) -> bool {
        !self.state().groups.iter().any(|&group| exists(group))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(target_os = "linux")]
impl State {
    fn send_groups(&mut self) -> io::Result<()> {
        let ids = self.groups.iter().map(|id| id.as_raw_nonzero().to_string());
        let line = ids.collect::<Vec<_>>().join(" ") + "\n";
        self.shell.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes())
    }
}

/// A group is added before its leader has moved into it.
fn exists(group: Pid) -> bool {
    test_kill_process_group(group) != Err(Errno::SRCH)
        || test_kill_process(group) != Err(Errno::SRCH)
}
