//! Runs checks and replays, and returns reports. It prints nothing.

mod backlog;
mod check;
mod confirm;
mod detect;
mod findings;
mod first_calls;
mod lab;
mod late_death;
mod proof;
mod reach;
mod record;
mod replay;
mod survey;
mod tally;

use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use self::backlog::Backlog;
pub(crate) use self::check::check;
pub(crate) use self::confirm::{Finding, confirm, shrink};
pub(crate) use self::detect::detect;
pub(crate) use self::first_calls::{Ending, FirstCall};
pub(crate) use self::lab::{Lab, Lease, Probe, Sighting, Step};
pub(crate) use self::reach::report_reach;
pub(crate) use self::record::record;
pub(crate) use self::replay::{nothing_played, replay, unproven};
pub(crate) use self::survey::{Survey, Surveyed, survey, walk, walk_pages};
pub(crate) use self::tally::{
    cut_short, empty_report, file_name, name_uncalled_tools, saved, stored_key, unspoken_note,
};

/// Progress, for whoever watches. The outcome is the report that a run returns.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event<'a> {
    /// A stage of this many steps begins.
    Stage {
        name: &'a str,
        steps: usize,
    },
    StepBegun(&'a str),
    StepDone,
}

pub(crate) type Watcher<'a> = &'a (dyn Fn(Event<'_>) + Sync);

/// Maps `items` on up to `jobs` threads, starting them in order and keeping that order.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    jobs: usize,
    items: &[T],
    work: impl Fn(usize, &T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let lane = || {
        let taken = std::iter::from_fn(|| {
            let index = next.fetch_add(1, Ordering::Relaxed);
            Some((index, work(index, items.get(index)?)))
        });
        taken.collect::<Vec<_>>()
    };
    let mut results: Vec<(usize, R)> = std::thread::scope(|scope| {
        // If the system has no thread to spare, the work is shared among fewer.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, lane).ok();
        let lanes: Vec<_> = (0..jobs.clamp(1, items.len().max(1))).filter_map(spawn).collect();
        if lanes.is_empty() {
            return lane();
        }
        let joined = lanes
            .into_iter()
            .map(|lane| lane.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.flatten().collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
