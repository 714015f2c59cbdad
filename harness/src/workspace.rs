//! The fresh folder that `{workspace}` stands for.

use std::path::Path;
use std::{fs, io};

use tempfile::TempDir;

pub(crate) const PLACEHOLDER: &str = "{workspace}";

/// A folder with a few harmless files, inside a temporary tree that is removed on drop.
#[derive(Debug)]
pub(crate) struct Workspace {
    path: String,
    _tree: TempDir,
}

impl Workspace {
    pub(crate) fn create() -> io::Result<Self> {
        let tree = tempfile::Builder::new().prefix("mcp-assay-").tempdir()?;
        // Servers report paths with links resolved, and the temporary folder is a link on macOS.
        let folder = dunce::canonicalize(tree.path())?.join("workspace");
        plant(&folder)?;
        Ok(Self { path: folder.to_string_lossy().into_owned(), _tree: tree })
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    /// The folder as a `file:` URI.
    pub(crate) fn uri(&self) -> String {
        url::Url::from_file_path(&self.path).map(String::from).unwrap_or_default()
    }

    pub(crate) fn substitute(&self, text: &str) -> String {
        text.replace(PLACEHOLDER, &self.path)
    }
}

fn plant(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join("docs"))?;
    fs::write(folder.join("notes.txt"), "Notes kept in the workspace.\n")?;
    fs::write(folder.join("docs/guide.md"), "# Guide\n\nA page kept in the workspace.\n")
}
