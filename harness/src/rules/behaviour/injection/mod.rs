//! Text stays text: no argument is run, or taken as a program's option.

mod observer;
mod probe;
pub(super) mod texts;

use self::observer::{INJECTION, Injections};
use crate::probe::{Group, Probe};

pub(super) static GROUP: Group =
    Group::probed::<Injections>(&[Probe::new("injections", &[&INJECTION], probe::inject)]);
