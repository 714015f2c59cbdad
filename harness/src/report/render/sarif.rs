//! SARIF 2.1.0, for code scanning. GitHub reads neither `properties` nor `suppressions`, so the
//! evidence is in the message and known failures are left out.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::parts::grouped;
use crate::judge::Severity;
use crate::report::{Outcome, Report, RuleResult, plain_finding};
use crate::rules::{self, Rule};
use crate::text::{printable, printable_lines, repository_of};

const NOT_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

pub(super) fn log(report: &Report, strict: bool) -> Value {
    let findings = report
        .results
        .iter()
        .filter(|result| result.outcome >= Outcome::Warn && result.known.is_none());
    let of_rules = grouped(findings.clone(), |result| &result.rule);
    let rules: Vec<Value> =
        of_rules.iter().filter_map(|group| rules::find(&group[0].rule)).map(describe).collect();
    let mut log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "mcp-assay", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [invocation(report)],
            "results": findings.map(|result| finding(result, strict)).collect::<Vec<_>>(),
            "properties": {"seed": report.seed, "revisions": report.revisions, "notes": report.notes, "tools": report.tools},
        }],
    });
    if let Some(headline) = &report.headline {
        log["runs"][0]["automationDetails"] = json!({"description": {"text": headline}});
    }
    log
}

/// Without this, a run that tested nothing would read as one that found nothing.
fn invocation(report: &Report) -> Value {
    let notification = |cause: &String| json!({"level": "error", "message": {"text": literal(&printable_lines(cause))}});
    json!({
        "executionSuccessful": report.incomplete.is_none(),
        "toolExecutionNotifications": Vec::from_iter(report.incomplete.iter().map(notification)),
    })
}

fn describe(rule: &Rule) -> Value {
    let mut description = json!({
        "id": rule.id,
        "shortDescription": {"text": literal(rule.summary)},
        "help": {"text": literal(rule.fix)},
        "defaultConfiguration": {"level": if rule.severity() == Severity::Fail { "error" } else { "warning" }},
    });
    if !rule.section.is_empty() {
        description["helpUri"] = rule.link(rule.until).into();
    }
    description
}

fn finding(result: &RuleResult, strict: bool) -> Value {
    // Without a transcript, a failure is an outdated known one, and a warning is about the settings.
    let settings = match result.outcome {
        Outcome::Fail => crate::report::known::FILE_NAME,
        _ => crate::probe::config::FILE_NAME,
    };
    let path = result.transcript.as_deref().unwrap_or(Path::new(settings));
    let place = result.location.as_ref().or(result.definition.as_ref());
    let (file, line) = place.map_or((path, 1), |it| (Path::new(&it.file), it.line.max(1)));
    // Its first line repeats the message.
    let details = plain_finding(result);
    let evidence = details.split_once('\n').unwrap_or_default().1.trim_end();
    let message = format!("{} ({})\n\n{evidence}", printable(&result.message), result.revision);
    json!({
        "ruleId": result.rule,
        "level": if result.outcome.fails(strict) && !result.ignored { "error" } else { "warning" },
        "message": {"text": literal(&message)},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri(&in_repository(file))}, "region": {"startLine": line}}}],
        "partialFingerprints": {"transcript/v1": format!("{} {} {}", result.title(), result.revision, uri(path))},
        "properties": {"revision": result.revision, "subject": result.key.subject, "tool": result.key.tool(), "cause": result.key.cause, "origin": result.origin, "details": details},
    })
}

/// In a SARIF message, square brackets make a link and braces a placeholder.
fn literal(text: &str) -> String {
    text.replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]")
        .replace('{', "{{")
        .replace('}', "}}")
}

/// Code scanning counts a path from the top of the repository, wherever the run was made.
fn in_repository(path: &Path) -> PathBuf {
    let here = dunce::canonicalize(".").unwrap_or_default();
    let whole = here.join(path);
    whole.strip_prefix(repository_of(&here)).unwrap_or(path).to_owned()
}

fn uri(path: &Path) -> String {
    url::Url::from_file_path(path).map_or_else(
        |()| {
            utf8_percent_encode(&path.to_string_lossy().replace('\\', "/"), NOT_IN_PATHS)
                .to_string()
        },
        String::from,
    )
}
