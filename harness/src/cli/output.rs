//! Writes a report where the user asked for it.

use std::io::{ErrorKind, Write};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use crate::report::render::{Format, Options, Render};
use crate::text::RunError;

#[derive(Args)]
#[command(next_help_heading = "Report")]
pub(super) struct Output<R: Render + 'static> {
    /// The format of the report on stdout
    #[arg(long, default_value = "text", value_parser = format_among(R::FORMATS))]
    format: Format,
    /// Also write the report to a file, as in json=report.json; may be repeated
    #[arg(long, value_name = "FORMAT=FILE", value_parser = format_and_file::<R>)]
    report: Vec<(Format, PathBuf)>,
    #[arg(skip)]
    of: PhantomData<R>,
}

impl<R: Render> Output<R> {
    pub(super) fn write(&self, report: &R, options: Options) -> Result<(), RunError> {
        print(&report.render(self.format, options))?;
        let mut files = self.report.iter();
        files.try_for_each(|(format, path)| save(path, &report.render(*format, options)))
    }
}

pub(super) fn format_among(formats: &[Format]) -> impl TypedValueParser<Value = Format> + use<> {
    PossibleValuesParser::new(formats.iter().filter_map(Format::to_possible_value))
        .try_map(|name| Format::from_str(&name, false))
}

pub(super) fn format_and_file<R: Render>(text: &str) -> Result<(Format, PathBuf), String> {
    let names = R::FORMATS.iter().filter_map(Format::to_possible_value);
    let names: Vec<_> = names.map(|name| name.get_name().to_owned()).collect();
    let (name, file) = text.split_once('=').unwrap_or_default();
    match names.iter().position(|own| own.eq_ignore_ascii_case(name)) {
        Some(index) if !file.is_empty() => Ok((R::FORMATS[index], file.into())),
        _ => Err(format!("give a format, `=` and a file; the formats are {}", names.join(", "))),
    }
}

/// Writes to stdout, with styles only where they are wanted. A reader that has left is no error.
pub(super) fn print(text: &str) -> Result<(), RunError> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(RunError::cannot("write the report", cause))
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

/// Writes the error to stderr, and returns the exit status for it.
pub(super) fn complain(error: &RunError) -> ExitCode {
    let style = anstyle::AnsiColor::Red.on_default().bold();
    anstream::eprintln!(
        "{style}error{style:#}: {}",
        crate::text::printable_lines(&error.to_string())
    );
    ExitCode::from(2)
}
