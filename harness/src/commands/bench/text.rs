//! The figures for a terminal, and the wording that the page shares.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::figures::{BUCKETS_PER_DECADE, Bucket, Change, Figures, Stage};
use crate::text::{printable, printable_lines};

const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default().bold();
const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) const COLUMNS: [&str; 6] = ["per second", "p50", "p99", "p99.9", "max", "errors"];

pub(crate) fn render(figures: &Figures) -> String {
    let mut text = format!("{BOLD}{}{BOLD:#}\n{}\n\n", subject(figures), overview(figures));
    let row = |label: &str, cells: &[String]| {
        let cells: String = cells.iter().map(|cell| format!("{cell:>11}")).collect();
        format!("{label:<16}{cells}\n")
    };
    text += &row("", &COLUMNS.map(str::to_owned));
    text.extend(figures.stages.iter().map(|stage| row(&stage.pace.to_string(), &cells(stage))));
    if let Some(axis) = figures.axis() {
        text.push('\n');
        for stage in &figures.stages {
            let bars = axis.clone().map(|index| BARS[(stage.height(index) * 8.0).ceil() as usize]);
            let _ = writeln!(text, "{:<16}{}", stage.pace, bars.collect::<String>().trim_end());
        }
        let width = BUCKETS_PER_DECADE as usize;
        let decades = (*axis.start()..=axis.end() + 1).step_by(width);
        let marks = decades.map(|index| format!("└{:<1$}", time(Bucket::start(index)), width - 1));
        let _ = writeln!(text, "{:<16}{}", "", marks.collect::<String>().trim_end());
    }
    let remarks = remarks(figures);
    if !remarks.is_empty() {
        text.push('\n');
    }
    for (label, remark) in remarks {
        let style = if label == "fail" { RED } else { BOLD };
        let _ = writeln!(text, "{style}{label}{style:#}  {}", remark.replace('\n', "\n    "));
    }
    text
}

pub(super) fn subject(figures: &Figures) -> String {
    let Figures { server, revision, transport, operation, .. } = figures;
    if operation.is_empty() {
        return "nothing was measured".to_owned();
    }
    printable(&format!("{server}, {revision}, {transport}: {operation}"))
}

pub(super) fn overview(figures: &Figures) -> String {
    let startup = figures.startup_ms.map(|ms| format!("start-up {}", time(ms * 1e3)));
    let mebibytes = figures.peak_memory_bytes.map(|bytes| bytes as f64 / f64::from(1 << 20));
    let memory = mebibytes.map(|size| format!("peak memory {size:.1} MiB"));
    let total = |count: fn(&Stage) -> u64| figures.stages.iter().map(count).sum::<u64>();
    let (completed, judged) = (total(|stage| stage.completed), total(|stage| stage.judged));
    let counts = format!("{} completed, {} judged in full", count(completed), count(judged));
    startup.into_iter().chain(memory).chain([counts]).collect::<Vec<_>>().join(", ")
}

/// One for each of [`COLUMNS`].
pub(super) fn cells(stage: &Stage) -> Vec<String> {
    let times = stage.latency_us.map(|it| [it.p50, it.p99, it.p99_9, it.max].map(time));
    let times = times.unwrap_or(["-"; 4].map(str::to_owned));
    [rate(stage.per_second)].into_iter().chain(times).chain([count(stage.errors)]).collect()
}

/// Everything besides the table, each under `fail`, `warn`, `pass` or `note`.
pub(super) fn remarks(figures: &Figures) -> Vec<(&str, String)> {
    let mut remarks = Vec::new();
    for stage in &figures.stages {
        for cause in &stage.causes {
            let example = cause.example.iter().map(|example| format!("\n  {}", printable(example)));
            let example: String = example.collect();
            let times = count(cause.count);
            remarks.push((
                "fail",
                format!("{}: {times} × {}{example}", stage.pace, printable(&cause.cause)),
            ));
        }
    }
    for finding in &figures.findings {
        let text = format!("{}: {}", finding.rule, printable(&finding.message));
        remarks.push((finding.outcome.as_str(), text));
    }
    let changes = figures.changes.iter();
    remarks.extend(changes.map(|it| (if it.regressed { "fail" } else { "pass" }, change(it))));
    remarks.extend(figures.notes.iter().map(|note| ("note", printable(note))));
    if let Some(ended) = &figures.ended {
        remarks.push(("fail", format!("the run ended early: {}", printable_lines(ended))));
    }
    remarks
}

fn change(Change { pace, measure, before, after, .. }: &Change) -> String {
    let shown = if measure == "per_second" { rate } else { time };
    let (measure, percent) = (measure.replace('_', " "), (after / before - 1.0) * 100.0);
    format!("{pace}: {measure} {} → {} ({percent:+.0}%)", shown(*before), shown(*after))
}

pub(super) fn time(microseconds: f64) -> String {
    let (value, unit) = match microseconds {
        ..999.5 => (microseconds, "µs"),
        ..999_500.0 => (microseconds / 1e3, "ms"),
        _ => (microseconds / 1e6, "s"),
    };
    format!("{} {unit}", three_digits(value))
}

fn rate(per_second: f64) -> String {
    if per_second < 100.0 { three_digits(per_second) } else { count(per_second.round() as u64) }
}

fn three_digits(value: f64) -> String {
    let scale = if value < 10.0 {
        100.0
    } else if value < 100.0 {
        10.0
    } else {
        1.0
    };
    ((value * scale).round() / scale).to_string()
}

fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}
