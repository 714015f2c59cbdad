//! The report for a terminal. Styles are always written; the stream strips them where unwanted.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::{Outcome, Report, RuleResult, SkipKind, grouped};
use crate::rules;
use crate::session::abridged;
use crate::text::{cut, printable, printable_lines};

const BOLD: Style = Style::new().bold();
const LABEL: Style = AnsiColor::Blue.on_default().bold();
/// How much of a message's text is shown. `--format json` has more.
const LINE_LENGTH: usize = 400;
/// How many names a list shows before it counts the rest.
const NAMES_SHOWN: usize = 8;

/// The later findings of a rule are shown without their evidence.
const SHOWN_IN_FULL: usize = 3;

/// With `verbose`, lists passes and every skip too, and gives every finding in full.
pub(crate) fn render_text(report: &Report, verbose: bool) -> String {
    let mut out = String::new();
    for outcome in [Outcome::Warn, Outcome::Fail] {
        let results = report
            .results
            .iter()
            .filter(|result| result.outcome == outcome && result.known.is_none());
        let findings =
            grouped(results, |result| (&result.rule, &result.message, distinct_file(result)));
        for (index, group) in findings.iter().enumerate() {
            let earlier = findings[..index].iter().filter(|it| it[0].rule == group[0].rule);
            out += &render(group, verbose || earlier.count() < SHOWN_IN_FULL);
            out.push('\n');
        }
    }
    write_rest(&mut out, report, verbose);
    write_summary(&mut out, report);
    out
}

/// A finding without styles, for the other forms of report.
pub(crate) fn plain_finding(result: &RuleResult) -> String {
    anstream::adapter::strip_str(&render_finding(&[result])).to_string()
}

/// One finding, given its results in each revision where it is the same.
pub(crate) fn render_finding(group: &[&RuleResult]) -> String {
    render(group, true)
}

fn render(group: &[&RuleResult], in_full: bool) -> String {
    let mut out = String::new();
    let Some(first) = group.first() else { return out };
    let (style, outcome) = (style_of(first.outcome), first.outcome.as_str());
    let message = cut(&printable(&first.message), LINE_LENGTH);
    let _ = writeln!(out, "{style}{outcome}[{}]{style:#}{BOLD}: {message}{BOLD:#}", first.rule);
    let mut row = |label: &str, text: &str| {
        let _ = writeln!(out, "  {LABEL}{label:>8}{LABEL:#}  {}", printable(text));
    };
    row("in", &revisions(group));
    if !first.key.is_plain() {
        row("about", &cut(&first.key.to_string(), LINE_LENGTH));
    }
    if let Some(reason) = &first.known {
        row("known", reason);
    }
    let Some(evidence) = &first.evidence else { return out };
    if !in_full {
        row("replay", &evidence.replay);
        return out;
    }
    let rule = rules::find(&first.rule);
    if let Some(rule) = rule {
        row("rule", &format!("{} ({})", rule.summary, rule.level_in(first.revision).as_str()));
        if !rule.section.is_empty() {
            row("", &rule.link_for(first.revision, &first.key));
        }
    }
    for (label, text) in
        [("sent", &evidence.sent), ("expected", &evidence.expected), ("seen", &evidence.seen)]
    {
        if let Some(text) = text {
            row(label, &cut(&abridged(text), LINE_LENGTH));
        }
    }
    for (label, lines) in [("stderr", &evidence.stderr), ("also", &evidence.also)] {
        for (index, line) in lines.iter().enumerate() {
            row(if index == 0 { label } else { "" }, &cut(line, LINE_LENGTH / 2));
        }
    }
    if !evidence.repeats {
        row("note", "this has not been seen again on a fresh process");
    }
    if let Some(rule) = rule {
        row("fix", rule.fix);
    }
    row("replay", &evidence.replay);
    out
}

/// Passes, skips and notes.
fn write_rest(out: &mut String, report: &Report, verbose: bool) {
    let mut line = |outcome: Outcome, label: &str, text: String| {
        let style = style_of(outcome);
        let _ = writeln!(out, "{style}{label}{style:#} {}", printable(&text));
    };
    let known = report.results.iter().filter(|result| result.known.is_some());
    for group in grouped(known, |result| (result.title(), &result.known)) {
        let reason = group[0].known.as_deref().unwrap_or_default();
        line(
            Outcome::Skip,
            "known:",
            format!("{} in {}: {reason}", group[0].title(), revisions(&group)),
        );
    }
    let quiet = || report.results.iter().filter(|result| result.outcome <= Outcome::Pass);
    for result in quiet().filter(|result| verbose || result.transcript.is_some()) {
        let file = result.transcript.as_ref().map(|path| path.display().to_string());
        let subject = file.unwrap_or(format!("{} {}", result.rule, result.revision));
        let reason = if result.outcome == Outcome::Skip {
            format!(": {}", result.message)
        } else {
            String::new()
        };
        line(result.outcome, result.outcome.as_str(), subject + &reason);
    }
    let untested = quiet()
        .filter(|result| result.skip == Some(SkipKind::Untested) && result.transcript.is_none());
    // The reason's last part says what would unlock the rule, and that is what a reader acts on.
    for group in grouped(untested.filter(|_| !verbose), |result| result.message.rsplit("; ").next())
    {
        let rules = grouped(group.iter().copied(), |result| &result.rule);
        let names = names(rules.iter().map(|results| results[0].rule.as_str()).collect());
        let reason = group[0].message.rsplit("; ").next().unwrap_or_default();
        line(Outcome::Skip, "untested:", format!("{names}: {reason}"));
    }
    if !report.tools_left_alone.is_empty() {
        let tools = names(report.tools_left_alone.iter().map(String::as_str).collect());
        line(
            Outcome::Skip,
            "left alone:",
            format!("{tools}: not known to be safe; --allow-tool GLOB permits calls"),
        );
    }
    for note in &report.notes {
        line(Outcome::Skip, "note:", cut(note, LINE_LENGTH));
    }
}

fn write_summary(out: &mut String, report: &Report) {
    let new = report.results.iter().filter(|result| result.known.is_none());
    let outcomes = new.map(|result| result.outcome);
    let outcomes = outcomes.chain(report.incomplete.as_ref().map(|_| Outcome::Fail));
    *out += &incomplete(report);
    let worst = outcomes.chain(report.headline.as_ref().map(|_| Outcome::Warn)).max();
    let style = style_of(worst.unwrap_or(Outcome::Skip));
    let _ = writeln!(out, "{BOLD}{}{BOLD:#}\n{style}{}{style:#}", subject(report), counts(report));
}

/// The lines that say why the run did not test everything, if it did not.
pub(super) fn incomplete(report: &Report) -> String {
    let lines = |cause: &String| format!("incomplete: {}\n", printable_lines(cause));
    report.incomplete.iter().map(lines).collect()
}

/// The notes, a line each, for the forms of report that have no list of their own for them.
pub(super) fn notes(report: &Report) -> String {
    let line = |note: &String| format!("note: {}\n", printable(&cut(note, LINE_LENGTH)));
    report.notes.iter().map(line).collect()
}

/// What was tested, in one line.
pub(super) fn subject(report: &Report) -> String {
    let server = [&report.server.name, &report.server.version].into_iter().flatten();
    let server: Vec<_> =
        server.filter(|part| !part.is_empty()).map(|part| cut(&printable(part), 60)).collect();
    let revisions: Vec<_> = report.revisions.iter().map(|revision| revision.as_str()).collect();
    format!(
        "{} on {}, seed {}, {:.1} s",
        if server.is_empty() { "the server".to_owned() } else { server.join(" ") },
        if revisions.is_empty() { "no revision".to_owned() } else { revisions.join(" and ") },
        report.seed,
        report.elapsed.as_secs_f64(),
    )
}

pub(super) fn counts(report: &Report) -> String {
    let count = |holds: &dyn Fn(&RuleResult) -> bool| {
        report.results.iter().filter(|result| holds(result)).count()
    };
    let new = |outcome| count(&|result| result.outcome == outcome && result.known.is_none());
    let skipped = |kind| count(&|result| result.skip == Some(kind));
    let known = match count(&|result| result.known.is_some()) {
        0 => String::new(),
        known => format!("{known} known, "),
    };
    let headline = report.headline.as_ref().map_or(String::new(), |line| format!("{line}: "));
    format!(
        "{headline}{} failed, {} warned, {known}{} passed, {} untested, {} not applicable",
        new(Outcome::Fail),
        new(Outcome::Warn),
        new(Outcome::Pass),
        skipped(SkipKind::Untested),
        skipped(SkipKind::NotApplicable),
    )
}

/// The transcript's name without its revision: findings merge only if they are files of one kind.
fn distinct_file(result: &RuleResult) -> Option<String> {
    Some(result.transcript.as_ref()?.to_string_lossy().replace(result.revision.as_str(), ""))
}

fn revisions(group: &[&RuleResult]) -> String {
    group.iter().map(|result| result.revision.as_str()).collect::<Vec<_>>().join(", ")
}

fn names(names: Vec<&str>) -> String {
    let shown: Vec<_> = names.iter().take(NAMES_SHOWN).map(|name| cut(name, 60)).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

fn style_of(outcome: Outcome) -> Style {
    let colour = match outcome {
        Outcome::Fail => AnsiColor::Red,
        Outcome::Warn => AnsiColor::Yellow,
        Outcome::Pass => AnsiColor::Green,
        Outcome::Skip => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}
