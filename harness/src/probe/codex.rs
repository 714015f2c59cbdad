//! Talks to a server as Codex does.

use std::time::Duration;

use mcp_assay_wire::Id;
use serde_json::{Map, Value, json};

use crate::Revision;
use crate::hosts::Listing;
use crate::hosts::codex::approval::Policy;
use crate::hosts::codex::requests::{self, Asked, Treatment};
use crate::hosts::codex::result::error_cause;
use crate::hosts::codex::{HOST, VERSION};
use crate::judge::Message;
use crate::session::{Profile, Question, Session, SessionError, SessionResult, request_id, retry};
use crate::spec::TransportKind;
use crate::spec::client::response_with;
use crate::spec::protocol::{QUESTIONS, TOOLS, meta};

pub(crate) const NAME: &str = "codex-mcp-client";
/// The only revision that Codex offers in `initialize`.
pub(crate) const LEGACY: Revision = Revision::V2025_06_18;
/// The most requests that one call gets.
const MOST_ROUNDS: usize = 10;
/// Codex sets no limit on a legacy call's questions; this one only ends a loop.
const MOST_QUESTIONS: usize = 100;
const THREAD: &str = "00000000-0000-7000-8000-000000000001";
const TURN: &str = "00000000-0000-7000-8000-000000000002";

pub(crate) struct Client<'a> {
    pub(crate) session: &'a mut Session,
    requests: u64,
    /// During the current call.
    asked: Vec<Asked>,
}

pub(crate) struct Call {
    pub(crate) asked: Vec<Asked>,
    /// The server's last reply, or the cause that Codex gives for ending the call without one.
    pub(crate) ending: Result<Message, String>,
}

impl<'a> Client<'a> {
    /// Starts the server afresh, and opens the connection in the session's revision.
    pub(crate) fn connect(session: &'a mut Session) -> SessionResult<Self> {
        session.restart_as(Profile::Host(&HOST))?;
        let mut client = Self { session, requests: 0, asked: Vec::new() };
        if client.session.revision().is_modern() {
            client.result("server/discover", json!({}))?;
            return Ok(client);
        }
        let target = &client.session.options().target;
        let falls_back = target.codex.discovers(target.transport(), &target.env)
            && !client.session.conn().catalog.dual_era;
        if falls_back && target.transport() == TransportKind::Stdio {
            let id = client.session.begin("server/discover", json!({"_meta": modern_meta()}));
            // Codex waits ten seconds for an answer, which the harness only counts.
            let _ = client.session.expect(client.session.grace() * 2, |it| it.replies_to(&id));
            match client.shake_hands() {
                Err(SessionError::Over) => client.session.restart_as(Profile::Host(&HOST))?,
                outcome => return outcome.map(|()| client),
            }
        }
        client.shake_hands().map(|()| client)
    }

    pub(crate) fn list(&mut self) -> SessionResult<Listing> {
        let target = &self.session.options().target;
        let listing =
            Listing::new(target.name.as_deref(), &target.codex, &self.session.conn().catalog);
        listing.read(|params| self.result(TOOLS.method, params))
    }

    /// The user accepts every form that Codex shows, and follows no link.
    pub(crate) fn call(
        &mut self,
        tool: &str,
        arguments: &Value,
        policy: Policy,
    ) -> SessionResult<Call> {
        let params = json!({"name": tool, "arguments": arguments, "_meta": self.call_meta()});
        self.asked.clear();
        let ending = if self.session.revision().is_modern() {
            self.call_in_rounds(&params, policy)?
        } else {
            Ok(self.call_answering(&params, policy)?)
        };
        Ok(Call { asked: std::mem::take(&mut self.asked), ending })
    }

    fn call_in_rounds(
        &mut self,
        first: &Value,
        policy: Policy,
    ) -> SessionResult<Result<Message, String>> {
        let mut params = first.clone();
        let mut pause = Duration::from_millis(50);
        for _ in 0..MOST_ROUNDS {
            let reply = self.request("tools/call", params)?;
            let Some(required) = reply.input_required() else { return Ok(Ok(reply)) };
            let mut responses = Map::new();
            for (key, request) in required["inputRequests"].as_object().into_iter().flatten() {
                match self.answer(request, first, policy) {
                    ("error", error) => return Ok(Err(error_cause(&error))),
                    (_, result) => responses.insert(key.clone(), result),
                };
            }
            if responses.is_empty() {
                self.session.pause(pause)?;
                pause = Duration::from_millis(250).min(pause * 2);
            }
            params = retry(first, required, responses.into());
        }
        Ok(Err(format!("input_required did not complete within {MOST_ROUNDS} MRTR rounds")))
    }

    fn call_answering(&mut self, params: &Value, policy: Policy) -> SessionResult<Message> {
        self.session.answer_by_hand(QUESTIONS.map(str::to_owned).into());
        let id = self.begin("tools/call", params.clone());
        while self.asked.len() < MOST_QUESTIONS {
            let wanted =
                |message: &Message| request_id(message).is_some() || message.replies_to(&id);
            let message = self.session.expect(self.session.patience(), wanted)?;
            let Some(question_id) = request_id(&message) else { return Ok(message) };
            let (member, body) = self.answer(&message.value, params, policy);
            self.session.send(&response_with(question_id, member, &body));
        }
        Err(SessionError::Unanswered)
    }

    /// Notes the request, and gives the member of the response with its value.
    fn answer(&mut self, request: &Value, call: &Value, policy: Policy) -> (&'static str, Value) {
        let (method, params) = (request["method"].as_str().unwrap_or_default(), &request["params"]);
        let is_modern = self.session.revision().is_modern();
        let usual = || self.session.default_answer(&Question { method, params }, call).into();
        let (member, body, obstacle) = match requests::treat(request, is_modern, policy) {
            Treatment::Shown => ("result", usual(), None),
            Treatment::Answered(result) => ("result", result, None),
            Treatment::Cancelled(why) => ("result", json!({"action": "cancel"}), Some(why)),
            Treatment::Refused { code, message, why } => {
                ("error", json!({"code": code, "message": message}), Some(why))
            }
        };
        let (method, params) = (method.to_owned(), params.clone());
        self.asked.push(Asked { method, params, answer: json!({member: body}), obstacle });
        (member, body)
    }

    fn shake_hands(&mut self) -> SessionResult {
        let params = json!({
            "protocolVersion": self.session.revision(),
            "capabilities": capabilities(),
            "clientInfo": client_info(),
        });
        self.result("initialize", params)?;
        self.session.notify("notifications/initialized", Value::Null);
        Ok(())
    }

    fn result(&mut self, method: &str, params: Value) -> SessionResult<Value> {
        self.request(method, params)?.result().cloned().ok_or(SessionError::Refused)
    }

    /// Waits without the markers that the harness otherwise sends.
    fn request(&mut self, method: &str, params: Value) -> SessionResult<Message> {
        let id = self.begin(method, params);
        self.session.expect(self.session.patience(), |it| it.replies_to(&id))
    }

    fn begin(&mut self, method: &str, mut params: Value) -> Id {
        if self.session.revision().is_modern() {
            for (key, value) in modern_meta() {
                params["_meta"][key] = value;
            }
        }
        if method.starts_with("tools/") {
            params["_meta"]["progressToken"] = self.requests.into();
            self.requests += 1;
        }
        self.session.begin(method, params)
    }

    fn call_meta(&self) -> Value {
        json!({
            "callId": format!("call_{}", self.requests),
            "itemId": format!("fc_{}", self.requests),
            "threadId": THREAD,
            "sessionId": THREAD,
            "windowId": format!("{THREAD}:0"),
            "x-codex-turn-metadata": {
                "session_id": THREAD,
                "thread_id": THREAD,
                "turn_id": TURN,
                "model": "mcp-assay",
                "reasoning_effort": "medium",
                "turn_started_at_unix_ms": 0,
                "sandbox": "seccomp",
                "sandbox_mode": "read-only",
                "auto_review_enabled": false,
                "node_repl_auto_review_required": false,
                "node_repl_disabled": false,
                "codex_version": VERSION,
            },
        })
    }
}

fn modern_meta() -> Map<String, Value> {
    let members = [
        (meta::PROTOCOL_VERSION, Revision::MODERN.as_str().into()),
        (meta::CLIENT_CAPABILITIES, capabilities()),
        (meta::CLIENT_INFO, client_info()),
    ];
    members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

fn capabilities() -> Value {
    json!({"elicitation": {"form": {}, "url": {}}})
}

fn client_info() -> Value {
    json!({"name": NAME, "title": "Codex", "version": VERSION})
}
