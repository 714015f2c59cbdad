//! `login` and `logout`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use url::Url;

use super::{access, options, output};
use crate::commands::login::{self, Options, SignedIn};
use crate::connect::endpoint::{self, Access};
use crate::probe::config::Config;
use crate::text::{RunError, printable_lines};

#[derive(Args)]
struct ServerOptions {
    /// The server's URL [default: the one in assay.toml]
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Read this file instead of ./assay.toml
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    config: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct Login {
    #[command(flatten)]
    server: ServerOptions,
    /// Sign in as a second user, to test that one user cannot use another's state
    #[arg(long)]
    second: bool,
    /// Ask for these scopes; may be repeated [default: those that the server names]
    #[arg(long, value_name = "SCOPES")]
    scope: Vec<String>,
    /// Use this client, which you have registered [default: register one]
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The environment variable that holds that client's secret, if it has one
    #[arg(long, value_name = "VARIABLE")]
    client_secret_env: Option<String>,
    /// Use the client metadata document at this URL, if the authorization server takes one
    #[arg(long, value_name = "URL", value_parser = document_url)]
    client_metadata: Option<String>,
    /// Where the browser comes back to [default: /callback on a free port of 127.0.0.1]
    #[arg(long, value_name = "URL")]
    redirect_uri: Option<String>,
    /// Sign in only at the authorization server with this issuer, even on a private network
    #[arg(long, value_name = "URL")]
    auth_server: Option<String>,
    /// Send this header to the server, as a gateway in front of it may require
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Trust the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Only print the link
    #[arg(long)]
    no_browser: bool,
    /// How long to wait for the browser
    #[arg(long, value_name = "TIME", value_parser = options::timeout, default_value = "5m")]
    timeout: Duration,
}

#[derive(Args)]
pub(super) struct Logout {
    #[command(flatten)]
    server: ServerOptions,
    /// Forget only the second user
    #[arg(long)]
    second: bool,
}

impl ServerOptions {
    fn access(self) -> Result<Access, RunError> {
        if self.url.is_some() {
            return Ok(Access { url: self.url, ..Access::default() });
        }
        Ok(Config::load(self.config.as_deref())?.target().unwrap_or_default().access)
    }
}

impl Login {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let mut given = Access {
            scopes: self.scope,
            auth_server: self.auth_server,
            ca: self.ca,
            ..Access::default()
        };
        *(if self.second { &mut given.second } else { &mut given.first }) = endpoint::Login {
            headers: access::headers("--header", &self.header)?,
            client_id: self.client_id,
            client_secret_env: self.client_secret_env,
            ..Default::default()
        };
        let mut access = self.server.access()?;
        access.overlay(given);
        let options = Options {
            is_second: self.second,
            client_metadata: self.client_metadata,
            redirect_uri: self.redirect_uri,
            patience: self.timeout,
        };
        let open = |link: &Url| {
            // A URL is plain ASCII, and would not work with a part of it hidden.
            eprintln!("Open this link to sign in:\n\n  {link}\n");
            if !self.no_browser {
                let link = link.to_string();
                // A browser in the terminal does not return until it is closed.
                std::thread::spawn(move || webbrowser::open(&link));
            }
        };
        let SignedIn { sign_in, file } = login::login(&access, options, &open)?;
        let who = if self.second { " as the second user" } else { "" };
        let scopes = match sign_in.scopes.join(" ") {
            scopes if scopes.is_empty() => scopes,
            scopes => format!(", with the scope `{scopes}`"),
        };
        let mut lines = vec![
            format!("Signed in{who} at {}{scopes}.", sign_in.client.issuer),
            format!("Commands for this URL now use the token in {}.", file.display()),
        ];
        if sign_in.refresh_token.is_none() {
            lines.push(
                "No refresh token came with it, so sign in again when it expires.".to_owned(),
            );
        }
        say(&lines.join("\n"))
    }
}

impl Logout {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        say(match login::logout(&self.server.access()?, self.second)? {
            0 => "No sign-in is stored for this URL.",
            1 => "Signed out.",
            _ => "Signed both users out.",
        })
    }
}

fn say(text: &str) -> Result<ExitCode, RunError> {
    output::print(&(printable_lines(text) + "\n")).map(|()| ExitCode::SUCCESS)
}

fn document_url(text: &str) -> Result<String, &'static str> {
    let url = Url::parse(text).ok().filter(|url| url.scheme() == "https" && url.path() != "/");
    url.map(|_| text.to_owned()).ok_or("give an https URL with a path")
}
