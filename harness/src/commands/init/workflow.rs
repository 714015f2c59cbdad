//! Writes the GitHub workflow.

use std::path::Path;

use super::project::{Step, relative};
use crate::commands::yaml::quote;
use crate::probe::DEFAULT_OUT;

const TEMPLATE: &str = include_str!("workflow.yml");
/// The steps with which each job begins.
const INSTALL: &str = include_str!("install.yml");

/// Each server of a repository gets a workflow and a corpus of its own.
pub(super) fn name(folder: &Path, root: &Path) -> String {
    let path = relative(folder, root).to_lowercase();
    let words = path.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
    Vec::from_iter(["mcp-assay"].into_iter().chain(words)).join("-")
}

/// `folder` holds `assay.toml`.
pub(super) fn text(steps: &[Step], folder: &Path, root: &Path) -> String {
    let set_up: String = steps.iter().map(|it| step(it, root)).collect();
    // The action takes a pattern.
    let findings = relative(&folder.join(DEFAULT_OUT), root).replace('[', "[[]");
    let findings = findings.replace('*', "[*]").replace('?', "[?]");
    let findings = if folder == root { findings } else { format!("./{findings}") };
    let fill_in = |line: &str| match line {
        "@SET_UP@" => format!("{INSTALL}{set_up}"),
        "@FOLDER@" => working_directory(folder, root),
        _ => {
            line.replace("@NAME@", &name(folder, root)).replace("@FINDINGS@", &scalar(&findings))
                + "\n"
        }
    };
    TEMPLATE.lines().map(fill_in).collect()
}

fn step(step: &Step, root: &Path) -> String {
    match step {
        Step::Uses(action, inputs) => {
            let with = if inputs.is_empty() { "" } else { "        with:\n" };
            let inputs =
                inputs.iter().map(|(name, value)| format!("          {name}: {}\n", scalar(value)));
            format!("      - uses: {action}\n{with}{}", String::from_iter(inputs))
        }
        Step::Run { folder, line, .. } => {
            format!("      - run: {}\n{}", scalar(line), working_directory(folder, root))
        }
    }
}

fn working_directory(folder: &Path, root: &Path) -> String {
    if folder == root {
        return String::new();
    }
    // Without the dot, YAML would read a folder such as `1.10` or `null` as something else.
    format!("        working-directory: {}\n", scalar(&format!("./{}", relative(folder, root))))
}

/// Text that stays text, both for YAML and for GitHub's expressions.
fn scalar(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " ./=_-".contains(it);
    if text.chars().all(is_plain) && !text.starts_with(['-', ' ']) && !text.ends_with(' ') {
        return text.to_owned();
    }
    quote(&text.replace("${{", "${{ '$' }}{{"))
}
