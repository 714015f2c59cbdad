//! Withholds consent in every way, beside the answers that give it.

use proptest::prelude::*;
use proptest::sample::Index;

use super::answers::{self, Refusal};
use super::outcome::RetryOutcome;
use super::route::{self, Request, Route, Stage};
use super::{CONSENT, arguments, property};
use crate::probe::Prober;
use crate::rules::Skip;
use crate::session::{Session, SessionError, SessionResult};

const QUICK_CASES: usize = 8;

pub(super) fn withhold(prober: &mut Prober<'_>, routes: &[Route]) {
    let has_form = |stage: &Stage<'_>| answers::forms(stage.requests()).next().is_some();
    let stages: Vec<_> = route::stages(routes).filter(has_form).collect();
    if !prober.wants(&CONSENT) || stages.is_empty() {
        return;
    }
    let why = "no answer was seen to carry a form through; give the tool `answers` in assay.toml";
    prober.skip(&CONSENT, Skip::Untested(why.into()));
    for stage in &stages {
        for form in 0..answers::forms(stage.requests()).count() {
            for refusal in Refusal::ALL {
                run(prober, *stage, stage.request(), form, refusal);
            }
        }
    }
    let cases =
        (0..stages.len(), 0..Refusal::ALL.len(), any::<Index>(), 0..4usize, any::<Option<u64>>());
    property::generate(
        prober,
        &CONSENT,
        QUICK_CASES,
        cases,
        |prober, (stage, refusal, form, pick, seed)| {
            let stage = stages[stage];
            let varied = seed.and_then(|seed| arguments::varied(prober, stage.request(), seed));
            let request = varied.as_ref().unwrap_or(stage.request()).picking(pick);
            let form = form.index(answers::forms(stage.requests()).count());
            run(prober, stage, &request, form, Refusal::ALL[refusal]);
        },
    );
}

fn run(
    prober: &mut Prober<'_>,
    stage: Stage<'_>,
    request: &Request,
    form: usize,
    refusal: Refusal,
) {
    let send = |session: &mut Session,
                refusal: Refusal,
                to_the_end: bool|
     -> SessionResult<RetryOutcome> {
        let walk = request.begin(session, stage.step)?;
        let mut params = walk.honest(session);
        let (key, _) = answers::forms(walk.requests()).nth(form).ok_or(SessionError::Refused)?;
        let bent = refusal.apply(walk.requests(), &params["inputResponses"], key);
        params["inputResponses"] = bent.ok_or(SessionError::Refused)?;
        if to_the_end { walk.follow(session, params) } else { walk.glance(session, params) }
    };
    // Each case has all that the judge needs, since any verdict on it may be the one that is saved.
    prober.trial(|session| {
        let variety = answers::variety(request.begin(session, stage.step)?.requests());
        if refusal != Refusal::Decline && variety > 1 {
            send(session, Refusal::Decline, false)?;
        }
        for more in 0..variety {
            match request.picking(request.pick + more).survey(session) {
                Ok(_) | Err(SessionError::Refused) => {}
                Err(halt) => return Err(halt),
            }
        }
        send(session, refusal, true)
    });
}
