//! Comparison with a saved run.

use std::path::{Path, PathBuf};

use crate::commands::saved;
use crate::report::bench::{Delta, FORMAT, Figures, Load, MOST_IN_FLIGHT, Stage};
use crate::text::{RunError, brief};

pub(crate) struct Baseline {
    path: PathBuf,
    saved: Figures,
    /// By what share a figure may worsen.
    threshold: f64,
}

impl Baseline {
    pub(crate) fn load(path: &Path, percent: f64) -> Result<Self, RunError> {
        let saved = saved::load(path, FORMAT, "a run saved by `bench --format json`")?;
        Ok(Self { path: path.to_owned(), saved, threshold: percent / 100.0 })
    }

    /// The loads of the saved run.
    pub(crate) fn loads(&self) -> Vec<Load> {
        let is_possible = |load: &Load| match *load {
            Load::Concurrency(count) => (1..=MOST_IN_FLIGHT).contains(&count),
            Load::Rate(rate) => rate > 0,
        };
        self.saved.stages.iter().map(|stage| stage.load).filter(is_possible).collect()
    }

    /// Refuses a run that would measure something else, before it is made.
    pub(super) fn fits(&self, figures: &Figures, loads: &[Load]) -> Result<(), RunError> {
        let subject = |it: &Figures| format!("{}, {}, {}", it.operation, it.revision, it.transport);
        let (saved, own) = (subject(&self.saved), subject(figures));
        if saved != own {
            let cause = format!("it measured {}, and this run measures {own}", brief(saved));
            return Err(RunError::at(&self.path, cause));
        }
        match loads.iter().find(|load| self.stage(**load).is_none()) {
            Some(load) => Err(RunError::at(&self.path, format!("it has no figures for {load}"))),
            None => Ok(()),
        }
    }

    pub(super) fn changes(&self, figures: &Figures) -> Vec<Delta> {
        let mut changes = Vec::new();
        for stage in &figures.stages {
            let Some(saved) = self.stage(stage.load) else { continue };
            let mut note = |measure: &str, before: f64, after: f64, regressed: bool| {
                let (load, measure) = (stage.load, measure.to_owned());
                changes.push(Delta { load, measure, before, after, regressed });
            };
            let (before, after) = (saved.per_second, stage.per_second);
            note("per_second", before, after, after < before * (1.0 - self.threshold));
            let Some((old, new)) = saved.latency_us.zip(stage.latency_us) else { continue };
            for (measure, before, after) in [("p50", old.p50, new.p50), ("p99", old.p99, new.p99)] {
                note(measure, before, after, after > before * (1.0 + self.threshold));
            }
        }
        changes
    }

    fn stage(&self, load: Load) -> Option<&Stage> {
        self.saved.stages.iter().find(|stage| stage.load == load && stage.completed > 0)
    }
}
