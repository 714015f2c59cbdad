//! Programming errors in tools, and errors that are not told honestly.

mod failure;
mod honesty;
mod observer;
mod probe;
mod rules;
pub(crate) mod runtime;
#[cfg(test)]
mod tests;
mod wordings;

pub(crate) use self::rules::RUNTIME_ERROR;
use self::rules::{FAILURE_AS_SUCCESS, HIDDEN_REQUIRED, OFFLINE, STACK_TRACE, UNFORMATTED};
use crate::probe::{Group, Probe, Work};

pub(super) static GROUP: Group = Group::probed::<observer::Errors>(&[Probe::new(
    "awkward inputs",
    &[&RUNTIME_ERROR, &UNFORMATTED, &FAILURE_AS_SUCCESS, &STACK_TRACE, &HIDDEN_REQUIRED, &OFFLINE],
    probe::awkward_inputs,
)
.doing(Work::Long)]);
