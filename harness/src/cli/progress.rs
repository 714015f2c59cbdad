//! What is shown on stderr while a run goes on.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::commands::{Event, Watcher};
use crate::judge::{Severity, Violation};
use crate::text::{cut, printable};

/// A log is told of failures only once a run has lasted this long. Before that, the report would
/// follow at once and say the same.
const LONG_RUN: Duration = Duration::from_secs(30);
const MESSAGE_LENGTH: usize = 160;

/// Runs `work` with a progress bar on stderr, which draws nothing unless that is a terminal.
pub(super) fn shown<T>(work: impl FnOnce(Watcher<'_>) -> T) -> T {
    let bar = ProgressBar::new(0);
    bar.enable_steady_tick(Duration::from_millis(100));
    let (told, held_back) = (Mutex::new(BTreeSet::new()), Mutex::new(Vec::new()));
    let began = Instant::now();
    let show = |event: Event<'_>| match event {
        Event::Stage { name, steps } => {
            let counted = if steps == 0 { "" } else { " {bar:24} {pos}/{len} {wide_msg}" };
            let style = ProgressStyle::with_template(&format!("{{spinner}} {{prefix}}{counted}"));
            bar.set_style(style.unwrap_or(ProgressStyle::default_spinner()));
            bar.set_prefix(name.to_owned());
            bar.set_length(steps as u64);
            bar.set_position(0);
        }
        Event::StepBegun(name) => bar.set_message(printable(name)),
        Event::StepDone => bar.inc(1),
        // Another revision or job may meet it again.
        Event::Found(violation) if !told.lock().insert((violation.rule.id, violation.key())) => {}
        Event::Found(violation) if !bar.is_hidden() => bar.println(line(violation)),
        Event::Found(violation) => {
            held_back
                .lock()
                .extend((violation.severity == Severity::Fail).then(|| line(violation)));
        }
    };
    let outcome = work(&|event| {
        show(event);
        if began.elapsed() >= LONG_RUN {
            held_back.lock().drain(..).for_each(|line| anstream::eprintln!("{line}"));
        }
    });
    bar.finish_and_clear();
    outcome
}

fn line(violation: &Violation) -> String {
    format!("found {}: {}", violation.rule.id, cut(&printable(&violation.message), MESSAGE_LENGTH))
}
