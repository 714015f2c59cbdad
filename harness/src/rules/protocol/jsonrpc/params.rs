//! Requests and notifications whose params do not fit their method.

use super::sections::ERROR_CODES;
use crate::explore::{Anatomy, Role};
use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group::probed::<Params>(&[
    Probe::new("invalid params", &[&INVALID_PARAMS], requests),
    Probe::new("invalid notifications", &[&INVALID_NOTIFICATION], notifications),
]);

pub(crate) static INVALID_PARAMS: Rule = Rule {
    id: "jsonrpc/invalid-params",
    section: ERROR_CODES,
    summary: "A request with a missing or mistyped parameter gets error -32602, and the server keeps running.",
    fix: "Validate params before the handler runs, and report a failure as -32602, not as an internal error.",
    ..Rule::SURVIVAL
};

static INVALID_NOTIFICATION: Rule = Rule {
    id: "jsonrpc/invalid-notification",
    section: ERROR_CODES,
    summary: "The server keeps running after a known notification with a missing or mistyped parameter.",
    fix: "Drop a notification that fails validation.",
    ..Rule::SURVIVAL
};

/// A parameter of a method, and the test of its type.
struct Parameter {
    method: &'static str,
    name: &'static str,
    required: bool,
    fits: fn(&Value) -> bool,
}

const fn required(method: &'static str, name: &'static str, fits: fn(&Value) -> bool) -> Parameter {
    Parameter { method, name, required: true, fits }
}

const fn optional(method: &'static str, name: &'static str, fits: fn(&Value) -> bool) -> Parameter {
    Parameter { method, name, required: false, fits }
}

const PARAMETERS: &[Parameter] = &[
    required("initialize", "protocolVersion", Value::is_string),
    required("initialize", "capabilities", Value::is_object),
    required("initialize", "clientInfo", Value::is_object),
    required("tools/call", "name", Value::is_string),
    optional("tools/call", "arguments", Value::is_object),
    required("prompts/get", "name", Value::is_string),
    optional("prompts/get", "arguments", Value::is_object),
    required("resources/read", "uri", Value::is_string),
    required("resources/subscribe", "uri", Value::is_string),
    required("resources/unsubscribe", "uri", Value::is_string),
    required("completion/complete", "ref", Value::is_object),
    required("completion/complete", "argument", Value::is_object),
    required("logging/setLevel", "level", Value::is_string),
    optional(TOOLS.method, "cursor", Value::is_string),
    optional(PROMPTS.method, "cursor", Value::is_string),
    optional(RESOURCES.method, "cursor", Value::is_string),
    optional(TEMPLATES.method, "cursor", Value::is_string),
    required("notifications/cancelled", "requestId", is_token),
    required("notifications/progress", "progressToken", is_token),
    required("notifications/progress", "progress", Value::is_number),
];

fn is_token(value: &Value) -> bool {
    value.is_string() || value.is_i64() || value.is_u64()
}

fn misfit(input: &Input) -> Option<&'static Parameter> {
    let mut own = PARAMETERS.iter().filter(|parameter| parameter.method == input.method);
    own.find(|parameter| {
        input.params.get(parameter.name).map_or(parameter.required, |it| !(parameter.fits)(it))
    })
}

#[derive(Default)]
struct Params;

impl Observer for Params {
    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        let oddity = Oddity::Param(misfit(input)?.name);
        // It is odder than an unknown name or a wrong value, which are looked at afterwards.
        match input.form {
            Form::Request => {
                Some(Claim::observation(&INVALID_PARAMS, Priority::Misplaced).odd_in(oddity))
            }
            Form::Notification => {
                Some(Claim::survival(&INVALID_NOTIFICATION, Priority::Wrong).odd_in(oddity))
            }
            _ => None,
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        let wrong = sent.tests(&INVALID_PARAMS).then(|| misfit(&sent.input));
        let Some(parameter) = wrong.flatten() else { return };
        let is_fair = match reply.code() {
            Some(code::METHOD_NOT_FOUND) => return,
            Some(code) => matches!(code, code::INVALID_PARAMS | code::INVALID_REQUEST),
            // Passing over a bad optional parameter, or a bad introduction, harms nobody.
            None => reply.is_refusal() || !parameter.required || parameter.method == "initialize",
        };
        if is_fair {
            return verdicts.held(&INVALID_PARAMS);
        }
        let what =
            if sent.input.params.get(parameter.name).is_some() { "a mistyped" } else { "no" };
        let Parameter { method, name, .. } = parameter;
        let message = format!("`{method}` with {what} `{name}` got {}", reply.outline());
        verdicts.broke(&INVALID_PARAMS, message).expected("error -32602");
    }
}

fn requests(prober: &mut Prober<'_>) {
    // The server may run the tool regardless, and take no arguments to mean all its data.
    let gravest = if prober.plan.is_confined() { Role::Change } else { Role::Read };
    let tools = prober.tools(Permission::Unlimited);
    let tool = tools.iter().find(|tool| Anatomy::of(tool).role() <= gravest);
    let tool = tool.map_or(MADE_UP, |tool| &tool.name);
    let cases = [
        ("tools", "tools/call", json!({})),
        ("tools", "tools/call", json!({"name": 7})),
        ("tools", "tools/call", json!({"name": tool, "arguments": "text"})),
        ("tools", "tools/call", json!({"name": tool, "arguments": null})),
        ("tools", "tools/list", json!({"cursor": 7})),
        ("prompts", "prompts/get", json!({})),
        ("prompts", "prompts/get", json!({"name": {"toString": 1}})),
        ("resources", "resources/read", json!({})),
        ("resources", "resources/read", json!({"uri": 7})),
        ("completions", "completion/complete", json!({})),
    ];
    for (_, method, params) in
        cases.into_iter().filter(|(capability, ..)| prober.catalog.declares(capability))
    {
        cases::request(prober, method, params);
    }
}

fn notifications(prober: &mut Prober<'_>) {
    let cases = [
        ("notifications/cancelled", Value::Null),
        ("notifications/cancelled", json!({"requestId": {"a": 1}})),
        ("notifications/progress", json!({"progress": "half"})),
    ];
    for (method, params) in cases {
        cases::notify(prober, method, params);
    }
}
