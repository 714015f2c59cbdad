//! The figures for a terminal, and the wording that the page shares.

use super::parts::{PLAIN, Page, Remark};
use crate::report::Outcome;
use crate::report::bench::{BUCKETS_PER_DECADE, Bucket, Delta, Figures, Stage};
use crate::report::finding::BOLD;
use crate::text::printable;

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) const COLUMNS: [&str; 6] = ["per second", "p50", "p99", "p99.9", "max", "errors"];

pub(super) fn render(figures: &Figures) -> String {
    let mut page = Page::default();
    page.line(0, BOLD, &subject(figures));
    page.line(0, PLAIN, &overview(figures));
    let mut row =
        |label: &str, text: String| page.line(0, PLAIN, format!("{label:<16}{text}").trim_end());
    let aligned = |cells: &[String]| cells.iter().map(|cell| format!("{cell:>11}")).collect();
    row("", String::new());
    row("", aligned(&COLUMNS.map(str::to_owned)));
    figures.stages.iter().for_each(|stage| row(&stage.load.to_string(), aligned(&cells(stage))));
    if let Some(axis) = figures.axis() {
        row("", String::new());
        for stage in &figures.stages {
            let bars = axis.clone().map(|index| BARS[(stage.height(index) * 8.0).ceil() as usize]);
            row(&stage.load.to_string(), bars.collect());
        }
        let width = BUCKETS_PER_DECADE as usize;
        let decades = (*axis.start()..=axis.end() + 1).step_by(width);
        let marks = decades.map(|index| format!("└{:<1$}", time(Bucket::start(index)), width - 1));
        row("", marks.collect());
    }
    let remarks = remarks(figures);
    page.0.extend(remarks.first().map(|_| '\n'));
    page.remarks(remarks);
    page.0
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

/// Everything besides the table.
pub(super) fn remarks(figures: &Figures) -> Vec<Remark> {
    let failure = |text, details| Remark { details, ..Remark::new(Outcome::Fail, text) };
    let mut remarks = Vec::new();
    for stage in &figures.stages {
        for cause in &stage.causes {
            let text = format!("{}: {} × {}", stage.load, count(cause.count), cause.cause);
            remarks.push(failure(text, Vec::from_iter(cause.example.clone())));
        }
    }
    let findings = figures.findings.iter();
    remarks
        .extend(findings.map(|it| Remark::new(it.outcome, format!("{}: {}", it.rule, it.message))));
    remarks.extend(figures.changes.iter().map(change));
    remarks.extend(figures.notes.iter().map(|note| Remark::note(note)));
    let mut lines = figures.ended.iter().flat_map(|ended| ended.lines());
    if let Some(first) = lines.next() {
        let details = lines.map(|line| line.trim_start().to_owned()).collect();
        remarks.push(failure(format!("the run ended early: {first}"), details));
    }
    remarks
}

fn change(Delta { load, measure, before, after, regressed }: &Delta) -> Remark {
    let shown = if measure == "per_second" { rate } else { time };
    let (measure, percent) = (measure.replace('_', " "), (after / before - 1.0) * 100.0);
    let text = format!("{load}: {measure} {} → {} ({percent:+.0}%)", shown(*before), shown(*after));
    Remark::new(if *regressed { Outcome::Fail } else { Outcome::Pass }, text)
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
    let scale = match value {
        ..10.0 => 100.0,
        ..100.0 => 10.0,
        _ => 1.0,
    };
    ((value * scale).round() / scale).to_string()
}

fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}
