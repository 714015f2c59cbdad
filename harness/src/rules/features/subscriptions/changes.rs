//! Brings about changes for a subscriber to hear of, in either era.

use crate::probe::FirstCall;
use crate::rules::prelude::*;
use crate::spec::uri::is_local;

pub(super) static SERVED: Rule = Rule {
    id: "subscriptions/served",
    section: &[
        (Revision::OLDEST, "server/resources#subscriptions"),
        (Revision::MODERN, "basic/patterns/subscriptions#opening-a-stream"),
    ],
    summary: "A server that declares change notifications implements the method to subscribe to them.",
    fix: "Handle `subscriptions/listen`, or `resources/subscribe` and `resources/unsubscribe` before 2026-07-28; or drop the flag.",
    needs: Needs::Behaviour("declared that it can be subscribed to"),
    ..Rule::ADVICE
};

const CALLING_TIME: Duration = Duration::from_secs(1);
const MOST_WATCHED: usize = 8;

/// The calls that are cheap to repeat, in the hope that one of them changes something.
pub(crate) fn quick_calls<'a>(prober: &mut Prober<'a>) -> Vec<&'a FirstCall> {
    let mut spent = Duration::ZERO;
    let is_affordable = |call: &&FirstCall| {
        // Its set-up may have to be played again.
        spent += call.elapsed.saturating_mul(call.sequence.steps.len().try_into().unwrap_or(1));
        spent < CALLING_TIME
    };
    let quick = prober.first_calls().iter().filter(|call| call.is_quick());
    let affordable: Vec<_> = quick.clone().take_while(is_affordable).collect();
    if affordable.len() < quick.count() {
        prober.note("only some of the quick tools were called while listening for changes".into());
    }
    affordable
}

pub(super) fn note_unwatched(prober: &mut Prober<'_>) {
    if prober.catalog.resources.iter().count() > MOST_WATCHED {
        prober.note(format!("at most {MOST_WATCHED} resources were subscribed to"));
    }
}

/// Some resources of this very process, which may be files of its own workspace.
pub(super) fn watchable(session: &mut Session) -> SessionResult<Vec<String>> {
    let listed = session.result(RESOURCES.method, json!({}))?;
    let uris = RESOURCES.keys(RESOURCES.entries(&listed));
    let local = uris.filter(|uri| is_local(uri));
    Ok(local.take(MOST_WATCHED).map(str::to_owned).collect())
}

/// The subscription that these params, or this result, belong to.
pub(super) fn subscription_id(body: &Value) -> Option<Id> {
    body["_meta"].get(meta::SUBSCRIPTION_ID).map(id_of)
}
