//! Which version a server offers in place of one that it does not have.

use crate::rules::prelude::*;
use crate::spec::protocol::is_impossible_version;

pub(super) static GROUP: Group = Group::passive::<Fallback>(&[&NEWEST_OFFER]);

pub(super) static NEWEST_OFFER: Rule = Rule {
    id: "lifecycle/newest-offer",
    level: Level::Should,
    section: &[(Revision::OLDEST, "basic/lifecycle#version-negotiation")],
    summary: "When a client asks for an unsupported version, the server offers the newest one that it supports.",
    fix: "Fall back on the newest supported version, or a newer client gets an old one.",
    ..Rule::LEGACY
};

#[derive(Default)]
struct Fallback {
    /// A revision that earlier connections were served in.
    spoken: Option<Revision>,
}

impl Observer for Fallback {
    fn sent(&mut self, sent: &Arc<Sent>, conn: &Connection) {
        if sent.input.method == "initialize" && conn.catalog.marker.is_some() {
            self.spoken.get_or_insert(conn.revision);
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        if let Some(spoken) = self.spoken.filter(|_| sent.input.method == "initialize")
            && sent.input.params["protocolVersion"].as_str().is_some_and(is_impossible_version)
            && let Some(offered) = reply.value["result"]["protocolVersion"].as_str()
            && let Ok(offered) = offered.parse::<Revision>()
        {
            verdicts.require(&NEWEST_OFFER, offered >= spoken, || {
                format!("the server offered {offered}, though it speaks {spoken}")
            });
        }
    }
}
