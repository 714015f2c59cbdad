//! Connections to an origin: directly or through a proxy, with or without TLS, in HTTP/1.1 or 2.

mod connection;
mod dialer;
mod pinned;
mod proxy;
pub(super) mod tls;
pub(super) mod zone;

pub(super) use self::connection::{Connection, Outgoing, USER_AGENT};
pub(super) use self::dialer::{Dialer, Responded};
