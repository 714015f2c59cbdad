//! One plain call to each tool that may be called. It is made once, and tells every probe which
//! tools work, ask for input, report progress or take time.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{CallOutcome, FirstCall, Permission, Plan, Prober};
use crate::judge::Tool;
use crate::session::{Session, SessionError, SessionResult};
use crate::spec::protocol::meta;
use crate::values::generate::Generator;

/// Clear of the opening's ids and of every probe's.
const FIRST_ID: u64 = 21;

impl<'a> Prober<'a> {
    /// What one call to each permitted tool showed. The first probe to ask makes the calls.
    pub(crate) fn first_calls(&mut self) -> &'a [FirstCall] {
        self.survey.first_calls.get_or_init(|| {
            let mut prober = Self::new(self.plan, self.survey, &[], FIRST_ID);
            let mut tools = prober.tools(Permission::Limited);
            // Reads come first, so that they see the server as it starts.
            tools.sort_by_key(|tool| !tool.is_read_only());
            let calls = tools.iter().filter_map(|tool| first_call(&mut prober, tool)).collect();
            self.results.absorb(prober.finish());
            calls
        })
    }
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
