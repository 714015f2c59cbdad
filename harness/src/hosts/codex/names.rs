//! The names under which Codex shows tools to the model.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use sha1::{Digest, Sha1};

/// The most that a namespace and a name may total, leaving two of 128 characters for the joint.
const LONGEST: usize = 126;
const SUFFIX_LENGTH: usize = 13;

/// A tool as its server knows it: the server's name, then the tool's.
pub(crate) type Origin<'a> = (&'a str, &'a str);

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Name {
    pub(crate) namespace: String,
    pub(crate) name: String,
    /// Too long, so cut and given a suffix.
    pub(crate) shortened: bool,
    /// The other tools, as `server/tool`, and servers that would have had the same name.
    pub(crate) collides_with: Vec<String>,
}

/// Names every tool. Each name depends on all the others, on every server.
pub(crate) fn assign<'a>(tools: &BTreeSet<Origin<'a>>) -> BTreeMap<Origin<'a>, Name> {
    let mut servers_by_namespace: HashMap<String, BTreeSet<&str>> = HashMap::new();
    let mut tools_by_name: HashMap<(&str, String), Vec<&str>> = HashMap::new();
    for &(server, tool) in tools {
        servers_by_namespace.entry(namespace(server)).or_default().insert(server);
        tools_by_name.entry((server, clean(tool))).or_default().push(tool);
    }

    let mut taken: HashMap<String, Origin> = HashMap::new();
    let mut names = BTreeMap::new();
    for &(server, tool) in tools {
        let mut name = Name { namespace: namespace(server), name: clean(tool), ..Name::default() };
        let identity = [server, server, "", tool, tool].join("\0");
        let twin_servers = &servers_by_namespace[&name.namespace];
        if twin_servers.len() > 1 {
            name.namespace = mark_namespace(&name.namespace, server);
            let others = twin_servers.iter().filter(|other| **other != server);
            name.collides_with.extend(others.map(|other| other.to_string()));
        }
        let twins = &tools_by_name[&(server, clean(tool))];
        if twins.len() > 1 {
            name.name += &suffix(&identity);
            let others = twins.iter().filter(|other| **other != tool).take(8);
            name.collides_with.extend(others.map(|other| format!("{server}/{other}")));
        }
        name.make_unique(&identity, &taken);
        taken.insert(name.joined(), (server, tool));
        names.insert((server, tool), name);
    }
    names
}

/// Whether Codex will start a server configured under this name.
pub(crate) fn is_server_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:@/".contains(c))
}

impl Name {
    /// The single name that scripts and hooks use.
    pub(crate) fn flat(&self) -> String {
        format!("{}__{}", self.namespace, self.name)
    }

    /// Codex compares names with nothing between the two parts, so `a`/`bc` meets `ab`/`c`.
    fn joined(&self) -> String {
        format!("{}{}", self.namespace, self.name)
    }

    fn make_unique(&mut self, identity: &str, taken: &HashMap<String, Origin>) {
        self.shortened = self.joined().len() > LONGEST;
        let holder = taken.get(&self.joined());
        self.collides_with.extend(holder.map(|(server, tool)| format!("{server}/{tool}")));
        if !self.shortened && holder.is_none() {
            return;
        }
        self.namespace.truncate(LONGEST - SUFFIX_LENGTH);
        self.name.truncate(LONGEST - SUFFIX_LENGTH - self.namespace.len());
        let stem = self.name.clone();
        self.name += &suffix(identity);
        for attempt in 1.. {
            if !taken.contains_key(&self.joined()) {
                break;
            }
            self.name = format!("{stem}{}", suffix(&format!("{identity}\0{attempt}")));
        }
    }
}

fn namespace(server: &str) -> String {
    let cleaned = clean(server);
    if cleaned.starts_with("mcp__") { cleaned } else { format!("mcp__{cleaned}") }
}

fn mark_namespace(namespace: &str, server: &str) -> String {
    let mark = suffix(&[server, server, ""].join("\0"));
    match namespace.strip_suffix("__") {
        Some(stem) => format!("{stem}{mark}__"),
        None => format!("{namespace}{mark}"),
    }
}

fn clean(name: &str) -> String {
    if name.is_empty() {
        return "_".into();
    }
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn suffix(identity: &str) -> String {
    format!("_{}", data_encoding::HEXLOWER.encode(&Sha1::digest(identity)[..6]))
}
