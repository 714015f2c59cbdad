//! Who may come in: the `Host` and `Origin` headers, and bearer tokens.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::net::IpAddr;

use hyper::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use hyper::{HeaderMap, StatusCode};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::issuer::{Holder, Issuer, Unavailable};
use super::response::{self, Rejection, Response};
use crate::bom;

pub const PATH: &str = "/mcp";
const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// The metadata has to name an authorization server, and tokens from a file have none.
const NO_ISSUER: &str = "https://issuer.invalid";
const SCOPE: &str = "mcp";

pub struct Gate {
    hosts: Vec<String>,
    /// By the digest of their token, so that the time a lookup takes says nothing about a token.
    principals: HashMap<[u8; 32], String>,
    issuer: Option<Issuer>,
}

impl Gate {
    /// `hosts` are the names that are accepted beside loopback.
    pub fn new(hosts: Vec<String>) -> Self {
        Self { hosts, principals: HashMap::new(), issuer: None }
    }

    /// Demands a token of this issuer.
    pub fn with_issuer(self, issuer: Issuer) -> Self {
        Self { issuer: Some(issuer), ..self }
    }

    /// Demands one of the tokens in `text`: entries `NAME=TOKEN`, on lines or between commas.
    pub fn with_tokens(mut self, text: &[u8]) -> io::Result<Self> {
        let text = str::from_utf8(bom::strip(text)).map_err(|_| io::Error::other("not UTF-8"))?;
        for (number, line) in (1..).zip(text.lines()) {
            let flaw = |flaw| io::Error::other(format!("line {number}: {flaw}"));
            let entries = line.split(',').filter(|_| !line.trim_start().starts_with('#'));
            for entry in entries.filter(|entry| !entry.trim().is_empty()) {
                let (name, token) = entry.split_once('=').unwrap_or_default();
                let (name, token) = (name.trim(), token.trim());
                if name.is_empty() || !is_token(token) {
                    return Err(flaw(
                        "expected NAME=TOKEN, the token of letters, digits and -._~+/=",
                    ));
                }
                if self.principals.insert(Sha256::digest(token).into(), name.to_owned()).is_some() {
                    return Err(flaw("the token is already in use"));
                }
            }
        }
        if self.principals.is_empty() {
            return Err(io::Error::other("no token found"));
        }
        Ok(self)
    }

    /// Keeps out web pages, which can reach a local port under a name of their own.
    pub fn check_source(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        let allowed_origin = |origin: &str| {
            let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            authority.is_some_and(|authority| self.allows(authority, |ip| ip.is_loopback()))
        };
        if !headers.get_all(ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(allowed_origin)) {
            return Err(Rejection::new(StatusCode::FORBIDDEN, "This Origin is not allowed."));
        }
        // Only a name can be rebound, so any address will do.
        if !self.allows(host(headers), |_| true) {
            return Err(Rejection::new(StatusCode::FORBIDDEN, "This Host is not allowed."));
        }
        Ok(())
    }

    /// The user whose token the request has; empty if no token is demanded.
    pub async fn principal(&self, headers: &HeaderMap) -> Result<Cow<'_, str>, Rejection> {
        if self.is_open() {
            return Ok("".into());
        }
        let refuse = |status, error: Option<&str>, message| {
            let error = error.map(|code| format!(r#"error="{code}", "#)).unwrap_or_default();
            let resource = self.resource(headers);
            let origin: Vec<_> = resource.split('/').take(3).collect();
            let metadata = format!("{}{METADATA_PATH}{PATH}", origin.join("/"));
            let challenge =
                format!(r#"Bearer {error}resource_metadata="{metadata}", scope="{SCOPE}""#);
            Rejection::new(status, message).with_header(WWW_AUTHENTICATE, &challenge)
        };
        let unknown =
            |error| refuse(StatusCode::UNAUTHORIZED, error, "A valid bearer token is needed.");
        let invalid = || unknown(Some("invalid_token"));
        let token = bearer_token(headers).ok_or_else(|| unknown(None))?;
        let Some(issuer) = &self.issuer else {
            let name = self.principals.get(&<[u8; 32]>::from(Sha256::digest(token)));
            return name.map(Cow::from).ok_or_else(invalid);
        };
        let holder = issuer.holder(token).await.map_err(|Unavailable| {
            Rejection::new(
                StatusCode::BAD_GATEWAY,
                "The issuer could not be asked about the token.",
            )
        })?;
        let Holder { user, scope } = holder.ok_or_else(invalid)?;
        if !scope.split(' ').any(|own| own == SCOPE) {
            let error = Some("insufficient_scope");
            return Err(refuse(StatusCode::FORBIDDEN, error, "The token lacks a scope."));
        }
        Ok(user.into())
    }

    /// The protected-resource metadata, if `path` is where it lives.
    pub fn metadata(&self, path: &str, headers: &HeaderMap) -> Option<Response> {
        let here = matches!(path.strip_prefix(METADATA_PATH), Some("" | PATH));
        (here && !self.is_open()).then(|| {
            let metadata = json!({
                "resource": self.resource(headers),
                "authorization_servers": [self.issuer.as_ref().map_or(NO_ISSUER, |it| &it.url)],
                "scopes_supported": [SCOPE],
                "bearer_methods_supported": ["header"],
            });
            response::json(StatusCode::OK, metadata.to_string())
        })
    }

    fn is_open(&self) -> bool {
        self.principals.is_empty() && self.issuer.is_none()
    }

    /// Where it is an audience, the client's `Host` has no say in it.
    fn resource(&self, headers: &HeaderMap) -> String {
        match &self.issuer {
            Some(issuer) => issuer.resource.clone(),
            None => format!("http://{}{PATH}", host(headers)),
        }
    }

    fn allows(&self, authority: &str, allows_address: fn(IpAddr) -> bool) -> bool {
        let with_port = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        let name = with_port.map_or(authority, |(name, _)| name);
        let address = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
        address.unwrap_or(name).parse().is_ok_and(allows_address)
            || name.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|host| host.eq_ignore_ascii_case(name))
    }
}

fn host(headers: &HeaderMap) -> &str {
    headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default()
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_start())
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._~+/=".contains(c))
}
