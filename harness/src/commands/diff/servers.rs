//! Surveys the two servers, so that the same calls are safe on both.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::pair::Pair;
use crate::Revision;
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
        match servers.old.plan.is_confined() && servers.new.plan.is_confined() {
            true => Ok(servers),
            false => servers.opened(watch),
        }
    }

    /// Both outside the sandbox, without the tools that the new one permits less than the old.
    pub(super) fn opened(&self, watch: Watcher<'_>) -> Result<Self, RunError> {
        let Pair { old, new } = self.pair();
        let plans = [old, new].map(|it| it.plan.opened());
        let is_barred = |name: &&String| {
            let permission = |at: usize, stage: Stage<'_>| {
                stage.survey.catalog.tools.get(name).map(|tool| plans[at].permission(tool))
            };
            let (before, now) = (permission(0, old), permission(1, new));
            before == Some(Permission::Never) || now.is_some() && now < before
        };
        let names = old.survey.catalog.tools.iter().map(|tool| &tool.name).filter(is_barred);
        let barred: Arc<BTreeSet<_>> = Arc::new(names.map(|name| subject(&TOOLS, name)).collect());
        let unconfined = new.plan.unconfined.clone().or_else(|| old.plan.unconfined.clone());
        let [old, new] = plans.map(|plan| {
            let plan = Plan { barred: Arc::clone(&barred), unconfined: unconfined.clone(), ..plan };
            survey(probe::survey, &plan, &[self.revision], watch)
        });
        Ok(Self {
            old: old.map_err(of_old)?,
            new: new?,
            revision: self.revision,
            eras: self.eras.clone(),
        })
    }

    pub(super) fn pair(&self) -> Pair<'_> {
        let [old, new] = [&self.old, &self.new].map(|side| {
            let own = side.surveys.iter().find(|it| it.revision == self.revision);
            Stage { plan: &side.plan, survey: own.unwrap_or(&side.surveys[0]) }
        });
        Pair { old, new }
    }
}

/// Newest first.
fn revisions(side: &Surveyed) -> impl Iterator<Item = Revision> {
    side.surveys.iter().map(|survey| survey.revision)
}

/// Leaves no process running, since the other server may need the same port or lock.
fn survey(
    how: How,
    plan: &Plan,
    wanted: &[Revision],
    watch: Watcher<'_>,
) -> Result<Surveyed, RunError> {
    let surveyed = results::survey(how, plan, wanted, watch)?;
    surveyed.surveys.iter().for_each(Survey::release);
    surveyed.plan.target.discard_server();
    Ok(surveyed)
}

fn of_old(error: RunError) -> RunError {
    RunError::Unreached { name: "--old".to_owned(), why: error.to_string() }
}
