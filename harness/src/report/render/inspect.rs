//! What `inspect` shows on a terminal.

use anstyle::Style;
use serde_json::Value;

use super::parts::{PLAIN, Page, server_label};
use crate::hosts::codex::approval::{Decision, Mode, Policy};
use crate::hosts::codex::auth::{Auth, Status};
use crate::hosts::codex::catalogue::{Approval, ToolStatus};
use crate::hosts::codex::result::Item;
use crate::report::finding::{BOLD, LABEL, style_of};
use crate::report::inspect::{
    Authentication, Exchange, HostView, InCodex, Inspection, Server, Snapshot, SnapshotChange,
    capability_names,
};
use crate::report::{self, Outcome};
use crate::spec::protocol::List;
use crate::text::cut;

const WARNING: Style = style_of(Outcome::Warn);
const HARM: Style = style_of(Outcome::Fail);
/// How much of a description is shown. `--format json` has all of it.
const SUMMARY_LENGTH: usize = 100;

pub(super) fn render(inspection: &Inspection) -> String {
    let mut page = Page::default();
    match inspection {
        Inspection::Snapshot(snapshot) => page.snapshot(snapshot),
        Inspection::Comparison { changes, .. } => page.changes(changes),
        Inspection::Exchange(exchange) => page.exchange(exchange),
    }
    page.0
}

impl Page {
    fn snapshot(&mut self, snapshot: &Snapshot) {
        snapshot.servers.iter().for_each(|server| self.server(server));
        if !snapshot.shared_names.is_empty() {
            self.heading("Tool names that several servers use");
        }
        for (name, servers) in &snapshot.shared_names {
            self.line(1, PLAIN, &format!("{name}: {}", servers.join(", ")));
        }
    }

    fn changes(&mut self, changes: &[SnapshotChange]) {
        for SnapshotChange { breaking, server, subject, message } in changes {
            let (style, label) = if *breaking { (HARM, "breaking") } else { (LABEL, "harmless") };
            self.row(0, style, label, &format!("{server}: {subject}: {message}"));
        }
        let breaking = changes.iter().filter(|change| change.breaking).count();
        self.line(0, BOLD, &format!("{breaking} breaking, {} harmless", changes.len() - breaking));
    }

    fn exchange(&mut self, exchange: &Exchange) {
        for asked in &exchange.asked {
            self.row(0, LABEL, "asked", &format!("{} {}", asked.method, asked.params));
            asked.obstacle.iter().for_each(|why| self.row(0, WARNING, "not shown", why));
            self.row(0, LABEL, "answered", &asked.answer.to_string());
        }
        match (&exchange.codex, &exchange.result, &exchange.error) {
            (Some(codex), ..) => self.delivery(codex, exchange),
            (_, Some(body), _) | (_, _, Some(body)) => self.block(0, &format!("{body:#}")),
            _ => self.line(0, HARM, "the reply has neither a result nor an error"),
        }
    }

    fn server(&mut self, server: &Server) {
        self.heading(&server.name);
        self.row(1, LABEL, "server", &server_label(&report::Server::from_info(&server.info)));
        self.row(1, LABEL, "revisions", &server.revisions.join(", "));
        let capabilities = Vec::from_iter(capability_names(&server.capabilities));
        self.row(1, LABEL, "declares", &capabilities.join(", "));
        let authentication = match server.authentication {
            Authentication::NotApplicable => "none on stdio",
            Authentication::Open => "not required",
            Authentication::Accepted => "required, and the credentials were accepted",
            Authentication::Required => "required, and no credentials were accepted",
        };
        self.row(1, LABEL, "auth", authentication);
        server.instructions.iter().for_each(|text| self.row(1, LABEL, "says", &summary(text)));
        for (list, entries) in server.lists().filter(|(_, entries)| !entries.is_empty()) {
            self.heading(&format!("{}s ({})", list.noun(), entries.len()));
            entries.iter().for_each(|entry| self.entry(list, entry));
        }
        server.host.iter().for_each(|view| self.host(view));
    }

    fn entry(&mut self, list: &List, entry: &Value) {
        let required = entry["inputSchema"]["required"].as_array();
        let properties = entry["inputSchema"]["properties"].as_object().into_iter().flatten();
        let properties = properties.map(|(name, _)| {
            (name.as_str(), required.is_some_and(|all| all.iter().any(|one| one == name)))
        });
        let arguments = entry["arguments"].as_array().into_iter().flatten();
        let arguments =
            arguments.filter_map(|one| Some((one["name"].as_str()?, one["required"] == true)));
        let parameters: Vec<_> = (properties.chain(arguments))
            .map(|(name, is_required)| format!("{name}{}", if is_required { "" } else { "?" }))
            .collect();
        let mut signature = entry[list.key].as_str().unwrap_or_default().to_owned();
        if list.key == "name" {
            signature += &format!("({})", parameters.join(", "));
        }
        self.line(1, LABEL, &signature);
        entry["description"].as_str().iter().for_each(|text| self.line(2, PLAIN, &summary(text)));
    }

    fn auth(&mut self, auth: &Auth) {
        let status = match auth.status {
            Status::Unsupported => "unsupported, since the server has no OAuth metadata",
            Status::BearerToken => "bearer token",
            Status::NotLoggedIn => "not logged in, until `codex mcp login`",
            Status::Unknown => "unknown, and `codex mcp login` fails",
        };
        self.row(1, LABEL, "auth", status);
        auth.cause.iter().for_each(|cause| self.row(1, WARNING, "cause", cause));
        if auth.status == Status::NotLoggedIn {
            let scopes = match auth.scopes.join(" ") {
                scopes if scopes.is_empty() => "none".to_owned(),
                scopes if auth.configured => format!("{scopes} (configured)"),
                scopes => format!("{scopes} (discovered)"),
            };
            self.row(1, LABEL, "scopes", &scopes);
        }
    }

    fn host(&mut self, view: &HostView) {
        self.heading(&format!("In {} ({}: {})", view.name, view.version, view.evidence));
        view.auth.iter().for_each(|auth| self.auth(auth));
        for tool in view.tools.iter().flatten() {
            self.line(1, LABEL, &tool.tool);
            match &tool.status {
                ToolStatus::Hidden { reason } => self.row(2, PLAIN, "hidden", reason),
                ToolStatus::Dropped { reason } => self.row(2, HARM, "dropped", reason),
                ToolStatus::Offered(catalog) => {
                    self.row(2, PLAIN, "name", &catalog.name.flat());
                    self.row(2, PLAIN, "schema", &catalog.parameters.to_string());
                    for loss in &catalog.losses {
                        let style = if loss.misleads { WARNING } else { PLAIN };
                        self.row(2, style, "lost", &loss.to_string());
                    }
                    self.approval(&catalog.approval);
                }
            }
        }
        for objection in &view.objections {
            let mut lines = objection.message.lines();
            self.row(1, WARNING, "objection", lines.next().unwrap_or_default());
            lines.for_each(|line| self.row(1, PLAIN, "", line));
        }
        if view.objections.is_empty() {
            self.line(1, PLAIN, "no objections");
        }
    }

    fn approval(&mut self, approval: &Approval) {
        let Approval { mode, policy, decision, all } = approval;
        let configured =
            format!("{} under {} and {}", verdict(*decision), word(mode), word(policy));
        self.row(2, PLAIN, "approval", &configured);
        for policy in Policy::ALL {
            let cells =
                Mode::ALL.map(|mode| format!("{} {:<11}", word(&mode), word(&all[&policy][&mode])));
            self.row(2, PLAIN, "", format!("{:<18} {}", word(&policy), cells.join(" ")).trim_end());
        }
    }

    fn delivery(&mut self, codex: &InCodex, exchange: &Exchange) {
        let called =
            format!("{} in {}, which {}", codex.name, exchange.revision, verdict(codex.approval));
        self.row(0, LABEL, "called", &called);
        codex.delivery.notes.iter().for_each(|note| self.row(0, WARNING, "note", note));
        self.heading("A model that calls it directly reads");
        for item in &codex.delivery.direct {
            match item {
                Item::Text(text) => self.block(1, text),
                Item::Image(kind) | Item::Audio(kind) => self.line(1, LABEL, &format!("[{kind}]")),
            }
        }
        self.heading("A script in code mode gets");
        self.block(1, &format!("{:#}", codex.delivery.code_mode));
    }
}

fn summary(text: &str) -> String {
    cut(text.trim().lines().next().unwrap_or_default(), SUMMARY_LENGTH)
}

fn verdict(decision: Decision) -> &'static str {
    match decision {
        Decision::Runs => "runs unasked",
        Decision::AsksOnce => "asks first, and can remember the answer",
        Decision::AsksAlways => "asks every time",
        Decision::Denied => "is denied",
    }
}

/// The word that stands for a value in JSON and in Codex's configuration.
fn word(value: &impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}
