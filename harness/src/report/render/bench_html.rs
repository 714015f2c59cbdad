//! The figures as a self-contained page.

use std::ops::RangeInclusive;

use maud::{Markup, html};

use super::bench_text::{COLUMNS, cells, overview, remarks, subject, time};
use crate::report::bench::{BUCKETS_PER_DECADE, Bucket, Figures, Stage};

/// The chart's own units. The margin leaves room for the labels at its ends.
const WIDTH: f64 = 900.0;
const MARGIN: f64 = 30.0;
const FLOOR: f64 = 130.0;
const TALLEST: f64 = 90.0;

pub(super) fn render(figures: &Figures) -> String {
    let verdict = if figures.has_failed() { "fail" } else { "pass" };
    let body = html! {
        div.wide {
            table {
                thead { tr { th {} @for column in COLUMNS { th { (column) } } } }
                @for stage in &figures.stages {
                    tr { th { (stage.load) } @for cell in cells(stage) { td { (cell) } } }
                }
            }
        }
        (super::html::remarks(&remarks(figures)))
        @if let Some(axis) = figures.axis() {
            h2 { "Latency" }
            @for stage in &figures.stages { section { h3 { (stage.load) } div.wide { (chart(stage, &axis)) } } }
        }
    };
    super::html::page(&subject(figures), verdict, &overview(figures), body)
}

fn chart(stage: &Stage, axis: &RangeInclusive<i32>) -> Markup {
    let step = (WIDTH - 2.0 * MARGIN) / axis.clone().count() as f64;
    let x = |position: f64| (MARGIN + (position - f64::from(*axis.start())) * step).round();
    let decades = (*axis.start()..=axis.end() + 1).step_by(BUCKETS_PER_DECADE as usize);
    let marks = stage.latency_us.iter().flat_map(|it| [("p50", it.p50, 12), ("p99", it.p99, 28)]);
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (FLOOR + 22.0) } role="img" font-size="13" fill="currentColor"
            text-anchor="middle" aria-label={ "Latency with " (stage.load) } {
            @for index in decades {
                @let at = x(index.into());
                line x1=(at) x2=(at) y1=(FLOOR - TALLEST) y2=(FLOOR + 5.0) stroke="var(--line)" {}
                text x=(at) y=(FLOOR + 19.0) { (time(Bucket::start(index))) }
            }
            @for index in axis.clone().filter(|index| stage.height(*index) > 0.0) {
                @let height = (stage.height(index) * TALLEST).ceil();
                rect x=(x(index.into())) y=(FLOOR - height) width=(step.floor() - 1.0) height=(height) fill="#3b82d6" {}
            }
            @for (name, microseconds, y) in marks {
                @let at = x(Bucket::position(microseconds));
                line x1=(at) x2=(at) y1=(y + 4) y2=(FLOOR) stroke="currentColor" stroke-dasharray="3" {}
                text x=(at) y=(y) { (name) " " (time(microseconds)) }
            }
        }
    }
}
