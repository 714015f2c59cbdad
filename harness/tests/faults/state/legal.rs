//! Servers whose state is odd but legal. The state rules are exercised on each, and find only what
//! is listed beside it.

use base64::prelude::{BASE64_STANDARD, Engine};
use libtest_mimic::Trial;
use mcp_assay_server::internals::Payload;
use serde_json::{Value, json};

use super::formats::*;
use super::manners::*;
use crate::fault::{MODERN, findings, report};

struct Legal {
    what: &'static str,
    /// The rule that warns of it, if any.
    warned_by: &'static str,
    serve: fn(),
}

const fn legal(what: &'static str, serve: fn()) -> Legal {
    Legal { what, warned_by: "", serve }
}

const SERVERS: &[Legal] = &[
    legal("jwt", || JWT.serve()),
    legal("lenient_hex", || HEX.serve()),
    legal("lenient_base64", || LENIENT_BASE64.serve()),
    legal("encrypted", || ENCRYPTED.serve()),
    legal("handles", || HANDLE.serve()),
    legal("single_use_handles", || SINGLE_USE_HANDLE.serve()),
    legal("times_and_ids_in_results", || JWT.tap().wording(with_noise).serve()),
    legal("refuses_with_plain_results", || JWT.tap().wording(refusing_softly).serve()),
    legal("refuses_with_error_results", || {
        let tap = ENCRYPTED.tap().wording(|params, reply| {
            refusing_softly(params, reply);
            if reply["result"].get("structuredContent").is_none()
                && reply["result"].get("content").is_some()
            {
                reply["result"]["isError"] = true.into();
            }
        });
        tap.serve();
    }),
    legal("starts_again_on_bad_state", || {
        let tap = HANDLE.tap().reading(|params, _| {
            let state = params["requestState"].as_str().unwrap_or_default();
            if !handles(|table| table.contains_key(state)) {
                params.as_object_mut().and_then(|params| params.remove("requestState"));
            }
        });
        tap.serve();
    }),
    Legal {
        warned_by: "state/forged",
        ..legal("ignores_harmless_state", || ignoring_state(with_noise))
    },
    Legal {
        warned_by: "state/forged",
        ..legal("ignores_state_and_tosses_a_coin", || ignoring_state(with_coin_toss))
    },
];

/// Skips stray characters and spare bits, and takes either alphabet, as Node does.
const LENIENT_BASE64: Format = format(
    |payload, bound| {
        let bytes = payload.to_bytes();
        format!("{}|{}", BASE64_STANDARD.encode(bytes), BASE64_STANDARD.encode(mac(bytes, bound)))
    },
    |state, bound| {
        let (payload, tag) = state.split_once('|')?;
        let payload = lenient(payload);
        (lenient(tag) == mac(&payload, bound)).then(|| Payload::from_bytes(&payload))?
    },
);

fn lenient(text: &str) -> Vec<u8> {
    let alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let text = text.split('=').next().unwrap_or_default().replace('-', "+").replace('_', "/");
    let bits: String =
        text.chars().filter_map(|c| alphabet.find(c)).map(|n| format!("{n:06b}")).collect();
    (0..bits.len() / 8).flat_map(|at| u8::from_str_radix(&bits[at * 8..][..8], 2)).collect()
}

/// The server knows where each call stands, and never reads what the client sends back.
fn ignoring_state(wording: fn(&Value, &mut Value)) {
    JWT.tap()
        .wording(wording)
        .reading(|params, issued| params["requestState"] = json!(issued))
        .serve();
}

pub fn trials() -> impl Iterator<Item = Trial> {
    SERVERS.iter().map(|legal| {
        Trial::test(format!("state::legal::{}", legal.what), || {
            let folder = tempfile::tempdir()?;
            for seed in crate::fault::seeds() {
                let command = ["check", "--only", "state/*", "--revision", MODERN, "--seed", &seed];
                let report = report(folder.path(), &command, legal.what);
                let mut undeserved = findings(&report);
                undeserved
                    .retain(|(rule, line)| rule != legal.warned_by || !line.starts_with("warn"));
                assert!(undeserved.is_empty(), "{undeserved:#?}");
                for rule in ["state/forged", "state/malformed", "state/consent"] {
                    let expected = if rule == legal.warned_by { "warn" } else { "pass" };
                    assert_eq!(super::outcome(&report, rule), expected, "{report:#}");
                }
            }
            Ok(())
        })
    })
}

pub fn server(name: &str) -> Option<fn()> {
    SERVERS.iter().find(|legal| legal.what == name).map(|legal| legal.serve)
}
