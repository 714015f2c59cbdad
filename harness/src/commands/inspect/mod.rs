//! Shows what a server offers, what a host makes of that, and what changed.

mod authentication;
pub(crate) mod compare;
mod host_view;
mod narrowing;
mod opened;
pub(crate) mod request;

use std::sync::Arc;

use serde_json::Value;

use self::opened::OpenServer;
use crate::Revision;
use crate::hosts::{self, Host};
use crate::judge::{Catalog, Listing};
use crate::probe::{Plan, Survey, in_parallel, walk};
use crate::report::inspect::{Authentication, Server, Snapshot};
use crate::session::{Session, SessionError};
use crate::spec::protocol::{LISTS, TEMPLATES};
use crate::text::RunError;

/// With several plans, a server that cannot be reached is noted and the rest are still shown.
pub(crate) fn snapshot(plans: &[Plan], host: Option<&'static Host>) -> Result<Snapshot, RunError> {
    let jobs = plans.first().map_or(1, |plan| plan.jobs);
    let (mut servers, mut seen_by_host, mut unreachable) = (Vec::new(), Vec::new(), Vec::new());
    let mut locked = Vec::new();
    let taken = in_parallel(jobs, plans, |_, plan| {
        let mut opened = OpenServer::open(plan, &Revision::ALL)?;
        let server = describe(&mut opened, true)?;
        Ok((server, host.map(|host| host_view::list(&mut opened, host)).transpose()?))
    });
    for (plan, taken) in plans.iter().zip(taken) {
        match taken {
            Ok((server, listed)) => {
                servers.push(server);
                seen_by_host.extend(listed);
            }
            Err(error) => {
                let name = hosts::server_name(plan.target.name.as_deref(), &Catalog::default());
                if authentication::is_demanded(plan, Revision::NEWEST_LEGACY) {
                    let authentication = Authentication::Required;
                    let host = host.map(|host| host_view::outside(host, &plan.target));
                    locked.push(Server {
                        name: name.clone(),
                        authentication,
                        host,
                        ..Server::default()
                    });
                } else if plans.len() == 1 {
                    return Err(error);
                }
                unreachable.push((name, error.to_string()));
            }
        }
    }
    let views = host.map(|host| host_view::views(host, seen_by_host)).unwrap_or_default();
    for (server, view) in servers.iter_mut().zip(views) {
        server.host = Some(view);
    }
    servers.extend(locked);
    let mut snapshot = Snapshot::new(servers);
    snapshot.unreachable.extend(unreachable);
    Ok(snapshot)
}

/// What a fresh process offers after the user's set-up, and the session that has asked it.
pub(super) fn offered(plan: &Arc<Plan>, survey: &Survey) -> Result<(Server, Session), RunError> {
    let catalog = Catalog { dual_era: survey.catalog.dual_era, ..Catalog::default() };
    let session = Session::start(plan.session_options(), survey.revision, Arc::new(catalog))?;
    let mut opened = OpenServer { plan: Arc::clone(plan), session, revisions: Vec::new() };
    opened.session.open().map_err(|error| opened.failure("the handshake", error))?;
    plan.play_set_up(&mut opened.session);
    Ok((describe(&mut opened, false)?, opened.session))
}

/// Unless it `is_strict`, a list that is refused counts as empty.
fn describe(opened: &mut OpenServer, is_strict: bool) -> Result<Server, RunError> {
    for list in LISTS {
        if opened.session.conn().catalog.declares(list.capability) {
            // Many servers declare resources and leave out the method for templates.
            match walk(&mut opened.session, list) {
                Err(SessionError::Refused) if *list == TEMPLATES || !is_strict => {}
                outcome => outcome.map_err(|error| opened.failure(list.method, error))?,
            }
        }
    }
    let catalog = &opened.session.conn().catalog;
    let entries = |list: &Listing<Value>| list.iter().map(|entry| opened.clean(entry)).collect();
    Ok(Server {
        name: opened.clean_text(&hosts::server_name(opened.plan.target.name.as_deref(), catalog)),
        info: opened.clean(&catalog.server_info),
        revisions: opened.revisions.iter().map(Revision::to_string).collect(),
        authentication: authentication::of_opened(&opened.plan, opened.session.revision()),
        capabilities: opened.clean(&catalog.capabilities),
        instructions: catalog.instructions.as_deref().map(|text| opened.clean_text(text)),
        tools: catalog.tools.iter().map(|tool| opened.clean(&tool.definition)).collect(),
        resources: entries(&catalog.resources),
        templates: entries(&catalog.templates),
        prompts: entries(&catalog.prompts),
        host: None,
    })
}
