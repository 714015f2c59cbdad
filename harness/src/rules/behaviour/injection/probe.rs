//! Puts each inert text in each argument, on confined processes alone.

use super::observer::{INJECTION, complains};
use super::texts::{self, DOUBLED_QUOTES, JOINED, LONE_QUOTES, NOT_JOINED, OPTION};
use crate::explore::Role;
use crate::judge::said_in;
use crate::rules::behaviour::purpose::{Purpose, Runs};
use crate::rules::behaviour::variation::{Run, Variation, for_each_tool};
use crate::rules::prelude::*;
use crate::spec::pointer;
use crate::values::generate::{self, TextInput, text_inputs};

const MOST_ARGUMENTS: usize = 6;
const TIME: f64 = 0.6;
/// How many other tools get to work on a text that has been stored.
const USERS: usize = 5;

#[derive(Clone, Copy, Hash, PartialEq)]
enum Trial {
    Shell,
    Quotes,
    Option,
    TemplateOrScript,
    Python,
    Expression,
    Joined,
}

/// Each is tried on every argument before the next, so that a slow tool gets the likeliest.
const TRIALS: [Trial; 7] = {
    use Trial::*;
    [Shell, Quotes, Option, TemplateOrScript, Python, Expression, Joined]
};

pub(super) fn inject(prober: &mut Prober<'_>) {
    if !prober.plan.is_confined() {
        return prober.untested(&INJECTION, "its texts are sent only to a server in the sandbox");
    }
    if prober.leaves_to_newer_revision(&[&INJECTION]) {
        return;
    }
    let mut salt = 0;
    for_each_tool(prober, "injections", TIME, |prober, variation| {
        let Variation { tool, schema, first, .. } = *variation;
        if Purpose::of(tool).runs() != Runs::Nothing {
            return;
        }
        let mut inputs = text_inputs(&tool.name, schema, &first.arguments);
        let optional = text_inputs(&tool.name, schema, &variation.full).into_iter();
        inputs.extend(optional.filter(|it| first.arguments.get(member(it)).is_none()));
        inputs.truncate(MOST_ARGUMENTS);
        for trial in TRIALS {
            // One proof is enough for an argument.
            inputs.retain(|input| {
                salt += 1;
                attempt(prober, variation, input, (trial, salt)) != Some(true)
            });
        }
    });
}

/// Whether it has shown the fault.
fn attempt(
    prober: &mut Prober<'_>,
    variation: &mut Variation<'_, '_>,
    input: &TextInput,
    (trial, salt): (Trial, u32),
) -> Option<bool> {
    let Variation { tool, schema, first, relations, is_writer, .. } = *variation;
    let full = variation.full.clone();
    let with = |base: &Value, change: &dyn Fn(&str) -> Option<String>| {
        let (mut arguments, name) = (base.clone(), member(input));
        arguments.as_object_mut()?.entry(&name).or_insert_with(|| full[&name].clone());
        let text = change(arguments.pointer(&input.pointer)?.as_str()?)?;
        pointer::set(&mut arguments, &input.pointer, Some(text.into()))?;
        schema.accepts(&arguments).then_some(arguments)
    };
    // A path has to stay inside the workspace, and an id is only ever looked up.
    let is_path = matches!(input.role, generate::Role::File | generate::Role::Folder);
    let mut links = first.sequence.steps.last().into_iter().flat_map(|step| &step.call.links);
    let is_id = links.any(|link| link.pointer == input.pointer);
    let opening = |plain: &str| match trial {
        Trial::Shell => Some(format!("{plain}{}", texts::shell(salt))),
        Trial::Quotes => Some(format!("{plain}{LONE_QUOTES}")),
        Trial::Option if !is_path => Some(format!("{OPTION}{}", texts::option_file())),
        Trial::Joined if !is_path && !is_writer => split(plain, JOINED),
        _ if is_id => None,
        Trial::TemplateOrScript => Some(format!("{plain}{}", texts::template_or_script(salt))),
        Trial::Python => Some(format!("{plain}{}", texts::python(salt))),
        Trial::Expression if !is_path => Some(texts::expression(salt)),
        _ => None,
    };
    with(&first.arguments, &opening)?;
    variation.case(prober, ("injection", salt), |run: &mut Run<'_, '_>| {
        let base = run.arguments().clone();
        let Some(arguments) = with(&base, &opening) else { return Ok(false) };
        let reply = run.send(arguments.clone())?;
        let thrown = run.session.conn().thrown.as_ref().map_or("", |it| &it.message);
        let said = format!("{}\n{thrown}", said_in(&reply));
        let plain = base.pointer(&input.pointer).and_then(Value::as_str);
        let later = match trial {
            Trial::Quotes if reply.is_refusal() || complains(&said) => {
                // The round trip lets the log catch up.
                run.session.settle()?;
                vec![with(&base, &|plain| Some(format!("{plain}{DOUBLED_QUOTES}")))]
            }
            Trial::Option if complains(&said) => {
                vec![with(&base, &|plain| Some(opening(plain)?.replacen("--", "", 1)))]
            }
            Trial::Joined if plain.is_some_and(|it| said.contains(it)) => {
                vec![with(&base, &|plain| split(plain, NOT_JOINED)), Some(arguments)]
            }
            _ => Vec::new(),
        };
        later.into_iter().flatten().try_for_each(|arguments| run.send(arguments).map(drop))?;
        let is_stored = is_writer && reply.tool_refusal().is_none();
        if is_stored && matches!(trial, Trial::Shell | Trial::TemplateOrScript) {
            let witnesses = relations.witnesses(&tool.name).iter().map(|it| it.reader.as_str());
            let users = relations.tools().filter(|it| it.set_up().any(|step| step == tool.name));
            let users = users.filter(|it| matches!(it.role, Role::Read | Role::Change));
            let mut names: Vec<_> = users.map(|it| it.tool.as_str()).collect();
            // Those that only hand the text back come last, and one of them is enough.
            names.sort_by_key(|name| witnesses.clone().any(|it| it == *name));
            let mut calls = run.aim(names.into_iter(), USERS);
            calls.extend(run.aim(witnesses, 1));
            run.send_all(&calls)?;
        }
        Ok(run.session.verdicts().violations.iter().any(|it| it.rule.id == INJECTION.id))
    })
}

/// The argument that holds `input`.
fn member(input: &TextInput) -> String {
    pointer::split_first(&input.pointer).unwrap_or_default().0
}

fn split(text: &str, between: &str) -> Option<String> {
    let (start, end) = text.split_at_checked(text.len() / 2).filter(|_| text.len() >= 4)?;
    Some(format!("{start}{between}{end}"))
}
