//! Why a run could not be made.

use std::fmt;

/// A problem with the run itself, as opposed to a fault of the server. The CLI exits with 2.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) struct RunError(pub String);

/// Fit to show, since it may quote the server.
impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::printable_lines(&self.0))
    }
}

impl RunError {
    /// A problem with a file or folder, named first as compilers do.
    pub(crate) fn at(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}
