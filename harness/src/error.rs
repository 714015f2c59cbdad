//! Why a run could not be made.

/// A problem with the run itself, as opposed to a fault of the server. The CLI exits with 2.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct RunError(pub String);

impl RunError {
    /// A problem with a file or folder, named first as compilers do.
    pub(crate) fn at(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}
