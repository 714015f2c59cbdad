use serde_json::{Value, json};

use crate::mock::tool;
use crate::test_dir::{PROGRAM, TestDir, as_on_windows};

fn dir_with(servers: Value) -> TestDir {
    let dir = TestDir::new();
    dir.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    dir
}

fn reference() -> Value {
    json!({"command": PROGRAM, "args": ["reference-server"]})
}

#[test]
fn every_server_is_checked_and_a_finding_replays_by_name() {
    let banner =
        json!({"command": "mock-server", "args": ["banner"], "env": {"API_KEY": "${KEY}"}});
    let dir =
        dir_with(json!({"good": reference(), "../loud": banner, "lost": {"command": "./absent"}}));
    let ran = dir.run(
        "check --servers .mcp.json --env KEY=hunter2 --only stdio/only-messages --format json",
    );
    assert!(ran.status == 2 && ran.stderr.contains("lost: cannot start"), "{}", ran.stderr);
    assert!(!ran.stdout.contains("hunter2"));
    let results = ran.results();
    assert!(results.iter().any(|one| one["server"] == "good" && one["outcome"] == "pass"));
    let failed = results.iter().find(|one| one["outcome"] == "fail").unwrap();
    assert_eq!(failed["server"], "../loud");
    assert!(failed["transcript"].as_str().unwrap().starts_with("assay-findings/%2E%2E%2Floud/"));
    let replay = failed["replay"].as_str().unwrap().strip_prefix("mcp-assay ").unwrap();
    assert_eq!(dir.run(replay).status, 1, "{replay}");
}

#[test]
fn an_entry_that_cannot_be_read_stops_only_itself() {
    let unset = json!({"command": "${NEVER_SET_ANYWHERE}"});
    let dir = dir_with(json!({"a": unset, "good": reference(), "web": {"url": "no url"}}));
    for (command, sign) in [("check --only stdio/only-messages", "passed"), ("inspect", "good")] {
        let ran = dir.run(&format!("{command} --servers .mcp.json"));
        assert!(ran.status == 2 && ran.stdout.contains(sign), "{}", ran.said());
        assert!(ran.stderr.contains("a: ${NEVER_SET_ANYWHERE} has no value"), "{}", ran.stderr);
        assert!(ran.stderr.contains("web: "), "{}", ran.stderr);
    }
}

#[test]
fn an_env_file_reaches_the_server_as_written() {
    let dir = TestDir::new();
    dir.write(".env", as_on_windows("WORD=pa$word1\nTITLE=My Server\n"));
    dir.script("keeps", json!({"start": {"append": ["got", "${WORD}/${TITLE}\n"]}}));
    let server =
        json!({"command": "mock-server", "args": ["keeps"], "envFile": "${workspaceFolder}/.env"});
    dir.write("mcp.json", json!({"servers": {"a": server}}).to_string());
    assert_eq!(dir.run("inspect --servers mcp.json").status, 0);
    assert_eq!(dir.read("got").lines().next(), Some("pa$word1/My Server"));
}

#[test]
fn a_tool_that_gemini_or_zed_switches_off_is_never_called() {
    let server = json!({"command": env!("CARGO_BIN_EXE_mock-server"), "args": ["notes.json"]});
    let mut gemini = json!({"mcp": {"allowed": ["a"]}, "mcpServers": {"a": server}});
    gemini["mcpServers"]["a"]["excludeTools"] = json!(["costly"]);
    let profile = json!({"context_servers": {"a": {"tools": {"costly": false}}}});
    let zed = json!({"agent": {"profiles": {"write": profile}}, "context_servers": {"a": server}});
    for settings in [gemini, zed] {
        let dir = TestDir::new();
        dir.mock("notes", json!({"tools": [tool("cheap"), tool("costly")], "log": "seen"}));
        dir.write("settings.json", settings.to_string());
        let ran = dir.run("check --servers settings.json --only tools/call --allow-tool '*'");
        let seen = dir.read("seen");
        assert!(ran.status == 0 && seen.contains("cheap") && !seen.contains("costly"), "{seen}");
    }
}

#[test]
fn a_command_for_one_server_asks_which() {
    let dir = dir_with(json!({"a": reference(), "b": reference()}));
    let ran = dir.run("inspect --servers .mcp.json --call x");
    assert!(ran.status == 2 && ran.stderr.contains("--name: a, b"), "{}", ran.stderr);
    let ran = dir.run("inspect --servers .mcp.json --header 'X-Key: hunter2'");
    assert!(ran.status == 2 && ran.stderr.contains("for one server"), "{}", ran.stderr);
}

#[test]
fn names_collide_between_servers() {
    let dir = dir_with(json!({"my-srv": reference(), "my_srv": reference()}));
    let shown = dir.run("inspect --servers .mcp.json --host codex").stdout;
    assert!(shown.contains("choose_openai_api_key_setup: my-srv, my_srv"), "{shown}");
    assert!(
        shown.contains("collides with `my_srv` and becomes `mcp__my_srv_b0fadbc4a6d3__"),
        "{shown}"
    );
}

#[test]
fn codex_settings_decide_what_is_called() {
    let dir = TestDir::new();
    let config = format!(
        "approval_policy = 'never'\n[mcp_servers.a]\ncommand = '{PROGRAM}'\n\
         args = ['reference-server', '--fixtures']\ndisabled_tools = ['greet']\n\
         tools.test_simple_text.approval_mode = 'prompt'\n"
    );
    dir.write("config.toml", as_on_windows(&config));
    let call =
        |tool: &str| dir.run(&format!("inspect --servers config.toml --host codex --call {tool}"));
    assert!(call("greet").stderr.contains("`disabled_tools` leaves it out"));
    assert!(call("test_simple_text").stderr.contains("it needs approval"));
    assert!(call("choose_openai_api_key_setup").stdout.contains(r#"{"action":"decline"}"#));
}

#[test]
fn a_missing_variable_is_named() {
    let dir = TestDir::new();
    dir.wrap("keyed", json!({"needs_env": "NO_COLOR"}));
    let line =
        "check --host codex --only host/environment --revision 2026-07-28 -- mock-server keyed";
    dir.run(line).assert_ends(1, "needs NO_COLOR, which Codex");
}

#[test]
fn authentication_is_told_apart_and_the_tunnel_finds_the_metadata() {
    let dir = TestDir::new();
    dir.write("tokens", "first=0123456789abcdef0123456789abcdef\n");
    let open = format!(
        "--url 'http://127.0.0.1:{{port}}/mcp' -- '{PROGRAM}' reference-server --http {{port}}"
    );
    let guarded = format!("{open} --token-file tokens");
    let token = "--header 'Authorization: Bearer 0123456789abcdef0123456789abcdef'";
    for (flags, target, expected, status) in [
        ("", &open, "open", 0),
        (token, &open, "open", 0),
        (token, &guarded, "accepted", 0),
        ("", &guarded, "required", 2),
    ] {
        let ran = dir.run(&format!("inspect --format json {flags} {target}"));
        let snapshot = ran.json();
        assert_eq!(
            (ran.status, &snapshot["servers"][0]["authentication"]),
            (status, &json!(expected))
        );
    }
    for target in [open, guarded] {
        let only = "--only tunnel/well-known,tunnel/post-only";
        let shown = dir.run(&format!("tunnel check {only} {token} {target}")).stdout;
        assert!(shown.contains("0 failed, 0 warned, 4 passed"), "{shown}");
    }
}
