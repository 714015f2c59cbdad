//! Writes a report where the user asked for it.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use crate::connect::transport::reaper;
use crate::probe::Plan;
use crate::report::{self, Report};
use crate::text::RunError;

#[derive(Args)]
#[command(next_help_heading = "Report")]
pub(super) struct OutputOptions {
    /// The form of the report on stdout
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Also write the report to a file, as in junit=report.xml; may be repeated
    #[arg(long, value_name = "FORMAT=FILE", value_parser = format_and_file::<Format>)]
    report: Vec<(Format, PathBuf)>,
    /// List every pass and skip too
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Junit,
    Sarif,
    Html,
    Markdown,
}

impl Format {
    pub(super) fn render(self, report: &Report, strict: bool, verbose: bool) -> String {
        match self {
            Self::Text => report::render_text(report, verbose),
            Self::Json => json(report),
            Self::Junit => report::render_junit(report, strict),
            Self::Sarif => json(&report::sarif(report, strict)),
            Self::Html => report::render_html(report, strict),
            Self::Markdown => report::render_markdown(report, strict),
        }
    }
}

impl OutputOptions {
    /// Returns the exit status that the report calls for. An error means that it is not all written.
    pub(super) fn write(&self, report: &Report, plan: &Plan) -> Result<ExitCode, RunError> {
        let render = |format: Format| format.render(report, plan.strict, self.verbose);
        print(&render(self.format))?;
        self.report.iter().try_for_each(|(format, path)| save(path, &render(*format)))?;
        Ok(match report.verdict(plan.strict) {
            Ok(has_failed) => ExitCode::from(u8::from(has_failed)),
            Err(_) if reaper::interrupted() => ExitCode::from(130),
            Err(error) => super::failure::complain(&error),
        })
    }
}

pub(super) fn format_and_file<F: ValueEnum>(text: &str) -> Result<(F, PathBuf), String> {
    let split = text.split_once('=').filter(|(_, file)| !file.is_empty());
    split
        .and_then(|(format, file)| Some((F::from_str(format, true).ok()?, file.into())))
        .ok_or_else(|| {
            let names = F::value_variants().iter().filter_map(F::to_possible_value);
            let names: Vec<_> = names.map(|name| name.get_name().to_owned()).collect();
            format!("give a format, `=` and a file; the formats are {}", names.join(", "))
        })
}

pub(super) fn json(value: &impl serde::Serialize) -> String {
    crate::text::printable_json(&serde_json::to_string_pretty(value).unwrap_or_default()) + "\n"
}

/// Writes to stdout, with styles only where they are wanted. A reader that has left is no error.
pub(super) fn print(text: &str) -> Result<(), RunError> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(RunError(format!("cannot write the report: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes a file without styles, making its folder if need be.
pub(super) fn save(path: &std::path::Path, text: &str) -> Result<(), RunError> {
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(path, anstream::adapter::strip_str(text).to_string()))
        .map_err(|cause| RunError::at(path, cause))
}
