//! The flags for a server that is reached over HTTP.

use std::path::PathBuf;

use clap::Args;

use crate::connect::endpoint::{Access, Login};
use crate::text::RunError;

#[derive(Args, Clone)]
pub(super) struct AccessOptions {
    /// Test the server at this URL; if a command is given too, it starts the server, and {port} in
    /// both becomes a free port
    #[arg(long, value_name = "URL", conflicts_with = "reference")]
    url: Option<String>,
    /// Send this header; its value stays out of reports and transcripts
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Send the bearer token that this environment variable holds
    #[arg(long, value_name = "VARIABLE")]
    token_env: Option<String>,
    /// Like --header, for a second user, to test that one user cannot use another's state
    #[arg(long, value_name = "NAME: VALUE")]
    second_header: Vec<String>,
    /// Like --token-env, for that second user
    #[arg(long, value_name = "VARIABLE")]
    second_token_env: Option<String>,
    /// Trust the certificates in this PEM file instead of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl AccessOptions {
    pub(super) fn access(self) -> Result<Access, RunError> {
        Ok(Access {
            url: self.url,
            first: login("--header", &self.header, self.token_env)?,
            second: login("--second-header", &self.second_header, self.second_token_env)?,
            ca: self.ca,
        })
    }
}

fn login(flag: &str, fields: &[String], token_env: Option<String>) -> Result<Login, RunError> {
    let split = fields.iter().map(|field| field.split_once(':'));
    let headers = split.map(|field| field.map(|(name, value)| (name.to_owned(), value.to_owned())));
    // The error leaves the text out, since it may be a secret.
    let headers = headers.collect::<Option<_>>();
    Ok(Login {
        headers: headers.ok_or(RunError::HeaderSyntax { flag: flag.to_owned() })?,
        token_env,
    })
}
