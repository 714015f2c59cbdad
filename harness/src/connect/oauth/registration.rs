//! Dynamic client registration, by RFC 7591.

use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request};
use serde_json::{Value, json};
use url::Url;

use super::client::{Client, Denied, IN_BODY, IN_HEADER};
use super::discovery::Authority;
use super::web::Web;
use crate::spec::http::JSON;
use crate::spec::json_size::bounded_value;

pub(super) fn register(
    web: &Web,
    authority: &Authority,
    endpoint: &Url,
    redirect: &str,
    scopes: &[String],
) -> Result<Client, String> {
    let metadata = &authority.metadata;
    let methods = &metadata.token_endpoint_auth_methods_supported;
    let method = ["none", IN_HEADER, IN_BODY].into_iter().find(|it| allows(methods, it));
    let refreshes = allows(&metadata.grant_types_supported, "refresh_token");
    let grants = ["authorization_code"].into_iter().chain(refreshes.then_some("refresh_token"));
    let plain = json!({
        "client_name": "mcp-assay",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": Vec::from_iter(grants),
        "response_types": ["code"],
        "token_endpoint_auth_method": method.unwrap_or("none"),
    });
    // Some servers grant only the scopes that a client registered, and others register only their own.
    let mut scoped = plain.clone();
    scoped["scope"] = scopes.join(" ").into();
    let outcome = match scopes {
        [] => post(web, endpoint, &plain),
        _ => post(web, endpoint, &scoped).or_else(|_| post(web, endpoint, &plain)),
    };
    let reply = outcome.map_err(|why| {
        format!("registering a client failed: {why}; register one yourself, and pass --client-id")
    })?;
    let text = |name: &str| reply[name].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
    let agreed = text("token_endpoint_auth_method").map_or(methods.clone(), |it| vec![it]);
    let id = text("client_id").ok_or("the authorization server registered no `client_id`")?;
    Ok(Client::new(authority, id, text("client_secret"), &agreed))
}

/// A server that gives no list may take anything.
fn allows(list: &[String], item: &str) -> bool {
    list.is_empty() || list.iter().any(|it| it == item)
}

fn post(web: &Web, endpoint: &Url, body: &Value) -> Result<Value, String> {
    let mut request = Request::new(body.to_string().into_bytes());
    *request.method_mut() = Method::POST;
    request
        .headers_mut()
        .extend([ACCEPT, CONTENT_TYPE].map(|it| (it, HeaderValue::from_static(JSON))));
    let response = web.send(endpoint, request)?;
    let reply = bounded_value(response.body());
    match reply["error"].as_str() {
        Some(error) => Err(Denied::by_server(error, reply["error_description"].as_str()).why),
        None if response.status().is_success() => Ok(reply),
        None => Err(format!("it got status {}", response.status().as_u16())),
    }
}
