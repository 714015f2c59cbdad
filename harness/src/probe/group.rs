//! What one file of rules adds to the harness.

use super::Probe;
use crate::judge::{Observer, Rule};

pub(crate) struct Group {
    pub rules: &'static [&'static Rule],
    pub probes: &'static [Probe],
    pub observer: Option<fn() -> Box<dyn Observer>>,
}

/// A [`Group::observer`] that starts out knowing nothing.
pub(crate) fn observer<T: Observer + Default + 'static>() -> Box<dyn Observer> {
    Box::<T>::default()
}
