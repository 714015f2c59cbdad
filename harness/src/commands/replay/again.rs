//! Further plays of a transcript, which must not repeat a call that has real effects.

use super::file::TranscriptFile;
use crate::commands::plays::Stage;
use crate::probe::{Plan, Surveyed, try_confined};
use crate::text::RunError;
use crate::transcript::{Played, Request};

/// Where a transcript may be played again.
pub(super) enum Again {
    Here,
    InSandbox(Surveyed),
}

impl Again {
    /// `None` if its calls may have effects, and there is no sandbox to keep them in.
    pub(super) fn of(
        stage: Stage<'_>,
        file: &TranscriptFile,
        played: &Played,
    ) -> Result<Option<Self>, RunError> {
        let is_harmless = |name: &str| {
            let tool = stage.survey.catalog.tools.get(name);
            tool.is_some_and(|it| it.is_read_only() && it.hint("openWorldHint") == Some(false))
        };
        let mut called = played.requests.all.iter().filter_map(Request::tool);
        if stage.plan.is_confined() || called.all(is_harmless) {
            return Ok(Some(Self::Here));
        }
        // No wall is opened, since what lies behind it is real too.
        let mut plan = Plan { sandbox_allow: Vec::new(), ..Plan::clone(stage.plan) };
        plan.config.sandbox.allowances.clear();
        (plan.allowed_tools, plan.target.agent) = Default::default();
        plan.config.tools.values_mut().for_each(|it| it.allow = it.allow.filter(|yes| !yes));
        let surveyed = try_confined(&plan, &[file.transcript.revision])?.ok();
        Ok(surveyed.filter(|it| !it.surveys.is_empty()).map(Self::InSandbox))
    }

    pub(super) fn stage<'a>(&'a self, own: Stage<'a>) -> Stage<'a> {
        match self {
            Self::Here => own,
            Self::InSandbox(Surveyed { plan, surveys, .. }) => Stage { plan, survey: &surveys[0] },
        }
    }
}
