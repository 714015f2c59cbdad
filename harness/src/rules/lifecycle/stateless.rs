//! From 2026-07-28, each request says for itself which version and capabilities it has.

use serde_json::{Value, json};

use crate::Revision;
use crate::engine::{Lab, Probe};
use crate::judge::{
    Claim, Form, Input, Message, Observer, Oddness, Offer, Peer, Sent, Severity, Verdicts, Wants,
};
use crate::protocol::{self, code, meta};
use crate::rules::{Group, Level, Rule, Section, Skip, observer, shaped, tools};
use crate::text::brief;

pub(super) const GROUP: Group = Group {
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
        Probe {
            name: "discovery",
            rules: &[&DISCOVER],
            run: |lab| drop(lab.case(|session| session.request("server/discover", json!({})))),
        },
        Probe { name: "required metadata", rules: &[&REQUIRED_META], run: required_meta },
        Probe { name: "optional metadata", rules: &[&OPTIONAL_META], run: optional_meta },
        Probe {
            name: "unsupported versions",
            rules: &[&UNSUPPORTED_VERSION],
            run: unsupported_versions,
        },
        Probe {
            name: "a request with no opening",
            rules: &[
                &NO_OPENING,
                &tools::SAME_LIST,
                &tools::STABLE_ORDER,
                &crate::rules::lists::SAME_PROMPTS,
            ],
            run: no_opening,
        },
        Probe { name: "a legacy handshake", rules: &[&NAMES_VERSIONS], run: legacy_handshake },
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
    summary: "A request without a protocol version or client capabilities gets error -32602, whatever came before it.",
    fix: "Read both from the `_meta` of each request, and remember neither.",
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
    summary: "A server without the handshake names its versions when it refuses `initialize`.",
    fix: "Put the supported versions in the error, which is all that an older client can show its user.",
    ..Rule::MODERN
};

#[derive(Default)]
struct Stateless {
    has_been_asked: bool,
}

/// Whether the client's capabilities, and its name if it gives one, have the shapes that they should.
fn is_sound(meta: &serde_json::Value) -> bool {
    let is_named =
        |info: &serde_json::Value| info["name"].is_string() && info["version"].is_string();
    let capabilities = &meta[meta::CLIENT_CAPABILITIES];
    let known = ["elicitation", "roots", "sampling", "experimental", "extensions"];
    capabilities.is_object()
        && known.iter().filter_map(|name| capabilities.get(name)).all(|it| it.is_object())
        && meta.get(meta::CLIENT_INFO).is_none_or(is_named)
}

impl Observer for Stateless {
    fn claim(&self, input: &Input, peer: &Peer) -> Option<Claim> {
        if input.form != Form::Request || !peer.revision.is_modern() {
            return None;
        }
        let (version, capabilities) =
            (input.stated_version(), &input.meta()[meta::CLIENT_CAPABILITIES]);
        let is_listing =
            protocol::List::of(&input.method).is_some_and(|list| was_served(&peer.offer, list));
        let known_to_work = is_listing && input.params.get("cursor").is_none()
            || peer.offer.marker == Some(&input.method);
        let is_spare = || {
            input.meta().get(meta::CLIENT_INFO).is_none()
                || capabilities.get(protocol::MADE_UP).is_some()
        };
        Some(match input.method.as_str() {
            "initialize" => Claim::new(&NAMES_VERSIONS, Oddness::Misplaced, Wants::Observation),
            // A null is as much an unsupported version as a missing one.
            _ if input.meta().get(meta::PROTOCOL_VERSION).is_some_and(|it| it.is_null()) => {
                Claim::new(&REQUIRED_META, Oddness::Misplaced, Wants::Observation)
            }
            // With no version, a server of both eras may take it for a legacy request.
            _ if version.is_null() && peer.offer.dual_era => {
                Claim::new(&REQUIRED_META, Oddness::Misplaced, Wants::Observation)
            }
            _ if version.as_str().is_some_and(protocol::is_impossible_version) => {
                Claim::exact_error(
                    &UNSUPPORTED_VERSION,
                    Oddness::Misplaced,
                    &[code::UNSUPPORTED_VERSION],
                )
            }
            _ if version.is_null() || capabilities.is_null() => {
                Claim::exact_error(&REQUIRED_META, Oddness::Misplaced, &[code::INVALID_PARAMS])
            }
            _ if version != peer.revision.as_str() || !is_sound(input.meta()) => {
                Claim::new(&REQUIRED_META, Oddness::Misplaced, Wants::Observation)
            }
            _ if known_to_work && is_spare() => {
                Claim::new(&OPTIONAL_META, Oddness::Unusual, Wants::Result)
            }
            "server/discover" => Claim::new(&DISCOVER, Oddness::Plain, Wants::Result),
            _ if known_to_work && !self.has_been_asked => {
                Claim::new(&NO_OPENING, Oddness::Unusual, Wants::Result)
            }
            _ => return None,
        })
    }

    fn sent(&mut self, _: &std::sync::Arc<Sent>, _: &Peer) {
        self.has_been_asked = true;
    }

    fn replied(&mut self, sent: &Sent, reply: &Message, peer: &Peer, verdicts: &mut Verdicts) {
        if !peer.revision.is_modern() {
            return;
        }
        if sent.input.method == "server/discover" {
            shaped::result(&DISCOVER, sent, reply, peer, verdicts);
        }
        if reply.result().is_some() {
            verdicts.held(&NO_SERVER_REQUESTS);
        }
        let Some(error) = reply.error() else { return };
        // A legacy client states no version, and a server of both eras refuses it for other reasons.
        let is_turned_away = sent.input.stated_version().is_null() && !peer.offer.dual_era;
        if sent.tests(&NAMES_VERSIONS) && is_turned_away {
            let named = error.to_string().contains(peer.revision.as_str());
            verdicts.require(&NAMES_VERSIONS, named, || {
                "the refusal of `initialize` names no version".to_owned()
            });
        } else if sent.tests(&UNSUPPORTED_VERSION)
            && let Some(supported) = error["data"]["supported"].as_array()
            && !supported.iter().any(|version| version == peer.revision.as_str())
        {
            let message =
                format!("`data.supported` lacks {}, which the server serves", peer.revision);
            verdicts.broke(&UNSUPPORTED_VERSION, message).severity(Severity::Fail);
        }
    }

    fn requested(&mut self, method: &str, _: &Message, peer: &Peer, verdicts: &mut Verdicts) {
        let all_modern = peer.ledger.in_flight().all(|sent| !sent.input.stated_version().is_null());
        if peer.revision.is_modern() && all_modern {
            verdicts.broke(
                &NO_SERVER_REQUESTS,
                format!("the server sent the request `{}`", brief(method)),
            );
        }
    }
}

/// Whether the list has had entries. The refusal of any other may have nothing to do with the
/// request's metadata or its place.
fn was_served(offer: &Offer, list: &protocol::List) -> bool {
    let is_empty = match *list {
        protocol::TOOLS => offer.tools.is_empty(),
        protocol::PROMPTS => offer.prompts.is_empty(),
        protocol::RESOURCES => offer.resources.is_empty(),
        _ => offer.templates.is_empty(),
    };
    offer.declares(list.capability) && !is_empty
}

/// A list that works, where there is one: servers often treat `server/discover` apart.
fn ordinary_method(lab: &Lab<'_>) -> &'static str {
    let listed = protocol::LISTS.into_iter().find(|list| was_served(lab.offer, list));
    listed.map_or(lab.offer.marker.unwrap_or("server/discover"), |list| list.method)
}

fn required_meta(lab: &mut Lab<'_>) {
    let method = ordinary_method(lab);
    let mut cases = vec![json!({meta::CLIENT_CAPABILITIES: null})];
    if !lab.offer.dual_era {
        cases.push(json!({meta::PROTOCOL_VERSION: null}));
        cases.push(json!({meta::PROTOCOL_VERSION: null, meta::CLIENT_CAPABILITIES: null, meta::CLIENT_INFO: null}));
    }
    for lacking in cases {
        lab.case(|session| {
            // A server that remembers the last request's metadata now has some to remember.
            session.result(method, json!({}))?;
            session.request(method, json!({"_meta": lacking}))
        });
    }
}

fn optional_meta(lab: &mut Lab<'_>) {
    let method = ordinary_method(lab);
    let cases = [
        json!({meta::CLIENT_INFO: null, meta::CLIENT_CAPABILITIES: {}}),
        json!({meta::CLIENT_CAPABILITIES: {protocol::MADE_UP: {}, "extensions": {"invalid.mcp-assay/unknown": {}}}}),
    ];
    for spare in cases {
        lab.case(|session| session.request(method, json!({"_meta": spare})));
    }
}

fn unsupported_versions(lab: &mut Lab<'_>) {
    for (method, version) in [
        (ordinary_method(lab), protocol::IMPOSSIBLE_VERSION),
        (lab.offer.marker.unwrap_or("server/discover"), "2999-12-31"),
    ] {
        lab.case(|session| {
            session.request(method, json!({"_meta": {meta::PROTOCOL_VERSION: version}}))
        });
    }
}

fn no_opening(lab: &mut Lab<'_>) {
    match ordinary_method(lab) {
        "server/discover" => lab.skip(
            &NO_OPENING,
            Skip::NotApplicable("the server has no list with entries to ask for".into()),
        ),
        method => {
            let prompts = (!lab.offer.prompts.is_empty()).then_some(protocol::PROMPTS.method);
            // Asked twice, a fresh process also shows whether its list is the same as ever.
            lab.alone(|session| {
                for method in [Some(method), prompts].into_iter().flatten() {
                    session.result(method, json!({}))?;
                    session.result(method, json!({}))?;
                }
                Ok(())
            });
        }
    }
}

fn legacy_handshake(lab: &mut Lab<'_>) {
    if lab.offer.dual_era {
        return lab
            .skip(&NAMES_VERSIONS, Skip::NotApplicable("the server accepts `initialize`".into()));
    }
    lab.alone(|session| {
        session.initialize(Revision::NEWEST_LEGACY.as_str(), Value::Object(Default::default()))
    });
}
