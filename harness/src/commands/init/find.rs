//! Chooses the one server in or below a folder, or says why it cannot.

use std::path::Path;

use super::project::{
    Context, MANIFESTS, Project, has_manifest, is_server, names_mcp, prefer, relative, walk,
};
use super::{node, python, rust};
use crate::text::{RunError, shell_word};

const MOST_LISTED: usize = 20;

/// One for each language that the folder has.
pub(super) fn projects_in(folder: &Path, context: &Context) -> Result<Vec<Project>, RunError> {
    let readers = [node::read, python::read, rust::read];
    readers.iter().filter_map(|read| read(folder, context).transpose()).collect()
}

/// A project with exactly one server.
pub(super) fn only_server(folder: &Path, context: &Context) -> Result<Project, RunError> {
    let is_candidate = |it: &Project| !it.servers.is_empty() && (it.uses_sdk || mentions_mcp(it));
    let mut found = projects_in(folder, context)?;
    found.retain(is_candidate);
    let mut unreadable = None;
    if !found.iter().any(|it| it.uses_sdk) {
        for below in walk(folder, Path::is_dir).filter(|it| has_manifest(it) && !is_client(it)) {
            match projects_in(&below, context) {
                Ok(projects) => found.extend(projects.into_iter().filter(is_candidate)),
                Err(error) => _ = unreadable.get_or_insert(error),
            }
        }
    }
    prefer(&mut found, |it| it.uses_sdk);
    match found.iter().map(|it| it.servers.len()).sum() {
        0 => Err(unreadable.unwrap_or(RunError::Usage(
            "found no MCP server in a Node, Python or Rust project here; \
             give its command, as in `mcp-assay init -- node server.js`",
        ))),
        1 => Ok(found.remove(0)),
        _ => Err(RunError::SeveralCandidates(choices(&found, folder))),
    }
}

fn is_client(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.contains("client") && !is_server(&name)
}

/// For a server that uses no SDK, or gets it through another package.
fn mentions_mcp(project: &Project) -> bool {
    let words = project.servers.iter().flat_map(|it| &it.command).map(String::as_str);
    let mut files = MANIFESTS.iter().copied().chain(words).map(|it| project.folder.join(it));
    files.any(|file| {
        let text = file.is_file().then(|| std::fs::read_to_string(file).ok()).flatten();
        text.is_some_and(|text| names_mcp(&text) || text.contains("tools/list"))
    })
}

/// The shell line that chooses each server.
fn choices(projects: &[Project], from: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for project in projects {
        let folder = relative(&project.folder, from);
        let enter =
            if folder == "." { String::new() } else { format!("cd {} && ", shell_word(&folder)) };
        for server in &project.servers {
            let words: Vec<_> = server.command.iter().map(|it| shell_word(it)).collect();
            lines.push(format!("{enter}mcp-assay init -- {}", words.join(" ")));
        }
    }
    if let rest @ 1.. = lines.len().saturating_sub(MOST_LISTED) {
        lines.splice(MOST_LISTED.., [format!("and {rest} more")]);
    }
    lines
}
