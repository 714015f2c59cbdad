//! The `.env` files of a server's project. The server reads them itself, and may show what they hold.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::text::env_file;

/// How many folders above a named file may be its project, as for `dist/src/server.js`.
const DEPTH: usize = 4;
/// Files with these endings show which settings there are, and hold no real ones.
const SAMPLES: [&str; 4] = [".example", ".sample", ".template", ".dist"];

/// The settings in the current folder, and in or above what the command names.
pub(crate) fn project_settings(command: &[String], cwd: Option<&Path>) -> Vec<(String, String)> {
    let cwd = std::path::absolute(cwd.unwrap_or(Path::new("."))).unwrap_or_default();
    let words = command.iter().filter_map(|word| word.rsplit('=').next());
    let named = words.map(|word| cwd.join(word)).filter(|path| path.exists());
    let mut folders = BTreeSet::new();
    for start in named.chain([cwd.clone()]) {
        folders.extend(start.ancestors().take(DEPTH).map(Path::to_owned));
    }
    // The nearest folder first, since the first of a name counts.
    let files = folders.iter().rev().flat_map(|folder| env_files(folder));
    files.filter_map(|file| env_file::read(&file).ok()).flatten().collect()
}

fn env_files(folder: &Path) -> BTreeSet<PathBuf> {
    let is_env = |name: &str| {
        (name == ".env" || name.starts_with(".env."))
            && !SAMPLES.iter().any(|ending| name.ends_with(ending))
    };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_env));
    named.map(|entry| entry.path()).filter(|path| path.is_file()).collect()
}
