//! Finds transcripts on disk and puts them there, never in place of a file that someone else made or edited.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha1::{Digest, Sha1};
use tempfile::NamedTempFile;

use super::{EXTENSION, Transcript};
use crate::text::RunError;

/// Starts the last line of a finding, which ends with a checksum of all that is above it.
const SEAL: &str = "# A later run may replace this file, unless you edit it. ";

impl Transcript {
    /// Saves a finding at `wanted`, or under the next number if a file of the user's is there.
    /// Returns where it is.
    pub(crate) fn save(&self, wanted: &Path) -> Result<PathBuf, RunError> {
        let text = sealed(&self.to_string());
        // A finding is for sharing, so it lacks the strict permissions of a temporary file.
        let shared =
            |folder: &Path| tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        place(draft(wanted, shared)?, wanted, &text, is_untouched)
    }
}

/// Replaces the text of a file that the user has named for that. It keeps its permissions, and is
/// whole whenever this process is killed.
pub(crate) fn rewrite(path: &Path, text: &str) -> Result<(), RunError> {
    let at = |cause: io::Error| RunError::at(path, cause);
    let real = dunce::canonicalize(path).map_err(at)?;
    let mut draft = draft(&real, private)?;
    draft.write_all(text.as_bytes()).map_err(at)?;
    draft.as_file().set_permissions(real.metadata().map_err(at)?.permissions()).map_err(at)?;
    draft.persist(&real).map(drop).map_err(|failed| at(failed.error))
}

/// Whether this is the text of a saved transcript that nobody has edited.
pub(crate) fn is_untouched(text: &str) -> bool {
    text.rfind(SEAL).is_some_and(|end| sealed(&text[..end]) == text)
}

/// Whether a file of this name is taken for a transcript when its folder is searched.
pub(crate) fn is_named_as_one(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|it| it.to_string_lossy().starts_with('.'));
    path.extension().is_some_and(|ending| ending == EXTENSION) && !is_hidden
}

/// The given files, and the transcripts below the given folders, in a stable order.
pub(crate) fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>, RunError> {
    let mut found = Vec::new();
    for path in paths {
        let before = found.len();
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| match error.io_error() {
                Some(cause) => RunError::at(error.path().unwrap_or(path), cause.to_string()),
                None => RunError::at(path, error),
            })?;
            if !entry.file_type().is_dir() && (is_named_as_one(entry.path()) || entry.depth() == 0)
            {
                found.push(entry.into_path());
            }
        }
        if found.len() == before {
            return Err(RunError::at(path, format!("no `.{EXTENSION}` file in this folder")));
        }
    }
    Ok(found)
}

/// The file of one recording, which is written again as it grows.
pub(crate) struct RecordingFile {
    pub path: PathBuf,
    /// What this process last wrote there.
    written: Option<String>,
}

impl RecordingFile {
    /// Makes sure that a file can be written beside `wanted`, and writes none yet.
    pub(crate) fn new(wanted: &Path) -> Result<Self, RunError> {
        if wanted.exists() && !wanted.is_file() {
            let cause = "this is no file; `record --out` names the transcript itself";
            return Err(RunError::at(wanted, cause));
        }
        draft(wanted, private)?;
        Ok(Self { path: wanted.to_owned(), written: None })
    }

    pub(crate) fn write(&mut self, text: String) -> Result<(), RunError> {
        let is_own = |there: &str| self.written.as_deref() == Some(there);
        self.path = place(draft(&self.path, private)?, &self.path, &text, is_own)?;
        self.written = Some(text);
        Ok(())
    }
}

/// A recording holds whatever the client's user typed, so only its owner may read it.
fn private(folder: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder)
}

/// Writes `text` at the first of `wanted`, `NAME.2.assay` and so on that is free, or whose contents
/// `may_replace`. The file is whole whenever this process is killed.
fn place(
    mut draft: NamedTempFile,
    wanted: &Path,
    text: &str,
    may_replace: impl Fn(&str) -> bool,
) -> Result<PathBuf, RunError> {
    draft.write_all(text.as_bytes()).map_err(|cause| RunError::at(wanted, cause))?;
    let mut number = 1;
    loop {
        let path = numbered(wanted, number);
        let is_own =
            path.is_file() && std::fs::read_to_string(&path).is_ok_and(|there| may_replace(&there));
        // Another process may want the same name at the same moment.
        match if is_own { draft.persist(&path) } else { draft.persist_noclobber(&path) } {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => draft = taken.file,
            Err(failed) => return Err(RunError::at(&path, failed.error)),
        }
        number += 1;
    }
}

/// A new file in the folder of `path`, which is made if need be.
fn draft(
    path: &Path,
    create: impl Fn(&Path) -> io::Result<NamedTempFile>,
) -> Result<NamedTempFile, RunError> {
    let folder = path.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder)
        .and_then(|()| create(folder))
        .map_err(|cause| RunError::at(path, cause))
}

fn sealed(text: &str) -> String {
    let checksum: String =
        Sha1::digest(text)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{text}{SEAL}{checksum}\n")
}

fn numbered(path: &Path, number: usize) -> PathBuf {
    match (number, path.extension()) {
        (1, _) => path.to_owned(),
        (_, Some(ending)) => path.with_extension(format!("{number}.{}", ending.display())),
        (_, None) => path.with_extension(number.to_string()),
    }
}
