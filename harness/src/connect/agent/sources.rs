//! The author's source files, and which of their lines have run in any process.

use std::collections::BTreeMap;

use super::constants::{Constants, constants_in};

const MOST_FILES: usize = 5_000;
const MOST_BYTES: usize = 64 << 20;
/// How many further lines of a statement are searched for guards.
const LONGEST_EDGE: u32 = 8;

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
    pub(crate) fn constants(&self) -> Constants {
        // A minified file has no lines that count, and is mostly dependencies.
        let own = self.files.values().filter(|file| !file.statements.is_empty());
        constants_in(own.map(|file| file.text.as_str()))
    }

    /// Those that stand where the lines that have run give way to others, as in the test of an `if`.
    pub(crate) fn guards(&self) -> Constants {
        let edges: Vec<String> = self.files.values().map(SourceFile::edges).collect();
        constants_in(edges.iter().map(String::as_str))
    }
}

impl SourceFile {
    /// Each statement that has run and the next if that has not, and the labels that were never met.
    fn edges(&self) -> String {
        let (lines, mut edges): (Vec<&str>, Vec<&str>) = (self.text.lines().collect(), Vec::new());
        let mut before: &[&str] = &[];
        for (first, (last, ran)) in &self.statements {
            let end = (*last).min(first.saturating_add(LONGEST_EDGE)) as usize;
            let own = lines.get(*first as usize - 1..end).unwrap_or_default();
            let is_label = own.first().is_some_and(|it| it.trim_start().starts_with("case "));
            if !ran && (!before.is_empty() || is_label) {
                edges.extend(before.iter().chain(own));
            }
            before = if *ran { own } else { &[] };
        }
        edges.join("\n")
    }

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

    #[test]
    fn a_constant_is_a_guard_until_the_lines_behind_it_have_run() {
        let code = "a = 'plain'\nif a == 'old':\n  g()\n  if n > 7:\n    h()\n";
        let mut sources = Sources::default();
        sources.add("a.py".into(), code.into(), &[1, 2, 3, 4, 5].map(|line| (line, line)));
        sources.ran("a.py", &[1, 2]);
        let guards = sources.guards();
        assert_eq!((guards.strings, guards.numbers), (vec!["old".to_owned()], vec![]));
        sources.ran("a.py", &[3, 4]);
        let guards = sources.guards();
        assert_eq!((guards.strings, guards.numbers), (vec![], vec![7.into()]));
    }
}
