//! The `initialize` handshake of the revisions before 2026-07-28.

use crate::judge::Concern;
use crate::probe::Action;
use crate::rules::prelude::*;
use crate::rules::protocol::jsonrpc::INVALID_PARAMS;

pub(super) static GROUP: Group = Group {
    rules: &[
        &INITIALIZE,
        &VERSION_NEGOTIATION,
        &UNKNOWN_CAPABILITIES,
        &PING,
        &EARLY_REQUEST,
        &DISCOVER_FIRST,
        &SECOND_INITIALIZE,
        &WAITS_FOR_INITIALIZED,
    ],
    probes: &[
        Probe::new(
            "version negotiation",
            &[&VERSION_NEGOTIATION, &super::fallback::NEWEST_OFFER],
            negotiate,
        )
        .doing(Work::Opening),
        Probe::new(
            "unusual handshakes",
            &[
                &INITIALIZE,
                &UNKNOWN_CAPABILITIES,
                &WAITS_FOR_INITIALIZED,
                &EARLY_REQUEST,
                &DISCOVER_FIRST,
                &INVALID_PARAMS,
                &SECOND_INITIALIZE,
            ],
            unusual_handshakes,
        )
        .doing(Work::Opening),
        Probe::new("ping", &[&PING], |prober| cases::request(prober, "ping", json!({}))),
    ],
    observer: Some(observer::<Handshake>),
};

const INITIALIZATION: Section = &[(Revision::OLDEST, "basic/lifecycle#initialization")];
const OPENING: Rule = Rule { section: INITIALIZATION, ..Rule::LEGACY };
const UNTIMELY: Rule = Rule { level: Level::Survival, transport: Rule::STDIO.transport, ..OPENING };

static INITIALIZE: Rule = Rule {
    id: "lifecycle/initialize",
    summary: "`initialize` gets a result with `protocolVersion`, `capabilities` and `serverInfo`.",
    fix: "Return all three, with a name and a version in `serverInfo` and an object for each capability.",
    ..OPENING
};

static VERSION_NEGOTIATION: Rule = Rule {
    id: "lifecycle/version-negotiation",
    section: &[(Revision::OLDEST, "basic/lifecycle#version-negotiation")],
    summary: "`initialize` with a version that the server does not support is answered with one that it does.",
    fix: "Compare `protocolVersion` with the versions that you support. If it is not one of them, answer with your newest.",
    ..Rule::LEGACY
};

static UNKNOWN_CAPABILITIES: Rule = Rule {
    id: "lifecycle/unknown-capabilities",
    section: &[(Revision::OLDEST, "basic/lifecycle#capability-negotiation")],
    summary: "A client is accepted although it declares capabilities that the server does not know.",
    fix: "Ignore capabilities that you do not know; clients may declare any.",
    ..Rule::LEGACY
};

static PING: Rule = Rule {
    id: "lifecycle/ping",
    section: &[(Revision::OLDEST, "basic/utilities/ping#behavior-requirements")],
    summary: "`ping` gets an empty result.",
    fix: "Answer `ping` with `{}`.",
    ..Rule::LEGACY
};

static EARLY_REQUEST: Rule = Rule {
    id: "lifecycle/early-request",
    summary: "The server keeps running after a request that comes before `initialize`, and still accepts `initialize`.",
    fix: "Answer such a request with an error, and keep waiting for `initialize`.",
    ..UNTIMELY
};

pub(crate) static DISCOVER_FIRST: Rule = Rule {
    id: "lifecycle/discover-first",
    section: &[(Revision::MODERN, "basic/transports/stdio#backward-compatibility")],
    summary: "The server keeps running after `server/discover` and still accepts `initialize`, so that a newer client can fall back.",
    fix: "Answer an unknown first request with an error, and keep waiting for `initialize`.",
    ..UNTIMELY
};

static SECOND_INITIALIZE: Rule = Rule {
    id: "lifecycle/second-initialize",
    summary: "The server keeps running after a second `initialize`. It may accept or refuse it.",
    fix: "Answer it with an error, and keep the session.",
    ..UNTIMELY
};

static WAITS_FOR_INITIALIZED: Rule = Rule {
    id: "lifecycle/waits-for-initialized",
    level: Level::Should,
    summary: "Until `notifications/initialized`, the server sends no request but `ping`.",
    fix: "Ask for roots and the like in the handler of `notifications/initialized`.",
    ..OPENING
};

#[derive(Default)]
struct Handshake {
    /// The rule that claimed a request sent ahead of the handshake.
    early_request_rule: Option<&'static Rule>,
    /// Whether the client has asked for something that the server may need its help with.
    was_asked_early: bool,
    has_asked_early: bool,
}

impl Observer for Handshake {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        if input.form != Form::Request || conn.revision.is_modern() {
            return None;
        }
        let is_first = conn.phase == Phase::New;
        let version = input.params["protocolVersion"].as_str();
        Some(match input.method.as_str() {
            "initialize" if !is_first => Claim::survival(&SECOND_INITIALIZE, Priority::Misplaced)
                .about(Concern::SecondHandshake)
                .described("for the second time"),
            "initialize" if version.is_some_and(protocol::is_impossible_version) => {
                Claim::observation(&VERSION_NEGOTIATION, Priority::Misplaced)
                    .odd_in(Oddity::Param("protocolVersion"))
            }
            "initialize" if input.params["capabilities"].get(MADE_UP).is_some() => {
                Claim::result(&UNKNOWN_CAPABILITIES, Priority::Unusual)
                    .described("with an unknown capability")
            }
            "initialize" => Claim::reply(&INITIALIZE, Priority::Plain),
            // Some servers refuse or hold back everything until the handshake is complete.
            "ping" if conn.phase == Phase::Agreed => {
                Claim::survival(&EARLY_REQUEST, Priority::Unusual)
                    .described("ahead of `notifications/initialized`")
            }
            "ping" if !is_first => Claim::result(&PING, Priority::Plain),
            "server/discover" if is_first => Claim::survival(&DISCOVER_FIRST, Priority::Misplaced)
                .described("ahead of `initialize`"),
            _ if is_first
                && conn.ledger.in_flight().all(|sent| sent.input.method != "initialize") =>
            {
                Claim::survival(&EARLY_REQUEST, Priority::Misplaced)
                    .described("ahead of `initialize`")
            }
            _ => return None,
        })
    }

    fn sent(&mut self, sent: &Arc<Sent>, _: &Connection) {
        if sent.tests(&DISCOVER_FIRST) || sent.tests(&EARLY_REQUEST) {
            self.early_request_rule = Some(sent.claim.rule);
            self.was_asked_early |= sent.tests(&EARLY_REQUEST) && sent.input.method != "ping";
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if sent.input.method == "ping" && conn.phase == Phase::Agreed && !self.has_asked_early {
            verdicts.held(&WAITS_FOR_INITIALIZED);
        }
        let version = sent.input.params["protocolVersion"].as_str();
        if sent.input.method == "initialize" && version.is_some_and(protocol::is_impossible_version)
        {
            verdicts.judge(&VERSION_NEGOTIATION, negotiation_fault(&sent.input, reply));
        } else if sent.tests(&PING) {
            let members = reply.result().and_then(Value::as_object).into_iter().flatten();
            let mut names = members.map(|(name, _)| name.as_str());
            if let Some(name) = names.find(|name| !matches!(*name, "_meta" | "resultType")) {
                verdicts
                    .broke(&PING, format!("the result of `ping` has a member `{}`", brief(name)));
            }
        } else if sent.input.method == "initialize" && sent.is_legal() && !conn.revision.is_modern()
        {
            shaped::result(&INITIALIZE, sent, reply, conn, verdicts);
            match self.early_request_rule {
                Some(rule) if reply.result().is_some() => verdicts.held(rule),
                // A server of both eras may tie a process to the era of its first request.
                Some(rule) if !conn.catalog.dual_era => {
                    let message =
                        format!("after an earlier request, `initialize` got {}", reply.outline());
                    verdicts.broke(rule, message).expected("a result");
                }
                _ => {}
            }
        }
    }

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let is_early = conn.phase < Phase::Ready && call.method != "ping";
        self.has_asked_early |= is_early;
        if is_early && !self.was_asked_early {
            let message = format!(
                "the server sent `{}` before `notifications/initialized`",
                brief(call.method)
            );
            verdicts.broke(&WAITS_FOR_INITIALIZED, message);
        }
    }
}

/// An error passes, since the specification's own example of one is for this case.
fn negotiation_fault(input: &Input, reply: &Message) -> Option<String> {
    let offered = reply.result()?["protocolVersion"].as_str()?;
    protocol::is_impossible_version(offered).then(|| {
        match input.params["protocolVersion"] == offered {
            true => format!("the unsupported version `{}` was echoed back", brief(offered)),
            false => format!(
                "the server offered `{}`, which is not a version of the protocol",
                brief(offered)
            ),
        }
    })
}

fn negotiate(prober: &mut Prober<'_>) {
    // One sorts before every real version, and the other after. The known SDKs treat both alike.
    let count = if prober.plan.sdk.is_some() { 1 } else { 2 };
    for version in [protocol::IMPOSSIBLE_VERSION, "2999-12-31"].into_iter().take(count) {
        if !prober.has_found(&VERSION_NEGOTIATION) {
            prober.alone(|session| session.initialize(version, json!({})));
        }
    }
}

fn unusual_handshakes(prober: &mut Prober<'_>) {
    if prober.revision.is_modern() {
        return;
    }
    let mut steps: Vec<(&'static Rule, Action)> = vec![
        (&EARLY_REQUEST, |session| {
            session.begin("tools/list", json!({}));
            Ok(())
        }),
        (&INVALID_PARAMS, |session| match session.request("initialize", json!({}))?.result() {
            // The process has taken it for its handshake, and need not accept another.
            Some(_) => Err(SessionError::Refused),
            None => Ok(()),
        }),
        (&UNKNOWN_CAPABILITIES, |session| {
            let capabilities = json!({"roots": {}, MADE_UP: {}, "experimental": {MADE_UP: {}}});
            session.initialize(session.revision().as_str(), capabilities).map(drop)
        }),
        (&SECOND_INITIALIZE, second_handshake),
    ];
    if prober.catalog.dual_era {
        prober.not_applicable(&DISCOVER_FIRST, "the server serves `server/discover`");
    } else {
        steps.insert(0, (&DISCOVER_FIRST, discover));
    }
    prober.alone_after(&steps, shake_hands_slowly);
    // What the server asked may have been for the early request.
    let rule = &WAITS_FOR_INITIALIZED;
    if prober.wants(rule) && !prober.has_held(rule) && !prober.has_found(rule) {
        prober.alone(shake_hands_slowly);
    }
}

fn discover(session: &mut Session) -> SessionResult {
    let modern =
        json!({meta::PROTOCOL_VERSION: Revision::MODERN.as_str(), meta::CLIENT_CAPABILITIES: {}});
    session.begin("server/discover", json!({"_meta": modern}));
    Ok(())
}

fn shake_hands_slowly(session: &mut Session) -> SessionResult {
    if session.conn().phase == Phase::Ready {
        return Ok(());
    }
    if session.conn().phase == Phase::New {
        let reply = session.initialize(session.revision().as_str(), session.full_capabilities())?;
        reply.result().ok_or(SessionError::Refused)?;
    }
    if session.harmless_method() == "ping" {
        // Whatever the server sends on its own after `initialize` comes before this reply.
        let ping = session.begin("ping", json!({}));
        let _ = session.expect(session.grace(), |message| message.replies_to(&ping));
    }
    session.notify("notifications/initialized", Value::Null);
    Ok(())
}

fn second_handshake(session: &mut Session) -> SessionResult {
    shake_hands_slowly(session)?;
    session.sync()?;
    session.begin_initialize(session.revision().as_str(), session.full_capabilities());
    session.sync()?;
    session.notify("notifications/initialized", Value::Null);
    Ok(())
}
