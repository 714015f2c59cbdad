//! Servers that a client without a credential cannot sign in to.

use serde_json::{Value, json};

use super::proxy::{Proxy, Request, heads, response};
use crate::fault::{Fault, fails, warns};

/// The server wants a token, and the run has none.
pub const FLAGS: &[&str] = &[super::FLAGS[0], super::FLAGS[1], "--env=SERVE_TOKENS=ann=unknown"];

pub fn faults() -> Vec<Fault> {
    let faults = [
        warns("auth/challenge", "none for a stranger", || {
            heads(|_, it| it.remove("www-authenticate"))
        })
        .also(&["auth/challenge-scope"]),
        fails("auth/resource", "another path", || {
            let on_body =
                |request: &Request, body| named(request, body).replace("/mcp\"", "/sse\"");
            Proxy { on_body, ..SOUND }.serve();
        }),
        fails("auth/server-metadata", "none", || {
            Proxy { on_body: named, ..Proxy::HEALTHY }.serve()
        }),
        fails("auth/server-metadata", "another issuer", || {
            serve(|request| metadata(request, json!({"issuer": "https://other.invalid"})));
        }),
        warns("auth/server-metadata", "a closing slash", || {
            serve(|request| metadata(request, json!({"issuer": origin(request) + "/"})));
        }),
        fails("auth/server-metadata", "plain HTTP", || {
            serve(|request| metadata(request, json!({"token_endpoint": "http://a.invalid/token"})));
        }),
        fails("auth/pkce", "only plain", || {
            serve(|it| metadata(it, json!({"code_challenge_methods_supported": ["plain"]})));
        })
        .legacy(),
        warns("auth/registration", "none", || {
            serve(|request| metadata(request, json!({"registration_endpoint": null})));
        }),
    ];
    faults.map(|fault| fault.mended(|| SOUND.serve())).into()
}

/// The server is its own authorization server.
const SOUND: Proxy =
    Proxy { on_request: |it| metadata(it, json!({})), on_body: named, ..Proxy::HEALTHY };

fn serve(on_request: fn(&mut Request) -> Option<String>) {
    Proxy { on_request, ..SOUND }.serve();
}

fn named(request: &Request, body: String) -> String {
    body.replace("https://issuer.invalid", &origin(request))
}

fn metadata(request: &Request, changes: Value) -> Option<String> {
    let origin = origin(request);
    let mut metadata = json!({
        "issuer": origin,
        "authorization_endpoint": format!("{origin}/authorize"),
        "token_endpoint": format!("{origin}/token"),
        "registration_endpoint": format!("{origin}/register"),
        "code_challenge_methods_supported": ["S256"],
    });
    metadata.as_object_mut()?.extend(changes.as_object()?.clone());
    let is_asked = request.is("GET /.well-known/openid-configuration");
    is_asked.then(|| response(200, "application/json", &metadata.to_string()))
}

fn origin(request: &Request) -> String {
    format!("http://{}", request.head.get("host"))
}
