//! Hosts skip the user's approval on a tool's hints, so each hint is a claim to test.

mod closed_world;
mod evidence;
mod files;
mod observer;
mod probe;
mod promise;
mod rules;

pub(super) use self::closed_world::GROUP as CLOSED_WORLD;
use self::rules::{DESTRUCTIVE, IDEMPOTENT, NO_OVERWRITE, READ_ONLY};
use crate::probe::{Group, Probe};

pub(super) static GROUP: Group = Group::probed::<observer::Hints>(&[
    Probe::new("read-only tools", &[&READ_ONLY], probe::read_only),
    Probe::new("idempotent tools", &[&IDEMPOTENT], probe::idempotent),
    Probe::new("tools that only add", &[&DESTRUCTIVE], probe::additive),
    Probe::new("a name that is taken", &[&NO_OVERWRITE], probe::taken_name),
]);
