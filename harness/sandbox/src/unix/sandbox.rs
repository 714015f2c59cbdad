//! The sandbox of a run, and the handle of each process in it.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;

use super::access::Access;
use super::layout::Layout;
use super::probe;
use super::scratch::{Scratch, unlock_all};
use super::walls::{Guard, Walls};
use super::watchdog::Watchdog;
use crate::event::Event;
use crate::policy::{Policy, Unavailable};

/// Restoring a used scratch folder is far quicker than copying the project again.
type Spares = Mutex<Vec<(Scratch, Arc<Watchdog>)>>;
const MOST_SPARES: usize = 16;

/// Walls that have been proven, and a plan of what one command needs inside them.
#[derive(Debug)]
pub struct Sandbox {
    walls: Walls,
    access: Access,
    layout: Layout,
    spares: Arc<Spares>,
}

impl Sandbox {
    /// Call it once a launcher such as `npx` has filled its cache.
    pub fn new(command: &Command, policy: &Policy) -> Result<Self, Unavailable> {
        let mut access = Access::of(policy)?;
        let walls = Walls::new(&access)?;
        let layout = Layout::plan(command, &access.opened).map_err(|cause| {
            Unavailable::new(format!("cannot find the server's folder: {cause}"))
        })?;
        access.readable.extend_from_slice(layout.readable());
        probe::prove(&walls, &access)?;
        Ok(Self { walls, access, layout, spares: Arc::default() })
    }

    /// A command to spawn once in place of `command`, which may also write in `tree`. It has the
    /// same program, arguments, folder and variables, with the project's paths moved to a copy.
    pub fn confine(&self, command: &Command, tree: &Path) -> io::Result<(Command, Confined)> {
        let scratch = self.clean_scratch()?;
        let mut access = self.access.clone();
        let tree = tree.canonicalize()?;
        access.own = vec![tree.clone(), scratch.root().to_owned()];
        let (home, temp, copy) = (scratch.home(), scratch.temp(), scratch.copy());
        let mut command = self.layout.command(command, &home, &temp, &copy);
        let current_dir = command.get_current_dir().unwrap_or(&copy).to_owned();
        let watchdog = Arc::new(Watchdog::watch(&mut command)?);
        let guard = self.walls.raise(&mut command, access, &watchdog)?;
        let (scratch, spares) = (Some(scratch), Arc::clone(&self.spares));
        let confined =
            Confined { guard, watchdog, scratch, spares, tree, home, temp, copy, current_dir };
        Ok((command, confined))
    }

    fn clean_scratch(&self) -> io::Result<Scratch> {
        let spare = {
            let mut spares = self.spares.lock();
            let unused = spares.iter().position(|(_, watchdog)| watchdog.all_have_ended());
            unused.map(|index| spares.remove(index).0)
        };
        if let Some(mut scratch) = spare
            && scratch.restore(self.layout.nodes()).is_ok()
        {
            return Ok(scratch);
        }
        Scratch::new(self.layout.nodes())
    }
}

/// One confined process with its descendants. Dropping it kills them all.
#[derive(Debug)]
pub struct Confined {
    guard: Guard,
    watchdog: Arc<Watchdog>,
    scratch: Option<Scratch>,
    spares: Arc<Spares>,
    tree: PathBuf,
    home: PathBuf,
    temp: PathBuf,
    copy: PathBuf,
    current_dir: PathBuf,
}

impl Confined {
    pub fn kill(&self) {
        self.watchdog.kill();
    }

    /// What happened since the last call, in order and without repeats. An event is recorded before
    /// the server's system call returns. There are none on macOS.
    pub fn take_events(&self) -> Vec<Event> {
        self.guard.take_events()
    }

    /// Whether the server listens on this TCP port, and nothing else does.
    pub fn listens_on(&self, port: u16) -> bool {
        self.guard.listens_on(port)
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn temp(&self) -> &Path {
        &self.temp
    }

    /// The copy of `/a/b` is `a/b` in this folder. What was not copied is a link to the original.
    pub fn copy(&self) -> &Path {
        &self.copy
    }

    pub fn current_dir(&self) -> &Path {
        &self.current_dir
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        self.kill();
        // Its owner could not remove it with a read-only folder inside.
        let _ = unlock_all(&self.tree);
        let mut spares = self.spares.lock();
        if spares.len() < MOST_SPARES {
            spares.extend(self.scratch.take().map(|it| (it, Arc::clone(&self.watchdog))));
        }
    }
}
