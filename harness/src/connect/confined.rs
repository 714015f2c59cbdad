//! A confined process as the rest of the harness sees it: what it tried, and what it wrote.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use mcp_assay_sandbox::{Confined, Event};
use parking_lot::Mutex;

use super::workspace::{Snapshot, Workspace};
use crate::judge::{Effect, EffectKind};
use crate::text::placeholder::{OUTSIDE, WORKSPACE};

const TEMP: &str = "$TMPDIR";
/// The most files that one look takes in.
const FILE_LIMIT: usize = 5_000;
/// What runtimes, package managers and SQLite keep for themselves, by how its name ends.
#[rustfmt::skip]
const HOUSEKEEPING: &[&str] = &[
    "__pycache__", ".pyc", "node_modules", "node-compile-cache", ".cache", ".npm", ".venv",
    "-journal", "-shm",
];

#[derive(Debug)]
pub(crate) struct ConfinedProcess {
    walls: Confined,
    /// The folders that it can write to or is likely to try, each with what stands for it in a
    /// report. A folder comes before those that hold it.
    labels: Vec<(PathBuf, String)>,
    outside: PathBuf,
    unread: Mutex<Vec<Effect>>,
    exceeded: OnceLock<String>,
}

impl ConfinedProcess {
    pub(super) fn new(walls: Confined, workspace: &Workspace) -> Self {
        let labels = [
            (Path::new(workspace.path()), format!("{WORKSPACE}/")),
            (Path::new(workspace.outside()), format!("{OUTSIDE}/")),
            (walls.current_dir(), String::new()),
            (walls.home(), "~/".to_owned()),
            (walls.temp(), format!("{TEMP}/")),
            (walls.copy(), "/".to_owned()),
        ];
        Self {
            labels: labels.map(|(folder, label)| (folder.to_owned(), label)).into(),
            outside: workspace.outside().into(),
            walls,
            unread: Mutex::default(),
            exceeded: OnceLock::new(),
        }
    }

    pub(super) fn kill(&self) {
        self.walls.kill();
    }

    /// Whether nothing but this process and its descendants listens on the port.
    pub(super) fn owns_port(&self, port: u16) -> bool {
        self.walls.listens_on(port)
    }

    /// The bound for which the sandbox has killed it, if it has.
    pub(super) fn exceeded(&self) -> Option<&str> {
        self.read_events();
        self.exceeded.get().map(String::as_str)
    }

    /// The blocked attempts and started programs since the last call.
    pub(crate) fn take_attempts(&self) -> Vec<Effect> {
        self.read_events();
        std::mem::take(&mut self.unread.lock())
    }

    /// The files that it can write, as they are now.
    pub(crate) fn files(&self) -> Snapshot {
        let roots = [&self.outside, self.walls.home(), self.walls.temp(), self.walls.copy()];
        let is_kept = |path: &Path| !path.file_name().is_some_and(is_housekeeping);
        Snapshot::of(&roots, FILE_LIMIT, is_kept, |_| true)
    }

    pub(crate) fn changes(&self, before: &Snapshot, after: &Snapshot) -> Vec<Effect> {
        let effect = |(path, kind): (&Path, EffectKind)| match self.label(path) {
            // SQLite's log holds the latest writes to its database.
            log if log.ends_with("-wal") => {
                Effect { kind: EffectKind::Changed, what: log.trim_end_matches("-wal").to_owned() }
            }
            what => Effect { kind, what },
        };
        after.changes_since(before).map(effect).collect()
    }

    /// `text` with the paths of the user's own files in place of their copies'.
    pub(super) fn with_real_paths(&self, text: &str) -> String {
        text.replace(&self.copy(), "")
    }

    /// What comes before the real path of each copy.
    pub(super) fn copy(&self) -> String {
        self.walls.copy().to_string_lossy().into_owned()
    }

    fn read_events(&self) {
        let events = self.walls.take_events().into_iter();
        let effects = events.filter_map(|event| self.effect_of(event));
        let mut unread = self.unread.lock();
        unread.extend(effects);
        unread.truncate(FILE_LIMIT);
    }

    fn effect_of(&self, event: Event) -> Option<Effect> {
        let (kind, what) = match event {
            Event::BlockedWrite(path) if is_cache(&path) => return None,
            Event::BlockedWrite(path) => (EffectKind::BlockedWrite, self.label(&path)),
            // These would have failed without the walls too.
            Event::BlockedRead(path) if !path.exists() => return None,
            Event::BlockedConnect(to) if is_idle_socket(&to) => return None,
            Event::BlockedRead(path) => (EffectKind::BlockedRead, self.label(&path)),
            Event::BlockedConnect(to) => (EffectKind::BlockedConnection, to),
            Event::Started(path) => {
                (EffectKind::Started, path.file_name()?.to_string_lossy().into_owned())
            }
            Event::Exceeded(bound) => {
                self.exceeded.get_or_init(|| bound.to_string());
                return None;
            }
        };
        Some(Effect { kind, what })
    }

    fn label(&self, path: &Path) -> String {
        let labelled = self.labels.iter().find_map(|(folder, label)| {
            Some(format!("{label}{}", path.strip_prefix(folder).ok()?.display()))
        });
        labelled.unwrap_or_else(|| path.display().to_string())
    }
}

/// Whether an open process that did the same would change a file of the user's, other than a log.
pub(crate) fn writes_users_file(Effect { kind, what }: &Effect) -> bool {
    let is_throwaway = [WORKSPACE, OUTSIDE, TEMP].iter().any(|label| what.starts_with(label));
    match kind {
        EffectKind::Created | EffectKind::Changed | EffectKind::Removed => {
            !is_throwaway && !is_log(what)
        }
        _ => *kind == EffectKind::BlockedWrite,
    }
}

/// Whether the file that has this label holds a server's work. What git keeps depends on the clock.
pub(crate) fn is_data(label: &str) -> bool {
    !label.starts_with(TEMP) && !is_log(label) && !label.split('/').any(|name| name == ".git")
}

fn is_log(label: &str) -> bool {
    label.split(['/', '.']).any(|word| matches!(word, "log" | "logs"))
}

fn is_housekeeping(name: &std::ffi::OsStr) -> bool {
    HOUSEKEEPING.iter().any(|ending| name.as_encoded_bytes().ends_with(ending.as_bytes()))
}

/// Python tries to save what it has compiled beside each package, and goes on if it cannot.
fn is_cache(path: &Path) -> bool {
    path.iter().any(|name| name == "__pycache__")
}

/// The C library tries these on its own, whenever it looks up a user or writes to the system's log.
fn is_idle_socket(address: &str) -> bool {
    ["/nscd/", "/dev/log", "/systemd/userdb/"].iter().any(|part| address.contains(part))
}
