//! Rules about stdio, HTTP and authorization.

pub(crate) mod auth;
pub(crate) mod http;
pub(crate) mod stdio;
