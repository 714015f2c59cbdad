//! Calls with an unknown name, or with arguments that are wrong or left out.

use crate::judge::Concern;
use crate::probe::CallOutcome;
use crate::rules::prelude::*;
use crate::spec::schema::{Breach, BreachKind};
use crate::text::refusal::is_validation;

pub(super) static GROUP: Group = Group::probed::<Arguments>(&[
    Probe::new("unknown tools", &[&UNKNOWN_TOOL], unknown_tools),
    Probe::new("invalid arguments", &[&INVALID_ARGUMENTS], invalid_arguments).doing(Work::Tools),
    Probe::new(
        "omitted arguments",
        &[&OMITTED_ARGUMENTS, &UNDECLARED_ARGUMENTS],
        omitted_arguments,
    ),
]);

pub(super) static UNKNOWN_TOOL: Rule = Rule {
    id: "tools/unknown-tool",
    section: &[(Revision::OLDEST, "server/tools#error-handling")],
    summary: "A call to a tool that does not exist gets a JSON-RPC error, and not a result.",
    fix: "Look the name up among the server's own tools, and answer with error -32602 if it is not there.",
    needs: Needs::Capability("tools"),
    ..Rule::SHOULD
};

static INVALID_ARGUMENTS: Rule = Rule {
    id: "tools/invalid-arguments",
    section: &[(Revision::OLDEST, "server/tools#security-considerations")],
    summary: "Arguments that break the tool's schema are refused, and the server keeps running. Accepting them is only a warning, since they may have been coerced.",
    fix: "Validate arguments against `inputSchema` before the tool runs, and return what is wrong with `isError`.",
    needs: Needs::Call,
    ..Rule::ANY
};

static OMITTED_ARGUMENTS: Rule = Rule {
    id: "tools/omitted-arguments",
    section: &[(Revision::OLDEST, "server/tools#calling-tools")],
    summary: "A tool that works with `{}` also works when `arguments` is left out, as some clients do.",
    fix: "Treat missing `arguments` as an empty object.",
    needs: Needs::BehaviourInCall("served a call with empty arguments"),
    ..Rule::ADVICE
};

static UNDECLARED_ARGUMENTS: Rule = Rule {
    id: "tools/undeclared-arguments",
    section: &[(Revision::OLDEST, "server/tools#tool")],
    summary: "A tool whose schema lists no arguments does not require any. Otherwise no model can call it.",
    fix: "List the arguments under `properties` at the top of `inputSchema`; some converters drop a union there.",
    needs: Needs::BehaviourInCall("served a tool without arguments"),
    ..Rule::ADVICE
};

/// Tools that may reach a paid service get this many invalid calls.
const FEW: usize = 1;
const TIME: f64 = 0.2;

#[derive(Default)]
struct Arguments {
    /// The tools that have accepted a valid call, and those that have accepted `{}`.
    worked: HashSet<String>,
    worked_with_none: HashSet<String>,
    /// Those that have answered a valid call with -32603, which is for `tools/execution-error`.
    fails_internally: HashSet<String>,
    /// The serial of the latest request that was in flight when the server asked something.
    latest_asking: Option<u64>,
}

impl Observer for Arguments {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let name = input.name().filter(|_| input.requests("tools/call"))?;
        let Some(tool) = conn.catalog.tools.get(name) else {
            let expects =
                if name.contains(MADE_UP) { Expects::Observation } else { Expects::Reply };
            // A server may have tools that it does not list, but none with these names.
            let is_unknown = name.contains(MADE_UP) || name == "constructor";
            return is_unknown.then_some(Claim::new(&UNKNOWN_TOOL, Priority::Wrong, expects));
        };
        if breach(tool, input).is_some() {
            let claim = Claim::observation(&INVALID_ARGUMENTS, Priority::Wrong);
            return Some(claim.about(Concern::BadArguments));
        }
        let omitted = input.params.get("arguments").is_none();
        omitted.then_some(
            Claim::observation(&OMITTED_ARGUMENTS, Priority::Unusual)
                .odd_in(Oddity::Param("arguments")),
        )
    }

    fn requested(&mut self, _: &Call<'_>, conn: &Connection, _: &mut Verdicts) {
        let latest = conn.ledger.in_flight().next_back().map(|sent| sent.serial);
        self.latest_asking = self.latest_asking.max(latest);
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(name) = sent.input.tool() else {
            return;
        };
        if sent.tests(&UNKNOWN_TOOL) {
            return judge_unknown(sent, reply, verdicts);
        }
        let tool = conn.catalog.tools.get(name).filter(|_| !sent.input.is_retry());
        let Some(tool) = tool else { return };
        let is_empty = sent.input.params["arguments"].as_object().is_some_and(Map::is_empty);
        if sent.tests(&INVALID_ARGUMENTS) {
            self.judge_invalid(tool, sent, reply, verdicts);
        } else if sent.tests(&OMITTED_ARGUMENTS) && self.worked_with_none.contains(name) {
            // The refusal may be down to the answer that the call got.
            if reply.is_refusal() && Some(sent.serial) <= self.latest_asking {
                return;
            }
            verdicts.require(&OMITTED_ARGUMENTS, !reply.is_refusal(), || {
                let (name, got) = (brief(name), reply.outline());
                format!("`{name}` works with `{{}}`, and without `arguments` got {got}")
            });
        } else if sent.is_legal() && !reply.is_refusal() && !self.worked_with_none.contains(name) {
            self.worked.insert(name.to_owned());
            self.worked_with_none.extend(is_empty.then(|| name.to_owned()));
        }
        if sent.is_legal() && reply.code() == Some(code::INTERNAL_ERROR) {
            self.fails_internally.insert(name.to_owned());
        }
        if sent.is_legal() && is_empty && names_no_argument(tool) {
            judge_undeclared(name, reply, verdicts);
        }
    }
}

impl Arguments {
    fn judge_invalid(&self, tool: &Tool, sent: &Sent, reply: &Message, verdicts: &mut Verdicts) {
        let Some(breach) =
            breach(tool, &sent.input).filter(|breach| breach.kind != BreachKind::Tolerable)
        else {
            return;
        };
        let name = brief(&tool.name);
        let fault = match reply.code() {
            // Unless it speaks of the arguments, it may be what any call gets.
            Some(code::INTERNAL_ERROR)
                if self.fails_internally.contains(&tool.name)
                    && !is_validation(reply.refusal_text().unwrap_or_default()) =>
            {
                return;
            }
            Some(code::INTERNAL_ERROR) => {
                format!("`{name}` answered invalid arguments with error -32603")
            }
            // A refusal in words alone is for `tools/failure-as-success`.
            _ if !reply.is_refusal() && reply.tool_refusal().is_some() => return,
            // A question may come before the arguments are looked at.
            _ if reply.final_result().is_some() && !reply.is_refusal() => {
                format!("`{name}` accepted arguments that break its schema: {}", breach.message)
            }
            _ if reply.is_refusal() && self.worked.contains(&tool.name) => {
                return verdicts.held(&INVALID_ARGUMENTS);
            }
            _ => return,
        };
        verdicts
            .warn(&INVALID_ARGUMENTS, fault)
            .expected("a result with `isError`, or error -32602");
    }
}

fn judge_unknown(sent: &Sent, reply: &Message, verdicts: &mut Verdicts) {
    if reply.result().is_none() {
        return verdicts.held(&UNKNOWN_TOOL);
    }
    let name = brief(sent.input.name().unwrap_or_default());
    let message = format!("a call to the unknown tool `{name}` got {}", reply.outline());
    verdicts.broke(&UNKNOWN_TOOL, message).expected("error -32602");
}

fn judge_undeclared(name: &str, reply: &Message, verdicts: &mut Verdicts) {
    let said = reply.refusal_text().unwrap_or_default();
    let lower = said.to_lowercase();
    let is_about_arguments = [
        "invalid argument",
        "input validation",
        "validation error",
        "missing required",
        "required argument",
    ]
    .iter()
    .any(|words| lower.contains(words) && !lower.contains("output"));
    if !reply.is_refusal() {
        verdicts.held(&UNDECLARED_ARGUMENTS);
    } else if is_about_arguments {
        let (name, said) = (brief(name), brief(said));
        let message =
            format!("`{name}` lists no argument in its schema, and refused `{{}}`: {said}");
        verdicts.broke(&UNDECLARED_ARGUMENTS, message);
    }
}

fn names_no_argument(tool: &Tool) -> bool {
    let Some(schema) = tool.definition["inputSchema"].as_object() else { return false };
    let describes =
        |keyword: &str| ["anyOf", "oneOf", "allOf", "$ref", "patternProperties"].contains(&keyword);
    let properties = schema.get("properties").and_then(Value::as_object);
    properties.is_none_or(Map::is_empty) && !schema.keys().any(|keyword| describes(keyword))
}

fn breach(tool: &Tool, input: &Input) -> Option<Breach> {
    let none = json!({});
    tool.input_schema()?.breach(input.params.get("arguments").unwrap_or(&none))
}

fn unknown_tools(prober: &mut Prober<'_>) {
    // The second is found by accident in a plain JavaScript object.
    let names = [MADE_UP, "constructor"]
        .into_iter()
        .filter(|name| prober.catalog.tools.get(name).is_none());
    for name in names.filter(|_| prober.catalog.declares("tools")) {
        cases::request(prober, "tools/call", json!({"name": name, "arguments": {}}));
    }
}

fn invalid_arguments(prober: &mut Prober<'_>) {
    let first_calls = prober.first_calls();
    let mut ration = Ration::new(prober, TIME, first_calls.len());
    for first in first_calls.iter().filter(|first| first.ending != CallOutcome::Unfinished) {
        ration.turn_to(&first.tool);
        let Some(schema) = prober.catalog.tools.get(&first.tool).and_then(Tool::input_schema)
        else {
            continue;
        };
        let mut generator = Generator::new(prober.plan.seed);
        let generator = generator.for_tool(&first.tool);
        let mut invalid = generator.invalid(schema, &first.arguments);
        if invalid.is_empty() {
            // Only optional properties are there to get wrong.
            invalid =
                generator.full(schema).map_or(Vec::new(), |full| generator.invalid(schema, &full));
        }
        if let Some(tool) = prober.catalog.tools.get(&first.tool) {
            invalid.retain(|arguments| first.is_as_safe(tool, arguments));
        }
        let is_full = first.permission == Permission::Unlimited && !prober.has_cleared(&first.tool);
        let count = if is_full { invalid.len() } else { FEW };
        for (index, arguments) in
            invalid.into_iter().filter(Value::is_object).take(count).enumerate()
        {
            if !ration.allows(prober, index == 0) {
                break;
            }
            // One refusal beside an acceptance is enough to pass the rule.
            let bracketed = index == 0
                && first.ending == CallOutcome::Worked
                && !prober.has_held(&INVALID_ARGUMENTS);
            let answered = prober.case(|session| {
                if bracketed || first.has_failed_internally {
                    session.complete("tools/call", first.params())?;
                }
                session.request("tools/call", json!({"name": first.tool, "arguments": arguments}))
            });
            if answered.is_none() {
                break;
            }
        }
    }
    ration.finish(prober, "invalid arguments");
}

fn omitted_arguments(prober: &mut Prober<'_>) {
    let takes_none = prober.first_calls().iter().filter(|first| {
        first.is_repeatable() && first.ending == CallOutcome::Worked && first.arguments == json!({})
    });
    let backlog = Backlog::of_calls(prober, "tools to call without arguments", takes_none);
    cases::for_each(prober, backlog, |session, first| {
        session.complete("tools/call", first.params())?;
        session.complete("tools/call", json!({"name": first.tool}))
    });
}
