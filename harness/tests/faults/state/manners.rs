//! Changes to how a server reads retries and words its results, whatever its state format.

use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::formats::{hex, random};
use crate::tap::Tap;

impl Tap {
    /// Changes the params of each retry, given the state that was issued last.
    pub fn reading(self, change: fn(&mut Value, &Value)) -> Self {
        let issued = Arc::new(Mutex::new(Value::Null));
        let (noted, mut on_output) = (Arc::clone(&issued), self.on_output);
        Self {
            server: self.server,
            on_input: Box::new(move |line, request| {
                let mut request = request.clone();
                if !request["params"]["inputResponses"].is_object() {
                    return Some(line);
                }
                change(&mut request["params"], &issued.lock().expect("no panic"));
                Some(request.to_string().into())
            }),
            on_output: Box::new(move |request, reply| {
                if let Some(state) = reply["result"].get("requestState") {
                    *noted.lock().expect("no panic") = state.clone();
                }
                on_output(request, reply);
            }),
        }
    }

    /// Changes the reply to each retry, given the retry's params.
    pub fn wording(self, change: fn(&Value, &mut Value)) -> Self {
        self.editing(move |request, reply| {
            if request["params"].get("inputResponses").is_some() {
                change(&request["params"], reply);
            }
        })
    }
}

/// Adds the time, in seconds and finer, and a random id to a final result.
pub fn with_noise(_: &Value, reply: &mut Value) {
    let now = UNIX_EPOCH.elapsed().expect("a clock");
    let (seconds, fine) = (now.as_secs(), now.as_micros());
    add_text(reply, &format!("Done at {seconds} ({fine}), receipt {}.", hex(&random())));
}

pub fn with_coin_toss(_: &Value, reply: &mut Value) {
    add_text(reply, ["heads", "tails"][usize::from(random()[0] % 2)]);
}

/// Turns an error into an ordinary result, in words that the harness does not know and that
/// differ with the state.
pub fn refusing_softly(params: &Value, reply: &mut Value) {
    if reply.as_object_mut().and_then(|reply| reply.remove("error")).is_some() {
        let state = params["requestState"].as_str().unwrap_or_default();
        let reason = ["Signatur falsch", "Format kaputt", "Vorgang unbekannt"][state.len() % 3];
        let text = format!("{reason}: {}", state.chars().take(200).collect::<String>());
        reply["result"] =
            json!({"resultType": "complete", "content": [{"type": "text", "text": text}]});
    }
}

/// Changes the answer to every form.
pub fn each_answer(params: &mut Value, change: impl Fn(&mut Value)) {
    let answers = params["inputResponses"].as_object_mut().into_iter().flatten();
    answers.map(|(_, answer)| answer).filter(|answer| answer.is_object()).for_each(change);
}

fn add_text(reply: &mut Value, text: &str) {
    if let Some(Value::Array(content)) = reply.pointer_mut("/result/content") {
        content.push(json!({"type": "text", "text": text}));
    }
}
