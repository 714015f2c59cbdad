//! Gives a run the agent, and takes it away again where it is of no use or does harm.

use std::sync::Arc;
use std::time::Instant;

use super::{Plan, Surveyed};
use crate::connect::agent::{Agent, FOLDER_PREFIX};
use crate::connect::reaper;
use crate::judge::{Message, Violation, said_in};
use crate::session::{Entry, Session};
use crate::text::RunError;

/// Runs `survey` on a plan whose processes load the agent, unless the user has said no.
pub(crate) fn with_agent(
    plan: &Plan,
    survey: impl Fn(&Plan) -> Result<Surveyed, RunError>,
) -> Result<Surveyed, RunError> {
    if plan.target.refuses_agent || plan.config.agent == Some(false) || !plan.target.starts_server()
    {
        return survey(plan);
    }
    let (agent, mut plan, began) = (Arc::new(Agent::default()), plan.clone(), Instant::now());
    plan.target.agent = Some(Arc::clone(&agent));
    let surveyed = survey(&plan);
    let has_loaded = agent.has_loaded();
    let is_suspect = |error: &RunError| {
        // A wait that has run out is not worth going through twice.
        let is_quick = began.elapsed() < plan.timeouts().first_reply();
        (has_loaded && is_quick || error.to_string().contains(FOLDER_PREFIX))
            && !reaper::interrupted()
    };
    if surveyed.as_ref().is_err_and(is_suspect) {
        agent.switch_off();
        agent.sources().failure = Some("the server does not start with it".to_owned());
        return survey(&plan);
    }
    if !has_loaded {
        agent.switch_off();
    }
    surveyed
}

pub(super) fn without_agent(plan: &Plan) -> Plan {
    let mut plan = plan.clone();
    plan.target.agent = None;
    plan
}

/// Whether the agent has told what lay behind the violation, and so has to when it is repeated.
pub(super) fn needs_agent(violation: &Violation) -> bool {
    violation.thrown.as_ref().is_some_and(|thrown| !thrown.is_logged)
}

/// Whether the session got a reply with the words of `reply`, apart from ids, times and folders.
pub(super) fn has_same_reply(session: &Session, reply: &[u8]) -> bool {
    let Ok(value) = serde_json::from_slice(reply) else { return false };
    let gist = |message: &Message| {
        let said = said_in(message);
        let words = said
            .split_whitespace()
            .filter(|word| !word.contains(|it: char| it.is_ascii_digit() || "/\\".contains(it)));
        (message.is_refusal(), words.collect::<Vec<_>>().join(" "))
    };
    let wanted = gist(&Message { id: None, value, opaque: false });
    let logged = session.log().iter().filter_map(Entry::message).map(|message| &**message);
    logged.chain(session.unread()).any(|message| message.is_reply() && gist(message) == wanted)
}
