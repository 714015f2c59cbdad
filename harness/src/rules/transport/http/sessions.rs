//! Sessions, which the revisions before 2026-07-28 have and that one does not.

use super::common::{LEGACY, MODERN, ask, ask_in_session, is_streamable};
use crate::judge::Severity::{Fail, Warn};
use crate::rules::prelude::*;
use crate::spec::http::{PROTOCOL_VERSION, SESSION_ID};

pub(super) static GROUP: Group = Group {
    rules: &[&ID, &ID_STRENGTH, &MISSING, &UNKNOWN, &DELETE, &ENDED, &VERSION, &SESSIONLESS],
    probes: &[
        Probe::new("a missing session", &[&MISSING], missing),
        Probe::new("an unknown session", &[&UNKNOWN], unknown),
        Probe::new("an ended session", &[&ID, &ID_STRENGTH, &DELETE, &ENDED], end),
        Probe::new("a bad version header", &[&VERSION], bad_version),
        Probe::new("requests of an older client", &[&SESSIONLESS], older_client),
    ],
    observer: Some(observer::<Sessions>),
};

const SESSION: Rule = Rule {
    section: &[(V2025_03_26, "basic/transports#session-management")],
    needs: Needs::Behaviour("assigned a session id"),
    ..LEGACY
};

static ID: Rule = Rule {
    id: "http/session-id",
    summary: "A session id holds only visible ASCII characters.",
    fix: "Use a UUID, or encode the id in base64.",
    ..SESSION
};

static ID_STRENGTH: Rule = Rule {
    id: "http/session-id-strength",
    level: Level::Should,
    summary: "A session id is too long to guess, and unlike the one before it.",
    fix: "Draw each id from the system's random source, as a version 4 UUID does.",
    ..SESSION
};

static MISSING: Rule = Rule {
    id: "http/session-missing",
    level: Level::Should,
    summary: "A server that refuses a request for lacking its session id does so with status 400.",
    fix: "Check for the `Mcp-Session-Id` header first, and answer 400 if it is missing.",
    ..SESSION
};

static UNKNOWN: Rule = Rule {
    id: "http/session-unknown",
    level: Level::Advice,
    summary: "A session id that the server never issued is refused. Otherwise a client cannot tell that its session is gone.",
    fix: "Answer 404 where the id is not found.",
    ..SESSION
};

static DELETE: Rule = Rule {
    id: "http/session-delete",
    level: Level::Survival,
    summary: "A DELETE ends the session or gets status 405, and the server keeps running.",
    fix: "Handle DELETE on the endpoint, and close only that session.",
    ..SESSION
};

static ENDED: Rule = Rule {
    id: "http/session-ended",
    summary: "A request in a session that has ended gets status 404.",
    fix: "Answer 404, not 400, where the id is not found; only that makes a client start a new session.",
    needs: Needs::Behaviour("let a session be deleted"),
    ..SESSION
};

static VERSION: Rule = Rule {
    id: "http/version-header",
    section: &[(V2025_06_18, "basic/transports#protocol-version-header")],
    summary: "A request whose `MCP-Protocol-Version` is invalid or unsupported gets status 400.",
    fix: "Compare the header with the supported versions on every request after `initialize`.",
    since: V2025_06_18,
    ..LEGACY
};

static SESSIONLESS: Rule = Rule {
    id: "http/sessionless",
    level: Level::Should,
    section: &[(V2026_07_28, "basic/transports/streamable-http#earlier-streamable-http-revisions")],
    summary: "A server that speaks only 2026-07-28 answers GET and DELETE with status 405, and neither reads nor sends a session id.",
    fix: "Route only POST to the handler, and ignore `Mcp-Session-Id`.",
    ..MODERN
};

/// Even in base64, fewer characters hold under 100 bits.
const SHORTEST_ID: usize = 16;
/// Two random ids differ in nearly every place, and two from a counter or clock in a few.
const FEWEST_DIFFERENCES: usize = 8;

#[derive(Default)]
struct Sessions {
    last_id: Option<Vec<u8>>,
}

impl Observer for Sessions {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let request = input.http.as_deref().filter(|_| !conn.http.deprecated)?;
        let session = request.changed(SESSION_ID);
        if conn.revision.is_modern() {
            let claim = match input.form {
                Form::Bodyless if request.path.is_none() && request.method != Method::POST => {
                    Claim::status(&SESSIONLESS, 405, Some(Warn), Some(Warn))
                }
                _ => session.map(|_| Claim::result(&SESSIONLESS, Priority::Unusual))?,
            };
            return (!conn.catalog.dual_era).then_some(claim);
        }
        let version = request.changed(PROTOCOL_VERSION).flatten();
        if version.is_some_and(protocol::is_impossible_version) {
            return Some(Claim::status(&VERSION, 400, Some(Fail), Some(Fail)));
        }
        conn.http.session_id.as_ref().filter(|_| input.method != "initialize")?;
        Some(match session {
            Some(None) => Claim::status(&MISSING, 400, None, Some(Warn)),
            Some(Some(id)) if id.contains(MADE_UP) => {
                Claim::status(&UNKNOWN, 404, Some(Warn), None)
            }
            None if conn.http.session_deleted => Claim::status(&ENDED, 404, Some(Fail), Some(Fail)),
            None if request.method == Method::DELETE && request.is_usual() => {
                Claim::survival(&DELETE, Priority::Unusual)
            }
            _ => return None,
        })
    }

    fn responded(&mut self, response: Response<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let Response { exchange, head, .. } = response;
        let input = &exchange.sent.input;
        if exchange.sent.tests(&DELETE) && !head.is_success() && head.status != 405 {
            let message = format!("{} got {}", input.outline(), head.outline());
            verdicts.broke(&DELETE, message).expected("a status of success, or 405");
        }
        let Some(id) = head.headers.get(SESSION_ID).map(|id| id.as_bytes()) else { return };
        if exchange.sent.tests(&SESSIONLESS) {
            verdicts.broke(&SESSIONLESS, format!("{} got a session id", input.outline()));
        } else if input.requests("initialize")
            && head.is_success()
            && !exchange.request.headers.contains_key(SESSION_ID)
            && !conn.revision.is_modern()
        {
            verdicts.require(&ID, id.iter().all(u8::is_ascii_graphic), || {
                "the session id has a character that is not visible ASCII".to_owned()
            });
            verdicts.judge(&ID_STRENGTH, weakness(id, self.last_id.replace(id.to_vec())));
        }
    }
}

fn weakness(id: &[u8], last: Option<Vec<u8>>) -> Option<String> {
    if id.len() < SHORTEST_ID {
        return Some(format!("the session id has only {} characters", id.len()));
    }
    let last = last.filter(|last| last.len() == id.len())?;
    let differences = id.iter().zip(&last).filter(|(own, other)| own != other).count();
    (differences < FEWEST_DIFFERENCES).then(|| "two session ids are nearly the same".to_owned())
}

fn missing(prober: &mut Prober<'_>) {
    prober.case(|session| ask_in_session(session, HttpStep::without("Mcp-Session-Id")));
}

fn unknown(prober: &mut Prober<'_>) {
    prober.case(|session| ask_in_session(session, HttpStep::header("Mcp-Session-Id", MADE_UP)));
}

fn end(prober: &mut Prober<'_>) {
    prober.alone(|session| {
        session.open()?;
        if session.conn().http.session_id.is_some() {
            session.http(HttpStep::Delete)?;
        }
        if session.conn().http.session_deleted {
            session.request(session.harmless_method(), json!({}))?;
            session.open()?;
        }
        Ok(())
    });
}

fn bad_version(prober: &mut Prober<'_>) {
    if is_streamable(prober, &[&VERSION]) {
        for version in [protocol::IMPOSSIBLE_VERSION, "not-a-version"] {
            prober
                .case(|session| ask(session, [HttpStep::header("MCP-Protocol-Version", version)]));
        }
    }
}

fn older_client(prober: &mut Prober<'_>) {
    if prober.catalog.dual_era {
        return prober.not_applicable(&SESSIONLESS, "the server accepts `initialize`");
    }
    for step in [HttpStep::Get, HttpStep::Delete] {
        prober.case(|session| session.http(step));
    }
    prober.case(|session| ask(session, [HttpStep::header("Mcp-Session-Id", MADE_UP)]));
}
