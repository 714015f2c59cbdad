//! Points a report at the author's code: the line of each finding, and the lines that ran.

use std::io::Read;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::connect::agent::{SourceFile, Sources};
use crate::judge::{Exception, StackFrame};
use crate::probe::Plan;
use crate::report::{Coverage, FileCoverage, Location, Report, Thrown};
use crate::text::placeholder::generalize;
use crate::text::secrets::hide_in_source;

const LARGEST_FILE: u64 = 4 << 20;
const SOURCE_ENDINGS: &[&str] = &["rs", "go", "py", "js", "mjs", "cjs", "ts", "mts", "cts"];
/// How the programs begin that start a Node or a Python server.
const RUNTIMES: &[&str] =
    &["node", "npx", "npm", "pnpm", "yarn", "tsx", "bun", "deno", "python", "uv", "pipx"];

/// The line that threw, and the rest of what is known. Where the author has wrapped another
/// exception, that one says more.
pub(super) fn locate(
    plan: &Plan,
    exception: &Exception,
    workspace: &str,
) -> (Option<Location>, Thrown) {
    let Exception { kind, message, raiser, frames, .. } =
        exception.cause.as_deref().unwrap_or(exception);
    let mut places = frames.iter().map(|frame| location(plan, frame));
    let first = places.next();
    let callers = places.take(3).collect();
    (
        first,
        Thrown {
            kind: kind.clone(),
            message: generalize(message, workspace),
            raised_by: *raiser,
            callers,
        },
    )
}

fn location(plan: &Plan, StackFrame { path, line, column, function }: &StackFrame) -> Location {
    let told =
        plan.target.agent.as_ref().and_then(|it| Some(it.sources().files.get(path)?.text.clone()));
    let found = in_project(plan, path);
    let text = told.or_else(|| read(found.as_deref()?));
    let source =
        text.as_deref().and_then(|text| text.lines().nth((*line as usize).checked_sub(1)?));
    Location {
        file: shown(found.as_deref().unwrap_or(Path::new(path))),
        line: *line,
        column: *column,
        function: Some(function.clone()).filter(|name| !name.is_empty() && name != "<anonymous>"),
        source: source.filter(|it| it.len() < 1000).map(hide_in_source),
    }
}

/// The source file of this name in the server's folder. A server may print any path, so no other
/// is opened.
fn in_project(plan: &Plan, path: &str) -> Option<PathBuf> {
    let folder = dunce::canonicalize(plan.target.cwd.as_deref().unwrap_or(Path::new("."))).ok()?;
    // Rust names a file from the root of its workspace, and `cargo test` runs in a member's folder.
    let mut found =
        folder.ancestors().take(4).filter_map(|it| dunce::canonicalize(it.join(path)).ok());
    found.find(|file| {
        let is_source =
            file.extension().is_some_and(|it| SOURCE_ENDINGS.iter().any(|own| it == *own));
        is_source && file.starts_with(&folder) && file.is_file()
    })
}

fn read(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path).ok()?.take(LARGEST_FILE).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn shown(path: &Path) -> String {
    let here = dunce::canonicalize(".").unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_string_lossy().into_owned()
}

/// Adds the coverage and the place of each tool that has a finding, or says why there are none.
pub(super) fn mark(plan: &Plan, report: &mut Report) {
    let Some(agent) = &plan.target.agent else { return };
    agent.collect();
    let sources = agent.sources();
    for result in report.results.iter_mut().filter(|it| it.evidence.is_some()) {
        result.definition = result.key.tool().and_then(|tool| definition(&sources, tool));
    }
    let files = sources.files.iter().map(|(path, file)| file_coverage(path, file));
    let coverage: Coverage = files.filter(|file| file.lines > 0).collect();
    if coverage.lines > 0 {
        report.coverage = Some(coverage);
    } else if !sources.files.is_empty() {
        report.note(
            "the server is minified and has no source map, so its lines are not counted".into(),
        );
    } else if let Some(why) = sources.failure.as_deref().or(is_scripted(plan).then_some(UNHEARD)) {
        report.note(format!("the agent did not load, so there are no lines or coverage: {why}"));
    }
}

const UNHEARD: &str = "it needs Node or CPython, with NODE_OPTIONS or PYTHONPATH left in force";

fn is_scripted(plan: &Plan) -> bool {
    let program = plan.target.command.first().and_then(|it| Path::new(it).file_name()?.to_str());
    program.is_some_and(|name| RUNTIMES.iter().any(|runtime| name.starts_with(runtime)))
}

fn file_coverage(path: &str, file: &SourceFile) -> FileCoverage {
    let those = |wanted| Vec::from_iter(file.lines().filter(|it| it.1 == wanted).map(|it| it.0));
    let (reached, unreached) = (those(true), those(false));
    FileCoverage {
        file: shown(Path::new(path)),
        lines: reached.len() + unreached.len(),
        covered: reached.len(),
        unreached,
        reached,
        text: file.text.clone(),
    }
}

/// Where a tool is registered under its name, or else a function has it, or else it is quoted.
fn definition(sources: &Sources, tool: &str) -> Option<Location> {
    let name = regex::escape(tool);
    let patterns = [
        format!(r#"(?:[tT]ool\w*\(\s*|\bname["']?\s*[:=]\s*)["'`]({name})["'`]"#),
        format!(r"@.*tool.*\n(?:.*\n){{0,12}}?\s*(?:async )?def ({name})\("),
        format!(r"(?:def|function) ({name})\("),
        format!(r#"["'`]({name})["'`]"#),
    ];
    patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).find_map(|pattern| {
        sources.files.iter().find_map(|(path, SourceFile { text, .. })| {
            let start = pattern.captures(text)?.get(1)?.start();
            let line = u32::try_from(text[..start].matches('\n').count() + 1).ok()?;
            Some(Location {
                file: shown(Path::new(path)),
                line,
                column: None,
                function: None,
                source: None,
            })
        })
    })
}
