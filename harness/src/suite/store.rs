//! The verdicts of one run, in a file that the processes of that run share.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::verdicts::Verdicts;
use crate::text::{RunError, json_text};

/// Beside the test program, so that `cargo clean` removes it. The number is the format's version.
const FOLDER: &str = "mcp-assay-runs-1";
/// No process knows that it is the last of its run, so a later run clears up.
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Store {
    folder: PathBuf,
    file: PathBuf,
    lock: File,
}

impl Store {
    pub(super) fn open(run_id: &str, round: &str) -> io::Result<Self> {
        /// A program may run several suites, one after the other.
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        let (program, mut name) = (std::env::current_exe()?, DefaultHasher::new());
        let suite = (&program, std::env::current_dir()?, OPENED.fetch_add(1, Ordering::Relaxed));
        (suite, run_id, round).hash(&mut name);
        let folder = program.with_file_name(FOLDER);
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join("lock"))?;
        Ok(Self { file: folder.join(format!("{:016x}.json", name.finish())), folder, lock })
    }

    /// Makes the run, whatever is stored.
    pub(super) fn renew(&self, run: impl FnOnce() -> Verdicts) -> Result<Verdicts, RunError> {
        self.in_turn(|| self.write(run()))
    }

    pub(super) fn read_or_make(
        &self,
        run: impl FnOnce() -> Verdicts,
    ) -> Result<Verdicts, RunError> {
        match self.read() {
            Some(verdicts) => Ok(verdicts),
            None => self.in_turn(|| self.read().map_or_else(|| self.write(run()), Ok)),
        }
    }

    /// The test programs of a build take turns, since their servers may want the same port.
    fn in_turn<T>(&self, work: impl FnOnce() -> io::Result<T>) -> Result<T, RunError> {
        let mut lock = fd_lock::RwLock::new(&self.lock);
        lock.write().and_then(|_turn| work()).map_err(|cause| RunError::at(&self.folder, cause))
    }

    fn read(&self) -> Option<Verdicts> {
        serde_json::from_slice(&fs::read(&self.file).ok()?).ok()
    }

    fn write(&self, verdicts: Verdicts) -> io::Result<Verdicts> {
        for entry in fs::read_dir(&self.folder)?.flatten().filter(|it| it.file_name() != "lock") {
            let age = entry.metadata().and_then(|it| it.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > KEPT_FOR) {
                let _ = fs::remove_file(entry.path());
            }
        }
        // A reader takes no lock, so the file appears whole.
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(json_text(&verdicts).as_bytes())?;
        draft.persist(&self.file)?;
        Ok(verdicts)
    }
}
