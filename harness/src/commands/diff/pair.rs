//! The two servers of a comparison.

use crate::commands::plays::Stage;
use crate::probe::in_parallel;
use crate::text::RunError;
use crate::transcript::{Played, Transcript};

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub old: Stage<'a>,
    pub new: Stage<'a>,
}

impl Pair<'_> {
    pub(super) fn jobs(self) -> usize {
        self.old.jobs().min(self.new.jobs())
    }

    /// On the old server and on the new one, each as far as it gets.
    pub(super) fn play(self, transcript: &Transcript) -> Result<(Played, Played), RunError> {
        let play = |_, stage: Stage<'_>| stage.play(transcript, true);
        let mut both = in_parallel(self.jobs(), [self.old, self.new], play).into_iter();
        let mut next = || both.next().unwrap_or(Err(RunError::Interrupted));
        Ok((next()?, next()?))
    }
}
