//! Everything that connections share.

use std::sync::Arc;
use std::time::Duration;

use crate::files::Files;
use crate::state::{Sealer, UniqueIds};
use crate::tasks::Tasks;
use crate::tools::Toolbox;

pub struct Context {
    pub tools: Toolbox,
    pub files: Files,
    pub fixtures: bool,
    pub state_ttl: Duration,
    pub sealer: Arc<dyn Sealer>,
    pub ids: UniqueIds,
    /// The one thing here that a request can change, and only through a fixture.
    pub tasks: Tasks,
}
