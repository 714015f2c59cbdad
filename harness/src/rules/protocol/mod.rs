//! Rules about the protocol that every feature shares.

pub(crate) mod cancel;
pub(crate) mod errors;
pub(crate) mod jsonrpc;
pub(crate) mod lifecycle;
pub(crate) mod lists;
pub(crate) mod logging;
pub(crate) mod meta;
pub(crate) mod notifications;
pub(crate) mod pagination;
pub(crate) mod progress;
