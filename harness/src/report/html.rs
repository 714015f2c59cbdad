//! One self-contained page, with no script. The templates escape every value that they are given.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::text::{counts, incomplete, subject};
use super::{Outcome, Report, RuleResult, SkipKind, grouped};
use crate::rules;
use crate::text::{cut, printable};

/// How much of a transcript is shown beside its finding.
const EXCHANGE_LENGTH: usize = 20_000;

pub(crate) fn render_html(report: &Report, strict: bool) -> String {
    let mut findings: Vec<(usize, &RuleResult)> = report
        .results
        .iter()
        .enumerate()
        .filter(|(_, result)| result.outcome >= Outcome::Warn)
        .collect();
    findings.sort_by_key(|(_, result)| (result.known.is_some(), std::cmp::Reverse(result.outcome)));
    let verdict = match report.verdict(strict) {
        Ok(true) => "fail",
        Ok(false) if report.headline.is_some() => "warn",
        Ok(false) => "pass",
        Err(_) => "incomplete",
    };
    page(
        &subject(report),
        html! {
            p.summary { span class={ "badge " (verdict) } { (verdict) } " " (counts(report)) }
            @if report.incomplete.is_some() { pre { (incomplete(report)) } }
            @if !report.notes.is_empty() || !report.tools_left_alone.is_empty() {
                ul {
                    @for note in &report.notes { li { (printable(note)) } }
                    @if !report.tools_left_alone.is_empty() {
                        li { "Left alone, as not known to be safe: " (printable(&Vec::from_iter(report.tools_left_alone.iter().cloned()).join(", "))) }
                    }
                }
            }
            @if !findings.is_empty() { h2 { "Findings" } }
            @for (index, result) in &findings { (finding(*index, result)) }
            h2 { "Rules" }
            (table(report))
        },
    )
}

/// The frame of every page. Its policy forbids scripts and any request.
pub(crate) fn page(subject: &str, body: Markup) -> String {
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
            body { h1 { "mcp-assay" } p.subject { (subject) } (body) }
        }
    };
    page.into_string() + "\n"
}

fn finding(index: usize, result: &RuleResult) -> Markup {
    let rule = rules::find(&result.rule);
    let exchange = result.transcript.as_ref().and_then(|path| std::fs::read_to_string(path).ok());
    let lines =
        |lines: &[String]| lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    html! {
        section id={ "result-" (index) } {
            h3 { (badge(result)) " " code { (printable(&result.title())) } " " small { (result.revision) } }
            p { (printable(&result.message)) }
            dl {
                @if let Some(reason) = &result.known { dt { "known" } dd { (printable(reason)) } }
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
                    @for (label, texts) in [("stderr", &evidence.stderr), ("also", &evidence.also)] {
                        @if !texts.is_empty() { dt { (label) } dd { pre { (lines(texts)) } } }
                    }
                    @if !evidence.repeats { dt { "note" } dd { "This has not been seen again on a fresh process." } }
                    @if let Some(rule) = rule { dt { "fix" } dd { (prose(rule.fix)) } }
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

fn table(report: &Report) -> Markup {
    let numbered = |row: &[&RuleResult], revision| {
        let own = |result: &RuleResult| {
            result.revision == revision && row.iter().any(|other| std::ptr::eq(*other, result))
        };
        report.results.iter().enumerate().filter(move |(_, result)| own(result)).collect::<Vec<_>>()
    };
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
                                @for (index, result) in numbered(&row, *revision) {
                                    @if result.outcome >= Outcome::Warn { a href={ "#result-" (index) } { (badge(result)) } }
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
