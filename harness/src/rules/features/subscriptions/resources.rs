//! `resources/subscribe` and `resources/unsubscribe`, up to 2025-11-25.

use super::changes::{SERVED, note_unwatched, quick_calls, watchable};
use crate::rules::prelude::*;
use crate::spec::protocol::RESOURCE_UPDATES;

pub(super) static GROUP: Group = Group {
    rules: &[&UNSUBSCRIBED],
    probes: &[Probe::new("resource subscriptions", &[&SERVED, &UNSUBSCRIBED], subscribe)],
    observer: Some(observer::<Subscribed>),
};

const SUBSCRIBE: &str = "resources/subscribe";
const UNSUBSCRIBE: &str = "resources/unsubscribe";

static UNSUBSCRIBED: Rule = Rule {
    id: "subscriptions/unsubscribed",
    level: Level::Advice,
    section: &[(Revision::OLDEST, "server/resources#subscriptions")],
    summary: "Resource updates are sent only while the client has a subscription.",
    fix: "Keep the subscribed URIs for each session, and remove one on `resources/unsubscribe`.",
    needs: Needs::BehaviourInCall("announced an update of a resource"),
    ..Rule::LEGACY
};

/// The most URIs remembered. Past it, any update is taken to be wanted.
const MEMORY: usize = 1024;

#[derive(Default)]
struct Subscribed {
    uris: HashSet<String>,
    /// Whether the last reply was to an unsubscription, which an update may trail a little.
    is_leaving: bool,
}

impl Observer for Subscribed {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let is_own = input.requests(SUBSCRIBE) || input.requests(UNSUBSCRIBE);
        let claim = Claim::observation(&SERVED, Priority::Plain);
        (is_own && !conn.revision.is_modern()).then_some(claim)
    }

    fn sent(&mut self, sent: &Arc<Sent>, _: &Connection) {
        if sent.input.method == SUBSCRIBE && self.uris.len() < MEMORY {
            self.uris.insert(sent.input.params["uri"].to_string());
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        self.is_leaving = sent.input.method == UNSUBSCRIBE;
        if self.is_leaving && reply.result().is_some() && self.uris.len() < MEMORY {
            self.uris.remove(&sent.input.params["uri"].to_string());
        }
        // Any other error may only say that this resource cannot be watched.
        if sent.tests(&SERVED) && RESOURCE_UPDATES.is_declared(&conn.catalog.capabilities) {
            verdicts.require(&SERVED, reply.code() != Some(code::METHOD_NOT_FOUND), || {
                format!("`subscribe` is declared, and `{}` got error -32601", sent.input.method)
            });
        }
    }

    fn notified(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        // An update may name a part of what was subscribed to, so any subscription excuses it.
        // One that is not even declared is for `notifications/declared`.
        if call.method == RESOURCE_UPDATES.notification
            && RESOURCE_UPDATES.is_declared(&conn.catalog.capabilities)
        {
            verdicts.require(&UNSUBSCRIBED, self.is_leaving || !self.uris.is_empty(), || {
                format!("an update of {} came with no subscription", brief(&call.params()["uri"]))
            });
        }
    }
}

fn subscribe(prober: &mut Prober<'_>) {
    if prober.revision.is_modern() || !RESOURCE_UPDATES.is_declared(&prober.catalog.capabilities) {
        return;
    }
    let calls = quick_calls(prober);
    note_unwatched(prober);
    prober.case(|session| {
        let uris = watchable(session)?;
        for uri in &uris {
            session.request(SUBSCRIBE, json!({"uri": uri}))?;
        }
        let called = cases::call_each(session, calls.iter().copied()).and_then(|()| session.sync());
        for uri in &uris {
            session.request(UNSUBSCRIBE, json!({"uri": uri}))?;
        }
        called?;
        session.sync()?;
        match session.has_heard(RESOURCE_UPDATES.notification) {
            true => cases::call_each(session, calls.iter().copied()),
            false => Ok(()),
        }
    });
    let never_subscribed = json!({"uri": format!("{MADE_UP}://nothing")});
    cases::request(prober, UNSUBSCRIBE, never_subscribed);
}
