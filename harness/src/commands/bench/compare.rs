//! Comparison with a saved run.

use std::path::{Path, PathBuf};

use crate::commands::saved;
use crate::report::bench::{Change, FORMAT, Figures, MOST_IN_FLIGHT, Pace, Stage};
use crate::text::RunError;
use crate::text::brief;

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

    /// The paces of the saved run.
    pub(crate) fn paces(&self) -> Vec<Pace> {
        let is_possible = |pace: &Pace| match *pace {
            Pace::Concurrency(count) => (1..=MOST_IN_FLIGHT).contains(&count),
            Pace::Rate(rate) => rate > 0,
        };
        self.saved.stages.iter().map(|stage| stage.pace).filter(is_possible).collect()
    }

    /// Refuses a run that would measure something else, before it is made.
    pub(super) fn fits(&self, figures: &Figures, paces: &[Pace]) -> Result<(), RunError> {
        let subject = |it: &Figures| format!("{}, {}, {}", it.operation, it.revision, it.transport);
        let (saved, own) = (subject(&self.saved), subject(figures));
        if saved != own {
            let cause = format!("it measured {}, and this run measures {own}", brief(saved));
            return Err(RunError::at(&self.path, cause));
        }
        match paces.iter().find(|pace| self.stage(**pace).is_none()) {
            Some(pace) => Err(RunError::at(&self.path, format!("it has no figures for {pace}"))),
            None => Ok(()),
        }
    }

    pub(super) fn changes(&self, figures: &Figures) -> Vec<Change> {
        let mut changes = Vec::new();
        for stage in &figures.stages {
            let Some(saved) = self.stage(stage.pace) else { continue };
            let mut note = |measure: &str, before: f64, after: f64, regressed: bool| {
                let (pace, measure) = (stage.pace, measure.to_owned());
                changes.push(Change { pace, measure, before, after, regressed });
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

    fn stage(&self, pace: Pace) -> Option<&Stage> {
        self.saved.stages.iter().find(|stage| stage.pace == pace && stage.completed > 0)
    }
}
