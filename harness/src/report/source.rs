//! What a report says of the author's code: where a finding is, and which lines ran.

use serde::Serialize;

use crate::judge::Raiser;
use crate::text::{cut, printable};

/// A longer line is not source that a person wrote.
const LONGEST_LINE: usize = 200;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Location {
    /// From the current folder, if it is inside that.
    pub file: String,
    pub line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// The text of the line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// The exception behind a finding.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Thrown {
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    pub raised_by: Raiser,
    /// The author's frames that led to the finding's location, innermost first.
    pub callers: Vec<Location>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Coverage {
    pub lines: usize,
    pub covered: usize,
    pub files: Vec<FileCoverage>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct FileCoverage {
    pub file: String,
    pub lines: usize,
    pub covered: usize,
    pub unreached: Vec<u32>,
    #[serde(skip)]
    pub reached: Vec<u32>,
    #[serde(skip)]
    pub text: String,
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)?;
        self.column.iter().try_for_each(|column| write!(out, ":{column}"))?;
        self.function.iter().try_for_each(|function| write!(out, ", in {function}"))
    }
}

impl Location {
    /// The line after its number, and below it a mark at the column, or else along the line.
    pub(crate) fn excerpt(&self) -> Vec<String> {
        let Some(source) = &self.source else { return Vec::new() };
        let (code, number) = (source.trim(), self.line.to_string());
        let indent = source.chars().take_while(|it| it.is_whitespace()).count();
        let before = self.column.map(|column| (column as usize).saturating_sub(1 + indent));
        let width = |text: &str| printable(text).chars().count();
        let mark = match before.filter(|before| *before < LONGEST_LINE) {
            Some(before) => " ".repeat(width(&String::from_iter(code.chars().take(before)))) + "^",
            None => "^".repeat(width(code).min(LONGEST_LINE)),
        };
        let gutter = " ".repeat(number.len());
        vec![format!("{number} | {}", cut(code, LONGEST_LINE)), format!("{gutter} | {mark}")]
    }
}

impl Thrown {
    pub(crate) fn outline(&self) -> String {
        match self.message.lines().next() {
            Some(line) => format!("{}: {}", self.kind, cut(line, LONGEST_LINE)),
            None => self.kind.clone(),
        }
    }
}

impl FromIterator<FileCoverage> for Coverage {
    fn from_iter<T: IntoIterator<Item = FileCoverage>>(files: T) -> Self {
        let files = Vec::from_iter(files);
        let sum = |count: fn(&FileCoverage) -> usize| files.iter().map(count).sum();
        Self { lines: sum(|it| it.lines), covered: sum(|it| it.covered), files }
    }
}
