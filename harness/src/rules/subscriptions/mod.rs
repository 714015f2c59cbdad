//! Hearing of changes: `subscriptions/listen` from 2026-07-28, and `resources/subscribe` before.

mod listen;
mod resources;

use std::time::Duration;

use mcp_assay_wire::Id;
use serde_json::{Value, json};

pub(super) use self::listen::{everything, open};
use super::{Group, Level, Needs, Rule};
use crate::Revision;
use crate::engine::{FirstCall, Lab};
use crate::protocol::{RESOURCES, meta};
use crate::session::{Flow, Session};

pub(super) const GROUPS: &[Group] = &[listen::GROUP, resources::GROUP];

static SERVED: Rule = Rule {
    id: "subscriptions/served",
    level: Level::Advice,
    section: &[
        (Revision::OLDEST, "server/resources#subscriptions"),
        (Revision::MODERN, "basic/patterns/subscriptions#opening-a-stream"),
    ],
    summary: "A server that declares notices of changes has the method that asks for them, or clients never hear any.",
    fix: "Handle `subscriptions/listen`, or `resources/subscribe` and `resources/unsubscribe` before 2026-07-28; or drop the flag.",
    needs: Needs::Deed("declared that it can be subscribed to"),
    ..Rule::ANY
};

const STIRRING_TIME: Duration = Duration::from_secs(1);
const MOST_WATCHED: usize = 8;

/// The calls that are cheap to repeat, in the hope that one of them changes something.
pub(super) fn quick_calls<'a>(lab: &mut Lab<'a>) -> Vec<&'a FirstCall> {
    let mut spent = Duration::ZERO;
    let is_affordable = |call: &&FirstCall| {
        spent += call.elapsed;
        spent < STIRRING_TIME
    };
    let quick = lab.first_calls().iter().filter(|call| call.is_quick());
    let affordable: Vec<_> = quick.clone().take_while(is_affordable).collect();
    if affordable.len() < quick.count() {
        lab.note("only some of the quick tools were called while listening for changes".into());
    }
    affordable
}

pub(super) fn stir(session: &mut Session, calls: &[&FirstCall]) -> Flow {
    calls.iter().try_for_each(|call| session.complete("tools/call", call.params()).map(drop))
}

fn note_unwatched(lab: &mut Lab<'_>) {
    if lab.offer.resources.iter().count() > MOST_WATCHED {
        lab.note(format!("at most {MOST_WATCHED} resources were subscribed to"));
    }
}

/// Some resources of this very process, which may be files of its own workspace.
fn watchable(session: &mut Session) -> Flow<Vec<String>> {
    let listed = session.result(RESOURCES.method, json!({}))?;
    let uris = RESOURCES.entries(&listed).iter().filter_map(|resource| resource["uri"].as_str());
    let local = uris.filter(|uri| super::resources::is_local(uri));
    Ok(local.take(MOST_WATCHED).map(str::to_owned).collect())
}

/// The subscription that these params, or this result, belong to.
fn tag(body: &Value) -> Option<Id> {
    body["_meta"].get(meta::SUBSCRIPTION_ID).map(|id| Id::from_json(&id.to_string()))
}
