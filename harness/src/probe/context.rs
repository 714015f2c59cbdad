//! What a probe works with. A probe only decides what to send; the judge decides what it means.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{FirstCall, Survey, first_calls};
use crate::Revision;
use crate::connect::transport::reaper;
use crate::judge::{
    Catalog, MOST_KEYS, Reach, Rule, Severity, Skip, Subject, Symptom, Tool, Violation,
};
use crate::probe::{Permission, Plan};
use crate::session::{Entry, Session, SessionError, SessionResult};
use crate::text::RunError;

/// A probe stops after this many stalls or silences, since each costs a whole timeout.
const TIMEOUT_LIMIT: usize = 2;
/// The same for a probe that goes through tools, prompts or resources, which hang one by one.
const SUBJECT_TIMEOUT_LIMIT: usize = 6;
/// The most unconfirmed kept of one finding in one probe.
const ALIKE_LIMIT: usize = 8;
/// A probe's later unconfirmed keep only the opening and their case, since a log may be large.
const HISTORY_LIMIT: usize = 48;
/// Clear of the opening's ids and of every probe's.
const FIRST_CALLS_ID: u64 = 21;
const LEFT_UNREAD: &str =
    "a message was nested too deeply or had too many values, and was not judged";

pub(crate) struct Probe {
    pub name: &'static str,
    /// It runs if one of these is selected and applies. Rules that no probe lists watch all traffic.
    pub rules: &'static [&'static Rule],
    pub run: fn(&mut Prober<'_>),
}

pub(crate) type Action = fn(&mut Session) -> SessionResult;

pub(crate) struct Prober<'a> {
    pub plan: &'a Arc<Plan>,
    pub revision: Revision,
    pub catalog: &'a Catalog,
    survey: &'a Survey,
    /// Request ids start here, so that they do not depend on what the process did before.
    first_id: u64,
    rules: &'static [&'static Rule],
    timeouts: usize,
    results: ProbeResults,
    /// The session of the trials, with the length of its opening.
    kept: Option<(Session, usize)>,
    /// How many trials have failed each rule.
    failures: BTreeMap<&'static str, usize>,
}

/// An opened session that one probe keeps to itself, and that no other gets afterwards.
pub(crate) struct ReservedSession {
    pub session: Session,
    /// Where the opening ends in the session's log, and where the probe's own entries start.
    opening: usize,
    case: usize,
}

/// What cases have shown.
#[derive(Clone, Default)]
pub(crate) struct ProbeResults {
    pub held: BTreeSet<&'static str>,
    pub held_of: BTreeSet<(&'static str, Subject)>,
    pub unconfirmed: Vec<Unconfirmed>,
    pub reach: Reach,
    pub skips: BTreeMap<&'static str, Skip>,
    pub notes: Vec<String>,
    /// Whether a probe left tools, prompts or resources untried, after too many timeouts.
    pub gave_up: bool,
    pub error: Option<RunError>,
}

/// A violation, with all that is needed to bring it about again.
#[derive(Clone)]
pub(crate) struct Unconfirmed {
    pub violation: Violation,
    pub revision: Revision,
    /// Everything that the process had been sent.
    pub log: Arc<[Entry]>,
    /// Where the opening ends in `log`, and where the case starts.
    pub opening: usize,
    pub case: usize,
    pub workspace: String,
    pub stderr: Vec<String>,
    /// Whether the process had sent any message.
    pub has_spoken: bool,
}

impl<'a> Prober<'a> {
    pub(crate) fn run(
        plan: &'a Arc<Plan>,
        survey: &'a Survey,
        probe: &Probe,
        first_id: u64,
    ) -> ProbeResults {
        let (revision, catalog) = (survey.revision, &*survey.catalog);
        let mut prober = Self {
            plan,
            revision,
            catalog,
            survey,
            first_id,
            rules: probe.rules,
            timeouts: 0,
            results: ProbeResults::default(),
            kept: None,
            failures: BTreeMap::new(),
        };
        (probe.run)(&mut prober);
        prober.note_giving_up();
        if let Some((session, opening)) = prober.kept {
            survey.give_back(session, opening);
        }
        prober.results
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
        let (mut session, opening) = match self.survey.borrow() {
            Some(idle) => idle,
            None => self.open()?,
        };
        let outcome = self.run_case(&mut session, opening, case);
        self.survey.give_back(session, opening);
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
            self.kept.take().or_else(|| self.survey.borrow()).or_else(|| self.open())?;
        let (start, mut unconfirmed) =
            (session.log().len(), std::mem::take(&mut self.results.unconfirmed));
        let outcome = self.run_case(&mut session, opening, case);
        session.truncate_log(start);
        self.kept = (session.is_usable() && !session.is_spoilt()).then_some((session, opening));
        for new in self.results.unconfirmed.drain(..) {
            let rule = new.violation.rule.id;
            let of_rule = |known: &Unconfirmed| {
                known.is_like(&new.violation) && known.exception() == new.exception()
            };
            let same = |known: &Unconfirmed| {
                of_rule(known) && known.violation.message == new.violation.message
            };
            let is_full = unconfirmed.iter().filter(|known| of_rule(known)).count() >= ALIKE_LIMIT;
            if new.violation.severity == Severity::Fail {
                *self.failures.entry(rule).or_default() += 1;
                let no_graver = |known: &Unconfirmed| {
                    of_rule(known) && known.violation.gravity() <= new.violation.gravity()
                };
                let last = unconfirmed.iter().rposition(no_graver).filter(|_| is_full);
                if let Some(outdone) = unconfirmed.iter().position(same).or(last) {
                    unconfirmed.remove(outdone);
                }
                unconfirmed.insert(0, new);
            } else if !is_full && !unconfirmed.iter().any(same) {
                unconfirmed.push(new);
            }
        }
        self.results.unconfirmed = unconfirmed;
        outcome
    }

    /// How many deaths this probe has kept. Past a few alike, the number stops growing.
    pub(crate) fn deaths(&self) -> usize {
        self.results.unconfirmed.iter().filter(|it| it.violation.symptom == Symptom::Death).count()
    }

    /// How many trials have failed the rule.
    pub(crate) fn failures(&self, rule: &Rule) -> usize {
        self.failures.get(rule.id).copied().unwrap_or(0)
    }

    /// Runs one case on a process of its own, which has been sent nothing.
    pub(crate) fn alone<T>(
        &mut self,
        case: impl FnOnce(&mut Session) -> SessionResult<T>,
    ) -> Option<T> {
        if self.should_stop() {
            return None;
        }
        let mut session = self.start()?;
        self.run_case(&mut session, 0, case)
    }

    /// Runs each step that is wanted, and then `finish`, on a process of its own. Starting a process
    /// is what takes time, so they share one unless that shows any trouble.
    pub(crate) fn alone_after(&mut self, steps: &[(&'static Rule, Action)], finish: Action) {
        let is_wanted = |(rule, _): &&(&'static Rule, Action)| self.wants(rule);
        let steps: Vec<Action> = steps.iter().filter(is_wanted).map(|(_, step)| *step).collect();
        let run = |steps: &[Action], session: &mut Session| {
            steps.iter().chain([&finish]).try_for_each(|step| step(session))
        };
        let before = (self.results.clone(), self.timeouts);
        let finished = self.alone(|session| run(&steps, session)).is_some();
        if steps.len() > 1
            && (!finished || self.results.unconfirmed.len() > before.0.unconfirmed.len())
        {
            (self.results, self.timeouts) = before;
            for step in steps {
                self.alone(|session| run(&[step], session));
            }
        }
    }

    /// Takes a session for a probe that changes the workspace and keeps its own log short.
    pub(crate) fn reserve(&mut self) -> Option<ReservedSession> {
        let (mut session, opening) = self.survey.borrow().or_else(|| self.open())?;
        session.begin_case(self.first_id);
        Some(ReservedSession { case: session.log().len(), session, opening })
    }

    /// Takes the verdicts of a reserved session. All that the probe has left in its log is the case.
    pub(crate) fn collect(&mut self, reserved: &mut ReservedSession) {
        let timed_out =
            self.results.take_from(&mut reserved.session, reserved.opening, reserved.case);
        self.timeouts += usize::from(timed_out);
    }

    /// Ends the run if `error` is a failure of the harness.
    pub(crate) fn record_error(&mut self, error: &SessionError) {
        if let SessionError::Failed(error) = error {
            self.results.error = Some(error.clone());
        }
    }

    /// The tools that may be called at least this freely.
    pub(crate) fn tools(&self, least: Permission) -> Vec<&'a Tool> {
        self.catalog.tools.iter().filter(|tool| self.plan.permission(tool) >= least).collect()
    }

    /// What one call to each permitted tool showed. The first probe to ask makes the calls.
    pub(crate) fn first_calls(&mut self) -> &'a [FirstCall] {
        let survey = self.survey;
        survey.first_calls.get_or_init(|| {
            let mut prober = Self {
                first_id: FIRST_CALLS_ID,
                rules: &[],
                timeouts: 0,
                results: ProbeResults::default(),
                kept: None,
                failures: BTreeMap::new(),
                ..*self
            };
            let calls = first_calls::make(&mut prober);
            prober.note_giving_up();
            self.results.absorb(prober.results);
            calls
        })
    }

    /// Whether it is worth sending what only this rule would judge.
    pub(crate) fn wants(&self, rule: &Rule) -> bool {
        let on_transport = rule.transport.is_none_or(|only| only == self.plan.target.transport());
        self.plan.selects(rule) && rule.covers(self.revision) && on_transport
    }

    /// Whether this probe has already seen the rule broken.
    pub(crate) fn has_found(&self, rule: &Rule) -> bool {
        self.results.unconfirmed.iter().any(|sighting| sighting.violation.rule.id == rule.id)
    }

    /// Whether this probe has already seen the rule hold.
    pub(crate) fn has_held(&self, rule: &Rule) -> bool {
        self.results.held.contains(rule.id)
    }

    /// Says why the rule was not exercised, in place of what its `needs` would say.
    pub(crate) fn skip(&mut self, rule: &'static Rule, why: Skip) {
        self.results.skips.insert(rule.id, why);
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
            let mut violations =
                self.results.unconfirmed.iter().map(|sighting| &sighting.violation);
            violations.any(|seen| {
                seen.rule.id == rule.id
                    && seen.gravity() >= (Severity::Fail, Symptom::Stall)
                    && seen.key().subject.is_none()
            })
        };
        // Nothing graver is left to find, unless in another tool, and each further death costs a process.
        !self.rules.is_empty() && self.rules.iter().all(has_killed)
            || self.is_out_of_timeouts()
            || self.survey.is_hopeless()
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

    fn note_giving_up(&mut self) {
        self.results.gave_up |= self.goes_by_subject() && self.is_out_of_timeouts();
    }

    fn start(&mut self) -> Option<Session> {
        self.survey.start(self.plan).map_err(|error| self.results.error = Some(error)).ok()
    }

    fn open(&mut self) -> Option<(Session, usize)> {
        let mut session = self.start()?;
        let opened = session.open().and_then(|_| session.settle());
        let opening = session.log().len();
        self.results.take_from(&mut session, opening, opening);
        self.timeouts += usize::from(opened.is_err());
        self.survey.count_opening(opened.is_ok());
        opened.ok().map(|()| (session, opening))
    }

    fn run_case<T>(
        &mut self,
        session: &mut Session,
        opening: usize,
        case: impl FnOnce(&mut Session) -> SessionResult<T>,
    ) -> Option<T> {
        let start = session.log().len();
        session.begin_case(self.first_id);
        session.hurry();
        let outcome = case(session);
        let _ = session.settle();
        let timed_out = self.results.take_from(session, opening, start);
        self.timeouts += usize::from(timed_out);
        outcome.inspect_err(|error| self.record_error(error)).ok()
    }
}

impl Unconfirmed {
    pub(crate) fn exception(&self) -> Option<String> {
        self.violation.exception(&self.stderr)
    }

    /// Whether `other` belongs to the same finding.
    pub(crate) fn is_like(&self, other: &Violation) -> bool {
        self.violation.rule.id == other.rule.id && self.violation.key().is_like(&other.key())
    }
}

impl ProbeResults {
    /// Takes the session's verdicts on the case that starts at `case` in its log. Says whether the
    /// case cost a whole timeout.
    pub(super) fn take_from(&mut self, session: &mut Session, opening: usize, case: usize) -> bool {
        let verdicts = session.take_verdicts();
        self.held.extend(verdicts.held);
        self.held_of.extend(verdicts.held_of);
        self.reach.absorb(verdicts.reach);
        if verdicts.left_unread && !self.notes.iter().any(|note| note == LEFT_UNREAD) {
            self.notes.push(LEFT_UNREAD.to_owned());
        }
        let timed_out = verdicts.violations.iter().any(Violation::timed_out);
        let keeps_history = self.unconfirmed.len() < HISTORY_LIMIT;
        let dropped = if keeps_history { case..case } else { opening..case };
        let mut log: Option<Arc<[Entry]>> = None;
        for mut violation in verdicts.violations {
            let of_rule =
                self.unconfirmed.iter().filter(|it| it.violation.rule.id == violation.rule.id);
            if of_rule.count() >= MOST_KEYS * ALIKE_LIMIT {
                violation.count_among_others();
            }
            let is_death = violation.symptom == Symptom::Death;
            let exception = is_death.then(|| violation.exception(&session.stderr_tail())).flatten();
            let like = |sighting: &&Unconfirmed| {
                sighting.is_like(&violation)
                    && sighting.exception() == exception
                    && sighting.violation.gravity() >= violation.gravity()
            };
            let alike: Vec<_> = self.unconfirmed.iter().filter(like).collect();
            if alike.len() >= ALIKE_LIMIT
                || alike.iter().any(|known| known.violation.message == violation.message)
            {
                continue;
            }
            self.unconfirmed.push(Unconfirmed {
                violation,
                revision: session.revision(),
                log: Arc::clone(log.get_or_insert_with(|| {
                    [&session.log()[..dropped.start], &session.log()[dropped.end..]].concat().into()
                })),
                opening,
                case: dropped.start,
                workspace: session.workspace().path().to_owned(),
                stderr: session.stderr_tail(),
                has_spoken: session.has_spoken(),
            });
        }
        timed_out
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.held.extend(other.held);
        self.held_of.extend(other.held_of);
        self.gave_up |= other.gave_up;
        self.reach.absorb(other.reach);
        self.unconfirmed.extend(other.unconfirmed);
        self.skips.extend(other.skips);
        self.notes.extend(other.notes);
        self.error = self.error.take().or(other.error);
    }
}
