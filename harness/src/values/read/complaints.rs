//! Splits a refusal into its complaints, whichever validator wrote it.

use serde_json::Value;

use super::prose;
use super::words::opening;
use crate::text::text_of;

const LONGEST_REFUSAL: usize = 4_000;
const MOST_COMPLAINTS: usize = 12;

#[derive(Debug)]
pub(super) struct Complaint {
    /// The steps to the argument, where the validator gives them.
    pub path: Vec<String>,
    pub text: String,
}

pub(super) fn complaints(refusal: &str) -> Vec<Complaint> {
    let refusal = opening(refusal, LONGEST_REFUSAL);
    let mut found = issues(refusal).unwrap_or_else(|| sentences(refusal));
    found.truncate(MOST_COMPLAINTS);
    found
}

/// A JSON list with an object for each, as zod, Ajv and pydantic give.
fn issues(refusal: &str) -> Option<Vec<Complaint>> {
    let list = refusal.match_indices('[').take(4).find_map(|(start, _)| {
        let mut values = serde_json::Deserializer::from_str(&refusal[start..]).into_iter();
        values.next()?.ok().filter(|it: &Value| it[0].is_object())
    })?;
    let issue = |issue: &Value| {
        let said = issue["message"].as_str().or(issue["msg"].as_str())?;
        let path = match ["path", "loc", "instancePath"].iter().find_map(|it| issue.get(it)) {
            Some(Value::Array(steps)) => steps.iter().map(text_of).collect(),
            path => steps(path.and_then(Value::as_str).unwrap_or_default()),
        };
        Some(Complaint { path, text: said.to_owned() })
    };
    list.as_array()?.iter().map(issue).collect()
}

fn sentences(refusal: &str) -> Vec<Complaint> {
    let mut found: Vec<Complaint> = Vec::new();
    let mut heading = Vec::new();
    for line in refusal.lines().flat_map(|line| line.split("; ")) {
        let text = line.split(" [type=").next().unwrap_or_default().trim();
        let is_item = text.starts_with(['-', '*', '•']) && prose::bulleted(text).len() == 1;
        match found.last_mut() {
            _ if text.is_empty() || text.starts_with("For further information") => {}
            // Pydantic puts the path on a line of its own.
            _ if is_path(line) && refusal.contains("validation error") => heading = steps(line),
            Some(last) if is_item && last.text.ends_with([':', ',']) => {
                last.text += &format!(" {},", prose::bulleted(text).concat());
            }
            Some(last) if text.starts_with("→ at ") => {
                last.path = steps(text.trim_start_matches("→ at "));
            }
            _ => {
                let (text, path) = match text.rsplit_once(" at ").filter(|it| is_path(it.1)) {
                    Some((_, path)) => (text, steps(path)),
                    None => (text, std::mem::take(&mut heading)),
                };
                found.push(Complaint { path, text: text.to_owned() });
            }
        }
    }
    found
}

fn is_path(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "_-.[]/".contains(it))
}

fn steps(path: &str) -> Vec<String> {
    path.split(['.', '/', '[', ']']).filter(|it| !it.is_empty()).map(str::to_owned).collect()
}
