//! What a correct server can still lose in a host. These rules apply only under `--host`.

mod observer;
mod probe;
mod rules;

pub(crate) use self::observer::observer;
use self::rules::RULES;
use crate::probe::{Group, Probe, Work};

pub(crate) static GROUPS: &[Group] = &[Group {
    rules: RULES,
    probes: &[Probe::new("the server in a host", RULES, probe::run).doing(Work::Timed)],
    observer: None,
}];
