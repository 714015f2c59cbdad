//! JSON-RPC, as MCP narrows it.

mod batches;
mod ids;
mod malformed;
mod messages;
mod params;
mod unknown;

pub(crate) use self::ids::{FALSY, with_falsy_ids};
pub(super) use self::params::INVALID_PARAMS;
use crate::Revision::{V2024_11_05, V2025_03_26};
use crate::judge::replies::{self, ERROR_CODES, NOTIFICATIONS, RESPONSES};
use crate::rules::{Group, Section};

pub(crate) const GROUPS: &[Group] = &[
    Group { rules: replies::RULES, probes: &[], observer: None },
    messages::GROUP,
    ids::GROUP,
    malformed::GROUP,
    unknown::GROUP,
    params::GROUP,
    batches::GROUP,
];

const MESSAGES: Section = &[(V2024_11_05, "basic/messages"), (V2025_03_26, "basic#messages")];
const REQUESTS: Section =
    &[(V2024_11_05, "basic/messages#requests"), (V2025_03_26, "basic#requests")];
