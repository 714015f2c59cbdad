//! `--call` and `--read`: one request, and what came of it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::host_view::start_for_codex;
use super::opened::OpenServer;
use crate::hosts::Listing;
use crate::hosts::codex::approval::Decision;
use crate::hosts::codex::catalogue::{self, ToolStatus};
use crate::hosts::codex::requests::Asked;
use crate::hosts::codex::result::{self, DeliveredResult, Model};
use crate::judge::Message;
use crate::probe::Plan;
use crate::probe::codex::Client;
use crate::report::inspect::{Exchange, FORMAT, InCodex};
use crate::text::{RunError, brief};

/// As long as Codex waits for a tool.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// Makes one request as an ordinary client, and waits up to `timeout` for each reply.
pub(crate) fn make(
    plan: &Plan,
    method: &str,
    params: Value,
    timeout: Duration,
) -> Result<Exchange, RunError> {
    let mut opened = OpenServer::open(plan, &[])?;
    opened.session.set_timeout(timeout);
    let mut questions = Vec::new();
    let reply = opened.session.converse(method, params.clone(), |question| {
        questions.push((question.method.to_owned(), question.params.clone()));
        None
    });
    let reply = reply.map_err(|error| opened.failure(method, error))?;
    opened.check_access(&reply)?;
    let asked = questions.into_iter().map(|(method, asked)| {
        let question = crate::session::Question { method: &method, params: &asked };
        let answer = json!({"result": opened.session.default_answer(&question, &params)});
        Asked { method, params: asked, answer, obstacle: None }
    });
    Ok(exchange(&opened, asked.collect(), Some(&reply)))
}

/// Calls a tool as Codex does, once the user has given any approval that it asks for.
pub(crate) fn call_as_codex(
    plan: &Plan,
    tool: &str,
    arguments: &Value,
    model: Model,
    timeout: Duration,
) -> Result<Exchange, RunError> {
    let mut opened = OpenServer::open(plan, &[])?;
    start_for_codex(&mut opened)?;
    let plan = Arc::clone(&opened.plan);
    let settings = &plan.target.codex;
    let called = Client::connect(&mut opened.session).and_then(|mut client| {
        let listing = client.list()?;
        let (name, approval) = match offered(&listing, tool) {
            Ok(offered) => offered,
            Err(why) => return Ok(Err(why)),
        };
        client.session.set_timeout(timeout);
        let call = client.call(tool, arguments, settings.policy())?;
        Ok(Ok((format!("{}/{tool}", listing.server), name, approval, call)))
    });
    let (label, name, approval, call) = called
        .map_err(|error| opened.failure("Codex", error))?
        .map_err(|why| RunError::CallForbidden(opened.clean_text(&why)))?;

    let reply = call.ending.as_ref().ok();
    reply.map(|reply| opened.check_access(reply)).transpose()?;
    let mut outcome = exchange(&opened, call.asked, reply);
    let model = model.calling(tool, settings);
    let failure = |cause: &str| result::failure(cause, &label, model);
    let overflow = reply.and_then(|reply| result::overflow(&reply.value, opened.session.conn()));
    let delivery = match (&call.ending, overflow, &outcome.result) {
        (Err(cause), ..) => failure(cause),
        (_, Some(why), _) => DeliveredResult { notes: vec![why], ..failure("Transport closed") },
        (.., Some(result)) => result::deliver(result, &label, model),
        _ => failure(&result::error_cause(outcome.error.as_ref().unwrap_or(&Value::Null))),
    };
    outcome.codex = Some(InCodex { name: opened.clean_text(&name), approval, delivery });
    Ok(outcome)
}

/// The model's name for the tool and what Codex decides of a call, or why no call can be made.
fn offered(listing: &Listing, tool: &str) -> Result<(String, Decision), String> {
    let view = catalogue::view(std::slice::from_ref(listing)).into_iter().next();
    let (refused, tools) = view.map(|view| (view.refused, view.tools)).unwrap_or_default();
    let status = tools.into_iter().find(|one| one.tool == tool).map(|one| one.status);
    let why = match (refused, status) {
        (Some(refusal), _) => format!("it refuses the whole server: {}", refusal.message),
        (_, Some(ToolStatus::Offered(exposure))) => match exposure.approval.decision {
            Decision::Denied => "it needs approval, and `approval_policy` is `never`".into(),
            decision => return Ok((exposure.name.flat(), decision)),
        },
        (_, Some(ToolStatus::Hidden { reason } | ToolStatus::Dropped { reason })) => reason,
        (_, None) => "the server does not list it".into(),
    };
    Err(format!("Codex would not call `{}`: {why}", brief(tool)))
}

fn exchange(opened: &OpenServer, mut asked: Vec<Asked>, reply: Option<&Message>) -> Exchange {
    for one in &mut asked {
        (one.params, one.answer) = (opened.clean(&one.params), opened.clean(&one.answer));
        one.obstacle = one.obstacle.as_deref().map(|why| opened.clean_text(why));
    }
    Exchange {
        format: FORMAT,
        revision: opened.session.revision(),
        asked,
        result: reply.and_then(Message::result).map(|result| opened.clean(result)),
        error: reply.and_then(Message::error).map(|error| opened.clean(error)),
        codex: None,
    }
}
