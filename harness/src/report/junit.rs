//! JUnit XML: a suite for each revision, and a case for each result.

use maud::{Markup, PreEscaped, html};

use super::text::plain_finding;
use super::{Outcome, Report, RuleResult};
use crate::rules::features::tools::REACHED;
use crate::text::printable;

pub(crate) fn render_junit(report: &Report, strict: bool) -> String {
    let count = |results: &[&RuleResult], holds: &dyn Fn(&RuleResult) -> bool| {
        results.iter().filter(|result| holds(result)).count()
    };
    let fails = |result: &RuleResult| result.fails(strict);
    let is_skipped =
        |result: &RuleResult| !fails(result) && (shows_nothing(result) || result.known.is_some());
    let all: Vec<&RuleResult> = report.results.iter().collect();
    let errors = usize::from(report.incomplete.is_some());
    let seconds = format!("{:.3}", report.elapsed.as_secs_f64());
    let title =
        report.headline.as_ref().map_or("mcp-assay".into(), |it| format!("mcp-assay: {it}"));
    let document = html! {
        (PreEscaped(r#"<?xml version="1.0" encoding="UTF-8"?>"#)) "\n"
        testsuites name=(title) tests=(all.len() + errors) failures=(count(&all, &fails)) errors=(errors) time=(seconds) {
            "\n"
            @if let Some(cause) = &report.incomplete {
                testsuite name="run" tests="1" failures="0" errors="1" {
                    testcase name="complete" classname="run" { error message=(printable(cause)) {} }
                }
                "\n"
            }
            @for suite in super::grouped(all.iter().copied(), |result| (&result.server, result.revision)) {
                @let name = suite_name(suite[0]);
                testsuite name=(name) tests=(suite.len()) failures=(count(&suite, &fails)) errors="0" skipped=(count(&suite, &is_skipped)) {
                    "\n"
                    @for result in &suite { (case(result, &name, strict)) "\n" }
                }
                "\n"
            }
        }
        "\n"
    };
    document.into_string()
}

/// JUnit has no warnings, and a run that reached no tool must not show as a case that passed.
fn shows_nothing(result: &RuleResult) -> bool {
    result.outcome == Outcome::Skip || result.outcome == Outcome::Warn && result.rule == REACHED.id
}

fn suite_name(result: &RuleResult) -> String {
    let server = result.server.as_deref().map_or(String::new(), |name| printable(name) + " ");
    format!("{server}{}", result.revision)
}

fn case(result: &RuleResult, suite: &str, strict: bool) -> Markup {
    let message = printable(&result.message);
    let file = result.transcript.as_ref().map(|path| printable(&path.to_string_lossy()));
    html! {
        testcase name=(printable(&result.title())) classname=(suite) file=[file] {
            @if result.fails(strict) {
                failure message=(message) type=(result.outcome.as_str()) { (plain_finding(result)) }
            } @else if let Some(reason) = &result.known {
                skipped message={ "known failure: " (printable(reason)) } {}
            } @else if shows_nothing(result) {
                skipped message=(message) {}
            } @else if result.outcome == Outcome::Warn {
                system-out { (plain_finding(result)) }
            }
        }
    }
}
