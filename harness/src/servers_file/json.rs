//! The JSON files: `.mcp.json`, Claude Desktop's and VS Code's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::substitute::{Scope, Substitution};
use super::{Candidate, Entry, Reach, Variables, fields};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Server {
    command: Option<String>,
    args: Vec<String>,
    /// VS Code allows numbers, and null for a variable that is left unset.
    env: BTreeMap<String, Value>,
    env_file: Option<String>,
    cwd: Option<String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

pub(super) fn read(
    text: &str,
    path: &Path,
    variables: Variables,
) -> Result<Vec<Candidate>, String> {
    // Left to itself the parser would also guess at missing commas and quotes.
    let options = jsonc_parser::ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        ..Default::default()
    };
    let file: Value =
        jsonc_parser::parse_to_serde_value(text, &options).map_err(|error| error.to_string())?;
    // VS Code's settings.json holds under `mcp` what its mcp.json holds at the top.
    let file = file.get("mcp").unwrap_or(&file);
    let servers = file.get("mcpServers").or(file.get("servers")).and_then(Value::as_object);
    let servers = servers.ok_or("expected an object under `mcpServers` or `servers`")?;

    let is_desktop = path.file_name().is_some_and(|name| name == "claude_desktop_config.json");
    let scope =
        Scope { literal: is_desktop, project: project(path), inputs: &file["inputs"], variables };
    let candidate = |(name, table): (&String, &Value)| Candidate {
        name: name.clone(),
        enabled: table["disabled"] != true,
        entry: fields(table).and_then(|server| entry(name, server, &scope)),
    };
    Ok(servers.iter().map(candidate).collect())
}

/// The folder that the file belongs to: its own, or the one above an editor's settings folder.
fn project(path: &Path) -> PathBuf {
    let mut folder = std::path::absolute(path).unwrap_or_default();
    folder.pop();
    if folder.ends_with(".vscode") || folder.ends_with(".cursor") {
        folder.pop();
    }
    folder
}

fn entry(name: &str, server: Server, scope: &Scope) -> Result<Entry, String> {
    let mut values = Substitution::new(scope);
    let reach = match (&server.command, &server.url) {
        (Some(command), None) => stdio(command, &server, scope, &mut values)?,
        (None, Some(url)) => {
            let mut headers = server.headers.clone();
            for value in headers.values_mut() {
                *value = values.expand(value)?;
            }
            Reach::Http { url: values.expand(url)?, headers }
        }
        _ => return Err("it needs either `command` or `url`".into()),
    };
    Ok(Entry {
        name: name.into(),
        reach,
        substituted: values.used,
        codex: Default::default(),
        tool_filters: Vec::new(),
    })
}

fn stdio(
    command: &str,
    server: &Server,
    scope: &Scope,
    values: &mut Substitution,
) -> Result<Reach, String> {
    let mut env = match &server.env_file {
        Some(file) => env_file(&scope.project.join(values.expand(file)?))?,
        None => BTreeMap::new(),
    };
    for (name, value) in &server.env {
        match value {
            Value::Null => env.remove(name),
            Value::String(text) => env.insert(name.clone(), values.expand(text)?),
            other => env.insert(name.clone(), other.to_string()),
        };
    }
    let cwd = match &server.cwd {
        Some(cwd) => Some(scope.project.join(values.expand(cwd)?)),
        None => (!scope.literal).then(|| scope.project.clone()),
    };
    let args = server.args.iter().map(|arg| values.expand(arg)).collect::<Result<_, _>>()?;
    Ok(Reach::Stdio { command: values.expand(command)?, args, env, cwd })
}

fn env_file(path: &Path) -> Result<BTreeMap<String, String>, String> {
    let located = |cause: String| format!("{}: {cause}", path.display());
    let text = crate::text::read_typed(path).map_err(|error| error.0)?;
    dotenvy::from_read_iter(text.as_bytes())
        .enumerate()
        .map(|(index, pair)| {
            pair.map_err(|_| located(format!("entry {} is not NAME=VALUE", index + 1)))
        })
        .collect()
}
