//! Servers that check the test issuer's tokens badly.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

use super::proxy::{Request, heads, requests, resource};
use crate::fault::{Fault, fails, warns};

pub const FLAGS: &[&str] = &[super::FLAGS[0], super::FLAGS[1], "--env=SERVE_ISSUER={issuer}"];

const CHALLENGE: &str = "www-authenticate";

pub fn faults() -> Vec<Fault> {
    vec![
        fails("auth/token-signature", "takes alg none", || {
            requests(|request| let_in(request, |it| it.header["alg"] == "none"));
        }),
        fails("auth/token-signature", "takes the key from the token", || {
            requests(|request| let_in(request, |it| it.header["jwk"].is_object()));
        }),
        fails("auth/token-expiry", "skips exp", || requests(|it| let_in(it, Jwt::has_expired))),
        fails("auth/token-expiry", "skips exp within a session", || {
            requests(|request| {
                let in_session = !request.head.get("mcp-session-id").is_empty();
                let_in(request, |it| in_session && it.has_expired())
            });
        })
        .legacy(),
        fails("auth/token-expiry", "skips nbf", || {
            requests(|request| let_in(request, |it| it.claims["nbf"].as_u64() > Some(now())));
        }),
        fails("auth/token-audience", "skips aud", || requests(|it| let_in(it, Jwt::is_for_others))),
        fails("auth/token-audience", "skips aud and guards only calls", || {
            requests(|request| {
                guard_calls(request).or_else(|| let_in(request, Jwt::is_for_others))
            });
        })
        .mended(|| requests(guard_calls))
        .also(&["auth/missing-token"]),
        warns("auth/token-audience", "checks aud only if it is there", || {
            requests(|request| let_in(request, |it| it.claims["aud"].is_null()));
        }),
        fails("auth/token-issuer", "skips iss", || {
            requests(|request| let_in(request, |it| it.claims["iss"] != issuer()));
        }),
        fails("auth/invalid-token", "500 when the checker throws", || {
            heads(|request, head| {
                if Jwt::of(request).is_some() {
                    head.swap_status("401", "500");
                }
            });
        }),
        warns("auth/token-scope", "skips scope", || {
            requests(|request| let_in(request, |it| it.claims["scope"] != "mcp"));
        }),
        warns("auth/token-scope", "401", || {
            heads(|_, head| {
                if head.get(CHALLENGE).contains("insufficient_scope") {
                    head.swap_status("403", "401");
                }
            });
        }),
        warns("auth/token-scope", "a bare 403", || {
            heads(|_, head| {
                if head.line.contains("403") {
                    head.remove(CHALLENGE);
                }
            });
        }),
        warns("auth/session-owner", "tells only clients apart", || {
            requests(|request| let_in(request, |it| it.claims["sub"] == "bob"));
        })
        .legacy(),
        fails("tasks/other-principal", "tells only clients apart", || {
            requests(|request| {
                let is_for_task = request.method().starts_with("tasks/");
                let_in(request, |it| is_for_task && it.claims["sub"] == "bob")
            });
        }),
    ]
}

struct Jwt {
    header: Value,
    claims: Value,
}

impl Jwt {
    fn of(request: &Request) -> Option<Self> {
        let mut parts = request.head.get("authorization").strip_prefix("Bearer ")?.split('.');
        let mut next = || serde_json::from_slice(&URL_SAFE_NO_PAD.decode(parts.next()?).ok()?).ok();
        Some(Self { header: next()?, claims: next()? })
    }

    fn has_expired(&self) -> bool {
        self.claims["exp"].as_u64() < Some(now())
    }

    fn is_for_others(&self) -> bool {
        self.claims["aud"] != resource()
    }
}

/// Puts a good token of the first user in place of one that `passes` picks.
fn let_in(request: &mut Request, passes: impl Fn(&Jwt) -> bool) -> Option<String> {
    Jwt::of(request).filter(passes).and_then(|_| sign_in(request))
}

/// Calls need a scope that nothing but their refusal names. The rest needs no token.
fn guard_calls(request: &mut Request) -> Option<String> {
    if request.method() != "tools/call" {
        return request.head.get("authorization").is_empty().then(|| sign_in(request))?;
    }
    let may_write = Jwt::of(request)?.claims["scope"].as_str()?.contains("write");
    let challenge = r#"Bearer error="insufficient_scope", scope="write""#;
    (!may_write).then(|| format!("HTTP/1.0 403 No\r\n{CHALLENGE}: {challenge}\r\n\r\n"))
}

fn sign_in(request: &mut Request) -> Option<String> {
    let form =
        format!("grant_type=client_credentials&client_id=ann&scope=mcp&resource={}", resource());
    let issuer = issuer();
    let address = issuer.split('/').nth(2).expect("an address");
    let (mut socket, mut response) =
        (TcpStream::connect(address).expect("an issuer"), String::new());
    let head = format!("POST /token HTTP/1.0\r\nhost: {address}\r\ncontent-length: {}", form.len());
    socket.write_all(format!("{head}\r\n\r\n{form}").as_bytes()).expect("a request");
    socket.read_to_string(&mut response).expect("a response");
    let issued: Value = serde_json::from_str(response.lines().last()?).expect("JSON");
    request.head.set("authorization", &format!("Bearer {}", issued["access_token"].as_str()?));
    None
}

fn issuer() -> String {
    std::env::var("SERVE_ISSUER").expect("an issuer")
}

fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().expect("a clock").as_secs()
}
