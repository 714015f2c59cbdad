//! The table of tools as text.

use super::parts::{PLAIN, Page, Remark, names};
use crate::report::finding::{BOLD, style_of};
use crate::report::{Outcome, Report, ToolRow, ToolStatus};
use crate::text::{cut, printable};

/// Without `--verbose`, so many tools get a row, and so many their lines of `assay.toml`.
const ROWS_SHOWN: usize = 40;
const HELP_SHOWN: usize = 3;
const NAME_LENGTH: usize = 48;
const WHY_LENGTH: usize = 120;

/// Those that need the reader's attention come first.
pub(super) fn by_urgency(report: &Report) -> Vec<&ToolRow> {
    let mut rows: Vec<_> = report.tools.iter().collect();
    rows.sort_by_key(|row| row.status);
    rows
}

/// Ends with an empty line, unless there is no tool.
pub(super) fn table(report: &Report, verbose: bool) -> String {
    let mut page = Page::default();
    let (rows, left_alone): (Vec<_>, Vec<_>) =
        by_urgency(report).into_iter().partition(|row| row.status != ToolStatus::LeftAlone);
    let limit = |most| if verbose { usize::MAX } else { most };
    let (shown, rest) = rows.split_at(rows.len().min(limit(ROWS_SHOWN)));
    let name = |row: &ToolRow| cut(&printable(&row.title()), NAME_LENGTH);
    let width = shown.iter().map(|row| name(row).chars().count()).fold("tool".len(), usize::max);
    if !shown.is_empty() {
        page.line(0, BOLD, &format!("{:width$}  calls  succeeded", "tool"));
    }
    for row in shown {
        let why = row.why.as_deref().unwrap_or_default().split_whitespace();
        let why = cut(&why.collect::<Vec<_>>().join(" "), WHY_LENGTH);
        let remarks = [cut(&row.effects.join(", "), WHY_LENGTH), why];
        let why = remarks.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(": ");
        let line = format!("{:width$} {:>6} {:>10}  {why}", name(row), row.calls, row.succeeded);
        let style = if row.status < ToolStatus::Reached { style_of(Outcome::Warn) } else { PLAIN };
        page.line(0, style, line.trim_end());
    }
    if !rest.is_empty() {
        let reached = rest.iter().filter(|row| row.status == ToolStatus::Reached).count();
        let line = format!("and {} more, of which {reached} succeeded", rest.len());
        page.line(0, PLAIN, &format!("{line}; --verbose lists them"));
    }
    let (walled, rows): (Vec<&ToolRow>, Vec<_>) = rows.iter().partition(|row| row.is_walled_in);
    if !walled.is_empty() {
        let titles: Vec<_> = walled.iter().map(|row| row.title()).collect();
        let tools = names(titles.iter().map(String::as_str).collect());
        let ways = "--sandbox-allow opens a folder or a host, and --allow-tool lets a tool out";
        page.remarks([Remark::neutral("blocked:", format!("{tools}: {ways}"))]);
    }
    let help = rows.iter().filter_map(|row| row.help.as_deref()).take(limit(HELP_SHOWN));
    let details: Vec<_> = help.flat_map(str::lines).map(str::to_owned).collect();
    if !details.is_empty() {
        let text = "put arguments that work in assay.toml".to_owned();
        page.remarks([Remark { details, ..Remark::neutral("help:", text) }]);
    }
    if !left_alone.is_empty() {
        let titles: Vec<_> = left_alone.iter().map(|row| row.title()).collect();
        let titles: Vec<_> = titles.iter().map(String::as_str).collect();
        let tools = if verbose { titles.join(", ") } else { names(titles) };
        let text = format!("{tools}: not known to be safe; --allow-tool GLOB permits calls");
        page.remarks([Remark::neutral("left alone:", text)]);
    }
    let sandbox = report.sandbox.summary(!left_alone.is_empty());
    page.remarks(sandbox.map(|text| Remark::neutral("sandbox:", text)));
    if page.0.is_empty() { page.0 } else { page.0 + "\n" }
}
