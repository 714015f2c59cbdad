//! `assay.toml`, judged by what the server is sent.

use crate::test_dir::{TestDir, as_on_windows};

const CONFIG: &str = r#"format = 1

[server]
command = ["mock-server", "watched"]

[tools.greet]
examples = [{ name = "Zoë" }, { name = "Second example" }]

[tools.test_elicitation]
answers = { username = "configured-user" }

[tools.test_simple_text]
allow = false
"#;

fn sent_with(config: &str, flags: &str) -> String {
    let dir = TestDir::new();
    dir.write("assay.toml", config);
    let ran = dir.run(&format!("check --only tools/call --jobs 1 {flags}"));
    ran.assert_status(0);
    dir.read("seen")
}

fn assert_followed(sent: &str) {
    for wanted in [r#"{"name":"Zoë"}"#, r#"{"name":"Second example"}"#, r#""configured-user""#] {
        assert!(sent.contains(wanted), "{wanted} was never sent");
    }
    assert!(!sent.contains("test_simple_text"), "a forbidden tool was called");
}

#[test]
fn examples_answers_and_a_ban_hold_even_against_allow_tool() {
    assert_followed(&sent_with(CONFIG, "--revision 2026-07-28 --allow-tool '*'"));
}

#[test]
fn a_file_from_windows_reads_the_same() {
    assert_followed(&sent_with(&as_on_windows(CONFIG), "--revision 2025-11-25 --sandbox-allow ."));
}

#[test]
fn without_annotations_or_a_sandbox_only_a_permitted_tool_is_called() {
    let config = "server.command = ['mock-server', 'watched']\ntools.greet.allow = true\nsandbox.enabled = false";
    let sent = sent_with(config, "--revision 2024-11-05");
    let calls: Vec<_> = sent.lines().filter(|line| line.contains("tools/call")).collect();
    assert!(!calls.is_empty() && calls.iter().all(|call| call.contains(r#""name":"greet""#)));
}

#[test]
fn a_forbidden_tool_is_not_offered_for_allow_tool() {
    let dir = TestDir::new();
    dir.write("assay.toml", CONFIG);
    for command in ["check --only tools/name", "fuzz --cases 10"] {
        let shown = dir.run(&format!("{command} --revision 2026-07-28 --allow-tool '*'")).stdout;
        assert!(shown.contains("forbids calling `test_simple_text`"), "{shown}");
        assert!(!shown.contains("left alone"), "{shown}");
    }
}

#[test]
fn a_misspelt_tool_is_noted() {
    let dir = TestDir::new();
    dir.write("other.toml", "tools.gret.allow = true");
    let ran = dir.run("check --only tools/name --config other.toml -- mock-server healthy");
    assert!(ran.stdout.contains("a tool `gret`, which the server does not list"), "{}", ran.stdout);
}
