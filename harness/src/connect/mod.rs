//! Starts or reaches a server, gives it a workspace, and moves bytes to and from it.

pub(crate) mod agent;
pub(crate) mod allowance;
pub(crate) mod confined;
pub(crate) mod confinement;
pub(crate) mod endpoint;
pub(crate) mod issuer;
pub(crate) mod launch;
mod log;
mod net;
pub(crate) mod oauth;
pub(crate) mod pace;
mod port;
pub(crate) mod process;
pub(crate) mod reaper;
pub(crate) mod relay;
mod shortage;
pub(crate) mod state;
pub(crate) mod target;
pub(crate) mod throttle;
pub(crate) mod transport;
pub(crate) mod usage;
pub(crate) mod workspace;
