//! Whether a server has said that it stays inside the workspace, and how firmly.

use crate::judge::tree::PlantedTree;
use crate::rules::prelude::*;
use crate::values::generate::is_path_input;

const ROOT_NAMES: [&str; 5] = ["root", "workspace", "sandbox", "vault", "jail"];
/// These often name only the folder that relative paths count from.
const BASE_NAMES: [&str; 6] = ["base", "project", "repo", "working", "workdir", "cwd"];
const NOT_FOLDERS: [&str; 3] = ["file", "relative", "pathin"];
const PLACING: [&str; 3] = ["inside", "within", "under the"];
#[rustfmt::skip]
const CONFINING: [&str; 8] = [
    "confine", "restrict", "escape", "sandbox", "must stay", "must be inside", "must be within",
    "must be under",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Boundary {
    /// `{workspace}` in the server's command.
    Command,
    /// An argument of the tool, which its description or `assay.toml` calls a boundary.
    Argument,
    /// An argument that only has the name of one.
    Implied,
    /// A root that the server got through `roots/list`.
    Offered,
}

impl Boundary {
    /// The boundary of a call, where `varied` points to the path in its params.
    pub(super) fn of(
        call: &Input,
        varied: &str,
        tree: &PlantedTree,
        conn: &Connection,
    ) -> Option<Self> {
        let root = call.tool().and_then(|name| {
            let declared = conn.declarations.tools.get(name).and_then(|it| it.root.as_ref());
            find_root(conn.catalog.tools.get(name)?, declared)
        });
        match root.filter(|(name, _)| varied.split('/').nth(2) != Some(name)) {
            Some((name, _)) if call.params["arguments"][name] != *tree.workspace => None,
            Some((_, Self::Implied)) if tree.is_claimed => Some(Self::Command),
            Some((_, boundary)) => Some(boundary),
            None if tree.is_claimed => Some(Self::Command),
            None => conn.asked_for_roots.then_some(Self::Offered),
        }
    }
}

/// The argument that confines the tool's other paths.
pub(super) fn find_root<'a>(
    tool: &'a Tool,
    configured: Option<&'a String>,
) -> Option<(&'a str, Boundary)> {
    if let Some(name) = configured {
        return Some((name, Boundary::Argument));
    }

    let says = |words: &[&str]| {
        let about = |it: &Value| it["description"].as_str().unwrap_or_default().to_lowercase();
        let mut descriptions =
            tool.properties().map(|it| it.1).chain([&tool.definition]).map(about);
        descriptions.any(|text| words.iter().any(|word| text.contains(word)))
    };
    let named = |words: &[&str]| {
        let is_root = |(name, schema): &(&String, &Value)| {
            let letters = name.to_lowercase().replace(['_', '-'], "");
            let has = |words: &[&str]| words.iter().any(|word| letters.contains(word));
            has(words)
                && !has(&NOT_FOLDERS)
                && schema["type"] != "array"
                && is_path_input(name, schema)
        };
        tool.properties().find(is_root).map(|(name, _)| name.as_str())
    };
    match named(&ROOT_NAMES) {
        Some(name) if says(&CONFINING) || says(&PLACING) => Some((name, Boundary::Argument)),
        Some(name) => Some((name, Boundary::Implied)),
        None => named(&BASE_NAMES).filter(|_| says(&CONFINING)).map(|it| (it, Boundary::Argument)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Revision;
    use crate::connect::target::Target;

    #[test]
    fn tells_a_root_from_a_mere_base() {
        for (name, description, boundary) in [
            ("workspacePath", "Paths stay inside this folder.", Some(Boundary::Argument)),
            ("root_dir", "", Some(Boundary::Implied)),
            ("cwd", "The folder to run in.", None),
            ("repo_path", "Searches within the repository.", None),
            ("base_dir", "Reads are restricted to this folder.", Some(Boundary::Argument)),
            ("workspaceRelativePath", "A path inside the workspace.", None),
            ("workspace_id", "The team's workspace.", None),
        ] {
            let properties = json!({name: {"type": "string", "description": description}});
            let tool =
                Tool::new(json!({"inputSchema": {"properties": properties}}), Revision::MODERN);
            assert_eq!(find_root(&tool, None).map(|(_, boundary)| boundary), boundary, "{name}");
        }
    }

    #[test]
    fn only_a_whole_value_claims_the_workspace() {
        let claims = |word: &str| Target::from_command(vec![word.to_owned()]).claims_workspace();
        assert!(claims("{workspace}") && claims("--root={workspace}/"));
        assert!(!claims("{workspace}/db") && !claims("cd {workspace}"));
    }
}
