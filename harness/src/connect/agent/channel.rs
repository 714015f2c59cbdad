//! The files through which one server's agents and the harness talk, since the sandbox lets no
//! socket or descriptor through. They are opened before the server starts, and never again by name.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use mcp_assay_wire::{Line, LineSplitter};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::record::Record;
use super::sources::Sources;
use crate::judge::Exception;
use crate::text::cut;

pub(crate) const FOLDER_PREFIX: &str = "assay-agent-";

macro_rules! embedded {
    ($($folder:literal / $name:literal),*) => {
        [$(($name, include_str!(concat!("../../../agents/", $folder, "/", $name)))),*]
    };
}

#[rustfmt::skip]
const FILES: [(&str, &str); 9] = embedded![
    "node" / "agent.cjs", "node" / "author.cjs", "node" / "exception.cjs", "node" / "script.cjs",
    "node" / "source-map.cjs", "node" / "watch.cjs",
    "python" / "sitecustomize.py", "python" / "mcp_assay_agent.py", "python" / "mcp_assay_author.py"
];

/// How long a process may take to answer. One that is stuck in a call never does.
const PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_RECORD: usize = 16 << 20;
/// This much is read at a time, and the file is emptied once this much has been read.
const MOST_BYTES: u64 = 32 << 20;
const MOST_EXCEPTIONS: usize = 256;
const MOST_LISTENERS: usize = 64;
const MOST_FRAMES: usize = 8;

#[derive(Debug)]
pub(crate) struct Channel {
    /// Where the sandbox keeps its copies of the user's files.
    pub(in crate::connect) copy: OnceLock<String>,
    sources: Arc<Mutex<Sources>>,
    state: Mutex<State>,
    _folder: TempDir,
}

#[derive(Debug)]
struct State {
    events: File,
    lines: LineSplitter,
    bytes_read: u64,
    questions: File,
    asked: u64,
    /// By process: how many questions it has answered, and whether it is the server.
    listeners: BTreeMap<u32, (u64, bool)>,
    has_loaded: bool,
    is_over: bool,
    exceptions: Vec<Exception>,
    new_lines: usize,
}

impl Channel {
    pub(super) fn open(
        command: &mut Command,
        tree: &Path,
        sources: Arc<Mutex<Sources>>,
    ) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix(FOLDER_PREFIX).tempdir_in(tree)?;
        let path = |name: &str| folder.path().join(name);
        FILES.iter().try_for_each(|(name, text)| fs::write(path(name), text))?;
        fs::write(
            path("known"),
            serde_json::to_vec(&Vec::from_iter(sources.lock().files.keys()))?,
        )?;
        let state = State {
            events: File::create_new(path("events"))?,
            lines: LineSplitter::new(LONGEST_RECORD),
            bytes_read: 0,
            questions: File::create_new(path("questions"))?,
            asked: 0,
            listeners: BTreeMap::new(),
            has_loaded: false,
            is_over: false,
            exceptions: Vec::new(),
            new_lines: 0,
        };
        // `--import` would send a CommonJS server through the other loader, and old Nodes refuse it.
        let script = path("agent.cjs").to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
        prepend(command, "NODE_OPTIONS", format!("--require \"{script}\"").into(), " ");
        prepend(command, "PYTHONPATH", folder.path().into(), if cfg!(windows) { ";" } else { ":" });
        Ok(Self { copy: OnceLock::new(), sources, state: Mutex::new(state), _folder: folder })
    }

    /// Comes before each call. Node's agent starts to watch for exceptions only then.
    pub(crate) fn wake(&self) {
        if self.state.lock().asked == 0 {
            self.ask();
        }
    }

    pub(crate) fn take_exceptions(&self) -> Vec<Exception> {
        self.read();
        std::mem::take(&mut self.state.lock().exceptions)
    }

    /// How many lines this process has been the first to run, since the last call. For Python that
    /// costs one read, and for Node some milliseconds.
    pub(crate) fn take_new_lines(&self) -> usize {
        self.wake();
        self.ask();
        std::mem::take(&mut self.state.lock().new_lines)
    }

    /// Takes in all that has run so far. A process that was never called has run nothing new.
    pub(super) fn collect(&self) {
        self.read();
        if self.sources.lock().files.is_empty() {
            self.wake();
        }
        if self.state.lock().asked > 0 {
            self.ask();
        }
    }

    /// Comes before the process is stopped, if it is still running.
    pub(in crate::connect) fn close(&self, is_running: bool) {
        if is_running {
            self.collect();
        }
        self.state.lock().is_over = true;
        self.read();
    }

    pub(in crate::connect) fn has_loaded(&self) -> bool {
        self.read();
        self.state.lock().has_loaded
    }

    fn ask(&self) {
        let question = {
            let mut state = self.state.lock();
            state.asked += u64::from(state.questions.write_all(b"?").is_ok());
            state.asked
        };
        let began = Instant::now();
        loop {
            self.read();
            if self.state.lock().is_answered(question) || began.elapsed() > PATIENCE {
                return;
            }
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    pub(super) fn read(&self) {
        let (mut state, mut bytes) = (self.state.lock(), Vec::new());
        let Ok(count @ 1..) = (&state.events).take(MOST_BYTES).read_to_end(&mut bytes) else {
            return;
        };
        state.bytes_read += count as u64;
        // What is written just now is lost, which is better than a full disk after a night of fuzzing.
        if state.bytes_read >= MOST_BYTES
            && state.events.set_len(0).and(state.events.rewind()).is_ok()
        {
            state.bytes_read = 0;
        }
        state.lines.push(&bytes);
        while let Some(line) = state.lines.next_line() {
            let Line::Complete(line) = line else { continue };
            if let Ok(record) = serde_json::from_slice(line) {
                self.take_in(record, &mut state);
            }
        }
    }

    fn take_in(&self, record: Record, state: &mut State) {
        let real =
            |text: &str| self.copy.get().map_or(text.to_owned(), |copy| text.replace(copy, ""));
        let mut sources = self.sources.lock();
        (sources.has_loaded, state.has_loaded) = (true, true);
        match record {
            Record::Listening { pid } if state.listeners.len() < MOST_LISTENERS => {
                state.listeners.insert(pid, (0, false));
            }
            Record::Answered { pid, questions, serves } => {
                state.listeners.entry(pid).and_modify(|it| *it = (questions, serves));
            }
            Record::Left { pid } => _ = state.listeners.remove(&pid),
            Record::File { path, text, statements } => sources.add(real(&path), text, &statements),
            Record::Ran { path, lines } => state.new_lines += sources.ran(&real(&path), &lines),
            Record::Exception(mut exception) => {
                (exception.kind, exception.message) =
                    (cut(&exception.kind, 100), cut(&exception.message, 2000));
                exception.frames.truncate(MOST_FRAMES);
                for frame in &mut exception.frames {
                    (frame.path, frame.function) =
                        (cut(&real(&frame.path), 4096), cut(&frame.function, 100));
                }
                if state.exceptions.len() == MOST_EXCEPTIONS {
                    state.exceptions.remove(0);
                }
                state.exceptions.push(exception);
            }
            Record::Failed { why } => sources.failure = Some(cut(&why, 200)),
            Record::Listening { .. } | Record::Serving {} => {}
        }
    }
}

impl State {
    /// A launcher may be blocked for as long as the server runs, so the server's answer is enough.
    fn is_answered(&self, question: u64) -> bool {
        let mut all = self.listeners.values();
        self.is_over
            || all.clone().any(|(answered, serves)| *serves && *answered >= question)
            || all.all(|(answered, _)| *answered >= question)
    }
}

fn prepend(command: &mut Command, name: &str, mut value: OsString, separator: &str) {
    let own = command.get_envs().find(|(own, _)| *own == name).map(|(_, it)| it.map(Into::into));
    if let Some(rest) = own.unwrap_or_else(|| std::env::var_os(name)).filter(|it| !it.is_empty()) {
        value.extend([separator.into(), rest]);
    }
    command.env(name, value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_users_variables_and_reads_past_rubbish() {
        let (tree, mut command) = (tempfile::tempdir().unwrap(), Command::new("node"));
        command.env("NODE_OPTIONS", "--no-warnings").env_remove("PYTHONPATH");
        let channel = Channel::open(&mut command, tree.path(), Arc::default()).unwrap();
        let values: Vec<_> = command.get_envs().filter_map(|(_, it)| it?.to_str()).collect();
        assert!(values[0].ends_with("agent.cjs\" --no-warnings"));
        channel.copy.set("/copy".into()).unwrap();
        let mut events =
            File::options().append(true).open(Path::new(values[1]).join("events")).unwrap();
        let file = r#"{"file":{"path":"/copy/a.py","text":"a\nb","statements":[[1,1],[2,2]]}}"#;
        write!(events, "{{\0\n{{\"ran\":7}}\n{file}\n{{\"ran\":{{\"path\":\"/a.py\",").unwrap();
        assert_eq!(channel.take_new_lines(), 0);
        writeln!(events, r#""lines":[2]}}}}"#).unwrap();
        assert_eq!((channel.take_new_lines(), channel.take_new_lines()), (1, 0));
    }
}
