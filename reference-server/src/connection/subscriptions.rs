//! Who hears of a change: `subscriptions/listen` streams, and the legacy session.

use serde_json::{Value, json};

use super::outbox::{Address, STANDALONE, SUBSCRIPTION_ID};
use super::{Connection, Listener};
use crate::call::Topic;
use crate::error::{RpcError, RpcResult};
use crate::fixtures::resources::{self, WATCHED};
use crate::json::Json;
use crate::message::{Body, ResultKind, same_id};
use crate::methods;
use crate::request::Request;
use crate::revision::Revision;

const MAX_LISTENERS: usize = 1024;
const MAX_LISTENER_ID_BYTES: usize = 1024;

const LISTS: [(&str, Topic); 3] = [
    ("toolsListChanged", Topic::Tools),
    ("promptsListChanged", Topic::Prompts),
    ("resourcesListChanged", Topic::Resources),
];

impl Listener {
    /// The params of a notification on this subscription. Each of `members` begins with a comma.
    fn params(&self, members: &str) -> String {
        format!(r#"{{"_meta":{{{SUBSCRIPTION_ID}{}}}{members}}}"#, self.id)
    }
}

impl Connection {
    /// Notifies everyone on this connection who asked to hear of `topic`.
    pub fn report_change(&mut self, topic: Topic) {
        let (method, members) = match topic {
            Topic::Tools => ("notifications/tools/list_changed", String::new()),
            Topic::Prompts => ("notifications/prompts/list_changed", String::new()),
            Topic::Resources => ("notifications/resources/list_changed", String::new()),
            Topic::WatchedResource => {
                ("notifications/resources/updated", format!(r#","uri":"{WATCHED}""#))
            }
        };
        for listener in self.listeners.iter().filter(|one| one.wanted.contains(&topic)) {
            self.outbox.notify(listener.stream, method, &listener.params(&members));
        }
        if let Some(session) = self.session.as_ref().filter(|session| session.initialized)
            && (session.watching || topic != Topic::WatchedResource)
        {
            let params = format!("{{{}}}", members.trim_start_matches(','));
            self.outbox.notify(STANDALONE, method, &params);
        }
    }

    pub(super) fn listen(&mut self, to: Address, request: &Request) -> RpcResult {
        let filter = request.params.get("notifications").filter(|filter| is_filter(*filter));
        let filter =
            filter.ok_or(RpcError::invalid_params("params.notifications is no filter."))?;
        if self.listeners.len() == MAX_LISTENERS || to.id.len() > MAX_LISTENER_ID_BYTES {
            return Err(RpcError::internal("There is no room for this subscription."));
        }
        // Nothing but the fixtures ever reports a change.
        let (wanted, granted) =
            grant(if self.context.fixtures { filter } else { Json::EMPTY_OBJECT });
        let listener = Listener { id: to.id.into(), stream: to.stream, wanted };
        let params = listener.params(&format!(r#","notifications":{granted}"#));
        self.outbox.notify(to.stream, "notifications/subscriptions/acknowledged", &params);
        self.listeners.push(listener);
        Ok(())
    }

    pub(super) fn stop_listening(&mut self, id: Json) {
        self.listeners.retain(|listener| !same_id(id, &listener.id));
    }

    /// The specification asks for both a cancellation and a result when the server ends one.
    pub(super) fn end_subscriptions(&mut self) {
        for listener in std::mem::take(&mut self.listeners) {
            let params = listener.params(&format!(r#","requestId":{}"#, listener.id));
            self.outbox.notify(listener.stream, "notifications/cancelled", &params);
            let to =
                Address { id: &listener.id, stream: listener.stream, revision: Revision::MODERN };
            self.reply(to, &Ok(Body { kind: ResultKind::SubscriptionEnd, ..Body::EMPTY }));
        }
    }

    pub(super) fn set_subscribed(&mut self, request: &Request, on: bool) -> RpcResult {
        let uri = request.text("uri")?;
        if on {
            methods::read_resource(&self.context, request)?;
        }
        if let Some(session) = self.session.as_mut().filter(|_| uri == WATCHED) {
            session.watching = on;
        }
        Ok(())
    }
}

fn is_filter(filter: Json) -> bool {
    let is_uris = |uris: Json<'_>| uris.is_array() && uris.items().all(Json::is_string);
    filter.is_object()
        && filter.get("resourceSubscriptions").is_none_or(is_uris)
        && LISTS.iter().all(|(key, _)| filter.get(key).is_none_or(|on| on.as_bool().is_some()))
}

/// The changes that a filter selects, and the part of it that is honoured.
fn grant(filter: Json) -> (Vec<Topic>, Value) {
    let (mut wanted, mut granted) = (Vec::new(), json!({}));
    for (key, topic) in LISTS {
        if filter.get(key).and_then(Json::as_bool) == Some(true) {
            wanted.push(topic);
            granted[key] = true.into();
        }
    }
    let uris = filter.get("resourceSubscriptions").into_iter().flat_map(Json::items);
    let uris = uris.filter_map(Json::as_str).filter(|uri| resources::read(uri).is_some());
    let uris: Vec<_> = uris.collect();
    wanted.extend(uris.iter().any(|uri| uri == WATCHED).then_some(Topic::WatchedResource));
    if !uris.is_empty() {
        granted["resourceSubscriptions"] = json!(uris);
    }
    (wanted, granted)
}
