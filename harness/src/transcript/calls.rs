//! The requests of a transcript, for a caller that sends them in envelopes of its own and so in any
//! revision.

use std::collections::HashMap;

use mcp_assay_wire::Id;
use serde_json::Value;

use super::{Step, Template, Transcript};
use crate::spec::pointer;
use crate::text::secrets::Secrets;

/// The values that replies have given so far, by name.
pub(crate) type Captured = HashMap<String, Value>;

#[derive(Debug)]
pub(crate) struct RecordedCall {
    /// The index of its step.
    pub step: usize,
    pub method: String,
    /// Of the tool or prompt, if there is one.
    pub name: String,
    /// The values in its reply that later steps use: each name, and a pointer into the reply.
    pub captures: Vec<(String, String)>,
    line: Template,
}

impl Transcript {
    /// The later rounds of a call count as part of it.
    pub(crate) fn calls(&self) -> Vec<RecordedCall> {
        let mut calls: Vec<RecordedCall> = Vec::new();
        let mut position_of = HashMap::new();
        for (step, action) in self.steps.iter().enumerate() {
            match action {
                Step::Send(line) => {
                    let message = read(line, &Secrets::default(), &Captured::new(), "1");
                    let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id"))
                    else {
                        continue;
                    };
                    let params = &message["params"];
                    let name = params["name"].as_str().unwrap_or_default();
                    let retry = params.get("requestState").or(params.get("inputResponses"));
                    let first = retry.and_then(|_| calls.iter().rposition(|it| it.name == name));
                    position_of
                        .insert(Id::from_json(&id.to_string()), first.unwrap_or(calls.len()));
                    if first.is_none() {
                        let (method, name, line) = (method.into(), name.into(), line.clone());
                        calls.push(RecordedCall { step, method, name, captures: Vec::new(), line });
                    }
                }
                Step::Expect(reply) | Step::Await(reply) => {
                    if let Some(&position) = reply.reply_to().and_then(|id| position_of.get(&id)) {
                        let mut places = reply.capture_places();
                        places.retain(|(_, at)| at != "/result/requestState");
                        calls[position].captures.extend(places);
                    }
                }
                Step::Reply(_) | Step::Control(_) => {}
            }
        }
        calls
    }

    /// The index of the first step that sends something other than one JSON object.
    pub(crate) fn first_unreadable(&self) -> Option<usize> {
        let is_object = |line| read(line, &Secrets::default(), &Captured::new(), "1").is_object();
        self.steps.iter().position(|step| matches!(step, Step::Send(line) if !is_object(line)))
    }
}

impl RecordedCall {
    /// The params without their `_meta`, and the pointers of the values in them that are not known
    /// yet, where a digit stands in.
    pub(crate) fn params(&self, secrets: &Secrets, captured: &Captured) -> (Value, Vec<String>) {
        let [one, other] = ["1", "2"].map(|digit| self.read(secrets, captured, digit));
        let blanks = differences(&one, &other, "");
        (one, blanks)
    }

    /// Each capture that the params use, with the pointer of a value that holds it.
    pub(crate) fn captures_used(&self) -> Vec<(String, String)> {
        let params = |name: &String, digit: u8| {
            self.read(&Secrets::default(), &Captured::from([(name.clone(), digit.into())]), "1")
        };
        let used = self.line.uses().into_iter().flat_map(|name| {
            let places = differences(&params(&name, 1), &params(&name, 2), "");
            places.into_iter().map(move |place| (name.clone(), place))
        });
        used.collect()
    }

    /// The pointers of the values in the params that hold one of the `secrets`.
    pub(crate) fn secret_places(&self, secrets: &Secrets) -> Vec<String> {
        let params = |secrets: &Secrets| self.read(secrets, &Captured::new(), "1");
        differences(&params(&Secrets::default()), &params(secrets), "")
    }

    fn read(&self, secrets: &Secrets, captured: &Captured, digit: &str) -> Value {
        let mut message = read(&self.line, secrets, captured, digit);
        let mut params = message.get_mut("params").map(Value::take).unwrap_or_default();
        pointer::set(&mut params, "/_meta", None);
        params
    }
}

/// A digit is JSON both between quotes and outside them, so it can stand in for any placeholder.
fn read(line: &Template, secrets: &Secrets, captured: &Captured, digit: &str) -> Value {
    serde_json::from_slice(&line.sketch(secrets, captured, digit)).unwrap_or_default()
}

fn differences(one: &Value, other: &Value, at: &str) -> Vec<String> {
    match (one, other) {
        _ if one == other => Vec::new(),
        (Value::Object(members), Value::Object(others)) if members.keys().eq(others.keys()) => {
            let below = |(name, member): (&String, _)| {
                differences(member, &other[name], &pointer::child(at, name))
            };
            members.iter().flat_map(below).collect()
        }
        (Value::Array(items), Value::Array(_)) => {
            let below = |(index, item)| differences(item, &other[index], &format!("{at}/{index}"));
            items.iter().enumerate().flat_map(below).collect()
        }
        _ => vec![at.to_owned()],
    }
}
