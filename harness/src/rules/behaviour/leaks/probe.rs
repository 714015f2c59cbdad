//! Repeats a call for as long as something grows.

use std::time::Instant;

use super::growth::{Outlook, RESOURCES, stores_nothing};
use super::watch::is_same_reply;
use crate::probe::Scenario;
use crate::rules::prelude::*;
use crate::values::view::View;

/// The calls between two measurements.
const ROUND: u64 = 16;
const MOST_ROUNDS: u64 = 80;
/// For the tools in which nothing grows.
const TIME: f64 = 0.4;
/// How long the server is left alone at the end, for what ends or is closed by itself.
const REST: Duration = Duration::from_secs(1);

pub(super) fn repeat_calls(prober: &mut Prober<'_>) {
    let rules = RESOURCES.each_ref().map(|it| it.rule);
    if !prober.plan.target.starts_server() {
        let why = "only a server that the harness starts can be measured";
        return prober.skip_all(&rules, &Skip::NotApplicable(why.to_owned()));
    }
    if prober.leaves_to_newer_revision(&rules) {
        return;
    }
    let (relations, catalog, timeout) = (prober.relations(), prober.catalog, prober.plan.timeout);
    let tools = relations.tools().map(|it| &it.tool);
    let (began, mut kept, mut unsettled) = (Instant::now(), None, Vec::new());
    let mut spent = Duration::ZERO;
    for tool in tools.filter(|it| catalog.tools.get(it).is_some_and(stores_nothing)) {
        if prober.should_stop() {
            return;
        }
        if began.elapsed() > timeout * 2 || spent > prober.time_for(TIME) {
            unsettled.push(tool);
            continue;
        }
        let Some(mut reserved) = kept.take().or_else(|| prober.reserve()) else { return };
        let (start, turn) = (reserved.session.log().len(), Instant::now());
        let scenario = relations.scenario(("repeated calls", tool));
        let outcome = repeat(&mut reserved.session, scenario, tool, timeout);
        let _ = reserved.session.settle();
        prober.collect(&mut reserved);
        reserved.session.truncate_log(start);
        unsettled.extend(matches!(outcome, Ok(Outlook::Growing)).then_some(tool));
        match outcome {
            // A process that has leaked is near its limits.
            Ok(Outlook::Leaking) => {}
            Ok(_) | Err(SessionError::Refused) => {
                spent += turn.elapsed();
                kept = Some(reserved);
            }
            Err(error) => prober.record_error(&error),
        }
    }
    kept.into_iter().for_each(|reserved| prober.hand_back(reserved));
    if let [first, rest @ ..] = unsettled.as_slice() {
        let why = "no call could be repeated often enough; a longer --timeout gives more time";
        prober.skip_all(&rules, &Skip::Untested(why.to_owned()));
        let others =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        prober.note(format!(
            "`{}`{others} could not be repeated often enough to rule out a leak; a longer \
             --timeout gives more time",
            brief(first)
        ));
    }
}

fn repeat(
    session: &mut Session,
    mut scenario: Scenario<'_>,
    tool: &str,
    time: Duration,
) -> SessionResult<Outlook> {
    // The first call loads what the rest need.
    let call = scenario.play(session, tool)?;
    let (began, mut first) = (Instant::now(), None);
    let mut samples = vec![(0, session.measure().ok_or(SessionError::Refused)?)];
    for round in 1..=MOST_ROUNDS {
        for index in 0..ROUND {
            let reply = scenario.send(session, &call)?;
            let result = reply.result().filter(|_| reply.tool_refusal().is_none());
            let result = result.ok_or(SessionError::Refused)?;
            // A call so slow could not be repeated often enough to show anything.
            let is_slow = began.elapsed() > if round == 1 { time / 8 } else { time };
            let is_new = round == 1 && index < 2 && {
                let view = View::of(result);
                !is_same_reply(first.get_or_insert_with(|| view.clone()), &view)
            };
            if is_slow || is_new {
                return Ok(if is_new { Outlook::Level } else { Outlook::Growing });
            }
        }
        samples.push((round * ROUND, session.measure().ok_or(SessionError::Refused)?));
        let outlook = RESOURCES.iter().map(|it| it.outlook(&samples)).max();
        let is_spent = RESOURCES.iter().any(|it| it.rise(&samples).is_some_and(|r| r.0 >= it.most));
        if outlook == Some(Outlook::Leaking) || is_spent {
            session.pause(REST)?;
            session.measure();
            return Ok(Outlook::Leaking);
        } else if outlook == Some(Outlook::Level) {
            return Ok(Outlook::Level);
        }
    }
    Ok(Outlook::Growing)
}
