//! `--call` and `--read`: one request, and what came of it.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::connection::Inspected;
use super::hosted::start_for_codex;
use super::snapshot::FORMAT;
use crate::Revision;
use crate::hosts::Listing;
use crate::hosts::codex::approval::Decision;
use crate::hosts::codex::catalogue::{self, Fate};
use crate::hosts::codex::result::{self, Delivery, Model};
use crate::judge::Message;
use crate::probe::Plan;
use crate::session::codex::{Asked, Client};
use crate::text::RunError;
use crate::text::brief;

/// As long as Codex waits for a tool.
pub(crate) const DEFAULT_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Debug, Serialize)]
pub(crate) struct Outcome {
    format: u64,
    pub(crate) revision: Revision,
    pub(crate) asked: Vec<Asked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) codex: Option<InCodex>,
}

#[derive(Debug, Serialize)]
pub(crate) struct InCodex {
    /// The name that the model calls.
    pub(crate) name: String,
    pub(crate) approval: Decision,
    #[serde(flatten)]
    pub(crate) delivery: Delivery,
}

/// Makes one request as an ordinary client, and waits up to `patience` for each reply.
pub(crate) fn make(
    plan: &Plan,
    method: &str,
    params: Value,
    patience: Duration,
) -> Result<Outcome, RunError> {
    let mut connection = Inspected::open(plan, &[])?;
    connection.session.set_timeout(patience);
    let mut questions = Vec::new();
    let reply = connection.session.converse(method, params.clone(), |question| {
        questions.push((question.method.to_owned(), question.params.clone()));
        None
    });
    let reply = reply.map_err(|halt| connection.failure(method, halt))?;
    let asked = questions.into_iter().map(|(method, asked)| {
        let question = crate::session::Question { method: &method, params: &asked };
        let answer = json!({"result": connection.session.default_answer(&question, &params)});
        Asked { method, params: asked, answer, stop_reason: None }
    });
    Ok(Outcome::new(&connection, asked.collect(), Some(&reply)))
}

/// Calls a tool as Codex does, once the user has given any approval that it asks for.
pub(crate) fn call_as_codex(
    plan: &Plan,
    tool: &str,
    arguments: &Value,
    model: Model,
    patience: Duration,
) -> Result<Outcome, RunError> {
    let mut connection = Inspected::open(plan, &[])?;
    start_for_codex(&mut connection)?;
    let plan = Arc::clone(&connection.plan);
    let settings = &plan.target.codex;
    let called = Client::connect(&mut connection.session, &plan.target).and_then(|mut client| {
        let listing = client.list()?;
        let (name, approval) = match offered(&listing, tool) {
            Ok(offered) => offered,
            Err(why) => return Ok(Err(why)),
        };
        client.set_timeout(patience);
        let call = client.call(tool, arguments, settings.policy())?;
        Ok(Ok((format!("{}/{tool}", listing.server), name, approval, call)))
    });
    let (label, name, approval, call) = called
        .map_err(|halt| connection.failure("Codex", halt))?
        .map_err(|why| RunError(connection.clean_text(&why)))?;

    let mut outcome = Outcome::new(&connection, call.asked, call.ending.as_ref().ok());
    let model = model.calling(tool, settings);
    let reply = call.ending.as_ref().ok();
    let overflow =
        reply.and_then(|reply| result::overflow(&reply.value, connection.session.conn()));
    let delivery = match (&call.ending, overflow, &outcome.result) {
        (Err(cause), ..) => result::failure(cause, &label, model),
        (_, Some(why), _) => {
            Delivery { notes: vec![why], ..result::failure("Transport closed", &label, model) }
        }
        (.., Some(result)) => result::deliver(result, &label, model),
        _ => {
            let error = outcome.error.as_ref().unwrap_or(&Value::Null);
            result::failure(&result::error_cause(error), &label, model)
        }
    };
    outcome.codex = Some(InCodex { name: connection.clean_text(&name), approval, delivery });
    Ok(outcome)
}

/// The model's name for the tool and what Codex decides of a call, or why no call can be made.
fn offered(listing: &Listing, tool: &str) -> Result<(String, Decision), String> {
    let mut views = catalogue::view(std::slice::from_ref(listing)).into_iter();
    let why = match views.next().map(|view| (view.refused, view.tools)) {
        Some((Some(refusal), _)) => format!("it refuses the whole server: {refusal}"),
        view => match view
            .into_iter()
            .flat_map(|(_, tools)| tools)
            .find(|one| one.tool == tool)
            .map(|one| one.fate)
        {
            Some(Fate::Offered(catalog)) if catalog.approval.decision != Decision::Denied => {
                return Ok((catalog.name.flat(), catalog.approval.decision));
            }
            Some(Fate::Offered(_)) => "it needs approval, and `approval_policy` is `never`".into(),
            Some(Fate::Hidden { reason } | Fate::Dropped { reason }) => reason,
            None => "the server does not list it".into(),
        },
    };
    Err(format!("Codex would not call `{}`: {why}", brief(tool)))
}

impl Outcome {
    fn new(connection: &Inspected, mut asked: Vec<Asked>, reply: Option<&Message>) -> Self {
        for one in &mut asked {
            (one.params, one.answer) =
                (connection.clean(&one.params), connection.clean(&one.answer));
            one.stop_reason = one.stop_reason.as_deref().map(|why| connection.clean_text(why));
        }
        Self {
            format: FORMAT,
            revision: connection.session.revision(),
            asked,
            result: reply.and_then(Message::result).map(|result| connection.clean(result)),
            error: reply.and_then(Message::error).map(|error| connection.clean(error)),
            codex: None,
        }
    }

    pub(crate) fn has_failed(&self) -> bool {
        let result = self.codex.as_ref().map(|codex| &codex.delivery.code_mode);
        result.or(self.result.as_ref()).is_none_or(|result| {
            result["isError"] == true || result["resultType"] == "input_required"
        })
    }
}
