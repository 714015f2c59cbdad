//! What a host makes of the servers that it is given together.

use super::authentication;
use super::opened::OpenServer;
use crate::Revision;
use crate::connect::target::Target;
use crate::hosts::codex::catalogue;
use crate::hosts::{Harm, Host, Listing};
use crate::probe::codex::{self, Client};
use crate::report::inspect::HostView;
use crate::session::SessionError;
use crate::spec::protocol::TOOLS;
use crate::text::RunError;

/// What a host gets from `tools/list`. The list is empty if there is a `failure`.
pub(super) struct Listed {
    listing: Listing,
    failure: Option<String>,
    outside: HostView,
}

pub(super) fn list(opened: &mut OpenServer, host: &'static Host) -> Result<Listed, RunError> {
    let plan = opened.plan.clone();
    let catalog = &opened.session.conn().catalog;
    let empty = Listing::new(plan.target.name.as_deref(), &plan.target.codex, catalog);
    let listed = if !catalog.declares(TOOLS.capability) {
        Ok(empty.clone())
    } else if host.is_codex() {
        start_for_codex(opened)?;
        Client::connect(&mut opened.session).and_then(|mut client| client.list())
    } else {
        empty.clone().read(|params| opened.session.result(TOOLS.method, params))
    };
    let outside = outside(host, &plan.target);
    Ok(match listed {
        Ok(mut listing) => {
            // Names are judged as they are.
            let members =
                listing.tools.iter_mut().filter_map(|tool| tool.as_object_mut()).flatten();
            for (_, member) in members.filter(|(key, _)| *key != "name") {
                *member = opened.clean(member);
            }
            Listed { listing, failure: None, outside }
        }
        Err(error @ (SessionError::Failed(_) | SessionError::Interrupted)) => {
            return Err(opened.failure(TOOLS.method, error));
        }
        Err(error) => {
            let step = format!("{}'s first requests", host.name);
            Listed {
                listing: empty,
                failure: Some(opened.failure(&step, error).to_string()),
                outside,
            }
        }
    })
}

/// Starts over in the revision that Codex would end up in, unless the user has chosen one.
pub(super) fn start_for_codex(opened: &mut OpenServer) -> Result<(), RunError> {
    let plan = &opened.plan;
    let is_modern = opened.revisions.contains(&Revision::MODERN)
        && plan.target.codex.discovers(plan.target.transport(), &plan.target.env);
    let natural = if is_modern { Revision::MODERN } else { codex::LEGACY };
    opened.start_over(plan.revisions.first().copied().unwrap_or(natural))
}

/// The view of a server whose tools are not known.
pub(super) fn outside(host: &'static Host, target: &Target) -> HostView {
    HostView {
        name: host.name,
        version: host.version,
        evidence: host.evidence,
        objections: Vec::new(),
        tools: None,
        auth: host.is_codex().then(|| authentication::in_codex(target)).flatten(),
    }
}

/// One view for each server, in order. A name in one server can change a name in another.
pub(super) fn views(host: &'static Host, listed: Vec<Listed>) -> Vec<HostView> {
    let (listings, rest): (Vec<_>, Vec<_>) =
        listed.into_iter().map(|listed| (listed.listing, (listed.failure, listed.outside))).unzip();
    let mut objections = (host.objections)(&listings);
    let mut catalogues = host.is_codex().then(|| catalogue::view(&listings)).into_iter().flatten();
    let view = |(listing, (failure, outside)): (&Listing, (Option<String>, HostView))| {
        let failure = failure.map(|why| listing.objection(Harm::ServerRefused, why));
        let own = objections.extract_if(.., |objection| objection.server == listing.server);
        HostView {
            objections: failure.into_iter().chain(own).collect(),
            tools: catalogues.next().map(|catalogue| catalogue.tools),
            ..outside
        }
    };
    listings.iter().zip(rest).map(view).collect()
}
