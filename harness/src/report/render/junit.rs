//! JUnit XML: a suite for the tools and one for each revision, with a case for each result.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::parts::grouped;
use crate::report::{Outcome, Report, RuleResult, ToolRow, plain_finding};
use crate::rules::features::tools::REACHED;
use crate::text::{printable, printable_lines};

pub(super) fn render(report: &Report, strict: bool) -> String {
    let headline = report.headline.as_ref().map_or(String::new(), |line| format!(": {line}"));
    let mut junit = quick_junit::Report::new(format!("mcp-assay{headline}"));
    junit.set_time(report.elapsed);
    if let Some(cause) = &report.incomplete {
        let mut case =
            TestCase::new("complete", TestCaseStatus::non_success(NonSuccessKind::Error));
        case.status.set_message(printable(cause));
        junit.add_test_suite(suite("run", [case]));
    }
    if !report.tools.is_empty() {
        junit.add_test_suite(suite("tools", report.tools.iter().map(tool_case)));
    }
    for results in grouped(report.results.iter(), |result| (&result.server, result.revision)) {
        let server = results[0].server.as_deref().map_or(String::new(), |it| printable(it) + " ");
        let cases = results.iter().map(|result| case(result, strict));
        junit.add_test_suite(suite(&format!("{server}{}", results[0].revision), cases));
    }
    junit.to_string().unwrap_or_default()
}

fn suite(name: &str, cases: impl IntoIterator<Item = TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(name);
    for mut case in cases {
        case.set_classname(name);
        suite.add_test_case(case);
    }
    suite
}

/// It says whether the tool was reached. What is wrong with it is in the cases of the rules.
fn tool_case(row: &ToolRow) -> TestCase {
    let mut case = TestCase::new(printable(&row.title()), TestCaseStatus::success());
    if let Some(why) = &row.why {
        case.status = TestCaseStatus::skipped();
        case.status.set_message(printable(why));
    }
    let help = row.help.iter().map(|help| format!("\n{}", printable_lines(help)));
    let counts = format!("{} of {} calls succeeded", row.succeeded, row.calls);
    case.set_system_out(counts + &help.collect::<String>());
    case
}

fn case(result: &RuleResult, strict: bool) -> TestCase {
    let mut case = TestCase::new(printable(&result.title()), TestCaseStatus::success());
    let is_warning = result.outcome == Outcome::Warn;
    // JUnit has no warnings, and a run that reached no tool must not show as a case that passed.
    let is_skip = result.outcome == Outcome::Skip || is_warning && result.rule == REACHED.id;
    let known = result.known.as_ref().map(|reason| format!("known failure: {reason}"));
    let known = known
        .or_else(|| result.sdk_remark().filter(|_| result.ignored && result.outcome.fails(strict)));
    if result.fails(strict) {
        case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        case.status.set_type(result.outcome.as_str()).set_description(plain_finding(result));
    } else if is_skip || known.is_some() {
        case.status = TestCaseStatus::skipped();
    } else if is_warning {
        case.set_system_out(plain_finding(result));
    }
    case.status.set_message(printable(known.as_ref().unwrap_or(&result.message)));
    if let Some(path) = &result.transcript {
        case.extra.insert("file".into(), printable(&path.to_string_lossy()).into());
    }
    case
}
