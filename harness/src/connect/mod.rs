//! Starts or reaches a server, gives it a workspace, and moves bytes to and from it.

pub(crate) mod endpoint;
pub(crate) mod pace;
pub(crate) mod port;
pub(crate) mod target;
pub(crate) mod transport;
pub(crate) mod workspace;
