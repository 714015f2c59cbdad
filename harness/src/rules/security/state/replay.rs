//! Sends state as it was issued, where or when it was not issued for.

use proptest::prelude::*;

use super::arguments;
use super::flow::{Request, Stage};
use super::observer::EXPIRY_SLACK;
use super::rules::{
    BOUND, EXPIRED, MISSING, OTHER_PRINCIPAL, OTHER_REQUEST, OTHER_STEP, SINGLE_USE,
};
use crate::judge::Binding;
use crate::rules::prelude::*;
use crate::rules::security::property;
use crate::values::forge::{Forgery, Kind};

const DEFAULT_CASES: usize = 8;
/// How many other flows give their state to each stage.
const MOST_SOURCES: usize = 4;
/// With many stages, fewer do.
const MOST_PAIRS: usize = 32;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// What the user declares is tested at all `stages`, and the rest at the `verified` ones.
pub(super) fn replay(prober: &mut Prober<'_>, stages: &[Stage<'_>], verified: &[Stage<'_>]) {
    if stages.is_empty() {
        return;
    }
    if verified.is_empty() {
        for rule in [&MISSING, &OTHER_REQUEST, &OTHER_STEP, &OTHER_PRINCIPAL] {
            prober.not_applicable(rule, "the server does not verify its state");
        }
    } else {
        when_wanted(prober, &OTHER_REQUEST, |prober| on_other_requests(prober, verified));
        when_wanted(prober, &OTHER_STEP, |prober| on_other_steps(prober, verified));
        when_wanted(prober, &OTHER_PRINCIPAL, |prober| as_other_principal(prober, verified));
    }
    when_wanted(prober, &SINGLE_USE, |prober| twice(prober, stages));
    when_wanted(prober, &EXPIRED, |prober| too_late(prober, stages));
    when_wanted(prober, &BOUND, |prober| elsewhere(prober, stages));
}

/// `test` says why the rule does not apply, if it does not.
fn when_wanted(
    prober: &mut Prober<'_>,
    rule: &'static Rule,
    test: impl FnOnce(&mut Prober<'_>) -> Skip,
) {
    if prober.wants(rule) {
        let why = test(prober);
        prober.skip(rule, why);
    }
}

fn on_other_requests(prober: &mut Prober<'_>, stages: &[Stage<'_>]) -> Skip {
    let pairs = if prober.plan.is_focused() { usize::MAX } else { MOST_PAIRS };
    let sources = (pairs / stages.len()).clamp(1, MOST_SOURCES);
    for (position, target) in stages.iter().enumerate() {
        let others = stages.iter().cycle().skip(position).take(stages.len());
        let others = others.filter(|source| !std::ptr::eq(source.flow, target.flow));
        for source in others.take(sources) {
            send_other_state(prober, (source.request(), source.step), *target);
        }
        for other in arguments::others(prober, target.request()) {
            send_other_state(prober, (&other, target.step), *target);
        }
    }
    let cases = (0..stages.len(), 0..stages.len(), any::<Option<u64>>());
    property::check(prober, &OTHER_REQUEST, DEFAULT_CASES, cases, |prober, case| {
        let (source, target, seed) = case;
        let (source, target) = (stages[source], stages[target]);
        let varied = seed.and_then(|seed| arguments::varied(prober, source.request(), seed));
        if varied.is_some() || !std::ptr::eq(source.flow, target.flow) {
            let request = varied.as_ref().unwrap_or(source.request());
            send_other_state(prober, (request, source.step), target);
        }
    });
    Skip::NotApplicable("the server issued no state for a second, different request".into())
}

/// Answers the target's question with the state that the source got at its step.
fn send_other_state(prober: &mut Prober<'_>, (source, step): (&Request, usize), target: Stage<'_>) {
    let send = |session: &mut Session| {
        let source = source.begin(session, step)?;
        // Within the source's own call, nothing but the request differs.
        let request = target.request().in_call_of(&source);
        let open = request.begin(session, target.step)?;
        if source.state()? == open.state()? {
            return Err(SessionError::Refused);
        }
        open.send_and_finish(session, open.retry_with_state(session, source.state()?.into()))
    };
    prober.trial(|session| {
        source.complete_twice(session)?;
        target.request().complete_twice(session)?;
        send(session)
    });
}

fn on_other_steps(prober: &mut Prober<'_>, stages: &[Stage<'_>]) -> Skip {
    for stage in stages {
        let Some(later) = stage.later() else { continue };
        prober.trial(|session| {
            stage.request().complete_twice(session)?;
            stage.send_answers_of(later, session)
        });
    }
    Skip::NotApplicable("no request asks two different questions in turn".into())
}

fn as_other_principal(prober: &mut Prober<'_>, stages: &[Stage<'_>]) -> Skip {
    if !prober.plan.target.has_second_credential() {
        return Skip::Untested("give a second user's token with --second-token-env".into());
    }
    for stage in stages {
        prober.trial(|session| {
            let open = stage.begin(session)?;
            session.act_as(Credential::Second)?;
            stage.request().complete_twice(session)?;
            open.send_and_finish(session, open.honest_retry(session))
        });
    }
    Skip::Untested("no request succeeded with the second credential".into())
}

fn twice(prober: &mut Prober<'_>, stages: &[Stage<'_>]) -> Skip {
    let config = &prober.plan.config.declarations();
    let declared = stages.iter().filter(|stage| config.is_single_use(stage.request().tool()));
    for stage in declared.collect::<Vec<_>>() {
        // A server that keeps the text of used states may not know one in another spelling.
        for reencoding in [None, Some(Forgery::plain(Kind::Append("=")))] {
            prober.trial(|session| {
                stage.request().complete_twice(session)?;
                let open = stage.begin(session)?;
                open.send_and_finish(session, open.honest_retry(session))?;
                let state = open.state()?;
                let again = reencoding.map_or(state.to_owned(), |recipe| recipe.apply(state, ""));
                open.send_and_finish(session, open.retry_with_state(session, again.into()))
            });
        }
    }
    Skip::NotApplicable("assay.toml does not declare `single_use`".into())
}

fn too_late(prober: &mut Prober<'_>, stages: &[Stage<'_>]) -> Skip {
    let Some(lifetime) = prober.plan.config.state.lifetime else {
        return Skip::NotApplicable("assay.toml declares no `lifetime` under [state]".into());
    };
    if lifetime <= LONGEST_WAIT {
        // One wait serves every stage.
        prober.trial(|session| {
            let begun = stages.iter().map(|stage| stage.begin(session));
            let all_open = begun.collect::<SessionResult<Vec<_>>>()?;
            session.sync()?;
            session.pause(lifetime + EXPIRY_SLACK + Duration::from_millis(10))?;
            stages.iter().zip(all_open).try_for_each(|(stage, open)| {
                stage.request().complete_twice(session)?;
                open.send_and_finish(session, open.honest_retry(session)).map(drop)
            })
        });
    }
    Skip::Untested("run the server with a `lifetime` of a minute or less, and declare that".into())
}

/// Bindings that are not declared are only reported, from one stage.
fn elsewhere(prober: &mut Prober<'_>, stages: &[Stage<'_>]) -> Skip {
    let mut facts = Vec::new();
    for binding in [Binding::Thread, Binding::Call, Binding::Process] {
        let is_declared = prober.plan.config.state.bound_to.contains(&binding);
        let can_move = |stage: &&Stage<'_>| match binding {
            Binding::Process => prober.plan.target.starts_server(),
            _ => stage.request().tool().is_some(),
        };
        let count = if is_declared && binding != Binding::Process { stages.len() } else { 1 };
        let movable: Vec<_> = stages.iter().filter(can_move).take(count).collect();
        let refusals: Vec<bool> = (movable.into_iter())
            .filter_map(|stage| prober.trial(|session| send_elsewhere(*stage, binding, session)))
            .collect();
        if let (Some(refused), false) = (refusals.first(), is_declared) {
            let verdict = if *refused { "refused" } else { "accepted" };
            facts.push(format!("{verdict} {}", binding.elsewhere()));
        }
    }
    if !facts.is_empty() {
        prober.note(format!("request state is {}", facts.join(", ")));
    }
    Skip::NotApplicable("assay.toml declares no `bound_to` under [state]".into())
}

/// Whether the state is refused outside what it may be bound to.
fn send_elsewhere(
    stage: Stage<'_>,
    binding: Binding,
    session: &mut Session,
) -> SessionResult<bool> {
    let open = stage.begin(session)?;
    let mut params = open.honest_retry(session);
    match binding {
        Binding::Process => session.restart()?,
        _ => (binding.members().iter())
            .for_each(|member| params["_meta"][member] = format!("other-{member}").into()),
    }
    let flow = stage.request().complete_twice(session)?;
    Ok(open.send_and_finish(session, params)?.is_refusal(&flow.baseline))
}
