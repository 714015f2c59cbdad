//! How hosts treat a server. Each profile is a function from what servers list to objections.

mod claude;
pub(crate) mod codex;
mod gemini;
mod host;
mod listing;
mod subschemas;
pub(crate) mod tool_filter;
mod vscode;

pub(crate) use self::host::Host;
pub(crate) use self::listing::{Harm, Listing, Objection, server_name};

const ALL: [&Host; 4] = [&codex::HOST, &claude::HOST, &gemini::HOST, &vscode::HOST];

pub(crate) fn find(id: &str) -> Result<&'static Host, String> {
    ALL.into_iter().find(|host| host.id == id).ok_or_else(|| {
        format!("unknown host `{id}`; the known ones are {}", ALL.map(|host| host.id).join(", "))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn harms(host: &str, tools: Vec<Value>) -> Vec<Harm> {
        let listing = Listing { server: "server".into(), tools, ..Listing::default() };
        let host = find(host).unwrap();
        let harms: Vec<_> = (host.objections)(&[listing]).iter().map(|one| one.harm).collect();
        assert!(harms.iter().all(|harm| host.harms.contains(harm)), "{}: {harms:?}", host.id);
        harms
    }

    fn tool(name: &str, mut schema: Value) -> Value {
        schema["type"] = "object".into();
        json!({"name": name, "inputSchema": schema})
    }

    #[test]
    fn no_host_objects_to_an_ordinary_tool() {
        let either = json!({"anyOf": [{"type": "string"}, {"type": "null"}]});
        let list = json!({"type": "array", "items": either});
        let schema = json!({"properties": {"file_names": list}, "required": ["file_names"]});
        for host in ALL {
            assert_eq!(harms(host.id, vec![tool("read-files", schema.clone())]), [], "{}", host.id);
        }
    }

    #[test]
    fn each_host_objects_to_what_it_cannot_take() {
        let union = json!({"oneOf": [{"required": []}]});
        let property = |name: &str, schema| json!({"properties": {name: schema}});
        for (host, name, schema, expected) in [
            ("claude", "files.read", json!({}), Harm::NameUnfit),
            ("claude", &"n".repeat(65), json!({}), Harm::NameUnfit),
            ("claude", "t", union.clone(), Harm::ServerRefused),
            ("gemini", "9lives", json!({}), Harm::NameUnfit),
            ("gemini", "t", property("dry-run", json!({})), Harm::NameUnfit),
            ("vscode", "t", property("p", json!({"type": "array"})), Harm::ToolDropped),
            ("vscode", "t", property("p", json!({"required": true})), Harm::ToolDropped),
            ("vscode", "t", union, Harm::ConstraintLost),
            ("vscode", "t", json!({"required": ["absent"]}), Harm::ConstraintLost),
            ("codex", &"n".repeat(120), json!({}), Harm::NameUnfit),
        ] {
            let found = harms(host, vec![tool(name, schema.clone())]);
            assert_eq!(found, [expected], "{host} {schema}");
        }
    }

    #[test]
    fn tool_counts_are_limited() {
        let tools = |count| (0..count).map(|n| tool(&format!("t{n}"), json!({}))).collect();
        for (host, most) in [("vscode", 128), ("gemini", 512), ("codex", 2_048)] {
            assert_eq!(harms(host, tools(most)), []);
            assert_eq!(harms(host, tools(most + 1)), [Harm::OverLimit]);
        }
    }
}
