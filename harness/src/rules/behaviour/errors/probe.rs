//! Sends the inputs that authors forget, on top of calls that work.

use crate::explore::{Role, is_as_safe};
use crate::probe::{Plan, Prepared, Recipe};
use crate::rules::behaviour::variation::{Run, Things, Variation, for_each_tool};
use crate::rules::features::tools::duration;
use crate::rules::prelude::*;
use crate::values::generate::{self, Change, ChangeKind, awkward, text_inputs};
use crate::values::samples;

const MOST_CHANGES: usize = 40;
/// These inputs find the most bugs, so a large server gets more time for them.
const TIME_FOR_A_TOOL: f64 = 0.07;
const LEAST_TIME: f64 = 1.2;
const MOST_TIME: f64 = 2.4;
const REPEATS: usize = 3;
/// How many readers look at what a write has left, and how many tools at what is deleted.
const READERS: usize = 4;
const USERS: usize = 12;
/// So many of a creator's sparse things are read in each way that a reader offers.
const READ_IN_EVERY_WAY: usize = 2;
const MOST_WAYS: usize = 6;

pub(super) fn awkward_inputs(prober: &mut Prober<'_>) {
    let mut count = 0;
    let time = (prober.first_calls().len() as f64 * TIME_FOR_A_TOOL).clamp(LEAST_TIME, MOST_TIME);
    for_each_tool(prober, "awkward inputs", time, |prober, variation| {
        count += 1;
        repeat(prober, variation);
        let role = variation.relations.tool(&variation.tool.name).map(|it| it.role);
        if role == Some(Role::Destroy) {
            use_deleted(prober, variation);
        }
        read_folder(prober, variation, count);
        let Variation { tool, schema, first, relations, .. } = *variation;
        // A made-up id among the optional arguments would have every such call refused.
        let (full, aimed) = (variation.full.clone(), first.aim(tool, variation.full.clone()));
        let apply =
            |it: &Change, base: &Value| it.apply(base, if it.is_on_full { &aimed } else { &full });
        let mut changes = awkward(schema, &first.arguments, &full, count);
        if !prober.plan.is_confined() && !tool.is_read_only() {
            // With another aim or none, the call could change real data.
            let changed = |it: &Change| apply(it, &first.arguments);
            changes.retain(|it| first.aim(tool, changed(it)) == changed(it));
        }
        // Left out, a duration takes its default, which may be a long wait.
        let duration = duration(schema).map(|(name, _)| name);
        if let Some(name) = duration.filter(|name| first.arguments.get(name).is_some()) {
            changes.retain(|it| apply(it, &first.arguments).get(name).is_some());
        }
        let changes = in_turns(changes);
        let (catalog, plan) = (prober.catalog, prober.plan);
        for (index, change) in changes.iter().take(MOST_CHANGES).enumerate() {
            let is_read_back = variation.is_writer && change.kind == ChangeKind::Lack;
            variation.case(prober, ("awkward", index), |run| {
                let reply = run.send(apply(change, run.arguments()))?;
                if !is_read_back || reply.tool_refusal().is_some() {
                    return Ok(());
                }
                let readers = relations.candidates(&tool.name);
                let mut reads = run.aim(readers.iter().map(|it| it.tool.as_str()), READERS);
                if role == Some(Role::Create) && index < READ_IN_EVERY_WAY {
                    let ways = reads.iter().flat_map(|read| other_ways(read, catalog, plan));
                    reads.extend(ways.take(MOST_WAYS).collect::<Vec<_>>());
                }
                run.send_all(&reads)
            });
        }
    });
}

/// The kinds take turns, so that a tool with little time still gets one of each. Two lacks go first.
fn in_turns(changes: Vec<Change>) -> Vec<Change> {
    let kinds = changes.chunk_by(|one, next| one.kind == next.kind);
    let mut ranked: Vec<_> = kinds.flat_map(|kind| kind.iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, it)| rank.saturating_sub(usize::from(it.kind == ChangeKind::Lack)));
    ranked.into_iter().map(|(_, change)| change.clone()).collect()
}

/// Some state goes wrong only once it has been built up. For a reader, the things are new and empty.
fn repeat(prober: &mut Prober<'_>, variation: &mut Variation<'_, '_>) {
    variation.fresh_case(prober, "repeat", Things::Filled, |run| {
        (0..REPEATS).try_for_each(|_| run.send(run.arguments().clone()).map(drop))
    });
    // A tool that averages or takes the last item may not expect to find none.
    let recipe = variation.relations.tool(&variation.tool.name);
    if variation.is_writer && recipe.is_some_and(Recipe::has_filling) {
        let send = |run: &mut Run<'_, '_>| run.send(run.arguments().clone());
        variation.fresh_case(prober, "empty", Things::Empty, send);
    }
}

fn use_deleted(prober: &mut Prober<'_>, variation: &mut Variation<'_, '_>) {
    let mut others: Vec<_> = variation.relations.tools().collect();
    // A creator or a write might bring the thing back.
    others.sort_by_key(|it| (it.role != Role::Read, it.role < Role::Read));
    variation.case(prober, "deleted", |run: &mut Run<'_, '_>| {
        let calls = run.aim(others.iter().map(|it| it.tool.as_str()), USERS);
        run.send(run.arguments().clone())?;
        run.send_all(&calls)
    });
}

/// A tool that goes through a folder meets a Latin-1 file there. A sample exists once it is named.
fn read_folder(prober: &mut Prober<'_>, variation: &Variation<'_, '_>, copy: usize) {
    let Variation { tool, schema, first, .. } = *variation;
    let inputs = text_inputs(&tool.name, schema, &first.arguments);
    if !variation.is_writer && inputs.iter().any(|it| it.role == generate::Role::Folder) {
        let mut params = first.params();
        params["_meta"] = json!({"mcp-assay/sample": samples::latin_1(".txt", copy)});
        prober.case(|session| session.complete("tools/call", params));
    }
}

/// The same read with each other value of an enum or a flag.
fn other_ways(read: &Prepared, catalog: &Catalog, plan: &Plan) -> Vec<Prepared> {
    let tool = catalog.tools.get(&read.call.tool);
    let Some((tool, schema)) = tool.and_then(|it| Some((it, it.input_schema()?))) else {
        return Vec::new();
    };
    let (base, full) = (&read.call.arguments, cases::plain_values(tool, plan.seed));
    let changes = awkward(schema, base, &full, 0).into_iter();
    let choices = changes.filter(|it| it.kind == ChangeKind::Choice && !it.is_on_full);
    let ways = choices.map(|it| it.apply(base, &full));
    let safe = ways.filter(|it| plan.is_confined() || is_as_safe(tool, base, it));
    safe.map(|it| read.with_arguments(it)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_few_changes_are_of_every_kind() {
        let text = json!({"type": "string"});
        let properties = json!({"a": text, "b": text, "c": text, "d": {"enum": [1, 2, 3]}});
        let schema = json!({"type": "object", "properties": properties});
        let schema = Schema::compile(&schema, Revision::MODERN).unwrap();
        let full = json!({"a": "x", "b": "x", "c": "x", "d": 1});
        let changes = in_turns(awkward(&schema, &full, &full, 0));
        let kinds: Vec<_> = changes.iter().take(6).map(|it| it.kind).collect();
        assert_eq!(kinds[..2], [ChangeKind::Lack; 2]);
        assert!(kinds.contains(&ChangeKind::Choice) && kinds.contains(&ChangeKind::Odd(0)));
    }
}
