//! The tools that Codex offers the model, given what its servers list.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;
use serde_json::Value;

use super::approval::{self, Decision, Mode, Policy};
use super::fields::FieldType::{self, *};
use super::fields::{ICONS, META, read};
use super::losses::{self, Loss};
use super::names::{self, Name};
use super::schema;
use crate::hosts::{Harm, Listing, Objection};
use crate::text::brief;

const MOST_PAGES: usize = 100;
const MOST_TOOLS: usize = 2_048;
const LONGEST_CURSOR: usize = 64 * 1024;
const TOOL: FieldType = Record(&[
    ("name", Text),
    ("title?", Text),
    ("description?", Text),
    ("inputSchema", Object),
    ("outputSchema?", Object),
    ("annotations?", HINTS),
    ICONS,
    META,
]);
const HINTS: FieldType = Record(&[
    ("title?", Text),
    ("readOnlyHint?", Flag),
    ("destructiveHint?", Flag),
    ("idempotentHint?", Flag),
    ("openWorldHint?", Flag),
]);

#[derive(Debug)]
pub(crate) struct ServerView {
    /// Why Codex offers none of the server's tools.
    pub(crate) refused: Option<Objection>,
    pub(crate) tools: Vec<ToolView>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ToolView {
    pub(crate) tool: String,
    #[serde(flatten)]
    pub(crate) status: ToolStatus,
}

#[derive(Debug, Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub(crate) enum ToolStatus {
    Offered(Box<Exposure>),
    /// On purpose, by the user's configuration or the tool's own metadata.
    Hidden {
        reason: String,
    },
    Dropped {
        reason: String,
    },
}

#[derive(Debug, Serialize)]
pub(crate) struct Exposure {
    #[serde(flatten)]
    pub(crate) name: Name,
    pub(crate) parameters: Value,
    pub(crate) losses: Vec<Loss>,
    /// The size of the schema, if Codex simplified it for that.
    pub(crate) oversize: Option<usize>,
    pub(crate) approval: Approval,
}

#[derive(Debug, Serialize)]
pub(crate) struct Approval {
    /// As configured.
    pub(crate) mode: Mode,
    pub(crate) policy: Policy,
    pub(crate) decision: Decision,
    pub(crate) all: BTreeMap<Policy, BTreeMap<Mode, Decision>>,
}

/// One view for each listing, in order.
pub(crate) fn view(listings: &[Listing]) -> Vec<ServerView> {
    let refusals: Vec<_> = listings.iter().map(refusal).collect();
    let mut named = BTreeSet::new();
    for (listing, _) in listings.iter().zip(&refusals).filter(|(_, refusal)| refusal.is_none()) {
        let enabled = listing.named().filter(|(name, _)| listing.codex.filters_out(name).is_none());
        named.extend(enabled.map(|(name, _)| (listing.server.as_str(), name)));
    }
    let names = names::assign(&named);

    let server_view = |(listing, refused): (&Listing, Option<Objection>)| {
        let mut seen = HashSet::new();
        let tools = listing.named().filter(|_| refused.is_none()).map(|(tool, definition)| {
            let status = match names.get(&(listing.server.as_str(), tool)) {
                Some(name) if seen.insert(tool) => status(listing, tool, definition, name),
                Some(_) => {
                    ToolStatus::Dropped { reason: "an earlier tool has the same name".into() }
                }
                None => {
                    let key = listing.codex.filters_out(tool).unwrap_or_default();
                    ToolStatus::Hidden { reason: format!("`{key}` leaves it out") }
                }
            };
            ToolView { tool: tool.into(), status }
        });
        ServerView { tools: tools.collect(), refused }
    };
    listings.iter().zip(refusals).map(server_view).collect()
}

fn refusal(listing: &Listing) -> Option<Objection> {
    if !names::is_server_name(&listing.server) {
        let why = "a server's name may hold only ASCII letters, digits and `_ - . : @ /`";
        return Some(listing.objection(Harm::ServerRefused, why.into()));
    }
    let unreadable = listing.tools.iter().enumerate().find_map(|(index, tool)| {
        let at = read(TOOL, tool).err()?;
        Some(format!("tools/{index}{at} of the tool {} is unreadable", brief(&tool["name"])))
    });
    let refused = unreadable.map(|why| listing.objection(Harm::ServerRefused, why));
    refused.or_else(|| Some(listing.objection(Harm::OverLimit, excess(listing)?)))
}

fn excess(listing: &Listing) -> Option<String> {
    let cursors = &listing.pager.cursors;
    if listing.pager.has_repeated {
        Some("`tools/list` repeats a cursor".into())
    } else if cursors.len() >= MOST_PAGES {
        Some(format!("`tools/list` has more than {MOST_PAGES} pages"))
    } else if listing.tools.len() > MOST_TOOLS {
        Some(format!("{} tools are more than {MOST_TOOLS}", listing.tools.len()))
    } else if cursors.iter().any(|cursor| cursor.len() > LONGEST_CURSOR) {
        Some(format!("a cursor is longer than {LONGEST_CURSOR} bytes"))
    } else {
        None
    }
}

fn status(listing: &Listing, tool: &str, definition: &Value, name: &Name) -> ToolStatus {
    let audience = definition["_meta"]["ui"]["visibility"].as_array();
    if audience.is_some_and(|audience| !audience.iter().any(|one| one == "model")) {
        let reason = "`_meta.ui.visibility` does not name the model".into();
        return ToolStatus::Hidden { reason };
    }
    let input = &definition["inputSchema"];
    let converted = match schema::convert(input, listing.codex.schema_budget()) {
        Ok(converted) => converted,
        Err(reason) => return ToolStatus::Dropped { reason },
    };
    let decide = |mode, policy| approval::decide(&definition["annotations"], mode, policy);
    let row = |policy| (policy, Mode::ALL.map(|mode| (mode, decide(mode, policy))).into());
    let (mode, policy) = (listing.codex.mode(tool), listing.codex.policy());
    let all = Policy::ALL.map(row).into();
    ToolStatus::Offered(Box::new(Exposure {
        name: name.clone(),
        losses: losses::between(input, &converted.schema),
        parameters: converted.schema,
        oversize: converted.oversize,
        approval: Approval { mode, policy, decision: decide(mode, policy), all },
    }))
}
