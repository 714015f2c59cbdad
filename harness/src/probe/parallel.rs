//! Runs work on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};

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
