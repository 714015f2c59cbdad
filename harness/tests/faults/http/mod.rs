//! Faults of servers on HTTP.

mod auth;
mod authority;
mod headers;
mod issuer;
mod proxy;
mod responses;
mod sessions;
mod streams;
mod users;

pub use self::proxy::{Proxy, is_wanted};
use crate::fault::Fault;

pub const FLAGS: &[&str] = &["--url=http://127.0.0.1:{port}/mcp", "--env=SERVE_ON_PORT={port}"];

pub fn faults() -> Vec<Fault> {
    let open = [responses::faults(), streams::faults(), sessions::faults(), headers::faults()];
    let open = open.concat().into_iter().map(|fault| Fault { flags: FLAGS, ..fault });
    let protected = auth::faults().into_iter().chain(users::faults());
    let protected = protected.map(|fault| Fault { flags: auth::FLAGS, ..fault });
    let locked = authority::faults().into_iter().map(|it| Fault { flags: authority::FLAGS, ..it });
    let issued = issuer::faults().into_iter().map(|it| Fault { flags: issuer::FLAGS, ..it });
    open.chain(protected).chain(locked).chain(issued).collect()
}
