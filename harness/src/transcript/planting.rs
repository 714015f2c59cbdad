//! The planted tree of a session. The session tells the judge what becomes of it.

use std::sync::Arc;

use crate::connect::workspace::Planted;
use crate::judge::tree::PlantedTree;
use crate::session::{Control, Session, SessionError, SessionResult};
use crate::text::RunError;

/// Plants canaries and links in and around the workspace. Other sessions have none, since a
/// server that walks its folder would meet them.
pub(crate) fn plant(session: &mut Session) -> SessionResult {
    session.log_step(Control::Plant);
    if session.watch.planted.is_some() {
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
    session.watch.planted = Some(planted);
    Ok(())
}

/// Whether the server has changed a canary inside the workspace since this was last asked.
pub(crate) fn take_inside_change(session: &mut Session) -> bool {
    std::mem::take(&mut session.watch.changed_inside)
}
