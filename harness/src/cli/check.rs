//! `mcp-assay check` and `mcp-assay replay`.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::known::KnownOptions;
use super::options::{Plans, RunOptions, TargetOptions, all_reached};
use super::output::{Output, complain};
use super::progress;
use crate::commands::{check, replay, results};
use crate::connect::reaper;
use crate::hosts::{self, Host};
use crate::probe::Plan;
use crate::report::known::FoundBy;
use crate::report::render::Options;
use crate::report::{
    Outcome, Report, RuleResult, SandboxReport, Server, ToolRow, unreached as unreached_tools,
};
use crate::rules::features::tools::ALLOWED;
use crate::session::Profile;
use crate::text::RunError;

#[derive(Args)]
pub(super) struct Check {
    /// How many generated cases to try for each state/ and path/ rule [default: enough for a quick run]
    #[arg(long, value_name = "N")]
    cases: Option<NonZeroUsize>,
    /// Also test how these hosts would treat the server: codex, claude, gemini, vscode
    #[arg(long, value_delimiter = ',', value_parser = hosts::find)]
    host: Vec<&'static Host>,
    #[command(flatten)]
    options: TestOptions,
    #[command(flatten)]
    known: KnownOptions,
}

#[derive(Args)]
pub(super) struct Replay {
    /// Transcripts, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Play each transcript at least twice, and write what is stable in its replies into it
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    options: TestOptions,
}

/// The flags of every command that reports on rules.
#[derive(Args)]
pub(super) struct TestOptions {
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    pub output: ReportOptions,
    #[command(flatten)]
    pub target: TargetOptions,
}

#[derive(Args)]
pub(super) struct ReportOptions {
    #[command(flatten)]
    output: Output<Report>,
    /// List every pass and skip too, and show every finding in full
    #[arg(long, short, help_heading = "Report")]
    verbose: bool,
}

impl Check {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        check_all(self.options, self.known, |plan| {
            plan.cases = self.cases.map(NonZeroUsize::get);
            plan.profiles = self.host.iter().copied().map(Profile::Host).collect();
        })
    }
}

impl Replay {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let TestOptions { run, output, mut target } = self.options;
        target.plays_transcripts = true;
        let plan = run.plans(target)?.only()?;
        let run = if self.update { replay::update } else { replay::replay };
        let report = progress::shown(|watch| run(&plan, &self.paths, watch))?;
        if report.results.is_empty() {
            return Err(RunError::Usage("--only, --skip and --revision leave no transcript"));
        }
        output.write(&report, &plan)
    }
}

impl ReportOptions {
    /// Returns the exit status that the report calls for. An error means that it is not all written.
    pub(super) fn write(&self, report: &Report, plan: &Plan) -> Result<ExitCode, RunError> {
        self.output.write(report, Options { strict: plan.strict, verbose: self.verbose })?;
        Ok(match report.verdict(plan.strict) {
            Ok(has_failed) => ExitCode::from(u8::from(has_failed)),
            Err(_) if reaper::interrupted() => ExitCode::from(130),
            Err(error) => complain(&error),
        })
    }
}

/// Checks the servers one after another and writes one report. One that cannot be checked does not
/// hold up the rest.
pub(super) fn check_all(
    TestOptions { run, output, target }: TestOptions,
    known: KnownOptions,
    adjust: impl Fn(&mut Plan),
) -> Result<ExitCode, RunError> {
    let Plans { usable: mut plans, unusable: mut unreached } = run.plans(target)?;
    plans.iter_mut().for_each(adjust);
    let check = |plan: &Plan| progress::shown(|watch| check::check(plan, watch));
    let apply_known = known.read(FoundBy::Check)?;
    let write = |mut report: Report, plan: &Plan| {
        apply_known(&mut report, plan)?;
        output.write(&report, plan)
    };
    let first = match plans.as_slice() {
        [] => return Ok(ExitCode::SUCCESS),
        [only] if unreached.is_empty() => return write(check(only)?, only),
        [first, ..] => first,
    };
    let count = plans.len() + unreached.len();
    let name = Some(format!("{count} servers"));
    let mut whole = Report::new(first.seed, Server { name, ..Server::default() }, Vec::new());
    let mut reports = Vec::new();
    for plan in plans.iter().take_while(|_| !reaper::interrupted()) {
        let name = plan.target.name.clone().unwrap_or_default();
        let folder = percent_encoding::utf8_percent_encode(&name, NOT_IN_FOLDER_NAMES).to_string();
        match check(&Plan { out: plan.out.join(folder), ..plan.clone() }) {
            Ok(report) => reports.push((name, report)),
            Err(error) => _ = unreached.insert(name, error.to_string()),
        }
    }
    unreached.keys().for_each(|name| whole.note(format!("{name}: it could not be checked")));
    let lines = reports.iter().filter(|(_, report)| report.headline.is_some());
    let is_reached = |row: &ToolRow| row.succeeded > 0;
    let short = lines.clone().filter(|(_, it)| !it.tools.iter().any(is_reached)).count();
    let is_partial = lines.count() > short;
    whole.sandbox =
        SandboxReport::of_several(reports.iter().map(|(name, it)| (&**name, &it.sandbox)));
    forgive_patterns(&mut reports);
    reports.into_iter().for_each(|(name, report)| absorb(&mut whole, &name, report));
    whole.headline = match short {
        0 if !is_partial => None,
        0 => {
            unreached_tools(&whole.tools).or(Some("no tool call succeeded in some revision".into()))
        }
        _ => Some(format!("no tool call succeeded on {short} of {count} servers")),
    };
    let reached = all_reached(&unreached);
    let missed = reached.as_ref().err().map(RunError::to_string);
    whole.incomplete = missed.or(whole.incomplete).or_else(|| results::cut_short(first));
    let status = write(whole, first)?;
    // A failure of one server must not hide that another was not checked.
    Ok(match reached {
        Err(error) if status == ExitCode::from(1) => complain(&error),
        _ => status,
    })
}

/// An `--allow-tool` pattern is for all the servers, and need match a tool of only one.
fn forgive_patterns(reports: &mut [(String, Report)]) {
    let is_unmatched = |it: &RuleResult| it.rule == ALLOWED.id && it.outcome == Outcome::Warn;
    let warnings = |(_, report): &(String, Report)| -> BTreeSet<String> {
        report.results.iter().filter(|it| is_unmatched(it)).map(|it| it.message.clone()).collect()
    };
    let common = reports.iter().map(warnings).reduce(|all, own| &all & &own).unwrap_or_default();
    for (_, report) in reports {
        report.results.retain(|it| !is_unmatched(it) || common.contains(&it.message));
    }
}

const NOT_IN_FOLDER_NAMES: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');

fn absorb(whole: &mut Report, name: &str, report: Report) {
    let named = |text: &String| format!("{name}: {text}");
    whole.results.extend(report.results.into_iter().map(|result| RuleResult {
        server: Some(name.to_owned()),
        message: named(&result.message),
        ..result
    }));
    let of_server = |row| ToolRow { server: Some(name.to_owned()), ..row };
    whole.tools.extend(report.tools.into_iter().map(of_server));
    whole
        .tools_left_alone
        .extend(report.tools_left_alone.iter().map(|tool| format!("{name}/{tool}")));
    let coverages = [whole.coverage.take(), report.coverage].into_iter().flatten();
    whole.coverage = coverages.reduce(|all, own| all.files.into_iter().chain(own.files).collect());
    whole.notes.extend(report.notes.iter().map(named));
    whole.incomplete = whole.incomplete.take().or(report.incomplete.as_ref().map(named));
    whole.lacks_credential |= report.lacks_credential;
    whole.gave_up = whole.gave_up.take().or(report.gave_up.as_ref().map(named));
    whole.revisions.extend(report.revisions);
    whole.revisions.sort_by(|one, other| other.cmp(one));
    whole.revisions.dedup();
    whole.elapsed += report.elapsed;
}
