//! A short summary in Markdown, for a CI job's page.

use super::parts::{Page, findings};
use super::prose::of_result;
use super::text::{counts, incomplete, notes, subject};
use super::{sdk, tools};
use crate::report::finding::LINE_LENGTH;
use crate::report::{Report, plain_finding};
use crate::text::{cut, printable};

/// GitHub drops a summary over 1 MiB.
const MOST_FINDINGS: usize = 100;

pub(super) fn render(report: &Report, strict: bool) -> String {
    let title = match (report.verdict(strict), &report.headline) {
        (Ok(true), None) => " failed".to_owned(),
        (Ok(true), Some(headline)) => format!(" failed, and {headline}"),
        (Ok(false), None) => " passed".to_owned(),
        (Ok(false), Some(headline)) => format!(": {headline}"),
        (Err(_), _) => " is incomplete".to_owned(),
    };
    let (table, subject) = (tools::table(report, false), subject(report));
    let mut totals = Page(format!("{table}{subject}\n{}\n{}", counts(report), incomplete(report)));
    totals.remarks(
        notes(report)
            .chain(sdk::remarks(report, strict, sdk::VERBOSE))
            .chain(super::coverage::remark(report, false)),
    );
    let totals = anstream::adapter::strip_str(&totals.0).to_string();
    let mut page = format!("## mcp-assay{title}\n\n{}\n", fenced(&totals));
    let mut findings = findings(report);
    findings.retain(|result| !sdk::is_folded(result, strict));
    for result in findings.iter().take(MOST_FINDINGS) {
        let label = if result.known.is_some() { "known" } else { result.outcome.as_str() };
        let summary = maud::html! {
            summary {
                (label) ": " (of_result(result, &cut(&result.message, LINE_LENGTH)))
                " (" code { (printable(&result.title())) } " in " (result.revision) ")"
            }
        };
        let open = if result.fails(strict) { " open" } else { "" };
        let (summary, text) = (summary.into_string(), fenced(&plain_finding(result)));
        page += &format!("<details{open}>{summary}\n\n{text}\n</details>\n\n");
    }
    if let rest @ 1.. = findings.len().saturating_sub(MOST_FINDINGS) {
        page += &format!("{rest} more findings are in the full report.\n");
    }
    page
}

/// A code block that no text inside can close.
fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}{fence}\n")
}
