//! Which of the author's lines ran: as text, in the HTML page, and as LCOV.

use std::collections::BTreeSet;
use std::fmt::Write;

use maud::{Markup, html};

use super::parts::Remark;
use crate::report::{Coverage, FileCoverage, Report};
use crate::text::secrets::hide_in_source;
use crate::text::{cut, printable};

/// How many files the text lists without `--verbose`.
const FILES_SHOWN: usize = 5;
/// How many lines the page shows around an unreached one, and how many of all files together.
const CONTEXT: u32 = 2;
const MOST_LINES: usize = 20_000;

/// Rounded down, so that 100% means every line.
fn percent(covered: usize, lines: usize) -> String {
    format!("{}%", covered * 100 / lines.max(1))
}

fn summary(Coverage { lines, covered, .. }: &Coverage) -> String {
    format!("{} of the server's own lines ran ({covered} of {lines})", percent(*covered, *lines))
}

/// Those with the most lines left come first.
fn by_need(coverage: &Coverage) -> Vec<&FileCoverage> {
    let mut files = Vec::from_iter(&coverage.files);
    files.sort_by_key(|file| std::cmp::Reverse(file.unreached.len()));
    files
}

pub(super) fn remark(report: &Report, verbose: bool) -> Option<Remark> {
    let coverage = report.coverage.as_ref()?;
    let shown = if verbose { usize::MAX } else { FILES_SHOWN };
    let row = |file: &FileCoverage| {
        let share = percent(file.covered, file.lines);
        format!("{share:>4}  {} ({} not reached)", cut(&file.file, 200), file.unreached.len())
    };
    let mut details: Vec<_> = by_need(coverage).into_iter().take(shown).map(row).collect();
    if let rest @ 1.. = coverage.files.len() - details.len() {
        details.push(format!("      and {rest} more, which --verbose lists"));
    }
    Some(Remark { details, ..Remark::neutral("coverage:", summary(coverage)) })
}

pub(super) fn section(report: &Report) -> Markup {
    let mut room = MOST_LINES;
    html! {
        @if let Some(coverage) = &report.coverage {
            h2 { "Coverage" }
            p { (summary(coverage)) ". The marked lines were not reached." }
            @for file in by_need(coverage) {
                details {
                    summary {
                        code { (printable(&file.file)) } " "
                        small { (percent(file.covered, file.lines)) ", " (file.covered) " of " (file.lines) }
                    }
                    (listing(file, &mut room))
                }
            }
        }
    }
}

fn listing(file: &FileCoverage, room: &mut usize) -> Markup {
    let around = |line: &u32| line.saturating_sub(CONTEXT).max(1)..=line.saturating_add(CONTEXT);
    let shown: BTreeSet<u32> = file.unreached.iter().flat_map(around).collect();
    if shown.is_empty() || shown.len() > *room {
        return html! { p { @if shown.is_empty() { "Every line ran." } @else { "The JSON report lists the lines." } } };
    }
    *room -= shown.len();
    let text = hide_in_source(&file.text);
    html! {
        pre.source {
            @for (number, line) in (1..).zip(text.lines()).filter(|(number, _)| shown.contains(number)) {
                @if number > 1 && !shown.contains(&(number - 1)) { "    ⋮\n" }
                @let line = format!("{number:>5}  {}", cut(&printable(&line.replace('\t', "    ")), 300));
                @if file.unreached.binary_search(&number).is_ok() { mark { (line) } } @else { (line) }
                "\n"
            }
        }
    }
}

/// It tells only whether a line ran, and not how often.
pub(super) fn lcov(report: &Report) -> String {
    let mut out = String::new();
    for file in report.coverage.iter().flat_map(|coverage| &coverage.files) {
        let reached = file.reached.iter().map(|line| (line, 1));
        let lines: BTreeSet<_> =
            reached.chain(file.unreached.iter().map(|line| (line, 0))).collect();
        let _ = writeln!(out, "TN:\nSF:{}", printable(&file.file));
        lines.iter().for_each(|(line, count)| _ = writeln!(out, "DA:{line},{count}"));
        let _ = writeln!(out, "LF:{}\nLH:{}\nend_of_record", file.lines, file.covered);
    }
    out
}
