//! Which error codes a server may use, and for what.

use crate::rules::features::resources;
use crate::rules::prelude::*;
use crate::rules::questions::asking::{self, asking_calls};

pub(crate) static GROUPS: &[Group] = &[Group {
    rules: &[&RESERVED_CODE, &OWN_CODE, &MESSAGE, &MISSING_CAPABILITY],
    probes: &[Probe::new("missing capabilities", &[&MISSING_CAPABILITY], withdraw_capabilities)],
    observer: Some(observer::<Errors>),
}];

const CODES: Section = &[(Revision::MODERN, "basic#error-codes")];
const REFUSED: Rule =
    Rule { section: CODES, needs: Needs::Behaviour("sent an error"), ..Rule::MODERN };

static RESERVED_CODE: Rule = Rule {
    id: "errors/reserved-code",
    summary: "Codes from -32020 to -32099 are used only as the specification defines them, and the retired -32002 and -32042 not at all.",
    fix: "Use a standard JSON-RPC code, or one of your own outside -32768 to -32000.",
    ..REFUSED
};

static OWN_CODE: Rule = Rule {
    id: "errors/own-code",
    level: Level::Should,
    summary: "An error code that the server defines itself lies outside -32768 to -32000.",
    fix: "Use a standard JSON-RPC code such as -32603, or pick a number outside that range.",
    ..REFUSED
};

static MESSAGE: Rule = Rule {
    id: "errors/message",
    level: Level::Should,
    section: &[(Revision::OLDEST, "https://www.jsonrpc.org/specification#error_object")],
    summary: "An error's `message` is a short description, not a stack trace.",
    fix: "Log the trace to stderr, and send one sentence.",
    since: Revision::OLDEST,
    ..REFUSED
};

static MISSING_CAPABILITY: Rule = Rule {
    id: "errors/missing-capability",
    section: &[(Revision::MODERN, "basic#_meta")],
    summary: "A request that is refused for lack of a client capability gets error -32021, which names what is lacking. A result with `isError` warns.",
    fix: "Answer with error -32021, with the missing capabilities in `data.requiredCapabilities`.",
    needs: Needs::BehaviourInCall("refused a client for a capability that it lacked"),
    ..Rule::MODERN
};

/// How many calls that asked for input are remembered.
const MEMORY: usize = 16;

#[derive(Default)]
struct Errors {
    /// Calls that asked for input, each with a capability that its question needs.
    needs: VecDeque<(Value, &'static str)>,
}

impl Observer for Errors {
    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if let Some(said) = reply.error().and_then(|error| error["message"].as_str()) {
            // Most errors are one line, and the patterns take a while to compile.
            verdicts.require(&MESSAGE, !said.contains('\n') || !judge::has_trace(said), || {
                format!("the error for {} holds a stack trace", sent.input.outline())
            });
        }
        // A server of both eras may take any other request for a legacy one.
        if !conn.revision.is_modern() || sent.input.stated_version() != conn.revision.as_str() {
            return;
        }
        if let Some(code) = reply.code() {
            judge_code(code, sent, conn, verdicts);
        }
        if sent.is_legal() && !sent.input.is_retry() {
            self.judge_capabilities(&sent.input, reply, verdicts);
        }
    }
}

impl Errors {
    fn judge_capabilities(&mut self, input: &Input, reply: &Message, verdicts: &mut Verdicts) {
        let call = || json!([input.method, input.params["name"], input.params["arguments"]]);
        let needed = asking::in_reply(reply).filter_map(|question| asking::capability(&question));
        self.needs.extend(needed.map(|capability| (call(), capability)));
        self.needs.drain(..self.needs.len().saturating_sub(MEMORY));
        let declared = &input.meta()[meta::CLIENT_CAPABILITIES];
        if let Some(error) =
            reply.error().filter(|_| reply.code() == Some(code::MISSING_CAPABILITY))
        {
            let required = &error["data"]["requiredCapabilities"];
            // An empty `elicitation` declares forms, so a client with only `url` still lacks it.
            let lacks_forms = required.get("elicitation").is_some()
                && declared["elicitation"].get("url").is_some()
                && declared["elicitation"].get("form").is_none();
            let is_true = !required.is_object() || lacks_forms || lacks(declared, required);
            return verdicts.require(&MISSING_CAPABILITY, is_true, || {
                format!("error -32021 asks for {}, which the client declared", brief(required))
            });
        }
        // A call may fall back and then fail for another reason, so its own words decide.
        let Some(said) = reply.refusal_text().map(str::to_lowercase) else { return };
        let is_blamed = |name: &str| said.contains("capabilit") || said.contains(&name[..5]);
        let lacking = self.needs.iter().find(|(earlier, capability)| {
            declared.get(capability).is_none() && is_blamed(capability) && *earlier == call()
        });
        if let Some((_, capability)) = lacking {
            let fault =
                format!("{} without `{capability}` got {}", input.outline(), reply.outline());
            verdicts
                .broke(&MISSING_CAPABILITY, fault)
                .fails_if(reply.error().is_some())
                .expected("error -32021");
        }
    }
}

fn lacks(declared: &Value, required: &Value) -> bool {
    let mut members = required.as_object().into_iter().flatten();
    members.any(|(name, inner)| declared.get(name).is_none_or(|own| lacks(own, inner)))
}

fn judge_code(code: i64, sent: &Sent, conn: &Connection, verdicts: &mut Verdicts) {
    let misuse = match code {
        code::RESOURCE_NOT_FOUND if sent.tests(&resources::NOT_FOUND) => return,
        code::RESOURCE_NOT_FOUND | code::URL_ELICITATION_REQUIRED => Some("is retired"),
        code::HEADER_MISMATCH if conn.transport == TransportKind::Stdio => {
            Some("is about HTTP headers")
        }
        code::UNSUPPORTED_VERSION if sent.is_legal() && conn.catalog.marker.is_some() => {
            Some("rejects a version that the server supports")
        }
        -32099..=-32023 => Some("the specification reserves"),
        _ => None,
    };
    let got = || format!("{} got error {code}", sent.input.outline());
    verdicts.judge(&RESERVED_CODE, misuse.map(|misuse| format!("{}, which {misuse}", got())));
    let is_standard = matches!(code, code::PARSE_ERROR | -32603..=-32600 | -32099..=-32020);
    let is_free = misuse.is_some() || is_standard || !(-32768..=-32000).contains(&code);
    verdicts.require(&OWN_CODE, is_free, got);
}

fn withdraw_capabilities(prober: &mut Prober<'_>) {
    let backlog = asking_calls(prober);
    cases::for_each(prober, backlog, |session, mut params| {
        session.request("tools/call", params.clone())?;
        params["_meta"] = json!({meta::CLIENT_CAPABILITIES: {}});
        session.request("tools/call", params)
    });
}
