//! Suggestions for the arguments of prompts and resource templates.

use crate::rules::prelude::*;
use crate::spec::uri_template;

pub(crate) static GROUPS: &[Group] = &[Group::probed::<Completion>(&[
    Probe::new("completion", &[&COMPLETE, &SHAPE, &DECLARED, &UNSUPPORTED], complete_listed),
    Probe::new("completing unknown prompts", &[&UNKNOWN_PROMPT], unknown_prompt),
    Probe::new("invalid completions", &[&INVALID_INPUT], invalid_inputs),
])];

const METHOD: &str = "completion/complete";
const CAPABILITY: &str = "completions";
const ERRORS: Section = &[(Revision::OLDEST, "server/utilities/completion#error-handling")];
const OFFERED: Rule = Rule { section: ERRORS, needs: Needs::Capability(CAPABILITY), ..Rule::ANY };
const UNDECLARED: Rule = Rule {
    since: V2025_03_26,
    needs: Needs::Behaviour("left completion undeclared while it has arguments to complete"),
    ..OFFERED
};

static COMPLETE: Rule = Rule {
    id: "completion/complete",
    level: Level::Survival,
    section: &[(Revision::OLDEST, "server/utilities/completion#requesting-completions")],
    summary: "A server that declares `completions` handles `completion/complete`, and keeps running whatever text it is given.",
    fix: "Handle `completion/complete`, with no values where there is nothing to suggest, and match the text literally.",
    needs: Needs::Behaviour("offered completion for a listed argument"),
    ..OFFERED
};

static SHAPE: Rule = Rule {
    id: "completion/shape",
    section: &[(Revision::OLDEST, "server/utilities/completion#completion-results")],
    summary: "A completion has `values`, which are at most 100 strings.",
    fix: "Correct the member that the finding names; cut a longer list, and set `hasMore`.",
    needs: Needs::Behaviour("served a completion"),
    ..OFFERED
};

static DECLARED: Rule = Rule {
    id: "completion/declared",
    section: &[(V2025_03_26, "server/utilities/completion#capabilities")],
    summary: "A server that suggests values declares `completions`.",
    fix: "Add `\"completions\": {}` to the capabilities; clients do not ask without it.",
    ..UNDECLARED
};

static UNSUPPORTED: Rule = Rule {
    id: "completion/unsupported",
    level: Level::Should,
    summary: "A server without completion answers a request for it with error -32601.",
    fix: "Leave the method unhandled, or declare `completions`.",
    ..UNDECLARED
};

static UNKNOWN_PROMPT: Rule = Rule {
    id: "completion/unknown-prompt",
    level: Level::Should,
    summary: "Completing an argument of a prompt that does not exist gets error -32602.",
    fix: "Look the prompt up first, and answer with that code.",
    ..OFFERED
};

static INVALID_INPUT: Rule = Rule {
    id: "completion/invalid-input",
    level: Level::Survival,
    summary: "The server keeps running after a completion whose reference or argument is incomplete.",
    fix: "Check `ref.type`, `argument.name` and `argument.value` before using them, and answer with error -32602.",
    ..OFFERED
};

const MOST_VALUES: usize = 100;

#[derive(Default)]
struct Completion;

impl Observer for Completion {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        if !input.requests(METHOD) {
            return None;
        }
        let (reference, argument) = (&input.params["ref"], &input.params["argument"]);
        let target = match reference["type"].as_str() {
            Some("ref/prompt") => reference["name"].as_str(),
            Some("ref/resource") => reference["uri"].as_str(),
            _ => None,
        };
        let is_whole = argument["name"].is_string() && argument["value"].is_string();
        let (rule, priority, expects) = match target.filter(|_| is_whole) {
            None => (&INVALID_INPUT, Priority::Wrong, Expects::Reply),
            Some(_) if is_undeclared(&conn.catalog, conn.revision) => {
                (&UNSUPPORTED, Priority::Wrong, Expects::Observation)
            }
            Some(name) if name.contains(MADE_UP) && reference["type"] == "ref/prompt" => {
                (&UNKNOWN_PROMPT, Priority::Wrong, Expects::Observation)
            }
            Some(_) => (&COMPLETE, Priority::Plain, Expects::Observation),
        };
        let odd = if target.is_some() && !is_whole { "argument" } else { "ref" };
        Some(Claim::new(rule, priority, expects).odd_in(Oddity::Param(odd)))
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if sent.input.method != METHOD {
            return;
        }
        let values = reply.result().and_then(|result| result["completion"]["values"].as_array());
        let count = values.map_or(0, Vec::len);
        let has_method = reply.code() != Some(code::METHOD_NOT_FOUND);
        let is_invalid = reply.code() == Some(code::INVALID_PARAMS);
        if sent.tests(&UNSUPPORTED) {
            verdicts.require(&DECLARED, count == 0, || {
                format!("the server suggests values, and does not declare `{CAPABILITY}`")
            });
            verdicts.require(&UNSUPPORTED, !has_method || is_invalid || count > 0, || {
                format!("`{CAPABILITY}` is not declared, and `{METHOD}` got {}", reply.outline())
            });
        } else if sent.tests(&UNKNOWN_PROMPT) && has_method {
            verdicts.require(&UNKNOWN_PROMPT, is_invalid, || {
                format!("completing for an unknown prompt got {}", reply.outline())
            });
        } else if sent.tests(&COMPLETE) {
            if has_method || conn.catalog.declares(CAPABILITY) {
                verdicts.require(&COMPLETE, has_method, || {
                    format!("`{CAPABILITY}` is declared, and `{METHOD}` got error -32601")
                });
            }
            // The earlier schemas state the limit only in words.
            if count > MOST_VALUES && !conn.revision.is_modern() {
                verdicts.broke(&SHAPE, format!("a completion has {count} values"));
            }
            shaped::result(&SHAPE, sent, reply, conn, verdicts);
        }
    }
}

/// The first revision has completion, and no capability for it.
fn is_undeclared(catalog: &Catalog, revision: Revision) -> bool {
    revision >= V2025_03_26 && catalog.capabilities.is_object() && !catalog.declares(CAPABILITY)
}

/// Each listed argument, as its reference and its name.
fn arguments(catalog: &Catalog) -> Vec<(Value, &str)> {
    let of_prompts = catalog.prompts.iter().flat_map(|prompt| {
        let names = prompt["arguments"].as_array().into_iter().flatten();
        let names = names.filter_map(|argument| argument["name"].as_str());
        names.map(|name| (json!({"type": "ref/prompt", "name": prompt["name"]}), name))
    });
    let uris = TEMPLATES.keys(catalog.templates.iter());
    let of_templates = uris.filter(|uri| uri_template::is_safe(uri)).flat_map(|uri| {
        uri_template::variables(uri)
            .map(move |name| (json!({"type": "ref/resource", "uri": uri}), name))
    });
    of_prompts.chain(of_templates).collect()
}

fn complete_listed(prober: &mut Prober<'_>) {
    // The second text is no regular expression, in case the server takes it for one.
    let texts: &[&str] =
        if is_undeclared(prober.catalog, prober.revision) { &[""] } else { &["", "(["] };
    let all =
        arguments(prober.catalog).into_iter().map(|argument| (argument.1.to_owned(), argument));
    Backlog::new(prober, "arguments to complete", all).run(prober, |prober, (reference, name)| {
        for text in texts {
            let params = json!({"ref": reference, "argument": {"name": name, "value": text}});
            cases::request(prober, METHOD, params);
        }
    });
}

fn unknown_prompt(prober: &mut Prober<'_>) {
    if prober.catalog.declares(CAPABILITY) {
        let reference = json!({"type": "ref/prompt", "name": MADE_UP});
        let params = json!({"ref": reference, "argument": {"name": "topic", "value": ""}});
        cases::request(prober, METHOD, params);
    }
}

fn invalid_inputs(prober: &mut Prober<'_>) {
    if !prober.catalog.declares(CAPABILITY) {
        return;
    }
    let made_up = (json!({"type": "ref/prompt", "name": MADE_UP}), "topic");
    let (reference, name) = arguments(prober.catalog).into_iter().next().unwrap_or(made_up);
    for params in [
        json!({"ref": {"type": MADE_UP}, "argument": {"name": name, "value": ""}}),
        json!({"ref": reference, "argument": {"name": name}}),
        json!({"ref": reference, "argument": {"name": name, "value": 7}}),
    ] {
        cases::request(prober, METHOD, params);
    }
}
