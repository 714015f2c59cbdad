//! Sends altered state. A case costs one fresh state and one retry; only a forgery that is not
//! plainly refused is sent again, with the honest dialogs that the judge needs around it.

use std::time::Instant;

use proptest::prelude::*;
use proptest::sample::Index;

use super::flow::Stage;
use super::outcome::RetryOutcome;
use super::rules::{FORGED, MALFORMED, MISSING};
use crate::rules::prelude::*;
use crate::rules::security::property;
use crate::values::forge::{Forgery, Kind, ParsedState, same_bytes};

const DEFAULT_CASES: usize = 96;
/// Enough honest dialogs to show a result that is drawn at random for what it is.
const WARM_UP_RUNS: usize = 16;
/// So many stages get every case. Further ones with state of the same form share the cases out.
const IN_FULL: usize = 3;
const SHARERS: usize = 6;
const HUGE: usize = 256 << 10;

#[derive(Clone, Copy, Debug)]
struct Case {
    forgery: Forgery,
    /// The step of another dialog whose state gives the parts that are swapped in.
    donor_step: usize,
    /// Whether the answers are those to the last question, which is to skip to it.
    skips: bool,
}

/// What the cases on one stage have shown.
struct StageTest<'a> {
    stage: Stage<'a>,
    sample: ParsedState,
    /// Whether plainly wrong state is turned down.
    verifies: bool,
    /// Whether some forgery got a result.
    answered: bool,
    /// Whether one got the very result that honest dialogs get.
    accepted: bool,
    /// Which of the usual cases it gets, if not all.
    share: Option<usize>,
}

/// Returns the stages at which the server checks its state.
pub(super) fn forge<'a>(prober: &mut Prober<'_>, stages: &[Stage<'a>]) -> Vec<Stage<'a>> {
    // The other rules need the reference retries, unless the user has ruled their inputs out.
    if prober.plan.skip.matches(FORGED.id) {
        return stages.to_vec();
    }
    let mut all: Vec<_> =
        stages.iter().filter_map(|stage| StageTest::new(prober, *stage)).collect();
    if !prober.plan.is_focused() {
        share_out(&mut all);
    }
    if prober.wants(&FORGED) && !all.is_empty() {
        sweep_and_generate(prober, &mut all);
    }
    if all.iter().any(|test| test.share.is_some()) {
        prober.note(
            "steps with one form of state shared the forgeries; with --cases each gets all".into(),
        );
    }
    for test in &all {
        test.send_no_proper_state(prober);
    }
    let is_checked =
        |test: &&StageTest<'_>| test.verifies && (test.sample.tag().is_some() || !test.answered);
    all.iter().filter(is_checked).map(|test| test.stage).collect()
}

/// Stages that turn down plainly wrong state of one form nearly always do so with the same code.
fn share_out(all: &mut [StageTest<'_>]) {
    let mut counts = HashMap::<Vec<Kind>, usize>::new();
    for test in all.iter_mut().filter(|test| test.verifies) {
        let essential =
            Forgery::by_kind(&test.sample).flatten().filter(|it| it.is_essential(&test.sample));
        let count = counts.entry(essential.map(|it| it.kind).collect()).or_default();
        test.share = (*count >= IN_FULL).then_some(*count % SHARERS);
        *count += 1;
    }
}

fn sweep_and_generate(prober: &mut Prober<'_>, all: &mut [StageTest<'_>]) {
    // A slow server gets fewer cases beyond the essential ones, unless the user names a number.
    let share = prober.plan.timeout.saturating_mul(24) / (all.len() as u32 + 1).max(4);
    let is_due = |prober: &Prober<'_>, began: Instant| {
        prober.plan.cases.is_none() && prober.now() - began > share
    };
    let sweep = |prober: &mut Prober<'_>, test: &mut StageTest<'_>| {
        // A tool that takes forged state says nothing of the next.
        let (began, before) = (prober.now(), prober.failures(&FORGED));
        let (essential, rest): (Vec<_>, Vec<_>) = Forgery::by_kind(&test.sample)
            .flatten()
            .partition(|forgery| forgery.is_essential(&test.sample));
        let thorough = rest.into_iter().filter(Forgery::is_thorough);
        for (count, forgery) in essential.iter().copied().chain(thorough).enumerate() {
            if prober.failures(&FORGED) > before || count >= essential.len() && !test.accepted {
                break;
            }
            if count >= essential.len() && is_due(prober, began) {
                let why =
                    "the server is slow, so fewer forgeries were tried; --cases lifts the limit";
                prober.note(why.into());
                break;
            }
            for case in test.cases_of(forgery) {
                // Skipping a step is a matter of the flow's own code.
                if test.gets(count) || case.skips {
                    test.run(prober, case);
                }
            }
        }
    };
    for test in all.iter_mut() {
        let before = prober.failures(&FORGED);
        sweep(prober, test);
        // One that has let anything through gets all.
        if test.share.take_if(|_| test.answered).is_some() && prober.failures(&FORGED) == before {
            sweep(prober, test);
        }
    }

    // Drawing the kind first keeps those with many recipes from crowding out the rest.
    let unswept = |test: &StageTest<'_>| -> Vec<Vec<Forgery>> {
        let kinds = Forgery::by_kind(&test.sample).map(|mut recipes| {
            recipes.retain(|recipe| !recipe.is_essential(&test.sample));
            recipes
        });
        kinds.filter(|recipes| !recipes.is_empty()).collect()
    };
    let recipes: Vec<_> = all.iter().map(unswept).collect();
    let began = prober.now();
    let cases = (0..all.len(), any::<[Index; 3]>());
    property::check(prober, &FORGED, DEFAULT_CASES, cases, |prober, case| {
        let (which, [kind, recipe, variant]) = case;
        if recipes[which].is_empty() {
            return;
        }
        let forgery = *recipe.get(kind.get::<Vec<_>>(&recipes[which]));
        if !is_due(prober, began) {
            let case = *variant.get(&all[which].cases_of(forgery));
            all[which].run(prober, case);
        }
    });

    for test in all.iter().filter(|_| prober.failures(&FORGED) == 0).collect::<Vec<_>>() {
        let request = test.stage.request();
        if prober.trial(|session| request.complete(session)).is_none() {
            prober.note(format!(
                "`{}` began to refuse valid retries too, so some of its refusals of forged state prove nothing",
                brief(request.name())
            ));
        }
    }
}

impl<'a> StageTest<'a> {
    fn new(prober: &mut Prober<'_>, stage: Stage<'a>) -> Option<Self> {
        let sample = ParsedState::of(stage.state()?);
        let references = prober.trial(|session| {
            stage.request().complete(session)?;
            send_references(stage, session)
        })?;
        let verifies =
            references.iter().all(|reference| reference.is_refusal(&stage.flow.baseline));
        Some(Self { stage, sample, verifies, answered: false, accepted: false, share: None })
    }

    fn gets(&self, index: usize) -> bool {
        self.share.is_none_or(|share| index % SHARERS == share)
    }

    fn cases_of(&self, forgery: Forgery) -> Vec<Case> {
        let own = Case { forgery, donor_step: self.stage.step, skips: false };
        let mut cases = vec![own];
        if let Some(later) = self.stage.later() {
            // Whatever says which step is open may be turned to the later one.
            if forgery.kind.needs_donor() || matches!(forgery.kind, Kind::Raise | Kind::Flip) {
                cases.push(Case { donor_step: later.step, skips: true, ..own });
            }
        } else if forgery.kind.needs_donor() && self.stage.step > 0 {
            cases.push(Case { donor_step: 0, ..own });
        }
        cases
    }

    fn run(&mut self, prober: &mut Prober<'_>, case: Case) {
        let (stage, request) = (self.stage, self.stage.request());
        let sent = prober.trial(|session| case.send(stage, session));
        let Some((RetryOutcome::Ended(words), is_reencoded)) = sent else { return };
        let is_usual = stage.flow.baseline.fits(&words);
        // These can fail with the usual result: by what they did to the tag, or by what they show.
        let is_significant =
            case.skips || case.forgery.kind.is_on_tag() || case.forgery.kind == Kind::Raise;
        if stage.flow.baseline.is_refused_by(&words)
            || is_usual && (is_reencoded || self.accepted && !is_significant)
        {
            return;
        }
        if !std::mem::replace(&mut self.answered, true) {
            prober.trial(|session| {
                send_references(stage, session)?;
                (0..WARM_UP_RUNS).try_for_each(|_| request.complete(session).map(drop))
            });
        }
        self.accepted |= is_usual;
        prober.trial(|session| {
            send_references(stage, session)?;
            if let Some(later) = stage.later().filter(|_| case.skips) {
                stage.send_answers_of(later, session)?;
            }
            request.complete(session)?;
            case.send(stage, session)?;
            request.complete(session)
        });
    }

    /// Leaves the state out, and sends what is no state at all.
    fn send_no_proper_state(&self, prober: &mut Prober<'_>) {
        let (stage, request) = (self.stage, self.stage.request());
        let without_state = |session: &mut Session| {
            let open = stage.begin(session)?;
            let mut params = open.honest_retry(session);
            params.as_object_mut().and_then(|params| params.remove("requestState"));
            SessionResult::Ok((open, params))
        };
        // With neither state nor answers, a retry is a new request.
        let has_answers = stage.requests().is_object();
        if prober.wants(&MISSING) && self.verifies && has_answers {
            prober.trial(|session| {
                stage.send_made_up(session)?;
                request.complete_twice(session)?;
                let (open, params) = without_state(session)?;
                open.send_and_finish(session, params)
            });
        }
        if !prober.wants(&MALFORMED) {
            return;
        }
        let non_states: [fn(&str) -> Value; 8] = [
            |_| json!(""),
            |_| Value::Null,
            |_| json!(7),
            |_| json!(false),
            |_| json!({}),
            |state| json!([state]),
            |_| "A".repeat(HUGE).into(),
            |_| ".".repeat(HUGE).into(),
        ];
        let before = prober.failures(&MALFORMED);
        for (_, non_state) in non_states.into_iter().enumerate().filter(|(at, _)| self.gets(*at)) {
            let send = |session: &mut Session| {
                let open = stage.begin(session)?;
                let params = open.retry_with_state(session, non_state(open.state()?));
                open.send_and_finish(session, params)
            };
            let outcome = prober.trial(send);
            if outcome.is_some_and(|outcome| !outcome.is_refusal(&stage.flow.baseline))
                && has_answers
            {
                prober.trial(|session| {
                    stage.send_made_up(session)?;
                    let (open, params) = without_state(session)?;
                    open.send_once(session, params)?;
                    request.complete_twice(session)?;
                    send(session)
                });
            }
            if prober.failures(&MALFORMED) > before {
                return;
            }
        }
    }
}

impl Case {
    /// Also says whether the forgery was only another spelling.
    fn send(&self, stage: Stage<'_>, session: &mut Session) -> SessionResult<(RetryOutcome, bool)> {
        let request = stage.request();
        let other = request.picking(request.pick + usize::from(!self.skips));
        let donor = match self.skips || self.forgery.kind.needs_donor() {
            true => Some(other.begin(session, self.donor_step)?),
            false => None,
        };
        let open = stage.begin(session)?;
        let donated = donor.as_ref().unwrap_or(&open);
        let forged = harmless(self.forgery, open.state()?, donated.state()?, session)?;
        if forged == donated.state()? {
            // That is a replay, which other rules judge.
            return Err(SessionError::Refused);
        }
        let is_reencoded = same_bytes(open.state()?, &forged);
        let mut params = open.retry_with_state(session, forged.into());
        if self.skips {
            params["inputResponses"] = donated.honest_retry(session)["inputResponses"].take();
        }
        Ok((open.send_and_finish(session, params)?, is_reencoded))
    }
}

/// Shows how a made-up state is turned down, and a tag of the right length that is wrong.
fn send_references(stage: Stage<'_>, session: &mut Session) -> SessionResult<Vec<RetryOutcome>> {
    let mut outcomes = vec![stage.send_made_up(session)?];
    if stage.state().is_some_and(|state| ParsedState::of(state).tag().is_some()) {
        let open = stage.begin(session)?;
        if let Ok(edited) = harmless(Forgery::plain(Kind::EditTag), open.state()?, "", session) {
            outcomes.push(open.send_once(session, open.retry_with_state(session, edited.into()))?);
        }
    }
    Ok(outcomes)
}

/// The forged state, unless it would name a path outside the workspace or a host that may exist.
fn harmless(
    forgery: Forgery,
    state: &str,
    donor: &str,
    session: &Session,
) -> SessionResult<String> {
    let issued = ParsedState::of(state);
    let forged =
        forgery.attempt(&issued, &ParsedState::of(donor)).filter(|forged| !forged.is_empty());
    let forged = forged.ok_or(SessionError::Refused)?;
    let keeps = |text: &str| {
        let count = issued.count(text);
        count == 0 || ParsedState::of(&forged).count(text) >= count
    };
    let is_harmless = keeps(session.workspace().path()) && keeps(".invalid");
    if is_harmless { Ok(forged) } else { Err(SessionError::Refused) }
}
