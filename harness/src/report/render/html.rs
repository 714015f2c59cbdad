//! One self-contained page, with no script. The templates escape every value that they are given.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::finding_html::{badge, card, link};
use super::parts::{Remark, across_revisions, findings, grouped, lines};
use super::prose::prose;
use super::text::{counts, incomplete, subject};
use super::{sdk, tools_html};
use crate::report::{Outcome, Report, RuleResult, SkipKind};
use crate::rules;
use crate::text::printable;

/// Of more findings than this, only the first is open, so that the rest can be read as a list.
const MOST_OPEN: usize = 3;

pub(super) fn render(report: &Report, strict: bool) -> String {
    let (folded, findings): (Vec<_>, Vec<_>) =
        findings(report).into_iter().partition(|result| sdk::is_folded(result, strict));
    let [folded, findings] = [folded, findings].map(|it| across_revisions(it.into_iter()));
    let verdict = match report.verdict(strict) {
        Ok(true) => "fail",
        Ok(false) if report.headline.is_some() => "warn",
        Ok(false) => "pass",
        Err(_) => "incomplete",
    };
    let sandbox = report.sandbox.summary(!report.tools_left_alone.is_empty());
    let notes = Vec::from_iter(report.notes.iter().map(|note| Remark::note(note)));
    let body = html! {
        @if report.incomplete.is_some() { pre { (incomplete(report)) } }
        (remarks(sandbox.map(|text| Remark::neutral("sandbox:", text)).as_slice()))
        @if !findings.is_empty() || !folded.is_empty() { h2 { "Findings" } }
        @for (index, group) in findings.iter().enumerate() { (card(report, group, index == 0 || findings.len() <= MOST_OPEN)) }
        (remarks(&sdk::remarks(report, strict, "they are folded below")))
        @if !folded.is_empty() {
            details { summary { "The SDK's findings" } @for group in &folded { (card(report, group, false)) } }
        }
        (tools_html::section(report))
        (super::coverage::section(report))
        @if !notes.is_empty() { h2 { "Notes" } (remarks(&notes)) }
        (rule_tables(report))
    };
    page(&subject(report), verdict, &counts(report), body)
}

/// The frame of every page. Its policy forbids scripts and any request.
pub(super) fn page(subject: &str, verdict: &str, summary: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "mcp-assay: " (subject) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "mcp-assay" } p.subject { (subject) }
                p.summary { span class={ "badge " (verdict) } { (verdict) } " " (summary) }
                (body)
            }
        }
    };
    page.into_string() + "\n"
}

pub(super) fn remarks(remarks: &[Remark]) -> Markup {
    html! {
        @for Remark { outcome, label, text, details } in remarks {
            p { span class={ "badge " (outcome.as_str()) } { (label) } " " (prose(text)) }
            @if !details.is_empty() { pre { (lines(details)) } }
        }
    }
}

/// Hundreds of rules pass or do not apply, and would bury the few that need a look.
fn rule_tables(report: &Report) -> Markup {
    let needs_look =
        |it: &&RuleResult| it.outcome >= Outcome::Warn || it.skip == Some(SkipKind::Untested);
    let rows = grouped(report.results.iter(), |result| (&result.server, &result.rule));
    let (notable, rest): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| row.iter().any(needs_look));
    let (passed, idle): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|row| row.iter().any(|it| it.outcome == Outcome::Pass));
    html! {
        @if !report.results.is_empty() { h2 { "Rules" } }
        @if !notable.is_empty() { (table(report, &notable)) }
        @for (rows, label) in [(passed, "Rules that passed"), (idle, "Rules that do not apply")] {
            @if !rows.is_empty() { details.rules { summary { (label) " (" (rows.len()) ")" } (table(report, &rows)) } }
        }
    }
}

fn table(report: &Report, rows: &[Vec<&RuleResult>]) -> Markup {
    // The table of tools names those that were not tested.
    let is_shown = |it: &&&RuleResult| it.outcome != Outcome::Skip || it.key.tool().is_none();
    html! {
        table.rules {
            thead { tr { th { "Rule" } @for revision in &report.revisions { th { (revision) } } } }
            tbody {
                @for row in rows {
                    @let untested = row.iter().filter(is_shown).filter(|it| it.skip == Some(SkipKind::Untested));
                    tr {
                        th {
                            @if let Some(server) = &row[0].server { (printable(server)) ": " }
                            code { (row[0].rule) }
                            @if let Some(rule) = rules::find(&row[0].rule) { small { (prose(rule.summary)) } }
                            @for alike in grouped(untested.copied(), |it| &it.message) { p { "Untested: " (prose(&alike[0].message)) } }
                        }
                        @for revision in &report.revisions {
                            td {
                                @for result in row.iter().filter(is_shown).filter(|it| it.revision == *revision) {
                                    @if result.outcome >= Outcome::Warn { (link(report, result)) } @else { (badge(result)) }
                                    " "
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}
