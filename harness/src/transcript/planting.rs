//! The planted tree of a session, and telling the judge what becomes of it.

use std::sync::Arc;

use crate::connect::workspace::Planted;
use crate::judge::tree::{PlantedTree, TreeChange};
use crate::judge::{Judge, Message, Tool};
use crate::session::{Control, Listener, Output, Session, SessionError, SessionResult};
use crate::text::RunError;

/// Plants canaries and links in and around the workspace. Other sessions have none, since a
/// server that walks its folder would meet them.
pub(crate) fn plant(session: &mut Session) -> SessionResult {
    session.log_step(Control::Plant);
    if session.listener::<TreeWatcher>().is_some() {
        return Ok(());
    }
    let planted = Planted::plant(session.workspace()).map_err(|cause| {
        SessionError::Failed(RunError::cannot("plant files in the temporary folder", cause))
    })?;
    let options = session.options();
    let tree = PlantedTree {
        workspace: session.workspace().path().to_owned(),
        canaries: planted.canaries.clone(),
        no_links: planted.no_links.clone(),
        is_claimed: options.target.claims_workspace(),
    };
    session.judge.conn.tree = Some(Arc::new(tree));
    session.add_listener(TreeWatcher { planted, changed_inside: false });
    Ok(())
}

/// Whether the server has changed a canary inside the workspace since this was last asked.
pub(crate) fn take_inside_change(session: &mut Session) -> bool {
    session.listener_mut::<TreeWatcher>().is_some_and(|it| std::mem::take(&mut it.changed_inside))
}

/// Looks at the tree after each reply.
struct TreeWatcher {
    planted: Planted,
    changed_inside: bool,
}

impl Listener for TreeWatcher {
    fn received(&mut self, _: Output<'_>, messages: &mut Vec<Message>, judge: &mut Judge) {
        let Some(reply) = messages.iter().rfind(|message| message.is_reply()) else { return };
        let conn = &judge.conn;
        let call = conn.ledger.finished().next().filter(|sent| sent.input.method == "tools/call");
        let tool = call.and_then(|sent| conn.catalog.tools.get(sent.input.name()?));
        // Looking costs more than most calls, and most are refusals by tools that only read.
        let is_idle = tool.is_none_or(Tool::is_read_only)
            && (reply.is_refusal() || reply.input_required().is_some());
        let change = if is_idle { TreeChange::default() } else { self.planted.inspect() };
        self.changed_inside |= change.inside;
        judge.inspected(&change);
    }
}
