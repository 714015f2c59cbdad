//! Calls on which no rule has a verdict, and in which two builds may yet differ.

use indexmap::IndexSet;
use serde_json::{Value, json};

use crate::explore::{Part, Role};
use crate::probe::{
    Backlog, CallOutcome, FirstCall, Prepared, Probe, Prober, Ration, Recipe, Relations, Scenario,
};
use crate::session::{Session, SessionResult};
use crate::spec::pointer;
use crate::text::placeholder::WORKSPACE;
use crate::values::generate::{Generator, is_path_input};
use crate::values::samples::{self, STEM};

pub(super) static PROBE: Probe = Probe::new("further calls", &[], |prober| {
    vary(prober);
    let relations = prober.relations();
    let recipes = relations.tools().map(|it| (it.tool.clone(), it));
    Backlog::new(prober, "tools to give further calls", recipes).at_least(TOOLS).run(
        prober,
        |prober, recipe| {
            // Outside the sandbox, this would fill a real store or overwrite a real file.
            if prober.plan.is_confined() {
                take_paths(prober, relations, recipe);
                fill(prober, relations, recipe);
            }
        },
    );
});

/// So many get their calls however busy the machine is.
const TOOLS: usize = 48;
const TIME_TO_VARY: f64 = 2.0;
const VARIED: usize = 6;
const READERS: usize = 6;
/// More than the size of a page usually is.
const MANY: usize = 26;

/// Values from all over each schema's range.
fn vary(prober: &mut Prober<'_>) {
    let is_plain = |it: &&FirstCall| it.is_repeatable() && !it.asked && !it.progressed;
    let calls = prober.first_calls().iter().filter(is_plain);
    let calls = calls.filter(|it| it.ending == CallOutcome::Worked);
    let mut ration = Ration::new(prober, TIME_TO_VARY, calls.clone().count());
    for first in calls {
        let Some(tool) = prober.catalog.tools.get(&first.tool) else { continue };
        ration.turn_to(&tool.name);
        let mut generator = Generator::new(prober.plan.seed);
        let draw = |_| generator.for_tool(&tool.name).varied(tool.input_schema()?);
        let all = (0..VARIED).filter_map(draw).map(|it| first.aim(tool, it));
        for (count, arguments) in all.filter(|it| first.is_as_safe(tool, it)).enumerate() {
            let params = json!({"name": first.tool, "arguments": arguments});
            if !ration.allows(prober, count == 0)
                || prober.case(|session| session.complete("tools/call", params)).is_none()
            {
                break;
            }
        }
    }
    ration.finish(prober, "varied arguments");
}

/// Gives a tool that writes, for each of its paths, a file that is there already, and a folder.
fn take_paths(prober: &mut Prober<'_>, relations: &Relations, recipe: &Recipe) {
    let Some(tool) = prober.catalog.tools.get(&recipe.tool) else { return };
    let slots = recipe.slots().iter().filter(|it| matches!(it.part, Part::Path { .. }));
    let mut paths: IndexSet<_> = slots.map(|it| it.pointer.clone()).collect();
    let known = paths.clone();
    // The explorer may have left one out, or got by with an empty list.
    let inputs = tool.definition["inputSchema"]["properties"].as_object().into_iter().flatten();
    for (name, schema) in inputs.filter(|(name, schema)| is_path_input(name, schema)) {
        let is_list = pointer::strings(schema).any(|it| it == "array");
        paths.insert(pointer::child("", name) + if is_list { "/0" } else { "" });
    }
    for at in paths.iter().filter(|_| recipe.role != Role::Read) {
        let has_base = known.iter().any(|it| it != at);
        let folder = if has_base && at.ends_with("/0") { "." } else { WORKSPACE };
        // One that destroys must not be given the workspace, which later cases need.
        let folder = (recipe.role != Role::Destroy).then_some(Some(folder));
        for folder in [None].into_iter().chain(folder) {
            prober.case(|session| {
                let mut scenario = relations.scenario((&recipe.tool, at, folder));
                let call = scenario.prepare(session, &recipe.tool)?;
                let own = call.call.arguments.pointer(at).and_then(Value::as_str);
                let ending = own.and_then(|it| it.rsplit_once('.')).map(|it| it.1);
                let ending = ending.filter(|it| samples::content(it).is_some()).unwrap_or("txt");
                let file = format!("{WORKSPACE}/{STEM}-{}.{ending}", scenario.mark());
                scenario.send(session, &call.with(at, folder.unwrap_or(&file)))?;
                read(session, &mut scenario, relations, recipe)
            });
        }
    }
}

/// Makes many things, so that a limit or an order shows in their lists.
fn fill(prober: &mut Prober<'_>, relations: &Relations, recipe: &Recipe) {
    if recipe.role == Role::Create && !relations.witnesses(&recipe.tool).is_empty() {
        prober.case(|session| {
            let mut scenario = relations.scenario((&recipe.tool, MANY));
            (0..MANY).try_for_each(|_| scenario.play(session, &recipe.tool).map(drop))?;
            read(session, &mut scenario, relations, recipe)
        });
    }
}

fn read(
    session: &mut Session,
    scenario: &mut Scenario<'_>,
    relations: &Relations,
    writer: &Recipe,
) -> SessionResult {
    // A name such as `status` does not say that its tool reads, but taking only a folder does.
    let takes_only_a_path = |it: &&Recipe| {
        it.role == Role::Change
            && matches!(it.slots(), [only] if matches!(only.part, Part::Path { .. }))
    };
    let guessed = relations.tools().filter(takes_only_a_path).take(READERS / 2);
    let readers = guessed.chain(relations.candidates(&writer.tool));
    let reads: Vec<Prepared> =
        readers.filter_map(|it| scenario.aim(&it.tool)).take(READERS).collect();
    reads.iter().try_for_each(|it| scenario.send(session, it).map(drop))
}
