//! On which side of the sandbox's walls each transcript is played.

use std::sync::Arc;

use crate::probe::Plan;
use crate::session::tools_named;
use crate::spec::protocol::MADE_UP;
use crate::text::brief;
use crate::transcript::Transcript;

pub(super) struct Sides {
    /// Confined, if a transcript needs that and the run could have it.
    surveyed: Arc<Plan>,
    open: Arc<Plan>,
    pub jobs: usize,
}

impl Sides {
    pub(super) fn new<'a>(plan: &Arc<Plan>, mut all: impl Iterator<Item = &'a Transcript>) -> Self {
        // The user has spelt out the calls of the other transcripts, so none is barred.
        let open = Arc::new(Plan { barred: Arc::default(), ..plan.opened() });
        // That confined processes run side by side does not show that open ones do. And open ones
        // may share their data, so that one would change the replies of another.
        let takes_turns = all.any(|it| {
            let is_open = !plan.is_confined() || !needs_sandbox(plan, it);
            is_open && (plan.is_confined() || it.expects_replies())
        });
        Self { surveyed: Arc::clone(plan), open, jobs: if takes_turns { 1 } else { plan.jobs } }
    }

    pub(super) fn of(&self, transcript: &Transcript) -> &Arc<Plan> {
        if needs_sandbox(&self.open, transcript) { &self.surveyed } else { &self.open }
    }
}

/// One that was made in the sandbox is played there, unless the user has allowed its tools.
pub(super) fn needs_sandbox(plan: &Plan, transcript: &Transcript) -> bool {
    let tools = &transcript.tools;
    transcript.sandbox && (tools.is_empty() || !tools.iter().all(|tool| plan.allows(tool)))
}

/// Why the transcript must not call this tool on a process of this plan.
pub(super) fn objection(plan: &Plan, transcript: &Transcript, tool: &str) -> Option<String> {
    if !is_let_out(plan, transcript) || plan.allows(tool) || tool.contains(MADE_UP) {
        return None;
    }
    let lack = plan.unconfined.as_ref().map(|why| format!(", which is off since {}", why.reason));
    Some(format!(
        "it was made in the sandbox{}; --allow-tool lets it call `{}` outside",
        lack.unwrap_or_default(),
        brief(tool)
    ))
}

/// The same for the lines that are about to be sent, since the header may not name every tool.
pub(super) fn objection_to(plan: &Plan, transcript: &Transcript, lines: &[u8]) -> Option<String> {
    let mut called = is_let_out(plan, transcript).then(|| tools_named(lines))?;
    called.find_map(|tool| objection(plan, transcript, &tool))
}

fn is_let_out(plan: &Plan, transcript: &Transcript) -> bool {
    transcript.sandbox && !plan.is_confined()
}
