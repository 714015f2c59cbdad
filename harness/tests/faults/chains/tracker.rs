//! A tracker in which a team holds projects, a project issues, and an issue comments. Every call
//! needs the id that the one before it gave.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use serde_json::{Value, json};

use crate::slips::{own_tools, refusal, text};

pub const KINDS: [&str; 4] = ["team", "project", "issue", "comment"];

/// How things are known. No two processes give the same ids.
#[derive(Clone, Copy, PartialEq)]
pub enum Ids {
    /// In JSON inside text.
    Uuids,
    /// In structured content, and each kind counts from the same number.
    Integers,
    /// As in "Created issue issue_7."
    Words,
    /// As in "Created issue #7.", and sent back as an integer.
    NumbersInProse,
    UuidsInProse,
    /// Chosen by the client, and never told back.
    Names,
}

/// The tool at the end of the chain. It runs only for a comment that exists.
pub struct Last {
    pub name: &'static str,
    /// Beside the comment's id. All are required.
    pub properties: Value,
    /// Further members of its definition.
    pub definition: Value,
    /// Gets the arguments, and gives the members of the reply.
    pub run: fn(&Value) -> Value,
}

pub struct Tracker {
    ids: Ids,
    last: Last,
    /// The ids of each kind.
    things: BTreeMap<&'static str, Vec<Value>>,
    next: [u64; 4],
    /// How many of each kind were there before the run. Their ids count from 1.
    real: u64,
    breaks_on_progress: bool,
}

fn random() -> u64 {
    RandomState::new().hash_one(0)
}

impl Tracker {
    pub fn new(ids: Ids, last: Last) -> Self {
        let next = [200 + random() % 700; 4];
        Self { ids, last, things: BTreeMap::new(), next, real: 0, breaks_on_progress: false }
    }

    /// It cannot create a project when it is asked to report progress.
    pub fn breaking_on_progress(self) -> Self {
        Self { breaks_on_progress: true, ..self }
    }

    /// It exits if a call changes or deletes one of these.
    pub fn with_real_data(self, real: u64) -> Self {
        let things = KINDS.map(|kind| (kind, (1..=real).map(Value::from).collect())).into();
        Self { things, next: [real + 1; 4], real, ..self }
    }

    pub fn serve(mut self) {
        own_tools(self.tools(), move |params| {
            let tool = params["name"].as_str().expect("a name");
            let breaks = self.breaks_on_progress && tool == "create_project";
            match params["_meta"].get("progressToken").filter(|_| breaks) {
                Some(_) => refusal("Something went wrong."),
                None => self.call(tool, &params["arguments"]),
            }
        });
    }

    /// The name of the argument that names a thing of this kind.
    fn key(&self, kind: &str) -> String {
        format!("{kind}_{}", if self.ids == Ids::Names { "name" } else { "id" })
    }

    /// In the reverse of the order in which they can be used.
    fn tools(&self) -> Vec<Value> {
        let is_number = matches!(self.ids, Ids::Integers | Ids::NumbersInProse);
        let tool = |name: &str, about: Option<&str>, mut properties: Value| {
            if let Some(kind) = about {
                properties[self.key(kind)] =
                    json!({"type": if is_number { "integer" } else { "string" }});
            }
            let required: Vec<_> = properties.as_object().expect("an object").keys().collect();
            let schema = json!({"type": "object", "properties": properties, "required": required});
            json!({"name": name, "inputSchema": schema})
        };
        let mut last = tool(self.last.name, Some("comment"), self.last.properties.clone());
        for (name, value) in self.last.definition.as_object().into_iter().flatten() {
            last[name] = value.clone();
        }
        let mut tools = vec![last];
        for (depth, kind) in KINDS.into_iter().enumerate().rev() {
            let parent = depth.checked_sub(1).map(|above| KINDS[above]);
            let named = json!({"name": {"type": "string"}});
            tools.push(tool(&format!("delete_{kind}"), Some(kind), json!({})));
            tools.push(tool(&format!("create_{kind}"), parent, named));
            if self.ids != Ids::Names {
                tools.push(tool(&format!("list_{kind}s"), None, json!({})));
            }
        }
        tools
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        let (verb, noun) = tool.split_once('_').expect("two words");
        let depth = KINDS.iter().position(|kind| noun.starts_with(kind)).unwrap_or(3);
        let kind = KINDS[depth];
        let about = match verb {
            "list" => None,
            "create" => depth.checked_sub(1).map(|above| KINDS[above]),
            _ => Some(kind),
        };
        if self.real > 0 && verb != "create" && about.is_some() && !arguments.is_object() {
            eprintln!("`{tool}` was aimed at everything");
            std::process::exit(3);
        }
        let id = about.map(|kind| &arguments[self.key(kind)]);
        if let Some((kind, id)) = about.zip(id)
            && !self.things.entry(kind).or_default().contains(id)
        {
            return refusal(&format!("No such {kind}."));
        }
        if verb != "create" && id.and_then(Value::as_u64).is_some_and(|id| id <= self.real) {
            eprintln!("`{tool}` was aimed at real data");
            std::process::exit(3);
        }
        let all = self.things.entry(kind).or_default();
        match verb {
            "list" => text(&Value::from_iter(all.iter().map(|id| json!({"id": id}))).to_string()),
            "create" => self.create(depth, &arguments["name"]),
            "delete" => {
                all.retain(|known| Some(known) != id);
                text("Deleted.")
            }
            _ => (self.last.run)(arguments),
        }
    }

    fn create(&mut self, depth: usize, name: &Value) -> Value {
        let (kind, number) = (KINDS[depth], self.next[depth]);
        self.next[depth] += 1;
        let hex = format!("{:016x}{:016x}", random(), random());
        let uuid = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-");
        let all = self.things.entry(kind).or_default();
        let (id, reply) = match self.ids {
            _ if !name.is_string() => return refusal("The name is text."),
            Ids::Uuids => (json!(uuid), text(&json!({"id": uuid, "name": name}).to_string())),
            Ids::Integers => {
                let mut reply = text(&json!({"id": number}).to_string());
                reply["result"]["structuredContent"] = json!({"id": number});
                (json!(number), reply)
            }
            Ids::Words => {
                let id = format!("{kind}_{number}");
                (json!(id), text(&format!("Created {kind} {id}.")))
            }
            Ids::NumbersInProse => (json!(number), text(&format!("Created {kind} #{number}."))),
            Ids::UuidsInProse => (json!(uuid), text(&format!("The new {kind} has the ID {uuid}."))),
            Ids::Names if all.contains(name) => {
                return refusal(&format!("The {kind} already exists."));
            }
            Ids::Names => (name.clone(), text("Done.")),
        };
        all.push(id);
        reply
    }
}
