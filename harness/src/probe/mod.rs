//! What probes work with: the plan of a run, a survey of the server, sessions to lend, and the
//! means to confirm what they see.

pub(crate) mod backlog;
pub(crate) mod config;
mod confirm;
mod context;
mod detect;
pub(crate) mod first_calls;
pub(crate) mod gate;
mod group;
mod late_death;
mod parallel;
mod plan;
mod survey;

pub(crate) use self::backlog::Backlog;
pub(crate) use self::confirm::{Finding, confirm, confirm_until, shrink};
pub(crate) use self::context::{Action, Probe, ProbeResults, Prober, ReservedSession, Unconfirmed};
pub(crate) use self::detect::detect;
pub(crate) use self::first_calls::{CallOutcome, FirstCall};
pub(crate) use self::survey::{Survey, Surveyed, survey, walk, walk_pages};

pub(crate) use self::group::{Group, observer};
pub(crate) use self::parallel::in_parallel;
pub(crate) use self::plan::{DEFAULT_OUT, DEFAULT_TIMEOUT, Globs, Permission, Plan};
