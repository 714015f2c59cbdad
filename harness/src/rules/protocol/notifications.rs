//! Which notifications a server may send at all. Progress and log messages have rules of their own.

use crate::rules::prelude::*;
use crate::spec::protocol::ChangeKind;

pub(crate) static GROUPS: &[Group] =
    &[Group::passive::<Notifications>(&[&IN_REVISION, &SHAPE, &DECLARED, &CANCELLED])];

const NEGOTIATED: Section = &[
    (Revision::OLDEST, "basic/lifecycle#operation"),
    (Revision::MODERN, "basic/versioning#protocol-version-negotiation"),
];

static IN_REVISION: Rule = Rule {
    id: "notifications/in-revision",
    must_since: V2025_06_18,
    section: NEGOTIATED,
    summary: "The server sends no notification that belongs to another revision or that only clients send. From 2026-07-28 this is a warning, since nothing forbids it.",
    fix: "Send the notification only in revisions that let servers send it.",
    needs: Needs::BehaviourInCall("sent a notification"),
    ..Rule::ANY
};

static SHAPE: Rule = Rule {
    id: "notifications/shape",
    section: &[(Revision::OLDEST, "basic#notifications")],
    summary: "A notification about a change, a cancellation or a subscription has the members that its method requires.",
    fix: "Correct the member that the finding names; `notifications/resources/updated` needs a `uri`.",
    needs: Needs::BehaviourInCall("sent such a notification"),
    ..Rule::ANY
};

static DECLARED: Rule = Rule {
    id: "notifications/declared",
    must_since: V2025_06_18,
    section: NEGOTIATED,
    summary: "Change notifications are sent only for a declared capability. If only its `listChanged` or `subscribe` flag is missing, that is a warning.",
    fix: "Declare the capability with the flag set to `true`; without it, clients do not listen.",
    needs: Needs::BehaviourInCall("announced a change"),
    ..Rule::ANY
};

static CANCELLED: Rule = Rule {
    id: "notifications/cancelled",
    section: super::cancel::SECTION,
    summary: "The server cancels only a request of its own or, from 2026-07-28, a subscription.",
    fix: "End a client's request with an error, and do not echo its cancellation.",
    needs: Needs::Behaviour("cancelled anything"),
    ..Rule::ANY
};

const OF_CLIENTS: [&str; 2] = ["notifications/initialized", "notifications/roots/list_changed"];
const JUDGED_ELSEWHERE: [&str; 3] =
    ["notifications/progress", "notifications/message", "notifications/tasks/status"];

/// The most ids remembered. Past it, an unknown id may be a forgotten one.
const MEMORY: usize = 4096;

#[derive(Default)]
struct Notifications {
    /// What the server may cancel: its own requests, or the client's subscriptions.
    cancellable: HashSet<Id>,
    /// After a handshake, a server of both eras may speak either on a modern connection.
    mixes_eras: bool,
}

impl Observer for Notifications {
    fn sent(&mut self, sent: &Arc<Sent>, conn: &Connection) {
        match sent.input.method.as_str() {
            "initialize" => self.mixes_eras = conn.revision.is_modern(),
            "subscriptions/listen" => self.remember(sent.input.id.as_ref()),
            _ => {}
        }
    }

    fn requested(&mut self, call: &Call<'_>, _: &Connection, _: &mut Verdicts) {
        self.remember(call.message.id.as_ref());
    }

    fn notified(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let method = call.method;
        if self.mixes_eras {
            return;
        }
        let params = call.stated_params();
        let Some(mismatches) = shape::notification(conn.revision, method, params) else {
            // A method that no revision has is the server's own, which is allowed.
            let is_defined = |revision| shape::notification(revision, method, None).is_some();
            if OF_CLIENTS.contains(&method) || Revision::ALL.into_iter().any(is_defined) {
                let fault = format!("a server does not send `{method}` in {}", conn.revision);
                verdicts.broke(&IN_REVISION, fault).fails_if(!conn.revision.is_modern());
            }
            return;
        };
        verdicts.held(&IN_REVISION);
        if JUDGED_ELSEWHERE.contains(&method) {
            return;
        }
        shaped::judge(&SHAPE, &format!("`{method}`"), &mismatches, verdicts);
        if let Some(change) = ChangeKind::announced_by(method) {
            judge_declared(change, conn, verdicts);
        } else if method == "notifications/cancelled"
            && let Some(id) = call.params().get("requestId").filter(|_| mismatches.is_empty())
        {
            let is_known = self.cancellable.contains(&id_of(id));
            verdicts.require(&CANCELLED, is_known || self.cancellable.len() >= MEMORY, || {
                let own =
                    if conn.revision.is_modern() { "a subscription" } else { "its own request" };
                format!("the server cancelled {}, which is not {own}", brief(id))
            });
        }
    }
}

impl Notifications {
    fn remember(&mut self, id: Option<&Id>) {
        if self.cancellable.len() < MEMORY {
            self.cancellable.extend(id.cloned());
        }
    }
}

fn judge_declared(change: &ChangeKind, conn: &Connection, verdicts: &mut Verdicts) {
    let ChangeKind { notification, list, flag, .. } = change;
    if change.is_declared(&conn.catalog.capabilities) {
        verdicts.held(&DECLARED);
    } else if conn.catalog.capabilities.is_object() {
        let capability = list.capability;
        let fault = format!("`{notification}` came, and `{capability}.{flag}` is not declared");
        verdicts.broke(&DECLARED, fault).fails_if(!conn.catalog.declares(capability));
    }
}
