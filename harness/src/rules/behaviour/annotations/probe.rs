//! Calls each tool that makes a claim between looks at what it might change.

use super::evidence::is_record;
use super::promise;
use super::rules::{
    DESTRUCTIVE, IDEMPOTENT, NO_OVERWRITE, READ_ONLY, claims_idempotence, claims_to_add,
    claims_to_read,
};
use crate::explore::Role;
use crate::probe::{Prepared, Recipe, Relations, Scenario};
use crate::rules::prelude::*;
use crate::values::view::View;

const MOST_READERS: usize = 3;
const TIME: f64 = 0.4;

/// One case: a tool, on things of its own, and perhaps a reader to look with.
struct Trial<'a, 's> {
    session: &'s mut Session,
    relations: &'a Relations,
    scenario: Scenario<'a>,
    recipe: &'a Recipe,
    tool: &'a Tool,
    reader: Option<&'a str>,
}

type Play = fn(&mut Trial<'_, '_>) -> SessionResult;

pub(super) fn read_only(prober: &mut Prober<'_>) {
    try_each(prober, &READ_ONLY, claims_to_read, "says `readOnlyHint`", |trial| {
        trial.stock()?;
        let look = trial.reader.map(|it| trial.scenario.prepare(trial.session, it)).transpose()?;
        let call = trial.prepare()?;
        match look {
            Some(look) => trial.compare(&look, &call),
            None => trial.repeat(&call, 4),
        }
    });
}

pub(super) fn idempotent(prober: &mut Prober<'_>) {
    try_each(prober, &IDEMPOTENT, claims_idempotence, "says `idempotentHint`", |trial| {
        let call = trial.play()?;
        match trial.look() {
            Some(look) => trial.compare(&look, &call),
            None => trial.repeat(&call, 3),
        }
    });
}

pub(super) fn additive(prober: &mut Prober<'_>) {
    try_each(prober, &DESTRUCTIVE, claims_to_add, "says `destructiveHint: false`", |trial| {
        if trial.reader.is_none() {
            return take_name_again(trial);
        }
        // There has to be something to lose.
        match trial.recipe.role {
            Role::Create => trial.play().map(drop)?,
            _ => trial.stock()?,
        }
        let call = trial.prepare()?;
        let look = trial.look().ok_or(SessionError::Refused)?;
        trial.step(&look, &call, 2).map(drop)
    });
}

pub(super) fn taken_name(prober: &mut Prober<'_>) {
    let promises = |tool: &Tool| !claims_to_read(tool) && promise::of(tool, &Value::Null).is_some();
    try_each(
        prober,
        &NO_OVERWRITE,
        promises,
        "says that it refuses a name which is taken",
        |trial| trial.reader.map_or_else(|| take_name_again(trial), |_| Ok(())),
    );
}

fn take_name_again(trial: &mut Trial<'_, '_>) -> SessionResult {
    let first = trial.play()?.call.arguments;
    let reader = readers(trial.relations, trial.recipe).first().copied();
    let mut look = reader.and_then(|it| trial.scenario.aim(it));
    // What has been moved is gone, so it cannot be looked at, nor moved again.
    if trial.recipe.role == Role::Destroy {
        look = None;
        trial.scenario = trial.relations.scenario(trial.scenario.mark());
    }
    let targets = promise::targets(trial.tool, &first);
    let taken = targets.iter().filter_map(|at| Some((at, first.pointer(at)?.clone())));
    let second = taken.fold(trial.prepare()?, |call, (at, value)| call.with(at, value));
    match look {
        _ if targets.is_empty() => Ok(()),
        Some(look) => trial.step(&look, &second, 2).map(drop),
        None => trial.repeat(&second, 1),
    }
}

/// Plays a case without a reader for each tool that `claims`, and then one for each of its readers.
fn try_each(
    prober: &mut Prober<'_>,
    rule: &'static Rule,
    claims: fn(&Tool) -> bool,
    claim: &str,
    play: Play,
) {
    let catalog = prober.catalog;
    if !catalog.tools.iter().any(claims) {
        return prober.not_applicable(rule, &format!("no tool {claim}"));
    }
    if prober.leaves_to_newer_revision(&[rule]) {
        return;
    }
    let (relations, began) = (prober.relations(), prober.now());
    let tools = relations.tools().filter_map(|it| Some((it, catalog.tools.get(&it.tool)?)));
    let tools: Vec<_> = tools.filter(|(_, tool)| claims(tool)).collect();
    if !tools.is_empty() {
        prober.untested(rule, "no reader showed the work of the tools that make the claim");
    }
    // Every tool gets its likeliest reader before any gets its second.
    for round in 0..=MOST_READERS {
        for &(recipe, tool) in &tools {
            if round > 1 && prober.now() - began > prober.time_for(TIME / 2.0) {
                return;
            } else if prober.is_past(began, TIME, "the annotations") {
                return prober.untested(rule, LATE);
            }
            let reader = round.checked_sub(1).map(|it| readers(relations, recipe).get(it).copied());
            if reader != Some(None) {
                let scenario = relations.scenario((rule.id, &tool.name, round));
                let reader = reader.flatten();
                prober.case(|session| {
                    session.afford_looking();
                    play(&mut Trial { session, relations, scenario, recipe, tool, reader })
                });
            }
        }
    }
}

/// Those that have shown the tool's work, or else those that may.
fn readers<'a>(relations: &'a Relations, recipe: &Recipe) -> Vec<&'a str> {
    let mut all: Vec<_> = relations.witnesses(&recipe.tool).iter().map(|it| &*it.reader).collect();
    if all.is_empty() {
        all.extend(relations.candidates(&recipe.tool).into_iter().map(|it| &*it.tool));
    }
    all.retain(|reader| !is_record(reader));
    // One that has shown nobody's work probably only calculates.
    let has_shown = |reader: &&str| {
        let mut witnesses = relations.tools().flat_map(|it| relations.witnesses(&it.tool));
        witnesses.any(|it| it.reader == *reader)
    };
    if all.iter().any(has_shown) {
        all.retain(has_shown);
    }
    all
}

impl Trial<'_, '_> {
    fn prepare(&mut self) -> SessionResult<Prepared> {
        self.scenario.prepare(self.session, &self.recipe.tool)
    }

    fn play(&mut self) -> SessionResult<Prepared> {
        self.scenario.play(self.session, &self.recipe.tool)
    }

    fn look(&mut self) -> Option<Prepared> {
        self.scenario.aim(self.reader?)
    }

    /// Makes something that the tool or its reader shows, unless the tool's set-up does.
    fn stock(&mut self) -> SessionResult {
        let (relations, own) = (self.relations, self.recipe.tool.as_str());
        let feeds = |reader: &str| {
            let is_shown = |it: &&Recipe| {
                let mut witnesses = relations.witnesses(&it.tool).iter();
                it.tool != own && witnesses.any(|it| it.reader == reader && !it.shows.is_empty())
            };
            relations.tools().filter(is_shown).min_by_key(|it| it.role)
        };
        match feeds(own).or_else(|| feeds(self.reader?)) {
            Some(maker) if self.recipe.set_up().all(|it| it != maker.tool) => {
                match self.scenario.play(self.session, &maker.tool) {
                    Ok(_) | Err(SessionError::Refused) => Ok(()),
                    Err(error) => Err(error),
                }
            }
            _ => Ok(()),
        }
    }

    fn view(&mut self, call: &Prepared) -> SessionResult<View> {
        let reply = self.scenario.send(self.session, call)?;
        Ok(reply.result().map(View::of).unwrap_or_default())
    }

    fn repeat(&mut self, call: &Prepared, times: usize) -> SessionResult {
        (0..times).try_for_each(|_| self.scenario.send(self.session, call).map(drop))
    }

    /// Sends the call after so many looks and before two. Says whether anything differs.
    fn step(&mut self, look: &Prepared, call: &Prepared, looks: usize) -> SessionResult<bool> {
        let before = (0..looks).try_fold(View::default(), |_, _| self.view(look))?;
        self.repeat(call, 1)?;
        let after = self.view(look)?;
        self.repeat(look, 1)?;
        Ok(!before.change_to(&after).is_empty())
    }

    /// A further step shows whether a number counts the calls.
    fn compare(&mut self, look: &Prepared, call: &Prepared) -> SessionResult {
        if self.step(look, call, 2)? {
            self.step(look, call, 0)?;
        }
        Ok(())
    }
}
