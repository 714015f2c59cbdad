//! How a connection opens, and what every exchange in it carries.

mod capabilities;
pub(super) mod handshake;
mod results;
mod stateless;

use super::Group;

pub(super) const GROUPS: &[Group] =
    &[handshake::GROUP, stateless::GROUP, results::GROUP, capabilities::GROUP];
