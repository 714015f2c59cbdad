//! Path confinement: a server that claims a boundary stays inside it. `docs/security.md` has the whole.

mod accepted;
mod baseline;
mod boundary;
mod classify;
mod grammar;
mod inputs;
mod observer;
mod outcome;
mod probe;
mod rules;
mod sender;

use self::observer::PathObserver;
use self::rules::RULES;
use crate::rules::prelude::*;

pub(crate) static GROUPS: &[Group] =
    &[Group::probed::<PathObserver>(&[
        Probe::new("path confinement", RULES, probe::run).doing(Work::Planting)
    ])];
