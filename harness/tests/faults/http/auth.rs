use super::proxy::{Head, Proxy, Request, bodies, heads, requests, response};
use crate::fault::{Fault, fails, warns};

pub const FLAGS: &[&str] = &[
    super::FLAGS[0],
    super::FLAGS[1],
    "--env=SERVE_TOKENS=ann=ann.signed,bob=bob.signed",
    "--header=Authorization: Bearer ann.signed",
    "--second-header=Authorization: Bearer bob.signed",
];

const AUTHORIZATION: &str = "authorization";
const CHALLENGE: &str = "www-authenticate";

pub fn faults() -> Vec<Fault> {
    vec![
        fails("auth/missing-token", "a session is enough", || {
            requests(|request| {
                let_in(request, |request| {
                    let head = &request.head;
                    head.get(AUTHORIZATION).is_empty() && !head.get("mcp-session-id").is_empty()
                })
            });
        })
        .legacy()
        .also(&["auth/query-token"]),
        warns("auth/missing-token", "403", || heads(|_, head| head.swap_status("401", "403")))
            .also(&["auth/invalid-token"]),
        fails("auth/invalid-token", "skips the signature", || {
            requests(|request| {
                let_in(request, |it| it.head.get(AUTHORIZATION).starts_with("Bearer ann."))
            });
        }),
        fails("auth/invalid-token", "403 under OAuth", || heads(forbid_bad_tokens)),
        fails("auth/invalid-token", "403 with metadata at the well-known path", || {
            heads(|request, head| {
                forbid_bad_tokens(request, head);
                head.remove(CHALLENGE);
            });
        })
        .also(&["auth/challenge", "auth/challenge-scope"]),
        warns("auth/invalid-token", "403 for an API key", || {
            Proxy {
                on_head: |request, head| {
                    forbid_bad_tokens(request, head);
                    (WITHOUT_METADATA.on_head)(request, head);
                },
                ..WITHOUT_METADATA
            }
            .serve();
        })
        .also(&["auth/metadata"]),
        warns("auth/metadata", "a catch-all route and an API key", || WITHOUT_METADATA.serve()),
        warns("auth/query-token", "accepted", || {
            requests(|request| {
                let_in(request, |it| it.head.line.contains("access_token=ann.signed"))
            });
        }),
        warns("auth/session-owner", "any user will do", || {
            requests(|request| {
                let_in(request, |it| it.head.get(AUTHORIZATION) == "Bearer bob.signed")
            });
        })
        .legacy(),
        fails("tasks/other-principal", "any user will do", || {
            requests(|request| {
                let_in(request, |it| {
                    it.method().starts_with("tasks/")
                        && it.head.get(AUTHORIZATION) == "Bearer bob.signed"
                })
            });
        }),
        warns("auth/challenge", "none", || heads(|_, head| head.remove(CHALLENGE)))
            .also(&["auth/challenge-scope"]),
        fails("auth/metadata", "no authorization server", || {
            bodies(|_, body| body.replace("authorization_servers", "issuers"));
        }),
        fails("auth/metadata", "behind the token check", || {
            requests(|request| {
                request.is("GET /.well-known").then(|| response(401, "text/plain", ""))
            });
        }),
        warns("auth/challenge-scope", "none", || {
            heads(|_, head| head.edit(CHALLENGE, |it| it.replace(r#", scope="mcp""#, "")));
        }),
        warns("auth/offline-access", "in the metadata", || {
            bodies(|_, body| body.replace(r#"["mcp"]"#, r#"["mcp","offline_access"]"#));
        }),
    ]
}

const WITHOUT_METADATA: Proxy = Proxy {
    on_request: |request| {
        request.is("GET /.well-known").then(|| response(200, "application/json", r#"{"up":true}"#))
    },
    on_head: |_, head| head.edit(CHALLENGE, |_| "Bearer".into()),
    ..Proxy::HEALTHY
};

fn forbid_bad_tokens(request: &Request, head: &mut Head) {
    if !request.head.get(AUTHORIZATION).is_empty() {
        head.swap_status("401", "403");
    }
}

/// Takes the requests that `passes` picks for the first user's.
fn let_in(request: &mut Request, passes: fn(&Request) -> bool) -> Option<String> {
    if passes(request) {
        request.head.set(AUTHORIZATION, "Bearer ann.signed");
    }
    None
}
