use mcp_assay_server::Config;
use serde_json::{Value, json};

use crate::client::*;

const WITH_FORMS: [&str; 3] = ["2025-06-18", LEGACY, MODERN];

fn outcome(reply: &Value) -> &Value {
    let structured = &reply["result"]["structuredContent"];
    assert_eq!(&text(reply).parse::<Value>().unwrap(), structured);
    structured
}

#[test]
fn the_setup_choice_is_reported() {
    for revision in WITH_FORMS {
        let mut client = Client::new(Config::new(), revision);
        for (answer, expected) in [
            (
                accept(json!({"setupChoice": "skip", "extra": 1})),
                json!({"status": "selected", "choice": "skip"}),
            ),
            (
                json!({"action": "decline", "content": {"setupChoice": "skip"}}),
                json!({"status": "not_selected"}),
            ),
        ] {
            let asked = client.request("tools/call", json!({"name": SETUP}));
            assert_eq!(outcome(&client.answer(SETUP, &json!({}), &asked, answer)), &expected);
        }
    }
}

#[test]
fn the_destination_can_be_edited_or_dismissed() {
    let folder = tempfile::tempdir().unwrap();
    let workspace = folder.path().canonicalize().unwrap();
    let arguments = json!({"workspacePath": workspace, "targetPath": ".env", "envName": "KEY"});
    let approved = json!({
        "status": "approved", "workspacePath": workspace, "targetPath": workspace.join("b"), "envName": "KEY",
    });
    for revision in WITH_FORMS {
        let mut client = Client::new(Config::new(), revision);
        let mut answer = |answer| {
            let asked = client.call(DESTINATION, &arguments);
            client.answer(DESTINATION, &arguments, &asked, answer)
        };
        assert_eq!(outcome(&answer(accept(json!({"targetPath": "a/../b"})))), &approved);
        let dismissed = answer(json!({"action": "cancel"}));
        assert_eq!(outcome(&dismissed), &json!({"status": "not_approved", "action": "cancel"}));
        assert_eq!(answer(accept(json!({"targetPath": "../b"})))["result"]["isError"], true);
    }
}

#[test]
fn a_credit_needs_both_a_pick_and_an_acknowledgement() {
    for (revision, acknowledged) in
        WITH_FORMS.into_iter().flat_map(|one| [(one, true), (one, false)])
    {
        let (mut client, arguments) = (Client::new(Config::new(), revision), organizations());
        let picker = client.call(PROMO, &arguments);
        let terms = client.answer(
            PROMO,
            &arguments,
            &picker,
            accept(json!({"destination_account_id": "b"})),
        );
        assert_eq!(asked_field(&terms), Some("acknowledged"));
        let reply =
            client.answer(PROMO, &arguments, &terms, accept(json!({"acknowledged": acknowledged})));
        if acknowledged {
            assert_eq!(outcome(&reply)["link_arguments"]["destination_account_id"], "b");
        } else {
            assert_eq!(outcome(&reply), &json!({"status": "not_approved"}));
        }
    }
}

#[test]
fn an_unusable_answer_is_asked_for_again() {
    let unusable = [
        json!(null),
        json!({"action": "approve"}),
        json!({"action": "accept"}),
        accept(json!({"setupChoice": "other"})),
        accept(json!({"setupChoice": ["skip"]})),
    ];
    for revision in WITH_FORMS {
        let mut client = Client::new(Config::new(), revision);
        for answer in &unusable {
            let asked = client.call(SETUP, &json!({}));
            let again = client.answer(SETUP, &json!({}), &asked, answer.clone());
            assert_eq!(asked_field(&again), Some("setupChoice"), "{answer}");
        }
    }
}

#[test]
fn a_legacy_client_is_asked_three_times_at_most() {
    let mut client = Client::new(Config::new(), LEGACY);
    let mut reply = client.call(SETUP, &json!({}));
    for _ in 0..3 {
        reply = client.answer(SETUP, &json!({}), &reply, json!({}));
    }
    assert_eq!(reply["result"]["isError"], true);
}

#[test]
fn nobody_is_asked_who_cannot_answer() {
    let url_only = json!({"elicitation": {"url": {}}});
    for (revision, declared) in [
        (LEGACY, json!({})),
        (LEGACY, url_only.clone()),
        ("2025-03-26", json!({"elicitation": {}})),
    ] {
        let reply = Client::declaring(Config::new(), revision, declared).call(SETUP, &json!({}));
        assert_eq!(reply["result"]["isError"], true);
    }
    let reply = Client::declaring(Config::new(), MODERN, url_only).call(SETUP, &json!({}));
    assert_eq!(
        reply["error"]["data"],
        json!({"requiredCapabilities": {"elicitation": {"form": {}}}})
    );

    let mut not_ready = Client::unopened(Config::new());
    not_ready.request("initialize", initialize(LEGACY, json!({"elicitation": {}})));
    assert_eq!(not_ready.call(SETUP, &json!({}))["result"]["isError"], true);
}

#[test]
fn arguments_outside_the_schema_are_refused() {
    let root = std::env::temp_dir();
    let mut long_id = organizations();
    long_id["destinations"][1]["destination_account_id"] = "é".repeat(129).into();
    for (name, arguments, named) in [
        (SETUP, json!({"extra": 1}), "arguments may hold only"),
        (DESTINATION, json!({"workspacePath": root}), "arguments.targetPath"),
        (
            DESTINATION,
            json!({"workspacePath": root, "targetPath": "a", "envName": null}),
            "envName",
        ),
        (
            DESTINATION,
            json!({"workspacePath": root, "targetPath": "a", "envName": "A\n"}),
            "envName",
        ),
        (PROMO, json!({"destinations": []}), "arguments.destinations"),
        (PROMO, long_id, "destinations[1].destination_account_id"),
    ] {
        let reply = Client::new(Config::new(), MODERN).call(name, &arguments);
        assert!(reply["result"]["isError"] == true && text(&reply).contains(named), "{reply}");
        assert_eq!(code(&Client::new(Config::new(), "2025-06-18").call(name, &arguments)), -32602);
    }
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    let mut client = Client::new(Config::new(), LEGACY);
    let asked = client.call(SETUP, &json!({}));
    assert!(client.notify("notifications/cancelled", json!({"requestId": "1"})).is_empty());
    let withdrawal = only(client.notify("notifications/cancelled", json!({"requestId": 1})));
    assert_eq!(withdrawal["params"]["requestId"], asked["id"]);
    let late = json!({"jsonrpc": "2.0", "id": asked["id"], "result": {"action": "cancel"}});
    assert!(client.send(late).is_empty());
    assert!(client.connection.close().is_empty());
}

#[test]
fn abandoned_legacy_questions_are_bounded_and_each_call_still_gets_a_reply() {
    let mut client = Client::new(Config::new(), LEGACY);
    let errors =
        |sent: Vec<Value>| sent.iter().filter(|message| message.get("error").is_some()).count();
    let evicted: usize =
        (0..4100).map(|id| errors(client.start(id, "tools/call", json!({"name": SETUP})))).sum();
    assert_eq!((evicted, errors(client.run_clock())), (4, 4096));
}
