//! What probes work with: the plan of a run, a survey of the server, sessions to lend, and the
//! means to confirm what they see.

mod agent;
pub(crate) mod backlog;
pub(crate) mod binding;
mod case;
pub(crate) mod codex;
pub(crate) mod config;
mod confine;
mod detect;
pub(crate) mod exploration;
mod first_call;
pub(crate) mod gate;
mod group;
mod inference;
mod joint;
mod locked_out;
mod minimise;
mod open_pass;
mod parallel;
mod plan;
mod pool;
mod prober;
mod prove;
mod ration;
mod recipe;
mod relations;
mod results;
mod scenario;
pub(crate) mod sdk;
pub(crate) mod sequence;
mod shortcut;
pub(crate) mod shrink;
mod survey;
mod unshared;
pub(crate) mod user_set_up;

pub(crate) use self::agent::with_agent;
pub(crate) use self::backlog::Backlog;
pub(crate) use self::case::Case;
pub(crate) use self::confine::{survey_confined, try_confined};
pub(crate) use self::detect::detect;
pub(crate) use self::first_call::{CallOutcome, Exploration, FirstCall};
pub(crate) use self::locked_out::survey_locked_out;
pub(crate) use self::minimise::{Effort, exchanges, keeps_its_sources, minimise};
pub(crate) use self::open_pass::OpenPass;
pub(crate) use self::prober::{Action, Prober, ReservedSession};
pub(crate) use self::prove::{Finding, Prover, tools_called};
pub(crate) use self::ration::{LATE, Ration};
pub(crate) use self::results::{ProbeResults, Unconfirmed};
pub(crate) use self::survey::{Survey, Surveyed, survey, walk, walk_pages};
pub(crate) use self::{
    recipe::Recipe,
    relations::{Relations, Witness},
    scenario::{Prepared, Scenario},
};

pub(crate) use self::group::{Group, Probe, Work, observer};
pub(crate) use self::parallel::in_parallel;
pub(crate) use self::plan::{DEFAULT_OUT, DEFAULT_TIMEOUT, Globs, Permission, Plan};
