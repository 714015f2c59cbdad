//! The list of tools, and the definitions in it.

use crate::rules::prelude::*;
use crate::rules::protocol::lists;
use crate::spec::protocol::ChangeKind;
use crate::spec::schema::SchemaFault;
use crate::spec::shape::Mismatch;

pub(super) static GROUP: Group = Group {
    rules: &[
        &LIST_SHAPE,
        &INPUT_SCHEMA,
        &OUTPUT_SCHEMA,
        &NAME,
        &UNIQUE_NAME,
        &STABLE_ORDER,
        &SAME_LIST,
    ],
    probes: &[Probe::new(
        "the tool list",
        &[&LIST_SHAPE, &INPUT_SCHEMA, &OUTPUT_SCHEMA, &NAME, &UNIQUE_NAME],
        |_| {},
    )],
    observer: Some(observer::<Listing>),
};

const LISTED: Rule = Rule { needs: Needs::Capability("tools"), ..Rule::ANY };
const NAMES: Section =
    &[(Revision::OLDEST, "server/tools#tool"), (V2025_11_25, "server/tools#tool-names")];
const STABLE: Rule = Rule {
    section: &[(Revision::MODERN, "server/tools#capabilities")],
    since: Revision::MODERN,
    ..LISTED
};

pub(crate) static LIST_SHAPE: Rule = Rule {
    id: "tools/list-shape",
    section: &[(Revision::OLDEST, "server/tools#listing-tools")],
    summary: "`tools/list` gives an array of tools, each with a name and members of the right types.",
    fix: "Correct the member that the finding names; leave an optional one out instead of sending `null`.",
    ..LISTED
};

static INPUT_SCHEMA: Rule = Rule {
    id: "tools/input-schema",
    section: &[(Revision::OLDEST, "server/tools#tool")],
    summary: "Each `inputSchema` has `\"type\": \"object\"`, and is valid in its dialect of JSON Schema. Before 2025-11-25 an invalid one is a warning.",
    fix: "Correct the schema; a tool without arguments takes `{\"type\": \"object\"}`.",
    ..LISTED
};

static OUTPUT_SCHEMA: Rule = Rule {
    id: "tools/output-schema",
    section: &[(V2025_06_18, "server/tools#output-schema")],
    summary: "Each `outputSchema` is valid in its dialect and, before 2026-07-28, describes an object. Before 2025-11-25 an invalid one is a warning.",
    fix: "Correct the schema, or leave it out.",
    since: V2025_06_18,
    needs: Needs::Behaviour("listed a tool with an `outputSchema`"),
    ..Rule::ANY
};

static NAME: Rule = Rule {
    id: "tools/name",
    level: Level::Should,
    section: NAMES,
    summary: "A tool's name has 1 to 128 ASCII letters, digits, underscores, hyphens and dots.",
    fix: "Rename the tool, and put the wording for people in `title`.",
    since: V2025_11_25,
    ..LISTED
};

static UNIQUE_NAME: Rule = Rule {
    id: "tools/unique-name",
    level: Level::Should,
    section: NAMES,
    summary: "No two tools have the same name.",
    fix: "Rename or remove one of them.",
    ..LISTED
};

pub(crate) static STABLE_ORDER: Rule = Rule {
    id: "tools/stable-order",
    level: Level::Should,
    summary: "The tools are listed in the same order every time, so that a model's prompt can be cached.",
    fix: "Sort the list, or keep tools in an ordered collection.",
    ..STABLE
};

pub(crate) static SAME_LIST: Rule = Rule {
    id: "tools/same-list",
    summary: "The tools listed do not depend on the connection, or on what it has listed before. With `listChanged` declared this is a warning, since time may change them too.",
    fix: "Build the list from the server's state and the request alone.",
    ..STABLE
};

#[derive(Default)]
struct Listing {
    earlier: lists::EarlierList,
}

impl Observer for Listing {
    fn sent(&mut self, sent: &Arc<Sent>, conn: &Connection) {
        if sent.input.method == "tools/call" {
            self.earlier.forget();
        } else if sent.input.method == TOOLS.method {
            self.earlier.learn(conn.catalog.tools.iter().map(|tool| tool.name.as_str()));
        }
    }

    fn notified(&mut self, call: &Call<'_>, _: &Connection, _: &mut Verdicts) {
        if ChangeKind::announced_by(call.method).is_some_and(|change| *change.list == TOOLS) {
            self.earlier.forget();
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if sent.input.method != TOOLS.method {
            return;
        }
        let Some(result) = reply.result() else { return };
        let Some(mismatches) = shaped::of_result(sent, reply, conn) else { return };
        let tools = TOOLS.entries(result);
        let misshapen = judge_shapes(tools, &mismatches, verdicts);
        let names: Vec<&str> = tools.iter().filter_map(|tool| tool["name"].as_str()).collect();
        let mut seen = HashSet::new();
        for name in &names {
            verdicts.about(judge::subject(&TOOLS, name), |verdicts| {
                verdicts.require(&UNIQUE_NAME, seen.insert(name), || {
                    format!("two tools are called `{}`", brief(name))
                });
                verdicts.require(&NAME, is_good_name(name), || {
                    format!("a tool is called `{}`", brief(name))
                });
                let Some(tool) = conn.catalog.tools.get(name) else { return };
                for (rule, member, compiled) in [
                    (&INPUT_SCHEMA, "inputSchema", tool.compiled_input()),
                    (&OUTPUT_SCHEMA, "outputSchema", tool.compiled_output()),
                ] {
                    if !misshapen.contains(&(name, member)) {
                        let schema = format!("the `{member}` of `{}`", brief(name));
                        judge_schema(rule, &schema, compiled, conn.revision, verdicts);
                    }
                }
            });
        }
        // A server may hide the tools that a client's capabilities would not let it use.
        let is_usual_client =
            sent.input.meta()[meta::CLIENT_CAPABILITIES].get("elicitation").is_some();
        let is_whole =
            sent.input.params.get("cursor").is_none() && !result["nextCursor"].is_string();
        let now = names.iter().map(|name| (*name).to_owned()).collect();
        if is_whole
            && is_usual_client
            && seen.len() == names.len()
            && self.earlier.judge(&SAME_LIST, &TOOLS, &now, conn, verdicts)
        {
            let is_in_order = self.earlier.names.as_ref().is_some_and(|earlier| *earlier == names);
            verdicts.require(&STABLE_ORDER, is_in_order, || {
                "two listings have the tools in different orders".to_owned()
            });
        }
    }
}

/// Gives each mismatch to the rule for its member. Returns the tools and schema members concerned.
fn judge_shapes<'a>(
    tools: &'a [Value],
    mismatches: &'a [Mismatch],
    verdicts: &mut Verdicts,
) -> HashSet<(&'a str, &'static str)> {
    let mut misshapen = HashSet::new();
    shaped::held_of_each(&LIST_SHAPE, &TOOLS, tools, verdicts);
    for (mismatch, owner) in shaped::with_owners(&TOOLS, tools, mismatches) {
        let Some(shaped::Owner { name, subject, within }) = owner else {
            let alone = std::slice::from_ref(mismatch);
            shaped::judge(&LIST_SHAPE, "the result of `tools/list`", alone, verdicts);
            continue;
        };
        let (rule, member) = match within.split('/').nth(1) {
            Some("inputSchema") => (&INPUT_SCHEMA, "inputSchema"),
            Some("outputSchema") => (&OUTPUT_SCHEMA, "outputSchema"),
            _ => (&LIST_SHAPE, ""),
        };
        misshapen.insert((name, member));
        let mismatch = Mismatch { pointer: within.to_owned(), ..mismatch.clone() };
        verdicts.about(subject, |verdicts| {
            shaped::judge(rule, &format!("the tool `{}`", brief(name)), &[mismatch], verdicts);
        });
    }
    misshapen
}

fn judge_schema(
    rule: &'static Rule,
    subject: &str,
    compiled: Option<&Result<Schema, SchemaFault>>,
    revision: Revision,
    verdicts: &mut Verdicts,
) {
    match compiled {
        Some(Ok(_)) => verdicts.held(rule),
        Some(Err(SchemaFault::Invalid(why))) => {
            // The earlier revisions name no dialect, and ask only for the shape of the top level.
            verdicts
                .broke(rule, format!("{subject} is invalid: {why}"))
                .fails_if(revision >= V2025_11_25);
        }
        Some(Err(SchemaFault::Unjudgeable(why))) => {
            let message =
                format!("{subject} cannot be applied, and clients may refuse it too: {why}");
            verdicts.warn(rule, message);
        }
        None => {}
    }
}

fn is_good_name(name: &str) -> bool {
    (1..=128).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
}
