//! What `init` learns of a project in any language, and the searches that the languages share.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::text::{self, RunError};

pub(super) const MANIFESTS: &[&str] =
    &["package.json", "pyproject.toml", "requirements.txt", "fastmcp.json", "Cargo.toml"];
/// Folders that hold what is installed or built, or servers that only serve as examples.
#[rustfmt::skip]
const PASSED_OVER: &[&str] = &[
    "__tests__", "build", "dist", "docs", "example", "examples", "fixtures", "node_modules", "target",
    "templates", "test", "tests", "vendor",
];
const DEEPEST: usize = 4;

/// What the reader of each language is told.
pub(super) struct Context<'a> {
    /// The top of the repository.
    pub root: &'a Path,
    /// The server's command, if the user has said it.
    pub given: &'a [String],
}

pub(super) struct Project {
    pub folder: PathBuf,
    /// Whether it depends on a library for MCP.
    pub uses_sdk: bool,
    pub servers: Vec<Server>,
    /// What a fresh checkout needs before a server can start.
    pub steps: Vec<Step>,
}

pub(super) struct Server {
    /// Of its program, script or file.
    pub name: String,
    pub command: Vec<String>,
}

pub(super) enum Step {
    /// A GitHub action, with its inputs.
    Uses(&'static str, Vec<(&'static str, String)>),
    /// A shell line. It `is_due` if this machine needs it too.
    Run { folder: PathBuf, line: String, is_due: bool },
}

impl Step {
    pub(super) fn run(folder: &Path, line: impl Into<String>, is_due: bool) -> Self {
        Self::Run { folder: folder.to_owned(), line: line.into(), is_due }
    }
}

impl Server {
    pub(super) fn new(name: &str, parts: &[&[&str]]) -> Self {
        let command = parts.concat().into_iter().map(str::to_owned).collect();
        Self { name: name.to_owned(), command }
    }
}

impl Context<'_> {
    /// The folder, and those above it in the repository.
    pub(super) fn above<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        folder.ancestors().take_while(|it| it.starts_with(self.root))
    }

    /// The nearest file with one of these names, as a path from the top of the repository.
    pub(super) fn nearest(&self, folder: &Path, names: &[&str]) -> Option<String> {
        let mut files = self.above(folder).flat_map(|it| names.iter().map(|name| it.join(name)));
        files.find(|file| file.is_file()).map(|file| relative(&file, self.root))
    }

    pub(super) fn is_started_by(&self, programs: &[&str]) -> bool {
        self.given.first().is_some_and(|first| programs.contains(&first.as_str()))
    }
}

/// The path from one folder to another place, with the slashes that every system takes.
pub(super) fn relative(path: &Path, from: &Path) -> String {
    let shared = path.iter().zip(from).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| "..".into());
    let parts: Vec<_> = up.chain(path.iter().skip(shared).map(|it| it.to_string_lossy())).collect();
    if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
}

/// A path that no program takes for a flag.
pub(super) fn argument(path: &str) -> String {
    let path = path.trim_start_matches("./");
    if path.starts_with('-') { format!("./{path}") } else { path.to_owned() }
}

pub(super) fn names_mcp(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.contains("mcp") || text.contains("modelcontextprotocol")
}

/// Keeps those that fit, if any does.
pub(super) fn prefer<T>(all: &mut Vec<T>, fits: impl Fn(&T) -> bool) {
    if all.iter().any(&fits) {
        all.retain(fits);
    }
}

/// Of the programs of one project, those whose names say that they serve MCP on stdio.
pub(super) fn likeliest(mut servers: Vec<Server>) -> Vec<Server> {
    servers.retain(|it| !it.name.to_ascii_lowercase().contains("client") || is_server(&it.name));
    prefer(&mut servers, |it| names_mcp(&it.name));
    prefer(&mut servers, |it| it.name.contains("stdio"));
    prefer(&mut servers, |it| is_server(&it.name));
    servers
}

pub(super) fn is_server(name: &str) -> bool {
    name.to_ascii_lowercase().contains("server")
}

/// What is in and below a folder, by name, but nothing that `is_wanted` refuses or that is in such a folder.
pub(super) fn walk(
    folder: &Path,
    is_wanted: impl Fn(&Path) -> bool,
) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).min_depth(1).max_depth(DEEPEST).sort_by_file_name();
    let is_own = move |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.')
            && !PASSED_OVER.contains(&&*name)
            && !entry.path().join("pyvenv.cfg").exists()
            && is_wanted(entry.path())
    };
    entries.into_iter().filter_entry(is_own).flatten().map(DirEntry::into_path)
}

pub(super) fn has_manifest(folder: &Path) -> bool {
    MANIFESTS.iter().any(|name| folder.join(name).is_file())
}

/// The path and text of each source file that is no test and belongs to no project further down.
pub(super) fn sources(folder: &Path, extensions: &[&str]) -> Vec<(String, String)> {
    let is_source = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut words = name.split(['.', '_', '-']);
        words.next_back().is_some_and(|extension| extensions.contains(&extension))
            && !words.any(|word| ["test", "spec", "conftest"].contains(&word))
            && file.is_file()
    };
    let read = |file: PathBuf| {
        let text = String::from_utf8_lossy(&std::fs::read(&file).ok()?).into_owned();
        Some((argument(&relative(&file, folder)), text))
    };
    walk(folder, |it| !has_manifest(it)).filter(is_source).filter_map(read).collect()
}

/// The file's contents, or null if there is no such file.
pub(super) fn manifest(folder: &Path, name: &str) -> Result<serde_json::Value, RunError> {
    let path = folder.join(name);
    if !path.is_file() {
        return Ok(serde_json::Value::Null);
    }
    let source = text::read_typed(&path)?;
    if name.ends_with(".json") {
        serde_json::from_str(&source).map_err(|cause| RunError::at(&path, cause))
    } else {
        crate::probe::config::parse(&source).map_err(|cause| RunError::at_line(&path, cause))
    }
}

/// The members of a table, or none if the value is something else.
pub(super) fn members(
    table: &serde_json::Value,
) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    table.as_object().into_iter().flatten()
}

pub(super) fn strings(list: &serde_json::Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(serde_json::Value::as_str)
}
