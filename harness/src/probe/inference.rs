//! Finds out which tools show what another tool has done, by trying it.
//!
//! Names only choose what is tried first. A reader belongs to a tool if it gives back a mark that
//! the tool was sent, or shows something else after the call than before it.

use std::cmp::Reverse;

use super::recipe::{self, Recipe};
use super::relations::{Relations, Witness};
use super::scenario::{Prepared, Scenario};
use super::{CallOutcome, Prober};
use crate::explore::{Part, Role};
use crate::judge::Rule;
use crate::session::{Session, SessionResult};
use crate::spec::pointer;
use crate::values::marks::marks_in;
use crate::values::view::View;

/// How many readers are tried for a tool: while none of its candidates has proved itself, and after.
const FIRST_TRIES: usize = 10;
const LATER_TRIES: usize = 4;
const TIME: f64 = 0.5;
const OVERTIME: f64 = 3.0;

impl<'a> Prober<'a> {
    /// The first probe to ask finds them out. In a revision that only repeats a newer one there are
    /// none, since the author's code is the same.
    pub(crate) fn relations(&mut self) -> &'a Relations {
        let calls = self.first_calls();
        self.survey.relations.get_or_init(|| {
            let calls = if self.has_tested_tools() { &[] } else { calls };
            let recipes = recipe::recipes(self.plan, self.catalog, calls);
            let mut relations = Relations { recipes, seed: self.plan.seed, ..Relations::default() };
            relations.infer(self);
            relations
        })
    }

    /// Whether the tools have been explored in a newer revision, or all that work here have been
    /// tested in the sandbox.
    pub(crate) fn has_tested_tools(&self) -> bool {
        let inside = &self.plan.tested_inside;
        let adds_nothing = self.survey.exploration().is_some_and(|explored| {
            let mut working = explored.calls.iter().filter(|it| it.ending == CallOutcome::Worked);
            !inside.is_empty() && working.all(|call| inside.contains(&call.tool))
        });
        self.survey.elder.get().is_some() || adds_nothing
    }

    /// The same, and if so gives that as the reason why these rules have no verdict.
    pub(crate) fn leaves_to_newer_revision(&mut self, rules: &[&'static Rule]) -> bool {
        let why = "the tools were tested in a newer revision";
        let is_repeat = self.has_tested_tools();
        rules.iter().filter(|_| is_repeat).for_each(|rule| self.not_applicable(rule, why));
        is_repeat
    }
}

impl Relations {
    fn infer(&mut self, prober: &mut Prober<'_>) {
        let (began, time) = (prober.now(), prober.time_for(TIME));
        let writers = self.tools().filter(|it| it.role != Role::Read);
        // If the time is not enough for all, those that replace text have the most to show.
        let turn = |it: &Recipe| (it.role != Role::Change || !it.has(&Part::Needle), it.role);
        let mut writers: Vec<_> = writers.map(|it| (turn(it), it.tool.clone())).collect();
        writers.sort_by_key(|(turn, _)| *turn);
        for (_, tool) in writers {
            if prober.is_past(began, TIME * OVERTIME, "finding the readers") {
                break;
            }
            let mut readers = self.candidates(&tool);
            let is_known = readers.first().is_some_and(|it| self.has_proved(it));
            // Once the time is short, a reader that has proved itself is enough.
            readers.truncate(match is_known {
                false => FIRST_TRIES,
                true if prober.now() - began < time => LATER_TRIES,
                true => 1,
            });
            if !readers.is_empty() {
                let found = prober.case(|session| self.try_out(session, &tool, &readers));
                self.witnesses.insert(tool, found.unwrap_or_default());
            }
        }
    }

    fn try_out(
        &self,
        session: &mut Session,
        tool: &str,
        readers: &[&Recipe],
    ) -> SessionResult<Vec<Witness>> {
        let mut scenario = self.scenario(("relations", tool));
        scenario.prepare(session, tool)?;
        let mut before = Vec::new();
        // What a creator makes cannot be asked for yet.
        let is_creator = self.tool(tool).is_some_and(|it| it.role == Role::Create);
        for reader in readers {
            let look = scenario.aim(&reader.tool).filter(|_| !is_creator);
            let seen = look.as_ref().map(|it| view(&mut scenario, session, it)).transpose()?;
            before.push(look.zip(seen));
        }
        let sent = scenario.play(session, tool)?.call.arguments;
        let mut witnesses = Vec::new();
        for (reader, before) in readers.iter().zip(before) {
            let Some(look) = scenario.aim(&reader.tool) else { continue };
            let after = view(&mut scenario, session, &look)?;
            let before = before.filter(|it| it.0.call == look.call).map(|it| it.1);
            let asked = look.call.arguments.to_string();
            let is_news = |mark: &str| {
                after.contains(mark)
                    && !asked.contains(mark)
                    && before.as_ref().is_none_or(|it| !it.contains(mark))
            };
            let leaves = pointer::leaves(&sent, String::new()).into_iter();
            let shown =
                leaves.filter(|it| marks_in(it.1.as_str().unwrap_or_default()).any(is_news));
            let shows: Vec<_> = shown.map(|(pointer, _)| pointer).collect();
            let loses = before.iter().flat_map(View::marks).any(|mark| !after.contains(mark));
            if !shows.is_empty() || before.is_some_and(|it| !it.change_to(&after).is_empty()) {
                witnesses.push(Witness { reader: reader.tool.clone(), shows, loses });
            }
        }
        witnesses.sort_by_key(|it| Reverse((it.shows.len(), it.loses)));
        Ok(witnesses)
    }
}

/// A refusal shows nothing.
fn view(scenario: &mut Scenario, session: &mut Session, look: &Prepared) -> SessionResult<View> {
    let reply = scenario.send(session, look)?;
    Ok(reply.result().filter(|_| reply.tool_refusal().is_none()).map(View::of).unwrap_or_default())
}
