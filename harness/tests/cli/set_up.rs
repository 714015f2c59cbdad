//! The transcript that `assay.toml` names as `setup`.

use serde_json::json;

use crate::mock::{call_of, tool};
use crate::test_dir::TestDir;

const PASSWORD: &str = "hunter2-hunter2";
const SET_UP: &str = r#"mcp-assay transcript 1
revision 2026-07-28

> {"jsonrpc":"2.0","id":1,"method":"server/discover"}
> {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"enter","arguments":{"query":"{env PASSWORD}"}}}
< {"id":2,"result":{"structuredContent":{"x":"{capture account}"}}}
"#;

/// `show` dies, but only for the account that `enter` gave on the same process. Gives its command.
fn server(dir: &TestDir) -> String {
    let (mut enter, mut show) = (tool("enter"), tool("show"));
    enter["annotations"] = json!({});
    show["inputSchema"]["properties"] = json!({"account_id": {"type": "string"}});
    show["inputSchema"]["required"] = json!(["account_id"]);
    let call = |name, arguments| json!({"params": {"name": name, "arguments": arguments}});
    let output = json!({"count": 1, "x": "zq${PID}"});
    let content = [json!({"type": "text", "text": output.to_string()})];
    let given = json!({"content": content, "structuredContent": output});
    let refusal = json!({"content": [{"type": "text", "text": "No."}], "isError": true});
    let rules = json!([
        {"when": call("enter", json!({"query": PASSWORD})), "next": "in", "result": given},
        {"when": call("show", json!({"account_id": "zq${PID}"})), "state": "in", "exit": 3},
        {"when": call_of("enter"), "result": refusal},
        {"when": call_of("show"), "result": refusal},
    ]);
    dir.write("enter.assay", SET_UP);
    dir.write("assay.toml", "setup = 'enter.assay'\n");
    dir.mock("server", json!({"tools": [enter, show], "rules": rules}))
}

#[test]
fn a_fault_behind_it_is_found_and_replays_without_the_configuration() {
    for command in ["check --only tools/call", "fuzz --cases 12", "fuzz --cases 12 --no-sandbox"] {
        let dir = TestDir::new();
        let rest = format!("--env PASSWORD={PASSWORD} -- {}", server(&dir));
        dir.run(&format!("{command} {rest}")).assert_ends(1, "status 3");

        let files = std::fs::read_dir(dir.path("assay-findings")).expect("findings");
        let saved = files.map(|it| std::fs::read_to_string(it.expect("a file").path()));
        let saved: String = saved.map(|text| text.expect("a transcript")).collect();
        assert_eq!(saved.matches(r#""method":"tools/call""#).count(), 2, "{saved}");
        assert!(saved.contains("{env PASSWORD}") && !saved.contains("hunter2"), "{saved}");
        dir.write("assay.toml", "");
        dir.run(&format!("replay assay-findings {rest}")).assert_ends(1, "status 3");
    }
}

#[test]
fn what_keeps_it_from_being_played_is_named_with_its_line() {
    let dir = TestDir::new();
    let server = server(&dir);
    let check = |flags: &str| dir.run(&format!("check --no-sandbox {flags} -- {server}"));
    check("").assert_ends(2, "enter.assay:5: /params/arguments/query needs");
    check("--env PASSWORD=wrong-wrong")
        .assert_ends(2, "enter.assay:5: the set-up was refused: No.");
    dir.write("assay.toml", "setup = 'enter.assay'\n[tools.enter]\nallow = false\n");
    check("").assert_ends(2, "enter.assay:5: the configuration forbids calling `enter`");
    dir.write("enter.assay", SET_UP.replace("}}}\n<", "}}\n<"));
    check("").assert_ends(2, "enter.assay:5: each line");
}

#[test]
fn a_refusal_that_withholds_no_capture_is_only_noted() {
    let dir = TestDir::new();
    let server = server(&dir);
    dir.write("enter.assay", SET_UP.replace("{capture account}", "{any}"));
    for command in ["check --only tools/call", "fuzz --cases 20"] {
        let ran =
            dir.run(&format!("{command} --no-sandbox --env PASSWORD=wrong-wrong -- {server}"));
        assert!(ran.stdout.contains("enter.assay:5: the set-up was refused"), "{}", ran.said());
    }
}
