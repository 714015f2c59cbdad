//! Request ids of every legal form.

use mcp_assay_wire::IdKind;

use super::sections::REQUESTS;
use crate::judge::Concern;
use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group::probed::<Ids>(&[
    Probe::new("string ids", &[&STRING_ID], |prober| send_each(prober, STRINGS)),
    Probe::new("integer ids", &[&INTEGER_ID], |prober| send_each(prober, INTEGERS)),
    Probe::new("large ids", &[&LARGE_ID], |prober| send_each(prober, &["9007199254740993"])),
]);

static STRING_ID: Rule = Rule {
    id: "jsonrpc/string-id",
    section: REQUESTS,
    summary: "A request whose id is any string, even an empty one, gets a reply with that same id.",
    fix: "Keep the id as the JSON value that arrived. Check whether it is present, not whether it is truthy.",
    ..Rule::ANY
};

static INTEGER_ID: Rule = Rule {
    id: "jsonrpc/integer-id",
    section: REQUESTS,
    summary: "A request whose id is zero, negative or wider than 32 bits gets a reply with that same id.",
    fix: "Hold ids in a signed 64-bit type, and do not take 0 for a missing id.",
    ..Rule::ANY
};

static LARGE_ID: Rule = Rule {
    id: "jsonrpc/large-id",
    section: REQUESTS,
    summary: "An integer id above 2^53 comes back unchanged. Otherwise a client with 64-bit ids cannot match the reply.",
    fix: "Keep the id's text as it arrived instead of reading it as a floating-point number.",
    ..Rule::ADVICE
};

const STRINGS: &[&str] = &[r#""request-a""#, r#""42""#, r#""""#, r#""a \"quoted\" \\ id\n""#];
const INTEGERS: &[&str] = &["0", "-7", "4294967297", "9007199254740991"];

/// Legal as an id or a token, and taken for a missing one by a test of its truth.
pub(crate) const FALSY: [&str; 2] = ["0", r#""""#];

/// Runs `case` with each [`FALSY`] id, until one breaks `rule`. A session may use an id only once,
/// so this takes one that has had neither.
pub(crate) fn with_falsy_ids(
    prober: &mut Prober<'_>,
    rule: &Rule,
    mut case: impl FnMut(&mut Session, &Id) -> SessionResult,
) {
    if prober.has_found(rule) {
        return;
    }
    prober.case_with_ids(&FALSY, |session| {
        let (start, before) = (session.log().len(), session.verdicts().violations.len());
        for id in FALSY.map(Id::from_json) {
            case(session, &id)?;
            session.settle()?;
            match &session.verdicts().violations[before..] {
                [] => session.truncate_log(start),
                found if found.iter().any(|it| it.rule.id == rule.id) => break,
                _ => {}
            }
        }
        Ok(())
    });
}

#[derive(Default)]
struct Ids;

impl Observer for Ids {
    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        let id = input.id.as_ref().filter(|_| input.form == Form::Request)?;
        let rule = match id.kind() {
            IdKind::LargeInteger => &LARGE_ID,
            // Real clients send these all the time, so a fault in the server's own code is likelier.
            _ if protocol::does_work(&input.method) || input.method == "initialize" => {
                return None;
            }
            IdKind::String if id.as_written().is_ascii() => &STRING_ID,
            IdKind::Integer if !id.as_written().parse().is_ok_and(|number: i32| number > 0) => {
                &INTEGER_ID
            }
            _ => return None,
        };
        Some(Claim::reply(rule, Priority::Unusual).about(Concern::Id).odd_in(Oddity::Id))
    }
}

fn send_each(prober: &mut Prober<'_>, ids: &[&'static str]) {
    for written in ids {
        prober.case_with_ids(&[written], |session| {
            session.send(&cases::harmless_line_as(session, &Id::from_json(written)));
            Ok(())
        });
    }
}
