//! `requestState` and the consent that it carries, tested with no key and no knowledge of its format.
//!
//! A *flow* is a request that takes several rounds, and a *dialog* is one pass through those.
//! The probes tamper with one retry of a dialog. The observer tells which retry that was, and
//! judges it by comparing the dialog's result with those of honest ones.

mod answers;
mod arguments;
mod consent;
mod discovery;
mod flow;
mod forgery;
mod history;
mod observer;
mod outcome;
mod replay;
mod rules;
mod tampering;

use self::observer::StateObserver;
use self::rules::RULES;
use crate::rules::prelude::*;

pub(crate) static GROUPS: &[Group] =
    &[Group::probed::<StateObserver>(&[Probe::new("signed state", RULES, run).doing(Work::Long)])];

fn run(prober: &mut Prober<'_>) {
    let flows = discovery::discover(prober);
    consent::withhold(prober, &flows);
    let stages: Vec<_> = flow::stages(&flows).filter(|stage| stage.state().is_some()).collect();
    // Where any state will do, every replay works too, and that is one fault.
    let verified = forgery::forge(prober, &stages);
    replay::replay(prober, &stages, &verified);
}
