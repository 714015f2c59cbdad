//! The flags for a server that is reached over HTTP.

use std::path::PathBuf;

use clap::Args;

use crate::connect::endpoint::{Access, Login};
use crate::connect::oauth::TokenCommand;
use crate::text::RunError;

#[derive(Args, Clone)]
pub(super) struct AccessOptions {
    /// Test the server at this URL; if a command is given too, it starts the server, and {port} in
    /// both becomes a free port
    #[arg(long, value_name = "URL", conflicts_with = "reference")]
    url: Option<String>,
    /// Send this header; a secret value stays out of reports and transcripts
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Send the bearer token that this environment variable holds
    #[arg(long, value_name = "VARIABLE")]
    token_env: Option<String>,
    /// Send the bearer token that this shell command prints, and run it again when that is refused
    #[arg(long, value_name = "LINE")]
    token_command: Option<String>,
    /// Get tokens as this OAuth client, with its secret or its key
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The environment variable that holds the client's secret
    #[arg(long, value_name = "VARIABLE")]
    client_secret_env: Option<String>,
    /// The environment variable that holds the client's private key, in PEM form
    #[arg(long, value_name = "VARIABLE")]
    client_key_env: Option<String>,
    /// The scopes that a client asks for; may be repeated [default: those that the server names]
    #[arg(long, value_name = "SCOPES")]
    scope: Vec<String>,
    /// The issuer of the authorization server to which a client belongs
    #[arg(long, value_name = "URL")]
    auth_server: Option<String>,
    /// Like --header, for a second user, to test that one user cannot use another's state
    #[arg(long, value_name = "NAME: VALUE")]
    second_header: Vec<String>,
    /// Like --token-env, for that second user
    #[arg(long, value_name = "VARIABLE")]
    second_token_env: Option<String>,
    /// Like --token-command, for that second user
    #[arg(long, value_name = "LINE")]
    second_token_command: Option<String>,
    /// Like --client-id, for that second user
    #[arg(long, value_name = "ID")]
    second_client_id: Option<String>,
    /// Like --client-secret-env, for that second user
    #[arg(long, value_name = "VARIABLE")]
    second_client_secret_env: Option<String>,
    /// Like --client-key-env, for that second user
    #[arg(long, value_name = "VARIABLE")]
    second_client_key_env: Option<String>,
    /// Trust the certificates in this PEM file instead of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl AccessOptions {
    pub(super) fn access(self) -> Result<Access, RunError> {
        Ok(Access {
            url: self.url,
            first: Login {
                headers: headers("--header", &self.header)?,
                token_env: self.token_env,
                token_command: self.token_command.map(TokenCommand::new),
                client_id: self.client_id,
                client_secret_env: self.client_secret_env,
                client_key_env: self.client_key_env,
            },
            second: Login {
                headers: headers("--second-header", &self.second_header)?,
                token_env: self.second_token_env,
                token_command: self.second_token_command.map(TokenCommand::new),
                client_id: self.second_client_id,
                client_secret_env: self.second_client_secret_env,
                client_key_env: self.second_client_key_env,
            },
            scopes: self.scope,
            auth_server: self.auth_server,
            ca: self.ca,
            ..Access::default()
        })
    }
}

pub(super) fn headers(flag: &str, fields: &[String]) -> Result<Vec<(String, String)>, RunError> {
    let split = fields.iter().map(|field| field.split_once(':'));
    let headers = split.map(|field| field.map(|(name, value)| (name.to_owned(), value.to_owned())));
    // The error leaves the text out, since it may be a secret.
    headers.collect::<Option<_>>().ok_or(RunError::HeaderSyntax { flag: flag.to_owned() })
}
