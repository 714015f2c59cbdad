//! From 2026-07-28, each request says for itself which version and capabilities it has.

use crate::rules::features::tools;
use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group {
    rules: &[
        &DISCOVER,
        &REQUIRED_META,
        &OPTIONAL_META,
        &UNSUPPORTED_VERSION,
        &NO_OPENING,
        &NO_SERVER_REQUESTS,
        &NAMES_VERSIONS,
    ],
    probes: &[
        Probe::new("discovery", &[&DISCOVER], |prober| {
            cases::request(prober, "server/discover", json!({}))
        }),
        Probe::new("required metadata", &[&REQUIRED_META], required_meta),
        Probe::new("optional metadata", &[&OPTIONAL_META], optional_meta),
        Probe::new("unsupported versions", &[&UNSUPPORTED_VERSION], unsupported_versions),
        Probe::new(
            "a request with no opening",
            &[
                &NO_OPENING,
                &tools::SAME_LIST,
                &tools::STABLE_ORDER,
                &crate::rules::protocol::lists::SAME_PROMPTS,
            ],
            no_opening,
        )
        .doing(Work::Opening),
        Probe::new("a legacy handshake", &[&NAMES_VERSIONS], legacy_handshake).doing(Work::Opening),
    ],
    observer: Some(observer::<Stateless>),
};

const META: Section = &[(Revision::MODERN, "basic#_meta")];

static DISCOVER: Rule = Rule {
    id: "lifecycle/discover",
    section: &[(Revision::MODERN, "server/discover")],
    summary: "`server/discover` gets a result with `supportedVersions` and `capabilities`.",
    fix: "Implement the method, and return both members.",
    ..Rule::MODERN
};

static REQUIRED_META: Rule = Rule {
    id: "lifecycle/required-meta",
    section: META,
    summary: "A request without a protocol version or client capabilities gets error -32602, even if an earlier request had them.",
    fix: "Read both from the `_meta` of each request, and do not keep them between requests.",
    ..Rule::MODERN
};

static OPTIONAL_META: Rule = Rule {
    id: "lifecycle/optional-meta",
    section: META,
    summary: "A request is served without `clientInfo`, and with empty or unknown client capabilities.",
    fix: "Demand only the protocol version and a capabilities object.",
    ..Rule::MODERN
};

static UNSUPPORTED_VERSION: Rule = Rule {
    id: "lifecycle/unsupported-version",
    section: &[(Revision::MODERN, "basic/versioning#protocol-version-negotiation")],
    summary: "A request in a version that the server does not support gets error -32022, which lists those it does.",
    fix: "Check the version of every request, and put `supported` and `requested` in the error's `data`.",
    ..Rule::MODERN
};

static NO_OPENING: Rule = Rule {
    id: "lifecycle/no-opening",
    section: &[(Revision::MODERN, "basic#statelessness")],
    summary: "Any request may be the first; none depends on an earlier `server/discover`.",
    fix: "Serve each request from its own `_meta`, and keep no state for the connection.",
    ..Rule::MODERN
};

static NO_SERVER_REQUESTS: Rule = Rule {
    id: "lifecycle/no-server-requests",
    section: &[(Revision::MODERN, "basic/patterns/mrtr")],
    summary: "The server sends no request of its own.",
    fix: "Ask for input with an `input_required` result.",
    ..Rule::MODERN
};

static NAMES_VERSIONS: Rule = Rule {
    id: "lifecycle/names-versions",
    level: Level::Should,
    section: &[(
        Revision::MODERN,
        "basic/versioning#backward-compatibility-with-initialization-based-versions",
    )],
    summary: "A server that does not support `initialize` lists its protocol versions in the error.",
    fix: "Put the supported versions in the error, which is all that an older client can show its user.",
    ..Rule::MODERN
};

#[derive(Default)]
struct Stateless {
    has_been_asked: bool,
}

/// Whether the client's capabilities, and its name if it gives one, have the shapes that they should.
fn is_sound(meta: &Value) -> bool {
    let is_named = |info: &Value| info["name"].is_string() && info["version"].is_string();
    let capabilities = &meta[meta::CLIENT_CAPABILITIES];
    let known = ["elicitation", "roots", "sampling", "experimental", "extensions"];
    capabilities.is_object()
        && known.iter().filter_map(|name| capabilities.get(name)).all(|it| it.is_object())
        && meta.get(meta::CLIENT_INFO).is_none_or(is_named)
}

impl Observer for Stateless {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        if input.form != Form::Request || !conn.revision.is_modern() {
            return None;
        }
        let (version, capabilities) =
            (input.stated_version(), &input.meta()[meta::CLIENT_CAPABILITIES]);
        let is_listing =
            List::of(&input.method).is_some_and(|list| was_served(&conn.catalog, list));
        let known_to_work = is_listing && input.params.get("cursor").is_none()
            || conn.catalog.marker == Some(&input.method);
        let is_minimal =
            || input.meta().get(meta::CLIENT_INFO).is_none() || capabilities.get(MADE_UP).is_some();
        let refused = |rule, codes| Claim::exact_error(rule, Priority::Misplaced, codes);
        let observed =
            |words| Claim::observation(&REQUIRED_META, Priority::Misplaced).described(words);
        Some(match input.method.as_str() {
            "initialize" => Claim::observation(&NAMES_VERSIONS, Priority::Misplaced),
            // A null is as much an unsupported version as a missing one.
            _ if input.meta().get(meta::PROTOCOL_VERSION).is_some_and(|it| it.is_null()) => {
                observed("with a null version in `_meta`")
            }
            // With no version, a server of both eras may take it for a legacy request.
            _ if version.is_null() && conn.catalog.dual_era => {
                observed("without a version in `_meta`")
            }
            _ if version.as_str().is_some_and(protocol::is_impossible_version) => {
                refused(&UNSUPPORTED_VERSION, &[code::UNSUPPORTED_VERSION])
                    .described("with an unknown version")
            }
            _ if version.is_null() || capabilities.is_null() => {
                refused(&REQUIRED_META, &[code::INVALID_PARAMS]).described(if version.is_null() {
                    "without a version in `_meta`"
                } else {
                    "without capabilities in `_meta`"
                })
            }
            _ if version != conn.revision.as_str() || !is_sound(input.meta()) => {
                observed("with a wrong value in `_meta`")
            }
            _ if known_to_work && is_minimal() => Claim::result(&OPTIONAL_META, Priority::Unusual)
                .described(if capabilities.get(MADE_UP).is_some() {
                    "with an unknown capability"
                } else {
                    "without `clientInfo`"
                }),
            "server/discover" => Claim::result(&DISCOVER, Priority::Plain),
            _ if known_to_work && !self.has_been_asked => {
                Claim::result(&NO_OPENING, Priority::Unusual).described("as the first request")
            }
            _ => return None,
        })
    }

    fn sent(&mut self, _: &Arc<Sent>, _: &Connection) {
        self.has_been_asked = true;
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if !conn.revision.is_modern() {
            return;
        }
        if sent.input.method == "server/discover" {
            shaped::result(&DISCOVER, sent, reply, conn, verdicts);
        }
        if reply.result().is_some() {
            verdicts.held(&NO_SERVER_REQUESTS);
        }
        let Some(error) = reply.error() else { return };
        // A legacy client states no version, and a server of both eras refuses it for other reasons.
        let is_legacy_client = sent.input.stated_version().is_null() && !conn.catalog.dual_era;
        if sent.tests(&NAMES_VERSIONS) && is_legacy_client {
            let named = error.to_string().contains(conn.revision.as_str());
            verdicts.require(&NAMES_VERSIONS, named, || {
                "the refusal of `initialize` names no version".to_owned()
            });
        } else if sent.tests(&UNSUPPORTED_VERSION)
            && let Some(supported) = error["data"]["supported"].as_array()
            && !supported.iter().any(|version| version == conn.revision.as_str())
        {
            let message =
                format!("`data.supported` lacks {}, which the server serves", conn.revision);
            verdicts.broke(&UNSUPPORTED_VERSION, message).severity(Severity::Fail);
        }
    }

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let all_modern = conn.ledger.in_flight().all(|sent| !sent.input.stated_version().is_null());
        if conn.revision.is_modern() && all_modern {
            let message = format!("the server sent the request `{}`", brief(call.method));
            verdicts.broke(&NO_SERVER_REQUESTS, message);
        }
    }
}

/// Whether the list has had entries. The refusal of any other may have nothing to do with the
/// request's metadata or its place.
fn was_served(catalog: &Catalog, list: &List) -> bool {
    catalog.declares(list.capability) && catalog.has_entries(list)
}

/// A list that works, where there is one: servers often treat `server/discover` apart.
fn ordinary_method(prober: &Prober<'_>) -> &'static str {
    let listed = protocol::LISTS.into_iter().find(|list| was_served(prober.catalog, list));
    listed.map_or(prober.catalog.marker.unwrap_or("server/discover"), |list| list.method)
}

fn required_meta(prober: &mut Prober<'_>) {
    let method = ordinary_method(prober);
    let mut cases = vec![json!({meta::CLIENT_CAPABILITIES: null})];
    if !prober.catalog.dual_era {
        cases.push(json!({meta::PROTOCOL_VERSION: null}));
        cases.push(json!({meta::PROTOCOL_VERSION: null, meta::CLIENT_CAPABILITIES: null, meta::CLIENT_INFO: null}));
    }
    for lacking in cases {
        prober.case(|session| {
            // A server that remembers the last request's metadata now has some to remember.
            session.result(method, json!({}))?;
            session.request(method, json!({"_meta": lacking}))
        });
    }
}

fn optional_meta(prober: &mut Prober<'_>) {
    let method = ordinary_method(prober);
    let cases = [
        json!({meta::CLIENT_INFO: null, meta::CLIENT_CAPABILITIES: {}}),
        json!({meta::CLIENT_CAPABILITIES: {MADE_UP: {}, "extensions": {"invalid.mcp-assay/unknown": {}}}}),
    ];
    for minimal in cases {
        cases::request(prober, method, json!({"_meta": minimal}));
    }
}

fn unsupported_versions(prober: &mut Prober<'_>) {
    for (method, version) in [
        (ordinary_method(prober), protocol::IMPOSSIBLE_VERSION),
        (prober.catalog.marker.unwrap_or("server/discover"), "2999-12-31"),
    ] {
        prober.case(|session| {
            session.request(method, json!({"_meta": {meta::PROTOCOL_VERSION: version}}))
        });
    }
}

fn no_opening(prober: &mut Prober<'_>) {
    match ordinary_method(prober) {
        "server/discover" => {
            prober.not_applicable(&NO_OPENING, "the server has no list with entries to ask for")
        }
        method => {
            let prompts = (!prober.catalog.prompts.is_empty()).then_some(PROMPTS.method);
            // Asked twice, a fresh process also shows whether its list is the same as ever.
            prober.before_opening(|session| {
                for method in [Some(method), prompts].into_iter().flatten() {
                    session.result(method, json!({}))?;
                    session.result(method, json!({}))?;
                }
                Ok(())
            });
        }
    }
}

fn legacy_handshake(prober: &mut Prober<'_>) {
    if prober.catalog.dual_era {
        return prober.not_applicable(&NAMES_VERSIONS, "the server accepts `initialize`");
    }
    let is_accepted = prober.alone(|session| {
        let reply = session.initialize(Revision::NEWEST_LEGACY.as_str(), json!({}))?;
        // Its first handshake may have been too slow. It can now refuse this era's markers.
        let is_accepted = reply.result().is_some();
        if is_accepted {
            session.close()?;
        }
        Ok(is_accepted)
    });
    if is_accepted == Some(true) {
        prober.not_applicable(&NAMES_VERSIONS, "the server accepts `initialize`");
    }
}
