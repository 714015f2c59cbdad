//! A server's URL and credentials: as the user wrote them, and checked.

use std::path::PathBuf;

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};
use url::Url;

use crate::connect::net::Dialer;
use crate::connect::net::tls::Trust;
use crate::connect::net::zone::address;
pub(crate) use crate::connect::net::zone::is_loopback;
use crate::connect::oauth::Web;
use crate::connect::port::FreePort;
use crate::spec::http;

use crate::text::placeholder::PORT;
use crate::text::{RunError, brief, shell_word};

/// How to reach a server over HTTP, as the user wrote it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    pub url: Option<String>,
    pub first: Login,
    /// Another principal's. It replaces the headers of the same name in `first`.
    pub second: Login,
    pub ca: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Login {
    pub headers: Vec<(String, String)>,
    /// The variable that holds a bearer token.
    pub token_env: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Endpoint {
    pub url: Url,
    pub first: HeaderMap,
    pub second: Option<HeaderMap>,
    #[allow(dead_code)]
    pub web: Web,
    pub(super) dialer: Dialer,
    _port: Option<FreePort>,
}

impl Access {
    /// The flags that say the same, with variables in place of the headers' values.
    pub(crate) fn shell_words(&self) -> Vec<String> {
        let flag = |name: &str, value: &str| format!("--{name} {}", shell_word(value));
        let mut words: Vec<_> = self.url.iter().map(|url| flag("url", url)).collect();
        for (prefix, login) in self.logins() {
            words.extend(login.token_env.iter().map(|v| flag(&format!("{prefix}token-env"), v)));
            words.extend(login.headers.iter().map(|(name, _)| {
                let variable = secret_name(prefix, name);
                let start = shell_word(&format!("{name}: "));
                format!("--{prefix}header {start}\"${{{variable}:?}}\"")
            }));
        }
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

    /// The bearer tokens, each with the variable that holds it.
    pub(crate) fn tokens(&self) -> impl Iterator<Item = (&str, String)> {
        let variables = self.logins().into_iter().filter_map(|(_, it)| it.token_env.as_deref());
        variables.map(|variable| (variable, token_in(variable)))
    }

    pub(crate) fn is_loopback(&self) -> bool {
        self.url.iter().flat_map(|url| Url::parse(url)).any(|url| is_loopback(&url))
    }

    /// Adds `other`, which wins where both say something.
    pub(crate) fn overlay(&mut self, other: Self) {
        self.url = other.url.or(self.url.take());
        self.ca = other.ca.or(self.ca.take());
        for (own, other) in [(&mut self.first, other.first), (&mut self.second, other.second)] {
            own.headers.extend(other.headers);
            own.token_env = other.token_env.or(own.token_env.take());
        }
    }

    fn logins(&self) -> [(&'static str, &Login); 2] {
        [("", &self.first), ("second-", &self.second)]
    }
}

impl Endpoint {
    /// `None` if `access` says nothing at all.
    pub(crate) fn new(access: &Access, starts_server: bool) -> Result<Option<Self>, RunError> {
        let Some(url) = &access.url else {
            let unused = !access.shell_words().is_empty();
            let error = RunError::Usage("headers, tokens and a CA are for HTTP, and need a URL");
            return if unused { Err(error) } else { Ok(None) };
        };
        let port = url.contains(PORT).then(|| free_port(starts_server)).transpose()?;
        let number = port.as_ref().map(|port| port.number.to_string()).unwrap_or_default();
        let url = parse_url(&url.trim().replace(PORT, &number))?;
        let [first, second] = access.logins().map(|(prefix, login)| login.header_map(prefix));
        let (first, replaced) = (first?, second?);
        let second = (!replaced.is_empty()).then(|| {
            let mut second = first.clone();
            second.extend(replaced);
            second
        });
        if second.as_ref() == Some(&first) {
            return Err(RunError::Usage("the second credential is the same as the first"));
        }
        let trust = Trust::of(access.ca.as_deref())?;
        let (dialer, web) = (Dialer::new(&url, &trust)?, Web::new(url.clone(), trust));
        Ok(Some(Self { url, first, second, web, dialer, _port: port }))
    }

    pub(super) fn address(&self) -> (&str, u16) {
        address(&self.url)
    }

    pub(crate) fn port(&self) -> u16 {
        self.address().1
    }

    /// The first credential's bearer token.
    pub(crate) fn token(&self) -> Option<&str> {
        let (scheme, token) = self.first.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    }

    /// The path and query of a link from the server, unless it leads to another origin.
    pub(crate) fn path_of(&self, link: &str) -> Option<String> {
        http::same_origin_path(&self.url, link)
    }
}

impl Login {
    /// No error shows a value, which may be a secret.
    fn header_map(&self, prefix: &'static str) -> Result<HeaderMap, RunError> {
        let mut headers = HeaderMap::new();
        let mut insert = |name: &str, value: &str| {
            let known = HeaderName::try_from(name).map_err(|_| {
                RunError::Usage("a header's name holds a character that it may not")
            })?;
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| RunError::HeaderValue { name: name.to_owned() })?;
            value.set_sensitive(true);
            headers.insert(known, value);
            Ok::<_, RunError>(())
        };
        for (name, value) in &self.headers {
            insert(name.trim(), value.trim())?;
        }
        if let Some(variable) = &self.token_env {
            let token = token_in(variable);
            if token.is_empty() {
                return Err(RunError::NoToken { prefix });
            }
            insert("Authorization", &format!("Bearer {token}"))?;
        }
        Ok(headers)
    }
}

fn token_in(variable: &str) -> String {
    let value = std::env::var(variable).unwrap_or_default();
    let value = crate::text::without_bom(&value).trim();
    value.strip_prefix("Bearer ").unwrap_or(value).to_owned()
}

fn secret_name(prefix: &str, name: &str) -> String {
    format!("{prefix}{name}").to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn free_port(starts_server: bool) -> Result<FreePort, RunError> {
    if !starts_server {
        return Err(RunError::Usage("{port} in the URL needs a command to start the server"));
    }
    FreePort::find().map_err(|cause| RunError::cannot("find a free port", cause))
}

fn parse_url(text: &str) -> Result<Url, RunError> {
    match Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        Some(url) if url.username().is_empty() && url.password().is_none() => Ok(url),
        Some(_) => Err(RunError::Usage("the URL holds a user or password; use --header instead")),
        None => Err(RunError::InvalidUrl(brief(
            text.split('?').next().and_then(|t| t.rsplit('@').next()).unwrap_or_default(),
        ))),
    }
}
