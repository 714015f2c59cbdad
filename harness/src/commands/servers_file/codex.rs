//! Codex's `config.toml`. Its values are literal; variables are passed on by name.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::listed::{ListedServer, Servers, Variables, at_url, fields};
use crate::connect::target::Target;
use crate::hosts::codex::settings::{Global, Settings};
use crate::probe::config;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    mcp_servers: BTreeMap<String, Value>,
    #[serde(flatten)]
    global: Global,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Server {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// Each a name, or a table with one.
    env_vars: Vec<Value>,
    cwd: Option<PathBuf>,
    url: Option<String>,
    bearer_token: Option<String>,
    bearer_token_env_var: Option<String>,
    http_headers: BTreeMap<String, String>,
    env_http_headers: BTreeMap<String, String>,
}

pub(super) fn read(text: &str, variables: Variables) -> Servers {
    // The parser's own rendering quotes the line, which may hold a secret.
    let file: File =
        config::parse(text).map_err(|(line, cause)| format!("line {line}: {cause}"))?;
    let listed = |(name, table): (&String, &Value)| ListedServer {
        name: name.clone(),
        enabled: table["enabled"] != false,
        target: target(table, &file.global, variables),
    };
    Ok(file.mcp_servers.iter().map(listed).collect())
}

fn target(table: &Value, global: &Global, variables: Variables) -> Result<Target, String> {
    let mut codex: Settings = fields(table)?;
    codex.global = global.clone();
    let mut server: Server = fields(table)?;
    let target = match (server.command.take(), server.url.take()) {
        (Some(command), None) => stdio(command, server, variables),
        (None, Some(url)) => http(url, server, variables)?,
        _ => return Err("it needs either `command` or `url`".into()),
    };
    Ok(Target { tool_filters: codex.tool_filters(), codex, ..target })
}

fn stdio(program: String, server: Server, variables: Variables) -> Target {
    let forwarded = server.env_vars.iter().filter_map(|item| {
        let name = item.as_str().or(item["name"].as_str())?;
        Some((name.to_owned(), variables(name)?))
    });
    let env = Vec::from_iter(BTreeMap::from_iter(forwarded.chain(server.env)));
    let command = [vec![program], server.args].concat();
    Target { command, env, cwd: server.cwd, ..Target::default() }
}

fn http(url: String, server: Server, variables: Variables) -> Result<Target, String> {
    if server.bearer_token.is_some() {
        return Err("Codex refuses `bearer_token`; use `bearer_token_env_var`".into());
    }
    let mut headers = server.http_headers;
    let named = server.env_http_headers.into_iter();
    headers.extend(named.filter_map(|(header, name)| Some((header, variables(&name)?))));
    if let Some(name) = server.bearer_token_env_var {
        let token = variables(&name).ok_or(format!("the variable {name} is not set"))?;
        headers.insert("Authorization".into(), format!("Bearer {token}"));
    }
    Ok(at_url(url, headers))
}
