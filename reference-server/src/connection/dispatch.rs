//! Takes each message, and each moment that a call waits for, to the code that deals with it.

use std::time::Instant;

use super::{Address, Connection, Session, StreamId};
use crate::call::CallMethod;
use crate::error::{RpcError, RpcResult};
use crate::json::{Json, MAX_MESSAGE_BYTES, Unreadable};
use crate::message::{Body, Message, ResultKind};
use crate::methods;
use crate::request::{Capabilities, LogLevel, Meta, Terms, is_implementation};
use crate::revision::Revision;

const MAX_BATCH_MESSAGES: usize = 10_000;

impl Connection {
    /// Takes one line or HTTP body. `stream` differs from that of every request still open.
    pub fn receive(&mut self, parsed: Result<Json, Unreadable>, stream: StreamId) {
        match parsed {
            Ok(batch) if batch.is_array() => self.receive_batch(batch, stream),
            Ok(json) => self.receive_message(json.into(), stream),
            Err(unreadable) => self.receive_message(unreadable.into(), stream),
        }
    }

    /// Goes on with the calls that were waiting for `now`.
    pub fn advance(&mut self, now: Instant) {
        while let Some(waiter) = self.waiting.take_due(now) {
            self.time_up(&waiter, "The question was not answered in time.");
        }
    }

    /// Ends every request that is still open. A call that only sleeps finishes at once.
    pub fn close(&mut self) {
        while let Some(waiter) = self.waiting.take_oldest() {
            self.time_up(&waiter, "The connection closed before the question was answered.");
        }
        self.end_subscriptions();
    }

    fn receive_batch(&mut self, batch: Json, stream: StreamId) {
        if self.revision() != Revision::V2025_03_26 {
            let error = RpcError::invalid_request("Only revision 2025-03-26 has batches.");
            return self.refuse(None, stream, error);
        }
        if !(1..=MAX_BATCH_MESSAGES).contains(&batch.items().count()) {
            let problem = format!("A batch holds from 1 to {MAX_BATCH_MESSAGES} messages.");
            return self.refuse(None, stream, RpcError::invalid_request(problem));
        }
        self.batches.insert(stream, String::new());
        self.waiting.hold(stream);
        for member in batch.items() {
            let full = self.batches.get(&stream).is_some_and(|all| all.len() > MAX_MESSAGE_BYTES);
            match member.into() {
                Message::Request { id, .. } if full => {
                    let error = RpcError::internal("The batch's replies have grown too large.");
                    self.refuse(Some(id), stream, error);
                }
                message => self.receive_message(message, stream),
            }
        }
        self.waiting.release(stream);
        self.finish_batch(stream);
    }

    pub fn receive_message(&mut self, message: Message, stream: StreamId) {
        match message {
            Message::Request { id, method, params } => {
                if let Err(error) = self.serve(id, &method, params, stream) {
                    self.refuse(Some(id), stream, error);
                }
            }
            Message::Notification { method, params } => self.notice(&method, params),
            Message::Response { id, result } => self.take_answer(id, result),
            Message::Invalid { id, error } => self.refuse(id, stream, error),
        }
    }

    fn serve(&mut self, id: Json, method: &str, params: Json, stream: StreamId) -> RpcResult {
        let address = |revision| Address { id: id.raw(), stream, revision };
        let meta = Meta::read(params)?;
        if !meta.is_modern() && matches!(method, "initialize" | "ping") {
            let body = if method == "ping" { Body::EMPTY } else { self.initialize(params)? };
            self.reply(address(Revision::NEWEST_LEGACY), &Ok(body));
            return Ok(());
        }
        let request = self.request(params, meta)?;
        let to = address(request.terms.revision);
        let (modern, fixtures) = (to.revision.is_modern(), self.context.fixtures);
        match method {
            "tools/call" => self.begin_call(CallMethod::Tool, to, &request),
            "prompts/get" if fixtures => self.begin_call(CallMethod::Prompt, to, &request),
            "subscriptions/listen" if modern => self.listen(to, &request)?,
            "resources/subscribe" | "resources/unsubscribe" if fixtures && !modern => {
                self.set_subscribed(&request, method == "resources/subscribe")?;
                self.reply(to, &Ok(Body::EMPTY));
            }
            "logging/setLevel" if fixtures && !modern => {
                let level = LogLevel::read(params.get("level").unwrap_or(Json::EMPTY_OBJECT))?;
                if let Some(session) = &mut self.session {
                    session.terms.log_level = Some(level);
                }
                self.reply(to, &Ok(Body::EMPTY));
            }
            _ => {
                let context = self.context.clone();
                let reply = methods::answer(&context, method, &request, &self.principal);
                self.reply(to, &reply);
            }
        }
        Ok(())
    }

    fn initialize(&mut self, params: Json) -> RpcResult<Body<'static>> {
        if self.session.is_some() {
            return Err(RpcError::invalid_request("The session has already been initialized."));
        }
        let (Some(wanted), Some(declared), true) = (
            params.text("protocolVersion"),
            params.get("capabilities").filter(|declared| declared.is_object()),
            params.get("clientInfo").is_some_and(is_implementation),
        ) else {
            let problem = "initialize needs a protocolVersion, capabilities and clientInfo.";
            return Err(RpcError::invalid_params(problem));
        };
        let revision = Revision::legacy(&wanted).unwrap_or(Revision::NEWEST_LEGACY);
        let capabilities = Capabilities::read(declared, revision);
        let terms = Terms { revision, capabilities, log_level: Some(LogLevel::Info) };
        self.session = Some(Session { terms, initialized: false, watching: false });
        Ok(Body::new(ResultKind::Plain, methods::initialize_result(&self.context, revision)))
    }

    fn notice(&mut self, method: &str, params: Json) {
        match (method, &mut self.session, params.get("requestId")) {
            ("notifications/initialized", Some(session), _) => session.initialized = true,
            ("notifications/cancelled", _, Some(id)) => {
                if let Some(waiter) = self.waiting.take_request(id) {
                    self.abandon(&waiter, None);
                }
                self.stop_listening(id);
            }
            _ => {}
        }
    }

    fn refuse(&mut self, id: Option<Json>, stream: StreamId, error: RpcError) {
        let to = Address { id: id.map_or("", Json::raw), stream, revision: self.revision() };
        self.reply(to, &Err(error));
    }
}
