//! Servers that demand a bearer token.

mod common;
mod discovery;
mod tokens;

use crate::rules::Group;

pub(crate) static GROUPS: &[Group] = &[tokens::GROUP, discovery::GROUP];
