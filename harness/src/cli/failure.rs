//! Tells of a run that could not be made: on stderr, and in each file that was to hold its report.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::output::{self, complain};
use crate::report::bench::{self, Figures};
use crate::report::render::{Options, Render};
use crate::report::{Report, Server};
use crate::text::secrets::{Given, Secrets};
use crate::text::{RunError, harmless_log};

/// Tells of arguments that could not be parsed, and returns the exit status for that.
pub(super) fn refuse(arguments: &[OsString], mut error: clap::Error) -> ExitCode {
    let stray = error.get(ContextKind::InvalidArg).map(ToString::to_string);
    if error.kind() == ErrorKind::UnknownArgument && stray.is_some_and(|it| !it.starts_with('-')) {
        let tip = "a server's command goes after `--`, as in `mcp-assay check -- node server.js`";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    // The message may quote a word that was meant for the server.
    let words = arguments.iter().map(|word| word.to_string_lossy().into_owned());
    Secrets::learn(Given { command: words.collect(), ..Given::default() });
    anstream::eprint!("{}", harmless_log(&error.render().ansi().to_string()));
    let text = error.to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    replace_reports(arguments, &RunError::Arguments(cause.to_owned()));
    ExitCode::from(2)
}

/// Replaces the files named by `--report`, which may still say that an earlier run passed.
///
/// It reads the arguments itself, since the cause may be that they could not be parsed.
pub(super) fn replace_reports(arguments: &[OsString], cause: &RunError) {
    let own = arguments.iter().take_while(|word| *word != "--");
    let words: Vec<String> = own.map(|word| word.to_string_lossy().into_owned()).collect();
    let seed = values(&words, "--seed").find_map(|seed| seed.parse().ok()).unwrap_or_default();
    let ended = Some(cause.to_string());
    if words.get(1).is_some_and(|command| command == "bench") {
        replace(&words, &Figures { format: bench::FORMAT, ended, ..Figures::default() }, cause);
    } else {
        let mut report = Report::new(seed, Server::default(), Vec::new());
        report.incomplete = ended;
        replace(&words, &report, cause);
    }
}

fn replace<R: Render>(words: &[String], report: &R, cause: &RunError) {
    // The next run needs the saved one that this run was to be compared with.
    let is_baseline = |path: &Path| {
        let real = |path: &Path| path.canonicalize().ok();
        path.exists() && values(words, "--compare").any(|saved| real(saved.as_ref()) == real(path))
    };
    for (format, path) in values(words, "--report").flat_map(output::format_and_file::<R>) {
        if !is_baseline(&path)
            && let Err(error) = output::save(&path, &report.render(format, Options::default()))
            && error.to_string() != cause.to_string()
        {
            complain(&error);
        }
    }
}

/// The values of a flag, given after `=` or as the next word.
fn values<'a>(words: &'a [String], flag: &'a str) -> impl Iterator<Item = &'a str> {
    words.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(flag)? {
        "" => words.get(index + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}
