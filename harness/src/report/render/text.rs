//! The report of `check`, `fuzz` or `replay` for a terminal, and the wording that other formats share.

use super::parts::{Page, Remark, across_revisions, grouped, names, server_label};
use super::{sdk, tools};
use crate::report::finding::{BOLD, LINE_LENGTH, revisions, style_of};
use crate::report::{Outcome, Report, RuleResult, SkipKind, styled_finding};
use crate::text::{cut, printable, printable_lines};

/// The later findings of a rule are shown without their evidence, and its later warnings only by name.
const SHOWN_IN_FULL: usize = 3;

/// With `verbose`, lists passes and every skip too, and gives every finding in full.
pub(super) fn render(report: &Report, strict: bool, verbose: bool) -> String {
    let mut page = Page(tools::table(report, verbose));
    for outcome in [Outcome::Warn, Outcome::Fail] {
        let results = report
            .results
            .iter()
            .filter(|result| result.outcome == outcome && result.known.is_none())
            .filter(|result| verbose || !sdk::is_folded(result, strict));
        let findings = across_revisions(results);
        let is_later = |index: usize| {
            let earlier =
                findings[..index].iter().filter(|it| it[0].rule == findings[index][0].rule);
            !verbose && earlier.count() >= SHOWN_IN_FULL
        };
        let is_listed = |index: &usize| is_later(*index) && is_repetition(findings[*index][0]);
        let listed = (0..findings.len()).filter(is_listed).map(|index| findings[index][0]);
        let lists = grouped(listed, |it| (&it.server, &it.rule));
        for (index, group) in findings.iter().enumerate() {
            if !is_listed(&index) {
                let in_full = !is_later(index) || has_difference(group[0]);
                page.0 += &(styled_finding(group, in_full) + "\n");
            } else if let Some(list) = lists.iter().find(|it| std::ptr::eq(it[0], group[0])) {
                page.0 += &by_name(list);
            }
        }
    }
    page.remarks(
        remarks(report, verbose)
            .into_iter()
            .chain(notes(report))
            .chain(sdk::remarks(report, strict, sdk::VERBOSE))
            .chain(super::coverage::remark(report, verbose)),
    );
    page.0 += &incomplete(report);
    page.line(0, BOLD, &subject(report));
    page.line(0, style_of(worst_outcome(report)), &counts(report));
    page.0
}

/// Whether it is one more tool or the like with the same warning. Each change in `diff` is another.
fn is_repetition(result: &RuleResult) -> bool {
    result.outcome == Outcome::Warn && result.key.subject.is_some() && !result.is_of_diff()
}

fn by_name(warnings: &[&RuleResult]) -> String {
    let RuleResult { server, rule, .. } = warnings[0];
    let server = server.as_ref().map_or(String::new(), |name| format!("{name}: "));
    let subjects = grouped(warnings.iter().copied(), |it| &it.key.subject);
    let subjects =
        subjects.iter().filter_map(|it| it[0].key.tool().or(it[0].key.subject.as_deref()));
    let text = format!("{server}also {}; --verbose shows them", names(subjects.collect()));
    let style = style_of(Outcome::Warn);
    format!("{style}warn[{rule}]{style:#}: {}\n\n", printable(&text))
}

/// Such a finding says little without its evidence.
fn has_difference(result: &RuleResult) -> bool {
    result.outcome == Outcome::Fail
        && result.evidence.as_ref().is_some_and(|it| !it.difference.is_empty())
}

/// Known failures, passes and skips.
fn remarks(report: &Report, verbose: bool) -> Vec<Remark> {
    let mut remarks = Vec::new();
    let known = report.results.iter().filter(|result| result.known.is_some());
    for group in grouped(known, |result| (result.title(), &result.known)) {
        let reason = group[0].known.as_deref().unwrap_or_default();
        let text = format!("{} in {}: {reason}", group[0].title(), revisions(&group));
        remarks.push(Remark::neutral("known:", text));
    }
    let quiet = || report.results.iter().filter(|result| result.outcome <= Outcome::Pass);
    for result in quiet().filter(|result| verbose || result.transcript.is_some()) {
        let file = result.transcript.as_ref().map(|path| path.display().to_string());
        let mut text = file.unwrap_or(format!("{} {}", result.rule, result.revision));
        if result.outcome == Outcome::Skip || report.tells_passes {
            text += &format!(": {}", result.message);
        }
        remarks.push(Remark::new(result.outcome, text));
    }
    let untested = quiet()
        .filter(|result| result.skip == Some(SkipKind::Untested) && result.transcript.is_none())
        // The table of tools has said that.
        .filter(|result| result.key.tool().is_none());
    // The reason's last part says what would unlock the rule, and that is what a reader acts on.
    for group in grouped(untested.filter(|_| !verbose), |result| result.message.rsplit("; ").next())
    {
        let rules = grouped(group.iter().copied(), |result| &result.rule);
        let names = names(rules.iter().map(|results| results[0].rule.as_str()).collect());
        let reason = group[0].message.rsplit("; ").next().unwrap_or_default();
        remarks.push(Remark::neutral("untested:", format!("{names}: {reason}")));
    }
    remarks
}

fn worst_outcome(report: &Report) -> Outcome {
    let new = report.results.iter().filter(|result| result.known.is_none());
    let outcomes = new.map(|result| if result.ignored { Outcome::Warn } else { result.outcome });
    let outcomes = outcomes.chain(report.incomplete.as_ref().map(|_| Outcome::Fail));
    outcomes.chain(report.headline.as_ref().map(|_| Outcome::Warn)).max().unwrap_or(Outcome::Skip)
}

/// The lines that say why the run did not test everything, if it did not.
pub(super) fn incomplete(report: &Report) -> String {
    let lines = |cause: &String| format!("incomplete: {}\n", printable_lines(cause));
    report.incomplete.iter().map(lines).collect()
}

pub(super) fn notes(report: &Report) -> impl Iterator<Item = Remark> {
    report.notes.iter().map(|note| Remark::note(&cut(note, LINE_LENGTH)))
}

/// What was tested, in one line.
pub(super) fn subject(report: &Report) -> String {
    let server = server_label(&report.server);
    let revisions: Vec<_> = report.revisions.iter().map(|revision| revision.as_str()).collect();
    let sdk = report.server.sdk.as_ref().map_or(String::new(), |sdk| format!(", built on {sdk},"));
    format!(
        "{}{sdk} on {}, seed {}, {:.1} s",
        if server.is_empty() { "the server" } else { &server },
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
    let is_ignored =
        |it: &RuleResult| it.ignored && it.outcome == Outcome::Fail && it.known.is_none();
    let ignored = match count(&is_ignored) {
        0 => String::new(),
        ignored => format!(" ({ignored} ignored as the SDK's)"),
    };
    let headline = report.headline.as_ref().map_or(String::new(), |line| format!("{line}: "));
    format!(
        "{headline}{} failed{ignored}, {} warned, {known}{} passed, {} untested, {} not applicable",
        new(Outcome::Fail),
        new(Outcome::Warn),
        new(Outcome::Pass),
        skipped(SkipKind::Untested),
        skipped(SkipKind::NotApplicable),
    )
}
