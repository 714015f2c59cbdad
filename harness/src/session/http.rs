//! What a client does over HTTP: each line becomes a POST with the headers that its era asks for.

use std::sync::Arc;
use std::time::Duration;

use hyper::Method;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use mcp_assay_wire::Id;

use super::{Control, Output, Sender, Session, SessionError, SessionResult};
use crate::Revision;
use crate::judge::{AccessRefusal, Exchange, Form, Input, Phase, Sent, Symptom, Verdicts};
use crate::spec::http::{self, Credential, HeaderChange, HttpStep, Part, Request, mirror};
use crate::text::RunError;

/// Streams that have carried their replies are dropped once they are this many requests old.
const LINGER_LIMIT: u64 = 64;
/// The wait before a stream is resumed: where the server names none, and at the least.
const USUAL_RETRY: Duration = Duration::from_millis(100);
const SHORTEST_RETRY: Duration = Duration::from_millis(10);

/// How long a stream may take to begin before its connection is dropped all the same.
const STREAM_START: Duration = Duration::from_millis(200);

impl Session {
    /// Takes a step that only HTTP has. Refused on stdio, and for a credential that was not given.
    pub(crate) fn http(&mut self, step: HttpStep) -> SessionResult {
        let endpoint = self.options.target.endpoint.clone().ok_or(SessionError::Refused)?;
        let is_given = |credential| match credential {
            Credential::First => true,
            Credential::Second => endpoint.second.is_some(),
            Credential::None => endpoint.has_token() || endpoint.first.is_empty(),
            Credential::Garbled | Credential::Query => endpoint.has_token(),
            Credential::Flawed(_) => endpoint.issuer.is_some(),
        };
        if matches!(step, HttpStep::Credential(credential) if !is_given(credential)) {
            return Err(SessionError::Refused);
        }
        self.log_step(Control::Http(step.clone()));
        match step {
            HttpStep::HeaderChange(change) => self.client.changes.push(change),
            HttpStep::Credential(credential) => self.client.credential = credential,
            HttpStep::Get => self.fetch(Method::GET, None)?,
            HttpStep::Delete => self.fetch(Method::DELETE, None)?,
            HttpStep::Metadata => {
                let challenge = self.conn().http.challenge.as_deref();
                for link in http::metadata_paths(challenge, &endpoint.url) {
                    self.fetch(Method::GET, Some(link))?;
                    if self.conn().http.has_metadata {
                        break;
                    }
                }
            }
            HttpStep::AuthorizationServer => {
                self.ask_authority().map_err(|_| SessionError::Refused)?
            }
            HttpStep::Disconnect => self.break_connection()?,
            HttpStep::Drain => {
                let has_head = |open: &Exchange| open.head.is_some();
                let responded = |s: &Self| s.spent().all(|at| has_head(&s.conn().http.open[&at]));
                self.client.ahead = None;
                self.pump_until(self.now() + self.patience(), responded)?;
                let ended = |s: &Self| s.spent().next().is_none();
                self.pump_until(self.now() + self.optional_grace(), ended)?;
                for serial in self.spent().collect::<Vec<_>>() {
                    self.judge.lingered(serial);
                    self.disconnect(serial);
                }
            }
        }
        Ok(())
    }

    /// Sends later requests under this credential, such as the second for another principal.
    pub(crate) fn act_as(&mut self, credential: Credential) -> SessionResult {
        self.http(HttpStep::Credential(credential))
    }

    pub(super) fn reset_http(&mut self) {
        self.client.changes.clear();
        if self.client.credential != Credential::First {
            let _ = self.act_as(Credential::First);
        }
    }

    /// Sends each line that `bytes` completes as the body of a POST.
    pub(super) fn post(&mut self, bytes: &[u8], sender: Sender) {
        for inputs in self.judge.bodies(bytes) {
            if sender != Sender::Automatic && self.await_turn().is_err() {
                return;
            }
            let Some(first) = inputs.first() else { continue };
            let request = self.compose(Method::POST, Some(first), sender);
            let cancelled = self.cancelled_by_disconnect(first);
            let opens = first.notifies("notifications/initialized") && request.changes.is_empty();
            self.client.wants_stream |= opens && self.conn().phase == Phase::Agreed;
            match cancelled {
                Some(serial) => {
                    self.file_unsent(inputs);
                    self.disconnect(serial);
                }
                None => self.dispatch(request, inputs, sender),
            }
        }
    }

    /// Requests on separate connections overtake each other, so one that is out of the ordinary, or
    /// that later ones depend on, has the server to itself for a while.
    pub(super) fn await_turn(&mut self) -> SessionResult {
        if let Some((serial, head_start)) = self.client.ahead.take() {
            self.pump_until(self.now() + head_start, |session| {
                session.conn().http.open.get(&serial).is_none_or(|open| {
                    open.messages > 0 || open.is_standalone() && open.head.is_some()
                })
            })?;
        }
        let http = &self.judge.conn.http;
        if http.deprecated && http.message_link.is_none() {
            return self.open_deprecated();
        }
        let wants_stream = std::mem::take(&mut self.client.wants_stream);
        if wants_stream && !http.deprecated && !self.client.posts_only {
            let request = self.compose(Method::GET, None, Sender::Automatic);
            self.dispatch(request, vec![Input::bodyless("GET")], Sender::Caller);
            return self.await_turn();
        }
        Ok(())
    }

    pub(super) fn hear(&mut self, serial: u64, part: Part) {
        let had_session = self.conn().http.session_id.clone();
        self.judge.conn.http.paused = self.transport.paused();
        let heard = self.judge.heard(serial, part, std::time::Instant::now());
        let http = &self.conn().http;
        if http.session_id != had_session || http.session_deleted {
            let is_open = http.session_id.is_some() && !http.session_deleted;
            let farewell = is_open.then(|| self.compose(Method::DELETE, None, Sender::Automatic));
            self.transport.http().into_iter().for_each(|http| http.farewell = farewell.clone());
        }
        if heard.resumable {
            self.resume(serial);
        }
        heard.access_refusal.into_iter().for_each(|access_refusal| self.explain(access_refusal));
        self.deliver(Output::Http(heard.payload.as_deref()), heard.messages, heard.size);
    }

    /// Sees to it that one death or stall of a shared server is one finding.
    pub(super) fn contain_trouble(&self, verdicts: &mut Verdicts) {
        let target = &self.options.target;
        if target.endpoint.is_none()
            || verdicts.violations.iter().all(|violation| violation.symptom < Symptom::Stall)
        {
            return;
        }
        if target.starts_server() {
            target.stop_server();
        } else if target.stop_reason().is_some() {
            // Of cases that overlap, any may have been the cause.
            verdicts.violations.retain(|it| it.symptom < Symptom::Stall || self.has_company());
        } else if self.conn().catalog.marker.is_some() {
            match self.serves_others() {
                Ok(true) => {}
                Ok(false) => target.state.stop_run(
                    "the server stopped serving, and the run ended there; with its command beside \
                     --url, mcp-assay starts it again and goes on"
                        .to_owned(),
                ),
                Err(own) => target.state.stop_run(own.to_string()),
            }
        }
    }

    fn serves_others(&self) -> Result<bool, RunError> {
        let mut other =
            Self::start(self.options.clone(), self.revision(), Arc::clone(&self.conn().catalog))?;
        other.has_spoken = true;
        Ok(other.open().is_ok() && other.conn().phase == Phase::Ready && other.sync().is_ok())
    }

    fn explain(&self, access_refusal: AccessRefusal) {
        let Some(endpoint) = &self.options.target.endpoint else { return };
        let state = &self.options.target.state;
        let (status, is_total) = match access_refusal {
            AccessRefusal::Status { status, is_total } => (status, is_total),
            AccessRefusal::Shortage(why) => return state.stop_run(why),
        };
        let advice = endpoint.first.advice(status);
        let remedy = match status {
            429 | 503 => {
                "waiting did not help, so lift its rate limit for the test, or wait longer with --timeout"
            }
            _ if endpoint.first.is_empty() => {
                "run `mcp-assay login`, or pass --token-env or --header"
            }
            _ => advice.as_deref().unwrap_or("the credential may have expired, or lack a scope"),
        };
        if is_total {
            state.stop_run(format!(
                "the server kept answering with status {status}, and the run ended there; {remedy}"
            ));
        } else if self.conn().catalog.marker.is_some() {
            let note = format!("requests that got status {status} were not judged; {remedy}");
            state.advise(Credential::First, status, note);
        }
    }

    fn fetch(&mut self, method: Method, path: Option<String>) -> SessionResult {
        self.await_turn()?;
        let line = path.as_ref().map_or(method.to_string(), |path| format!("{method} {path}"));
        let request = Request { path, ..self.compose(method, None, Sender::Caller) };
        self.dispatch(request, vec![Input::bodyless(&line)], Sender::Caller);
        self.await_turn()
    }

    fn dispatch(&mut self, request: Request, inputs: Vec<Input>, sender: Sender) {
        let request = Arc::new(request);
        let (at, is_marker) = (self.now(), sender == Sender::Marker);
        let Some(sent) = self.judge.requested(&request, inputs, at, is_marker) else { return };
        if sender == Sender::Caller {
            self.client.ahead = self.head_start(&sent).map(|time| (sent.serial, time));
        }
        if let Some(http) = self.transport.http() {
            http.request(sent.serial, request, Duration::ZERO);
        }
        if sent.serial.is_multiple_of(LINGER_LIMIT) {
            let old = self.spent().take_while(|serial| serial + LINGER_LIMIT < sent.serial);
            old.collect::<Vec<_>>().into_iter().for_each(|serial| self.disconnect(serial));
        }
    }

    /// How long later requests wait for the response to this one.
    fn head_start(&self, sent: &Sent) -> Option<Duration> {
        let request = sent.input.http.as_deref()?;
        match sent.input.form {
            // Some servers hold the head of a stream back until they have an event for it.
            Form::Bodyless if request.method == Method::GET && request.path.is_none() => {
                Some(self.optional_grace())
            }
            Form::Bodyless => Some(self.patience()),
            _ if !sent.is_legal() => Some(self.grace()),
            Form::Request if sent.input.method != "initialize" => None,
            _ => Some(self.patience()),
        }
    }

    /// The request that carries `input`, with the headers that are due now.
    pub(crate) fn compose(
        &mut self,
        method: Method,
        input: Option<&Input>,
        sender: Sender,
    ) -> Request {
        let conn = &self.judge.conn;
        let mut request = Request { method, credential: conn.http.owner, ..Request::default() };
        if sender == Sender::Caller {
            request.credential = self.client.credential;
            request.changes = std::mem::take(&mut self.client.changes);
        }
        let headers = &mut request.headers;
        let accepted = match input {
            Some(_) => "application/json, text/event-stream",
            None => "text/event-stream, application/json",
        };
        headers.insert(ACCEPT, HeaderValue::from_static(accepted));
        let is_opening = input.is_some_and(|input| {
            input.method == "initialize" && (conn.phase == Phase::New || conn.revision.is_modern())
        });
        if !is_opening {
            if let Some(id) = &conn.http.session_id {
                headers.insert(http::SESSION_ID, id.clone());
            }
            if conn.revision >= Revision::V2025_06_18 {
                let version = HeaderValue::from_static(conn.revision.as_str());
                headers.insert(http::PROTOCOL_VERSION, version);
            }
        }
        if let Some(input) = input {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(http::JSON));
            request.body = Arc::clone(&input.line);
            let endpoint = self.options.target.endpoint.as_ref();
            request.path = conn.http.message_link.as_ref().and_then(|link| endpoint?.path_of(link));
            if input.stated_version().is_string() || conn.revision.is_modern() && !is_opening {
                self.mirror(input, &mut request);
            }
        }
        for HeaderChange { name, value } in request.changes.clone() {
            request.headers.remove(&name);
            value.inspect(|value| _ = set(&mut request, &name, value));
        }
        request
    }

    fn mirror(&self, input: &Input, request: &mut Request) {
        let version = input.stated_version().as_str();
        let mut whole = input.is_well_formed()
            & version.is_some_and(|version| set(request, http::PROTOCOL_VERSION, version))
            & (!input.method.is_empty() && set(request, mirror::METHOD, &input.method))
            & (input.method.is_ascii() && input.method.trim() == input.method);
        if let Some(member) = mirror::named_by(&input.method) {
            let name = input.params[member].as_str();
            whole &= name.is_some_and(|name| set(request, mirror::NAME, &mirror::encode(name)));
        }
        let called = input.name().filter(|_| input.method == "tools/call");
        if let Some(tool) = called.and_then(|name| self.conn().catalog.tools.get(name)) {
            let schema = &tool.definition["inputSchema"];
            for (name, value) in mirror::params(schema, &input.params["arguments"]) {
                let text = mirror::text(value);
                whole &= text.is_some_and(|text| set(request, &name, &mirror::encode(&text)));
            }
        }
        request.mirror_is_partial = !whole;
    }

    /// The exchange that `input` cancels, in the era where no notification does that.
    fn cancelled_by_disconnect(&self, input: &Input) -> Option<u64> {
        let cancels = input.notifies("notifications/cancelled");
        let id = cancels.then(|| Id::from_json(&input.params["requestId"].to_string()))?;
        let sent = self.conn().ledger.waiting(&id)?;
        (self.revision().is_modern() || sent.input.stated_version().is_string())
            .then_some(sent.serial)
    }

    /// Tells the judge of something that the server sees only as a closed connection.
    fn file_unsent(&mut self, inputs: Vec<Input>) {
        let request = Arc::new(Request { method: Method::POST, ..Request::default() });
        let filed = self.judge.requested(&request, inputs, self.now(), false);
        filed.inspect(|sent| self.judge.disconnected(sent.serial));
    }

    /// In the legacy era the request lives on, and its stream is resumed if it can be.
    fn break_connection(&mut self) -> SessionResult {
        let awaited = |open: &&Exchange| open.awaits_reply(&self.conn().ledger);
        let latest = self.conn().http.open.values().rfind(awaited).ok_or(SessionError::Refused)?;
        let serial = latest.sent.serial;
        let begun = |session: &Self| {
            session.conn().http.open.get(&serial).is_none_or(|open| open.events > 0)
        };
        self.pump_until(self.now() + STREAM_START + self.options.timeouts.round_trip(), begun)?;
        self.file_unsent(vec![Input::bodyless(&HttpStep::Disconnect.to_string())]);
        // A server may replay what was missed, and need not.
        self.judge.abandoned(serial);
        let open = self.conn().http.open.get(&serial);
        if open.is_some_and(|open| open.last_event_id.is_some()) && !self.revision().is_modern() {
            self.transport.http().into_iter().for_each(|http| http.disconnect(serial));
            self.resume(serial);
        } else {
            self.disconnect(serial);
        }
        Ok(())
    }

    fn resume(&mut self, serial: u64) {
        let mut request = self.compose(Method::GET, None, Sender::Automatic);
        let Some(open) = self.judge.conn.http.open.get_mut(&serial) else { return };
        set(&mut request, http::LAST_EVENT_ID, open.last_event_id.as_deref().unwrap_or_default());
        open.request = Arc::new(request);
        let delay = open.retry.unwrap_or(USUAL_RETRY).max(SHORTEST_RETRY);
        if let Some(http) = self.transport.http() {
            http.request(serial, Arc::clone(&open.request), delay);
        }
    }

    pub(crate) fn disconnect(&mut self, serial: u64) {
        self.judge.disconnected(serial);
        self.transport.http().into_iter().for_each(|http| http.disconnect(serial));
    }

    /// The exchanges that are open although nothing more is due on them, oldest first.
    fn spent(&self) -> impl Iterator<Item = u64> {
        let conn = self.conn();
        let open = conn.http.open.values();
        open.filter(|open| !open.is_standalone() && !open.awaits_reply(&conn.ledger))
            .map(|open| open.sent.serial)
    }

    /// Opens the one stream of the HTTP+SSE transport, which says where messages go.
    fn open_deprecated(&mut self) -> SessionResult {
        let request = self.compose(Method::GET, None, Sender::Automatic);
        self.dispatch(request, vec![Input::bodyless("GET")], Sender::Automatic);
        self.pump_until(self.now() + self.patience(), |session| {
            session.conn().http.message_link.is_some() || session.conn().http.open.is_empty()
        })?;
        let link = self.conn().http.message_link.as_ref();
        if link.and_then(|link| self.options.target.endpoint.as_ref()?.path_of(link)).is_none() {
            let how = "named no endpoint of its own origin on its event stream";
            self.judge.ended(how);
            self.ending = Some(how.to_owned());
            return Err(SessionError::Over);
        }
        Ok(())
    }
}

/// Says whether a header can have this name and value.
fn set(request: &mut Request, name: &str, value: &str) -> bool {
    let field = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    field.map(|(name, value)| request.headers.insert(name, value)).is_some()
}
