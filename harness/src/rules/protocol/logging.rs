//! Log messages, and the level that the client asks for.

use crate::rules::prelude::*;
use crate::spec::protocol::LOG_LEVELS;

pub(crate) static GROUPS: &[Group] = &[Group {
    rules: &[&SHAPE, &DECLARED, &OPT_IN, &THRESHOLD, &SET_LEVEL, &INVALID_LEVEL, &NO_CREDENTIALS],
    probes: &[
        Probe::new(
            "log messages",
            &[&SHAPE, &DECLARED, &OPT_IN, &THRESHOLD, &NO_CREDENTIALS],
            vary_levels,
        ),
        Probe::new("setting the log level", &[&SET_LEVEL], set_levels),
        Probe::new("invalid log levels", &[&INVALID_LEVEL], invalid_level),
    ],
    observer: Some(observer::<Logs>),
}];

const SETTING: Section = &[
    (Revision::OLDEST, "server/utilities/logging#setting-log-level"),
    (Revision::MODERN, "server/utilities/logging#per-request-log-level"),
];
const LOGGED: Rule =
    Rule { section: SETTING, needs: Needs::BehaviourInCall("sent a log message"), ..Rule::ANY };

static SHAPE: Rule = Rule {
    id: "logging/shape",
    section: &[(Revision::OLDEST, "server/utilities/logging#log-message-notifications")],
    summary: "A log message has `data` and one of the eight syslog levels.",
    fix: "Correct the member that the finding names; the level is `warning`, not `warn`.",
    ..LOGGED
};

static DECLARED: Rule = Rule {
    id: "logging/declared",
    section: &[(Revision::OLDEST, "server/utilities/logging#capabilities")],
    summary: "A server that sends log messages declares the `logging` capability.",
    fix: "Add `\"logging\": {}` to the capabilities, or log to stderr.",
    ..LOGGED
};

static OPT_IN: Rule = Rule {
    id: "logging/opt-in",
    summary: "Log messages come only for a request that names a log level.",
    fix: "Read `io.modelcontextprotocol/logLevel` from each request, and stay silent without it.",
    since: Revision::MODERN,
    ..LOGGED
};

static THRESHOLD: Rule = Rule {
    id: "logging/threshold",
    level: Level::Should,
    summary: "No log message is below the level that the client asked for.",
    fix: "Compare each message's level with the requested one before sending it.",
    ..LOGGED
};

static SET_LEVEL: Rule = Rule {
    id: "logging/set-level",
    level: Level::Advice,
    section: SETTING,
    summary: "A server that declares `logging` accepts `logging/setLevel` with each level; some clients stop at an error.",
    fix: "Handle the method, or drop the capability.",
    needs: Needs::Capability("logging"),
    ..Rule::LEGACY
};

static INVALID_LEVEL: Rule = Rule {
    id: "logging/invalid-level",
    section: &[(Revision::OLDEST, "server/utilities/logging#error-handling")],
    summary: "An unknown log level gets error -32602.",
    fix: "Check the level against the eight names, and answer with that code.",
    needs: Needs::Capability("logging"),
    ..Rule::SHOULD
};

static NO_CREDENTIALS: Rule = Rule {
    id: "logging/no-credentials",
    section: &[(Revision::OLDEST, "server/utilities/logging#security")],
    summary: "No log message holds a bearer token or a private key.",
    fix: "Remove credentials before logging a request or a setting.",
    ..LOGGED
};

#[derive(Default)]
struct Logs {
    /// The rank of the level that the server has accepted through `logging/setLevel`.
    agreed: Option<usize>,
    has_logged: bool,
}

impl Observer for Logs {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        const UNKNOWN_LEVEL: &str = "with an unknown log level";
        let level = requested(input, conn).filter(|_| input.form == Form::Request)?;
        Some(match (rank(level), conn.catalog.declares("logging")) {
            (None, true) => {
                Claim::observation(&INVALID_LEVEL, Priority::Wrong).described(UNKNOWN_LEVEL)
            }
            (None, false) => Claim::reply(&INVALID_LEVEL, Priority::Wrong).described(UNKNOWN_LEVEL),
            (Some(_), true) => Claim::result(&SET_LEVEL, Priority::Plain),
            (Some(_), false) => return None,
        })
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let level = requested(&sent.input, conn);
        // A server without the method has broken another rule.
        if sent.tests(&INVALID_LEVEL)
            && conn.catalog.declares("logging")
            && reply.code() != Some(code::METHOD_NOT_FOUND)
        {
            verdicts.require(&INVALID_LEVEL, reply.code() == Some(code::INVALID_PARAMS), || {
                format!("an unknown log level got {}", reply.outline())
            });
        }
        if sent.input.method == "logging/setLevel" && reply.result().is_some() {
            self.agreed = level.and_then(rank);
        } else if self.has_logged && sent.input.method == "tools/call" {
            match level.and_then(rank).or(self.agreed) {
                Some(1..) => verdicts.held(&THRESHOLD),
                Some(0) => {}
                None => verdicts.held(&OPT_IN),
            }
        }
    }

    fn notified(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let method = call.method;
        if method != "notifications/message" {
            return;
        }
        self.has_logged = true;
        let mismatches = shape::notification(conn.revision, method, call.stated_params());
        shaped::judge(&SHAPE, "a log message", &mismatches.unwrap_or_default(), verdicts);
        verdicts.require(&NO_CREDENTIALS, !holds_credential(&call.params()["data"]), || {
            "a log message holds a credential".to_owned()
        });
        // Some SDKs report a bad line this way on their own, which is no logging of the author's.
        if conn.catalog.capabilities.is_object() && conn.ledger.recent().all(|sent| sent.is_legal())
        {
            verdicts.require(&DECLARED, conn.catalog.declares("logging"), || {
                "the server sent a log message, and does not declare `logging`".to_owned()
            });
        }
        let lowest = if conn.revision.is_modern() {
            // A message may trail its request a little.
            let recent = conn.ledger.in_flight().chain(conn.ledger.recent());
            let levels = recent
                .filter_map(|sent| requested(&sent.input, conn))
                .map(|level| rank(level).unwrap_or(0));
            let Some(lowest) = levels.min() else {
                let message = "a log message came, and no request named a log level".to_owned();
                verdicts.broke(&OPT_IN, message);
                return;
            };
            lowest
        } else {
            let is_changing =
                conn.ledger.in_flight().any(|sent| sent.input.method == "logging/setLevel");
            self.agreed.filter(|_| !is_changing).unwrap_or(0)
        };
        if let Some(level) = rank(&call.params()["level"]).filter(|level| *level < lowest) {
            let message = format!(
                "a message of level `{}` came after `{}` was asked for",
                LOG_LEVELS[level], LOG_LEVELS[lowest]
            );
            verdicts.broke(&THRESHOLD, message);
        }
    }
}

/// The level that `input` asks for, in the way of its era.
fn requested<'a>(input: &'a Input, conn: &Connection) -> Option<&'a Value> {
    match conn.revision.is_modern() {
        true => input.meta().get(meta::LOG_LEVEL),
        false => input.params.get("level").filter(|_| input.method == "logging/setLevel"),
    }
}

/// A mask or a placeholder has no mixture of letters and digits.
fn holds_credential(data: &Value) -> bool {
    let text = data.to_string();
    let is_token = |after: &str| {
        let is_part = |it: char| it.is_ascii_alphanumeric() || "-._~+/".contains(it);
        let token = after.split(|it| !is_part(it)).next().unwrap_or_default();
        token.len() >= 20
            && token.contains(|it: char| it.is_ascii_digit())
            && token.contains(|it: char| it.is_ascii_lowercase())
    };
    [r"Bearer ", r"PRIVATE KEY-----\n"].iter().any(|lead| text.split(lead).skip(1).any(is_token))
}

fn rank(level: &Value) -> Option<usize> {
    LOG_LEVELS.iter().position(|name| level == name)
}

fn set_level(session: &mut Session, level: &str) -> SessionResult {
    session.request("logging/setLevel", json!({"level": level})).map(drop)
}

fn vary_levels(prober: &mut Prober<'_>) {
    let logging = prober.first_calls().iter().filter(|call| call.logged && call.is_repeatable());
    let backlog = Backlog::of_calls(prober, "tools that log", logging).at_least(4);
    cases::for_each(prober, backlog, |session, call| {
        for level in [json!("debug"), json!("emergency"), Value::Null] {
            let mut params = call.params();
            if session.revision().is_modern() {
                params["_meta"] = json!({meta::LOG_LEVEL: level});
            } else if level.is_null() {
                // Other cases share the process, and expect to hear everything.
                return set_level(session, "debug");
            } else {
                session.result("logging/setLevel", json!({"level": level}))?;
            }
            session.complete("tools/call", params)?;
            session.sync()?;
        }
        Ok(())
    });
}

fn set_levels(prober: &mut Prober<'_>) {
    if prober.catalog.declares("logging") {
        // The last one set is `debug`, which other cases expect.
        prober.case(|session| LOG_LEVELS.iter().rev().try_for_each(|it| set_level(session, it)));
    }
}

fn invalid_level(prober: &mut Prober<'_>) {
    if !prober.catalog.declares("logging") {
        return;
    }
    if prober.revision.is_modern() {
        let params = json!({"_meta": {meta::LOG_LEVEL: "loud"}});
        prober.case(|session| session.request(session.harmless_method(), params));
    } else {
        prober
            .case(|session| set_level(session, "loud").and_then(|()| set_level(session, "debug")));
    }
}
