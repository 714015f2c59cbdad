//! Sends calls of one tool without waiting, and then the like calls one by one.

use super::overlap::{CROSSED_REPLY, LOST_WRITE, answers_for_itself};
use crate::explore::Role;
use crate::probe::{Prepared, Recipe, Scenario};
use crate::rules::prelude::*;
use crate::spec::pointer;
use crate::values::marks::marks_in;
use crate::values::view::View;

const WRITES: usize = 4;
const REPLIES: usize = 3;
const MOST_READERS: usize = 2;
const TIME_FOR_WRITES: f64 = 0.4;
const TIME_FOR_REPLIES: f64 = 0.25;

pub(super) fn overlap_writes(prober: &mut Prober<'_>) {
    if prober.leaves_to_newer_revision(&[&LOST_WRITE]) {
        return;
    }
    let (relations, began) = (prober.relations(), prober.now());
    let mut writers: Vec<_> = relations.tools().filter(|it| it.role != Role::Destroy).collect();
    writers.sort_by_key(|it| it.role);
    for tool in writers.into_iter().map(|it| &it.tool) {
        let witnesses = relations.witnesses(tool).iter().filter(|it| !it.shows.is_empty());
        let mut readers: Vec<_> = witnesses.filter_map(|it| relations.tool(&it.reader)).collect();
        // A reader that needs what this tool makes shows only one of them.
        readers.sort_by_key(|it| it.set_up().any(|step| step == tool));
        for reader in readers.into_iter().take(MOST_READERS) {
            let mut scenario = relations.scenario(("overlapping writes", tool, &reader.tool));
            if prober.is_past(began, TIME_FOR_WRITES, "the overlapping writes") {
                return prober.untested(&LOST_WRITE, LATE);
            }
            if prober.case(|it| write(it, &mut scenario, tool, &reader.tool)) != Some(false) {
                break;
            }
        }
    }
}

/// Says whether the reader shows all that is written one by one.
fn write(
    session: &mut Session,
    scenario: &mut Scenario<'_>,
    tool: &str,
    reader: &str,
) -> SessionResult<bool> {
    // The first call settles the file or the parent that the rest write to.
    scenario.play(session, tool)?;
    let look = scenario.aim(reader).ok_or(SessionError::Refused)?;
    let writes = (0..WRITES * 2).map(|_| scenario.prepare(session, tool));
    let writes = writes.collect::<SessionResult<Vec<_>>>()?;
    let shows_all = |batch: &[Prepared], reply: &Message| {
        let view = reply.result().map(View::of).unwrap_or_default();
        let is_own =
            |mark: &str| writes.iter().filter(|it| marks(it).any(|m| m == mark)).count() == 1;
        batch.iter().all(|write| marks(write).any(|it| is_own(it) && view.contains(it)))
    };
    let (overlapping, control) = writes.split_at(WRITES);
    overlap(session, overlapping)?;
    if shows_all(overlapping, &*scenario.send(session, &look)?) {
        return Ok(true);
    }
    control.iter().try_for_each(|call| scenario.send(session, call).map(drop))?;
    Ok(shows_all(control, &*scenario.send(session, &look)?))
}

pub(super) fn overlap_replies(prober: &mut Prober<'_>) {
    if prober.leaves_to_newer_revision(&[&CROSSED_REPLY]) {
        return;
    }
    let (relations, began, catalog) = (prober.relations(), prober.now(), prober.catalog);
    for Recipe { tool, role, .. } in relations.tools().filter(|it| !it.slots().is_empty()) {
        if prober.is_past(began, TIME_FOR_REPLIES, "the overlapping calls") {
            return prober.untested(&CROSSED_REPLY, LATE);
        }
        if !catalog.tools.get(tool).is_some_and(answers_for_itself) {
            continue;
        }
        // Each call is about things of its own.
        let mut scenarios: [_; REPLIES] =
            std::array::from_fn(|index| relations.scenario(("overlapping replies", tool, index)));
        prober.case(|session| {
            let mut prepare = |session: &mut Session| {
                let calls = scenarios.iter_mut().map(|it| it.prepare(session, tool));
                calls.collect::<SessionResult<Vec<_>>>()
            };
            let calls = prepare(session)?;
            // A creator may refuse a name that is taken.
            let control = if *role == Role::Create { prepare(session)? } else { calls.clone() };
            if calls[0].call.arguments == calls[1].call.arguments {
                return Ok(());
            }
            overlap(session, &calls)?;
            let mut pairs = scenarios.iter_mut().zip(&control);
            pairs.try_for_each(|(scenario, call)| scenario.send(session, call).map(drop))
        });
    }
}

fn overlap(session: &mut Session, calls: &[Prepared]) -> SessionResult {
    let ids: Vec<_> = calls.iter().map(|call| call.begin(session)).collect();
    ids.iter().try_for_each(|id| session.wait(id).map(drop))
}

fn marks(call: &Prepared) -> impl Iterator<Item = &str> {
    pointer::strings(&call.call.arguments).flat_map(marks_in)
}
