//! The stdio transport.

mod input;
mod output;
mod shutdown;

use crate::rules::Group;

pub(crate) static GROUPS: &[Group] = &[output::GROUP, input::GROUP, shutdown::GROUP];
