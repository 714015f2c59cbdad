//! The client's side of OAuth: finding the authorization server, and getting and keeping tokens.
//!
//! An error here is a sentence for the user, which may quote a server.

mod assertion;
mod bearer;
mod client;
pub(crate) mod code_flow;
mod command;
pub(crate) mod discovery;
mod machine;
mod redirect;
mod registration;
pub(crate) mod store;
mod subject;
mod web;

pub(crate) use self::assertion::Key;
pub(crate) use self::bearer::{Bearer, Lent, Source, Token, bare_token};
pub(crate) use self::client::Secret;
pub(crate) use self::command::TokenCommand;
pub(crate) use self::machine::Machine;
pub(crate) use self::redirect::Redirect;
pub(crate) use self::subject::is_one_user;
pub(crate) use self::web::{Unfetched, Web, is_secure};
