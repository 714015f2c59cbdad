//! Reads the servers out of a host's configuration file.

mod codex;
mod dialect;
mod env_file;
mod json;
mod substitute;
mod switches;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::connect::target::Target;
use crate::hosts::codex::settings::Settings;
use crate::hosts::tool_filter::ToolFilter;
use crate::text::RunError;
use crate::text::{read_typed, shell_word};

/// Looks up an environment variable.
pub(crate) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) reach: Reach,
    /// Values that came from variables, and so may be secrets even in an argument or a URL.
    pub(crate) substituted: Vec<(String, String)>,
    /// The defaults, unless the file is Codex's.
    pub(crate) codex: Settings,
    pub(crate) tool_filters: Vec<ToolFilter>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Reach {
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: Option<PathBuf>,
    },
    Http {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

/// A server of the file. A fault in its entry concerns no other.
#[derive(Debug)]
pub(crate) struct Candidate {
    pub(crate) name: String,
    enabled: bool,
    pub(crate) entry: Result<Entry, String>,
}

/// The server called `name`, or else every enabled one, in order of name.
pub(crate) fn load(
    path: &Path,
    name: Option<&str>,
    variables: Variables,
) -> Result<Vec<Candidate>, RunError> {
    let text = &read_typed(path)?;
    let candidates = match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("toml") => codex::read(text, variables),
        _ => json::read(text, path, variables),
    };
    candidates
        .and_then(|candidates| select(candidates, name))
        .map_err(|why| RunError::at(path, why))
}

impl Entry {
    /// `path` is the file that the entry came from.
    pub(crate) fn target(self, path: &Path) -> Target {
        let words = [("servers", &*path.to_string_lossy()), ("name", &self.name)]
            .map(|(flag, value)| format!("--{flag}={}", shell_word(value)));
        let mut target = Target {
            name: Some(self.name),
            codex: self.codex,
            tool_filters: self.tool_filters,
            substituted: self.substituted,
            shell_words: words.into(),
            ..Target::default()
        };
        match self.reach {
            Reach::Stdio { command, args, env, cwd } => {
                target.command = [vec![command], args].concat();
                (target.env, target.cwd) = (env.into_iter().collect(), cwd);
            }
            Reach::Http { url, headers } => {
                target.access.url = Some(url);
                target.access.first.headers.extend(headers);
            }
        }
        target
    }
}

fn select(candidates: Vec<Candidate>, wanted: Option<&str>) -> Result<Vec<Candidate>, String> {
    let names: Vec<_> = candidates.iter().map(|one| format!("`{}`", one.name)).collect();
    let entries = candidates
        .into_iter()
        .filter(|one| wanted.map_or(one.enabled, |wanted| one.name == wanted))
        .collect::<Vec<_>>();
    if let [Candidate { name, entry: Err(cause), .. }] = &entries[..] {
        return Err(format!("server `{name}`: {cause}"));
    }
    match wanted {
        _ if !entries.is_empty() => Ok(entries),
        _ if names.is_empty() => Err("it lists no servers".into()),
        Some(wanted) => Err(format!("no server is named `{wanted}`; it has {}", names.join(", "))),
        None => Err("every server is disabled; pick one with --name".into()),
    }
}

/// Reads one server's table. The message names the key but never its value, which may be a secret.
fn fields<T: serde::de::DeserializeOwned>(table: &serde_json::Value) -> Result<T, String> {
    T::deserialize(table).map_err(|error| {
        let error = error.to_string();
        let expected = error.rsplit_once(", expected ").map_or("another type", |(_, what)| what);
        let expected = if expected == "usize" { "a whole number" } else { expected };
        let mut keys = table.as_object().into_iter().flatten();
        match keys.find(|(key, value)| T::deserialize(serde_json::json!({*key: value})).is_err()) {
            Some((key, _)) => format!("in `{key}`, expected {expected}"),
            None => "expected a table of settings".into(),
        }
    })
}
