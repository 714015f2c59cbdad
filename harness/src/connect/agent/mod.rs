//! The agent that is loaded into a Node or Python server. Its source is in `harness/agents/`.

mod channel;
mod constants;
mod record;
mod sources;

use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

pub(crate) use self::channel::{Channel, FOLDER_PREFIX};
pub(crate) use self::constants::Constants;
pub(crate) use self::sources::{SourceFile, Sources};
use super::workspace::Workspace;

/// What the agents in all the processes of a run have told.
#[derive(Debug, Default)]
pub(crate) struct Agent {
    sources: Arc<Mutex<Sources>>,
    channels: Mutex<Vec<Weak<Channel>>>,
    is_off: AtomicBool,
}

impl Agent {
    /// Has the runtimes that `command` starts load it.
    pub(super) fn load(
        &self,
        command: &mut Command,
        workspace: &Workspace,
    ) -> io::Result<Arc<Channel>> {
        let channel =
            Arc::new(Channel::open(command, workspace.tree(), Arc::clone(&self.sources))?);
        let mut channels = self.channels.lock();
        channels.retain(|it| it.strong_count() > 0);
        channels.push(Arc::downgrade(&channel));
        Ok(channel)
    }

    /// Listens to a process that writes these chunks to its channel. Gives how many lines that
    /// process was the first to run, and its exceptions.
    #[cfg(feature = "internals")]
    pub(crate) fn hear(
        &self,
        chunks: &[&[u8]],
    ) -> io::Result<(usize, Vec<crate::judge::Exception>)> {
        use std::io::Write;

        let mut command = Command::new("none");
        command.env_remove("PYTHONPATH");
        let channel =
            Channel::open(&mut command, &std::env::temp_dir(), Arc::clone(&self.sources))?;
        let folder = command.get_envs().find(|(name, _)| *name == "PYTHONPATH").and_then(|it| it.1);
        let events = std::path::Path::new(folder.unwrap_or_default()).join("events");
        let mut events = std::fs::File::options().append(true).open(events)?;
        for chunk in chunks {
            events.write_all(chunk)?;
            channel.read();
        }
        channel.close(false);
        Ok((channel.take_new_lines(), channel.take_exceptions()))
    }

    /// The author's files, as far as they have been told of.
    pub(crate) fn sources(&self) -> MutexGuard<'_, Sources> {
        self.sources.lock()
    }

    /// Brings [`Self::sources`] up to date with the processes that are still running.
    pub(crate) fn collect(&self) {
        self.live().iter().for_each(|channel| channel.collect());
    }

    /// Whether any process has loaded it.
    pub(crate) fn has_loaded(&self) -> bool {
        self.live().iter().for_each(|channel| channel.read());
        self.sources().has_loaded
    }

    /// No further process is given it.
    pub(crate) fn switch_off(&self) {
        self.is_off.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_on(&self) -> bool {
        !self.is_off.load(Ordering::Relaxed)
    }

    fn live(&self) -> Vec<Arc<Channel>> {
        self.channels.lock().iter().filter_map(Weak::upgrade).collect()
    }
}
