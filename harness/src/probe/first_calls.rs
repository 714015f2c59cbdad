//! One plain call to each tool that may be called. It is made once, and tells every probe which
//! tools work, ask for input, report progress or take time.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Prober;
use crate::judge::Tool;
use crate::probe::{Permission, Plan};
use crate::session::{Session, SessionError, SessionResult};
use crate::spec::protocol::meta;
use crate::values::generate::Generator;

const QUICK: Duration = Duration::from_millis(200);

#[derive(Clone, Debug)]
pub(crate) struct FirstCall {
    pub tool: String,
    pub permission: Permission,
    /// The best that were found: ones that worked, if any did.
    pub arguments: Value,
    pub ending: CallOutcome,
    /// Whether the server put a question to the client.
    pub asked: bool,
    /// The methods of its questions.
    pub questions: Vec<String>,
    /// What it said, if it refused.
    pub refusal: Option<String>,
    pub progressed: bool,
    pub logged: bool,
    pub elapsed: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallOutcome {
    Worked,
    Refused,
    /// It ran past the timeout, or took the server down. Calling it again would cost as much.
    Unfinished,
}

impl FirstCall {
    pub(crate) fn params(&self) -> Value {
        json!({"name": self.tool, "arguments": self.arguments})
    }

    /// Whether repeating it costs next to nothing.
    pub(crate) fn is_quick(&self) -> bool {
        self.is_repeatable() && !self.asked && !self.progressed && self.elapsed < QUICK
    }

    /// Whether probes may repeat it as often as they like.
    pub(crate) fn is_repeatable(&self) -> bool {
        self.permission == Permission::Unlimited && self.ending != CallOutcome::Unfinished
    }
}

pub(super) fn make(prober: &mut Prober<'_>) -> Vec<FirstCall> {
    let mut tools = prober.tools(Permission::Limited);
    // Reads come first, so that they see the server as it starts.
    tools.sort_by_key(|tool| !tool.is_read_only());
    tools.into_iter().filter_map(|tool| first_call(prober, tool)).collect()
}

fn first_call(prober: &mut Prober<'_>, tool: &Tool) -> Option<FirstCall> {
    let mut last = None;
    prober.forget_timeouts();
    for arguments in candidates(prober.plan, tool) {
        let mut call = FirstCall {
            tool: tool.name.clone(),
            permission: prober.plan.permission(tool),
            arguments,
            ending: CallOutcome::Unfinished,
            asked: false,
            questions: Vec::new(),
            refusal: None,
            progressed: false,
            logged: false,
            elapsed: Duration::ZERO,
        };
        prober.case(|session| attempt(session, &mut call));
        if call.ending != CallOutcome::Refused || call.asked {
            return Some(call);
        }
        last = last.or(Some(call));
    }
    last
}

/// The user's first example, or else the plainest arguments and then fuller ones.
pub(crate) fn candidates(plan: &Plan, tool: &Tool) -> Vec<Value> {
    if let Some(example) = plan.config.tools.get(&tool.name).and_then(|tool| tool.examples.first())
    {
        return vec![Value::Object(example.clone())];
    }
    let Some(schema) = tool.input_schema() else { return vec![json!({})] };
    let mut generator = Generator::new(plan.seed);
    let generator = generator.for_tool(&tool.name);
    let generated = [generator.minimal(schema), generator.full(schema)];
    let mut candidates: Vec<Value> =
        generated.into_iter().flatten().filter(Value::is_object).collect();
    candidates.dedup();
    candidates
}

fn attempt(session: &mut Session, call: &mut FirstCall) -> SessionResult {
    let mut params = call.params();
    params["_meta"] = json!({"progressToken": format!("progress-{}", session.fresh_id())});
    if session.revision().is_modern() {
        params["_meta"][meta::LOG_LEVEL] = "debug".into();
    }
    let began = Instant::now();
    let reply = session.converse("tools/call", params, |question| {
        call.asked = true;
        call.questions.push(question.method.to_owned());
        None
    });
    call.elapsed = began.elapsed();
    call.progressed = session.has_heard("notifications/progress");
    call.logged = session.has_heard("notifications/message");
    call.refusal = reply.as_ref().ok().and_then(|reply| reply.refusal_text()).map(str::to_owned);
    call.ending = match reply {
        Ok(reply) if reply.is_refusal() => CallOutcome::Refused,
        Ok(_) => CallOutcome::Worked,
        Err(SessionError::Over | SessionError::Unanswered | SessionError::Refused) => {
            CallOutcome::Unfinished
        }
        Err(error) => return Err(error),
    };
    Ok(())
}
