//! What one file of rules adds to the harness: rules, probes and an observer.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Plan, ProbeResults, Prober, Survey};
use crate::judge::{Observer, Rule};
use crate::session::Admission;

pub(crate) struct Probe {
    pub name: &'static str,
    /// It runs if one of these is selected and applies. Rules that no probe lists watch all traffic.
    pub rules: &'static [&'static Rule],
    pub run: fn(&mut Prober<'_>),
    pub work: Work,
}

/// What a probe does, as far as that decides when it runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Work {
    /// It sends cases to a process that others use too.
    Shared,
    /// It starts a process and calls no tool.
    Opening,
    /// It mostly waits for a slow call.
    Waiting,
    /// It calls each tool many times.
    Tools,
    /// The same, and may take long.
    Long,
    /// The same, and plants files in the workspace.
    Planting,
    /// It ends its process.
    Ending,
    /// It tests a limit that a busy machine could make a server miss.
    Timed,
}

impl Probe {
    pub(crate) const fn new(
        name: &'static str,
        rules: &'static [&'static Rule],
        run: fn(&mut Prober<'_>),
    ) -> Self {
        Self { name, rules, run, work: Work::Shared }
    }

    pub(crate) const fn doing(self, work: Work) -> Self {
        Self { work, ..self }
    }
}

impl<'a> Prober<'a> {
    /// What a probe shows. It may spare the `cleared` tools.
    pub(crate) fn run(
        plan: &'a Arc<Plan>,
        survey: &'a Survey,
        probe: &Probe,
        first_id: u64,
        cleared: BTreeSet<String>,
        admission: Option<Admission>,
    ) -> ProbeResults {
        let mut prober = Self::new(plan, survey, probe.rules, first_id);
        (prober.cleared, prober.admission) = (cleared, admission);
        (probe.run)(&mut prober);
        prober.results.tool_users.extend(prober.uses_tools.get().then_some(probe.name));
        prober.finish()
    }
}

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
