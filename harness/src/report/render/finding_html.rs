//! One finding in the HTML page.

use maud::{Markup, html};

use super::parts::lines;
use super::prose::{of_result, prose};
use crate::report::finding::revisions;
use crate::report::{Evidence, Report, RuleResult, SkipKind};
use crate::rules::{self, Rule};
use crate::spec::client::abridged;
use crate::text::{cut, printable};
use crate::transcript::Row;

/// How much of a transcript is shown beside its finding.
const EXCHANGE_LENGTH: usize = 20_000;
const CELL_LENGTH: usize = 600;

/// `group` holds the finding's result in each revision. Closed, it shows only its headline.
pub(super) fn card(report: &Report, group: &[&RuleResult], is_open: bool) -> Markup {
    let result = group[0];
    let rule = rules::find(&result.rule);
    let exchange = result.transcript.as_ref().and_then(|path| std::fs::read_to_string(path).ok());
    html! {
        details.finding open[is_open] {
            summary {
                (badge(result))
                div {
                    h3 { (of_result(result, &result.message)) }
                    small { (printable(&result.title())) " in " (revisions(group)) }
                }
            }
            // A browser opens the card when a link leads inside it.
            @for own in group { div.anchor id=(anchor(report, own)) {} }
            dl {
                @if let Some(reason) = &result.known { dt { "known" } dd { (printable(reason)) } }
                @if let Some(remark) = result.sdk_remark() { dt { "sdk" } dd { (remark) } }
                (source(result))
                @if let Some(evidence) = &result.evidence { (messages(result, evidence)) }
                @if let Some(rule) = rule { dt { "rule" } dd { (clause(rule, result)) } }
                @if result.evidence.is_some() {
                    @if let Some(rule) = rule.filter(|_| result.sdk.is_none()) { dt { "fix" } dd { (prose(rule.fix)) } }
                    dt { "replay" }
                    dd { @for own in group.iter().flat_map(|it| &it.evidence) { pre.command { (printable(&own.replay)) } } }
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

/// A badge that leads to the finding.
pub(super) fn link(report: &Report, result: &RuleResult) -> Markup {
    html! { a href={ "#" (anchor(report, result)) } { (badge(result)) } }
}

pub(super) fn badge(result: &RuleResult) -> Markup {
    let (class, label) = match (result.skip, &result.known) {
        (Some(SkipKind::Untested), _) => ("skip", "untested"),
        (Some(SkipKind::NotApplicable), _) => ("skip", "n/a"),
        (None, Some(_)) => ("skip", "known"),
        (None, None) => (result.outcome.as_str(), result.outcome.as_str()),
    };
    html! { span class={ "badge " (class) } title=(printable(&result.message)) { (label) } }
}

fn anchor(report: &Report, result: &RuleResult) -> String {
    let position = report.results.iter().position(|it| std::ptr::eq(it, result));
    format!("result-{}", position.unwrap_or_default())
}

fn source(result: &RuleResult) -> Markup {
    let thrown = result.exception.as_ref().map(|it| it.outline());
    html! {
        @if let Some(thrown) = thrown.filter(|it| !result.message.contains(it)) { dt { "thrown" } dd { (printable(&thrown)) } }
        @if let Some(location) = &result.location {
            dt { "at" }
            dd {
                code.place { (printable(&location.to_string())) }
                @if location.source.is_some() { pre.source { (lines(&location.excerpt())) } }
                @for caller in result.exception.iter().flat_map(|it| &it.callers) { small { "from " (printable(&caller.to_string())) } }
            }
        }
    }
}

fn messages(result: &RuleResult, evidence: &Evidence) -> Markup {
    html! {
        @if let Some(sent) = &evidence.sent { dt { "sent" } dd { pre { (printable(&abridged(sent))) } } }
        @if let Some(expected) = &evidence.expected { dt { "expected" } dd { (prose(expected)) } }
        @if let Some(seen) = &evidence.seen { dt { "seen" } dd { pre { (printable(seen)) } } }
        @if !evidence.difference.is_empty() { dt { "diff" } dd { (difference(&evidence.difference, result.is_of_diff())) } }
        @if !evidence.stderr.is_empty() { dt { "stderr" } dd { pre.source { (lines(&evidence.stderr)) } } }
        @if !evidence.also.is_empty() { dt { "also" } dd { @for other in &evidence.also { div { (of_result(result, other)) } } } }
        @if !evidence.repeats { dt { "note" } dd { "This has not been seen again on a fresh process." } }
    }
}

fn clause(rule: &Rule, result: &RuleResult) -> Markup {
    html! {
        (prose(rule.summary)) " (" (rule.level_in(result.revision).as_str()) ") "
        @if !rule.section.is_empty() { a href=(rule.link_for(result.revision, &result.key)) { "Specification" } }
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
