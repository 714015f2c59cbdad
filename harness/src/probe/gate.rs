//! Decides which tools may be called, for every command.
//!
//! What the harness calls of its own accord needs a [`Permission`]. A call that the user spelt out,
//! in a transcript or a flag, needs only that nothing forbids it.
//!
//! A plan is confined or open as a whole, and so is every process that is started from it. Only a
//! confined one may be sent a tool that neither the user nor its annotations vouch for.

use crate::judge::{Tool, subject};
use crate::probe::Plan;
use crate::session::tools_named;
use crate::spec::protocol::TOOLS;
use crate::text::brief;

/// How freely a tool may be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Permission {
    Never,
    /// Read-only, but it may reach a paid service.
    Limited,
    Unlimited,
}

impl Plan {
    /// Why the tool must not be called, if the user has said so anywhere. Nothing overrides this.
    pub(crate) fn prohibition(&self, tool: &str) -> Option<String> {
        let forbids = || format!("configuration forbids calling `{}`", brief(tool));
        if self.configured(tool) == Some(false) {
            return Some(format!("the {}", forbids()));
        }
        let key = self.target.tool_filters.iter().find_map(|filter| filter.leaves_out(tool))?;
        Some(format!("the host's {}: `{key}` leaves it out", forbids()))
    }

    /// The first prohibition that sending these lines would break.
    pub(crate) fn prohibition_in(&self, lines: &[u8]) -> Option<String> {
        let forbids_some = self.config.tools.values().any(|tool| tool.allow == Some(false));
        if !forbids_some && self.target.tool_filters.is_empty() {
            return None;
        }
        tools_named(lines).find_map(|tool| self.prohibition(&tool))
    }

    pub(crate) fn permission(&self, tool: &Tool) -> Permission {
        if self.prohibition(&tool.name).is_some() {
            return Permission::Never;
        }
        if self.is_confined() || self.allows(&tool.name) {
            return Permission::Unlimited;
        }
        if !self.barred.is_empty() && self.barred.contains(&subject(&TOOLS, &tool.name)) {
            return Permission::Never;
        }
        match (tool.is_read_only(), tool.hint("openWorldHint")) {
            (false, _) | (true, Some(true)) => Permission::Never,
            (true, Some(false)) if !self.is_rationed => Permission::Unlimited,
            (true, _) => Permission::Limited,
        }
    }

    /// Whether the user has said that the tool may reach the real world.
    pub(crate) fn allows(&self, tool: &str) -> bool {
        let is_named = self.configured(tool) == Some(true) || self.allowed_tools.matches(tool);
        is_named && self.prohibition(tool).is_none()
    }

    /// Whether its processes run behind walls that were proven in this run.
    pub(crate) fn is_confined(&self) -> bool {
        self.target.confinement.is_some()
    }

    /// The same run on open processes, from which all that is barred stays barred.
    pub(crate) fn opened(&self) -> Self {
        let mut plan = self.clone();
        plan.target.confinement = None;
        plan
    }

    fn configured(&self, tool: &str) -> Option<bool> {
        self.config.tools.get(tool)?.allow
    }
}
