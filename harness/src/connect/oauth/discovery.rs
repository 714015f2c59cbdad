//! The way from a protected server to its authorization server.

use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Method, Request};
use url::Url;

use super::web::{Unfetched, Web};
use crate::spec::http::{
    JSON, ResourceMetadata, ServerMetadata, resource_metadata_urls, server_metadata_urls,
};

/// An authorization server whose metadata has been checked, and what to ask it for.
pub(crate) struct Authority {
    pub issuer: String,
    pub metadata: ServerMetadata,
    /// The server's name for itself, to which its tokens are bound.
    pub resource: String,
    /// Those of the challenge, or else those of the resource's metadata.
    pub scopes: Vec<String>,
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
            Ok((head, body)) => match head.is_success().then(|| read(&body)).flatten() {
                Some(document) => return Ok(Some(document)),
                None => continue,
            },
            Err(cause) => failure = failure.or(Some(cause)),
        }
    }
    failure.map_or(Ok(None), Err)
}
