//! How fast a server has shown itself to be. Every session of a run adds to it and waits by it, so
//! a slow or distant server is not taken for a silent one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use parking_lot::Mutex;

/// The round trip is the median of this many, so that one hiccup does not slow the whole run.
const SAMPLES: usize = 9;
/// How long a server may take to tidy up, such as to remove a lock file, before it is killed.
const TIDYING_TIME: Duration = Duration::from_secs(3);
/// The same for a server that has let that time pass before.
const HASTY_TIDYING_TIME: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ignored {
    Request,
    Malformed,
}

#[derive(Debug, Default)]
pub(crate) struct Pace(Mutex<Measured>);

#[derive(Debug, Default)]
struct Measured {
    samples: VecDeque<Duration>,
    round_trip: Option<Duration>,
    /// How long the first request for each list took.
    first_listings: BTreeMap<&'static str, Duration>,
    is_slow_to_stop: bool,
    /// What calls have taken that kept trying a connection which the sandbox blocks.
    offline_time: Duration,
    /// The forms of the inputs that it was free to ignore, and did.
    ignored: BTreeSet<Ignored>,
}

impl Pace {
    /// How long an idle server takes to answer a request that needs no work, once that is known.
    pub(crate) fn round_trip(&self) -> Option<Duration> {
        self.0.lock().round_trip
    }

    pub(crate) fn note_round_trip(&self, sample: Duration) {
        let mut measured = self.0.lock();
        if measured.samples.len() == SAMPLES {
            measured.samples.pop_front();
        }
        measured.samples.push_back(sample);
        let mut sorted = Vec::from(measured.samples.clone());
        sorted.sort();
        measured.round_trip = sorted.get(sorted.len() / 2).copied();
    }

    pub(crate) fn has_timed_listing(&self, method: &str) -> bool {
        self.0.lock().first_listings.contains_key(method)
    }

    pub(crate) fn note_first_listing(&self, method: &'static str, length: Duration) {
        self.0.lock().first_listings.insert(method, length);
    }

    /// What each new process may spend on loading the things that it lists.
    pub(crate) fn warm_up(&self) -> Duration {
        self.0.lock().first_listings.values().sum()
    }

    pub(crate) fn has_ignored(&self, form: Ignored) -> bool {
        self.0.lock().ignored.contains(&form)
    }

    pub(crate) fn note_ignored(&self, form: Ignored) {
        self.0.lock().ignored.insert(form);
    }

    pub(crate) fn offline_time(&self) -> Duration {
        self.0.lock().offline_time
    }

    pub(crate) fn note_offline_time(&self, length: Duration) {
        self.0.lock().offline_time += length;
    }

    pub(crate) fn tidying_time(&self) -> Duration {
        if self.0.lock().is_slow_to_stop { HASTY_TIDYING_TIME } else { TIDYING_TIME }
    }

    pub(crate) fn note_slow_stop(&self) {
        self.0.lock().is_slow_to_stop = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_round_trip_ignores_a_hiccup_and_follows_a_lasting_change() {
        let pace = Pace::default();
        let note = |millis| pace.note_round_trip(Duration::from_millis(millis));
        [10, 10, 3000, 10].into_iter().for_each(note);
        assert_eq!(pace.round_trip(), Some(Duration::from_millis(10)));
        [600; 5].into_iter().for_each(note);
        assert_eq!(pace.round_trip(), Some(Duration::from_millis(600)));
    }
}
