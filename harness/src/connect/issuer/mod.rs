//! A small authorization server on loopback, for tests. It lets anyone in, as any user.

mod grants;
mod key;
mod mint;
mod routes;
mod server;
mod users;

pub(crate) use self::server::{Issuer, USUAL_LIFETIME};
pub(crate) use self::users::TestIssuer;
