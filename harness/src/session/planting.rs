//! The planted tree of a session, and telling the judge what becomes of it.

use std::sync::Arc;

use super::log::Control;
use super::{Entry, Session, SessionError, SessionResult};
use crate::connect::workspace::Planted;
use crate::judge::tree::{PlantedTree, TreeChange};
use crate::judge::{Message, Tool};
use crate::text::RunError;

impl Session {
    /// Plants canaries and links in and around the workspace. Other sessions have none, since a
    /// server that walks its folder would meet them.
    pub(crate) fn plant(&mut self) -> SessionResult {
        self.log.push(Entry::Control(Control::Plant));
        if self.planted.is_some() {
            return Ok(());
        }
        let planted = Planted::plant(&self.workspace).map_err(|cause| {
            SessionError::Failed(RunError::cannot("plant files in the temporary folder", cause))
        })?;
        let tools = self.plan.config.tools.iter();
        self.judge.conn.tree = Some(Arc::new(PlantedTree {
            workspace: self.workspace.path().to_owned(),
            canaries: planted.canaries.clone(),
            no_links: planted.no_links.clone(),
            is_claimed: self.plan.target.claims_workspace(),
            roots: tools.filter_map(|(name, it)| Some((name.clone(), it.root.clone()?))).collect(),
        }));
        self.planted = Some(planted);
        Ok(())
    }

    /// Whether the server has changed a canary inside the workspace since this was last asked.
    pub(crate) fn take_inside_change(&mut self) -> bool {
        std::mem::take(&mut self.changed_inside)
    }

    /// Called after each reply.
    pub(super) fn inspect_tree(&mut self, reply: &Message) {
        let Some(planted) = &mut self.planted else { return };
        let conn = &self.judge.conn;
        let call = conn.ledger.finished().next().filter(|sent| sent.input.method == "tools/call");
        let tool = call.and_then(|sent| conn.catalog.tools.get(sent.input.name()?));
        // Looking costs more than most calls, and most are refusals by tools that only read.
        let is_idle = tool.is_none_or(Tool::is_read_only)
            && (reply.is_refusal() || reply.input_required().is_some());
        let change = if is_idle { TreeChange::default() } else { planted.inspect() };
        self.changed_inside |= change.inside;
        self.judge.inspected(&change);
    }
}
