//! The user's own samples, which are read once and copied into every workspace.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use crate::judge::tree::{NODES, Node};
use crate::text::RunError;
use crate::text::placeholder::FOLDER;

const MOST_ENTRIES: usize = 2_000;
const MOST_MEBIBYTES: u64 = 32;

#[derive(Default)]
pub(crate) struct UserSamples {
    /// By their paths from the folder, each folder before what it holds.
    entries: Vec<(PathBuf, Entry)>,
    files: Vec<String>,
}

enum Entry {
    Folder,
    File(Vec<u8>, fs::Permissions),
}

/// Leaves out the contents, which may be large or private.
impl std::fmt::Debug for UserSamples {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UserSamples").finish_non_exhaustive()
    }
}

impl UserSamples {
    pub(crate) fn load(folder: &Path) -> Result<Self, RunError> {
        if !folder.is_dir() {
            return Err(RunError::at(folder, "there is no such folder to copy into the workspace"));
        }
        let mut samples = Self::default();
        for entry in measured(folder)? {
            let path = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_owned();
            let name = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            let is_folder = entry.file_type().is_dir();
            match NODES.get(&format!("{FOLDER}/{name}")) {
                None => {}
                Some(Node::Folder) if is_folder => {}
                Some(Node::Text(_)) if !is_folder => {}
                Some(_) => {
                    let cause = "the harness needs this name in the workspace; rename the sample";
                    return Err(RunError::at(entry.path(), cause));
                }
            }
            let read = if is_folder { Ok(Entry::Folder) } else { read(entry.path()) };
            let read = read.map_err(|cause| RunError::at(entry.path(), cause))?;
            let is_hidden = name.split('/').any(|step| step.starts_with('.'));
            samples
                .files
                .extend((!is_folder && !is_hidden && path.to_str().is_some()).then_some(name));
            samples.entries.push((path, read));
        }
        samples.files.sort_by_key(|name| name.matches('/').count());
        Ok(samples)
    }

    /// The shell word that names the folder in a command.
    pub(crate) fn flag(folder: &Path) -> String {
        format!("--workspace-from={}", crate::text::shell_word(&folder.to_string_lossy()))
    }

    /// The paths of the files that are not hidden, the shallowest first.
    pub(crate) fn files(&self) -> &[String] {
        &self.files
    }

    pub(super) fn is_repository(&self) -> bool {
        self.entries.iter().any(|(path, _)| path == Path::new(".git"))
    }

    pub(super) fn copy_to(&self, folder: &Path) -> io::Result<()> {
        self.entries.iter().try_for_each(|(path, entry)| match (folder.join(path), entry) {
            (path, Entry::Folder) => fs::create_dir_all(path),
            (path, Entry::File(bytes, permissions)) => {
                fs::write(&path, bytes)?;
                fs::set_permissions(path, permissions.clone())
            }
        })
    }
}

/// What is to be copied. It stops at a limit, before any file has been read.
fn measured(folder: &Path) -> Result<Vec<DirEntry>, RunError> {
    let (mut entries, mut size) = (Vec::new(), 0u64);
    let walk = WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_copied);
    for entry in walk {
        let unreadable = |cause: walkdir::Error| {
            let path = cause.path().unwrap_or(folder).to_owned();
            RunError::at(&path, cause.into_io_error().unwrap_or(io::ErrorKind::Other.into()))
        };
        let entry = entry.map_err(unreadable)?;
        let about = entry.metadata().map_err(unreadable)?;
        size = size.saturating_add(if about.is_file() { about.len() } else { 0 });
        entries.push(entry);
        if entries.len() > MOST_ENTRIES || size > MOST_MEBIBYTES << 20 {
            let cause = format!(
                "it is copied for every server process, so it may hold at most {MOST_MEBIBYTES} MiB \
                 and {MOST_ENTRIES} files and folders; name a folder with a few samples"
            );
            return Err(RunError::at(folder, cause));
        }
    }
    entries.sort_by(|one, other| one.path().cmp(other.path()));
    Ok(entries)
}

/// Whatever could lead back to the original is left out: links, and git's pointers between a
/// repository and its other work trees.
fn is_copied(entry: &DirEntry) -> bool {
    let kind = entry.file_type();
    kind.is_dir() && !entry.path().ends_with(".git/worktrees")
        || kind.is_file() && entry.file_name() != ".git"
}

fn read(path: &Path) -> io::Result<Entry> {
    let (file, mut bytes) = (fs::File::open(path)?, Vec::new());
    let mut permissions = file.metadata()?.permissions();
    // The copy is there to be changed.
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        permissions.set_mode(permissions.mode() & 0o777 | 0o600);
    }
    #[cfg(not(unix))]
    #[expect(clippy::permissions_set_readonly_false)]
    permissions.set_readonly(false);
    file.take(MOST_MEBIBYTES << 20).read_to_end(&mut bytes)?;
    Ok(Entry::File(bytes, permissions))
}
