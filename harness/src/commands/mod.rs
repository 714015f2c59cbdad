//! What each command does. They return reports and print nothing.

pub(crate) mod bench;
pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod fuzz;
#[cfg(feature = "cli")]
pub(crate) mod init;
pub(crate) mod inspect;
pub(crate) mod login;
pub(crate) mod reach;
pub(crate) mod record;
mod relay;
pub(crate) mod replay;
pub(crate) mod results;
pub(crate) mod saved;
pub(crate) mod servers_file;
#[cfg(feature = "cli")]
pub(crate) mod tunnel;

mod cases;
mod origin;
mod plays;
mod progress;
mod source;
mod tool_table;
#[cfg(feature = "cli")]
mod yaml;

pub(crate) use self::progress::{Event, Watcher};

/// Keeps a secret that happens to be a word of a rule's id or a revision from garbling every report.
pub(crate) fn never_hide_names() {
    let revisions = crate::Revision::ALL.iter().map(|revision| revision.as_str());
    crate::text::secrets::never_hide(crate::rules::all().map(|rule| rule.id).chain(revisions));
}
