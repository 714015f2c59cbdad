//! What the judge knows of one connection.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mcp_assay_wire::Id;
use serde_json::Value;

use super::exchanges::Exchanges;
use super::ledger::Ledger;
use super::tree::PlantedTree;
use super::{Catalog, Declarations, Exception, Form, Input, Message, Rule, Sent, Tool};
use crate::Revision;
use crate::spec::TransportKind;
use crate::spec::protocol::meta;
use crate::text::secrets::{Credential, SecretCanary};

/// The most unanswered requests of the server that are remembered.
const QUESTION_LIMIT: usize = 1024;

#[derive(Debug)]
pub(crate) struct Connection {
    /// The revision in force: the one asked for, until `initialize` agrees on another.
    pub revision: Revision,
    pub transport: TransportKind,
    pub catalog: Arc<Catalog>,
    pub declarations: Arc<Declarations>,
    pub opened_at: Instant,
    /// When the latest line or part of a response came. Rules read no clock.
    pub heard_at: Instant,
    pub phase: Phase,
    pub ledger: Ledger,
    pub http: Exchanges,
    /// The methods of the server's unanswered requests, by id.
    pub questions: HashMap<Id, String>,
    pub asked_for_roots: bool,
    /// Whether the client has left a call that may still be trying to connect.
    pub has_left_work: bool,
    /// The exception behind the latest reply, if the agent has told of one.
    pub thrown: Option<Arc<Exception>>,
    /// Set once the tree has been planted.
    pub tree: Option<Arc<PlantedTree>>,
    /// Whether the process is inside the sandbox.
    pub is_confined: bool,
    /// What it was given there in place of inherited secrets.
    pub canaries: Arc<[SecretCanary]>,
    /// Those and the secrets that the user has set, none of which a reply may hold.
    pub credentials: Vec<Credential>,
    /// What `initialize` declared.
    declared: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    New,
    /// `initialize` has been answered, and `notifications/initialized` is due.
    Agreed,
    Ready,
    InputClosed,
    /// The server is gone, or serves no more.
    Over,
}

impl Connection {
    pub(super) fn new(
        revision: Revision,
        transport: TransportKind,
        catalog: Arc<Catalog>,
        at: Instant,
    ) -> Self {
        Self {
            revision,
            transport,
            catalog,
            declarations: Arc::default(),
            opened_at: at,
            heard_at: at,
            phase: if revision.is_modern() { Phase::Ready } else { Phase::New },
            ledger: Ledger::default(),
            http: Exchanges::default(),
            questions: HashMap::new(),
            asked_for_roots: false,
            has_left_work: false,
            thrown: None,
            tree: None,
            is_confined: false,
            canaries: Arc::default(),
            credentials: Vec::new(),
            declared: Value::Null,
        }
    }

    /// The client's capabilities for `input`: its own in the modern era, else the connection's.
    pub(crate) fn client_capabilities<'a>(&'a self, input: Option<&'a Input>) -> &'a Value {
        match input {
            Some(input) if self.revision.is_modern() => &input.meta()[meta::CLIENT_CAPABILITIES],
            _ => &self.declared,
        }
    }

    /// The listed tool that `input` calls.
    pub(crate) fn called(&self, input: &Input) -> Option<&Tool> {
        self.catalog.tools.get(input.tool()?)
    }

    /// How long the server has taken since `start`, less the time that the client held requests back.
    pub(crate) fn time_since(&self, start: Instant) -> Duration {
        self.heard_at.saturating_duration_since(start).saturating_sub(self.http.paused)
    }

    pub(super) fn is_bound_by(&self, rule: &Rule) -> bool {
        rule.covers(self.revision) && rule.transport.is_none_or(|only| only == self.transport)
    }

    pub(super) fn note_sent(&mut self, sent: &Sent) {
        let input = &sent.input;
        if input.requests("initialize") && self.phase == Phase::New {
            self.declared = input.params["capabilities"].clone();
        } else if input.notifies("notifications/initialized") {
            self.phase = self.phase.max(Phase::Ready);
        } else if let (Form::Response, Some(id)) = (input.form, &input.id) {
            self.questions.remove(id);
        }
    }

    pub(super) fn note_question(&mut self, id: &Id, method: &str) {
        self.asked_for_roots |= method == "roots/list";
        if self.questions.len() < QUESTION_LIMIT {
            self.questions.insert(id.clone(), method.to_owned());
        }
    }

    pub(super) fn note_reply(&mut self, sent: &Sent, reply: &Message) {
        self.asked_for_roots |= reply.input_requests().any(|it| it["method"] == "roots/list");
        let Some(result) = reply.result() else { return };
        let is_handshake = sent.input.method == "initialize" && !self.revision.is_modern();
        if is_handshake {
            self.phase = self.phase.max(Phase::Agreed);
        }
        if !sent.is_legal() {
            return;
        }
        if is_handshake {
            let agreed = result["protocolVersion"].as_str().and_then(|text| text.parse().ok());
            self.revision =
                agreed.filter(|agreed: &Revision| !agreed.is_modern()).unwrap_or(self.revision);
        }
        Catalog::learn(&mut self.catalog, &sent.input, result, self.revision);
    }
}
