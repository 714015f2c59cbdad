//! What the judge knows of one connection.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mcp_assay_wire::Id;
use serde_json::Value;

use super::exchanges::Exchanges;
use super::ledger::Ledger;
use super::{Catalog, Form, Input, Message, Sent};
use crate::Revision;
use crate::connect::transport::TransportKind;
use crate::connect::workspace::Canaries;
use crate::judge::Rule;
use crate::probe::config::Config;
use crate::spec::protocol::meta;

/// The most unanswered requests of the server that are remembered.
const QUESTION_LIMIT: usize = 1024;

#[derive(Debug)]
pub(crate) struct Connection {
    /// The revision in force: the one asked for, until `initialize` agrees on another.
    pub revision: Revision,
    pub transport: TransportKind,
    pub catalog: Arc<Catalog>,
    /// What the user has declared of the server.
    pub config: Arc<Config>,
    pub phase: Phase,
    pub ledger: Ledger,
    pub http: Exchanges,
    /// The methods of the server's unanswered requests, by id.
    pub questions: HashMap<Id, String>,
    pub asked_for_roots: bool,
    /// Set once the tree has been planted.
    pub site: Option<Arc<Site>>,
    /// What `initialize` declared.
    declared: Value,
}

/// The planted tree, and what the user has said of the server's boundaries in it.
#[derive(Debug)]
pub(crate) struct Site {
    pub workspace: String,
    pub canaries: Canaries,
    /// Why the tree has no links, if it has none.
    pub no_links: Option<String>,
    /// Whether the server was started so as to stay inside the workspace.
    pub is_claimed: bool,
    /// The root argument of each tool for which `assay.toml` names one.
    pub roots: BTreeMap<String, String>,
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
    pub(super) fn new(revision: Revision, transport: TransportKind, catalog: Arc<Catalog>) -> Self {
        Self {
            revision,
            transport,
            catalog,
            config: Arc::default(),
            phase: if revision.is_modern() { Phase::Ready } else { Phase::New },
            ledger: Ledger::default(),
            http: Exchanges::default(),
            questions: HashMap::new(),
            asked_for_roots: false,
            site: None,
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
        let asked = reply.input_required().and_then(|asked| asked["inputRequests"].as_object());
        self.asked_for_roots |=
            asked.is_some_and(|asked| asked.values().any(|it| it["method"] == "roots/list"));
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
