//! `${…}` in the values of a JSON configuration file.

use std::path::{MAIN_SEPARATOR_STR, PathBuf};

use serde_json::Value;

use super::Variables;

pub(super) struct Scope<'a> {
    /// The host substitutes nothing.
    pub(super) literal: bool,
    pub(super) project: PathBuf,
    /// VS Code's `inputs`, which it would ask the user for.
    pub(super) inputs: &'a Value,
    pub(super) variables: Variables<'a>,
}

pub(super) struct Substitution<'a> {
    scope: &'a Scope<'a>,
    /// Each variable and input so far, with its value.
    pub(super) used: Vec<(String, String)>,
}

impl<'a> Substitution<'a> {
    pub(super) fn new(scope: &'a Scope<'a>) -> Self {
        Self { scope, used: Vec::new() }
    }

    /// What is put in is not expanded again.
    pub(super) fn expand(&mut self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, opened)) = text.split_once("${").filter(|_| !self.scope.literal)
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
        let (name, fallback) = match reference {
            "workspaceFolder" | "workspaceRoot" => return Ok(project.display().to_string()),
            "workspaceFolderBasename" => {
                return Ok(project.file_name().unwrap_or_default().display().to_string());
            }
            "userHome" => {
                return Ok(std::env::home_dir().unwrap_or_default().display().to_string());
            }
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
