//! The stdio transport.

mod input;
mod output;
mod shutdown;

pub(crate) use self::shutdown::ends_its_process;
use crate::rules::Group;

pub(crate) static GROUPS: &[Group] = &[output::GROUP, input::GROUP, shutdown::GROUP];
