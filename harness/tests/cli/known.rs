use crate::test_dir::{TestDir, as_on_windows};

const CHECK: &str = "check --revision 2026-07-28 --only jsonrpc/not-an-object,stdio/blank-line";

fn accepted() -> TestDir {
    let dir = TestDir::new();
    assert_eq!(dir.run(&format!("{CHECK} -- mock-server fragile")).status, 1);
    assert_eq!(
        dir.run(&format!("{CHECK} --accept 'next \"week\"' -- mock-server fragile")).status,
        0
    );
    dir
}

#[test]
fn an_accepted_failure_passes_until_it_is_fixed() {
    let dir = accepted();
    let saved = dir.read("assay-known.toml");
    let runs = [
        "-- mock-server fragile",
        "-- mock-server healthy",
        "--accept other -- mock-server healthy",
    ];
    let shown = runs.map(|rest| dir.show(&format!("{CHECK} {rest}"))).concat();
    insta::assert_snapshot!(format!("{saved}\n{shown}{}", dir.read("assay-known.toml")));
}

#[test]
fn a_new_or_graver_failure_is_not_excused() {
    let dir = accepted();
    let saved = dir.read("assay-known.toml");
    for (from, to) in
        [("\"fail\"", "\"warn\""), ("2026-07-28", "2025-11-25"), ("not-an-object", "not-json")]
    {
        dir.write("assay-known.toml", saved.replace(from, to));
        assert_eq!(dir.run(&format!("{CHECK} -- mock-server fragile")).status, 1, "{to}");
    }
}

#[test]
fn accepting_again_keeps_reasons_and_entries_that_were_not_run() {
    let dir = accepted();
    let saved = dir.read("assay-known.toml");
    dir.write("assay-known.toml", as_on_windows(&saved));
    assert_eq!(dir.run(&format!("{CHECK} --accept other -- mock-server fragile")).status, 0);
    assert_eq!(
        dir.run("check --only stdio/blank-line --accept other -- mock-server healthy").status,
        0
    );
    assert_eq!(dir.read("assay-known.toml"), saved);
}

#[test]
fn a_broken_file_is_named_and_left_alone() {
    let dir = accepted();
    let saved = dir.read("assay-known.toml");
    for (from, to, cause) in [
        ("format = 2", "format = 3", "format 3"),
        ("reason", "raeson", "raeson"),
        ("not-an-", "no-", "no rule"),
    ] {
        let broken = saved.replace(from, to);
        dir.write("assay-known.toml", &broken);
        let ran = dir.run(&format!("{CHECK} --accept other -- mock-server fragile"));
        assert!(
            ran.status == 2
                && ran.stderr.contains("assay-known.toml")
                && ran.stderr.contains(cause),
            "{}",
            ran.stderr
        );
        assert_eq!(dir.read("assay-known.toml"), broken);
    }
}

#[test]
fn what_fuzz_accepts_excuses_nothing_in_check_and_does_not_expire_there() {
    let dir = TestDir::new();
    let fuzz = "fuzz --cases 300 --revision 2026-07-28 --only jsonrpc/not-an-object";
    assert_eq!(dir.run(&format!("{fuzz} --accept later -- mock-server fragile")).status, 0);
    let saved = dir.read("assay-known.toml");
    assert!(saved.contains(r#"command = "fuzz""#), "{saved}");
    assert_eq!(dir.run(&format!("{fuzz} -- mock-server fragile")).status, 0);
    assert_eq!(dir.run(&format!("{CHECK} -- mock-server fragile")).status, 1);
    assert_eq!(dir.run(&format!("{CHECK} --accept other -- mock-server healthy")).status, 0);
    assert_eq!(dir.read("assay-known.toml"), saved);
}

#[test]
fn an_entry_holds_for_its_server_alone_and_among_others() {
    let dir = TestDir::new();
    let server = |script| serde_json::json!({"command": "mock-server", "args": [script]});
    let servers =
        serde_json::json!({"mcpServers": {"a": server("fragile"), "b": server("healthy")}});
    dir.write("host.json", servers.to_string());
    assert_eq!(dir.run(&format!("{CHECK} --servers host.json --accept later")).status, 0);
    assert_eq!(dir.run(&format!("{CHECK} --servers host.json --name a")).status, 0);
}

#[test]
fn a_report_does_not_pass_when_a_server_was_not_reached() {
    let dir = TestDir::new();
    let servers = r#"{"mcpServers": {"a": {"command": "./absent"}, "b": {"command": "mock-server", "args": ["healthy"]}}}"#;
    dir.write("host.json", servers);
    let ran = dir.run(&format!("{CHECK} --servers host.json --format markdown --report junit=j"));
    assert!(
        ran.status == 2 && ran.stdout.starts_with("## mcp-assay is incomplete"),
        "{}",
        ran.stdout
    );
    assert!(dir.read("j").contains("<error message=\"a: "));
}
