//! The commonest kinds of case, for probes to run in one line.

use mcp_assay_wire::Id;
use serde_json::{Value, json};

use crate::judge::Tool;
use crate::probe::{Backlog, FirstCall, Prober};
use crate::session::{Session, SessionResult};
use crate::values::generate::Generator;

pub(super) fn request(prober: &mut Prober<'_>, method: &str, params: Value) {
    prober.case(|session| session.request(method, params));
}

pub(super) fn notify(prober: &mut Prober<'_>, method: &str, params: Value) {
    without_reply(prober, |session| session.notify(method, params));
}

/// Sends the line that `line` writes, whatever it holds.
pub(super) fn send(prober: &mut Prober<'_>, line: impl FnOnce(&mut Session) -> String) {
    without_reply(prober, |session| {
        let line = line(session);
        session.send(&line);
    });
}

/// Sends each line as a case of its own.
pub(super) fn send_each(prober: &mut Prober<'_>, lines: &[&str]) {
    lines.iter().for_each(|line| send(prober, |_| (*line).to_owned()));
}

/// A case that waits for nothing. The judge still sees what the server makes of it.
pub(super) fn without_reply(prober: &mut Prober<'_>, case: impl FnOnce(&mut Session)) {
    prober.case(|session| {
        case(session);
        Ok(())
    });
}

/// Runs one case for each item, as far as time allows.
pub(super) fn for_each<T, R>(
    prober: &mut Prober<'_>,
    items: Backlog<T>,
    mut case: impl FnMut(&mut Session, T) -> SessionResult<R>,
) {
    items.run(prober, |prober, item| _ = prober.case(|session| case(session, item)));
}

/// Repeats each call, through all its rounds.
pub(super) fn call_each<'a>(
    session: &mut Session,
    calls: impl IntoIterator<Item = &'a FirstCall>,
) -> SessionResult {
    calls.into_iter().try_for_each(|call| session.complete("tools/call", call.params()).map(drop))
}

/// A correct request that changes nothing, under a fresh id.
pub(super) fn harmless_line(session: &mut Session) -> String {
    let id = session.fresh_id();
    harmless_line_as(session, &id)
}

pub(super) fn harmless_line_as(session: &Session, id: &Id) -> String {
    session.request_line(id, session.harmless_method(), json!({}))
}

/// A plain value for every argument, optional or not.
pub(super) fn plain_values(tool: &Tool, seed: u64) -> Value {
    let full =
        tool.input_schema().and_then(|it| Generator::new(seed).for_tool(&tool.name).full(it));
    full.unwrap_or_default()
}
