//! Learns what a server offers in each revision, before anything is tested.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use serde_json::{Value, json};

use super::detect::detect;
use super::pool::Pool;
use super::relations::Relations;
use super::sdk::Sdk;
use super::{Exploration, Plan, ProbeResults, in_parallel};
use crate::Revision;
use crate::judge::{Catalog, Pager};
use crate::session::{Session, SessionError, SessionResult};
use crate::spec::http::HttpStep;
use crate::spec::protocol::{self, List};
use crate::text::RunError;

/// After this many processes in a row have failed in their opening, no more are probed.
const FAILED_OPENINGS_LIMIT: usize = 4;

/// A server as seen in one revision.
pub(crate) struct Survey {
    pub revision: Revision,
    pub catalog: Arc<Catalog>,
    /// What the rules made of the opening and the lists.
    pub results: ProbeResults,
    pub(super) exploration: OnceLock<Arc<Exploration>>,
    /// That of a newer revision, which saves searching again.
    pub(super) elder: OnceLock<Arc<Exploration>>,
    pub(super) relations: OnceLock<Relations>,
    failed_openings: AtomicUsize,
    pub(super) pool: Pool,
}

pub(crate) struct Surveyed {
    /// The plan to go on with, which runs one process at a time if the server needs that.
    pub plan: Arc<Plan>,
    /// Newest first.
    pub surveys: Vec<Survey>,
    pub unsupported: Vec<Revision>,
}

/// With no revision `wanted`, takes the newest of each era.
pub(crate) fn survey(plan: &Plan, wanted: &[Revision]) -> Result<Surveyed, RunError> {
    if let Some(set_up) = &plan.config.set_up {
        set_up.vet(|tool| plan.prohibition(tool))?;
    }
    let began = Instant::now();
    let mut detected = detect(&Arc::new(plan.clone()), wanted)?;
    // One lane must not restart a process that others are using.
    let shares_process = plan.target.endpoint.is_some() && plan.target.starts_server();
    let jobs = if detected.single_instance || shares_process { 1 } else { plan.jobs };
    let startup = Some(began.elapsed());
    let leader = detected.sessions.last_mut().and_then(|it| it.transport_mut().process_id());
    let sdk = Sdk::installed(&plan.target, leader);
    let plan = Arc::new(Plan { jobs, startup, sdk, ..plan.clone() });
    let take = |_, session| Survey::take(&plan, session, detected.dual_era);
    let surveys = in_parallel(jobs, detected.sessions, take);
    let mut surveys = surveys.into_iter().collect::<Result<Vec<_>, _>>()?;
    if let Some(twin) = detected.twin.filter(|_| jobs > 1)
        && let Some(survey) = surveys.iter_mut().find(|it| it.revision == twin.revision())
    {
        survey.adopt(&plan, twin);
    }
    Ok(Surveyed { plan, surveys, unsupported: detected.unsupported })
}

/// Reads a list to its end, or until it repeats a cursor or passes the limit.
pub(crate) fn walk(session: &mut Session, list: &List) -> SessionResult {
    walk_pages(session, list, |_| {})
}

/// Like [`walk`], and shows each page to `take`.
pub(crate) fn walk_pages(
    session: &mut Session,
    list: &List,
    mut take: impl FnMut(&Value),
) -> SessionResult {
    Pager::default().read(|params| session.result(list.method, params).inspect(&mut take)).map(drop)
}

impl Survey {
    pub(super) fn new(revision: Revision, catalog: Arc<Catalog>, results: ProbeResults) -> Self {
        Self {
            revision,
            catalog,
            results,
            exploration: OnceLock::new(),
            elder: OnceLock::new(),
            relations: OnceLock::new(),
            failed_openings: AtomicUsize::new(0),
            pool: Pool::default(),
        }
    }

    /// A copy for work that goes on beside the probes. It takes one idle process, and shares none.
    pub(crate) fn split(&self) -> Self {
        let other = Self::new(self.revision, Arc::clone(&self.catalog), self.results.clone());
        if let Some((session, opening)) = self.pool.borrow(&[]) {
            other.pool.give_back(session, opening);
        }
        other
    }

    fn take(plan: &Arc<Plan>, mut session: Session, dual_era: bool) -> Result<Self, RunError> {
        let revision = session.revision();
        let mut results = ProbeResults::default();
        // It comes before the lists, since a server may list more after a login.
        if let Some(set_up) = &plan.config.set_up {
            results.notes = set_up.play(&mut session)?;
        }
        let mut opening = session.log().len();
        session.catalog_mut().dual_era = dual_era;
        results.take_from(&mut session, opening, opening);

        // The opening's reply says which lists there are, so those wait until it has been read.
        let usual = session.harmless_method();
        let catalog = Arc::clone(&session.conn().catalog);
        let declared =
            |it: &&List| catalog.declares(it.capability) || catalog.capabilities.is_null();
        let lists = protocol::LISTS.into_iter().filter(declared).map(|it| (it.method, Some(it)));
        for (method, list) in [(usual, None)].into_iter().chain(lists) {
            if !session.is_usable() {
                let catalog = Arc::clone(&session.conn().catalog);
                session.stop();
                session = Session::start(plan.session_options(), revision, catalog)?;
                if session.open().is_err() {
                    break;
                }
                plan.play_set_up(&mut session);
                opening = session.log().len();
            }
            let start = session.log().len();
            let outcome = match list {
                Some(list) => walk(&mut session, list),
                None => session.result(method, json!({})).map(drop),
            };
            if outcome.is_ok() && list.is_some() && dual_era && revision.is_modern() {
                session.catalog_mut().era_setter.get_or_insert(method);
            }
            match outcome {
                Ok(()) if session.conn().catalog.marker.is_none() => {
                    session.catalog_mut().marker = Some(method)
                }
                Err(SessionError::Failed(error)) => return Err(error),
                _ => {}
            }
            if session.conn().catalog.marker.is_some() {
                let _ = session.settle();
            }
            results.take_from(&mut session, opening, start);
        }
        if session.conn().catalog.era_setter.is_some() && session.is_usable() {
            // Its log then has the opening of any later session.
            session.truncate_log(opening);
            let _ = session.set_era().and_then(|()| session.settle());
            opening = session.log().len();
            // That log could not repeat a fault which needs the earlier listing. A probe finds it.
            session.take_verdicts();
        }
        let mut catalog = Arc::clone(&session.conn().catalog);
        Arc::make_mut(&mut catalog).generalize(session.workspace().path());
        let survey = Self::new(revision, catalog, results);
        if plan.jobs > 1 {
            survey.pool.give_back(session, opening);
        }
        Ok(survey)
    }

    /// Takes in a process that is open already, which saves starting one.
    fn adopt(&mut self, plan: &Plan, mut session: Session) {
        *session.catalog_mut() = Catalog::clone(&self.catalog);
        plan.play_set_up(&mut session);
        let _ = session.settle();
        let opening = session.log().len();
        self.results.take_from(&mut session, opening, opening);
        self.pool.keep_in_reserve(session, opening);
    }

    /// What is known so far of the calls that work.
    pub(crate) fn exploration(&self) -> Option<&Exploration> {
        self.exploration.get().or(self.elder.get()).map(Arc::as_ref)
    }

    /// A new process that has been sent nothing.
    pub(crate) fn start(&self, plan: &Arc<Plan>) -> Result<Session, RunError> {
        if plan.jobs == 1 {
            self.release();
        }
        Session::start(plan.session_options(), self.revision, Arc::clone(&self.catalog))
    }

    /// Whether all that the survey has found wrong shows again when the lists are asked for.
    pub(crate) fn has_sound_opening(&self) -> bool {
        self.results.unconfirmed.iter().all(|seen| {
            let sent =
                seen.violation.sent.as_deref().and_then(|it| serde_json::from_slice(it).ok());
            sent.is_some_and(|sent: Value| sent["method"].as_str().and_then(List::of).is_some())
        })
    }

    /// An opened process for the caller to keep, with only the opening in its log.
    pub(crate) fn take_idle(&self) -> Option<Session> {
        let (mut session, opening) = self.pool.borrow(&[])?;
        session.truncate_log(opening);
        *session.catalog_mut() = Catalog::clone(&self.catalog);
        Some(session)
    }

    pub(super) fn count_opening(&self, worked: bool) {
        match worked {
            true => self.failed_openings.store(0, Ordering::Relaxed),
            false => _ = self.failed_openings.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// Whether each further probe would only wait for the same failure.
    pub(crate) fn is_hopeless(&self) -> bool {
        self.failed_openings.load(Ordering::Relaxed) >= FAILED_OPENINGS_LIMIT
    }

    /// Whether so many sessions work side by side. Many a server has room for only one.
    pub(crate) fn holds_sessions(&self, plan: &Arc<Plan>, count: usize) -> bool {
        let open_one = || {
            let mut session = self.start(plan).ok()?;
            session.open().ok()?.result().is_some().then_some(session)
        };
        // Sessions that cannot be ended would use up the room that the probes need.
        let can_end = |mut it: Session| {
            it.conn().http.session_id.is_none()
                || it.http(HttpStep::Delete).is_ok() && it.conn().http.session_deleted
        };
        if !open_one().is_some_and(can_end) {
            return false;
        }
        let works = |it: &mut Session| it.result(it.harmless_method(), json!({})).is_ok();
        let mut open = Vec::new();
        let holds = (0..count)
            .all(|_| open_one().map(|session| open.push(session)).is_some() && works(&mut open[0]));
        let opened = open.len();
        drop(open);
        if !holds && !self.start(plan).is_ok_and(|mut session| session.open().is_ok()) {
            plan.target.state.stop_run(format!(
                "the server stopped serving when {opened} sessions were open; --jobs 1 opens fewer"
            ));
        }
        holds
    }

    /// Stops the idle processes.
    pub(crate) fn release(&self) {
        self.pool.release();
    }
}
