//! What stands in commands, transcripts and reports for the places that differ from run to run.

/// Stands for the fresh folder that a server is given to work in.
pub(crate) const WORKSPACE: &str = "{workspace}";
/// Stands for the folder that holds the workspace.
pub(crate) const OUTSIDE: &str = "{outside}";
/// Stands for a free port, in the URL and in the command that starts the server.
pub(crate) const PORT: &str = "{port}";
/// Stands for the URL of the test issuer, in the command that starts the server.
pub(crate) const ISSUER: &str = "{issuer}";

/// How the name of a file starts that only an injected text can create.
pub(crate) const MARKER: &str = "assay-ran-";

/// The name of the workspace in the folder that holds it.
pub(crate) const FOLDER: &str = "workspace";

/// The folder that holds the workspace at this path.
pub(crate) fn outside_of(workspace: &str) -> Option<&str> {
    workspace.strip_suffix(FOLDER)?.strip_suffix(std::path::MAIN_SEPARATOR)
}

/// `text` with placeholders for the folders that differ from run to run.
pub(crate) fn generalize(text: &str, workspace: &str) -> String {
    let text = text.replace(workspace, WORKSPACE);
    match outside_of(workspace) {
        Some(outside) => text.replace(outside, OUTSIDE),
        None => text,
    }
}
