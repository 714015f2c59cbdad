//! Servers that demand a bearer token.

mod authority;
mod common;
mod discovery;
mod flawed;
mod tokens;

use crate::rules::Group;

pub(crate) static GROUPS: &[Group] =
    &[tokens::GROUP, flawed::GROUP, discovery::GROUP, authority::GROUP];

/// Whether the rule can be tested on a server that lets the run in nowhere.
pub(crate) fn needs_no_credential(id: &str) -> bool {
    [&[&tokens::MISSING], discovery::RULES, authority::RULES]
        .concat()
        .iter()
        .any(|rule| rule.id == id)
}
