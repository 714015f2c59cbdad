//! The methods of `Suite` that get it into a server over HTTP.

use std::path::PathBuf;

use super::settings::Suite;
use crate::connect::oauth::TokenCommand;

impl Suite {
    /// Sends this header. A secret value stays out of reports and transcripts.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.plan.target.access.first.headers.push((name.into(), value.into()));
        self
    }

    /// Sends the bearer token that this environment variable holds.
    pub fn token_env(mut self, variable: impl Into<String>) -> Self {
        self.plan.target.access.first.token_env = Some(variable.into());
        self
    }

    /// Sends the bearer token that this shell command prints, and runs it again when that is refused.
    pub fn token_command(mut self, line: impl Into<String>) -> Self {
        self.plan.target.access.first.token_command = Some(TokenCommand::new(line.into()));
        self
    }

    /// Gets tokens as the OAuth client `id`, whose secret this environment variable holds.
    pub fn client_secret_env(mut self, id: impl Into<String>, variable: impl Into<String>) -> Self {
        let login = &mut self.plan.target.access.first;
        (login.client_id, login.client_secret_env) = (Some(id.into()), Some(variable.into()));
        self
    }

    /// Gets tokens as the OAuth client `id`, whose private key this environment variable holds.
    pub fn client_key_env(mut self, id: impl Into<String>, variable: impl Into<String>) -> Self {
        let login = &mut self.plan.target.access.first;
        (login.client_id, login.client_key_env) = (Some(id.into()), Some(variable.into()));
        self
    }

    /// Has a client ask for this scope instead of those that the server names. May be repeated.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.plan.target.access.scopes.push(scope.into());
        self
    }

    /// Names the issuer of the authorization server to which a client belongs.
    pub fn auth_server(mut self, issuer: impl Into<String>) -> Self {
        self.plan.target.access.auth_server = Some(issuer.into());
        self
    }

    /// Like [`Self::header`], for a second user, who must not get at the first one's state.
    pub fn second_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.plan.target.access.second.headers.push((name.into(), value.into()));
        self
    }

    /// Like [`Self::token_env`], for that second user.
    pub fn second_token_env(mut self, variable: impl Into<String>) -> Self {
        self.plan.target.access.second.token_env = Some(variable.into());
        self
    }

    /// Like [`Self::token_command`], for that second user.
    pub fn second_token_command(mut self, line: impl Into<String>) -> Self {
        self.plan.target.access.second.token_command = Some(TokenCommand::new(line.into()));
        self
    }

    /// Like [`Self::client_secret_env`], for that second user.
    pub fn second_client_secret_env(
        mut self,
        id: impl Into<String>,
        variable: impl Into<String>,
    ) -> Self {
        let login = &mut self.plan.target.access.second;
        (login.client_id, login.client_secret_env) = (Some(id.into()), Some(variable.into()));
        self
    }

    /// Like [`Self::client_key_env`], for that second user.
    pub fn second_client_key_env(
        mut self,
        id: impl Into<String>,
        variable: impl Into<String>,
    ) -> Self {
        let login = &mut self.plan.target.access.second;
        (login.client_id, login.client_key_env) = (Some(id.into()), Some(variable.into()));
        self
    }

    /// Trusts the certificates in this PEM file instead of the system's.
    pub fn ca(mut self, file: impl Into<PathBuf>) -> Self {
        self.plan.target.access.ca = Some(file.into());
        self
    }
}
