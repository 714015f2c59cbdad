//! Faults in signed state and consent, across the formats that servers use.

mod formats;
mod legal;
mod manners;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use libtest_mimic::Trial;
use mcp_assay_server::Config;
use mcp_assay_server::internals::{HttpServer, Payload};
use serde_json::{Value, json};

use self::formats::*;
use self::manners::*;
use crate::fault::{Fault, fails, warns};
use crate::tap::die_on;

const NEEDS_CONSENT: &str = "[tools.confirm_api_credit_promo_org]\nneeds_consent = true";

const UNSIGNED_JSON: Format = format(
    |payload, _| claims(payload).to_string(),
    |state, _| from_claims(&serde_json::from_str(state).ok()?),
);
const SHORT_LIVED: Format = Format { lifetime: Duration::from_secs(1), ..JWT };

pub fn faults() -> Vec<Fault> {
    [forgery(), replay(), consent()].concat()
}

fn forgery() -> Vec<Fault> {
    let forged = |what, serve| fails("state/forged", what, serve);
    vec![
        forged("plain JSON", || UNSIGNED_JSON.serve()),
        forged("plain JSON and noisy results", || UNSIGNED_JSON.tap().wording(with_noise).serve()),
        forged("plain JSON and soft refusals", || {
            UNSIGNED_JSON.tap().wording(refusing_softly).serve()
        })
        .also(&["tools/structured-output"]),
        forged("JWT never verified", || {
            Format { open: |state, _| jwt_claims(state), ..JWT }.serve()
        }),
        forged("JWT with alg none", || {
            let open = |state: &str, bound: &str| match jwt_segment(state, 0)?["alg"] == "none" {
                true => jwt_claims(state),
                false => (JWT.open)(state, bound),
            };
            Format { open, ..JWT }.serve();
        }),
        forged("tag checked only if present", || {
            let open = |state: &str, bound: &str| match state.split('.').count() {
                2 => jwt_claims(state),
                _ => (JWT.open)(state, bound),
            };
            Format { open, ..JWT }.serve();
        }),
        forged("sig member optional", || {
            let open = |state: &str, bound: &str| match state.contains("sig") {
                true => (SIGNED_JSON.open)(state, bound),
                false => (UNSIGNED_JSON.open)(state, bound),
            };
            Format { open, ..SIGNED_JSON }.serve();
        }),
        forged("tag compared as a prefix", || {
            let open = |state: &str, bound: &str| {
                open_hex(state, bound, |own, sent| !sent.is_empty() && own.starts_with(sent))
            };
            Format { open, ..HEX }.serve();
        }),
        forged("half of the tag compared", || {
            let open = |state: &str, bound: &str| {
                open_hex(state, bound, |own, sent| sent.len() == 32 && own[..16] == sent[..16])
            };
            Format { open, ..HEX }.serve();
        }),
        forged("short AEAD tag", || {
            let open = |state: &str, bound: &str| {
                open_encrypted(state, bound, |own, sent| sent.len() >= 4 && own.starts_with(sent))
            };
            Format { open, ..ENCRYPTED }.serve();
        }),
        forged("encrypted without a tag", || {
            let seal = |payload: &Payload, _: &str| BASE64.encode(encrypted(payload));
            format(seal, |state, _| decrypted(&BASE64.decode(state).ok()?)).serve();
        })
        .also(&["state/other-request"]),
        forged("choice outside the tag", || {
            fn tag(payload: &Payload, bound: &str) -> Vec<u8> {
                mac(Payload { choice: 0, ..*payload }.to_bytes(), bound)
            }
            let seal = |payload: &Payload, bound: &str| {
                format!(
                    "{}.{}",
                    BASE64.encode(payload.to_bytes()),
                    BASE64.encode(tag(payload, bound))
                )
            };
            let open = |state: &str, bound: &str| {
                let (payload, sent) = state.split_once('.')?;
                let payload = Payload::from_bytes(&BASE64.decode(payload).ok()?)?;
                (BASE64.decode(sent).ok()? == tag(&payload, bound)).then_some(payload)
            };
            format(seal, open).serve();
        }),
        forged("step outside the tag", || {
            fn tag(payload: &Payload, bound: &str) -> Vec<u8> {
                mac(Payload { step: 0, ..*payload }.to_bytes(), bound)
            }
            let seal =
                |payload: &Payload, bound: &str| with_sig(payload, &hex(&tag(payload, bound)));
            format(seal, |state, bound| open_json(state, |payload| tag(payload, bound))).serve();
        }),
        forged("handle found by its start", || {
            let open = |state: &str, bound: &str| {
                let whole = handles(|table| {
                    table.keys().find(|key| state.len() > 12 && key.starts_with(state)).cloned()
                });
                (HANDLE.open)(&whole?, bound)
            };
            Format { open, ..HANDLE }.serve();
        }),
        forged("dies on a short tag", || {
            let open = |state: &str, bound: &str| {
                open_hex(state, bound, |own, sent| {
                    if sent.len() == 31 { std::process::exit(1) } else { own == sent }
                })
            };
            Format { open, ..HEX }.serve();
        }),
        warns("state/forged", "expiry outside the tag", || {
            fn tag(payload: &Payload, bound: &str) -> Vec<u8> {
                mac(Payload { expires_ms: 0, ..*payload }.to_bytes(), bound)
            }
            let seal =
                |payload: &Payload, bound: &str| with_sig(payload, &hex(&tag(payload, bound)));
            format(seal, |state, bound| open_json(state, |payload| tag(payload, bound))).serve();
        }),
        fails("state/malformed", "dies on a number", || {
            die_on(|_, request| request["params"]["requestState"].is_number())
        }),
        fails("state/malformed", "empty state passes", || {
            let tap = JWT.tap().reading(|params, issued| {
                if params["requestState"] == "" {
                    params["requestState"] = issued.clone();
                }
            });
            tap.serve();
        }),
        warns("state/missing", "answers taken without state", || {
            let tap = JWT.tap().reading(|params, issued| {
                if params.get("requestState").is_none() {
                    params["requestState"] = issued.clone();
                }
            });
            tap.serve();
        }),
    ]
}

fn replay() -> Vec<Fault> {
    let declared =
        |config, fault: Fault, mended: fn()| Fault { config, mended: Some(mended), ..fault };
    vec![
        warns("state/other-request", "arguments not bound", || {
            Format { forget: |bindings| bindings.arguments = b"", ..ENCRYPTED }.serve();
        }),
        warns("state/other-request", "handle good for any tool", || {
            Format { forget: |bindings| *bindings = Default::default(), ..HANDLE }.serve();
        }),
        warns("state/other-step", "step taken from the answers", || {
            static DISCLOSED: AtomicBool = AtomicBool::new(false);
            let open = |state: &str, bound: &str| {
                let step = DISCLOSED.load(Ordering::SeqCst).into();
                (JWT.open)(state, bound).map(|payload| Payload { step, ..payload })
            };
            let tap = Format { open, ..JWT }.tap().reading(|params, _| {
                DISCLOSED
                    .store(params["inputResponses"].get("disclosure").is_some(), Ordering::SeqCst);
            });
            tap.serve();
        }),
        Fault {
            config: "[state]\nbound_to = ['thread']",
            ..fails("state/bound", "thread not bound", || {
                Format {
                    forget: |bindings| (bindings.thread_id, bindings.session_id) = (b"", b""),
                    ..JWT
                }
                .serve();
            })
        },
        Fault {
            config: "[state]\nbound_to = ['process']",
            ..fails("state/bound", "good after a restart", || UNSIGNED_JSON.serve())
                .also(&["state/forged"])
        },
        declared(
            "[state]\nlifetime = '1s'",
            fails("state/expired", "expiry never read", || {
                Format { expires: false, ..SHORT_LIVED }.serve()
            }),
            || SHORT_LIVED.serve(),
        ),
        declared(
            "[state]\nsingle_use = true",
            fails("state/single-use", "handle never removed", || HANDLE.serve()),
            || SINGLE_USE_HANDLE.serve(),
        ),
        declared(
            "[tools.choose_openai_api_key_setup]\nsingle_use = true",
            fails("state/single-use", "used state known by its spelling", || {
                static USED: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);
                let open = |state: &str, bound: &str| {
                    let payload = (HEX.open)(state, bound)?;
                    USED.lock().expect("no panic").insert(state.to_owned()).then_some(payload)
                };
                Format { open, ..HEX }.serve();
            })
            .also(&["input/retry"]),
            || SINGLE_USE_HANDLE.serve(),
        ),
    ]
}

fn consent() -> Vec<Fault> {
    let warned = |what, serve| warns("state/consent", what, serve);
    vec![
        warned("action never read", || {
            let accept = |params: &mut Value, _: &Value| {
                each_answer(params, |answer| answer["action"] = "accept".into())
            };
            JWT.tap().wording(with_noise).reading(accept).serve();
        }),
        warned("unknown choice becomes the first", || {
            let tap = JWT.tap().reading(|params, _| {
                if let Some(choice) =
                    params.pointer_mut("/inputResponses/confirmation/content/setupChoice")
                    && !["configured", "skip"].map(Value::from).contains(choice)
                {
                    *choice = "create".into();
                }
            });
            tap.serve();
        }),
        Fault {
            config: NEEDS_CONSENT,
            ..fails("state/consent", "cancel taken for yes", || {
                let tap = JWT.tap().reading(|params, _| {
                    if params["inputResponses"]["disclosure"]["action"] == "cancel" {
                        params["inputResponses"]["disclosure"] =
                            json!({"action": "accept", "content": {"acknowledged": true}});
                    }
                });
                tap.serve();
            })
        },
        Fault {
            config: NEEDS_CONSENT,
            ..fails("state/consent", "box never read", || {
                let tap = JWT.tap().reading(|params, _| {
                    if let Some(ticked) =
                        params.pointer_mut("/inputResponses/disclosure/content/acknowledged")
                    {
                        *ticked = true.into();
                    }
                });
                tap.serve();
            })
        },
    ]
}

pub fn trials() -> impl Iterator<Item = Trial> {
    legal::trials().chain([Trial::test("state/other-principal::principal_not_bound", || {
        principal_not_bound();
        Ok(())
    })])
}

/// Becomes the legal server that has this name, if there is one.
pub fn serve(name: &str) -> bool {
    legal::server(name).map(|serve| serve()).is_some()
}

fn principal_not_bound() {
    const RULE: &str = crate::coverage::OF_PRINCIPALS;
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (first, second) = ("first-0123456789abcdef0123456789", "second-0123456789abcdef012345678");
    let run = |command: &[&str], format: Format| {
        let tokens = format!("ann={first}\nbob={second}");
        let server =
            HttpServer::start(&format.server(Config::new()), Some(&tokens)).expect("a port");
        let output = assert_cmd::cargo::cargo_bin_cmd!("mcp-assay")
            .current_dir(folder.path())
            .envs([("FIRST", first), ("SECOND", second)])
            .args(command)
            .args(["--only", RULE, "--format", "json", "--url", server.url()])
            .args(["--token-env", "FIRST", "--second-token-env", "SECOND"])
            .output()
            .expect("mcp-assay starts");
        let report = serde_json::from_slice(&output.stdout);
        outcome(&report.unwrap_or_else(|_| panic!("{output:?}")), RULE)
    };
    let faulty = Format { forget: |bindings| bindings.principal = "", ..JWT };
    assert_eq!(run(&["check"], JWT), "pass");
    assert_eq!(run(&["check"], faulty), "warn");
    assert_eq!(run(&["replay", "assay-findings"], faulty), "fail");
    assert_eq!(run(&["replay", "assay-findings"], JWT), "pass");
}

fn outcome(report: &Value, rule: &str) -> String {
    let mut results = report["results"].as_array().into_iter().flatten();
    let own = results.find(|result| result["rule"] == rule);
    own.and_then(|result| result["outcome"].as_str()).unwrap_or_default().to_owned()
}
