//! Variables and `~` in the values of a JSON configuration file.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR_STR, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::dialect::Dialect;
use super::listed::Variables;

/// `$NAME`, `${NAME}` and `${NAME:-default}`.
static GEMINI_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?<bare>[0-9A-Za-z_]+)|\$\{(?<name>[^}]+?)(:-(?<default>[^}]*))?\}")
        .expect("a valid pattern")
});

pub(super) struct Scope<'a> {
    pub(super) dialect: Dialect,
    pub(super) project: Option<PathBuf>,
    /// Variables that the host reads from a file, for settings only.
    pub(super) defaults: BTreeMap<String, String>,
    /// VS Code's `inputs`, which it would ask the user for.
    pub(super) inputs: &'a Value,
    pub(super) variables: Variables<'a>,
}

pub(super) struct Substitution<'a> {
    pub(super) scope: &'a Scope<'a>,
    /// Each variable and input so far, with its value.
    pub(super) used: Vec<(String, String)>,
}

impl Substitution<'_> {
    /// What is put in is not expanded again.
    pub(super) fn expand(&mut self, text: &str) -> Result<String, String> {
        match self.scope.dialect {
            Dialect::ClaudeDesktop | Dialect::Zed => Ok(text.to_owned()),
            Dialect::Gemini => Ok(self.as_gemini(text, false)),
            Dialect::ClaudeCode | Dialect::VsCode => self.braces(text),
        }
    }

    /// The value of a header, or of a variable for the server.
    pub(super) fn expand_setting(&mut self, text: &str) -> Result<String, String> {
        match self.scope.dialect {
            Dialect::Gemini => Ok(self.as_gemini(text, true)),
            _ => self.expand(text),
        }
    }

    /// A command, an argument or a folder.
    pub(super) fn expand_path(&mut self, text: &str) -> Result<String, String> {
        let text = self.expand(text)?;
        let rest = text.strip_prefix('~').filter(|_| self.scope.dialect == Dialect::VsCode);
        Ok(match rest.filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\'])) {
            Some(rest) => home() + rest,
            None => text,
        })
    }

    /// A variable without a value is empty in a setting, and elsewhere stays as it is written.
    fn as_gemini(&mut self, text: &str, is_setting: bool) -> String {
        let value = |found: &Captures| {
            let part = |group| found.name(group).map(|it| it.as_str());
            let name = part("bare").or(part("name")).unwrap_or_default();
            let from_file = self.scope.defaults.get(name).filter(|_| is_setting);
            match ((self.scope.variables)(name), part("default")) {
                (None, Some(default)) => default.to_owned(),
                (None, None) if !is_setting => found[0].to_owned(),
                (value, _) => {
                    let value = value.or(from_file.cloned());
                    self.used.extend(value.clone().map(|value| (name.to_owned(), value)));
                    value.unwrap_or_default()
                }
            }
        };
        GEMINI_REFERENCE.replace_all(text, value).into_owned()
    }

    fn braces(&mut self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, opened)) = text.split_once("${")
            && let Some((reference, after)) = opened.split_once('}')
        {
            expanded += before;
            expanded += &self.resolve(reference)?;
            text = after;
        }
        Ok(expanded + text)
    }

    fn resolve(&mut self, reference: &str) -> Result<String, String> {
        let Scope { project, inputs, variables, .. } = self.scope;
        let project = project.clone().unwrap_or_default();
        let (name, fallback) = match reference {
            "workspaceFolder" | "workspaceRoot" => return Ok(project.display().to_string()),
            "workspaceFolderBasename" => {
                return Ok(project.file_name().unwrap_or_default().display().to_string());
            }
            "userHome" => return Ok(home()),
            "pathSeparator" | "/" => return Ok(MAIN_SEPARATOR_STR.into()),
            _ => match reference.split_once(':') {
                Some((name, rest)) if rest.starts_with('-') => (name, rest.get(1..)),
                Some(("env", name)) => (name, Some("")),
                Some(("input", id)) => {
                    let input = inputs.as_array().into_iter().flatten().find(|one| one["id"] == id);
                    (id, input.and_then(|input| input["default"].as_str()))
                }
                Some(_) => {
                    return Err(format!("only the host itself can fill in ${{{reference}}}"));
                }
                None => (reference, None),
            },
        };
        match (variables(name), fallback) {
            (Some(value), _) if !value.is_empty() || fallback.is_none() => {
                self.used.push((name.to_owned(), value.clone()));
                Ok(value)
            }
            (_, Some(fallback)) => Ok(fallback.into()),
            (_, None) => {
                Err(format!("${{{reference}}} has no value; give one with --env {name}=…"))
            }
        }
    }
}

fn home() -> String {
    std::env::home_dir().unwrap_or_default().display().to_string()
}
