//! What there is to fuzz. Every message but a raw line is made from an operation, and a tool that may
//! not be called has none, so no mutation can name it.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::Revision;
use crate::explore;
use crate::judge::{Catalog, Tool};
use crate::probe::{Permission, Plan, exploration};
use crate::rules::features::tools;
use crate::spec::pointer;
use crate::spec::protocol::{self, MADE_UP};
use crate::spec::schema::Schema;
use crate::spec::uri_template;
use crate::values::generate::Generator;

/// The member of `_meta` in which a harmless request carries text.
pub(super) const NOTE: &str = "invalid.mcp-assay/note";

pub(super) struct Operation {
    pub method: String,
    /// The tool, prompt or URI template.
    pub name: Option<String>,
    pub slot: Slot,
    pub schema: Schema,
    /// The plainest arguments: the required ones, and all of them.
    pub minimal: Value,
    pub full: Value,
    pub kind: OperationKind,
    /// Its share of the cases.
    pub weight: u32,
    /// For a tool that could change real data, the pointers of the arguments that must stay as the
    /// explorer or the user has given them.
    pub aims: Option<Vec<String>>,
    /// That tool. A bent call may have nested members that the plainest ones lack.
    pub guarded: Option<Tool>,
    /// The argument that says how long a call takes, and its units per second.
    duration: Option<(String, f64)>,
}

/// Where the arguments go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    Arguments,
    Params,
    Meta,
    Template,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OperationKind {
    /// Its params may be mutated.
    Usual,
    /// It is wrong already, and a second mistake would leave the right reply open.
    Unknown,
    /// A tool that may reach a paid service.
    Limited,
    /// It changes how later requests are served, or stays open.
    Stateful,
    Notification,
}

/// The first operation is the harmless request.
pub(super) fn operations(
    plan: &Plan,
    catalog: &Catalog,
    revision: Revision,
) -> Vec<Arc<Operation>> {
    use OperationKind::{Limited, Usual};
    let mut all = Vec::new();
    let mut add = |method: &str, name: Option<&str>, slot, schema: &Value, kind, weight| {
        let schema = Schema::compile(schema, revision).ok()?;
        let mut generator = Generator::new(plan.seed);
        let generator = generator.for_tool(name.unwrap_or_default());
        let minimal = generator.minimal(&schema).filter(Value::is_object)?;
        let mut full = generator.full(&schema).filter(Value::is_object).unwrap_or(minimal.clone());
        for (name, value) in minimal.as_object()? {
            full.as_object_mut()?.entry(name).or_insert(value.clone());
        }
        let tool = name.filter(|_| method == "tools/call").and_then(|it| catalog.tools.get(it));
        let aims = tool.and_then(|tool| aims(plan, tool, &full));
        let guarded =
            tool.filter(|_| aims.is_some()).map(|it| Tool::new(it.definition.clone(), revision));
        // A destroyer's seconds may be the age from which things go.
        let duration = tools::duration(&schema).filter(|_| !guarded.iter().any(explore::destroys));
        let duration = duration.map(|(name, units)| (name.clone(), units));
        let (method, name) = (method.to_owned(), name.map(str::to_owned));
        all.push(Operation {
            method,
            name,
            slot,
            schema,
            minimal,
            full,
            kind,
            weight,
            aims,
            guarded,
            duration,
        });
        Some(())
    };
    let usual = if revision.is_modern() { "server/discover" } else { "ping" };
    let note = json!({"type": "object", "properties": {NOTE: {"type": "string"}}});
    add(catalog.marker.unwrap_or(usual), None, Slot::Meta, &note, Usual, 4);

    for (method, kind, properties) in protocol_messages(catalog, revision) {
        let names = properties.as_object().into_iter().flat_map(Map::keys);
        let required: Vec<_> = names.filter(|name| *name != "cursor").collect();
        let schema = json!({"type": "object", "properties": properties, "required": required});
        add(&method, None, Slot::Params, &schema, kind, 1);
    }

    let share = |total: usize, count: usize| (total / count.max(1)).max(1) as u32;
    let callable = || catalog.tools.iter().filter(|it| plan.permission(it) > Permission::Never);
    let weight = share(120, callable().count());
    for tool in callable() {
        let is_limited = plan.permission(tool) == Permission::Limited;
        let (kind, weight) = if is_limited { (Limited, 0) } else { (Usual, weight) };
        add("tools/call", Some(&tool.name), Slot::Arguments, &input_schema(tool), kind, weight);
    }
    let weight = share(16, catalog.prompts.iter().count());
    for prompt in catalog.prompts.iter() {
        let (name, schema) = (prompt["name"].as_str(), prompt_schema(prompt));
        add("prompts/get", name, Slot::Arguments, &schema, Usual, weight);
    }
    let weight = share(12, catalog.templates.iter().count());
    for template in catalog.templates.iter().filter_map(|entry| entry["uriTemplate"].as_str()) {
        if let Some(schema) = template_schema(template) {
            add("resources/read", Some(template), Slot::Template, &schema, Usual, weight);
        }
    }
    all.into_iter().map(Arc::new).collect()
}

impl Operation {
    #[cfg(test)]
    pub(super) fn of_tool(schema: &Value, plain: Value, aims: Option<Vec<String>>) -> Self {
        Self {
            method: "tools/call".to_owned(),
            name: Some("tool".to_owned()),
            slot: Slot::Arguments,
            schema: Schema::compile(schema, Revision::MODERN).expect("a schema"),
            minimal: plain.clone(),
            full: plain,
            kind: OperationKind::Usual,
            weight: 1,
            aims,
            guarded: None,
            duration: None,
        }
    }

    /// Whether both stand for the same thing, in any revision.
    pub(super) fn is(&self, other: &Self) -> bool {
        self.name == other.name && self.method == other.method
    }

    pub(super) fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.method)
    }

    pub(super) fn tool(&self) -> Option<&str> {
        self.name.as_deref().filter(|_| self.method == "tools/call")
    }

    pub(super) fn params(&self, arguments: Value) -> Value {
        let member = |name: &str, value| (name.to_owned(), value);
        Value::Object(match self.slot {
            Slot::Params => return arguments,
            Slot::Meta if arguments.as_object().is_some_and(Map::is_empty) => Map::new(),
            Slot::Meta => Map::from_iter([member("_meta", arguments)]),
            Slot::Arguments => Map::from_iter([
                member("name", self.label().into()),
                member("arguments", arguments),
            ]),
            Slot::Template => {
                let value_of = |name: &str| arguments[name].as_str().unwrap_or_default();
                Map::from_iter([member("uri", uri_template::expand(self.label(), value_of).into())])
            }
        })
    }

    /// Keeps a call from sleeping: a server that waits as it was asked to has no fault.
    pub(super) fn shorten(&self, arguments: &mut Value) {
        let Some((name, per_second)) = &self.duration else { return };
        let Some(asked) = arguments.get_mut(name) else { return };
        if asked.as_f64().is_none_or(|length| length / per_second > 0.01) {
            *asked = 0.into();
            if !self.schema.accepts(arguments) {
                arguments[name] = self.full[name].clone();
            }
        }
    }
}

/// The protocol's own messages that the server has declared, with the schemas of their params.
fn protocol_messages(catalog: &Catalog, revision: Revision) -> Vec<(String, OperationKind, Value)> {
    use OperationKind::{Notification, Stateful, Unknown, Usual};
    let text = json!({"type": "string"});
    let made_up = json!({"const": MADE_UP});
    let mut all = vec![
        (format!("{MADE_UP}/method"), Unknown, json!({})),
        (format!("notifications/{MADE_UP}"), Notification, json!({"text": text})),
    ];
    let mut add = |method: &str, kind, properties| all.push((method.to_owned(), kind, properties));
    add("notifications/cancelled", Notification, json!({"requestId": made_up, "reason": text}));
    for list in protocol::LISTS.into_iter().filter(|list| catalog.declares(list.capability)) {
        add(list.method, Usual, json!({"cursor": text}));
    }
    if catalog.declares("tools") {
        add("tools/call", Unknown, json!({"name": made_up}));
    }
    if catalog.declares("prompts") {
        add("prompts/get", Unknown, json!({"name": made_up}));
    }
    let missing = json!({"type": "string", "enum": [format!("{MADE_UP}:nothing")]});
    if catalog.declares("resources") {
        add("resources/read", Unknown, json!({"uri": missing}));
    }
    if catalog.declares("completions") {
        let prompts = catalog.prompts.iter().filter(|prompt| prompt["arguments"].is_array());
        for prompt in prompts.take(1) {
            let listed = prompt["arguments"].as_array().into_iter().flatten();
            let names: Vec<_> = listed.map(|argument| &argument["name"]).collect();
            let object = |properties: Value, required: [&str; 2]| json!({"type": "object", "properties": properties, "required": required});
            let reference =
                json!({"type": {"const": "ref/prompt"}, "name": {"const": prompt["name"]}});
            let argument = json!({"name": {"enum": names}, "value": text});
            let properties = json!({"ref": object(reference, ["type", "name"]), "argument": object(argument, ["name", "value"])});
            add("completion/complete", Usual, properties);
        }
    }
    if revision.is_modern() {
        let flag = json!({"type": "boolean"});
        let wanted = json!({"toolsListChanged": flag, "promptsListChanged": flag, "resourcesListChanged": flag});
        let wanted = json!({"type": "object", "properties": wanted});
        add("subscriptions/listen", Stateful, json!({"notifications": wanted}));
        return all;
    }
    let progress =
        json!({"progressToken": made_up, "progress": {"type": "number"}, "message": text});
    add("notifications/progress", Notification, progress);
    add("notifications/roots/list_changed", Notification, json!({}));
    if catalog.declares("logging") {
        let level = json!({"enum": ["debug", "warning", "emergency"]});
        add("logging/setLevel", Stateful, json!({"level": level}));
    }
    if catalog.capabilities["resources"]["subscribe"] == true {
        add("resources/unsubscribe", Stateful, json!({"uri": missing}));
        add("resources/subscribe", Stateful, json!({"uri": missing}));
    }
    all
}

fn aims(plan: &Plan, tool: &Tool, full: &Value) -> Option<Vec<String>> {
    if tool.is_read_only() || !exploration::offer(plan, tool).spares_data {
        return None;
    }
    // An option such as `all` or `cascade` may take a destroyer beyond its aim.
    if explore::destroys(tool) {
        return Some(vec![String::new()]);
    }
    let names = tool.definition["inputSchema"]["properties"].as_object().into_iter().flatten();
    let names = names
        .filter(|(name, _)| explore::aims(tool, name) || explore::steers(tool, name, &full[*name]));
    Some(names.map(|(name, _)| pointer::child("", name)).collect())
}

/// A tool whose schema cannot be used is still called without arguments.
fn input_schema(tool: &Tool) -> Value {
    let none = || json!({"type": "object", "additionalProperties": false});
    tool.input_schema().map_or_else(none, |schema| schema.source().clone())
}

fn prompt_schema(prompt: &Value) -> Value {
    let arguments = || prompt["arguments"].as_array().into_iter().flatten();
    let properties = arguments().filter_map(|argument| {
        let description = argument["description"].as_str().unwrap_or_default();
        let schema = json!({"type": "string", "description": description});
        Some((argument["name"].as_str()?.to_owned(), schema))
    });
    let required = arguments().filter(|argument| argument["required"] == true);
    let required: Vec<_> = required.map(|argument| &argument["name"]).collect();
    json!({"type": "object", "properties": properties.collect::<Map<_, _>>(), "required": required})
}

/// `None` for a template that is not safe to fill in, or that has more than plain variables.
fn template_schema(template: &str) -> Option<Value> {
    let names: Vec<_> = uri_template::variables(template).collect();
    let plain = names.iter().filter(|name| template.contains(&format!("{{{name}}}")));
    let is_plain = plain.count() == names.len() && names.len() == template.matches('{').count();
    let properties: Map<_, _> =
        names.iter().map(|name| ((*name).to_owned(), json!({"type": "string"}))).collect();
    (is_plain && uri_template::is_safe(template))
        .then(|| json!({"type": "object", "properties": properties, "required": names}))
}
