//! What is known of how to call one tool, and a value that comes of it.

use serde_json::Value;

use crate::spec::schema::Schema;

#[derive(Clone, Copy)]
pub(crate) struct Usage<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub schema: &'a Schema,
    /// Whatever tells what the server is about, such as its name and the names of its tools.
    pub server: &'a str,
    /// The user's own samples, by their paths from the workspace.
    pub files: &'a [String],
    /// Whether the server is in a sandbox, where it may be sent code that runs.
    pub is_confined: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Candidate {
    pub value: Value,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// Our own: a sample, something in one, or text in a language that the place asks for.
    Known,
    /// The server's default or example, which may name real data.
    Quoted,
    /// What such a place often takes.
    Guess,
}

impl Source {
    pub(super) fn of<T: Into<Value>>(self, values: impl IntoIterator<Item = T>) -> Vec<Candidate> {
        values.into_iter().map(|value| Candidate { value: value.into(), source: self }).collect()
    }
}
