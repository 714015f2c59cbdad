//! The JSON files: Claude Code's, Claude Desktop's, VS Code's, Gemini CLI's and Zed's.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::dialect::Dialect;
use super::substitute::{Scope, Substitution};
use super::switches::Switches;
use super::{Candidate, Entry, Reach, Variables, env_file, fields};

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

pub(super) fn parse(text: &str) -> Result<Value, String> {
    // Left to itself the parser would also guess at missing commas and quotes.
    let options = jsonc_parser::ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        ..Default::default()
    };
    jsonc_parser::parse_to_serde_value(text, &options).map_err(|error| error.to_string())
}

pub(super) fn read(
    text: &str,
    path: &Path,
    variables: Variables,
) -> Result<Vec<Candidate>, String> {
    let (file, path) = (parse(text)?, std::path::absolute(path).unwrap_or_default());
    let (dialect, servers) = Dialect::of(&file, &path)
        .ok_or("expected an object under `mcpServers`, `servers` or `context_servers`")?;
    let switches = Switches::read(dialect, &file, &path)?;
    let project = dialect.project(&path);
    let scope = Scope {
        dialect,
        defaults: if dialect == Dialect::Gemini {
            gemini_defaults(project.as_deref())
        } else {
            [].into()
        },
        project,
        // VS Code's settings.json holds under `mcp` what its mcp.json holds at the top.
        inputs: file.get("inputs").unwrap_or(&file["mcp"]["inputs"]),
        variables,
    };
    let entry = |name: &str, table: &Value| {
        let mut values = Substitution::new(&scope);
        Ok(Entry {
            name: name.into(),
            reach: reach(server(table, dialect)?, &scope, &mut values)?,
            substituted: values.used,
            codex: Default::default(),
            tool_filters: switches.filters(name, table)?,
        })
    };
    let candidate = |(name, table): (&String, &Value)| Candidate {
        name: name.clone(),
        enabled: switches.enables(name, table),
        entry: entry(name, table),
    };
    Ok(servers.iter().map(candidate).collect())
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

fn reach(server: Server, scope: &Scope, values: &mut Substitution) -> Result<Reach, String> {
    match (&server.command, server.http_url.as_ref().or(server.url.as_ref())) {
        (Some(command), None) => stdio(command, &server, scope, values),
        (None, Some(url)) => {
            let mut headers = server.headers.clone();
            for value in headers.values_mut() {
                *value = values.expand_setting(value)?;
            }
            Ok(Reach::Http { url: values.expand(url)?, headers })
        }
        _ => Err("it needs either `command` or `url`".into()),
    }
}

fn stdio(
    command: &str,
    server: &Server,
    scope: &Scope,
    values: &mut Substitution,
) -> Result<Reach, String> {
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
    let args = server.args.iter().flatten().map(|arg| values.expand_path(arg));
    let args = args.collect::<Result<_, _>>()?;
    Ok(Reach::Stdio { command: values.expand_path(command)?, args, env, cwd })
}
