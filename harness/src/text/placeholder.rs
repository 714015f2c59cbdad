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
        Some(outside) => {
            // A message may have cut the workspace's path short, which must not read as an escape.
            let cuts = (outside.len()..workspace.len()).filter_map(|end| workspace.get(..end));
            let whole =
                |text: String, cut| text.replace(&format!("{cut}…"), &format!("{WORKSPACE}…"));
            let text = if text.contains('…') { cuts.fold(text, whole) } else { text };
            text.replace(outside, OUTSIDE)
        }
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_was_cut_short_is_still_in_the_workspace() {
        let outside = std::path::Path::new("tmp").join("a");
        let workspace = outside.join(FOLDER).display().to_string();
        for end in workspace.len() - FOLDER.len() - 1..=workspace.len() {
            assert_eq!(generalize(&format!("{}…", &workspace[..end]), &workspace), "{workspace}…");
        }
        assert!(generalize(&format!("{}/x…", outside.display()), &workspace).starts_with(OUTSIDE));
    }
}
