//! The fresh folder that `{workspace}` stands for.

mod planted;

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use parking_lot::{Condvar, Mutex};
use tempfile::TempDir;

pub(crate) use self::planted::Planted;
use crate::judge::tree::STARTING_FILES;
use crate::text::RunError;
use crate::text::placeholder::{FOLDER, WORKSPACE, outside_of};

pub(crate) const TREE_PREFIX: &str = "mcp-assay-";

/// A folder with a few harmless files, inside a temporary tree that is removed on drop.
#[derive(Debug)]
pub(crate) struct Workspace {
    path: String,
    /// The sessions of an HTTP server share its workspace, and take turns to have it planted.
    is_planted: Mutex<bool>,
    cleared: Condvar,
    _tree: TempDir,
}

impl Workspace {
    pub(super) fn fresh() -> Result<Arc<Self>, RunError> {
        Self::create()
            .map(Arc::new)
            .map_err(|cause| RunError::cannot("make a temporary folder", cause))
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
            _tree: tree,
        })
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn outside(&self) -> &str {
        outside_of(&self.path).unwrap_or(&self.path)
    }

    /// The folder as a `file:` URI.
    pub(crate) fn uri(&self) -> String {
        url::Url::from_file_path(&self.path).map(String::from).unwrap_or_default()
    }

    pub(crate) fn substitute(&self, text: &str) -> String {
        text.replace(WORKSPACE, &self.path)
    }
}

fn furnish(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join("docs"))?;
    STARTING_FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}
