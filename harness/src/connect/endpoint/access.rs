//! A server's URL and credentials, as the user wrote them.

use std::path::PathBuf;

use hyper::header::AUTHORIZATION;
use url::Url;

use crate::connect::net::zone::is_loopback;
use crate::connect::oauth::{TokenCommand, bare_token};
use crate::text::shell_word;

#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    pub url: Option<String>,
    pub first: Login,
    /// Another principal's. It replaces the token and the headers of the same name in `first`.
    pub second: Login,
    /// What a client asks for. An entry may hold several, with spaces between them.
    pub scopes: Vec<String>,
    /// The issuer to which the clients belong.
    pub auth_server: Option<String>,
    pub ca: Option<PathBuf>,
    /// Whether what `login` has stored is left unused.
    pub is_signed_out: bool,
    /// Whether the server's command or variables hold `{issuer}`.
    pub wants_issuer: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Login {
    pub headers: Vec<(String, String)>,
    /// The variable that holds a bearer token.
    pub token_env: Option<String>,
    pub token_command: Option<TokenCommand>,
    pub client_id: Option<String>,
    pub client_secret_env: Option<String>,
    /// The variable that holds the client's private key.
    pub client_key_env: Option<String>,
}

impl Access {
    /// The flags that say the same, with variables in place of what may be secret.
    pub(crate) fn shell_words(&self) -> Vec<String> {
        let flag = |name: &str, value: &str| format!("--{name} {}", shell_word(value));
        let expansion = |prefix, name| format!("\"${{{}:?}}\"", secret_name(prefix, name));
        let mut words: Vec<_> = self.url.iter().map(|url| flag("url", url)).collect();
        for (prefix, login) in self.logins() {
            let plain =
                login.client_id.iter().map(|id| ("client-id", &**id)).chain(login.variables());
            words.extend(plain.map(|(name, value)| flag(&format!("{prefix}{name}"), value)));
            words.extend(login.token_command.iter().map(|_| {
                format!("--{prefix}token-command {}", expansion(prefix, "token-command"))
            }));
            words.extend(login.headers.iter().map(|(name, _)| {
                let start = shell_word(&format!("{name}: "));
                format!("--{prefix}header {start}{}", expansion(prefix, name))
            }));
        }
        words.extend(self.scopes.iter().map(|scope| flag("scope", scope)));
        words.extend(self.auth_server.iter().map(|issuer| flag("auth-server", issuer)));
        words.extend(self.ca.iter().map(|path| flag("ca", &path.to_string_lossy())));
        words
    }

    /// The headers' values, each under the name that stands for it.
    pub(crate) fn headers(&self) -> Vec<(String, String)> {
        let of_login = |(prefix, login): (&str, &Login)| {
            let named = login.headers.iter().rev().map(|(name, value)| {
                let (name, value) = (name.trim(), value.trim());
                // A server that echoes a credential may leave its scheme out.
                let schemed = value.split_once(' ').filter(|_| AUTHORIZATION == name);
                (secret_name(prefix, name), schemed.map_or(value, |(_, it)| it.trim()).to_owned())
            });
            named.collect::<Vec<_>>()
        };
        self.logins().into_iter().flat_map(of_login).collect()
    }

    /// The bearer tokens and the clients' secrets, each with the variable that holds it.
    pub(crate) fn tokens(&self) -> impl Iterator<Item = (&str, String)> {
        let variables = self.logins().into_iter().flat_map(|(_, login)| login.variables());
        variables.map(|(_, variable)| (variable, secret_in(variable)))
    }

    pub(crate) fn scopes(&self) -> Vec<String> {
        self.scopes.iter().flat_map(|it| it.split_whitespace()).map(str::to_owned).collect()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        self.url.iter().flat_map(|url| Url::parse(url)).any(|url| is_loopback(&url))
    }

    /// Adds `other`, which wins where both say something.
    pub(crate) fn overlay(&mut self, other: Self) {
        self.url = other.url.or(self.url.take());
        self.auth_server = other.auth_server.or(self.auth_server.take());
        self.ca = other.ca.or(self.ca.take());
        if !other.scopes.is_empty() {
            self.scopes = other.scopes;
        }
        self.first.overlay(other.first);
        self.second.overlay(other.second);
    }

    /// Each with the prefix of its flags.
    pub(super) fn logins(&self) -> [(&'static str, &Login); 2] {
        [("", &self.first), ("second-", &self.second)]
    }
}

impl Login {
    /// How many ways to a token it names.
    pub(super) fn sources(&self) -> usize {
        self.variables().count() + usize::from(self.token_command.is_some())
    }

    /// The variables that it names, each with its flag.
    fn variables(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("token-env", &self.token_env),
            ("client-secret-env", &self.client_secret_env),
            ("client-key-env", &self.client_key_env),
        ];
        all.into_iter().filter_map(|(flag, variable)| Some((flag, variable.as_deref()?)))
    }

    fn overlay(&mut self, mut other: Self) {
        self.headers.append(&mut other.headers);
        if self.client_id.iter().zip(&other.client_id).any(|(old, new)| old != new) {
            // They belong to the other client.
            (self.client_secret_env, self.client_key_env) = (None, None);
        }
        self.client_id = other.client_id.take().or(self.client_id.take());
        if other.sources() > 0 {
            let (headers, client_id) = (std::mem::take(&mut self.headers), self.client_id.take());
            *self = Self { headers, client_id, ..other };
        }
    }
}

pub(super) fn secret_in(variable: &str) -> String {
    bare_token(&std::env::var(variable).unwrap_or_default()).to_owned()
}

fn secret_name(prefix: &str, name: &str) -> String {
    format!("{prefix}{name}").to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
