//! How hosts treat a server. Each profile is a function from what servers list to objections.

mod claude;
pub(crate) mod codex;
mod gemini;
mod subschemas;
pub(crate) mod tool_filter;
mod vscode;

use std::ffi::OsString;

use serde_json::Value;

use crate::connect::target::Target;
use crate::judge::{Catalog, ENTRY_LIMIT, Extent};
use crate::spec::protocol::TOOLS;
use crate::text::brief;

const ALL: [&Host; 4] = [&codex::HOST, &claude::HOST, &gemini::HOST, &vscode::HOST];

#[derive(Debug)]
pub(crate) struct Host {
    /// What `--host` takes.
    pub(crate) id: &'static str,
    pub(crate) name: &'static str,
    /// What the profile describes.
    pub(crate) version: &'static str,
    /// How we know.
    pub(crate) evidence: &'static str,
    /// The variables that it passes on to a server that it starts, unless it passes on all.
    pub(crate) inherits: Option<&'static [&'static str]>,
    /// The kinds of objection that the profile can raise.
    pub(crate) harms: &'static [Harm],
    pub(crate) objections: fn(&[Listing]) -> Vec<Objection>,
}

/// One server's answer to `tools/list`, over all pages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    /// The name under which the host is configured to know the server.
    pub(crate) server: String,
    pub(crate) tools: Vec<Value>,
    /// Every `nextCursor`, in order.
    pub(crate) cursors: Vec<String>,
    extent: Extent,
    pub(crate) codex: codex::settings::Settings,
}

#[derive(Debug, PartialEq, serde::Serialize)]
pub(crate) struct Objection {
    /// Which of the listings it is about.
    #[serde(skip)]
    pub(crate) server: String,
    /// The tool, if it is about one.
    #[serde(skip)]
    pub(crate) tool: Option<String>,
    pub(crate) harm: Harm,
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Harm {
    ServerRefused,
    OverLimit,
    ToolDropped,
    NameCollision,
    NameUnfit,
    ConstraintLost,
}

pub(crate) fn find(id: &str) -> Result<&'static Host, String> {
    ALL.into_iter().find(|host| host.id == id).ok_or_else(|| {
        format!("unknown host `{id}`; the known ones are {}", ALL.map(|host| host.id).join(", "))
    })
}

impl Host {
    pub(crate) fn is_codex(&self) -> bool {
        *self == codex::HOST
    }

    /// The variables of this process that the host would keep from the server.
    pub(crate) fn withholds(&self, target: &Target) -> Vec<OsString> {
        let Some(inherited) = self.inherits.filter(|_| target.endpoint.is_none()) else {
            return Vec::new();
        };
        let configured = target.env.iter().map(|(name, _)| name.as_str());
        let passed: Vec<&str> = configured.chain(inherited.iter().copied()).collect();
        let names = std::env::vars_os().map(|(name, _)| name);
        names.filter(|name| !passed.iter().any(|passed| name == passed)).collect()
    }
}

impl PartialEq for Host {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// What a host's configuration calls the server, or else what a user would likely call it there.
pub(crate) fn server_name(target: &Target, catalog: &Catalog) -> String {
    target.name.clone().unwrap_or_else(|| {
        let own = catalog.server_info["name"].as_str().filter(|name| !name.is_empty());
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
        crate::text::secrets::hide(own.unwrap_or("server")).chars().map(plain).take(32).collect()
    })
}

impl Listing {
    pub(crate) fn new(target: &Target, catalog: &Catalog) -> Self {
        Self {
            server: server_name(target, catalog),
            codex: target.codex.clone(),
            ..Self::default()
        }
    }

    /// Adds a page. Returns the cursor of the next, unless there is none or the list has no end.
    pub(crate) fn take<'a>(&mut self, page: &'a Value) -> Option<&'a str> {
        let room = ENTRY_LIMIT - self.tools.len();
        self.tools.extend(TOOLS.entries(page).iter().take(room).cloned());
        let next = page["nextCursor"].as_str()?;
        let is_new = self.cursors.iter().all(|cursor| cursor != next);
        self.cursors.push(next.to_owned());
        (is_new && self.extent.add(page)).then_some(next)
    }

    /// Reads every page with `request`, which takes the params of `tools/list` and gives its result.
    pub(crate) fn read<E>(
        mut self,
        mut request: impl FnMut(Value) -> Result<Value, E>,
    ) -> Result<Self, E> {
        let mut page = request(serde_json::json!({}))?;
        while let Some(cursor) = self.take(&page) {
            page = request(serde_json::json!({"cursor": cursor}))?;
        }
        Ok(self)
    }

    /// The tools that have a name, each with it.
    fn named(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.tools.iter().filter_map(|tool| Some((tool["name"].as_str()?, tool)))
    }

    pub(crate) fn objection(&self, harm: Harm, message: String) -> Objection {
        Objection { server: self.server.clone(), tool: None, harm, message }
    }

    fn about(&self, tool: &str, harm: Harm, why: &str) -> Objection {
        let objection = self.objection(harm, format!("`{}`: {why}", brief(tool)));
        Objection { tool: Some(tool.to_owned()), ..objection }
    }
}

/// Applies a profile's judgement of a name and an input schema to every tool.
fn each_tool(
    listings: &[Listing],
    judge: fn(&str, &Value) -> Vec<(Harm, String)>,
) -> Vec<Objection> {
    let mut found = Vec::new();
    for listing in listings {
        for (name, tool) in listing.named() {
            let harms = judge(name, &tool["inputSchema"]);
            found.extend(harms.iter().map(|(harm, why)| listing.about(name, *harm, why)));
        }
    }
    found
}

/// Objects to the server whose tools take the total of one request past `most`.
fn too_many(listings: &[Listing], most: usize) -> Option<Objection> {
    let mut total = 0;
    let last = listings.iter().find(|listing| {
        total += listing.tools.len();
        total > most
    })?;
    Some(last.objection(Harm::OverLimit, format!("{total} tools are more than {most} a request")))
}

/// Whether a name has 1 to `longest` characters, all ASCII letters, digits or among `also`.
fn is_spelt_with(name: &str, also: &str, longest: usize) -> bool {
    (1..=longest).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
            assert_eq!(
                harms(host, vec![tool(name, schema.clone())]),
                [expected],
                "{host} {schema}"
            );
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
