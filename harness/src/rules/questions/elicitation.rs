//! Questions for the user: requests of the server before 2026-07-28, and `inputRequests` from then on.

use super::asking::{self, asking_calls};
use crate::rules::prelude::*;

pub(crate) static GROUPS: &[Group] = &[Group {
    rules: &[&REQUEST_SHAPE, &DECLARED, &DECLINED, &INVALID_ANSWER],
    probes: &[
        Probe::new("forms", &[&REQUEST_SHAPE], |prober| _ = prober.first_calls()),
        Probe::new(
            "a client without capabilities",
            &[&DECLARED, &super::sampling::DECLARED, &super::roots::DECLARED],
            declare_nothing,
        ),
        Probe::new("declined forms", &[&DECLINED], decline),
        Probe::new("invalid answers", &[&INVALID_ANSWER], answer_wrongly),
    ],
    observer: Some(observer::<Elicitation>),
}];

const METHOD: &str = asking::ELICITATION;
const ACTIONS: Section = &[(V2025_06_18, "client/elicitation#response-actions")];
const ELICITED: Rule = Rule {
    since: V2025_06_18,
    needs: Needs::BehaviourInCall("asked the user anything"),
    ..Rule::ANY
};

static REQUEST_SHAPE: Rule = Rule {
    id: "elicitation/request-shape",
    section: &[(V2025_06_18, "client/elicitation#protocol-messages")],
    summary: "An elicitation has a `message`, and a form is a flat object of strings, numbers, booleans and choices.",
    fix: "Correct the member that the finding names; ask for nested data in several fields.",
    ..ELICITED
};

static DECLARED: Rule = Rule {
    id: "elicitation/declared",
    must_since: V2025_06_18,
    section: &[
        (Revision::OLDEST, "basic/lifecycle#operation"),
        (V2025_06_18, "client/elicitation#capabilities"),
    ],
    summary: "The server elicits only from a client that has declared the capability, and only in a declared mode.",
    fix: "Check the client's capabilities first, and fall back or return an error.",
    since: Revision::OLDEST,
    ..ELICITED
};

static DECLINED: Rule = Rule {
    id: "elicitation/declined",
    level: Level::Survival,
    section: ACTIONS,
    summary: "The server keeps running after a form that is declined or cancelled.",
    fix: "Look at `action` first; `content` is there only after `accept`.",
    ..ELICITED
};

static INVALID_ANSWER: Rule = Rule {
    id: "elicitation/invalid-answer",
    level: Level::Survival,
    section: ACTIONS,
    summary: "The server keeps running after an answer with an unknown action or none, or without its content.",
    fix: "Validate the answer against the form before using it.",
    ..ELICITED
};

#[derive(Default)]
struct Elicitation;

impl Observer for Elicitation {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let answers: Vec<&Value> = match input.form {
            Form::Response if conn.questions.get(input.id.as_ref()?)? == METHOD => {
                if input.params.get("action").is_none() && !asking::is_failure(input, conn, METHOD)
                {
                    return Some(Claim::survival(&INVALID_ANSWER, Priority::Unusual));
                }
                vec![&input.params]
            }
            Form::Request => input.params["inputResponses"].as_object()?.values().collect(),
            _ => return None,
        };
        let rule = answers.iter().find_map(|answer| match answer.get("action")?.as_str() {
            Some("decline" | "cancel") => Some(&DECLINED),
            Some("accept") if answer["content"].is_object() => None,
            _ => Some(&INVALID_ANSWER),
        })?;
        Some(asking::claim_answer(rule, input))
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let capabilities = conn.client_capabilities(Some(&sent.input));
        for request in reply.input_requests().filter(|request| request["method"] == METHOD) {
            judge(request.get("params"), capabilities, conn, verdicts);
        }
        if sent.input.method == "tools/call"
            && sent.is_legal()
            && capabilities.get("elicitation").is_none()
        {
            verdicts.held(&DECLARED);
        }
    }

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        if call.method == METHOD && !conn.revision.is_modern() {
            let capabilities = conn.client_capabilities(None);
            judge(call.stated_params(), capabilities, conn, verdicts);
        }
    }
}

fn judge(params: Option<&Value>, declared: &Value, conn: &Connection, verdicts: &mut Verdicts) {
    if let Some(mismatches) = shape::elicitation(conn.revision, params) {
        shaped::judge(&REQUEST_SHAPE, "an elicitation", &mismatches, verdicts);
    }
    let mode = if params.is_some_and(|it| it["mode"] == "url") { "url" } else { "form" };
    let fault = match declared["elicitation"].as_object() {
        None => "the server sent an elicitation to a client that declared none".to_owned(),
        // An empty object declares forms.
        Some(modes) if modes.contains_key(mode) || mode == "form" && !modes.contains_key("url") => {
            return;
        }
        Some(_) => format!(
            "the server sent an elicitation in `{mode}` mode, which the client did not declare"
        ),
    };
    verdicts.broke(&DECLARED, fault);
}

fn declare_nothing(prober: &mut Prober<'_>) {
    let calls = asking_calls(prober);
    if !prober.revision.is_modern() {
        let call = |session: &mut Session, params| session.complete("tools/call", params);
        return asking::call_declaring(prober, calls, &json!({}), call);
    }
    calls.run(prober, |prober, mut params| {
        for capabilities in
            [json!({}), json!({"elicitation": {"form": {}}}), json!({"elicitation": {"url": {}}})]
        {
            params["_meta"] = json!({meta::CLIENT_CAPABILITIES: capabilities});
            cases::request(prober, "tools/call", params.clone());
        }
    });
}

fn decline(prober: &mut Prober<'_>) {
    answer_with(prober, &[json!({"action": "decline"}), json!({"action": "cancel"})]);
}

fn answer_wrongly(prober: &mut Prober<'_>) {
    answer_with(prober, &[json!({"action": "accept"}), json!({"action": 7, "content": "text"})]);
}

fn answer_with(prober: &mut Prober<'_>, answers: &[Value]) {
    asking_calls(prober).run(prober, |prober, params| {
        for answer in answers {
            // Only the first form gets the answer, so that a server which asks again can finish.
            let mut answer = Some(answer.clone());
            prober.case(|session| {
                session.converse("tools/call", params.clone(), |question| {
                    answer.take_if(|_| question.is_form())
                })
            });
        }
    });
}
