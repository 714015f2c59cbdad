//! The author's source files, and which of their lines have run in any process.

use std::collections::BTreeMap;

use super::constants::{Constants, constants_in};

const MOST_FILES: usize = 5_000;
const MOST_BYTES: usize = 64 << 20;

#[derive(Debug, Default)]
pub(crate) struct Sources {
    pub files: BTreeMap<String, SourceFile>,
    /// Why an agent could not start.
    pub failure: Option<String>,
    pub(super) has_loaded: bool,
    bytes: usize,
}

/// The text comes from the agent. The harness opens no path that a server names, since that would
/// let a confined one read through the walls.
#[derive(Debug)]
pub(crate) struct SourceFile {
    pub text: String,
    /// By its first line: the last line of each statement, and whether it has run.
    statements: BTreeMap<u32, (u32, bool)>,
}

impl Sources {
    pub(super) fn add(&mut self, path: String, text: String, statements: &[(u32, u32)]) {
        if self.files.len() >= MOST_FILES
            || self.bytes + text.len() > MOST_BYTES
            || path.len() > 4096
        {
            return;
        }
        let lines = 1..=u32::try_from(text.split('\n').count()).unwrap_or(u32::MAX);
        let statements = statements.iter().filter(|(first, _)| lines.contains(first));
        let statements = statements.map(|(first, last)| (*first, (*last, false))).collect();
        self.files.entry(path).or_insert_with(|| {
            self.bytes += text.len();
            SourceFile { text, statements }
        });
    }

    /// Says how many statements have run for the first time.
    pub(super) fn ran(&mut self, path: &str, lines: &[u32]) -> usize {
        let Some(file) = self.files.get_mut(path) else { return 0 };
        let is_new = |line: &&u32| {
            let statement = file.statements.range_mut(..=**line).next_back().map(|(_, it)| it);
            statement.is_some_and(|(last, ran)| **line <= *last && !std::mem::replace(ran, true))
        };
        lines.iter().filter(is_new).count()
    }

    /// The strings and numbers that are written in the author's code.
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for feedback in `fuzz`"))]
    pub(crate) fn constants(&self) -> Constants {
        constants_in(self.files.values().map(|file| file.text.as_str()))
    }
}

impl SourceFile {
    /// The lines that count, each with whether it has run.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (u32, bool)> {
        self.statements.iter().map(|(line, (_, ran))| (*line, *ran))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_counts_once_whichever_of_its_lines_ran() {
        let mut sources = Sources::default();
        sources.add(
            "a.py".into(),
            "f(\n  1)\n\ng('x')\n".into(),
            &[(1, 2), (4, 4), (0, 0), (99, 99)],
        );
        assert_eq!(sources.ran("a.py", &[2, 1, 3, 0, u32::MAX]), 1);
        assert_eq!((sources.ran("a.py", &[1]), sources.ran("b.py", &[1])), (0, 0));
        assert_eq!(Vec::from_iter(sources.files["a.py"].lines()), [(1, true), (4, false)]);
        assert_eq!(sources.constants().strings, ["x"]);
    }
}
