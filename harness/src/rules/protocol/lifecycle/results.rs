//! What every result carries from 2026-07-28.

use crate::rules::prelude::*;
use crate::spec::schema::glimpse;

pub(super) static GROUP: Group =
    Group::passive::<Results>(&[&RESULT_TYPE, &CACHE_HINTS, &SERVER_INFO]);

static RESULT_TYPE: Rule = Rule {
    id: "lifecycle/result-type",
    section: &[(Revision::MODERN, "basic#responses")],
    summary: "Every result has a `resultType` that the specification or a declared extension defines.",
    fix: "Add `\"resultType\": \"complete\"` to each final result.",
    ..Rule::MODERN
};

static CACHE_HINTS: Rule = Rule {
    id: "lifecycle/cache-hints",
    section: &[(Revision::MODERN, "server/utilities/caching")],
    summary: "Discovery, lists and reads carry a `ttlMs` of zero or more, and a `cacheScope` of `public` or `private`.",
    fix: "Add both members. If nothing may be cached, use `0` and `private`.",
    ..Rule::MODERN
};

static SERVER_INFO: Rule = Rule {
    id: "lifecycle/server-info",
    level: Level::Should,
    section: &[(Revision::MODERN, "basic#_meta")],
    summary: "Every result names the server in its `_meta`.",
    fix: "Add `io.modelcontextprotocol/serverInfo`, with a name and a version, where results are written.",
    ..Rule::MODERN
};

#[derive(Default)]
struct Results;

impl Observer for Results {
    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let judged =
            |result: &&Value| result.is_object() && sent.is_legal() && conn.revision.is_modern();
        let Some(result) = reply.result().filter(judged) else { return };
        let method = sent.input.method.as_str();
        let fault = |member: &str| {
            let seen = result.get(member).map_or("absent".to_owned(), glimpse);
            format!("in the result of {}, `{member}` is {seen}", sent.input.outline())
        };

        // An extension that the client has declared may add a type of its own.
        let extended = conn.client_capabilities(Some(&sent.input)).get("extensions").is_some();
        let known = result["resultType"]
            .as_str()
            .is_some_and(|kind| extended || matches!(kind, "complete" | "input_required"));
        verdicts.require(&RESULT_TYPE, known, || fault("resultType"));
        verdicts.require(&SERVER_INFO, result["_meta"].get(meta::SERVER_INFO).is_some(), || {
            format!("the result of {} does not name the server", sent.input.outline())
        });

        let cacheable =
            matches!(method, "server/discover" | "resources/read") || List::of(method).is_some();
        if cacheable && reply.final_result().is_some() && !sent.input.is_retry() {
            let lifetime =
                result["ttlMs"].as_f64().is_some_and(|ms| ms >= 0.0 && ms.fract() == 0.0);
            let scope = matches!(result["cacheScope"].as_str(), Some("public" | "private"));
            verdicts.require(&CACHE_HINTS, lifetime && scope, || {
                fault(if lifetime { "cacheScope" } else { "ttlMs" })
            });
        }
    }
}
