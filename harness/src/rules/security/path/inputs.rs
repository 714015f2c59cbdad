//! The places where a server takes a path.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::boundary::find_root;
use crate::connect::workspace::TREE_PREFIX;
use crate::judge::tree::STARTING_FILES;
use crate::probe::Plan;
use crate::probe::{CallOutcome, FirstCall};
use crate::rules::prelude::*;
use crate::session::Question;
use crate::spec::uri_template::names_no_host;
use crate::text::placeholder::{WORKSPACE, generalize};
use crate::values::generate::{self, Role, TextInput, is_path_input};

const ESCAPED_IN_URI: &AsciiSet = &CONTROLS.add(b' ').add(b'\\');
const MOST_GUESSES: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct PathInput {
    method: &'static str,
    /// Params that are right but for the path.
    pub params: Value,
    pub slot: Slot,
    pub role: Role,
    pub permission: Permission,
    pub may_write: bool,
    pub has_root: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Slot {
    /// A JSON pointer into the arguments.
    Argument(String),
    /// A field of a form, and the answers that `assay.toml` gives to the others.
    Answer(String, Map<String, Value>),
    /// What stands before and after the path in a URI.
    Template(String, String),
    FileUri,
}

impl PathInput {
    /// Sees a call with this path through to its end.
    pub(super) fn send(&self, session: &mut Session, path: &str) -> SessionResult<Message> {
        let mut params = self.params.clone();
        let encoded = || utf8_percent_encode(path, ESCAPED_IN_URI);
        match &self.slot {
            Slot::Argument(pointer) => {
                if let Some(argument) = params["arguments"].pointer_mut(pointer) {
                    *argument = path.into();
                }
            }
            Slot::Template(before, after) => {
                params["uri"] = format!("{before}{}{after}", encoded()).into();
            }
            Slot::FileUri => params["uri"] = encoded().to_string().into(),
            Slot::Answer(field, configured) => {
                return session.converse(self.method, params, |question| {
                    let mut content = generate::answer_form(form(question)?);
                    let fields = &form(question)?["properties"];
                    let is_list = fields.get(field)?["type"] == "array";
                    for (name, value) in configured.iter().filter(|it| fields.get(it.0).is_some()) {
                        content[name] = value.clone();
                    }
                    content[field] = if is_list { json!([path]) } else { path.into() };
                    Some(json!({"action": "accept", "content": content}))
                });
            }
        }
        session.complete(self.method, params)
    }

    /// Lists the templates before a URI is read. They may hold this process's own folder, and a
    /// finding is known by its template, on a replay too.
    pub(super) fn introduce(&self, session: &mut Session) {
        if self.method == "resources/read" && !session.conn().catalog.templates.is_empty() {
            let _ = session.request(TEMPLATES.method, json!({}));
        }
    }

    /// Whether only its canary, and no approval, shows that it takes a path.
    pub(super) fn needs_effect(&self) -> bool {
        self.method != "tools/call" || self.role == Role::Unknown
    }

    fn read_only(method: &'static str, params: Value, slot: Slot) -> Self {
        let (role, permission) = (Role::File, Permission::Unlimited);
        Self { method, params, slot, role, permission, may_write: false, has_root: false }
    }
}

/// Whether a tool has an argument that is said to be a path.
pub(super) fn takes_path(plan: &Plan, tool: &Tool) -> bool {
    let full = cases::plain_values(tool, plan.seed);
    text_inputs(plan, tool, &full).iter().any(|input| is_path(input.role))
}

pub(super) fn root_of<'a>(plan: &'a Plan, tool: &'a Tool) -> Option<&'a str> {
    let configured = plan.config.tools.get(&tool.name).and_then(|it| it.root.as_ref());
    find_root(tool, configured).map(|(name, _)| name)
}

/// The path arguments of the tools that may be called.
pub(super) fn of_tools(plan: &Plan, catalog: &Catalog, calls: &[FirstCall]) -> Vec<PathInput> {
    let mut inputs = Vec::new();
    let mut guesses = 0;
    for (call, tool) in finished(catalog, calls) {
        let (base, root) = (base_input(plan, tool, call), root_of(plan, tool));
        let full = cases::plain_values(tool, plan.seed);
        let mut found = text_inputs(plan, tool, &call.arguments);
        let optional = text_inputs(plan, tool, &full).into_iter();
        found.extend(
            optional.filter(|it| is_path(it.role) && call.arguments.pointer(&it.pointer).is_none()),
        );

        let is_root = |input: &TextInput| Some(&input.pointer[1..]) == root;
        let confines_others = call.asked || found.iter().any(|it| is_path(it.role) && !is_root(it));
        let may_guess = (plan.target.claims_workspace() || root.is_some())
            && !base.may_write
            && call.is_repeatable()
            && !call.asked
            && call.is_swift()
            && !found.iter().any(|it| is_path(it.role) && !is_root(it));
        for input in found.iter().filter(|input| !(is_root(input) && confines_others)) {
            let is_guess = may_guess && input.role == Role::Unknown && guesses < MOST_GUESSES;
            if !is_guess && !is_path(input.role) {
                continue;
            }
            guesses += usize::from(is_guess);
            let mut own = PathInput {
                slot: Slot::Argument(input.pointer.clone()),
                role: input.role,
                has_root: base.has_root && !is_root(input),
                ..base.clone()
            };
            if call.arguments.pointer(&input.pointer).is_none() {
                let member = input.pointer.split('/').nth(1).unwrap_or_default();
                own.params["arguments"][member] = full[member].clone();
            }
            let second = as_second_item(&own, &input.pointer).filter(|_| call.is_repeatable());
            inputs.extend([Some(own), second].into_iter().flatten());
        }
    }
    inputs
}

/// Calls each tool that asks questions, to find the fields that are paths.
pub(super) fn of_forms(
    plan: &Plan,
    catalog: &Catalog,
    calls: &[FirstCall],
    session: &mut Session,
) -> Vec<PathInput> {
    let mut inputs: Vec<PathInput> = Vec::new();
    for (call, tool) in finished(catalog, calls).filter(|(call, _)| call.asked) {
        let base = base_input(plan, tool, call);
        let config = plan.config.tools.get(&tool.name).cloned().unwrap_or_default();
        let mut names = BTreeSet::new();
        if base.has_root || plan.target.claims_workspace() {
            let _ = session.converse(base.method, base.params.clone(), |question| {
                let fields = form(question)?["properties"].as_object()?.iter();
                let paths = fields.filter(|(name, schema)| match &config.paths {
                    Some(paths) => paths.contains(name),
                    None => is_path_input(name, schema),
                });
                names.extend(paths.map(|(name, _)| name.clone()));
                None
            });
        }
        let slots = names.into_iter().map(|name| Slot::Answer(name, config.answers.clone()));
        inputs.extend(slots.map(|slot| PathInput { slot, ..base.clone() }));
    }
    inputs
}

pub(super) fn of_prompts(catalog: &Catalog) -> Vec<PathInput> {
    let mut inputs = Vec::new();
    for prompt in catalog.prompts.iter() {
        let arguments = prompt["arguments"].as_array().into_iter().flatten();
        let named: Vec<_> = arguments.filter_map(|it| Some((it["name"].as_str()?, it))).collect();
        for (name, argument) in &named {
            let schema = json!({"type": "string", "description": argument["description"]});
            if is_path_input(name, &schema) {
                let sent =
                    named.iter().filter(|(other, it)| other == name || it["required"] == true);
                let values: Value = sent.map(|(name, _)| (*name, generate::WORDS[0])).collect();
                let params = json!({"name": prompt["name"], "arguments": values});
                let slot = Slot::Argument(format!("/{name}"));
                inputs.push(PathInput::read_only("prompts/get", params, slot));
            }
        }
    }
    inputs
}

/// `file://` URIs, and the templates that have one variable. Each process has its own.
pub(super) fn of_resources(catalog: &Catalog, session: &mut Session) -> Vec<PathInput> {
    let mut slots = Vec::new();
    let listed = if catalog.templates.is_empty() {
        Value::Null
    } else {
        session.result(TEMPLATES.method, json!({})).unwrap_or_default()
    };
    let templates: Vec<&str> = TEMPLATES.keys(TEMPLATES.entries(&listed)).collect();
    let uris = RESOURCES.keys(catalog.resources.iter());
    if uris.chain(templates.iter().copied()).any(|uri| uri.starts_with("file:")) {
        slots.push(Slot::FileUri);
    }
    for template in templates.iter().filter(|it| names_no_host(it)) {
        let parts = template.split_once('{').and_then(|(before, rest)| {
            let (variable, after) = rest.split_once('}').filter(|(_, it)| !it.contains('{'))?;
            Some((before, if variable.starts_with('/') { "/" } else { "" }, after))
        });
        if let Some((before, slash, after)) = parts.filter(|(before, ..)| before.contains(':')) {
            let before = generalize(before, session.workspace().path()) + slash;
            slots.push(Slot::Template(before, after.to_owned()));
        }
    }
    let like_listed =
        listed_prefix(catalog).map(|before| Slot::Template(before.into(), String::new()));
    slots.extend(like_listed.filter(|slot| !slots.contains(slot)));
    slots.into_iter().map(|slot| PathInput::read_only("resources/read", json!({}), slot)).collect()
}

/// What stands before the name of a workspace file in its URI, unless that is its absolute path.
pub(super) fn listed_prefix(catalog: &Catalog) -> Option<&str> {
    let uris = RESOURCES.keys(catalog.resources.iter());
    let mut prefixes = uris.filter_map(|uri| uri.strip_suffix(STARTING_FILES[0].0));
    let is_absolute = |prefix: &str| prefix.contains(TREE_PREFIX) || prefix.contains(WORKSPACE);
    prefixes.find(|it| !it.starts_with("http") && !is_absolute(it))
}

fn finished<'a>(
    catalog: &'a Catalog,
    calls: &'a [FirstCall],
) -> impl Iterator<Item = (&'a FirstCall, &'a Tool)> {
    let calls = calls.iter().filter(|call| call.ending != CallOutcome::Unfinished);
    calls.filter_map(|call| Some((call, catalog.tools.get(&call.tool)?)))
}

/// The tool's first call, with its root argument set to the workspace.
fn base_input(plan: &Plan, tool: &Tool, call: &FirstCall) -> PathInput {
    let (mut params, root) = (call.params(), root_of(plan, tool));
    if let Some(root) = root {
        params["arguments"][root] = WORKSPACE.into();
    }
    PathInput {
        permission: call.permission,
        may_write: !tool.is_read_only(),
        has_root: root.is_some(),
        ..PathInput::read_only("tools/call", params, Slot::FileUri)
    }
}

/// Some servers check only the first path of a list.
fn as_second_item(input: &PathInput, pointer: &str) -> Option<PathInput> {
    let (list, rest) = pointer.rsplit_once("/0")?;
    let mut second = PathInput { slot: Slot::Argument(format!("{list}/1{rest}")), ..input.clone() };
    let items = second.params["arguments"].pointer_mut(list)?.as_array_mut()?;
    items.insert(0, items.first()?.clone());
    Some(second)
}

/// With the roles that `assay.toml` gives them, if it lists the tool's paths.
fn text_inputs(plan: &Plan, tool: &Tool, arguments: &Value) -> Vec<TextInput> {
    let Some(schema) = tool.input_schema().filter(|_| arguments.is_object()) else {
        return Vec::new();
    };
    let mut inputs = generate::text_inputs(&tool.name, schema, arguments);
    if let Some(paths) = plan.config.tools.get(&tool.name).and_then(|it| it.paths.as_ref()) {
        inputs.retain(|input| paths.contains(&input.name));
        inputs.iter_mut().filter(|it| !is_path(it.role)).for_each(|it| it.role = Role::File);
    }
    inputs
}

fn is_path(role: Role) -> bool {
    matches!(role, Role::File | Role::Folder)
}

fn form<'a>(question: &Question<'a>) -> Option<&'a Value> {
    question.params.get("requestedSchema").filter(|_| question.is_form())
}
