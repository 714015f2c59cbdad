//! Withholds consent in every way, beside the answers that give it.

use proptest::prelude::*;
use proptest::sample::Index;

use super::answers::{self, NonConsent};
use super::arguments;
use super::flow::{self, Flow, Request, Stage};

use super::rules::CONSENT;
use crate::rules::prelude::*;
use crate::rules::security::property;

const DEFAULT_CASES: usize = 8;

pub(super) fn withhold(prober: &mut Prober<'_>, flows: &[Flow]) {
    let has_form = |stage: &Stage<'_>| answers::forms(stage.requests()).next().is_some();
    let stages: Vec<_> = flow::stages(flows).filter(has_form).collect();
    if !prober.wants(&CONSENT) || stages.is_empty() {
        return;
    }
    let why =
        "no generated answer to a form led to a result; give the tool `answers` in assay.toml";
    prober.untested(&CONSENT, why);
    for stage in &stages {
        for form in 0..answers::forms(stage.requests()).count() {
            for how in NonConsent::ALL {
                run(prober, *stage, stage.request(), form, how);
            }
        }
    }
    let cases = (
        0..stages.len(),
        0..NonConsent::ALL.len(),
        any::<Index>(),
        0..4usize,
        any::<Option<u64>>(),
    );
    property::check(prober, &CONSENT, DEFAULT_CASES, cases, |prober, case| {
        let (stage, how, form, pick, seed) = case;
        let stage = stages[stage];
        let varied = seed.and_then(|seed| arguments::varied(prober, stage.request(), seed));
        let request = varied.as_ref().unwrap_or(stage.request()).picking(pick);
        let form = form.index(answers::forms(stage.requests()).count());
        run(prober, stage, &request, form, NonConsent::ALL[how]);
    });
}

fn run(prober: &mut Prober<'_>, stage: Stage<'_>, request: &Request, form: usize, how: NonConsent) {
    let withheld = |session: &mut Session, how: NonConsent| {
        let open = request.begin(session, stage.step)?;
        let mut params = open.honest_retry(session);
        let (key, _) = answers::forms(open.requests()).nth(form).ok_or(SessionError::Refused)?;
        let altered = how.apply(open.requests(), &params["inputResponses"], key);
        params["inputResponses"] = altered.ok_or(SessionError::Refused)?;
        SessionResult::Ok((open, params))
    };
    // Each case has all that the judge needs, since any verdict on it may be the one that is saved.
    prober.trial(|session| {
        let variety = answers::variety(request.begin(session, stage.step)?.requests());
        if how != NonConsent::Decline && variety > 1 {
            let (open, params) = withheld(session, NonConsent::Decline)?;
            open.send_once(session, params)?;
        }
        for more in 0..variety {
            match request.picking(request.pick + more).complete_twice(session) {
                Ok(_) | Err(SessionError::Refused) => {}
                Err(error) => return Err(error),
            }
        }
        let (open, params) = withheld(session, how)?;
        open.send_and_finish(session, params)
    });
}
