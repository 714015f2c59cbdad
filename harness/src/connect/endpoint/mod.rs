//! A server's URL and credentials: as the user wrote them, and checked.

mod access;
mod principal;

use std::sync::Arc;

use url::Url;

pub(crate) use self::access::{Access, Login};
pub(crate) use self::principal::Principal;
use crate::connect::issuer::TestIssuer;
use crate::connect::net::Dialer;
use crate::connect::net::tls::Trust;
use crate::connect::net::zone::address;
pub(crate) use crate::connect::net::zone::is_loopback;
use crate::connect::oauth::{Bearer, Web};
use crate::connect::port::FreePort;
use crate::spec::http::{self, Credential};
use crate::text::placeholder::PORT;
use crate::text::{RunError, brief};

#[derive(Debug)]
pub(crate) struct Endpoint {
    pub url: Url,
    pub first: Principal,
    pub second: Option<Principal>,
    pub web: Web,
    pub issuer: Option<TestIssuer>,
    pub(super) dialer: Dialer,
    _port: Option<FreePort>,
}

impl Endpoint {
    /// `None` if `access` says nothing at all.
    pub(crate) fn new(access: &Access, starts_server: bool) -> Result<Option<Self>, RunError> {
        let Some(url) = &access.url else {
            if access.wants_issuer {
                return Err(RunError::Usage(
                    "{issuer} needs a URL, since only a server on HTTP is sent tokens",
                ));
            }
            let unused = !access.shell_words().is_empty();
            let error = RunError::Usage("headers, tokens and a CA are for HTTP, and need a URL");
            return if unused { Err(error) } else { Ok(None) };
        };
        let port = url.contains(PORT).then(|| free_port(starts_server)).transpose()?;
        let number = port.as_ref().map(|port| port.number.to_string()).unwrap_or_default();
        let url = parse_url(&url.trim().replace(PORT, &number))?;
        access.auth_server.as_deref().map(parse_url).transpose()?;
        let trust = Trust::of(access.ca.as_deref())?;
        let dialer = Dialer::new(&url, &trust)?;
        let web = Web::new(url.clone(), trust).vouching_for(access.auth_server.as_deref());
        let start =
            || TestIssuer::start(web.clone(), access.first.header_map("")?, access.scopes());
        let issuer = access.wants_issuer.then(start).transpose()?;
        let first = Principal::first(access, &web, issuer.as_ref())?;
        let second = first.second(access, &web, issuer.as_ref())?;
        Ok(Some(Self { url, first, second, web, issuer, dialer, _port: port }))
    }

    pub(super) fn address(&self) -> (&str, u16) {
        address(&self.url)
    }

    pub(crate) fn port(&self) -> u16 {
        self.address().1
    }

    /// The user whose headers go with this credential.
    pub(super) fn principal(&self, credential: Credential) -> &Principal {
        self.second.as_ref().filter(|_| credential == Credential::Second).unwrap_or(&self.first)
    }

    /// What gives the tokens of this credential, if they are not fixed.
    pub(super) fn bearer(&self, credential: Credential) -> Option<&Arc<Bearer>> {
        match credential {
            Credential::None => None,
            Credential::Flawed(flaw) => self.issuer.as_ref()?.flawed(flaw),
            _ => self.principal(credential).bearer.as_ref(),
        }
    }

    /// Whether the first credential has a bearer token, or a way to get one.
    pub(crate) fn has_token(&self) -> bool {
        self.first.bearer.is_some() || self.first.fixed_token().is_some()
    }

    /// The path and query of a link from the server, unless it leads to another origin.
    pub(crate) fn path_of(&self, link: &str) -> Option<String> {
        http::same_origin_path(&self.url, link)
    }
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
