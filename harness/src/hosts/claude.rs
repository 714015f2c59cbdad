//! Anthropic's API and the Claude apps.

use serde_json::Value;

use super::Host;
use super::listing::{Harm, is_spelt_with, objections};
use super::subschemas::COMBINATORS;

pub(super) const HOST: Host = Host {
    id: "claude",
    name: "Claude",
    version: "API of September 2026",
    evidence: "vendor documentation and users' reports; not reproduced",
    inherits: None,
    harms: &[Harm::NameUnfit, Harm::ServerRefused],
    objections: |listings| objections(listings, judge, usize::MAX),
};

fn judge(name: &str, schema: &Value) -> Vec<(Harm, String)> {
    let mut found = Vec::new();
    if !is_spelt_with(name, "_-", 128) {
        let why = "the API takes names of 1 to 128 letters, digits, `_` and `-`";
        found.push((Harm::NameUnfit, why.into()));
    } else if name.len() > 64 {
        let why = "Claude Desktop takes names of up to 64 characters from a remote server";
        found.push((Harm::NameUnfit, why.into()));
    }
    if let Some(keyword) = COMBINATORS.iter().find(|keyword| schema.get(keyword).is_some()) {
        let why = format!("`{keyword}` at the root of the schema fails the whole API request");
        found.push((Harm::ServerRefused, why));
    }
    found
}
