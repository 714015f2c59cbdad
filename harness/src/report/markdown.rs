//! A short summary in Markdown, for a CI job's page.

use std::fmt::Write;

use super::text::{counts, incomplete, notes, plain_finding, subject};
use super::{Outcome, Report};

/// GitHub drops a summary over 1 MiB.
const MOST_FINDINGS: usize = 100;

pub(crate) fn render_markdown(report: &Report, strict: bool) -> String {
    let title = match (report.verdict(strict), &report.headline) {
        (Ok(true), None) => " failed".to_owned(),
        (Ok(true), Some(headline)) => format!(" failed, and {headline}"),
        (Ok(false), None) => " passed".to_owned(),
        (Ok(false), Some(headline)) => format!(": {headline}"),
        (Err(_), _) => " is incomplete".to_owned(),
    };
    let totals = format!("{}\n{}\n", subject(report), counts(report));
    let totals = totals + &incomplete(report) + &notes(report);
    let mut page = format!("## mcp-assay{title}\n\n{}\n", fenced(&totals));
    let mut findings: Vec<_> =
        report.results.iter().filter(|result| result.outcome >= Outcome::Warn).collect();
    findings.sort_by_key(|result| (result.known.is_some(), std::cmp::Reverse(result.outcome)));
    for result in findings.iter().take(MOST_FINDINGS) {
        let label = if result.known.is_some() { "known" } else { result.outcome.as_str() };
        let _ = write!(
            page,
            "<details{}><summary>{label}: <code>{}</code> in {}</summary>\n\n{}\n</details>\n\n",
            if result.fails(strict) { " open" } else { "" },
            escaped(&crate::text::printable(&result.title())),
            result.revision,
            fenced(&plain_finding(result)),
        );
    }
    if findings.len() > MOST_FINDINGS {
        let _ = writeln!(
            page,
            "{} more findings are in the full report.",
            findings.len() - MOST_FINDINGS
        );
    }
    page
}

/// Text for the inside of an HTML element.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A code block that no text inside can close.
fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}{fence}\n")
}
