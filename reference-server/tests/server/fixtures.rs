use mcp_assay_server::Config;
use serde_json::{Value, json};

use crate::client::*;

fn client(revision: &str) -> Client {
    Client::new(Config::new().fixtures(true), revision)
}

fn tool(name: &str) -> Value {
    json!({"name": name})
}

fn pluck(messages: &[Value], pointer: &str) -> Value {
    messages.iter().filter_map(|message| message.pointer(pointer).cloned()).collect()
}

#[test]
fn every_listed_tool_is_harmless_and_ends_in_one_reply() {
    for revision in REVISIONS {
        let mut client = client(revision);
        let listing = client.request("tools/list", json!({}));
        for listed in listing["result"]["tools"].as_array().unwrap() {
            if revision > "2024-11-05" {
                assert_eq!(listed["annotations"]["readOnlyHint"], true);
                assert_eq!(listed["annotations"]["openWorldHint"], false);
            }
            let required = listed["inputSchema"]["required"].as_array().into_iter().flatten();
            let arguments: Value = required.map(|key| (key.as_str().unwrap(), "x")).collect();
            let params = json!({"name": listed["name"], "arguments": arguments});
            let mut sent = client.start(7, "tools/call", params);
            sent.extend(client.run_clock());
            assert_eq!(sent.iter().filter(|message| message["id"] == 7).count(), 1, "{listed}");
            assert_eq!(sent.last().unwrap()["id"], 7, "{listed}");
        }
    }
}

#[test]
fn progress_rises_and_needs_a_token() {
    for revision in REVISIONS {
        let mut client = client(revision);
        assert!(client.start(1, "tools/call", tool("test_tool_with_progress")).is_empty());
        assert_eq!(only(client.run_clock())["id"], 1);
        client.meta["progressToken"] = "t".into();
        let mut sent = client.start(2, "tools/call", tool("test_tool_with_progress"));
        sent.extend(client.run_clock());
        assert_eq!(pluck(&sent, "/params/progress"), json!([0, 50, 100]));
    }
}

#[test]
fn a_cancelled_slow_call_sends_nothing_more() {
    for revision in REVISIONS {
        let mut client = client(revision);
        client.start(1, "tools/call", tool("slow_compute"));
        client.start(2, "tools/call", tool("slow_compute"));
        assert!(client.notify("notifications/cancelled", json!({"requestId": 1})).is_empty());
        assert_eq!(only(client.run_clock())["id"], 2);
    }
}

#[test]
fn logging_follows_the_level() {
    let levels = |client: &mut Client| {
        pluck(&client.start(1, "tools/call", tool("test_logging_tool")), "/params/level")
    };
    let mut modern = client(MODERN);
    assert_eq!(levels(&mut modern), json!([]));
    modern.meta["io.modelcontextprotocol/logLevel"] = "warning".into();
    assert_eq!(levels(&mut modern), json!(["warning", "error"]));
    modern.meta["io.modelcontextprotocol/logLevel"] = "loud".into();
    assert_eq!(code(&modern.request("tools/list", json!({}))), -32602);

    let mut legacy = client(LEGACY);
    legacy.request("logging/setLevel", json!({"level": "error"}));
    assert_eq!(levels(&mut legacy), json!(["error"]));
    assert_eq!(code(&legacy.request("logging/setLevel", json!({"level": "loud"}))), -32602);
}

#[test]
fn a_listener_hears_only_what_it_asked_for_until_it_ends() {
    let mut client = client(MODERN);
    let subscription = "/params/_meta/io.modelcontextprotocol~1subscriptionId";
    let watched = json!({"resourceSubscriptions": ["test://watched-resource", "test://none"]});
    let ack = only(client.start(10, "subscriptions/listen", json!({"notifications": watched})));
    assert_eq!(
        ack["params"]["notifications"]["resourceSubscriptions"],
        json!(["test://watched-resource"])
    );
    client.start(11, "subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));

    let heard =
        |client: &mut Client, name| pluck(&client.start(1, "tools/call", tool(name)), subscription);
    assert_eq!(heard(&mut client, "test_trigger_resource_change"), json!([10]));
    assert_eq!(heard(&mut client, "test_trigger_tool_change"), json!([11]));
    assert_eq!(heard(&mut client, "test_trigger_prompt_change"), json!([]));
    client.notify("notifications/cancelled", json!({"requestId": 11}));
    assert_eq!(heard(&mut client, "test_trigger_tool_change"), json!([]));

    let farewell = messages(client.connection.close());
    assert_eq!(pluck(&farewell, "/params/requestId"), json!([10]));
    assert_eq!(farewell[1]["result"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 10);
}

#[test]
fn a_legacy_session_hears_of_a_resource_while_subscribed() {
    let mut client = client(LEGACY);
    let uri = json!({"uri": "test://watched-resource"});
    for (method, expected) in [("resources/subscribe", 1), ("resources/unsubscribe", 0)] {
        assert_eq!(client.request(method, uri.clone())["result"], json!({}));
        let sent = client.start(1, "tools/call", tool("test_trigger_resource_change"));
        assert_eq!(sent.iter().filter(|message| message["params"] == uri).count(), expected);
    }
}

#[test]
fn resources_come_in_pages_and_all_can_be_read() {
    let mut client = client(MODERN);
    let first = client.request("resources/list", json!({}))["result"].take();
    let last =
        client.request("resources/list", json!({"cursor": first["nextCursor"]}))["result"].take();
    assert!(last.get("nextCursor").is_none());
    let listed = [&first, &last].map(|page| page["resources"].as_array().unwrap().clone()).concat();
    assert_eq!(listed.len(), 53);
    for resource in listed {
        let read = client.request("resources/read", json!({"uri": resource["uri"]}));
        assert_eq!(read["result"]["contents"][0]["mimeType"], resource["mimeType"]);
    }
}

#[test]
fn prompts_and_completions_check_their_arguments() {
    let mut client = client(LEGACY);
    let name = "test_prompt_with_arguments";
    let mut get =
        |arguments| client.request("prompts/get", json!({"name": name, "arguments": arguments}));
    let good = get(json!({"arg1": "a", "arg2": "b"}));
    assert_eq!(good["result"]["messages"][0]["content"]["text"], "Compare a with b.");
    assert_eq!(code(&get(json!({"arg1": "a"}))), -32602);
    assert_eq!(code(&get(json!({"arg1": "a", "arg2": 2}))), -32602);

    let mut complete = |name| {
        let (reference, argument) =
            (json!({"type": "ref/prompt", "name": name}), json!({"name": "arg1", "value": "p"}));
        client.request("completion/complete", json!({"ref": reference, "argument": argument}))
    };
    assert_eq!(complete(name)["result"]["completion"]["values"], json!(["pear", "plum"]));
    assert_eq!(code(&complete("none")), -32602);
}

#[test]
fn only_the_missing_inputs_are_asked_for_again() {
    let (name, none) = ("test_input_required_result_multiple_inputs", json!({}));
    let mut client = client(MODERN);
    let mut reply = client.call(name, &none);
    let sampled =
        json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "hi"}});
    for (open, answer) in
        [(3, json!({"roots": []})), (2, sampled), (1, accept(json!({"name": "A"})))]
    {
        assert_eq!(reply["result"]["inputRequests"].as_object().unwrap().len(), open);
        reply = client.answer(name, &none, &reply, answer);
    }
    assert_eq!(text(&reply), "Answers received: 3.");
}

#[test]
fn a_task_waits_for_its_answers_and_can_be_cancelled() {
    let mut client = client(MODERN);
    assert_eq!(code(&client.call("multi_input", &json!({}))), -32021);
    client.meta[CAPABILITIES]["extensions"] = json!({"io.modelcontextprotocol/tasks": {}});

    let id = client.call("multi_input", &json!({}))["result"]["taskId"].take();
    for (key, status) in [("first", "input_required"), ("second", "completed")] {
        let answers = json!({key: accept(json!({"name": "A"}))});
        client.request("tasks/update", json!({"taskId": id, "inputResponses": answers}));
        assert_eq!(client.request("tasks/get", json!({"taskId": id}))["result"]["status"], status);
    }
    let id = client.call("slow_compute", &json!({"seconds": 300}))["result"]["taskId"].take();
    client.request("tasks/cancel", json!({"taskId": id}));
    assert_eq!(client.request("tasks/get", json!({"taskId": id}))["result"]["status"], "cancelled");
    assert_eq!(code(&client.request("tasks/get", json!({"taskId": "none"}))), -32602);
}
