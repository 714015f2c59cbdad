//! Runs work on several threads.

use parking_lot::Mutex;

/// Maps `items` on up to `jobs` threads, starting them in order and keeping that order.
pub(crate) fn in_parallel<T: Send, R: Send>(
    jobs: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(usize, T) -> R + Sync,
) -> Vec<R> {
    let items = Vec::from_iter(items);
    let (jobs, queue) = (jobs.min(items.len()), Mutex::new(items.into_iter().enumerate()));
    let lane = || {
        let taken = std::iter::from_fn(|| queue.lock().next());
        taken.map(|(index, item)| (index, work(index, item))).collect::<Vec<_>>()
    };
    let mut results: Vec<(usize, R)> = std::thread::scope(|scope| {
        // If the system has no thread to spare, the work is shared among fewer.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, lane).ok();
        let lanes: Vec<_> = (0..jobs).filter_map(spawn).collect();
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
