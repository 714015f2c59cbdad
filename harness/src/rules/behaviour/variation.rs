//! Sends a call that works again and again, each time with something changed.

use std::hash::Hash;

use crate::explore::Role;
use crate::probe::{CallOutcome, FirstCall, Prepared, Relations, Scenario};
use crate::rules::prelude::*;

/// Each death costs a process.
const MOST_DEATHS: usize = 2;

pub(super) struct Variation<'a, 'r> {
    pub tool: &'a Tool,
    pub schema: &'a Schema,
    pub first: &'a FirstCall,
    /// A plain value for every argument, optional or not.
    pub full: Value,
    pub relations: &'a Relations,
    /// Whether each case gets things of its own, since a second call might find a name taken.
    pub is_writer: bool,
    ration: &'r mut Ration,
    cases: usize,
    deaths: usize,
    has_hung: bool,
}

/// What new things hold when a case begins.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Things {
    /// What the explorer's had.
    Filled,
    Empty,
}

/// One case of a variation.
pub(super) struct Run<'a, 's> {
    pub session: &'s mut Session,
    pub scenario: Scenario<'a>,
    first: &'a FirstCall,
    prepared: Option<Prepared>,
}

/// Goes through the tools that work and may be called freely, in the newest revision alone. Each
/// gets one of `what`, and more while the probe is within its `share` of time.
pub(super) fn for_each_tool<'a>(
    prober: &mut Prober<'a>,
    what: &str,
    share: f64,
    mut vary: impl FnMut(&mut Prober<'_>, &mut Variation<'a, '_>),
) {
    if prober.has_tested_tools() {
        return;
    }
    let (relations, catalog) = (prober.relations(), prober.catalog);
    let is_plain = |it: &&FirstCall| {
        it.ending == CallOutcome::Worked && it.is_repeatable() && !it.asked && !it.progressed
    };
    let calls = prober.first_calls().iter().filter(is_plain);
    let mut ration = Ration::new(prober, share, calls.clone().count());
    Backlog::of_calls(prober, "tools", calls).at_least(usize::MAX).run(prober, |prober, first| {
        let Some(tool) = catalog.tools.get(&first.tool) else { return };
        let Some(schema) = tool.input_schema() else { return };
        ration.turn_to(&tool.name);
        let mut variation = Variation {
            tool,
            schema,
            first,
            full: cases::plain_values(tool, prober.plan.seed),
            relations,
            is_writer: relations.tool(&tool.name).is_some_and(|it| it.role != Role::Read),
            ration: &mut ration,
            cases: 0,
            deaths: 0,
            has_hung: false,
        };
        vary(prober, &mut variation);
    });
    ration.finish(prober, what);
}

impl<'a> Variation<'a, '_> {
    /// Runs one case, unless the tool has had its time. `name` must be that of no other case.
    pub(super) fn case<T>(
        &mut self,
        prober: &mut Prober<'_>,
        name: impl Hash,
        case: impl FnOnce(&mut Run<'a, '_>) -> SessionResult<T>,
    ) -> Option<T> {
        self.play(prober, name, self.is_writer.then_some(Things::Filled), case)
    }

    /// The same, but on new things even for a reader. They are always empty for one.
    pub(super) fn fresh_case<T>(
        &mut self,
        prober: &mut Prober<'_>,
        name: impl Hash,
        things: Things,
        case: impl FnOnce(&mut Run<'a, '_>) -> SessionResult<T>,
    ) -> Option<T> {
        self.play(prober, name, self.relations.tool(&self.tool.name).map(|_| things), case)
    }

    fn play<T>(
        &mut self,
        prober: &mut Prober<'_>,
        name: impl Hash,
        fresh: Option<Things>,
        case: impl FnOnce(&mut Run<'a, '_>) -> SessionResult<T>,
    ) -> Option<T> {
        if self.has_hung
            || self.deaths >= MOST_DEATHS
            || !self.ration.allows(prober, self.cases == 0)
        {
            return None;
        }
        self.cases += 1;
        let (first, mut scenario) = (self.first, self.relations.scenario((&self.tool.name, name)));
        scenario.is_bare = fresh == Some(Things::Empty);
        prober.case(|session| {
            // If new things cannot be made, those of the explorer will do.
            let prepared = fresh.and_then(|_| scenario.prepare(session, &first.tool).ok());
            let outcome = case(&mut Run { session, scenario, first, prepared });
            self.has_hung |= matches!(outcome, Err(SessionError::Unanswered));
            self.deaths += usize::from(matches!(outcome, Err(SessionError::Over)));
            outcome
        })
    }
}

impl Run<'_, '_> {
    /// Those of the call that works.
    pub(super) fn arguments(&self) -> &Value {
        self.prepared.as_ref().map_or(&self.first.arguments, |it| &it.call.arguments)
    }

    pub(super) fn send(&mut self, arguments: Value) -> SessionResult<Arc<Message>> {
        match &self.prepared {
            Some(it) => self.scenario.send(self.session, &it.with_arguments(arguments)),
            None => {
                let params = json!({"name": self.first.tool, "arguments": arguments});
                self.session.complete("tools/call", params).map(Arc::new)
            }
        }
    }

    /// Calls to the first few of `tools` that can be about the things of this case.
    pub(super) fn aim<'t>(
        &mut self,
        tools: impl Iterator<Item = &'t str>,
        most: usize,
    ) -> Vec<Prepared> {
        let tools = tools.filter(|_| self.prepared.is_some());
        tools.filter_map(|tool| self.scenario.aim(tool)).take(most).collect()
    }

    pub(super) fn send_all(&mut self, calls: &[Prepared]) -> SessionResult {
        calls.iter().try_for_each(|call| self.scenario.send(self.session, call).map(drop))
    }
}
