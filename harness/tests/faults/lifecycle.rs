use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::slips::{
    CAPABILITIES, VERSION, edit_result, follow, is_request, misread, refuse, remove, rename,
};
use crate::tap::{answer, die_on, edit, error};

pub fn faults() -> Vec<Fault> {
    [handshake().into_iter().map(Fault::legacy).collect(), stateless(), capabilities()].concat()
}

fn handshake() -> Vec<Fault> {
    vec![
        warns("lifecycle/newest-offer", "offers its oldest", || {
            misread(|request| {
                if matches!(
                    request["params"]["protocolVersion"].as_str(),
                    Some("1999-01-01" | "2999-12-31")
                ) {
                    request["params"]["protocolVersion"] = "2024-11-05".into();
                }
            });
        })
        .legacy(),
        fails("lifecycle/initialize", "names no version of its own", || {
            edit_result("initialize", |result| _ = remove(&mut result["serverInfo"], "version"));
        }),
        fails("lifecycle/version-negotiation", "echoes any version", || {
            edit(|request, reply| {
                let asked = &request["params"]["protocolVersion"];
                if asked.is_string() && reply.get("result").is_some() {
                    reply["result"]["protocolVersion"] = asked.clone();
                }
            });
        }),
        fails("lifecycle/unknown-capabilities", "denies unknown fields", || {
            refuse(-32602, |request| request["params"]["capabilities"]["experimental"].is_object());
        }),
        fails("lifecycle/ping", "has no handler", || {
            refuse(-32601, |request| request["method"] == "ping");
        }),
        fails("lifecycle/ping", "answers pong", || {
            edit_result("ping", |result| result["status"] = "pong".into());
        }),
        fails("lifecycle/early-request", "uses a session that is not there", || {
            die_before_handshake("tools/list");
        }),
        warns("lifecycle/early-request", "holds it against the client", || {
            let (mut has_begun, mut was_jumped) = (false, false);
            refuse(-32600, move |request| {
                let is_first = !std::mem::replace(&mut has_begun, true);
                was_jumped |= is_first && request["method"] == "tools/list";
                let is_modern = request["params"]["_meta"].get(VERSION).is_some();
                is_modern || was_jumped && request["method"] == "initialize"
            });
        }),
        fails("lifecycle/discover-first", "exits unless initialize is first", || {
            die_before_handshake("server/discover");
        }),
        fails("lifecycle/second-initialize", "asserts that it is new", || {
            let mut handshakes = 0;
            die_on(move |_, message| {
                handshakes += usize::from(message["params"]["protocolVersion"].is_string());
                handshakes > 1
            });
        }),
        warns("lifecycle/waits-for-initialized", "asks for roots at once", || {
            follow("initialize", |request| {
                let id = format!("roots-{}", request["id"]);
                json!({"jsonrpc": "2.0", "id": id, "method": "roots/list"})
            });
        })
        .also(&["roots/declared"]),
    ]
}

fn die_before_handshake(method: &'static str) {
    let mut has_begun = false;
    die_on(move |_, message| {
        let is_first = !std::mem::replace(&mut has_begun, true);
        is_first && message["method"] == method
    });
}

fn stateless() -> Vec<Fault> {
    vec![
        fails("lifecycle/discover", "misnames its versions", || {
            edit_result("server/discover", |result| {
                rename(result, "supportedVersions", "versions")
            });
        }),
        fails("lifecycle/discover", "has no handler", || {
            refuse(-32601, |request| request["method"] == "server/discover");
        }),
        fails("lifecycle/required-meta", "remembers the last capabilities", || {
            let mut last = Value::Null;
            misread(move |request| {
                if request["params"]["_meta"][VERSION].is_string() {
                    match &mut request["params"]["_meta"][CAPABILITIES] {
                        missing @ Value::Null => missing.clone_from(&last),
                        stated => last.clone_from(stated),
                    }
                }
            });
        }),
        fails("lifecycle/optional-meta", "demands clientInfo", || {
            refuse(-32602, |request| {
                let meta = &request["params"]["_meta"];
                meta[VERSION].is_string() && meta["io.modelcontextprotocol/clientInfo"].is_null()
            });
        }),
        fails("lifecycle/unsupported-version", "never looks at it", || {
            misread(|request| {
                if request["params"]["_meta"][VERSION].is_string() {
                    request["params"]["_meta"][VERSION] = "2026-07-28".into();
                }
            });
        }),
        fails("lifecycle/no-opening", "treats discovery as a handshake", || {
            let mut is_open = false;
            refuse(-32600, move |request| {
                is_open |=
                    request["method"] == "server/discover" || request["method"] == "initialize";
                !is_open
            });
        }),
        fails("lifecycle/no-server-requests", "still sends pings", || {
            follow(
                "prompts/list",
                |request| json!({"jsonrpc": "2.0", "id": format!("ping-{}", request["id"]), "method": "ping"}),
            );
        }),
        warns("lifecycle/names-versions", "knows no initialize", || {
            let is_legacy = |request: &Value| request["params"]["_meta"][VERSION].is_null();
            answer(move |request| {
                let code = if request["method"] == "initialize" { -32601 } else { -32602 };
                (is_request(request) && is_legacy(request)).then(|| error(code))
            });
        }),
        fails("lifecycle/result-type", "one handler leaves it out", || {
            edit_result("prompts/get", |result| {
                if result["resultType"] == "complete" {
                    remove(result, "resultType");
                }
            });
        }),
        fails("lifecycle/cache-hints", "reads lack them", || {
            edit_result("resources/read", |result| _ = remove(result, "ttlMs"));
        }),
        fails("lifecycle/cache-hints", "a list lacks them", || {
            edit_result("tools/list", |result| _ = remove(result, "cacheScope"));
        }),
        fails("lifecycle/result-type", "a list leaves it out", || {
            edit_result("tools/list", |result| _ = remove(result, "resultType"));
        }),
        warns("lifecycle/server-info", "only discovery names it", || {
            edit(|request, reply| {
                if request["method"] != "server/discover" {
                    reply.get_mut("result").and_then(|result| remove(result, "_meta"));
                }
            });
        }),
    ]
}

fn capabilities() -> Vec<Fault> {
    vec![
        fails("lifecycle/declared-capability", "declares prompts and has no list", || {
            refuse(-32601, |request| request["method"] == "prompts/list");
        }),
        warns("lifecycle/declared-capability", "has lost its database", || {
            refuse(-32603, |request| request["method"] == "resources/list");
        })
        .legacy(),
        warns("lifecycle/declared-capability", "cannot list its templates", || {
            refuse(-32603, |request| request["method"] == "resources/templates/list");
        }),
        fails("lifecycle/undeclared-capability", "hides its prompts", || {
            edit_result("server/discover", |result| {
                remove(&mut result["capabilities"], "prompts");
            });
        })
        .also(&["notifications/declared"]),
    ]
}
