//! A store of notes, with further tools that each test brings along.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use serde_json::{Value, json};

use crate::slips::{own_tools, refusal, text};

/// What starts with this is sent as a JSON-RPC error.
pub const UNCAUGHT: &str = "Uncaught ";

pub struct Tool {
    pub definition: Value,
    run: fn(&Call<'_>) -> Result<String, String>,
}

pub struct Call<'a> {
    pub arguments: &'a Value,
    /// The arguments with which the note was added, unless it is unknown or deleted.
    pub note: Option<&'a Value>,
    pub was_deleted: bool,
    /// How often the very same call has just been made.
    pub repeats: usize,
}

impl Call<'_> {
    pub fn text(&self, name: &str) -> &str {
        self.arguments[name].as_str().unwrap_or_default()
    }

    pub fn found(&self) -> Result<&Value, String> {
        self.note.ok_or(format!("No such note: '{}'", self.text("note_id")))
    }
}

/// It takes the id of a note, and `properties`, which are required unless they have a `title`.
pub fn tool(
    name: &str,
    mut properties: Value,
    run: fn(&Call<'_>) -> Result<String, String>,
) -> Tool {
    if name != "add_note" {
        properties["note_id"] = json!({"type": "string"});
    }
    let members = properties.as_object().expect("an object").iter();
    let required: Vec<_> = members.filter(|it| it.1["title"].is_null()).map(|it| it.0).collect();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    Tool { definition: json!({"name": name, "inputSchema": schema}), run }
}

pub fn serve(mut tools: Vec<Tool>) {
    let tags = json!({"type": "array", "items": {"type": "string"}});
    tools.push(tool("add_note", json!({"text": {"type": "string"}, "tags": tags}), |_| {
        Ok(String::new())
    }));
    tools.push(tool("delete_note", json!({}), |call| call.found().map(|_| "Deleted.".to_owned())));
    let mut notes: HashMap<String, Option<Value>> = HashMap::new();
    let (mut latest, mut repeats) = (Value::Null, 0);
    own_tools(tools.iter().map(|it| it.definition.clone()).collect(), move |params| {
        let (name, arguments) = (&params["name"], &params["arguments"]);
        let tool = tools.iter().find(|it| it.definition["name"] == *name).expect("a listed tool");
        let id = arguments["note_id"].as_str().unwrap_or_default();
        repeats = if latest == json!([name, arguments]) { repeats + 1 } else { 0 };
        latest = json!([name, arguments]);
        let (note, was_deleted) =
            (notes.get(id).and_then(Option::as_ref), notes.get(id) == Some(&None));
        let mut said = match fits(&tool.definition["inputSchema"], arguments) {
            true => (tool.run)(&Call { arguments, note, was_deleted, repeats }),
            false => Err("The arguments do not fit the schema.".to_owned()),
        };
        if said.is_ok() && name == "add_note" {
            let id = format!("note_{:x}", RandomState::new().hash_one(0));
            said = Ok(json!({"id": id}).to_string());
            notes.insert(id, Some(arguments.clone()));
        } else if said.is_ok() && name == "delete_note" {
            notes.insert(id.to_owned(), None);
        }
        said.map_or_else(
            |why| match why.strip_prefix(UNCAUGHT) {
                Some(thrown) => json!({"error": {"code": -32603, "message": thrown}}),
                None => refusal(&why),
            },
            |it| text(&it),
        )
    });
}

fn fits(schema: &Value, value: &Value) -> bool {
    let mut required =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut members = value.as_object().into_iter().flatten();
    let has_type = match schema["type"].as_str() {
        Some("string") => value.is_string(),
        Some("array") => value.as_array().is_some_and(|all| all.iter().all(Value::is_string)),
        _ => true,
    };
    has_type
        && schema["enum"].as_array().is_none_or(|options| options.contains(value))
        && required.all(|name| value.get(name).is_some())
        && members.all(|(name, member)| fits(&schema["properties"][name], member))
}
