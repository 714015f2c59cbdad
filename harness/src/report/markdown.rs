//! A short summary in Markdown, for a CI job's page.

use std::fmt::Write;

use super::text::{counts, plain_finding, subject};
use super::{Outcome, Report};

/// GitHub drops a summary over 1 MiB.
const MOST_FINDINGS: usize = 100;

pub(crate) fn render_markdown(report: &Report, strict: bool) -> String {
    let verdict = match report.verdict(strict) {
        Ok(true) => "failed",
        Ok(false) => "passed",
        Err(_) => "is incomplete",
    };
    let mut page = format!(
        "## mcp-assay {verdict}\n\n{}\n",
        fenced(&format!("{}\n{}\n", subject(report), counts(report)))
    );
    let mut findings: Vec<_> =
        report.results.iter().filter(|result| result.outcome >= Outcome::Warn).collect();
    findings.sort_by_key(|result| (result.known.is_some(), std::cmp::Reverse(result.outcome)));
    for result in findings.iter().take(MOST_FINDINGS) {
        let label = if result.known.is_some() { "known" } else { result.outcome.as_str() };
        let _ = write!(
            page,
            "<details{}><summary>{label}: <code>{}</code> in {}</summary>\n\n{}\n</details>\n\n",
            if result.fails(strict) { " open" } else { "" },
            result.rule,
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

/// A code block that no text inside can close.
fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}{fence}\n")
}
