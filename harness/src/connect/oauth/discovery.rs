//! The way from a protected server to its authorization server.

use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Method, Request};
use url::{Position, Url};

use super::web::{Unfetched, Web};
use crate::connect::net::zone::is_loopback;
use crate::spec::http::{
    JSON, ResourceMetadata, Scopes, ServerMetadata, challenge_parameter, resource_metadata_urls,
    server_metadata_urls,
};
use crate::text::{brief, shell_word};

/// An authorization server whose metadata has been checked, and what to ask it for.
pub(crate) struct Authority {
    pub issuer: String,
    pub token_endpoint: Url,
    pub metadata: ServerMetadata,
    /// The server's name for itself, to which its tokens are bound.
    pub resource: String,
    pub scopes: Scopes,
}

impl Authority {
    fn new(
        web: &Web,
        challenge: Option<&str>,
        described: Option<ResourceMetadata>,
        metadata: ServerMetadata,
    ) -> Result<Self, String> {
        let (resource, listed) =
            described.map(|it| (it.resource, it.scopes_supported)).unwrap_or_default();
        let asked = challenge.and_then(|it| challenge_parameter(it, "scope")).unwrap_or_default();
        Ok(Self {
            issuer: metadata.issuer.clone().unwrap_or_default(),
            token_endpoint: url_in("token_endpoint", &metadata.token_endpoint)?,
            resource: resource.unwrap_or_else(|| canonical(&web.server)),
            scopes: Scopes {
                challenge: asked.split_whitespace().map(str::to_owned).collect(),
                resource: listed,
                issuer: metadata.scopes_supported.clone(),
            },
            metadata,
        })
    }

    /// A remote server could name its own issuer in order to collect a client's secret.
    pub(super) fn may_get_secret(&self, web: &Web) -> Result<(), String> {
        if web.vouched.is_some() || is_loopback(&web.server) {
            return Ok(());
        }
        Err(format!(
            "a client's secret goes only to the authorization server that you name; if the client \
             belongs to the one that the server names, pass --auth-server {}",
            shell_word(&brief(&self.issuer))
        ))
    }
}

/// The authorization server to ask for a token. `headers` go to the MCP server alone.
pub(super) fn discover(web: &Web, headers: &HeaderMap) -> Result<Authority, String> {
    let challenge = challenge(web, headers)?;
    match (published(web, challenge.as_deref())?, challenge) {
        (Some(authority), _) => Ok(authority),
        (None, Some(challenge)) => Authority::new(web, Some(&challenge), None, fallback(web)),
        (None, None) => Err("the server asks for no token, and has no OAuth metadata".to_owned()),
    }
}

/// The authorization server that metadata leads to, if there is any metadata.
pub(crate) fn published(web: &Web, challenge: Option<&str>) -> Result<Option<Authority>, String> {
    let described = resource_metadata(web, challenge)?;
    let link = challenge.and_then(|it| challenge_parameter(it, "resource_metadata"));
    let metadata = match (&described, link) {
        (Some(described), _) => Some(named_server(web, described)?),
        (None, Some(link)) => {
            return Err(format!(
                "the server's challenge points to {}, which has no metadata",
                brief(link)
            ));
        }
        (None, None) => checked_metadata(web, &own_issuer(web))?,
    };
    metadata.map(|metadata| Authority::new(web, challenge, described, metadata)).transpose()
}

/// The authorization server that the resource names: the user's choice, or else the first.
fn named_server(web: &Web, described: &ResourceMetadata) -> Result<ServerMetadata, String> {
    if !described.covers(&web.server) {
        return Err(format!(
            "the server's metadata is for the resource `{}`, and a token for that may not go to {}",
            brief(described.resource.as_deref().unwrap_or_default()),
            canonical(&web.server)
        ));
    }
    let named = &described.authorization_servers;
    let first = named.first().ok_or("the server's metadata names no authorization server")?;
    let issuer = match &web.vouched {
        Some(own) => named.iter().find(|it| is_same(it, own)).ok_or_else(|| {
            format!(
                "the server takes the tokens of {}, and not of {own}",
                brief(named.join(" or "))
            )
        })?,
        None => first,
    };
    checked_metadata(web, issuer)?
        .ok_or_else(|| format!("the authorization server {} has no metadata", brief(issuer)))
}

/// In 2025-03-26 a server is its own authorization server.
pub(super) fn own_issuer(web: &Web) -> String {
    web.vouched.clone().unwrap_or_else(|| web.server.origin().ascii_serialization())
}

/// The endpoints that a server of that revision has if it publishes none.
fn fallback(web: &Web) -> ServerMetadata {
    let issuer = own_issuer(web);
    let at = |path: &str| Some(format!("{}/{path}", issuer.trim_end_matches('/')));
    ServerMetadata {
        authorization_endpoint: at("authorize"),
        token_endpoint: at("token"),
        registration_endpoint: at("register"),
        code_challenge_methods_supported: vec!["S256".to_owned()],
        issuer: Some(issuer),
        ..ServerMetadata::default()
    }
}

fn checked_metadata(web: &Web, issuer: &str) -> Result<Option<ServerMetadata>, String> {
    let Some(metadata) = server_metadata(web, issuer)? else { return Ok(None) };
    match metadata.issuer.as_deref().unwrap_or_default() {
        stated if is_same(stated, issuer) => Ok(Some(metadata)),
        stated => Err(format!(
            "the metadata of {} states the issuer `{}`, so it cannot be trusted",
            brief(issuer),
            brief(stated)
        )),
    }
}

/// URL libraries put a slash after a bare origin, which leaves it the same place.
pub(super) fn is_same(one: &str, other: &str) -> bool {
    let [short, long] = if one.len() < other.len() { [one, other] } else { [other, one] };
    one == other || long.strip_suffix('/') == Some(short) && short.matches('/').count() == 2
}

pub(crate) fn canonical(url: &Url) -> String {
    url[..Position::AfterPath].trim_end_matches('/').to_owned()
}

/// The URL in this member of an authorization server's metadata.
pub(super) fn url_in(member: &str, text: &Option<String>) -> Result<Url, String> {
    let url = text.as_deref().and_then(|text| Url::parse(text).ok());
    url.ok_or_else(|| format!("the authorization server's metadata has no URL in `{member}`"))
}

/// `WWW-Authenticate` of the 401 that a request with these headers and no token gets, if it does.
pub(crate) fn challenge(web: &Web, headers: &HeaderMap) -> Result<Option<String>, Unfetched> {
    // Neither opens a session. The stream of the HTTP+SSE transport takes no POST.
    let list = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{}}"#;
    for (method, body) in [(Method::POST, list), (Method::GET, "")] {
        let mut request = Request::new(body.into());
        *request.method_mut() = method;
        let own = request.headers_mut();
        own.clone_from(headers);
        own.remove(AUTHORIZATION);
        own.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        own.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        let head = web.ask_server(request)?;
        if head.status == 401 {
            return Ok(Some(head.challenge().unwrap_or_default()));
        }
    }
    Ok(None)
}

pub(crate) fn resource_metadata(
    web: &Web,
    challenge: Option<&str>,
) -> Result<Option<ResourceMetadata>, Unfetched> {
    first_document(web, resource_metadata_urls(challenge, &web.server), ResourceMetadata::read)
}

/// It is not checked against `issuer`.
pub(crate) fn server_metadata(
    web: &Web,
    issuer: &str,
) -> Result<Option<ServerMetadata>, Unfetched> {
    let urls = Url::parse(issuer).map(|issuer| server_metadata_urls(&issuer));
    first_document(web, urls.unwrap_or_default(), ServerMetadata::read)
}

fn first_document<T>(
    web: &Web,
    urls: Vec<Url>,
    read: fn(&[u8]) -> Option<T>,
) -> Result<Option<T>, Unfetched> {
    let mut failure = None;
    for url in urls {
        match web.get(&url) {
            Ok((head, _)) if head.status == 429 || head.status >= 500 => {
                let why = format!("{} answered with status {}", brief(&url), head.status);
                failure = failure.or(Some(Unfetched::Failed(why)));
            }
            Ok((head, body)) => {
                if let Some(document) = read(&body).filter(|_| head.is_success()) {
                    return Ok(Some(document));
                }
            }
            Err(cause) => failure = failure.or(Some(cause)),
        }
    }
    failure.map_or(Ok(None), Err)
}
