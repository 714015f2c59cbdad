//! The two servers of a comparison.

use std::collections::BTreeSet;

use crate::commands::plays::Stage;
use crate::judge::Input;
use crate::probe::in_parallel;
use crate::spec::pointer;
use crate::text::RunError;
use crate::transcript::{Played, Transcript};

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub old: Stage<'a>,
    pub new: Stage<'a>,
}

impl Pair<'_> {
    /// The names of the call's arguments that the old server's schema does not require.
    pub(super) fn options(self, call: &Input) -> BTreeSet<String> {
        let Some(tool) = call.tool().and_then(|it| self.old.survey.catalog.tools.get(it)) else {
            return BTreeSet::new();
        };
        let required = || pointer::strings(&tool.definition["inputSchema"]["required"]);
        let names = call.params["arguments"].as_object().into_iter().flat_map(|it| it.keys());
        names.filter(|name| required().all(|it| it != *name)).cloned().collect()
    }

    /// On the old server and on the new one, each as far as it gets.
    pub(super) fn play(self, transcript: &Transcript) -> Result<(Played, Played), RunError> {
        self.each(|_, stage| stage.play(transcript, true))
    }

    /// Side by side, if that is safe. `work` is given 0 with the old server, and 1 with the new.
    pub(super) fn each<T: Send>(
        self,
        work: impl Fn(usize, Stage<'_>) -> Result<T, RunError> + Sync,
    ) -> Result<(T, T), RunError> {
        let jobs = self.old.jobs().min(self.new.jobs());
        let mut both = in_parallel(jobs, [self.old, self.new], work).into_iter();
        let mut next = || both.next().unwrap_or(Err(RunError::Interrupted));
        Ok((next()?, next()?))
    }
}
