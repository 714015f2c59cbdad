//! Tokens for a client that acts for itself, with the client-credentials grant.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use hyper::HeaderMap;
use parking_lot::Mutex;

use super::bearer::{Source, Token, scope_flag};
use super::client::{Client, Grant, Secret, with_scopes};
use super::discovery::{self, Authority};
use super::web::Web;

pub(crate) struct Machine {
    web: Web,
    /// The user's, which a gateway may want even of a request without a token.
    headers: HeaderMap,
    id: String,
    secret: Secret,
    chosen: Vec<String>,
    /// Found with the first token, since the server may not be running before then.
    authority: OnceLock<Authority>,
    held: Mutex<Vec<String>>,
}

impl Machine {
    pub(crate) fn new(
        web: Web,
        headers: HeaderMap,
        id: String,
        secret: Secret,
        chosen: Vec<String>,
    ) -> Self {
        Self {
            web,
            headers,
            id,
            secret,
            chosen,
            authority: OnceLock::new(),
            held: Mutex::default(),
        }
    }

    fn authority(&self) -> Result<&Authority, String> {
        if let Some(known) = self.authority.get() {
            return Ok(known);
        }
        let found = discovery::discover(&self.web, &self.headers)?;
        found.may_get_secret(&self.web)?;
        Ok(self.authority.get_or_init(|| found))
    }
}

impl Source for Machine {
    fn issue(&self, _: Option<&str>) -> Result<Token, String> {
        let authority = self.authority()?;
        let (secret, key) = match &self.secret {
            Secret::Shared(secret) => (Some(secret.clone()), None),
            Secret::Key(key) => (None, Some(&**key)),
        };
        let methods = &authority.metadata.token_endpoint_auth_methods_supported;
        let client = Client::new(authority, self.id.clone(), secret, methods);
        with_scopes(&self.chosen, authority.scopes.needed(), |scopes| {
            let issued = client.request(&self.web, Grant::ClientCredentials { scopes, key })?;
            *self.held.lock() = issued.scopes.unwrap_or_else(|| scopes.to_vec());
            Ok(issued.token)
        })
    }

    fn widening(&self, wanted: &BTreeSet<String>) -> Option<String> {
        Some(format!("pass {}", scope_flag(&self.held.lock(), wanted)))
    }
}
