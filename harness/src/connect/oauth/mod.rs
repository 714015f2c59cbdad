//! The client's side of OAuth: finding the authorization server, and getting and keeping tokens.

#![allow(dead_code, unused_imports)]

pub(crate) mod discovery;
mod web;

pub(crate) use self::web::{Unfetched, Web};
