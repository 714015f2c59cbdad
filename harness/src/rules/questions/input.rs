//! Requests that take several rounds: `input_required`, and the retry that answers it.

use super::asking::asking_calls;
use crate::judge::Binding;
use crate::rules::prelude::*;
use crate::session::retry;
use crate::spec::json_size::{bounded_frame, bounded_value};
use crate::text::json_text;

pub(crate) static GROUPS: &[Group] = &[Group::probed::<Rounds>(&[
    Probe::new("rounds of input", &[&RESULT_SHAPE, &ALLOWED_METHODS, &RETRY], |prober| {
        _ = prober.first_calls()
    }),
    Probe::new("missing answers", &[&MISSING_ANSWER], |prober| {
        alter_answers(prober, |_| json!({}))
    }),
    Probe::new("extra answers", &[&EXTRA_ANSWER], extra_answers),
    Probe::new("malformed answers", &[&MALFORMED_ANSWERS], malformed_answers),
])];

const REQUIREMENTS: Section =
    &[(Revision::MODERN, "basic/patterns/mrtr#server-requirements-basic-workflow")];
const ERRORS: Section = &[(Revision::MODERN, "basic/patterns/mrtr#error-handling")];
const ASKED: Rule = Rule {
    section: REQUIREMENTS,
    needs: Needs::BehaviourInCall("answered with `input_required`"),
    ..Rule::MODERN
};

static RESULT_SHAPE: Rule = Rule {
    id: "input/result-shape",
    summary: "An `input_required` result has a string `requestState`, a map of known requests in `inputRequests`, or both.",
    fix: "Correct the member that the finding names; each request has a `method` and its `params`.",
    ..ASKED
};

static ALLOWED_METHODS: Rule = Rule {
    id: "input/allowed-methods",
    section: &[(Revision::MODERN, "basic/patterns/mrtr#supported-requests")],
    summary: "Only `tools/call`, `prompts/get` and `resources/read` are answered with `input_required`.",
    fix: "Give any other request its final result at once.",
    ..ASKED
};

static RETRY: Rule = Rule {
    id: "input/retry",
    level: Level::Survival,
    summary: "A retry that carries the server's own `requestState` and answers every question gets a result.",
    fix: "Accept the state as it was sent, and bind it to nothing that a retry changes, such as the request's id.",
    ..ASKED
};

static MISSING_ANSWER: Rule = Rule {
    id: "input/missing-answer",
    level: Level::Should,
    section: ERRORS,
    summary: "If a retry lacks an answer, the server asks the question again instead of returning an error.",
    fix: "Return the same `input_required` result where the answer is not there.",
    ..ASKED
};

static EXTRA_ANSWER: Rule = Rule {
    id: "input/extra-answer",
    level: Level::Should,
    section: ERRORS,
    summary: "An answer to a question that was never asked is ignored.",
    fix: "Read only the keys of `inputResponses` that were asked for.",
    ..ASKED
};

static MALFORMED_ANSWERS: Rule = Rule {
    id: "input/malformed-answers",
    level: Level::Survival,
    section: ERRORS,
    summary: "The server keeps running after `inputResponses` that are not a map of objects.",
    fix: "Check their types before reading them, and answer with error -32602.",
    ..ASKED
};

/// How many questions of the server are remembered, to recognise the retries that answer them.
const MEMORY: usize = 16;

#[derive(Default)]
struct Rounds {
    asked: VecDeque<Asked>,
    /// The key of the last retry, if it was complete and got no refusal.
    accepted: Option<RequestKey>,
}

/// What identifies a request, which a retry repeats, as JSON text.
type RequestKey = String;

struct Asked {
    request_key: RequestKey,
    state: Option<Value>,
    keys: Vec<String>,
}

impl Observer for Rounds {
    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        if input.form != Form::Request || !input.is_retry() {
            return None;
        }
        let (request_key, state) = (request_key(input), input.params.get("requestState"));
        let asked = self
            .asked
            .iter()
            .rfind(|asked| asked.state.as_ref() == state && asked.request_key == request_key)?;
        let none = Map::new();
        let answers = match input.params.get("inputResponses").map(Value::as_object) {
            Some(Some(answers)) if answers.values().all(Value::is_object) => answers,
            None => &none,
            Some(_) => {
                return Some(
                    Claim::reply(&MALFORMED_ANSWERS, Priority::Wrong)
                        .odd_in(Oddity::Param("inputResponses")),
                );
            }
        };
        let (rule, words) = if !asked.keys.iter().all(|key| answers.contains_key(key)) {
            (&MISSING_ANSWER, "as a retry that lacks an answer")
        } else if answers.len() > asked.keys.len() {
            (&EXTRA_ANSWER, "as a retry with an extra answer")
        } else {
            (&RETRY, "as a retry")
        };
        Some(Claim::observation(rule, Priority::Unusual).described(words))
    }

    fn line(&mut self, frame: &Frame<'_>, _: &Connection, verdicts: &mut Verdicts) {
        if repeats_a_key(frame) == Some(true) {
            verdicts
                .broke(&RESULT_SHAPE, "two of the `inputRequests` have the same key".to_owned());
        }
    }

    fn carried(&mut self, piece: Piece<'_, Frame<'_>>, conn: &Connection, verdicts: &mut Verdicts) {
        self.line(piece.content, conn, verdicts);
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let input = &sent.input;
        let got =
            |what: &str| format!("a retry of {} {what} got {}", input.outline(), reply.outline());
        let blames_state =
            reply.refusal_text().is_some_and(|said| said.to_lowercase().contains("state"));
        if sent.tests(&MISSING_ANSWER) && !blames_state {
            // Going on without the answer is legal where the server did not need it.
            verdicts.require(&MISSING_ANSWER, !reply.is_refusal(), || got("without its answer"));
        } else if sent.tests(&EXTRA_ANSWER) && self.accepted == Some(request_key(input)) {
            verdicts.require(&EXTRA_ANSWER, !reply.is_refusal(), || got("with an extra answer"));
        } else if sent.tests(&RETRY) {
            // An error result may be the tool's own verdict on a made-up answer.
            verdicts.require(&RETRY, reply.result().is_some() || !blames_state, || {
                got("with its own state")
            });
            self.accepted = (!reply.is_refusal()).then(|| request_key(input));
        }
        if let Some(result) = reply.input_required().filter(|_| conn.revision.is_modern()) {
            judge_question(input, result, verdicts);
            self.remember(input, result);
        }
    }
}

impl Rounds {
    fn remember(&mut self, input: &Input, result: &Value) {
        let requests = result["inputRequests"].as_object().into_iter().flatten();
        self.asked.push_back(Asked {
            request_key: request_key(input),
            state: result.get("requestState").filter(|state| !state.is_null()).cloned(),
            keys: requests.map(|(key, _)| key.clone()).collect(),
        });
        self.asked.drain(..self.asked.len().saturating_sub(MEMORY));
    }
}

/// Only the text shows it, since a parsed object keeps one member for each key.
fn repeats_a_key(frame: &Frame<'_>) -> Option<bool> {
    let Frame::Object(reply) = frame else { return None };
    let result = reply.get("result").filter(|result| result.contains("\"input_required\""))?;
    let Frame::Object(result) = bounded_frame(result.as_bytes())? else { return None };
    let text = result.get("inputRequests")?;
    let Frame::Object(written) = bounded_frame(text.as_bytes())? else { return None };
    let count = written.member_count();
    Some(count > 1 && bounded_value(text.as_bytes()).as_object()?.len() < count)
}

fn request_key(input: &Input) -> RequestKey {
    let (params, meta) = (&input.params, input.meta());
    let ids = [Binding::Thread, Binding::Call].into_iter().flat_map(Binding::members);
    let ids: Vec<_> = ids.map(|name| &meta[name]).collect();
    json_text(&(&input.method, &params["name"], &params["uri"], &params["arguments"], ids))
}

fn judge_question(input: &Input, result: &Value, verdicts: &mut Verdicts) {
    verdicts.require(&ALLOWED_METHODS, protocol::does_work(&input.method), || {
        format!("{} was answered with `input_required`", input.outline())
    });
    let mut mismatches = shape::input_required(result);
    // The params of a form have a rule of their own, in both eras.
    mismatches.retain(|mismatch| {
        let request =
            mismatch.pointer.split_once("/params").and_then(|(request, _)| result.pointer(request));
        request.is_none_or(|request| {
            request["method"] != "elicitation/create" || request.get("params").is_none()
        })
    });
    shaped::judge_result(&RESULT_SHAPE, input, &mismatches, verdicts);
    if result.get("inputRequests").is_none() && result.get("requestState").is_none() {
        let message =
            format!("{} asks for input, with neither requests nor state", input.outline());
        verdicts.broke(&RESULT_SHAPE, message);
    }
}

/// Begins each flow, and retries it with what `alter` makes of the honest answers.
fn alter_answers(prober: &mut Prober<'_>, alter: impl Fn(Value) -> Value) {
    let backlog = asking_calls(prober);
    cases::for_each(prober, backlog, |session, params| one_round(session, params, &alter));
}

fn one_round(
    session: &mut Session,
    params: Value,
    alter: impl Fn(Value) -> Value,
) -> SessionResult<Message> {
    let first = session.with_meta("tools/call", params);
    let reply = session.request("tools/call", first.clone())?;
    let asked = reply.input_required().ok_or(SessionError::Refused)?;
    let honest = session.input_responses(&first, asked, &mut |_| None);
    session.request("tools/call", retry(&first, asked, alter(honest)))
}

fn extra_answers(prober: &mut Prober<'_>) {
    let backlog = asking_calls(prober);
    cases::for_each(prober, backlog, |session, params| {
        let params = session.with_meta("tools/call", params);
        one_round(session, params.clone(), |honest| honest)?;
        one_round(session, params, |mut answers| {
            answers[MADE_UP] = json!({"action": "accept", "content": {}});
            answers
        })
    });
}

fn malformed_answers(prober: &mut Prober<'_>) {
    alter_answers(prober, |_| json!("text"));
    alter_answers(prober, |mut answers| {
        answers.as_object_mut().into_iter().flatten().for_each(|(_, answer)| *answer = Value::Null);
        answers
    });
}
