//! The defaults and the steps that the HTTP rules share.

use crate::rules::prelude::*;

pub(crate) const HTTP: Rule = Rule { transport: Some(TransportKind::Http), ..Rule::ANY };
pub(super) const STREAMABLE: Rule = Rule { since: V2025_03_26, ..HTTP };
pub(super) const LEGACY: Rule = Rule { until: Rule::LEGACY.until, ..STREAMABLE };
pub(super) const MODERN: Rule = Rule { since: V2026_07_28, ..HTTP };

pub(super) const SENDING: Section = &[
    (V2025_03_26, "basic/transports#sending-messages-to-the-server"),
    (V2026_07_28, "basic/transports/streamable-http#sending-messages"),
];
pub(super) const RECEIVING: Section = &[
    (V2025_03_26, "basic/transports#sending-messages-to-the-server"),
    (V2026_07_28, "basic/transports/streamable-http#receiving-messages"),
];

/// Sends a request that is known to work, after these steps.
pub(crate) fn ask(
    session: &mut Session,
    steps: impl IntoIterator<Item = HttpStep>,
) -> SessionResult<Message> {
    steps.into_iter().try_for_each(|step| session.http(step))?;
    session.request(session.harmless_method(), json!({}))
}

pub(crate) fn ask_in_session(session: &mut Session, step: HttpStep) -> SessionResult {
    if session.conn().http.session_id.is_some() {
        ask(session, [step])?;
    }
    Ok(())
}

/// For rules that judge all traffic, and need some of each kind when they run alone.
pub(super) fn call_tools(prober: &mut Prober<'_>) {
    prober.first_calls();
}

/// Whether the server speaks Streamable HTTP. If not, these rules are skipped.
pub(super) fn is_streamable(prober: &mut Prober<'_>, rules: &[&'static Rule]) -> bool {
    let deprecated = prober.plan.target.state.is_deprecated();
    if deprecated {
        prober.skip_all(rules, &Skip::NotApplicable("it does not apply to HTTP+SSE".into()));
    }
    !deprecated
}
