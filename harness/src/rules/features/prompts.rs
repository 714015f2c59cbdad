//! Prompts: their list, and getting them.

use crate::rules::prelude::*;

pub(crate) static GROUPS: &[Group] = &[Group::probed::<Prompts>(&[
    Probe::new("the prompt list", &[&LIST_SHAPE], |_| {}),
    Probe::new("getting prompts", &[&GET, &GET_SHAPE], get_listed),
    Probe::new("unknown prompts", &[&UNKNOWN_PROMPT], get_unknown),
    Probe::new("missing prompt arguments", &[&MISSING_ARGUMENT], get_without_arguments),
])];

const GETTING: Section = &[(Revision::OLDEST, "server/prompts#getting-a-prompt")];
const ERRORS: Section = &[(Revision::OLDEST, "server/prompts#error-handling")];

static LIST_SHAPE: Rule = Rule {
    id: "prompts/list-shape",
    section: &[(Revision::OLDEST, "server/prompts#listing-prompts")],
    summary: "`prompts/list` gives an array of prompts, each with a name and well-formed arguments.",
    fix: "Correct the member that the finding names; leave an optional one out instead of sending `null`.",
    needs: Needs::Capability("prompts"),
    ..Rule::ANY
};

static GET: Rule = Rule {
    id: "prompts/get",
    section: GETTING,
    summary: "A listed prompt without arguments can be fetched, and the server keeps running whatever text the arguments of the others hold.",
    fix: "Handle `prompts/get` for each listed name, and catch what the handler throws.",
    needs: Needs::Behaviour("listed a prompt"),
    ..Rule::SURVIVAL
};

static GET_SHAPE: Rule = Rule {
    id: "prompts/get-shape",
    section: GETTING,
    summary: "A prompt has `messages`, each with the role `user` or `assistant` and one content block.",
    fix: "Correct the member that the finding names; there is no `system` role, and `content` is an object.",
    needs: Needs::Behaviour("served a prompt"),
    ..Rule::ANY
};

static UNKNOWN_PROMPT: Rule = Rule {
    id: "prompts/unknown-prompt",
    section: ERRORS,
    summary: "Getting a prompt that does not exist gets error -32602.",
    fix: "Look the name up first, and answer with that code.",
    needs: Needs::Capability("prompts"),
    ..Rule::SHOULD
};

static MISSING_ARGUMENT: Rule = Rule {
    id: "prompts/missing-argument",
    section: ERRORS,
    summary: "Getting a prompt without a required argument gets error -32602.",
    fix: "Check required arguments before building the prompt, and answer with that code.",
    needs: Needs::Behaviour("listed a prompt with a required argument"),
    ..Rule::SHOULD
};

#[derive(Default)]
struct Prompts;

impl Observer for Prompts {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let name = input.name().filter(|_| input.requests("prompts/get"))?;
        let refused = |rule| Claim::error(rule, Priority::Wrong, &[code::INVALID_PARAMS]);
        match conn.catalog.prompts.get(name) {
            None if !name.contains(MADE_UP) => None,
            // With no prompts, a server need not have the method.
            None if conn.catalog.prompts.is_empty() => {
                let codes = &[code::INVALID_PARAMS, code::METHOD_NOT_FOUND];
                Some(Claim::error(&UNKNOWN_PROMPT, Priority::Wrong, codes))
            }
            None => Some(refused(&UNKNOWN_PROMPT)),
            Some(prompt)
                if required(prompt).any(|name| input.params["arguments"].get(name).is_none()) =>
            {
                Some(refused(&MISSING_ARGUMENT).described("without a required argument"))
            }
            Some(prompt) => {
                let is_given_none = input.params["arguments"].as_object().is_none_or(Map::is_empty);
                let is_bare =
                    arguments(prompt).next().is_none() && is_given_none && !input.is_retry();
                let expects = if is_bare { Expects::Result } else { Expects::Reply };
                Some(Claim::new(&GET, Priority::Plain, expects))
            }
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        match sent.input.method.as_str() {
            "prompts/list" => shaped::result(&LIST_SHAPE, sent, reply, conn, verdicts),
            "prompts/get" => shaped::result(&GET_SHAPE, sent, reply, conn, verdicts),
            _ => {}
        }
    }
}

/// The params that get `prompt`, with a plausible value for each required argument.
pub(crate) fn params(prompt: &Value, seed: u64) -> Value {
    let described = |argument: &Value| {
        let property = json!({"type": "string", "description": argument["description"].as_str().unwrap_or_default()});
        Some((argument["name"].as_str()?.to_owned(), property))
    };
    let properties: Map<_, _> = arguments(prompt).filter_map(described).collect();
    let schema = json!({"type": "object", "properties": properties, "required": required(prompt).collect::<Vec<_>>()});
    let schema = Schema::compile(&schema, Revision::MODERN).ok();
    let values = schema.and_then(|schema| Generator::new(seed).minimal(&schema));
    json!({"name": prompt["name"], "arguments": values.unwrap_or(json!({}))})
}

fn arguments(prompt: &Value) -> impl Iterator<Item = &Value> {
    prompt["arguments"].as_array().into_iter().flatten()
}

fn required(prompt: &Value) -> impl Iterator<Item = &str> {
    arguments(prompt)
        .filter(|argument| argument["required"] == true)
        .filter_map(|argument| argument["name"].as_str())
}

fn get_listed(prober: &mut Prober<'_>) {
    let backlog = Backlog::new(prober, "prompts to get", prober.catalog.prompts.iter().map(named));
    let seed = prober.plan.seed;
    cases::for_each(prober, backlog, |session, it| {
        session.complete("prompts/get", params(it, seed))
    });
}

fn named(prompt: &Value) -> (String, &Value) {
    (prompt["name"].as_str().unwrap_or_default().to_owned(), prompt)
}

fn get_unknown(prober: &mut Prober<'_>) {
    if prober.catalog.declares("prompts") {
        cases::request(prober, "prompts/get", json!({"name": MADE_UP}));
    }
}

fn get_without_arguments(prober: &mut Prober<'_>) {
    let demanding =
        prober.catalog.prompts.iter().filter(|prompt| required(prompt).next().is_some());
    let bare = demanding.map(|prompt| json!({"name": prompt["name"], "arguments": {}}));
    let backlog = Backlog::of_params(prober, "prompts to get without their arguments", bare);
    cases::for_each(prober, backlog, |session, params| session.request("prompts/get", params));
}
