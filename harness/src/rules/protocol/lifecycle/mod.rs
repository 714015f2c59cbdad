//! How a connection opens, and what every exchange in it carries.

mod capabilities;
mod fallback;
pub(crate) mod handshake;
mod results;
mod stateless;

use crate::rules::Group;

pub(crate) static GROUPS: &[Group] =
    &[handshake::GROUP, fallback::GROUP, stateless::GROUP, results::GROUP, capabilities::GROUP];
