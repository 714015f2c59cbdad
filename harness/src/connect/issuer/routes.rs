//! The issuer's endpoints, without any I/O.

use data_encoding::BASE64;
use hyper::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, HOST, HeaderValue, LOCATION};
use hyper::http::request::Parts;
use hyper::{Response, StatusCode};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::grants::{Grants, Parameters, Refusal, needed};
use super::key::random_id;
use super::mint::Mint;
use crate::connect::net::zone::is_loopback;
use crate::spec::http::JSON;
use crate::spec::json_size::bounded_value;

/// The path of the issuer's URL. Without one, libraries would disagree about a closing slash.
pub(super) const PATH: &str = "issuer";

pub(super) fn respond(
    mint: &Mint,
    grants: &mut Grants,
    head: &Parts,
    body: &[u8],
) -> Response<String> {
    route(mint, grants, head, body).unwrap_or_else(|Refusal(error, why)| {
        with_json(StatusCode::BAD_REQUEST, &json!({"error": error, "error_description": why}))
    })
}

fn route(
    mint: &Mint,
    grants: &mut Grants,
    head: &Parts,
    body: &[u8],
) -> Result<Response<String>, Refusal> {
    let host = head.headers.get(HOST).and_then(|it| it.to_str().ok()).unwrap_or_default();
    // A web page can reach a local port under a name of its own.
    if !Url::parse(&format!("http://{host}")).is_ok_and(|url| is_loopback(&url)) {
        return Err(Refusal("invalid_request", "`Host` must be loopback".into()));
    }
    // Libraries put the issuer's path before a well-known one, after it, or nowhere.
    let path: Vec<_> = head.uri.path().split('/').filter(|it| !["", PATH].contains(it)).collect();
    let document = match (head.method.as_str(), path.as_slice()) {
        ("GET", [".well-known", "oauth-authorization-server" | "openid-configuration"]) => {
            metadata(&mint.url)
        }
        ("GET", ["jwks"] | [".well-known", "jwks.json"]) => mint.key_set(),
        ("GET", ["authorize"]) => {
            let query = head.uri.query().unwrap_or_default();
            let back = grants.authorize(mint, &parameters(query.as_bytes()))?;
            let mut response = with_json(StatusCode::FOUND, &json!({}));
            response.headers_mut().extend(back.as_str().parse().map(|back| (LOCATION, back)));
            return Ok(response);
        }
        ("POST", ["token"]) => {
            let mut given = parameters(body);
            given.extend(basic_user(head).map(|client| ("client_id".to_owned(), client)));
            grants.exchange(mint, &given)?
        }
        ("POST", ["introspect"]) => mint.introspect(needed(&parameters(body), "token")?),
        ("POST", ["register"]) => return Ok(with_json(StatusCode::CREATED, &register(body)?)),
        _ => return Ok(with_json(StatusCode::NOT_FOUND, &json!({"error": "not_found"}))),
    };
    Ok(with_json(StatusCode::OK, &document))
}

fn metadata(url: &str) -> Value {
    json!({
        "issuer": url,
        "authorization_endpoint": format!("{url}/authorize"),
        "token_endpoint": format!("{url}/token"),
        "registration_endpoint": format!("{url}/register"),
        "introspection_endpoint": format!("{url}/introspect"),
        "jwks_uri": format!("{url}/jwks"),
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none", "client_secret_basic", "client_secret_post"],
        "authorization_response_iss_parameter_supported": true,
        // OpenID's libraries refuse a document without these.
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
    })
}

/// Any client is let in, so none has to be remembered.
fn register(body: &[u8]) -> Result<Value, Refusal> {
    let mut client = bounded_value(body);
    if !client.is_object() {
        return Err(Refusal("invalid_client_metadata", "send a JSON object".into()));
    }
    (client["client_id"], client["token_endpoint_auth_method"]) =
        (random_id()?.into(), "none".into());
    Ok(client)
}

fn parameters(encoded: &[u8]) -> Parameters {
    form_urlencoded::parse(encoded).into_owned().collect()
}

fn basic_user(head: &Parts) -> Option<String> {
    let encoded = head.headers.get(AUTHORIZATION)?.as_bytes().strip_prefix(b"Basic ")?;
    let pair = BASE64.decode(encoded).ok()?;
    let user = pair.split(|byte| *byte == b':').next()?;
    Some(form_urlencoded::parse(user).next()?.0.into_owned())
}

fn with_json(status: StatusCode, body: &Value) -> Response<String> {
    let mut response = Response::new(body.to_string());
    *response.status_mut() = status;
    let headers = [(CONTENT_TYPE, JSON), (CACHE_CONTROL, "no-store")];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
