use std::time::Duration;
use std::{fs, thread};

use mcp_assay_server::Config;
use mcp_assay_server::internals::{Bindings, HmacSealer, Payload, Sealer};
use serde_json::{Value, json};

use crate::client::*;

const PAYLOAD: Payload = Payload { step: 1, choice: 2, expires_ms: 1000, flow: [3; 16] };

fn pick(id: &str) -> Value {
    accept(json!({"destination_account_id": id}))
}

#[test]
fn state_has_one_spelling() {
    let (sealer, bindings) = (HmacSealer::new(b"key"), Bindings::default());
    let state = sealer.seal(&PAYLOAD, &bindings);
    let opens = |text: &str| sealer.open(text, &bindings, 0).is_some();
    assert_eq!(sealer.open(&state, &bindings, 0), Some(PAYLOAD));
    for at in 0..=state.len() {
        let (before, after) = state.split_at(at);
        let rest = after.get(1..).unwrap_or("");
        let edits =
            (' '..='~').flat_map(|c| [format!("{before}{c}{rest}"), format!("{before}{c}{after}")]);
        for edited in edits.chain([before.into(), after.into(), format!("{before}{rest}")]) {
            assert_eq!(opens(&edited), edited == state, "{edited}");
        }
    }
}

#[test]
fn state_holds_to_its_key_its_time_and_every_binding() {
    let (sealer, none) = (HmacSealer::new(b"key"), Bindings::default());
    let all = [
        none,
        Bindings { method: "x", ..none },
        Bindings { name: "x", ..none },
        Bindings { arguments: b"x", ..none },
        Bindings { thread_id: b"x", ..none },
        Bindings { session_id: b"x", ..none },
        Bindings { item_id: b"x", ..none },
        Bindings { call_id: b"x", ..none },
        Bindings { principal: "x", ..none },
    ];
    for issued in &all {
        let state = sealer.seal(&PAYLOAD, issued);
        for shown in &all {
            assert_eq!(sealer.open(&state, shown, 999).is_some(), issued == shown);
        }
        assert_eq!(sealer.open(&state, issued, 1000), None);
        assert_eq!(HmacSealer::new(b"other").open(&state, issued, 0), None);
    }
}

#[test]
fn a_retry_must_repeat_the_tool_the_arguments_and_the_call_ids() {
    let (mut client, arguments) =
        (Client::new(Config::new().fixtures(true), MODERN), organizations());
    let asked = client.call(SETUP, &json!({}));
    let other_tool = "test_input_required_result_request_state";
    assert_eq!(
        code(&client.answer(other_tool, &json!({}), &asked, accept(json!({"ok": true})))),
        -32602
    );

    for key in ["threadId", "sessionId", "itemId", "callId"] {
        client.meta[key] = "one".into();
        let asked = client.call(PROMO, &arguments);
        assert_eq!(
            asked_field(&client.answer(PROMO, &arguments, &asked, pick("a"))),
            Some("acknowledged")
        );
        let mut renamed = organizations();
        renamed["destinations"][0]["display_name"] = "Other".into();
        assert_eq!(code(&client.answer(PROMO, &renamed, &asked, pick("a"))), -32602);
        client.meta[key] = "two".into();
        assert_eq!(code(&client.answer(PROMO, &arguments, &asked, pick("a"))), -32602);
    }
}

#[test]
fn a_retry_may_spell_its_arguments_differently() {
    let mut client = Client::new(Config::new(), MODERN);
    let root = json!(std::env::temp_dir());
    let asked = client.call(DESTINATION, &json!({"targetPath": "a", "workspacePath": root}));
    let (state, meta) = (&asked["result"]["requestState"], client.meta.clone());
    let reply = only(client.send(format!(
        r#"{{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{{"name":"{DESTINATION}",
        "arguments":{{ "workspacePath" : {root}, "target\u0050ath": "\u0061" }},"_meta":{meta},
        "requestState":{state},"inputResponses":{{"confirmation":{{"action":"decline"}}}}}}}}"#
    )));
    assert_eq!(reply["result"]["structuredContent"]["action"], "decline");
}

#[test]
fn no_step_can_be_skipped() {
    let mut client = Client::new(Config::new(), MODERN);
    let answers =
        json!({"organization": pick("a"), "disclosure": accept(json!({"acknowledged": true}))});
    let mut params =
        json!({"name": PROMO, "arguments": organizations(), "inputResponses": answers});
    for field in ["destination_account_id", "acknowledged"] {
        let reply = client.request("tools/call", params.clone());
        assert_eq!(asked_field(&reply), Some(field));
        params["requestState"] = reply["result"]["requestState"].clone();
    }
    for state in [json!(""), json!(null), json!([params["requestState"]])] {
        params["requestState"] = state;
        assert_eq!(code(&client.request("tools/call", params.clone())), -32602);
    }
}

#[test]
fn the_operation_id_is_the_same_only_for_the_same_flow_and_pick() {
    let (mut client, arguments) = (Client::new(Config::new(), MODERN), organizations());
    let (first, second) = (client.call(PROMO, &arguments), client.call(PROMO, &arguments));
    let mut operation = |picker, id| {
        let terms = client.answer(PROMO, &arguments, picker, pick(id));
        let reply = client.answer(PROMO, &arguments, &terms, accept(json!({"acknowledged": true})));
        reply["result"]["structuredContent"]["link_arguments"]["operation_id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let id = operation(&first, "a");
    assert_eq!((id.len(), &id[14..15]), (36, "4"));
    assert_eq!(operation(&first, "a"), id);
    assert_ne!(operation(&first, "b"), id);
    assert_ne!(operation(&second, "a"), id);
}

#[test]
fn state_expires() {
    let mut client = Client::new(Config::new().state_ttl(Duration::from_millis(1)), MODERN);
    let asked = client.call(PROMO, &organizations());
    thread::sleep(Duration::from_millis(5));
    assert_eq!(code(&client.answer(PROMO, &organizations(), &asked, pick("a"))), -32602);
}

#[test]
fn a_key_is_the_same_however_its_file_was_saved() {
    let (folder, key) = (tempfile::tempdir().unwrap(), "k".repeat(32));
    let client = |saved: &str| {
        let file = folder.path().join("clé");
        fs::write(&file, saved).unwrap();
        Client::new(Config::new().key_file(file), MODERN)
    };
    let asked = client(&key).call(PROMO, &organizations());
    let retry = |saved: String| client(&saved).answer(PROMO, &organizations(), &asked, pick("a"));
    assert_eq!(asked_field(&retry(format!("\u{feff}{key}\r\n\r\n"))), Some("acknowledged"));
    assert_eq!(code(&retry(format!("{key}k"))), -32602);
}
