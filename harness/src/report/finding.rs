//! One finding as text, for a terminal, a test's output or the inside of another format.

use std::cell::RefCell;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::difference::{side_by_side, unified};
use super::{Outcome, RuleResult};
use crate::rules;
use crate::spec::client::abridged;
use crate::text::{cut, printable};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const LABEL: Style = AnsiColor::Blue.on_default().bold();
/// How much of a message's text is shown. `--format json` has more.
pub(super) const LINE_LENGTH: usize = 400;

pub(crate) fn plain_finding(result: &RuleResult) -> String {
    anstream::adapter::strip_str(&styled_finding(&[result], true)).to_string()
}

/// `group` holds the finding's result in each revision where it is the same.
pub(crate) fn styled_finding(group: &[&RuleResult], in_full: bool) -> String {
    let mut out = String::new();
    let Some(first) = group.first() else { return out };
    let (style, outcome) = (style_of(first.outcome), first.outcome.as_str());
    let message = cut(&printable(&first.message), LINE_LENGTH);
    let _ = writeln!(out, "{style}{outcome}[{}]{style:#}{BOLD}: {message}{BOLD:#}", first.rule);
    let rows = RefCell::new(out);
    let styled_row = |label: &str, text: &str| {
        let _ = writeln!(rows.borrow_mut(), "  {LABEL}{label:>8}{LABEL:#}  {text}");
    };
    let row = |label: &str, text: &str| styled_row(label, &printable(text));
    row("in", &revisions(group));
    if !first.key.is_plain() {
        row("about", &cut(&first.key.to_string(), LINE_LENGTH));
    }
    if let Some(reason) = &first.known {
        row("known", reason);
    }
    if let Some(remark) = first.sdk_remark() {
        row("sdk", &remark);
    }
    if let Some(thrown) = &first.exception {
        row("thrown", &thrown.outline());
    }
    if let Some(location) = &first.location {
        row("-->", &cut(&location.to_string(), LINE_LENGTH));
        location.excerpt().iter().for_each(|line| row("", line));
    }
    for caller in first.exception.iter().flat_map(|it| &it.callers).filter(|_| in_full) {
        row("from", &cut(&caller.to_string(), LINE_LENGTH));
    }
    let Some(evidence) = &first.evidence else { return rows.take() };
    if !in_full {
        row("replay", &evidence.replay);
        return rows.take();
    }
    let rule = rules::find(&first.rule);
    if let Some(rule) = rule {
        row("rule", &format!("{} ({})", rule.summary, rule.level_in(first.revision).as_str()));
        if !rule.section.is_empty() {
            row("", &rule.link_for(first.revision, &first.key));
        }
    }
    for (label, text) in
        [("sent", &evidence.sent), ("expected", &evidence.expected), ("seen", &evidence.seen)]
    {
        if let Some(text) = text {
            row(label, &cut(&abridged(text), LINE_LENGTH));
        }
    }
    if !evidence.difference.is_empty() {
        let show = if first.is_of_diff() { side_by_side } else { unified };
        for (index, line) in show(&evidence.difference).iter().enumerate() {
            styled_row(if index == 0 { "diff" } else { "" }, line);
        }
    }
    for (label, lines) in [("stderr", &evidence.stderr), ("also", &evidence.also)] {
        for (index, line) in lines.iter().enumerate() {
            row(if index == 0 { label } else { "" }, &cut(line, LINE_LENGTH / 2));
        }
    }
    if !evidence.repeats {
        row("note", "this has not been seen again on a fresh process");
    }
    // The advice is about code that the SDK's user does not own.
    if let Some(rule) = rule.filter(|_| first.sdk.is_none()) {
        row("fix", rule.fix);
    }
    row("replay", &evidence.replay);
    rows.take()
}

pub(super) fn revisions(group: &[&RuleResult]) -> String {
    group.iter().map(|result| result.revision.as_str()).collect::<Vec<_>>().join(", ")
}

pub(super) const fn style_of(outcome: Outcome) -> Style {
    let colour = match outcome {
        Outcome::Fail => AnsiColor::Red,
        Outcome::Warn => AnsiColor::Yellow,
        Outcome::Pass => AnsiColor::Green,
        Outcome::Skip => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}
