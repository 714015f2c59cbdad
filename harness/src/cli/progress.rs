//! The live line on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::commands::{Event, Watcher};

/// Runs `work` with a progress bar on stderr, which draws nothing unless that is a terminal.
pub(super) fn shown<T>(work: impl FnOnce(Watcher<'_>) -> T) -> T {
    let bar = ProgressBar::new(0);
    bar.enable_steady_tick(Duration::from_millis(100));
    let outcome = work(&|event| match event {
        Event::Stage { name, steps } => {
            let counted = if steps == 0 { "" } else { " {bar:24} {pos}/{len} {wide_msg}" };
            let style = ProgressStyle::with_template(&format!("{{spinner}} {{prefix}}{counted}"));
            bar.set_style(style.unwrap_or(ProgressStyle::default_spinner()));
            bar.set_prefix(name.to_owned());
            bar.set_length(steps as u64);
            bar.set_position(0);
        }
        Event::StepBegun(name) => bar.set_message(crate::text::printable(name)),
        Event::StepDone => bar.inc(1),
    });
    bar.finish_and_clear();
    outcome
}
