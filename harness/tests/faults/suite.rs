//! `Suite`, as a user's test target runs it. This program becomes that target when `ASSAY_SUITE` is set.

use std::process::{Command, ExitCode};

use libtest_mimic::Trial;
use mcp_assay::Suite;

use crate::fault::HEALTHY;

const VARIABLE: &str = "ASSAY_SUITE";
const GREETING: &str = r#"mcp-assay transcript 1
revision 2025-11-25
> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
await {"id":1}
> {"jsonrpc":"2.0","method":"notifications/initialized"}
> {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"greet","arguments":{"name":"Ada"}}}
await {"id":2}
"#;

pub fn run_if_wanted() -> Option<ExitCode> {
    let filter = std::env::var(VARIABLE).ok()?;
    let program = std::env::current_exe().expect("the path of this program");
    let server = [&program.to_string_lossy(), "--serve", HEALTHY, "{workspace}"];
    let mut suite = Suite::new(server);
    if filter.starts_with("auth/") {
        suite = suite.url("http://127.0.0.1:{port}/mcp").env("SERVE_ON_PORT", "{port}");
        suite = suite.env("SERVE_ISSUER", "{issuer}");
    }
    Some(suite.transcripts("saved").run())
}

/// Runs the tests that `filter` picks, of one greeting for each of these further header lines.
#[track_caller]
fn assert_counts(headers: &[&str], config: &str, filter: &str, counts: &str) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let write =
        |name: &str, text: &str| std::fs::write(folder.path().join(name), text).expect("a file");
    std::fs::create_dir(folder.path().join("saved")).expect("a folder");
    write("assay.toml", config);
    for (number, header) in headers.iter().enumerate() {
        write(&format!("saved/{number}.assay"), &format!("{GREETING}{header}"));
    }
    let mut target = Command::new(std::env::current_exe().expect("the path of this program"));
    let output =
        target.arg(filter).env(VARIABLE, filter).current_dir(&folder).output().expect("it runs");
    let shown = String::from_utf8_lossy(&output.stdout);
    assert!(shown.contains(counts), "{headers:?}: {shown}");
}

pub fn trials() -> [Trial; 2] {
    let protected = Trial::test("suite::a_server_gets_the_test_issuer", || {
        assert_counts(&[""], "", "auth/token-", "5 passed; 0 failed; 0 ignored");
        Ok(())
    });
    let unproven = Trial::test("suite::a_transcript_that_proves_nothing_fails", || {
        let mixed = ["", "tool gone", "tool gone\nany-server", "transport http"];
        assert_counts(&mixed, "", "saved/", "1 passed; 1 failed; 2 ignored");
        assert_counts(&mixed, "", "saved/3", "0 passed; 0 failed; 1 ignored");
        assert_counts(&["transport http"], "", "saved/", "0 passed; 1 failed");
        assert_counts(&[""], "tools.greet.allow = false", "saved/", "forbids calling `greet`");
        Ok(())
    });
    [protected, unproven]
}
