//! Reads the servers out of a host's configuration file.

mod codex;
mod dialect;
mod json;
mod listed;
mod substitute;
mod switches;

#[cfg(test)]
mod tests;

use std::path::Path;

use self::listed::{ListedServer, Servers, Variables};
use crate::text::{RunError, read_typed, shell_word};

/// The server called `name`, or else every enabled one, in order of name.
pub(crate) fn load(
    path: &Path,
    name: Option<&str>,
    variables: Variables,
) -> Result<Vec<ListedServer>, RunError> {
    let text = &read_typed(path)?;
    let servers = match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("toml") => codex::read(text, variables),
        _ => json::read(text, path, variables),
    };
    let selected = servers.and_then(|servers| select(servers, name));
    let mut selected = selected.map_err(|why| RunError::at(path, why))?;
    for ListedServer { name, target, .. } in &mut selected {
        let Ok(target) = target else { continue };
        let flags = [("servers", &*path.to_string_lossy()), ("name", name)];
        target.shell_words = flags.map(|(flag, it)| format!("--{flag}={}", shell_word(it))).into();
        target.name = Some(name.clone());
    }
    Ok(selected)
}

fn select(mut servers: Vec<ListedServer>, wanted: Option<&str>) -> Servers {
    let names: Vec<_> = servers.iter().map(|one| format!("`{}`", one.name)).collect();
    servers.retain(|one| wanted.map_or(one.enabled, |wanted| one.name == wanted));
    if let [ListedServer { name, target: Err(cause), .. }] = &servers[..] {
        return Err(format!("server `{name}`: {cause}"));
    }
    match wanted {
        _ if !servers.is_empty() => Ok(servers),
        _ if names.is_empty() => Err("it lists no servers".into()),
        Some(wanted) => Err(format!("no server is named `{wanted}`; it has {}", names.join(", "))),
        None => Err("every server is disabled; pick one with --name".into()),
    }
}
