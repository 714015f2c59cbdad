//! What a probe works with. A probe only decides what to send; the judge decides what it means.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::case::Case;
use super::{Permission, Plan, ProbeResults, Survey, sequence};
use crate::Revision;
use crate::connect::reaper;
use crate::judge::{Catalog, Rule, Severity, Skip, Symptom, Tool};
use crate::session::{Admission, Session, SessionError, SessionResult};

/// A probe stops after this many stalls or silences, since each costs a whole timeout.
const TIMEOUT_LIMIT: usize = 2;
/// The same for a probe that goes through tools, prompts or resources, which hang one by one.
const SUBJECT_TIMEOUT_LIMIT: usize = 6;

/// One part of a case.
pub(crate) type Action = fn(&mut Session) -> SessionResult;

pub(crate) struct Prober<'a> {
    pub plan: &'a Arc<Plan>,
    pub revision: Revision,
    pub catalog: &'a Catalog,
    pub(super) survey: &'a Survey,
    /// Request ids start here, so that they do not depend on what the process did before.
    first_id: u64,
    rules: &'static [&'static Rule],
    pub(super) timeouts: usize,
    /// What starts, and waits that ran out, have taken.
    pub(super) lost_time: Duration,
    /// Whether the probe has looked for tools to call.
    pub(super) uses_tools: Cell<bool>,
    pub(super) results: ProbeResults,
    /// The session of the trials, with the length of its opening.
    kept: Option<(Session, usize)>,
    /// How many trials have failed each rule.
    failures: BTreeMap<&'static str, usize>,
    /// The tools in which this probe has found nothing in a newer revision.
    pub(super) cleared: BTreeSet<String>,
    pub(super) admission: Option<Admission>,
    /// How long it has waited for its turns.
    pub(super) queued: Duration,
}

/// An opened session that one probe keeps to itself, and that no other gets afterwards.
pub(crate) struct ReservedSession {
    pub session: Session,
    /// Where the opening ends in the session's log, and where the probe's own entries start.
    pub(super) opening: usize,
    case: usize,
}

impl<'a> Prober<'a> {
    pub(super) fn new(
        plan: &'a Arc<Plan>,
        survey: &'a Survey,
        rules: &'static [&'static Rule],
        first_id: u64,
    ) -> Self {
        Self {
            plan,
            revision: survey.revision,
            catalog: &survey.catalog,
            survey,
            first_id,
            rules,
            timeouts: 0,
            lost_time: Duration::ZERO,
            uses_tools: Cell::new(false),
            results: ProbeResults::default(),
            kept: None,
            failures: BTreeMap::new(),
            cleared: BTreeSet::new(),
            admission: None,
            queued: Duration::ZERO,
        }
    }

    pub(super) fn finish(mut self) -> ProbeResults {
        self.results.gave_up |= self.goes_by_subject() && self.is_out_of_timeouts();
        if let Some((session, opening)) = self.kept {
            self.survey.pool.give_back(session, opening);
        }
        self.results
    }

    /// Runs one case on an opened session that other cases share, and syncs after it. A case is
    /// what gets saved, so it should hold one odd input and all that the input depends on.
    pub(crate) fn case<T>(
        &mut self,
        case: impl FnOnce(&mut Session) -> SessionResult<T>,
    ) -> Option<T> {
        if self.should_stop() {
            return None;
        }
        let (mut session, opening) = self.survey.pool.borrow(&[]).or_else(|| self.open())?;
        let outcome = self.run_case(&mut session, opening, case);
        self.survey.pool.give_back(session, opening);
        outcome
    }

    /// Like [`Self::case`], for the many cases of a property. They all get the same session, whose
    /// judge learns from each, and whose log keeps none. Of the trials that fail a rule the last is
    /// reported, since shrinking ends with the smallest.
    pub(crate) fn trial<T>(
        &mut self,
        case: impl FnOnce(&mut Session) -> SessionResult<T>,
    ) -> Option<T> {
        if self.should_stop() {
            return None;
        }
        let (mut session, opening) =
            self.kept.take().or_else(|| self.survey.pool.borrow(&[])).or_else(|| self.open())?;
        let (start, earlier) = (session.log().len(), std::mem::take(&mut self.results.unconfirmed));
        let outcome = self.run_case(&mut session, opening, case);
        session.truncate_log(start);
        self.kept = (session.is_usable() && !session.judge.is_survival_only())
            .then_some((session, opening));
        for new in std::mem::replace(&mut self.results.unconfirmed, earlier) {
            if new.violation.severity == Severity::Fail {
                *self.failures.entry(new.violation.rule.id).or_default() += 1;
            }
            self.results.add_from_trial(new);
        }
        outcome
    }

    /// Like [`Self::case`], for cases that build on each other. They get the same session for as
    /// long as it lasts, and bring their own set-up.
    pub(super) fn step<T>(
        &mut self,
        case: impl FnOnce(&mut Session) -> SessionResult<T>,
    ) -> Option<T> {
        let (mut session, opening) =
            self.kept.take().or_else(|| self.survey.pool.borrow(&[])).or_else(|| self.open())?;
        let outcome = self.judge_case(&mut session, opening, case);
        self.kept = session.is_usable().then_some((session, opening));
        outcome
    }

    /// Whether the next step will meet the same process as the last.
    pub(super) fn keeps_session(&self) -> bool {
        self.kept.is_some()
    }

    /// How many deaths this probe has kept. Past a few alike, the number stops growing.
    pub(crate) fn deaths(&self) -> usize {
        self.results.unconfirmed.iter().filter(|it| it.violation.symptom == Symptom::Death).count()
    }

    /// How many trials have failed the rule.
    pub(crate) fn failures(&self, rule: &Rule) -> usize {
        self.failures.get(rule.id).copied().unwrap_or(0)
    }

    /// Takes a session for a probe that changes the workspace and keeps its own log short.
    pub(crate) fn reserve(&mut self) -> Option<ReservedSession> {
        let (mut session, opening) = self.survey.pool.borrow(&[]).or_else(|| self.open())?;
        self.install_set_ups(&mut session);
        session.begin_case(self.first_id);
        Some(ReservedSession { case: session.log().len(), session, opening })
    }

    /// Takes the verdicts of a reserved session. All that the probe has left in its log is the case.
    pub(crate) fn collect(&mut self, reserved: &mut ReservedSession) {
        let timed_out =
            self.results.take_from(&mut reserved.session, reserved.opening, reserved.case);
        self.timeouts += usize::from(timed_out);
    }

    /// Lets others use a reserved session after all.
    pub(crate) fn hand_back(&self, reserved: ReservedSession) {
        self.survey.pool.give_back(reserved.session, reserved.opening);
    }

    /// Ends the run if `error` is a failure of the harness.
    pub(crate) fn record_error(&mut self, error: &SessionError) {
        if let SessionError::Failed(error) = error {
            self.results.error = Some(error.clone());
        }
    }

    /// The tools that may be called at least this freely.
    pub(crate) fn tools(&self, least: Permission) -> Vec<&'a Tool> {
        self.uses_tools.set(true);
        self.catalog.tools.iter().filter(|tool| self.plan.permission(tool) >= least).collect()
    }

    /// Whether it is worth sending what only this rule would judge.
    pub(crate) fn wants(&self, rule: &Rule) -> bool {
        let on_transport = rule.transport.is_none_or(|only| only == self.plan.target.transport());
        self.plan.selects(rule) && rule.covers(self.revision) && on_transport
    }

    /// Whether this probe has tried the tool in full in the sandbox, or in a newer revision where it
    /// found nothing. The same handler serves both, so a call or two is then enough.
    pub(crate) fn has_cleared(&self, tool: &str) -> bool {
        self.cleared.contains(tool) || self.plan.tested_inside.contains(tool)
    }

    /// Whether this probe has already seen the rule broken.
    pub(crate) fn has_found(&self, rule: &Rule) -> bool {
        self.results.unconfirmed.iter().any(|seen| seen.violation.rule.id == rule.id)
    }

    /// Whether this probe has already seen the rule hold.
    pub(crate) fn has_held(&self, rule: &Rule) -> bool {
        self.results.held.contains(rule.id)
    }

    /// Says why the rule was not exercised, in place of what its `needs` would say.
    pub(crate) fn skip(&mut self, rule: &'static Rule, why: Skip) {
        self.results.skips.insert(rule.id, why);
    }

    pub(crate) fn not_applicable(&mut self, rule: &'static Rule, why: &str) {
        self.skip(rule, Skip::NotApplicable(why.to_owned()));
    }

    pub(crate) fn untested(&mut self, rule: &'static Rule, why: &str) {
        self.skip(rule, Skip::Untested(why.to_owned()));
    }

    pub(crate) fn skip_all(&mut self, rules: &[&'static Rule], why: &Skip) {
        rules.iter().for_each(|rule| self.skip(rule, why.clone()));
    }

    /// Adds a fact to the report that is no verdict.
    pub(crate) fn note(&mut self, note: String) {
        self.results.notes.push(note);
    }

    /// What one tool has cost in timeouts says nothing about the next.
    pub(super) fn forget_timeouts(&mut self) {
        self.timeouts = 0;
    }

    pub(crate) fn should_stop(&self) -> bool {
        let has_killed = |rule: &&Rule| {
            let mut violations = self.results.unconfirmed.iter().map(|seen| &seen.violation);
            violations.any(|seen| {
                seen.rule.id == rule.id
                    && seen.seriousness() >= (Severity::Fail, Symptom::Stall)
                    && seen.key().subject.is_none()
            })
        };
        // Nothing graver is left to find, unless in another tool, and each further death costs a process.
        !self.rules.is_empty() && self.rules.iter().all(has_killed)
            || self.is_out_of_timeouts()
            || self.survey.is_hopeless()
            || self.plan.deadline.is_some_and(|deadline| Instant::now() >= deadline)
            || self.results.error.is_some()
            || self.plan.target.stop_reason().is_some()
            || reaper::interrupted()
    }

    fn goes_by_subject(&self) -> bool {
        self.rules.is_empty() || self.rules.iter().any(|rule| rule.is_by_subject(Symptom::Wrong))
    }

    fn is_out_of_timeouts(&self) -> bool {
        self.timeouts >= if self.goes_by_subject() { SUBJECT_TIMEOUT_LIMIT } else { TIMEOUT_LIMIT }
    }

    pub(super) fn start(&mut self) -> Option<Session> {
        self.survey.start(self.plan).map_err(|error| self.results.error = Some(error)).ok()
    }

    pub(super) fn open(&mut self) -> Option<(Session, usize)> {
        let (began, session) = (self.now(), self.start()?);
        let opened = self.open_on(session);
        self.lost_time += self.now() - began;
        opened
    }

    pub(super) fn open_on(&mut self, mut session: Session) -> Option<(Session, usize)> {
        self.queue_up(&mut session)?;
        let opened = session.open().map(|_| self.plan.play_set_up(&mut session));
        let opened = opened.and_then(|()| session.settle());
        let opening = session.log().len();
        self.results.take_from(&mut session, opening, opening);
        self.admission = session.end_turn(opened.is_err());
        self.timeouts += usize::from(opened.is_err());
        self.survey.count_opening(opened.is_ok());
        opened.ok().map(|()| (session, opening))
    }

    fn install_set_ups(&self, session: &mut Session) {
        if let Some(explored) = self.survey.exploration() {
            sequence::install(session, &explored.set_ups);
        }
    }

    pub(super) fn run_case<T>(
        &mut self,
        session: &mut Session,
        opening: usize,
        case: impl FnOnce(&mut Session) -> SessionResult<T>,
    ) -> Option<T> {
        self.install_set_ups(session);
        self.judge_case(session, opening, case)
    }

    /// `None` if the run has ended meanwhile.
    fn queue_up(&mut self, session: &mut Session) -> Option<()> {
        let Some(turns) = &self.plan.turns else { return Some(()) };
        let began = Instant::now();
        session.take_turn(turns, self.admission.take());
        self.queued += began.elapsed();
        if self.plan.target.stop_reason().is_some() {
            session.end_turn(false);
            return None;
        }
        Some(())
    }

    fn judge_case<T>(
        &mut self,
        session: &mut Session,
        opening: usize,
        case: impl FnOnce(&mut Session) -> SessionResult<T>,
    ) -> Option<T> {
        self.queue_up(session)?;
        let (start, began) = (session.log().len(), Instant::now());
        session.begin_case(self.first_id);
        session.hurry();
        let outcome = case(session);
        let _ = session.settle();
        let timed_out = self.results.take_from(session, opening, start);
        self.admission = session.end_turn(timed_out);
        self.timeouts += usize::from(timed_out);
        if timed_out || matches!(outcome, Err(SessionError::Unanswered | SessionError::Over)) {
            self.lost_time += began.elapsed();
        }
        if self.plan.keeps_cases {
            self.results.cases.extend(Case::of(session, opening, start, began.elapsed()));
        }
        outcome.inspect_err(|error| self.record_error(error)).ok()
    }
}
