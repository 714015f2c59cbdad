//! What a well-behaved client sends, in either era.

use mcp_assay_wire::Id;
use serde_json::{Map, Value, json};

use super::{Question, ROUND_LIMIT, Rounds, Session, SessionError, SessionResult};
use crate::judge::Message;
use crate::spec::client::{cancellation, client_info, envelope, full_capabilities};
use crate::spec::protocol::meta;

impl Session {
    /// Opens the connection as its revision asks, and returns the server's reply.
    pub(crate) fn open(&mut self) -> SessionResult<Message> {
        if self.revision().is_modern() {
            let reply = self.request("server/discover", json!({}))?;
            return self.set_era().map(|()| reply);
        }
        self.open_declaring(self.full_capabilities())
    }

    /// See [`Catalog::era_setter`](crate::judge::Catalog::era_setter).
    pub(crate) fn set_era(&mut self) -> SessionResult {
        let method = self.conn().catalog.era_setter;
        method.map_or(Ok(()), |method| self.request(method, json!({})).map(drop))
    }

    /// The legacy handshake with the given client capabilities.
    pub(crate) fn open_declaring(&mut self, capabilities: Value) -> SessionResult<Message> {
        let reply = self.initialize(self.revision().as_str(), capabilities)?;
        if reply.result().is_some() {
            self.notify("notifications/initialized", Value::Null);
        }
        Ok(reply)
    }

    pub(crate) fn initialize(
        &mut self,
        version: &str,
        capabilities: Value,
    ) -> SessionResult<Message> {
        let id = self.begin_initialize(version, capabilities);
        self.wait(&id)
    }

    pub(crate) fn begin_initialize(&mut self, version: &str, capabilities: Value) -> Id {
        let id = self.fresh_id();
        let params = json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": client_info()});
        self.send(&envelope(Some(&id), "initialize", &params));
        id
    }

    /// Sends a request and waits for its reply.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> SessionResult<Message> {
        let id = self.begin(method, params);
        self.wait(&id)
    }

    /// Like [`Self::request`], for a step that the rest of a case depends on.
    pub(crate) fn result(&mut self, method: &str, params: Value) -> SessionResult<Value> {
        self.request(method, params)?.result().cloned().ok_or(SessionError::Refused)
    }

    /// Sends a request without waiting.
    pub(crate) fn begin(&mut self, method: &str, mut params: Value) -> Id {
        let uses = self.prepare(method, &mut params);
        let id = self.fresh_id();
        self.send_using(&self.request_line(&id, method, params), &uses);
        id
    }

    /// `params` may be null, for none.
    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send(&envelope(None, method, &params));
    }

    pub(crate) fn cancel(&mut self, id: &Id) {
        self.send(&cancellation(id));
    }

    /// Sees a request through every question that the server asks, with default answers.
    pub(crate) fn complete(&mut self, method: &str, params: Value) -> SessionResult<Message> {
        self.converse(method, params, |_| None)
    }

    /// Like [`Self::complete`], but `answer` may give the result for a question, in either era.
    pub(crate) fn converse(
        &mut self,
        method: &str,
        params: Value,
        mut answer: impl FnMut(&Question<'_>) -> Option<Value>,
    ) -> SessionResult<Message> {
        if !self.revision().is_modern() {
            let id = self.begin(method, params);
            return self.wait_answering(&id, &mut answer);
        }
        let mut rounds = Rounds::new(self.with_meta(method, params), ROUND_LIMIT);
        let mut reply = self.request(method, rounds.first.clone())?;
        while rounds.advance(reply.input_required()) {
            reply = self.request(method, rounds.retry(self, &mut answer))?;
        }
        Ok(reply)
    }

    pub(crate) fn fresh_id(&mut self) -> Id {
        self.next_id += 1;
        Id::from(self.next_id - 1)
    }

    /// The text of a correct request, for a probe to send or to bend.
    pub(crate) fn request_line(&self, id: &Id, method: &str, params: Value) -> String {
        let params = self.with_meta(method, params);
        let none = params.as_object().is_some_and(Map::is_empty);
        envelope(Some(id), method, if none { &Value::Null } else { &params })
    }

    /// Adds the `_meta` that a client sends, leaving alone any key that is there. A null value
    /// stands for a key that is to be left out.
    pub(crate) fn with_meta(&self, method: &str, mut params: Value) -> Value {
        let (is_modern, is_call) = (self.revision().is_modern(), method == "tools/call");
        let members = params.as_object_mut().filter(|_| is_modern || is_call);
        let meta = members.and_then(|it| it.entry("_meta").or_insert(json!({})).as_object_mut());
        let Some(meta) = meta else { return params };
        let mut add = |key: &str, value: &dyn Fn() -> Value| {
            if !meta.contains_key(key) {
                meta.insert(key.to_owned(), value());
            }
        };
        if is_modern {
            add(meta::PROTOCOL_VERSION, &|| self.revision().as_str().into());
            add(meta::CLIENT_CAPABILITIES, &|| self.full_capabilities());
            add(meta::CLIENT_INFO, &client_info);
        }
        if is_call {
            // Codex identifies each call this way, and servers written for it insist.
            add("threadId", &|| "thread-1".into());
            add("sessionId", &|| "session-1".into());
            add("itemId", &|| format!("item-{}", self.next_id).into());
            add("callId", &|| format!("call-{}", self.next_id).into());
        }
        meta.retain(|_, value| !value.is_null());
        params
    }

    /// A request that any server of the era answers at once.
    pub(crate) fn harmless_method(&self) -> &'static str {
        let usual = if self.revision().is_modern() { "server/discover" } else { "ping" };
        self.conn().catalog.marker.unwrap_or(usual)
    }

    pub(crate) fn full_capabilities(&self) -> Value {
        full_capabilities(self.revision())
    }
}
