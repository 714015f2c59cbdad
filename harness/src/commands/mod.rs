//! What each command does. They return reports and print nothing.

pub(crate) mod bench;
pub(crate) mod check;
pub(crate) mod fuzz;
pub(crate) mod inspect;
pub(crate) mod reach;
pub(crate) mod record;
pub(crate) mod replay;
pub(crate) mod results;
pub(crate) mod saved;
pub(crate) mod servers_file;
pub(crate) mod tunnel;

mod progress;

pub(crate) use self::progress::{Event, Watcher};
