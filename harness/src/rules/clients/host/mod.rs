//! What a correct server can still lose in a host. These rules apply only under `--host`.

mod observer;
mod probe;
mod rules;

pub(crate) use self::observer::observer;
use self::rules::RULES;
pub(crate) use self::rules::SLOW_START;
use crate::probe::{Group, Probe};

pub(crate) static GROUPS: &[Group] = &[Group {
    rules: RULES,
    probes: &[Probe::new("the server in a host", RULES, probe::run)],
    observer: None,
}];
