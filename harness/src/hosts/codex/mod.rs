//! OpenAI's Codex.

pub(crate) mod approval;
pub(crate) mod auth;
pub(crate) mod catalogue;
mod fields;
mod losses;
mod names;
pub(crate) mod requests;
pub(crate) mod result;
mod schema;
pub(crate) mod settings;
mod truncate;

#[cfg(test)]
mod agreement;

use catalogue::{Exposure, ToolStatus};

use super::{Harm, Host, Listing, Objection};

pub(crate) const VERSION: &str = "0.177.3";

const INHERITED: &[&str] = &[
    "HOME",
    "LOGNAME",
    "USER",
    "PATH",
    "SHELL",
    "LANG",
    "LC_ALL",
    "TERM",
    "TMPDIR",
    "TZ",
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "__CF_USER_TEXT_ENCODING",
];

pub(crate) const HOST: Host = Host {
    id: "codex",
    name: "Codex",
    version: VERSION,
    evidence: "observed on the wire, on Linux, and compared with the real program in CI",
    // Windows has a list of its own, which has not been observed.
    inherits: if cfg!(unix) { Some(INHERITED) } else { None },
    harms: &[
        Harm::ServerRefused,
        Harm::OverLimit,
        Harm::ToolDropped,
        Harm::NameCollision,
        Harm::NameUnfit,
        Harm::ConstraintLost,
    ],
    objections,
};

fn objections(listings: &[Listing]) -> Vec<Objection> {
    let mut found = Vec::new();
    for (listing, view) in listings.iter().zip(catalogue::view(listings)) {
        found.extend(view.refused);
        for tool in view.tools {
            let harms = match tool.status {
                ToolStatus::Offered(exposure) => harms(&exposure),
                ToolStatus::Hidden { .. } => Vec::new(),
                ToolStatus::Dropped { reason } => vec![(Harm::ToolDropped, reason)],
            };
            found.extend(harms.iter().map(|(harm, why)| listing.about(&tool.tool, *harm, why)));
        }
    }
    found
}

fn harms(exposure: &Exposure) -> Vec<(Harm, String)> {
    let (mut found, name) = (Vec::new(), exposure.name.flat());
    if !exposure.name.collides_with.is_empty() {
        let others = exposure.name.collides_with.join("`, `");
        found.push((Harm::NameCollision, format!("collides with `{others}` and becomes `{name}`")));
    }
    if exposure.name.shortened {
        found.push((Harm::NameUnfit, format!("the name is too long and becomes `{name}`")));
    }
    if let Some(size) = exposure.oversize {
        let why = format!("the schema takes {size} bytes, so descriptions and more are removed");
        found.push((Harm::ConstraintLost, why));
    } else {
        let misleading = exposure.losses.iter().filter(|loss| loss.misleads);
        found.extend(misleading.map(|loss| (Harm::ConstraintLost, loss.to_string())));
    }
    found
}
