//! JSON-RPC, as MCP narrows it.

mod batches;
mod ids;
mod malformed;
mod messages;
mod params;
mod sections;
mod unknown;

pub(crate) use self::ids::{FALSY, with_falsy_ids};
pub(super) use self::params::INVALID_PARAMS;
use crate::judge::replies;
use crate::rules::Group;

pub(crate) static GROUPS: &[Group] = &[
    Group { rules: replies::RULES, probes: &[], observer: None },
    messages::GROUP,
    ids::GROUP,
    malformed::GROUP,
    unknown::GROUP,
    params::GROUP,
    batches::GROUP,
];
