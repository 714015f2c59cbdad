use insta::assert_snapshot;

use crate::test_dir::{TestDir, as_on_windows};

const GREETING: &str = r#"mcp-assay transcript 1
revision 2025-11-25
tool greet

> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
await {"id":1,"result":{"protocolVersion":"{capture version}"}}
> {"jsonrpc":"2.0","method":"notifications/initialized"}
> {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"greet","arguments":{"name":"{$version}"}}}
< {"id":2,"result":{"content":[{"text":"Hello, 2025-11-25!"}]}}
"#;

#[test]
fn each_transcript_of_a_folder_has_its_outcome() {
    let dir = TestDir::new();
    std::fs::create_dir(dir.path("saved")).unwrap();
    for (name, contents) in [
        ("a-clean", GREETING.to_owned()),
        ("b-from-windows", as_on_windows(GREETING)),
        ("c-other-reply", GREETING.replace("Hello", "Goodbye")),
        ("d-other-tool", GREETING.replace("tool greet", "tool wave")),
        ("e-other-transport", GREETING.replace("tool greet", "transport http")),
        ("f-needs-a-secret", GREETING.replace("{$version}", "{env API_KEY}")),
    ] {
        dir.write(&format!("saved/{name}.assay"), contents);
    }
    dir.write("saved/notes.txt", "No transcript.");
    assert_snapshot!(dir.show("replay saved -- mock-server healthy"));
}

#[test]
fn a_secret_is_filled_in_from_env() {
    let dir = TestDir::new();
    let with_secret = GREETING.replace("{$version}", "{env API_KEY}");
    dir.write("a.assay", with_secret.replace("Hello, 2025-11-25", "Hello, open-sesame"));
    let ran = dir.run("replay a.assay --env API_KEY=open-sesame -- mock-server healthy");
    assert!(ran.stdout.contains("pass a.assay"), "{}", ran.stdout);
}
