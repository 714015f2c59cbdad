//! The explorer against small servers that live in memory.

mod planning;
mod reading;
mod sparing;
mod tracker;

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Call, Explorer, Offer, Outcome, Sequence};
use crate::judge::{Message, Tool};
use crate::spec::revision::Revision;

/// Answers a call with a result, or refuses it.
trait Server: FnMut(&str, &Value) -> Result<Value, String> {}
impl<T: FnMut(&str, &Value) -> Result<Value, String>> Server for T {}

/// `arguments` are as in `id:integer note? mode:a|b`, and are strings unless they say otherwise.
fn tool(name: &str, arguments: &str) -> Tool {
    let mut schema = json!({"type": "object", "properties": {}});
    let mut required = Vec::new();
    for argument in arguments.split_whitespace() {
        let (name, kind) = argument.split_once(':').unwrap_or((argument, "string"));
        required.extend((!name.ends_with('?')).then_some(name));
        schema["properties"][name.trim_end_matches('?')] = match kind.contains('|') {
            true => json!({"enum": kind.split('|').collect::<Vec<_>>()}),
            false => json!({"type": kind}),
        };
    }
    schema["required"] = required.into();
    Tool::new(json!({"name": name, "inputSchema": schema}), Revision::V2025_11_25)
}

fn explorer(tools: &[Tool], spares_data: bool, seed: u64) -> Explorer<'_> {
    let offer = |tool| Offer { tool, is_limited: false, spares_data, examples: Vec::new() };
    Explorer::new(tools.iter().map(offer).collect(), seed)
}

fn text(text: impl ToString) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}]})
}

fn answer(server: &mut impl Server, call: &Call) -> Arc<Message> {
    let refusal = |why| json!({"content": text(why)["content"], "isError": true});
    let result = server(&call.tool, &call.arguments).unwrap_or_else(refusal);
    Arc::new(Message { id: None, value: json!({"result": result}), opaque: false })
}

/// A short run. Gives each call, and if it worked the calls that lead up to it.
fn run(explorer: &mut Explorer, server: &mut impl Server) -> Vec<(Call, Option<Sequence>)> {
    let mut calls = Vec::new();
    while let Some(call) = explorer.next() {
        let (_, outcome) = explorer.observe(call.clone(), Some(answer(server, &call)));
        let sequence = (outcome == Outcome::Worked).then(|| explorer.sequence(&call));
        calls.push((call, sequence));
        assert!(calls.len() < 50_000, "the run does not end");
    }
    calls
}

fn first_success<'c>(calls: &'c [(Call, Option<Sequence>)], tool: &str) -> &'c Sequence {
    let found = calls.iter().filter(|it| it.0.tool == tool).find_map(|it| it.1.as_ref());
    found.unwrap_or_else(|| panic!("{tool} never worked"))
}

/// Whether every step works on a server that has seen none of them.
fn replays(sequence: &Sequence, mut server: impl Server) -> bool {
    let mut replies = Vec::new();
    (0..sequence.steps.len()).all(|index| {
        let reply = answer(&mut server, &sequence.rebound(index, &replies).unwrap());
        replies.push(Some(Arc::clone(&reply)));
        !reply.is_refusal()
    })
}

fn names(sequence: &Sequence) -> Vec<&str> {
    sequence.steps.iter().map(|step| step.call.tool.as_str()).collect()
}
