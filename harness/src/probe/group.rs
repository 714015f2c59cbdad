//! What one file of rules adds to the harness.

use super::Probe;
use crate::judge::{Observer, Rule};

#[derive(Clone, Copy)]
pub(crate) struct Group {
    /// In the order of the reports. Empty if the probes list just these rules, in that order.
    pub rules: &'static [&'static Rule],
    pub probes: &'static [Probe],
    pub observer: Option<fn() -> Box<dyn Observer>>,
}

impl Group {
    /// The rules that `probes` list, each in one probe, judged by a `T`.
    pub(crate) const fn probed<T: Observer + Default + 'static>(probes: &'static [Probe]) -> Self {
        Self { rules: &[], probes, observer: Some(observer::<T>) }
    }

    /// Rules that need no probe, since a `T` judges them on all traffic.
    pub(crate) const fn passive<T: Observer + Default + 'static>(
        rules: &'static [&'static Rule],
    ) -> Self {
        Self { rules, probes: &[], observer: Some(observer::<T>) }
    }

    pub(crate) fn all_rules(&self) -> impl Iterator<Item = &'static Rule> {
        let probes = if self.rules.is_empty() { self.probes } else { &[] };
        self.rules.iter().chain(probes.iter().flat_map(|probe| probe.rules)).copied()
    }
}

/// A [`Group::observer`] that starts out knowing nothing.
pub(crate) fn observer<T: Observer + Default + 'static>() -> Box<dyn Observer> {
    Box::<T>::default()
}
