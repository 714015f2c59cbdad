//! The JSON files: Claude Code's, Claude Desktop's, VS Code's, Gemini CLI's and Zed's.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::dialect::Dialect;
use super::listed::{ListedServer, Servers, Variables, at_url, fields, parse_json};
use super::substitute::{Scope, Substitution};
use super::switches::Switches;
use crate::connect::target::Target;
use crate::text::env_file;

const PATH_DELIMITER: char = if cfg!(windows) { ';' } else { ':' };

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Server {
    command: Option<String>,
    args: Option<Vec<String>>,
    /// VS Code allows numbers, and null for a variable that is left unset.
    env: Option<BTreeMap<String, Value>>,
    env_file: Option<String>,
    cwd: Option<String>,
    url: Option<String>,
    /// Gemini's older key, which it prefers.
    http_url: Option<String>,
    headers: BTreeMap<String, String>,
}

pub(super) fn read(text: &str, path: &Path, variables: Variables) -> Servers {
    let (file, path) = (parse_json(text)?, std::path::absolute(path).unwrap_or_default());
    let (dialect, servers) = Dialect::of(&file, &path)
        .ok_or("expected an object under `mcpServers`, `servers` or `context_servers`")?;
    let switches = Switches::read(dialect, &file, &path)?;
    let project = dialect.project(&path);
    let defaults = (dialect == Dialect::Gemini).then(|| gemini_defaults(project.as_deref()));
    let scope = Scope {
        dialect,
        defaults: defaults.unwrap_or_default(),
        project,
        // VS Code's settings.json holds under `mcp` what its mcp.json holds at the top.
        inputs: file.get("inputs").unwrap_or(&file["mcp"]["inputs"]),
        variables,
    };
    let target = |name: &str, table: &Value| {
        let mut values = Substitution { scope: &scope, used: Vec::new() };
        let target = target(server(table, dialect)?, &mut values)?;
        let tool_filters = switches.filters(name, table)?;
        Ok(Target { substituted: values.used, tool_filters, ..target })
    };
    let listed = |(name, table): (&String, &Value)| ListedServer {
        name: name.clone(),
        enabled: switches.enables(name, table),
        target: target(name, table),
    };
    Ok(servers.iter().map(listed).collect())
}

/// The variables of the nearest `.env`. Gemini passes over one that it cannot read.
fn gemini_defaults(project: Option<&Path>) -> BTreeMap<String, String> {
    let start = project.map(Path::to_owned).or(std::env::current_dir().ok()).unwrap_or_default();
    let folders = start.ancestors().map(Path::to_owned).chain(std::env::home_dir());
    let mut files = folders.flat_map(|it| [it.join(".gemini/.env"), it.join(".env")]);
    files.find(|it| it.exists()).and_then(|it| env_file::read(&it).ok()).unwrap_or_default()
}

fn server(table: &Value, dialect: Dialect) -> Result<Server, String> {
    match &table["command"] {
        // Zed's older form.
        inner @ Value::Object(_) if dialect == Dialect::Zed => {
            let mut flat = inner.clone();
            flat["command"] = inner["path"].clone();
            fields(&flat)
        }
        Value::Null if dialect == Dialect::Zed && table["url"].is_null() => {
            Err("it comes from an extension, and only Zed itself can start it".into())
        }
        _ => fields(table),
    }
}

fn target(server: Server, values: &mut Substitution) -> Result<Target, String> {
    match (&server.command, server.http_url.as_ref().or(server.url.as_ref())) {
        (Some(command), None) => stdio(command, &server, values),
        (None, Some(url)) => {
            let mut headers = server.headers.clone();
            for value in headers.values_mut() {
                *value = values.expand_setting(value)?;
            }
            Ok(at_url(values.expand(url)?, headers))
        }
        _ => Err("it needs either `command` or `url`".into()),
    }
}

fn stdio(command: &str, server: &Server, values: &mut Substitution) -> Result<Target, String> {
    let scope = values.scope;
    let folder = scope.project.clone().unwrap_or_default();
    let mut env = match &server.env_file {
        Some(file) => env_file::read(&folder.join(values.expand(file)?))?,
        None => BTreeMap::new(),
    };
    for (name, value) in server.env.iter().flatten() {
        let mut value = match value {
            Value::Null => {
                env.remove(name);
                continue;
            }
            Value::String(text) => values.expand_setting(text)?,
            other => other.to_string(),
        };
        if scope.dialect == Dialect::VsCode && name.eq_ignore_ascii_case("PATH") {
            let before = env.get(name).cloned().or_else(|| (scope.variables)(name));
            if let Some(before) = before.filter(|it| !it.is_empty()) {
                value = format!("{before}{PATH_DELIMITER}{value}");
            }
        }
        env.insert(name.clone(), value);
    }
    let cwd = match &server.cwd {
        Some(cwd) => Some(folder.join(values.expand_path(cwd)?)),
        None => scope.project.clone(),
    };
    let words = [command].into_iter().chain(server.args.iter().flatten().map(String::as_str));
    let command = words.map(|word| values.expand_path(word)).collect::<Result<_, _>>()?;
    Ok(Target { command, env: Vec::from_iter(env), cwd, ..Target::default() })
}
