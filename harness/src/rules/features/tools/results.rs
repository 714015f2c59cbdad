//! Valid calls, and their results.

use std::time::Instant;

use super::reach::{EXAMPLE, REACHED};
use crate::probe::{CallOutcome, FirstCall};
use crate::rules::behaviour::errors::runtime::is_runtime_error;
use crate::rules::prelude::*;
use crate::spec::pointer::nodes;
use crate::spec::schema::Breach;

pub(super) static GROUP: Group = Group {
    rules: &[
        &CALL,
        &RESULT_SHAPE,
        &STRUCTURED_OUTPUT,
        &HIDDEN_OUTPUT_ERROR,
        &TEXT_FALLBACK,
        &EXECUTION_ERROR,
    ],
    probes: &[Probe::new(
        "tool calls",
        &[
            &CALL,
            &RESULT_SHAPE,
            &STRUCTURED_OUTPUT,
            &HIDDEN_OUTPUT_ERROR,
            &TEXT_FALLBACK,
            &EXECUTION_ERROR,
            &REACHED,
            &EXAMPLE,
        ],
        call_all,
    )
    .doing(Work::Long)],
    observer: Some(observer::<Results>),
};

const CALLED: Rule = Rule { needs: Needs::Call, ..Rule::ANY };
const OUTPUT: Section = &[(V2025_06_18, "server/tools#output-schema")];
const WITH_OUTPUT_SCHEMA: Rule = Rule {
    section: OUTPUT,
    since: V2025_06_18,
    needs: Needs::BehaviourInCall("gave a result for a tool with an `outputSchema`"),
    ..Rule::ANY
};

pub(crate) static CALL: Rule = Rule {
    id: "tools/call",
    level: Level::Survival,
    section: &[(Revision::OLDEST, "server/tools#calling-tools")],
    summary: "The server keeps running after any call whose arguments fit the tool's schema. This passes only if at least one call succeeded.",
    fix: "Catch what the tool throws and return it with `isError`; narrow the schema if the input is not meant to be valid.",
    ..CALLED
};

static RESULT_SHAPE: Rule = Rule {
    id: "tools/result-shape",
    section: &[(Revision::OLDEST, "server/tools#tool-result")],
    summary: "A call's result has a `content` array, each block of a type that the revision knows.",
    fix: "Correct the member that the finding names; text goes in `{\"type\": \"text\", \"text\": \"…\"}`, and binary data in base64.",
    ..CALLED
};

static STRUCTURED_OUTPUT: Rule = Rule {
    id: "tools/structured-output",
    summary: "A tool with an `outputSchema` returns `structuredContent` that fits it.",
    fix: "Make the result and the schema agree, for empty and optional values too.",
    ..WITH_OUTPUT_SCHEMA
};

static HIDDEN_OUTPUT_ERROR: Rule = Rule {
    id: "tools/hidden-output-error",
    level: Level::Advice,
    summary: "No call ends in an error that says that the tool's own output failed validation.",
    fix: "Make the tool's return value fit its `outputSchema`.",
    ..WITH_OUTPUT_SCHEMA
};

static TEXT_FALLBACK: Rule = Rule {
    id: "tools/text-fallback",
    section: &[(V2025_06_18, "server/tools#structured-content")],
    summary: "A result with `structuredContent` also has a text block, for clients that read only `content`.",
    fix: "Add the same JSON as a text block.",
    since: V2025_06_18,
    needs: Needs::BehaviourInCall("returned `structuredContent`"),
    ..Rule::SHOULD
};

static EXECUTION_ERROR: Rule = Rule {
    id: "tools/execution-error",
    section: &[(Revision::OLDEST, "server/tools#error-handling")],
    summary: "A tool that fails says so in a result with `isError`, which the model can read, and not as an internal error.",
    fix: "Catch the tool's error, and return its message as text with `\"isError\": true`.",
    needs: Needs::BehaviourInCall("reported a tool's failure"),
    ..Rule::SHOULD
};

/// How many values from the edges of its schema a freely callable tool gets. `fuzz` tries more.
const VARIED_CALLS: usize = 4;
const TIME: f64 = 0.4;
const BLOATING: Duration = Duration::from_millis(1500);
/// A tool that takes this part of the timeout gets no generated arguments.
const TOO_SLOW: u32 = 5;

#[derive(Default)]
struct Results;

impl Observer for Results {
    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        input.requests("tools/call").then_some(Claim::reply(&CALL, Priority::Plain))
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(tool) = conn.called(&sent.input) else { return };
        let name = brief(&tool.name);
        shaped::result(&RESULT_SHAPE, sent, reply, conn, verdicts);
        if !reply.is_refusal() {
            reply.final_result().inspect(|result| judge_output(tool, result, verdicts));
            return;
        }
        let said = reply.refusal_text().unwrap_or_default();
        if sent.is_legal()
            && tool.compiled_output().is_some()
            && blames_own_output(said, &sent.input)
        {
            let message = format!("`{name}` rejected its own output: {}", brief(said));
            verdicts.broke(&HIDDEN_OUTPUT_ERROR, message);
        } else if reply.result().is_some() {
            verdicts.held(&EXECUTION_ERROR);
        } else if reply.code() == Some(code::INTERNAL_ERROR)
            && sent.tests(&CALL)
            && !sent.input.is_retry()
            // A call that the client left without an answer did not fail by itself.
            && conn.questions.is_empty()
            // Mending that error mends this too.
            && !is_runtime_error(said)
        {
            let message = format!("`{name}` failed with error -32603: {}", brief(said));
            verdicts.broke(&EXECUTION_ERROR, message);
        }
    }
}

fn judge_output(tool: &Tool, result: &Value, verdicts: &mut Verdicts) {
    let name = || brief(&tool.name);
    let structured = result.get("structuredContent");
    if let Some(schema) = tool.output_schema() {
        verdicts.held(&HIDDEN_OUTPUT_ERROR);
        match structured.map(|value| schema.breach(value)) {
            None => {
                let lack = "has an `outputSchema` and returned no `structuredContent`";
                verdicts.broke(&STRUCTURED_OUTPUT, format!("`{}` {lack}", name()));
            }
            Some(None) => verdicts.held(&STRUCTURED_OUTPUT),
            Some(Some(Breach { pointer, message, .. })) => {
                let at =
                    if pointer.is_empty() { String::new() } else { format!(" at `{pointer}`") };
                let message =
                    format!("the output of `{}` breaks its schema{at}: {message}", name());
                let place = judge::place(&pointer, |step| has_property(schema.source(), step));
                let place = if place.is_empty() { "/".to_owned() } else { place };
                verdicts.broke(&STRUCTURED_OUTPUT, message).place(place);
            }
        }
    }
    if let (Some(structured), Some(blocks)) = (structured, result["content"].as_array())
        && !structured.is_null()
    {
        // Any block will do: the model then has something to read.
        verdicts.require(&TEXT_FALLBACK, !blocks.is_empty(), || {
            format!("`{}` returned `structuredContent` alone", name())
        });
    }
}

/// Whether any part of the schema names this property.
fn has_property(schema: &Value, name: &str) -> bool {
    nodes(schema).any(|part| part["properties"].get(name).is_some())
}

/// Whether an error reads as a validator's verdict on the output, and is no echo of the input.
fn blames_own_output(said: &str, input: &Input) -> bool {
    let said = crate::text::cut(said, 300).to_lowercase();
    let subject = [
        "output validation",
        "output schema",
        "outputschema",
        "structured content",
        "structuredcontent",
    ];
    subject.iter().any(|words| {
        said.contains(words)
            && !input.params["arguments"].to_string().to_lowercase().contains(words)
    })
}

fn call_all(prober: &mut Prober<'_>) {
    let first_calls = prober.first_calls();
    let is_reader =
        |call: &&FirstCall| prober.catalog.tools.get(&call.tool).is_some_and(Tool::is_read_only);
    let is_quick = |call: &&FirstCall| call.is_repeatable() && call.is_swift();
    let reads: Vec<Value> =
        first_calls.iter().filter(is_reader).filter(is_quick).map(FirstCall::params).collect();
    let mut ration = Ration::new(prober, TIME, first_calls.len());
    for first in first_calls.iter().filter(|call| call.ending != CallOutcome::Unfinished) {
        let Some(tool) = prober.catalog.tools.get(&first.tool) else { continue };
        let examples = prober.plan.config.tools.get(&tool.name).map_or(0, |it| it.examples.len());
        ration.turn_to(&tool.name);
        for (index, arguments) in further_arguments(prober, tool, first).into_iter().enumerate() {
            if index >= examples && !ration.allows(prober, false) {
                break;
            }
            let deaths = prober.deaths();
            let answered = prober.case(|session| {
                let began = Instant::now();
                session
                    .complete("tools/call", json!({"name": tool.name, "arguments": arguments}))?;
                // It has probably stored so much that every later call would be slow.
                if session.is_confined() && !tool.is_read_only() && began.elapsed() > BLOATING {
                    session.settle()?;
                    session.stop();
                    return Ok(());
                }
                // An empty store fits any schema, so what a write left behind is read back.
                for read in reads.iter().filter(|_| index == 0 && !tool.is_read_only()) {
                    session.complete("tools/call", read.clone())?;
                }
                Ok(())
            });
            // Another input may meet another crash, while another wait only costs time.
            if answered.is_none() && prober.deaths() == deaths {
                break;
            }
        }
    }
    ration.finish(prober, "varied arguments");
    // A call can leave work behind that fails later, and the run could be over by then.
    let quick: Vec<_> = first_calls.iter().filter(is_quick).filter(|call| !call.asked).collect();
    if !quick.is_empty() && prober.deaths() == 0 {
        let time = prober.time_for(TIME / 2.0);
        prober.case(|session| {
            let began = Instant::now();
            cases::call_each(session, quick.into_iter().take_while(|_| began.elapsed() < time))?;
            session.pause(session.grace())
        });
    }
}

fn further_arguments(prober: &Prober<'_>, tool: &Tool, first: &FirstCall) -> Vec<Value> {
    let examples = prober.plan.config.tools.get(&tool.name).map_or(&[][..], |tool| &tool.examples);
    let mut all: Vec<Value> = examples.iter().cloned().map(Value::Object).collect();
    let is_affordable =
        first.is_swift() || first.elapsed < prober.plan.timeout / TOO_SLOW && !first.progressed;
    if let Some(schema) = tool.input_schema().filter(|_| is_affordable) {
        let mut generator = Generator::new(prober.plan.seed);
        let generator = generator.for_tool(&tool.name);
        all.extend(generator.full(schema));
        // The edge of a duration's range is a long wait.
        let is_full = first.permission == Permission::Unlimited && !prober.has_cleared(&tool.name);
        if is_full && super::slow::duration(schema).is_none() {
            all.extend((0..VARIED_CALLS).filter_map(|_| generator.varied(schema)));
        }
    }
    // A tool that only reads is also asked for what may not exist.
    for (index, arguments) in all.iter_mut().skip(examples.len()).enumerate() {
        if !tool.is_read_only() || first.sequence.steps.len() > 1 && index % 2 == 0 {
            *arguments = first.aim(tool, arguments.take());
        }
    }
    all.retain(|arguments| {
        arguments.is_object() && (*arguments != first.arguments || !tool.is_read_only())
    });
    all.dedup();
    all
}
