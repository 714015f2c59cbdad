//! Sends a call that works again and again, each time with something changed.

use std::hash::Hash;
use std::time::Instant;

use crate::explore::Role;
use crate::probe::backlog::some_of;
use crate::probe::{CallOutcome, DEFAULT_TIMEOUT, FirstCall, Prepared, Relations, Scenario};
use crate::rules::prelude::*;

/// After the first few, the cases of one tool may take this share of the wait for one reply. A
/// short wait does not make them fewer.
const SHARE: u32 = 5;
const LEAST_TIME: Duration = Duration::from_secs(2);
const AT_LEAST: usize = 6;
/// Each death costs a process.
const MOST_DEATHS: usize = 2;

pub(super) struct Variation<'a> {
    pub tool: &'a Tool,
    pub schema: &'a Schema,
    pub first: &'a FirstCall,
    /// A plain value for every argument, optional or not.
    pub full: Value,
    pub relations: &'a Relations,
    /// Whether each case gets things of its own, since a second call might find a name taken.
    pub is_writer: bool,
    began: Instant,
    /// How many cases it may have once the time is past.
    ration: Option<(usize, Instant)>,
    cases: usize,
    deaths: usize,
    has_hung: bool,
    is_late: bool,
}

/// One case of a variation.
pub(super) struct Run<'a, 's> {
    pub session: &'s mut Session,
    pub scenario: Scenario<'a>,
    first: &'a FirstCall,
    prepared: Option<Prepared>,
}

/// Goes through the tools that work and may be called freely, in the newest revision alone. In a
/// whole check they share `cases`, and one gets more than its part only while the probe is within
/// its time, which is half the wait for one reply.
pub(super) fn for_each_tool<'a>(
    prober: &mut Prober<'a>,
    what: &'static str,
    cases: usize,
    mut vary: impl FnMut(&mut Prober<'_>, &mut Variation<'a>),
) {
    if prober.repeats_a_revision() {
        return;
    }
    let (relations, catalog) = (prober.relations(), prober.catalog);
    let is_plain = |it: &&FirstCall| {
        it.ending == CallOutcome::Worked && it.is_repeatable() && !it.asked && !it.progressed
    };
    let calls = prober.first_calls().iter().filter(is_plain);
    let (plan, began, count) = (prober.plan, Instant::now(), calls.clone().count().max(1));
    let (mut late, mut turn) = (Vec::new(), 0);
    Backlog::of_calls(prober, what, calls).run(prober, |prober, first| {
        let Some(tool) = catalog.tools.get(&first.tool) else { return };
        let Some(schema) = tool.input_schema() else { return };
        turn += 1;
        let due = (plan.timeout.max(DEFAULT_TIMEOUT) / 2).mul_f64(f64::from(turn) / count as f64);
        let until = began.checked_add(due).filter(|_| plan.only.is_empty());
        let mut variation = Variation {
            tool,
            schema,
            first,
            full: plain_values(tool, prober.plan.seed),
            relations,
            is_writer: relations.tool(&tool.name).is_some_and(|it| it.role != Role::Read),
            began: Instant::now(),
            ration: until.map(|until| (cases.div_ceil(count), until)),
            cases: 0,
            deaths: 0,
            has_hung: false,
            is_late: false,
        };
        vary(prober, &mut variation);
        late.extend(variation.is_late.then_some(tool.name.as_str()));
    });
    if !late.is_empty() {
        let names = some_of(&late);
        prober.note(format!(
            "time ran out for some {what}, and a longer --timeout gives more: {names}"
        ));
    }
}

pub(super) fn plain_values(tool: &Tool, seed: u64) -> Value {
    let full =
        tool.input_schema().and_then(|it| Generator::new(seed).for_tool(&tool.name).full(it));
    full.unwrap_or_default()
}

impl<'a> Variation<'a> {
    /// Runs one case, unless the tool has had its time. `name` must be that of no other case.
    pub(super) fn case<T>(
        &mut self,
        prober: &mut Prober<'_>,
        name: impl Hash,
        case: impl FnOnce(&mut Run<'a, '_>) -> SessionResult<T>,
    ) -> Option<T> {
        self.play(prober, name, self.is_writer, case)
    }

    /// The same, but on new things even for a reader.
    pub(super) fn fresh_case<T>(
        &mut self,
        prober: &mut Prober<'_>,
        name: impl Hash,
        case: impl FnOnce(&mut Run<'a, '_>) -> SessionResult<T>,
    ) -> Option<T> {
        self.play(prober, name, self.relations.tool(&self.tool.name).is_some(), case)
    }

    fn play<T>(
        &mut self,
        prober: &mut Prober<'_>,
        name: impl Hash,
        is_fresh: bool,
        case: impl FnOnce(&mut Run<'a, '_>) -> SessionResult<T>,
    ) -> Option<T> {
        let time = LEAST_TIME.max(prober.plan.timeout / SHARE);
        let has_had_part = |(cases, until)| self.cases >= cases && Instant::now() > until;
        self.is_late = self.cases >= AT_LEAST && self.began.elapsed() > time
            || self.ration.is_some_and(has_had_part);
        if self.is_late || self.has_hung || self.deaths >= MOST_DEATHS {
            return None;
        }
        self.cases += 1;
        let (first, mut scenario) = (self.first, self.relations.scenario((&self.tool.name, name)));
        prober.case(|session| {
            // If new things cannot be made, those of the explorer will do.
            let prepared = is_fresh.then(|| scenario.prepare(session, &first.tool).ok()).flatten();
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
