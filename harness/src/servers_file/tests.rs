use std::fs;

use super::*;
use crate::host::codex::approval::{Mode, Policy};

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

fn variables(name: &str) -> Option<String> {
    [("TOKEN", "s3cret${HOST}"), ("HOST", "b.invalid")]
        .into_iter()
        .find_map(|(known, value)| (known == name).then(|| value.into()))
}

fn load_in(
    folder: &Path,
    file: &str,
    text: &str,
    name: Option<&str>,
) -> Result<Vec<Entry>, String> {
    let path = folder.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(folder.join(".env"), "\u{feff}# note\r\nFROM_FILE='a b'\r\nGONE=1\r\n").unwrap();
    fs::write(&path, text).unwrap();
    load(&path, name, &variables).map_err(|error| error.0)
}

fn read(file: &str, text: &str, name: Option<&str>) -> Result<Vec<Entry>, String> {
    load_in(tempfile::tempdir().unwrap().path(), file, text, name)
}

fn table(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn args(entry: &Entry) -> &[String] {
    match &entry.reach {
        Reach::Stdio { args, .. } => args,
        Reach::Http { .. } => &[],
    }
}

#[test]
fn codex_values_are_literal_and_variables_go_by_name() {
    let [notes, web] = &read("config.toml", CODEX, None).unwrap()[..] else { panic!() };
    let env = table(&[("HOST", "b.invalid"), ("LEVEL", "debug"), ("TOKEN", "s3cret${HOST}")]);
    let args = vec!["--dir".into(), "Café ${TOKEN}".into()];
    assert_eq!(notes.reach, Reach::Stdio { command: "notes".into(), args, env, cwd: None });
    assert_eq!(notes.codex.filters_out("erase"), Some("disabled_tools"));
    assert_eq!((notes.codex.mode("write"), notes.codex.policy()), (Mode::Prompt, Policy::Never));
    let headers = table(&[("Authorization", "Bearer s3cret${HOST}"), ("X-Host", "b.invalid")]);
    assert_eq!(web.reach, Reach::Http { url: "https://a.invalid/mcp".into(), headers });
    assert_eq!(read("config.toml", CODEX, Some("off")).unwrap()[0].name, "off");
}

#[test]
fn vs_code_files_have_comments_inputs_and_an_env_file() {
    let folder = tempfile::tempdir().unwrap();
    let entries = load_in(folder.path(), ".vscode/mcp.json", VS_CODE, None).unwrap();
    let expected = Reach::Stdio {
        command: format!("{}/notes", folder.path().display()),
        args: vec!["info".into(), "".into(), "http://a.invalid/*x*/".into()],
        env: table(&[("FROM_FILE", "a b"), ("KEY", "s3cret${HOST}"), ("PORT", "80")]),
        cwd: Some(folder.path().into()),
    };
    assert_eq!(entries[0].reach, expected);
}

#[test]
fn claude_code_substitutes_once_and_claude_desktop_never() {
    let [local, web] = &read(".mcp.json", CLAUDE, None).unwrap()[..] else { panic!() };
    assert_eq!(args(local), ["a:b", "s3cret${HOST}", "${open"]);
    assert_eq!(local.substituted, [("TOKEN".into(), "s3cret${HOST}".into())]);
    let headers = table(&[("X-Key", "k s3cret${HOST}")]);
    assert_eq!(web.reach, Reach::Http { url: "https://b.invalid/mcp".into(), headers });
    let desktop = read("claude_desktop_config.json", CLAUDE, Some("local")).unwrap();
    assert_eq!(args(&desktop[0]), ["${UNSET:-a:b}", "${TOKEN}", "${open"]);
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
        ("a.json", "", "expected an object under `mcpServers` or `servers`"),
        ("a.json", r#"{"servers": {"a": {"args": "hunter2"}}}"#, "in `args`, expected a sequence"),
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
