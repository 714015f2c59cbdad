//! What a server asks of its client, found and answered alike in both eras.

use crate::probe::FirstCall;
use crate::rules::prelude::*;
use crate::session::Question;
use crate::session::request_id;
use crate::spec::client::response_with;

pub(super) const ELICITATION: &str = "elicitation/create";
pub(super) const SAMPLING: &str = "sampling/createMessage";
pub(super) const ROOTS: &str = "roots/list";

const ASKING: &str = "tools that ask for input";

/// The questions in an `input_required` result.
pub(crate) fn in_reply(reply: &Message) -> impl Iterator<Item = Question<'_>> {
    reply.input_required().into_iter().flat_map(in_result)
}

/// The `inputRequests` of a result or of a task.
pub(super) fn in_result(result: &Value) -> impl Iterator<Item = Question<'_>> {
    let requests = result["inputRequests"].as_object().into_iter().flatten();
    requests.filter_map(|(_, request)| {
        Some(Question { method: request["method"].as_str()?, params: &request["params"] })
    })
}

/// The capability that a client needs in order to be asked this.
pub(crate) fn capability(question: &Question<'_>) -> Option<&'static str> {
    match question.method {
        ELICITATION => Some("elicitation"),
        SAMPLING => Some("sampling"),
        ROOTS => Some("roots"),
        _ => None,
    }
}

/// Whether `input` is a legacy client's error in answer to a request for `method`.
pub(super) fn is_failure(input: &Input, conn: &Connection, method: &str) -> bool {
    let asked = input.id.as_ref().and_then(|id| conn.questions.get(id));
    input.form == Form::Response && input.params.is_null() && asked.is_some_and(|it| it == method)
}

/// The claim on an unusual answer. A retry is owed a reply, and a legacy response none.
pub(super) fn claim_answer(rule: &'static Rule, input: &Input) -> Claim {
    let expects = if input.form == Form::Request { Expects::Reply } else { Expects::Survival };
    Claim::new(rule, Priority::Unusual, expects)
}

/// The answers that `input` gives, in either era.
pub(crate) fn answers(input: &Input) -> impl Iterator<Item = &Value> {
    let retried = input.params["inputResponses"].as_object().into_iter().flat_map(|it| it.values());
    (input.form == Form::Response).then_some(&input.params).into_iter().chain(retried)
}

/// The params of the calls that were seen to ask for input, and may be repeated.
pub(crate) fn asking_calls(prober: &mut Prober<'_>) -> Backlog<Value> {
    let asking = prober.first_calls().iter().filter(|call| call.asked && call.is_repeatable());
    Backlog::of_params(prober, ASKING, asking.map(FirstCall::params))
}

/// The params of the repeatable calls that were seen to ask with `method`.
pub(super) fn calls_asking(prober: &mut Prober<'_>, method: &str) -> Backlog<Value> {
    let calls = prober.first_calls().iter().filter(|call| call.is_repeatable());
    let asking = calls.filter(|call| call.questions.iter().any(|asked| asked == method));
    Backlog::of_params(prober, ASKING, asking.map(FirstCall::params))
}

/// Answers each call's first request for `method` with an error, which only a legacy client can do.
pub(super) fn fail_each(prober: &mut Prober<'_>, method: &str) {
    if prober.revision.is_modern() {
        return;
    }
    let backlog = calls_asking(prober, method);
    cases::for_each(prober, backlog, |session, params| {
        session.answer_by_hand(vec![method.to_owned()]);
        let id = session.begin("tools/call", params);
        let first = session.wait_or(&id, |message| message.method() == Some(method));
        session.answer_by_hand(Vec::new());
        let first = first?;
        if let Some(asked) = request_id(&first) {
            let error = json!({"code": code::INTERNAL_ERROR, "message": "The client failed."});
            session.send(&response_with(asked, "error", &error));
            session.wait(&id)?;
        }
        Ok(())
    });
}

/// Repeats the calls that asked or were refused, as a client with these `capabilities`. A server
/// may keep a question for the clients that can take it.
pub(super) fn converse_declaring(
    prober: &mut Prober<'_>,
    capabilities: &Value,
    is_worth_it: impl Fn(&str) -> bool,
    mut answer: impl FnMut(&Question<'_>) -> Option<Value>,
) {
    let calls = prober.first_calls().iter().filter(|call| {
        let hints = call.questions.iter().chain(&call.refusal);
        call.is_repeatable() && hints.into_iter().any(|hint| is_worth_it(&hint.to_lowercase()))
    });
    let calls = Backlog::of_params(prober, ASKING, calls.map(FirstCall::params));
    call_declaring(prober, calls, capabilities, |session, params| {
        session.converse("tools/call", params, &mut answer)
    });
}

/// Runs `call` with the params of each of `calls`, as a client with these `capabilities`.
pub(super) fn call_declaring(
    prober: &mut Prober<'_>,
    mut calls: Backlog<Value>,
    capabilities: &Value,
    mut call: impl FnMut(&mut Session, Value) -> SessionResult<Message>,
) {
    if prober.revision.is_modern() {
        cases::for_each(prober, calls, |session, mut params| {
            params["_meta"] = json!({meta::CLIENT_CAPABILITIES: capabilities});
            call(session, params)
        });
    } else if !calls.is_over() {
        prober.alone(|session| {
            session.open_declaring(capabilities.clone())?;
            calls.try_for_each(|params| call(session, params).map(drop))
        });
        calls.finish(prober);
    }
}
