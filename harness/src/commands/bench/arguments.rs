//! Finds the call to time, when the user has named only its tool.

use std::sync::Arc;

use super::operation::Operation;
use crate::explore::{Call, Sequence, Step};
use crate::judge::Tool;
use crate::probe::{Permission, Plan, Survey, exploration};
use crate::text::{RunError, brief};
use crate::values::generate::Generator;

/// The user's first example, or else the plainest call, or else one that a search finds.
pub(super) fn find(
    operation: &Operation,
    plan: &Arc<Plan>,
    survey: &Survey,
) -> Result<Option<Sequence>, RunError> {
    let Operation::Call { tool, arguments: None, .. } = operation else { return Ok(None) };
    let tool = survey.catalog.tools.get(tool);
    let Some(tool) = tool.filter(|tool| plan.permission(tool) == Permission::Unlimited) else {
        return Ok(None);
    };
    let example = exploration::offer(plan, tool).examples.into_iter().next();
    let call = example.map(|example| Call::new(&tool.name, example));
    if let Some(call) = call.or_else(|| plainest(plan, survey, tool)) {
        return Ok(Some(Sequence { steps: vec![Step { call, reply: None }] }));
    }
    let why =
        "this run created nothing to aim it at, and it might change real data; give it --args";
    let best = exploration::best_call(plan, survey, tool)?;
    let held_back =
        || RunError::CallForbidden(format!("`{}` was not called: {why}", brief(&tool.name)));
    // A call that is refused is timed all the same, so that the warm-up says why it fails.
    best.map(|call| Some(call.sequence)).ok_or_else(held_back)
}

/// The simplest call that fits the schema, if it is not refused. Its questions stay unanswered.
fn plainest(plan: &Arc<Plan>, survey: &Survey, tool: &Tool) -> Option<Call> {
    let arguments = Generator::new(plan.seed).for_tool(&tool.name).minimal(tool.input_schema()?)?;
    // A made-up id may be that of real data.
    if !tool.is_read_only()
        && arguments.as_object()?.keys().any(|it| crate::explore::aims(tool, it))
    {
        return None;
    }
    let (call, mut session) = (Call::new(&tool.name, arguments), survey.start(plan).ok()?);
    let reply = session.open().and_then(|_| session.request("tools/call", call.params()));
    // What goes wrong in another way is for the warm-up to tell.
    (!reply.is_ok_and(|reply| reply.tool_refusal().is_some())).then_some(call)
}
