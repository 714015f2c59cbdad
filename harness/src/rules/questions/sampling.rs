//! Questions for the client's model.

use super::asking::{self, SAMPLING};
use crate::rules::prelude::*;

pub(crate) static GROUPS: &[Group] = &[Group {
    rules: &[&REQUEST_SHAPE, &DECLARED, &CONTEXT, &TOOL_RESULTS, &REFUSED],
    probes: &[
        Probe::new("sampling", &[&REQUEST_SHAPE, &CONTEXT], |prober| _ = prober.first_calls()),
        Probe::new("sampling with tools", &[&TOOL_RESULTS], use_a_tool),
        Probe::new("refused sampling", &[&REFUSED], |prober| asking::fail_each(prober, SAMPLING)),
    ],
    observer: Some(observer::<Sampling>),
}];

const SAMPLED: Rule = Rule {
    section: &[(Revision::OLDEST, "client/sampling#capabilities")],
    needs: Needs::BehaviourInCall("asked for sampling"),
    ..Rule::ANY
};

static REQUEST_SHAPE: Rule = Rule {
    id: "sampling/request-shape",
    section: &[(Revision::OLDEST, "client/sampling#creating-messages")],
    summary: "A sampling request has `maxTokens` and `messages`, each with a role and content.",
    fix: "Correct the member that the finding names; a system prompt goes in `systemPrompt`.",
    // From then on it is part of `input/result-shape`.
    until: Revision::NEWEST_LEGACY,
    ..SAMPLED
};

pub(super) static DECLARED: Rule = Rule {
    id: "sampling/declared",
    must_since: V2025_06_18,
    summary: "The server asks for sampling only of a client that declares it, and offers tools only if it declares `sampling.tools`.",
    fix: "Check the client's capabilities first, and fall back or return an error.",
    ..SAMPLED
};

static CONTEXT: Rule = Rule {
    id: "sampling/context",
    level: Level::Should,
    summary: "`includeContext` is `none` or absent, unless the client declares `sampling.context`.",
    fix: "Leave it out, and put what the model needs in the messages.",
    since: V2025_11_25,
    ..SAMPLED
};

static TOOL_RESULTS: Rule = Rule {
    id: "sampling/tool-results",
    section: &[(V2025_11_25, "client/sampling#tool-use-and-result-balance")],
    summary: "Each use of a tool in the messages is followed by a user message that holds its result, and only results.",
    fix: "Answer every `tool_use`, an unknown one too, with a `tool_result` of the same id; put text in a later message.",
    since: V2025_11_25,
    needs: Needs::BehaviourInCall("sampled with tool results"),
    ..SAMPLED
};

static REFUSED: Rule = Rule {
    id: "sampling/refused",
    level: Level::Survival,
    section: &[(Revision::OLDEST, "client/sampling#error-handling")],
    summary: "The server keeps running after a sampling request that the user or the client refuses.",
    fix: "Catch the error, and end the call with an error result.",
    until: Revision::NEWEST_LEGACY,
    ..SAMPLED
};

#[derive(Default)]
struct Sampling;

impl Observer for Sampling {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let claim = Claim::survival(&REFUSED, Priority::Unusual);
        asking::is_failure(input, conn, SAMPLING).then_some(claim)
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let capabilities = conn.client_capabilities(Some(&sent.input));
        for question in asking::in_reply(reply).filter(|it| it.method == SAMPLING) {
            judge(question.params, capabilities, verdicts);
        }
    }

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let params = call.stated_params();
        if call.method == SAMPLING
            && let Some(mismatches) = shape::server_request(conn.revision, call.method, params)
        {
            shaped::judge(&REQUEST_SHAPE, "a sampling request", &mismatches, verdicts);
            judge(call.params(), conn.client_capabilities(None), verdicts);
        }
    }
}

fn judge(params: &Value, capabilities: &Value, verdicts: &mut Verdicts) {
    let offers_tools = params["tools"].as_array().is_some_and(|tools| !tools.is_empty())
        || params["toolChoice"].is_object();
    let declared = &capabilities["sampling"];
    let lacking = match declared {
        Value::Null => Some("sampling"),
        _ => (offers_tools && declared.get("tools").is_none()).then_some("sampling.tools"),
    };
    let fault = lacking
        .map(|name| format!("a sampling request needs `{name}`, which the client did not declare"));
    verdicts.judge(&DECLARED, fault);
    let context = params["includeContext"].as_str().unwrap_or("none");
    verdicts.require(&CONTEXT, context == "none" || declared.get("context").is_some(), || {
        format!(
            "`includeContext` is `{}`, and the client has no `sampling.context`",
            brief(context)
        )
    });
    judge_tool_results(params["messages"].as_array().map_or(&[], Vec::as_slice), verdicts);
}

fn judge_tool_results(messages: &[Value], verdicts: &mut Verdicts) {
    let mut open = BTreeSet::new();
    for (index, message) in messages.iter().enumerate() {
        let content = &message["content"];
        let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
        let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
        let answered: BTreeSet<_> =
            of_type("tool_result").map(|it| it["toolUseId"].as_str()).collect();
        if !open.is_empty() || !answered.is_empty() {
            let flaw = if answered != open || message["role"] != "user" {
                Some("does not answer exactly the tool uses before it")
            } else {
                (of_type("tool_result").count() < blocks.len())
                    .then_some("mixes tool results with other content")
            };
            verdicts.judge(&TOOL_RESULTS, flaw.map(|it| format!("sampling message {index} {it}")));
        }
        open = of_type("tool_use").map(|block| block["id"].as_str()).collect();
    }
    if !open.is_empty() {
        let fault = "the last sampling message has a `tool_use` without a result".to_owned();
        verdicts.broke(&TOOL_RESULTS, fault);
    }
}

/// The model names a tool that does not exist, so that the server runs nothing for it.
fn use_a_tool(prober: &mut Prober<'_>) {
    let capabilities = json!({"sampling": {"tools": {}}, "elicitation": {}, "roots": {}});
    asking::converse_declaring(
        prober,
        &capabilities,
        |hint| hint.contains("sampling"),
        |question| {
            let is_first = !question.params["messages"].to_string().contains(MADE_UP);
            (question.method == SAMPLING && question.params["tools"].is_array() && is_first).then(|| {
                let usage = json!({"type": "tool_use", "id": "use-1", "name": MADE_UP, "input": {}});
                json!({"role": "assistant", "content": [usage], "model": "mcp-assay", "stopReason": "toolUse"})
            })
        },
    );
}
