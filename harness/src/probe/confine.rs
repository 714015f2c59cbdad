//! Decides whether a run has a sandbox, and surveys the server inside it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::detect::open_any;
use super::{Permission, Plan, Surveyed, survey, walk};
use crate::Revision;
use crate::connect::allowance::Allowance;
use crate::connect::confinement::Unconfined;
use crate::connect::launch::prove_walls;
use crate::connect::{reaper, relay};
use crate::judge::{Catalog, subject};
use crate::spec::protocol::{LISTS, TOOLS};
use crate::text::{RunError, cut};

const USE_ALLOW_TOOL: &str =
    "point the server at scratch data, and name its tools with --allow-tool";
const OPEN_A_WALL: &str =
    "--sandbox-allow opens a folder or a host to it, and --env gives it a secret";

type Attempt = Result<Result<Surveyed, Unconfined>, RunError>;

/// What an open process has listed.
struct Listed {
    revision: Revision,
    catalog: Arc<Catalog>,
    startup: Duration,
}

/// Like [`survey`], on confined processes if the walls hold and the server works inside them.
/// Otherwise the plan that it gives is open, and says why.
pub(crate) fn survey_confined(plan: &Plan, wanted: &[Revision]) -> Result<Surveyed, RunError> {
    super::with_agent(plan, |plan| survey_either(plan, wanted))
}

fn survey_either(plan: &Plan, wanted: &[Revision]) -> Result<Surveyed, RunError> {
    let why = match try_confined(plan, wanted)? {
        Ok(surveyed) => return Ok(surveyed),
        Err(_) if reaper::interrupted() => return Err(RunError::Interrupted),
        Err(why) => why,
    };
    survey(&Plan { unconfined: Some(why), ..plan.clone() }, wanted)
}

/// The confined survey, or why there is none. An open process is sent no call.
pub(crate) fn try_confined(plan: &Plan, wanted: &[Revision]) -> Attempt {
    if let Some(why) = ruled_out(plan) {
        return Ok(Err(why));
    }
    let began = Instant::now();
    match attempt(plan, wanted, false)? {
        // A wait may have run out only because the machine was busy just then.
        Err(why)
            if why.is_of_start && began.elapsed() >= plan.timeout && !reaper::interrupted() =>
        {
            attempt(plan, wanted, true)
        }
        settled => Ok(settled),
    }
}

/// Unless it `is_patient`, a confined start may take only a few times as long as the open one.
fn attempt(plan: &Plan, wanted: &[Revision], is_patient: bool) -> Attempt {
    plan.target.stop_server();
    let Some(listed) = warm_up(plan, wanted)? else {
        return Ok(Err(Unconfined::of_start("the server did not open at the first try", None)));
    };
    let callable = || listed.catalog.tools.iter().filter(|it| plan.prohibition(&it.name).is_none());
    if callable().next().is_some() && callable().all(|tool| plan.allows(&tool.name)) {
        return Ok(Err(all_allowed()));
    }
    let startup = (!is_patient).then_some(listed.startup);
    Ok(confine(&Plan { startup, ..plan.clone() }, wanted, &listed))
}

/// Why there is no sandbox, where that is known before anything is started.
fn ruled_out(plan: &Plan) -> Option<Unconfined> {
    let target = &plan.target;
    if !target.starts_server() {
        let help = "with its command beside --url, mcp-assay starts and confines it";
        Some(Unconfined::chosen("the server is running already", Some(help)))
    } else if plan.no_sandbox || !plan.config.sandbox.enabled {
        Some(Unconfined::chosen("the sandbox was switched off", None))
    } else if plan.allowed_tools.patterns().any(|glob| glob == "*") {
        Some(all_allowed())
    } else if !target.is_loopback() {
        Some(Unconfined::failed("the URL is not on this machine", Some(USE_ALLOW_TOOL)))
    } else {
        let relay = relay::relay_in(&target.command)?;
        let reason = format!("the server runs elsewhere, behind `{relay}`");
        Some(Unconfined::failed(&reason, Some("give the command that starts it on this machine")))
    }
}

fn all_allowed() -> Unconfined {
    Unconfined::chosen("every tool is allowed, and so may reach the real world", None)
}

/// One open start, which fills the cache of a launcher such as `npx` and calls nothing.
fn warm_up(plan: &Plan, wanted: &[Revision]) -> Result<Option<Listed>, RunError> {
    let plan = Arc::new(Plan { target: plan.target.afresh(None), ..plan.clone() });
    let began = Instant::now();
    let Some(mut session) = open_any(&plan, wanted)? else { return Ok(None) };
    for list in LISTS {
        let catalog = &session.conn().catalog;
        if catalog.declares(list.capability) || catalog.capabilities.is_null() {
            // What is wrong with a list is the survey's to find.
            let _ = walk(&mut session, list);
        }
    }
    let (revision, catalog) = (session.revision(), Arc::clone(&session.conn().catalog));
    drop(session);
    Ok(Some(Listed { revision, catalog, startup: began.elapsed() }))
}

fn confine(plan: &Plan, wanted: &[Revision], listed: &Listed) -> Result<Surveyed, Unconfined> {
    let allowances = plan.allowances();
    let behind = |allowances: &[Allowance]| -> Result<Plan, Unconfined> {
        let confinement = prove_walls(&plan.target, allowances)?;
        let target = plan.target.afresh(Some(Arc::new(confinement)));
        Ok(Plan { target, ..plan.clone() })
    };
    // A proxy cannot list its tools without the host that they really run on.
    let is_folder = |it: &Allowance| matches!(it, Allowance::Folder(_));
    let (folders, hosts): (Vec<_>, Vec<_>) = allowances.iter().cloned().partition(is_folder);
    if !hosts.is_empty()
        && same_tools(&behind(&folders)?, &[listed.revision], listed).is_err()
        && let Some(host) = hosts.iter().find(|host| host.may_serve_mcp(listed.startup))
    {
        let reason =
            format!("the server lists its tools only through {host}, so they may run there");
        return Err(Unconfined::failed(&reason, Some(USE_ALLOW_TOOL)));
    }

    let mut surveyed = same_tools(&behind(&allowances)?, wanted, listed)?;
    let catalogs = || surveyed.surveys.iter().map(|survey| &*survey.catalog);
    let tools = catalogs().flat_map(|catalog| catalog.tools.iter());
    let barred = tools.filter(|tool| plan.permission(tool) == Permission::Never);
    let barred = Arc::new(barred.map(|tool| subject(&TOOLS, &tool.name)).collect());
    let count = |it: &Catalog| it.prompts.iter().chain(it.resources.iter()).count();
    let lists_less = catalogs().all(|catalog| count(catalog) < count(&listed.catalog));
    surveyed.plan = Arc::new(Plan { barred, lists_less, ..Plan::clone(&surveyed.plan) });
    Ok(surveyed)
}

/// Surveys the confined server, which must list the tools that the open one did.
fn same_tools(plan: &Plan, wanted: &[Revision], listed: &Listed) -> Result<Surveyed, Unconfined> {
    let surveyed = survey(plan, wanted).map_err(|error| {
        let said = error.to_string();
        let cause = super::detect::telling_line(said.lines()).unwrap_or_default();
        let reason = format!("the server does not start in the sandbox ({})", cut(cause, 200));
        Unconfined::of_start(&reason, Some(OPEN_A_WALL))
    })?;
    fn names(catalog: &Catalog) -> BTreeSet<&str> {
        catalog.tools.iter().map(|tool| tool.name.as_str()).collect()
    }
    // The open process has not had the user's set-up, after which a server may list more.
    let agrees = |own: BTreeSet<_>, open: BTreeSet<_>| {
        own == open || plan.config.set_up.is_some() && own.is_superset(&open)
    };
    let own = surveyed.surveys.iter().find(|survey| survey.revision == listed.revision);
    match own.or(surveyed.surveys.first()) {
        Some(own) if agrees(names(&own.catalog), names(&listed.catalog)) => Ok(surveyed),
        _ => {
            let reason = "the server does not list the same tools in the sandbox";
            Err(Unconfined::of_start(reason, Some(OPEN_A_WALL)))
        }
    }
}
