use std::fs;

use super::*;
use crate::connect::target::Target;
use crate::hosts::codex::approval::{Mode, Policy};

const CODEX: &str = r#"
approval_policy = "never"

[mcp_servers.notes]
command = "notes" # on the PATH
args = ["--dir", "Café ${TOKEN}"]
env = { LEVEL = "debug" }
env_vars = ["TOKEN", "UNSET", { name = "HOST" }]
disabled_tools = ["erase"]
tools.write.approval_mode = "prompt"

[mcp_servers.off]
command = "off"
enabled = false

[mcp_servers.web]
url = "https://a.invalid/mcp"
bearer_token_env_var = "TOKEN"
env_http_headers = { X-Host = "HOST", X-Unset = "UNSET" }
"#;

const VS_CODE: &str = r#"{
  // Asked for at the first start.
  "inputs": [{"id": "level", "type": "promptString", "default": "info"}],
  "servers": {
    "notes": {
      "command": "${workspaceFolder}/notes", /* built here */
      "args": ["${input:level}", "${env:UNSET}", "http://a.invalid/*x*/"],
      "envFile": ".env",
      "env": {"PORT": 80, "KEY": "${env:TOKEN}", "GONE": null},
    },
  },
}"#;

const CLAUDE: &str = r#"{"mcpServers": {
  "local": {"command": "notes", "args": ["${UNSET:-a:b}", "${TOKEN}", "${open"]},
  "web": {"type": "http", "url": "https://${HOST}/mcp", "headers": {"X-Key": "k ${TOKEN}"}}
}}"#;

const GEMINI: &str = r#"{
  "mcp": {"excluded": ["Off"]},
  "tools": {"exclude": ["mcp_local_purge", "mcp_web_read"]},
  "mcpServers": {
    "local": {
      "command": "notes",
      "args": ["$HOST", "${UNSET:-a}", "$1", "~"],
      "env": {"KEY": "$TOKEN", "EMPTY": "${UNSET}", "FILED": "$FROM_FILE"},
      "includeTools": ["read(path)", "erase", "purge"],
      "excludeTools": ["erase"]
    },
    "off": {"command": "off"},
    "web": {"httpUrl": "https://$HOST/mcp", "url": "https://old.invalid/sse"}
  }
}"#;

const ZED: &str = r#"{
  "agent": {
    "default_profile": "mine",
    "profiles": {"mine": {"context_servers": {"new": {"tools": {"erase": false, "read": true}}}}},
    "tool_permissions": {"tools": {"mcp:new:purge": {"default": "deny"}}},
  },
  "context_servers": {
    "new": {"command": "notes", "args": ["${TOKEN}"], "env": null},
    "off": {"enabled": false, "settings": {}},
    "old": {"command": {"path": "notes", "args": ["a"], "env": {"K": "$TOKEN"}}, "settings": {}},
  },
}"#;

fn variables(name: &str) -> Option<String> {
    [("TOKEN", "s3cret${HOST}"), ("HOST", "b.invalid"), ("PATH", "/bin")]
        .into_iter()
        .find_map(|(known, value)| (known == name).then(|| value.into()))
}

fn load_in(
    folder: &Path,
    file: &str,
    text: &str,
    name: Option<&str>,
) -> Result<Vec<Target>, String> {
    let path = folder.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(folder.join(".env"), "\u{feff}# note\r\nFROM_FILE='a b'\r\nGONE=1\r\n").unwrap();
    fs::write(&path, text).unwrap();
    let servers = load(&path, name, &variables).map_err(|error| error.to_string())?;
    servers.into_iter().map(|one| one.target).collect()
}

fn read(file: &str, text: &str, name: Option<&str>) -> Result<Vec<Target>, String> {
    load_in(tempfile::tempdir().unwrap().path(), file, text, name)
}

fn table(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn assert_url(target: &Target, url: &str, headers: &[(&str, &str)]) {
    assert_eq!(target.access.url.as_deref(), Some(url));
    assert_eq!((&target.access.first.headers, target.starts_server()), (&table(headers), false));
}

#[test]
fn codex_values_are_literal_and_variables_go_by_name() {
    let [notes, web] = &read("config.toml", CODEX, None).unwrap()[..] else { panic!() };
    let env = table(&[("HOST", "b.invalid"), ("LEVEL", "debug"), ("TOKEN", "s3cret${HOST}")]);
    assert_eq!(notes.command, ["notes", "--dir", "Café ${TOKEN}"]);
    assert_eq!((&notes.env, &notes.cwd), (&env, &None));
    assert_eq!(notes.codex.filters_out("erase"), Some("disabled_tools"));
    assert_eq!((notes.codex.mode("write"), notes.codex.policy()), (Mode::Prompt, Policy::Never));
    let headers = [("Authorization", "Bearer s3cret${HOST}"), ("X-Host", "b.invalid")];
    assert_url(web, "https://a.invalid/mcp", &headers);
    assert_eq!(read("config.toml", CODEX, Some("off")).unwrap()[0].name, Some("off".into()));
}

#[test]
fn vs_code_files_have_comments_inputs_and_an_env_file() {
    let folder = tempfile::tempdir().unwrap();
    let targets = load_in(folder.path(), ".vscode/mcp.json", VS_CODE, None).unwrap();
    let (Target { command, env, cwd, .. }, folder) = (&targets[0], folder.path());
    assert_eq!(
        command,
        &[&format!("{}/notes", folder.display()), "info", "", "http://a.invalid/*x*/"]
    );
    assert_eq!(env, &table(&[("FROM_FILE", "a b"), ("KEY", "s3cret${HOST}"), ("PORT", "80")]));
    assert_eq!(cwd.as_deref(), Some(folder));
}

#[test]
fn claude_code_substitutes_once_and_claude_desktop_never() {
    let [local, web] = &read(".mcp.json", CLAUDE, None).unwrap()[..] else { panic!() };
    assert_eq!(local.command[1..], ["a:b", "s3cret${HOST}", "${open"]);
    assert_eq!(local.substituted, [("TOKEN".into(), "s3cret${HOST}".into())]);
    assert_url(web, "https://b.invalid/mcp", &[("X-Key", "k s3cret${HOST}")]);
    let desktop = read("claude_desktop_config.json", CLAUDE, Some("local")).unwrap();
    assert_eq!(desktop[0].command[1..], ["${UNSET:-a:b}", "${TOKEN}", "${open"]);
}

/// Which of a few tools may be called.
fn left_on(target: &Target) -> Vec<&'static str> {
    let is_on = |tool: &&str| target.tool_filters.iter().all(|it| it.leaves_out(tool).is_none());
    ["read", "erase", "purge", "other"].into_iter().filter(is_on).collect()
}

#[test]
#[cfg(unix)]
fn only_vs_code_expands_a_tilde_and_appends_to_the_path() {
    let server = r#"{"a": {"command": "~/a", "args": ["~", "~b", "c/~"], "cwd": "~/d", "env": {"PATH": "/opt"}}}"#;
    let [vs_code, other] = ["servers", "mcpServers"]
        .map(|key| read("mcp.json", &format!(r#"{{"{key}": {server}}}"#), None).unwrap().remove(0));
    let home = std::env::home_dir().unwrap().display().to_string();
    assert_eq!(vs_code.command, [&format!("{home}/a"), &home, "~b", "c/~"]);
    assert_eq!(vs_code.env, table(&[("PATH", "/bin:/opt")]));
    assert_eq!(vs_code.cwd, Some(format!("{home}/d").into()));
    assert_eq!((other.command[0].as_str(), other.env), ("~/a", table(&[("PATH", "/opt")])));
}

#[test]
fn gemini_expands_bare_variables_and_switches_things_off() {
    let folder = tempfile::tempdir().unwrap();
    let targets = load_in(folder.path(), ".gemini/settings.json", GEMINI, None).unwrap();
    let [local, web] = &targets[..] else { panic!("{targets:?}") };
    assert_eq!(local.command, ["notes", "b.invalid", "a", "$1", "~"]);
    assert_eq!(local.env, table(&[("EMPTY", ""), ("FILED", "a b"), ("KEY", "s3cret${HOST}")]));
    assert_eq!(local.cwd.as_deref(), Some(folder.path()));
    assert!(local.substituted.contains(&("FROM_FILE".into(), "a b".into())));
    assert_url(web, "https://b.invalid/mcp", &[]);
    assert_eq!((left_on(local), left_on(web)), (vec!["read"], vec!["erase", "purge", "other"]));

    let disabled = folder.path().join(".gemini/mcp-server-enablement.json");
    fs::write(disabled, r#"{"web": {"enabled": false}}"#).unwrap();
    assert_eq!(load_in(folder.path(), ".gemini/settings.json", GEMINI, None).unwrap().len(), 1);
}

#[test]
fn zed_is_literal_in_both_its_forms() {
    let [new, old] = &read(".zed/settings.json", ZED, None).unwrap()[..] else { panic!() };
    assert_eq!(
        (&new.command[1..], left_on(new)),
        (&["${TOKEN}".to_owned()][..], vec!["read", "other"])
    );
    assert_eq!((old.command[0].as_str(), &old.env), ("notes", &table(&[("K", "$TOKEN")])));
    let closed = ZED.replace(r#""mine": {"#, r#""mine": {"enable_all_context_servers": false, "#);
    assert_eq!(left_on(&read("settings.json", &closed, None).unwrap()[0]), ["read"]);
}

#[test]
fn claude_code_denies_tools_in_the_settings_of_the_project() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join(".claude")).unwrap();
    let with = |file: &str, settings: &str| {
        fs::write(folder.path().join(".claude").join(file), settings).unwrap();
        let targets = load_in(folder.path(), ".mcp.json", CLAUDE, None);
        targets.map(|targets| targets.iter().map(left_on).collect::<Vec<_>>())
    };
    let deny = r#"{"permissions": {"deny": ["Bash(rm *)", "mcp__local__erase", "mcp__*__p*", "mcp__web"]}}"#;
    assert_eq!(with("settings.json", deny).unwrap(), [vec!["read", "other"], vec![]]);
    let off = r#"{"disabledMcpjsonServers": ["web"]}"#;
    assert_eq!(with("settings.local.json", off).unwrap().len(), 1);
    assert!(with("settings.local.json", "{").unwrap_err().contains("settings.local.json: "));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let folder = tempfile::tempdir().unwrap();
    for (file, text) in [("config.toml", CODEX), ("mcp.json", VS_CODE), (".mcp.json", CLAUDE)] {
        let saved = format!("\u{feff}\r\n{}\r\n\r\n", text.replace('\n', "\r\n"));
        let read = |text| format!("{:?}", load_in(folder.path(), file, text, None).unwrap());
        assert_eq!(read(&saved), read(text));
    }
}

#[test]
fn a_fault_is_named_without_quoting_a_secret() {
    for (file, text, expected) in [
        ("a.toml", "\n[mcp_servers.a]\nenv = { K = hunter2 }", "a.toml: line 3: "),
        ("a.toml", "[mcp_servers.a]\nenv = 'hunter2'", "server `a`: in `env`, expected a map"),
        (
            "a.toml",
            "[mcp_servers.a]\nurl = 'u'\nbearer_token = 'hunter2'",
            "refuses `bearer_token`",
        ),
        ("a.toml", "model = 'm'", "it lists no servers"),
        ("a.json", "{\n\"servers\": {\"a\": {} \"b\": {}}}", "line 2"),
        ("a.json", "", "expected an object under `mcpServers`, `servers` or `context_servers`"),
        ("a.json", r#"{"servers": {"a": {"args": "hunter2"}}}"#, "in `args`, expected a sequence"),
        ("a.json", r#"{"servers": {"a": {"url": "u", "excludeTools": "x"}}}"#, "in `excludeTools`"),
        ("a.json", r#"{"context_servers": {"a": {"settings": {}}}}"#, "from an extension"),
        ("a.json", r#"{"servers": {"a": {}}}"#, "either `command` or `url`"),
        ("a.json", r#"{"servers": {"a": {"command": "${input:key}"}}}"#, "--env key=…"),
    ] {
        let message = read(file, text, None).unwrap_err();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_broken_entry_does_not_block_another() {
    let text = r#"{"mcpServers": {"bad": {"command": "${UNSET}"}, "good": {"command": "c"}}}"#;
    assert_eq!(read("a.json", text, Some("good")).unwrap().len(), 1);
    let message = read("a.json", text, Some("other")).unwrap_err();
    assert!(message.ends_with("no server is named `other`; it has `bad`, `good`"), "{message}");
}
