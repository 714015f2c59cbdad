//! Surveys the two servers, so that the same calls are safe on both.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::pair::Pair;
use crate::Revision;
use crate::commands::cases::keep_to_allowed;
use crate::commands::plays::Stage;
use crate::commands::{Watcher, results};
use crate::judge::subject;
use crate::probe::{self, Permission, Plan, Survey, Surveyed};
use crate::spec::protocol::TOOLS;
use crate::text::RunError;

pub(super) struct Servers {
    old: Surveyed,
    new: Surveyed,
    /// The newest that both speak.
    revision: Revision,
    /// The revisions of each. Of two in one era, the older stands for both.
    pub eras: [Vec<String>; 2],
}

type How = fn(&Plan, &[Revision]) -> Result<Surveyed, RunError>;

impl Servers {
    /// A call that is made for the sandbox is not safe outside it, so both are confined or neither is.
    pub(super) fn survey(old: &Plan, new: &Plan, watch: Watcher<'_>) -> Result<Self, RunError> {
        let confined = |plan: &Plan| {
            let mut plan = plan.clone();
            plan.config.agent = Some(false);
            survey(probe::survey_confined, &plan, &plan.revisions, watch)
        };
        let (mut old, mut new) = (confined(old).map_err(of_old)?, confined(new)?);
        look_again(&mut old, &new, watch).map_err(of_old)?;
        look_again(&mut new, &old, watch)?;
        let shared = revisions(&old).find(|own| revisions(&new).any(|it| it == *own));
        let oldest = revisions(&old).chain(revisions(&new)).min();
        let revision = shared.or(oldest).unwrap_or(Revision::MODERN);
        // Each has been asked only for the newest of each era.
        for side in [&mut old, &mut new] {
            if revisions(side).all(|it| it != revision) {
                side.surveys.extend(survey(probe::survey, &side.plan, &[revision], watch)?.surveys);
            }
        }
        let all = || revisions(&old).chain(revisions(&new));
        let era = |own: Revision| all().filter(|it| it.is_modern() == own.is_modern()).min();
        let eras =
            [&old, &new].map(|it| revisions(it).filter_map(era).map(|it| it.to_string()).collect());
        let servers = Self { old, new, revision, eras };
        let is_confined = servers.old.plan.is_confined() && servers.new.plan.is_confined();
        // The explorer goes on with the process that has been surveyed.
        let is_spare = |it: &&Survey| !is_confined || it.revision != revision;
        let spare = servers.old.surveys.iter().filter(is_spare).chain(&servers.new.surveys);
        spare.for_each(Survey::release);
        match is_confined {
            true => Ok(servers),
            false => servers.opened(false, watch),
        }
    }

    /// Both outside the sandbox, without the tools that the new one permits less than the old.
    pub(super) fn opened(&self, is_open_pass: bool, watch: Watcher<'_>) -> Result<Self, RunError> {
        let sides = [&self.old, &self.new];
        let reasons = sides.into_iter().filter_map(|it| it.plan.unconfined.clone());
        // If one has no sandbox by its nature, nothing is lost with that of the other.
        let unconfined = reasons.max_by_key(|it| !it.is_of_start);
        let [old, new] = sides.map(|side| {
            let plan = Plan { unconfined: unconfined.clone(), ..side.plan.opened() };
            survey(probe::survey, &plan, &[self.revision], watch)
        });
        let (old, new) = (old.map_err(of_old)?, new?);
        let mut open = Self { old, new, revision: self.revision, eras: self.eras.clone() };

        let Pair { old, new } = open.pair();
        let is_barred = |name: &&String| {
            let [before, now] = [old, new]
                .map(|it| it.survey.catalog.tools.get(name).map(|tool| it.plan.permission(tool)));
            before == Some(Permission::Never) || now.is_some() && now < before
        };
        let names = old.survey.catalog.tools.iter().map(|tool| &tool.name).filter(is_barred);
        let barred: Arc<BTreeSet<_>> = Arc::new(names.map(|name| subject(&TOOLS, name)).collect());
        for side in [&mut open.old, &mut open.new] {
            side.plan = Arc::new(Plan { barred: Arc::clone(&barred), ..Plan::clone(&side.plan) });
            if is_open_pass {
                keep_to_allowed(side);
            }
        }
        Ok(open)
    }

    /// A revision that both speak, older than the one that is compared.
    pub(super) fn older(&self) -> Option<Revision> {
        let is_shared = |own: &Revision| revisions(&self.new).any(|it| it == *own);
        revisions(&self.old).filter(is_shared).find(|own| *own < self.revision)
    }

    pub(super) fn pair(&self) -> Pair<'_> {
        let [old, new] = [&self.old, &self.new].map(|side| {
            let own = side.surveys.iter().find(|it| it.revision == self.revision);
            Stage { plan: &side.plan, survey: own.unwrap_or(&side.surveys[0]) }
        });
        Pair { old, new }
    }
}

/// An era that only the `other` server has opened in may have been missed in a slow start.
fn look_again(side: &mut Surveyed, other: &Surveyed, watch: Watcher<'_>) -> Result<(), RunError> {
    if side.surveys.len() < other.surveys.len() {
        let plan = Plan { startup: None, ..Plan::clone(&side.plan) };
        let again = survey(probe::survey, &plan, &plan.revisions, watch)?;
        if again.surveys.len() > side.surveys.len() {
            *side = again;
        }
    }
    Ok(())
}

/// Newest first.
fn revisions(side: &Surveyed) -> impl Iterator<Item = Revision> {
    side.surveys.iter().map(|survey| survey.revision)
}

/// Leaves no process running that may hold a port or a lock which the other server needs.
fn survey(
    how: How,
    plan: &Plan,
    wanted: &[Revision],
    watch: Watcher<'_>,
) -> Result<Surveyed, RunError> {
    let surveyed = results::survey(how, plan, wanted, watch)?;
    if !surveyed.plan.is_confined() || surveyed.plan.jobs == 1 {
        surveyed.surveys.iter().for_each(Survey::release);
    }
    surveyed.plan.target.discard_server();
    Ok(surveyed)
}

fn of_old(error: RunError) -> RunError {
    RunError::Unreached { name: "--old".to_owned(), why: error.to_string() }
}
