//! One self-contained page, with no script. The templates escape every value that they are given.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::parts::{Remark, findings, grouped};
use super::text::{counts, incomplete, subject};
use super::{sdk, tools_html};
use crate::report::{Outcome, Report, RuleResult, SkipKind};
use crate::rules;
use crate::text::{cut, printable};
use crate::transcript::Row;

/// How much of a transcript is shown beside its finding.
const EXCHANGE_LENGTH: usize = 20_000;
const CELL_LENGTH: usize = 600;

pub(super) fn render(report: &Report, strict: bool) -> String {
    let (folded, findings): (Vec<_>, Vec<_>) =
        findings(report).into_iter().partition(|(_, result)| sdk::is_folded(result, strict));
    let verdict = match report.verdict(strict) {
        Ok(true) => "fail",
        Ok(false) if report.headline.is_some() => "warn",
        Ok(false) => "pass",
        Err(_) => "incomplete",
    };
    let mut notes: Vec<_> = report.notes.iter().map(|note| Remark::note(note)).collect();
    let sandbox = report.sandbox.summary(!report.tools_left_alone.is_empty());
    notes.extend(sandbox.map(|text| Remark::neutral("sandbox:", text)));
    let body = html! {
        @if report.incomplete.is_some() { pre { (incomplete(report)) } }
        (tools_html::section(report))
        (remarks(&notes))
        @if !findings.is_empty() { h2 { "Findings" } }
        @for (index, result) in &findings { (finding(*index, result)) }
        (remarks(&sdk::remarks(report, strict)))
        @if !folded.is_empty() {
            details { summary { "The SDK's findings in full" } @for (index, result) in &folded { (finding(*index, result)) } }
        }
        (super::coverage::section(report))
        h2 { "Rules" }
        (table(report))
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
            p { span class={ "badge " (outcome.as_str()) } { (label) } " " (printable(text)) }
            @if !details.is_empty() { pre { (lines(details)) } }
        }
    }
}

fn lines(lines: &[String]) -> String {
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

fn finding(index: usize, result: &RuleResult) -> Markup {
    let rule = rules::find(&result.rule);
    let exchange = result.transcript.as_ref().and_then(|path| std::fs::read_to_string(path).ok());
    html! {
        section id={ "result-" (index) } {
            h3 { (badge(result)) " " code { (printable(&result.title())) } " " small { (result.revision) } }
            p { (printable(&result.message)) }
            dl {
                @if let Some(reason) = &result.known { dt { "known" } dd { (printable(reason)) } }
                @if let Some(remark) = result.sdk_remark() { dt { "sdk" } dd { (remark) } }
                @if let Some(thrown) = &result.exception { dt { "thrown" } dd { (printable(&thrown.outline())) } }
                @if let Some(location) = &result.location {
                    dt { "at" } dd { code { (printable(&location.to_string())) } pre.source { (lines(&location.excerpt())) } }
                }
                @if let Some(rule) = rule {
                    dt { "rule" }
                    dd {
                        (prose(rule.summary)) " "
                        @if rule.section.is_empty() { (rule.level_in(result.revision).as_str()) }
                        @else { a href=(rule.link_for(result.revision, &result.key)) { (rule.level_in(result.revision).as_str()) } }
                    }
                }
                @if let Some(evidence) = &result.evidence {
                    @for (label, text) in [("sent", &evidence.sent), ("expected", &evidence.expected), ("seen", &evidence.seen)] {
                        @if let Some(text) = text { dt { (label) } dd { pre { (printable(text)) } } }
                    }
                    @if !evidence.difference.is_empty() { dt { "diff" } dd { (difference(&evidence.difference, result.is_of_diff())) } }
                    @for (label, texts) in [("stderr", &evidence.stderr), ("also", &evidence.also)] {
                        @if !texts.is_empty() { dt { (label) } dd { pre { (lines(texts)) } } }
                    }
                    @if !evidence.repeats { dt { "note" } dd { "This has not been seen again on a fresh process." } }
                    @if let Some(rule) = rule.filter(|_| result.sdk.is_none()) { dt { "fix" } dd { (prose(rule.fix)) } }
                    dt { "replay" } dd { pre { (printable(&evidence.replay)) } }
                }
            }
            @if let Some(exchange) = exchange {
                details {
                    summary { "The exchange" }
                    pre { @for line in cut(&exchange, EXCHANGE_LENGTH).lines() { (printable(line)) "\n" } }
                }
            }
        }
    }
}

fn difference(rows: &[Row], is_of_diff: bool) -> Markup {
    let (old, new) = if is_of_diff { ("old", "new") } else { ("expected", "seen") };
    html! {
        table.difference {
            thead { tr { th { (old) } th { (new) } } }
            @for row in rows {
                tr {
                    @for (text, class) in row.excerpts(CELL_LENGTH / 2).into_iter().zip(["gone", "new"]) {
                        @match text {
                            Some(text) => td class=[(row.old != row.new).then_some(class)] { (cut(&printable(&text), CELL_LENGTH)) },
                            None => td { @if row.old == row.new { "…" } },
                        }
                    }
                }
            }
        }
    }
}

fn table(report: &Report) -> Markup {
    // A finding's link is its position among all the results.
    let position = |result| report.results.iter().position(|it| std::ptr::eq(it, result));
    html! {
        table {
            thead { tr { th { "Rule" } @for revision in &report.revisions { th { (revision) } } } }
            tbody {
                @for row in grouped(report.results.iter(), |result| (&result.server, &result.rule)) {
                    tr {
                        th {
                            @if let Some(server) = &row[0].server { (printable(server)) ": " }
                            code { (row[0].rule) }
                            @if let Some(rule) = rules::find(&row[0].rule) { small { (prose(rule.summary)) } }
                        }
                        @for revision in &report.revisions {
                            td {
                                // The table of tools names those that were not tested.
                                @for result in row.iter().filter(|it| it.revision == *revision && (it.outcome != Outcome::Skip || it.key.tool().is_none())) {
                                    @if result.outcome >= Outcome::Warn { a href={ "#result-" (position(*result).unwrap_or_default()) } { (badge(result)) } }
                                    @else { (badge(result)) }
                                    @if result.skip == Some(SkipKind::Untested) { small { (printable(&result.message)) } }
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

fn badge(result: &RuleResult) -> Markup {
    let (class, label) = match (result.skip, &result.known) {
        (Some(SkipKind::Untested), _) => ("skip", "untested"),
        (Some(SkipKind::NotApplicable), _) => ("skip", "n/a"),
        (None, Some(_)) => ("skip", "known"),
        (None, None) => (result.outcome.as_str(), result.outcome.as_str()),
    };
    html! { span class={ "badge " (class) } title=(printable(&result.message)) { (label) } }
}

/// The project's own text, in which backticks mark code.
fn prose(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}
