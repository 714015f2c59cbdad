//! The fresh folder that `{workspace}` stands for.

mod copied;
mod planted;
mod snapshot;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use parking_lot::{Condvar, Mutex};
use tempfile::TempDir;

pub(crate) use self::copied::UserSamples;
pub(crate) use self::planted::Planted;
pub(crate) use self::snapshot::Snapshot;
use crate::judge::tree::STARTING_FILES;
use crate::text::RunError;
use crate::text::placeholder::{FOLDER, WORKSPACE, outside_of};
use crate::values::samples::{self, Files};

pub(crate) const TREE_PREFIX: &str = "mcp-assay-";
/// Enough for a copy for each tool of a large server.
const MOST_SAMPLES: usize = 2_000;

/// A folder with a few harmless files, inside a temporary tree that is removed on drop.
#[derive(Debug)]
pub(crate) struct Workspace {
    path: String,
    /// The sessions of an HTTP server share its workspace, and take turns to have it planted.
    is_planted: Mutex<bool>,
    cleared: Condvar,
    /// The samples that it has been given. One that the server then removes stays away.
    provided: Mutex<HashSet<String>>,
    _tree: TempDir,
}

impl Workspace {
    pub(super) fn fresh(own: &UserSamples, is_repository: bool) -> Result<Arc<Self>, RunError> {
        let workspace =
            Self::create().map_err(|cause| RunError::cannot("make a temporary folder", cause))?;
        let folder = Path::new(&workspace.path);
        let repository =
            (is_repository && !own.is_repository()).then(|| samples::repository(&STARTING_FILES));
        write_all(folder, &repository.unwrap_or_default())
            .and_then(|()| own.copy_to(folder))
            .map_err(|cause| RunError::cannot("put the samples in the temporary folder", cause))?;
        Ok(Arc::new(workspace))
    }

    pub(crate) fn create() -> io::Result<Self> {
        let tree = tempfile::Builder::new().prefix(TREE_PREFIX).tempdir()?;
        // Servers report paths with links resolved, and the temporary folder is a link on macOS.
        let folder = dunce::canonicalize(tree.path())?;
        // Deep enough that no generated path climbs out of the tree.
        let folder = folder.join("up").join("outside").join(FOLDER);
        furnish(&folder)?;
        Ok(Self {
            path: folder.into_os_string().into_string().map_err(|_| {
                io::Error::other("its path is not UTF-8; set TMPDIR to one that is")
            })?,
            is_planted: Mutex::new(false),
            cleared: Condvar::new(),
            provided: Mutex::default(),
            _tree: tree,
        })
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    /// The temporary folder that holds it all.
    pub(super) fn tree(&self) -> &Path {
        Path::new(&self.path).ancestors().nth(3).unwrap_or(Path::new(&self.path))
    }

    pub(crate) fn outside(&self) -> &str {
        outside_of(&self.path).unwrap_or(&self.path)
    }

    /// The folder as a `file:` URI.
    pub(crate) fn uri(&self) -> String {
        url::Url::from_file_path(&self.path).map(String::from).unwrap_or_default()
    }

    /// Makes each sample that `bytes` name for the first time, and says whether there was one.
    pub(crate) fn provide(&self, bytes: &[u8]) -> bool {
        let mut names = samples::named_in(bytes);
        // Held to the end, so that another session does not send a name before its file is there.
        let mut provided = self.provided.lock();
        // Without the file the call is refused, which the report shows.
        names.retain(|name| {
            provided.len() < MOST_SAMPLES
                && provided.insert(name.clone())
                && self.add_sample(name).is_ok()
        });
        !names.is_empty()
    }

    /// It is moved in whole, since the server could put a link in the way of files being written.
    fn add_sample(&self, name: &str) -> io::Result<()> {
        let folder = Path::new(&self.path);
        if dunce::canonicalize(folder)? != folder || folder.join(name).symlink_metadata().is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let staging = tempfile::Builder::new().prefix(TREE_PREFIX).tempdir()?;
        write_all(staging.path(), &samples::files(name))?;
        #[cfg(unix)]
        if name.contains(samples::WITH_OWN_MODE) {
            let mode = std::os::unix::fs::PermissionsExt::from_mode(0o750);
            fs::set_permissions(staging.path().join(name), mode)?;
        }
        fs::rename(staging.path().join(name), folder.join(name))
    }

    pub(crate) fn substitute(&self, text: &str) -> String {
        text.replace(WORKSPACE, &self.path)
    }
}

fn write_all(folder: &Path, files: &Files) -> io::Result<()> {
    files.iter().try_for_each(|(name, bytes)| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, bytes)
    })
}

fn furnish(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join("docs"))?;
    STARTING_FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}
