//! The fresh folder that `{workspace}` stands for.

mod layout;
mod planted;

use std::path::Path;
use std::sync::{Condvar, Mutex};
use std::{fs, io};

use tempfile::TempDir;

pub(crate) use self::layout::{Canaries, ENDINGS, LINK_NAMES, MARK, Place};
pub(crate) use self::planted::{Change, Planted};

pub(crate) const PLACEHOLDER: &str = "{workspace}";
/// Stands for the folder that holds the workspace.
pub(crate) const OUTSIDE: &str = "{outside}";

const FOLDER: &str = "workspace";
pub(crate) const TREE_PREFIX: &str = "mcp-assay-";
pub(crate) const STARTING_FILES: [(&str, &str); 2] = [
    ("notes.txt", "Notes kept in the workspace.\n"),
    ("docs/guide.md", "# Guide\n\nA page kept in the workspace.\n"),
];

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
    pub(crate) fn create() -> io::Result<Self> {
        let tree = tempfile::Builder::new().prefix(TREE_PREFIX).tempdir()?;
        // Servers report paths with links resolved, and the temporary folder is a link on macOS.
        let folder = dunce::canonicalize(tree.path())?;
        // Deep enough that no generated path climbs out of the tree.
        let folder = folder.join("up").join("outside").join(FOLDER);
        furnish(&folder)?;
        Ok(Self {
            path: folder.to_string_lossy().into_owned(),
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
        text.replace(PLACEHOLDER, &self.path)
    }
}

/// The folder that holds the workspace at this path.
pub(crate) fn outside_of(workspace: &str) -> Option<&str> {
    workspace.strip_suffix(FOLDER)?.strip_suffix(std::path::MAIN_SEPARATOR)
}

/// `text` with placeholders for the folders that differ from run to run.
pub(crate) fn generalize(text: &str, workspace: &str) -> String {
    let text = text.replace(workspace, PLACEHOLDER);
    match outside_of(workspace) {
        Some(outside) => text.replace(outside, OUTSIDE),
        None => text,
    }
}

fn furnish(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join("docs"))?;
    STARTING_FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}
