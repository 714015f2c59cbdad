//! What each command does. They return reports and print nothing.

#[cfg(feature = "cli")]
pub(crate) mod bench;
pub(crate) mod check;
#[cfg(feature = "cli")]
pub(crate) mod fuzz;
#[cfg(feature = "cli")]
pub(crate) mod inspect;
pub(crate) mod reach;
#[cfg(feature = "cli")]
pub(crate) mod record;
#[cfg(feature = "cli")]
mod relay;
pub(crate) mod replay;
pub(crate) mod results;
#[cfg(feature = "cli")]
pub(crate) mod saved;
#[cfg(feature = "cli")]
pub(crate) mod servers_file;
#[cfg(feature = "cli")]
pub(crate) mod tunnel;

mod progress;
mod tool_table;

pub(crate) use self::progress::{Event, Watcher};

/// Keeps a secret that happens to be a word of a rule's id or a revision from garbling every report.
pub(crate) fn never_hide_names() {
    let revisions = crate::Revision::ALL.iter().map(|revision| revision.as_str());
    crate::text::secrets::never_hide(crate::rules::all().map(|rule| rule.id).chain(revisions));
}
