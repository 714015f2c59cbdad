//! Requests that a web page could make through the user's browser.

use super::common::{HTTP, ask};
use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group::probed::<Sources>(&[
    Probe::new("foreign origins", &[&ORIGIN], origins),
    Probe::new("a foreign host", &[&HOST], host),
]);

const SECURITY: Section = &[
    (V2024_11_05, "basic/transports#security-warning"),
    (V2026_07_28, "basic/transports/streamable-http#security--endpoint"),
];

static ORIGIN: Rule = Rule {
    id: "http/origin",
    section: SECURITY,
    summary: "A request whose `Origin` is an unknown site is refused, with status 403 from 2025-11-25. On a server that is not on loopback this is only a warning, since it may mean to allow every origin.",
    fix: "Compare the whole origin with a fixed list, not with `Host`, before any handler runs.",
    ..HTTP
};

static HOST: Rule = Rule {
    id: "http/host",
    level: Level::Advice,
    section: SECURITY,
    summary: "A server on loopback refuses an unknown `Host` header. In a DNS rebinding attack, a page's GET requests carry no `Origin` to check.",
    fix: "Accept only `localhost`, loopback addresses and the names of your own proxies.",
    ..HTTP
};

/// A name that no server can have been told to trust.
const FOREIGN: &str = "mcp-assay-unknown.invalid";

#[derive(Default)]
struct Sources;

impl Observer for Sources {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let request = input.http.as_deref()?;
        let is_foreign =
            |name| request.changed(name).flatten().is_some_and(|value| value.contains(FOREIGN));
        if is_foreign("Origin") {
            // A server may look at the method or the host first, and refuse for that.
            let only_fault = input.form != Form::Bodyless && !is_foreign("Host");
            let must_be_403 = only_fault && conn.revision >= V2025_11_25;
            let served = if conn.http.is_loopback { Severity::Fail } else { Severity::Warn };
            Some(Claim::status(&ORIGIN, 403, Some(served), must_be_403.then_some(Severity::Fail)))
        } else if is_foreign("Host") && conn.http.is_loopback {
            Some(Claim::status(&HOST, 403, Some(Severity::Warn), None))
        } else {
            None
        }
    }
}

fn origins(prober: &mut Prober<'_>) {
    let origin = |host: &str| HttpStep::header("Origin", &format!("http://{host}"));
    let foreign = || origin(FOREIGN);
    let mut cases = vec![vec![foreign()]];
    // These pass a test of how the origin begins.
    for local in ["localhost", "127.0.0.1"] {
        cases.push(vec![origin(&format!("{local}.{FOREIGN}"))]);
    }
    if prober.plan.target.is_loopback() {
        // After DNS rebinding, the two headers agree.
        cases.push(vec![foreign(), HttpStep::header("Host", FOREIGN)]);
    }
    for steps in cases {
        if !prober.has_found(&ORIGIN) {
            prober.case(|session| ask(session, steps));
        }
    }
    if !prober.revision.is_modern() && !prober.has_found(&ORIGIN) {
        prober.alone(|session| {
            session.http(foreign())?;
            if session.initialize(session.revision().as_str(), json!({}))?.is_refusal() {
                session.open()?;
                session.http(foreign())?;
                session.http(HttpStep::Get)?;
            }
            Ok(())
        });
    }
}

fn host(prober: &mut Prober<'_>) {
    if !prober.plan.target.is_loopback() {
        return prober.not_applicable(&HOST, "the server is not on loopback");
    }
    prober.case(|session| ask(session, [HttpStep::header("Host", FOREIGN)]));
}
