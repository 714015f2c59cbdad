//! The stdio transport.

mod input;
mod output;
mod shutdown;

pub(crate) use self::shutdown::ends_its_process;
use crate::Revision::{V2024_11_05, V2026_07_28};
use crate::rules::{Group, Section};

pub(crate) const GROUPS: &[Group] = &[output::GROUP, input::GROUP, shutdown::GROUP];

const FRAMING: Section =
    &[(V2024_11_05, "basic/transports#stdio"), (V2026_07_28, "basic/transports/stdio")];
