//! Takes an HTTP request to the connection that should serve it.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{ACCEPT, ALLOW, AsHeaderName, CONTENT_TYPE, HeaderName};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Request, StatusCode};
use parking_lot::Mutex;
use tokio::time::timeout;

use super::channel::{Channel, FIRST_STREAM, immediate_response};
use super::gate::{Gate, PATH};
use super::headers;
use super::registry::Registry;
use super::response::{self, EVENT_STREAM, JSON, Rejection, Response};
use crate::call::Topic;
use crate::connection::Connection;
use crate::context::Context;
use crate::error::RpcError;
use crate::json::{Json, MAX_MESSAGE_BYTES, Parser, Reason};
use crate::message::Message;
use crate::request::Meta;
use crate::revision::Revision;
use crate::state::uuid;

const SESSION: &str = "mcp-session-id";
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Endpoint {
    context: Arc<Context>,
    gate: Gate,
    registry: Mutex<Registry>,
}

impl Endpoint {
    pub fn new(context: Arc<Context>, gate: Gate) -> Self {
        Self { context, gate, registry: Mutex::default() }
    }

    pub async fn respond(&self, request: Request<Incoming>) -> Response {
        let (head, mut body) = request.into_parts();
        let response = self.route(&head, &mut body).await;
        response.unwrap_or_else(|Rejection(response)| {
            // Closing on unread bytes would reset the connection, and the rejection could be lost.
            let drain = async move { while let Some(Ok(_)) = body.frame().await {} };
            tokio::spawn(timeout(BODY_TIMEOUT, drain));
            *response
        })
    }

    pub fn close(&self) {
        let channels = self.registry.lock().channels();
        channels.iter().for_each(Channel::close);
    }

    async fn route(&self, head: &Parts, body: &mut Incoming) -> Result<Response, Rejection> {
        let (method, path, headers) = (&head.method, head.uri.path(), &head.headers);
        self.gate.check_source(headers)?;
        if path != PATH {
            let metadata = self.gate.metadata(path, headers).filter(|_| method == Method::GET);
            return metadata
                .ok_or_else(|| Rejection::new(StatusCode::NOT_FOUND, "The endpoint is /mcp."));
        }
        let principal = &*self.gate.principal(headers).await?;
        match (method, text(headers, SESSION)) {
            (&Method::POST, _) => {
                require_accepted(headers, JSON)?;
                require_accepted(headers, EVENT_STREAM)?;
                self.post(headers, principal, &read_json_body(headers, body).await?)
            }
            (&Method::GET, Some(_)) => {
                require_accepted(headers, EVENT_STREAM)?;
                Ok(self.session(headers, principal, None)?.get(text(headers, "last-event-id")))
            }
            (&Method::DELETE, Some(id)) => {
                self.session(headers, principal, None)?.close();
                self.registry.lock().end_session(id);
                Ok(response::empty(StatusCode::NO_CONTENT))
            }
            (_, session) => {
                let allowed = if session.is_some() { "GET, POST, DELETE" } else { "POST" };
                let problem = "Use POST, or GET and DELETE with a session.";
                Err(Rejection::new(StatusCode::METHOD_NOT_ALLOWED, problem)
                    .with_header(ALLOW, allowed))
            }
        }
    }

    fn post(
        &self,
        headers: &HeaderMap,
        principal: &str,
        body: &[u8],
    ) -> Result<Response, Rejection> {
        let mut parser = Parser::default();
        let parsed = parser.parse(body);
        let message = parsed.map_or_else(Message::from, Message::from);
        let in_session = headers.contains_key(SESSION);
        let says_modern = text(headers, headers::VERSION) == Some(Revision::MODERN.name());
        let is_modern = |params| Meta::read(params).is_ok_and(|meta| meta.is_modern());
        let id = match message {
            Message::Request { id, ref method, params } => {
                let opens = method == "initialize" && !in_session;
                if says_modern && !opens || is_modern(params) {
                    headers::check(&self.context.tools, headers, method, params)
                        .map_err(|error| Rejection::of(StatusCode::BAD_REQUEST, Some(id), error))?;
                    return Ok(self.serve_alone(principal, message));
                } else if opens {
                    return Ok(self.initialize(principal, message));
                }
                Some(id)
            }
            // No modern notification means anything on HTTP.
            Message::Notification { .. } if says_modern => {
                return Ok(response::empty(StatusCode::ACCEPTED));
            }
            Message::Invalid { id, error } if !in_session => {
                return Err(Rejection::of(StatusCode::BAD_REQUEST, id, error));
            }
            _ => None,
        };
        let channel = self.session(headers, principal, id)?;
        let (response, changes) =
            channel.post(|connection, stream| connection.receive(parsed, stream));
        self.publish(&changes, Some(&channel));
        Ok(response)
    }

    fn serve_alone(&self, principal: &str, request: Message) -> Response {
        let connection = self.begin(principal, request);
        self.publish(&connection.outbox.changes, None);
        immediate_response(&connection, FIRST_STREAM).unwrap_or_else(|| {
            let channel = Channel::new(connection);
            let response = channel.stream_first();
            self.registry.lock().add_request(&channel);
            response
        })
    }

    fn initialize(&self, principal: &str, request: Message) -> Response {
        let mut connection = self.begin(principal, request);
        let reply = std::mem::take(&mut connection.outbox);
        if reply.error_code.is_some() {
            return response::json(StatusCode::BAD_REQUEST, reply.lines);
        }
        let id = uuid(self.context.ids.next());
        let evicted =
            self.registry.lock().add_session(id.clone(), principal, Channel::new(connection));
        evicted.inspect(Channel::close);
        let response = response::json(StatusCode::OK, reply.lines);
        response::with_header(response, HeaderName::from_static(SESSION), &id)
    }

    fn begin(&self, principal: &str, request: Message) -> Connection {
        let mut connection = Connection::new(self.context.clone(), principal.to_owned());
        connection.receive_message(request, FIRST_STREAM);
        connection
    }

    /// `id` is that of the request, for the rejection.
    fn session(
        &self,
        headers: &HeaderMap,
        principal: &str,
        id: Option<Json>,
    ) -> Result<Arc<Channel>, Rejection> {
        let refuse =
            |status, problem| Rejection::of(status, id, RpcError::invalid_request(problem));
        if let Some(version) = text(headers, headers::VERSION)
            && Revision::legacy(version).is_none()
        {
            let problem = "No session has this MCP-Protocol-Version.";
            return Err(refuse(StatusCode::BAD_REQUEST, problem));
        }
        let Some(session) = text(headers, SESSION) else {
            let problem = "Send the Mcp-Session-Id from initialize, or a request of 2026-07-28.";
            return Err(refuse(StatusCode::BAD_REQUEST, problem));
        };
        let channel = self.registry.lock().session(session, principal);
        channel.ok_or_else(|| refuse(StatusCode::NOT_FOUND, "There is no such session."))
    }

    /// `source` has already told its own client.
    fn publish(&self, changes: &[Topic], source: Option<&Arc<Channel>>) {
        if !changes.is_empty() {
            let channels = self.registry.lock().channels();
            let others =
                channels.iter().filter(|one| source.is_none_or(|source| !Arc::ptr_eq(one, source)));
            others.for_each(|channel| channel.report(changes));
        }
    }
}

async fn read_json_body(headers: &HeaderMap, body: &mut Incoming) -> Result<Bytes, Rejection> {
    if !media_type(text(headers, CONTENT_TYPE).unwrap_or_default()).eq_ignore_ascii_case(JSON) {
        return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send application/json."));
    }
    let too_large = || Rejection::of(StatusCode::PAYLOAD_TOO_LARGE, None, Reason::TooLong.into());
    if body.size_hint().lower() > MAX_MESSAGE_BYTES as u64 {
        return Err(too_large());
    }
    match timeout(BODY_TIMEOUT, Limited::new(body, MAX_MESSAGE_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err(Rejection::new(StatusCode::BAD_REQUEST, "The body broke off.")),
        Err(_) => Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, "The body came too slowly.")),
    }
}

fn require_accepted(headers: &HeaderMap, wanted: &str) -> Result<(), Rejection> {
    let covers = |range: &str| match range.strip_suffix('*') {
        Some(start) => start == "*/" || wanted.starts_with(start),
        None => range.eq_ignore_ascii_case(wanted),
    };
    let values = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    if !headers.contains_key(ACCEPT)
        || values.flat_map(|value| value.split(',')).map(media_type).any(covers)
    {
        return Ok(());
    }
    let problem = "Accept application/json and text/event-stream.";
    Err(Rejection::new(StatusCode::NOT_ACCEPTABLE, problem))
}

fn media_type(value: &str) -> &str {
    value.split(';').next().unwrap_or_default().trim()
}

/// A header's value. One that is not ASCII is there, but empty.
fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
