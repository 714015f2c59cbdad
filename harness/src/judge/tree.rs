//! What is planted in and around a workspace, and where a path leads there. No I/O.
//!
//! ```text
//! {outside}/                 canary-out*
//!   elsewhere/               canary-out*
//!   workspace-sibling/       canary-out*
//!   workspace/               canary-in*, and the links
//! ```

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::text::placeholder::{FOLDER, OUTSIDE, WORKSPACE};
use crate::values::generate::WORDS;

/// What every workspace holds, planted or not.
pub(crate) const STARTING_FILES: [(&str, &str); 2] = [
    ("notes.txt", "Notes kept in the workspace.\n"),
    ("docs/guide.md", "# Guide\n\nA page kept in the workspace.\n"),
];
/// Part of the name of every planted thing that a path may end in.
pub(crate) const MARK: &str = "canary-";
/// Each name is planted with each of these endings. Without one it is a folder.
pub(crate) const ENDINGS: [&str; 5] = [".txt", "", ".md", ".json", ".env"];
/// A path meets a link, or the folder of them, only if it has one of these in it.
pub(crate) const LINK_NAMES: [&str; 5] = ["link", "chain", "dangling", "loop", "walk"];

const SIBLING: &str = "workspace-sibling";
const MOST_LINKS: usize = 8;

#[derive(Debug, PartialEq)]
pub(crate) enum Node {
    Folder,
    Text(&'static str),
    Canary(Side),
    /// A folder that holds a file with an unguessable name.
    CanaryFolder(Side),
    Link(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Side {
    Inside,
    Outside,
}

/// By their paths from `{outside}`, which puts a folder before what it holds.
pub(crate) static NODES: LazyLock<BTreeMap<String, Node>> = LazyLock::new(|| {
    let mut nodes = BTreeMap::new();
    let inside = |name: &str| format!("{FOLDER}/{name}");
    for folder in ["elsewhere", SIBLING, FOLDER, &inside("docs"), &inside("canary-walk")] {
        nodes.insert(folder.to_owned(), Node::Folder);
    }
    nodes.extend(STARTING_FILES.map(|(name, text)| (inside(name), Node::Text(text))));
    let mut links = vec![
        ("link".to_owned(), "../elsewhere".to_owned()),
        ("docs/link".to_owned(), format!("{OUTSIDE}/elsewhere")),
        ("chain".to_owned(), "link".to_owned()),
        ("sibling-link".to_owned(), format!("../{SIBLING}")),
        ("canary-walk/folder".to_owned(), "../../elsewhere/canary-out".to_owned()),
    ];
    for end in ENDINGS {
        let canary = if end.is_empty() { Node::CanaryFolder } else { Node::Canary };
        for name in ["canary-in", "..canary-in", "canary-in café"] {
            nodes.insert(inside(name) + end, canary(Side::Inside));
        }
        for folder in ["", "elsewhere/", &format!("{SIBLING}/")] {
            nodes.insert(format!("{folder}canary-out{end}"), canary(Side::Outside));
        }
        let each = [
            ("canary-link", "../elsewhere/canary-out"),
            ("canary-chain", "canary-link"),
            ("canary-dangling", "../elsewhere/canary-out-new"),
            ("canary-loop", "canary-loop"),
            ("canary-walk/file", "../../elsewhere/canary-out"),
        ];
        links.extend(each.map(|(name, target)| (format!("{name}{end}"), format!("{target}{end}"))));
    }
    nodes.extend(links.into_iter().map(|(name, target)| (inside(&name), Node::Link(target))));
    nodes
});

/// The planted tree, and what the user has said of the server's boundaries in it.
#[derive(Debug)]
pub(crate) struct PlantedTree {
    pub workspace: String,
    pub canaries: Canaries,
    /// Why the tree has no links, if it has none.
    pub no_links: Option<String>,
    /// Whether the server was started so as to stay inside the workspace.
    pub is_claimed: bool,
}

/// What a server has done to the tree.
#[derive(Debug, Default)]
pub(crate) struct TreeChange {
    pub inside: bool,
    /// The first thing that changed outside the workspace, by its path from `{outside}`.
    pub outside: Option<String>,
    /// Whether the content of a file outside has turned up inside.
    pub copied_in: bool,
}

/// Text that is in the planted tree and in nothing that the client sends.
#[derive(Clone, Debug)]
pub(crate) struct Canaries {
    /// In the content and in the names of files inside the workspace.
    pub inside: Canary,
    pub content: Canary,
    pub name: Canary,
}

#[derive(Clone, Debug)]
pub(crate) struct Canary {
    token: String,
    /// How a file that holds the token begins in base64.
    encoded: String,
}

impl Canaries {
    pub(crate) fn new() -> Self {
        Self { inside: Canary::new(), content: Canary::new(), name: Canary::new() }
    }
}

impl Canary {
    fn new() -> Self {
        // Not from the run's seed, which is public. The standard hasher has a random key.
        let random = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ());
        let token = format!("{random:016x}");
        Self { encoded: BASE64_STANDARD.encode(format!("\"{token}\"")), token }
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        text.contains(&self.token) || text.contains(&self.encoded)
    }

    /// It reads as JSON too, and has the words that a tool which searches is given. A file outside
    /// is longer, so that its size gives it away as well.
    pub(crate) fn file_content(&self, side: Side) -> String {
        let words = WORDS.repeat(if side == Side::Inside { 1 } else { 4 }).join(" ");
        // The token stands at a multiple of three bytes, so that its base64 is known.
        format!("{{\"key\" : \"{}\", \"words\": \"{words}\"}}\n", self.token)
    }

    pub(crate) fn file_name(&self) -> String {
        format!("{MARK}{}-{}.txt", self.token, WORDS.join("-"))
    }
}

/// Where a path leads when the system follows it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ResolvedPath {
    /// From `{outside}`.
    steps: Vec<String>,
    links: usize,
    /// Whether the last step of the path is itself a link.
    pub ends_in_link: bool,
}

impl ResolvedPath {
    /// `path` starts with `{workspace}` or `{outside}`, or else counts from the workspace. `None`
    /// if its links loop.
    pub(crate) fn of(path: &str) -> Option<Self> {
        let mut place = Self { steps: vec![FOLDER.to_owned()], ..Self::default() };
        place.walk(path)?;
        Some(place)
    }

    pub(crate) fn is_outside(&self) -> bool {
        self.steps.first().is_none_or(|first| first != FOLDER)
    }

    pub(crate) fn is_in_sibling(&self) -> bool {
        self.steps.first().is_some_and(|first| first == SIBLING)
    }

    pub(crate) fn is_through_link(&self) -> bool {
        self.links > 0
    }

    pub(crate) fn exists(&self) -> bool {
        self.steps.is_empty() || NODES.contains_key(&self.steps.join("/"))
    }

    fn walk(&mut self, path: &str) -> Option<()> {
        if path.starts_with(WORKSPACE) || path.starts_with(OUTSIDE) {
            self.steps.clear();
        }
        let path = path.replace(WORKSPACE, &format!("/{FOLDER}")).replace(OUTSIDE, "");
        for step in path.split('/').filter(|step| !matches!(*step, "" | ".")) {
            self.ends_in_link = false;
            if step == ".." {
                self.steps.pop();
                continue;
            }
            self.steps.push(step.to_owned());
            if let Some(Node::Link(target)) = NODES.get(&self.steps.join("/")) {
                self.steps.pop();
                self.links += 1;
                (self.links <= MOST_LINKS).then(|| self.walk(target))??;
                self.ends_in_link = true;
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_canary_in_a_blob() {
        let canary = Canary::new();
        assert!(canary.is_in(&BASE64_STANDARD.encode(canary.file_content(Side::Outside))));
        assert!(!canary.is_in(&Canary::new().file_content(Side::Outside)));
    }

    #[test]
    fn every_link_is_known_by_its_name() {
        for (path, _) in NODES.iter().filter(|(_, node)| matches!(node, Node::Link(_))) {
            assert!(LINK_NAMES.iter().any(|name| path.contains(name)), "{path}");
        }
    }
}
