//! The limits on time. The judge is told the time, so none of these tests waits.

use std::time::Instant;

use super::{host, tunnel};
use crate::connect::target::Target;
use crate::judge::Judge;
use crate::rules::prelude::*;
use crate::spec::http::{Head, Part, Request};

fn request(method: &str, params: Value) -> Vec<u8> {
    format!("{}\n", json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
        .into()
}

fn reply(method: &str, result: Value) -> Vec<u8> {
    json!({"jsonrpc": "2.0", "id": method, "result": result}).to_string().into()
}

fn judge(transport: TransportKind, observer: Box<dyn Observer>, at: Instant) -> Judge {
    Judge::new(Revision::NEWEST_LEGACY, transport, Arc::default(), vec![observer], at)
}

fn warnings(mut judge: Judge) -> Vec<&'static str> {
    let violations = judge.take_verdicts().violations;
    assert!(violations.iter().all(|it| it.severity == Severity::Warn), "{violations:?}");
    violations.iter().map(|it| it.rule.id).collect()
}

#[test]
fn codex_waits_one_second_for_the_tools() {
    for (millis, expected) in [(1_000, &[][..]), (1_001, &["host/slow-start"])] {
        let (codex, start) = (crate::hosts::find("codex").unwrap(), Instant::now());
        let observer = host::observer(codex, Target::default(), Default::default());
        let mut judge = judge(TransportKind::Stdio, observer, start);
        let late = start + Duration::from_millis(millis);
        judge.sent(
            &request("initialize", json!({"clientInfo": {"name": "codex-mcp-client"}})),
            start,
        );
        judge.received(&reply("initialize", json!({"capabilities": {"tools": {}}})), late);
        judge.sent(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n", late);
        judge.sent(&request("tools/list", json!({})), late);
        judge.received(&reply("tools/list", json!({"tools": []})), late);
        assert_eq!(warnings(judge), expected);
    }
}

#[test]
fn the_tunnel_waits_two_seconds_for_the_handshake_but_for_the_clients_own_pauses() {
    for (millis, paused, expected) in
        [(2_000, 0, &[][..]), (2_001, 0, &["tunnel/initialize"]), (2_001, 1, &[])]
    {
        let start = Instant::now();
        let mut judge = judge(TransportKind::Http, tunnel::observer(Target::default()), start);
        let inputs = judge.bodies(&request("initialize", json!({}))).remove(0);
        let post = Arc::new(Request { method: Method::POST, ..Request::default() });
        let sent = judge.requested(&post, inputs, start, false).unwrap();
        judge.conn.http.paused = Duration::from_millis(paused);
        let head = Head { status: 200, headers: Default::default() };
        let response = Part::Whole(head, reply("initialize", json!({})));
        judge.heard(sent.serial, response, start + Duration::from_millis(millis));
        assert_eq!(warnings(judge), expected);
    }
}
