//! Works out, from a command, what a server may read and what it gets a copy of.

mod launchers;
mod mirror;
mod npm;
mod places;
mod plan;
mod project;
mod python;
mod runtimes;
mod start;
mod words;

pub(super) use self::start::Layout;
