//! What the reports of every command are made of.

use std::cmp::Reverse;

use anstyle::Style;

use crate::report::finding::{BOLD, style_of};
use crate::report::{Outcome, Report, RuleResult, Server};
use crate::text::{cut, printable};

pub(super) const PLAIN: Style = Style::new();
/// How many names a list shows before it counts the rest.
const NAMES_SHOWN: usize = 8;

/// A labelled line, such as a note or a finding without evidence.
pub(super) struct Remark {
    /// Decides the label's colour.
    pub outcome: Outcome,
    pub label: &'static str,
    pub text: String,
    /// Further lines, set in below it.
    pub details: Vec<String>,
}

impl Remark {
    pub(super) fn new(outcome: Outcome, text: String) -> Self {
        Self { outcome, label: outcome.as_str(), text, details: Vec::new() }
    }

    pub(super) fn neutral(label: &'static str, text: String) -> Self {
        Self { label, ..Self::new(Outcome::Skip, text) }
    }

    pub(super) fn note(text: &str) -> Self {
        Self::neutral("note:", text.to_owned())
    }
}

/// Text for a terminal. Styles are always written; the stream strips them where unwanted.
#[derive(Default)]
pub(super) struct Page(pub String);

impl Page {
    pub(super) fn remarks(&mut self, remarks: impl IntoIterator<Item = Remark>) {
        for Remark { outcome, label, text, details } in remarks {
            let style = style_of(outcome);
            self.0 += &format!("{style}{label}{style:#} {}\n", printable(&text));
            details.iter().for_each(|line| self.line(3, PLAIN, line));
        }
    }

    pub(super) fn heading(&mut self, text: &str) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
        self.line(0, BOLD, text);
    }

    pub(super) fn row(&mut self, depth: usize, style: Style, label: &str, text: &str) {
        self.0 +=
            &format!("{}{style}{label:<9}{style:#} {}\n", "  ".repeat(depth), printable(text));
    }

    pub(super) fn block(&mut self, depth: usize, text: &str) {
        text.lines().for_each(|line| self.line(depth, PLAIN, line));
    }

    pub(super) fn line(&mut self, depth: usize, style: Style, text: &str) {
        self.0 += &format!("{}{style}{}{style:#}\n", "  ".repeat(depth), printable(text));
    }
}

/// The name and the version, as far as the server gave them.
pub(super) fn server_label(server: &Server) -> String {
    let parts = [&server.name, &server.version].into_iter().flatten().filter(|it| !it.is_empty());
    parts.map(|part| cut(&printable(part), 60)).collect::<Vec<_>>().join(" ")
}

/// Failures, then warnings, then the known ones. Those in the author's own code lead each kind.
pub(super) fn findings(report: &Report) -> Vec<&RuleResult> {
    let mut findings =
        Vec::from_iter(report.results.iter().filter(|it| it.outcome >= Outcome::Warn));
    findings.sort_by_key(|it| (it.known.is_some(), Reverse(it.outcome), it.key.subject.is_none()));
    findings
}

/// Each finding with its twins in other revisions.
pub(super) fn across_revisions<'a>(
    findings: impl Iterator<Item = &'a RuleResult>,
) -> Vec<Vec<&'a RuleResult>> {
    grouped(findings, |it| {
        let file = it.transcript.as_ref().map(|path| path.to_string_lossy());
        let file = file.map(|name| name.replace(it.revision.as_str(), ""));
        // A subject and a cause identify it. Each revision draws arguments of its own for the message.
        let message = it.key.subject.is_none().then_some(&it.message);
        (&it.server, &it.rule, &it.key, it.outcome, &it.known, message, file)
    })
}

pub(super) fn lines(lines: &[String]) -> String {
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

pub(super) fn names(names: Vec<&str>) -> String {
    let shown: Vec<_> = names.iter().take(NAMES_SHOWN).map(|name| cut(name, 60)).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// Groups with equal keys, in the order first seen.
pub(super) fn grouped<'a, K: PartialEq>(
    results: impl Iterator<Item = &'a RuleResult>,
    key: impl Fn(&'a RuleResult) -> K,
) -> Vec<Vec<&'a RuleResult>> {
    let mut groups: Vec<Vec<&RuleResult>> = Vec::new();
    for result in results {
        match groups.iter_mut().find(|group| key(group[0]) == key(result)) {
            Some(group) => group.push(result),
            None => groups.push(vec![result]),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Revision;
    use crate::judge::Key;

    #[test]
    fn a_tool_has_one_finding_whatever_each_revision_has_sent() {
        let count = |subject: Option<&str>| {
            let both = [Revision::MODERN, Revision::NEWEST_LEGACY].map(|revision| RuleResult {
                key: Key { subject: subject.map(str::to_owned), cause: None },
                ..RuleResult::passed("tools/runtime-error", revision, revision.as_str())
            });
            across_revisions(both.iter()).len()
        };
        assert_eq!([count(Some("tool a")), count(None)], [1, 2]);
    }
}
