//! Runs the explorer against the server, once. It tells every probe which calls work, and which
//! tools ask for input, report progress or take time.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::first_call::Exploration;
use super::sequence::{self, SetUps};
use super::{
    CallOutcome, FirstCall, Permission, Plan, ProbeResults, Prober, Survey, shortcut, user_set_up,
};
use crate::explore::{Explorer, Offer, Sequence};
use crate::judge::{Catalog, Message, Tool};
use crate::session::{Session, SessionError, SessionResult};
use crate::spec::protocol::{code, meta};
use crate::text::RunError;

/// Clear of the opening's ids and of every probe's.
const FIRST_ID: u64 = 21;
/// The calls that are answered may take this many times the wait for one reply. After that each
/// tool still gets its first tries.
const TIMEOUTS: u32 = 2;
/// A tool that takes this share of the timeout is not called again once it has worked.
const SLOW_SHARE: u32 = 20;
const TIME_FOR_REPEATS: f64 = 0.4;
/// So many tools get their chance outside the sandbox, however slowly they fail.
const FUTILE_AFTER: usize = 4;

/// Hears of each call: its tool, and whether this is the tool's first success. It may end the search.
pub(crate) type OnCall<'a> = &'a dyn Fn(&str, bool) -> ControlFlow<()>;

/// Explores the newest revision now. The others then only repeat the best call of each tool.
pub(crate) fn explore_first(plan: &Arc<Plan>, surveys: &[Survey], on: OnCall<'_>) -> ProbeResults {
    let Some((newest, older)) = surveys.split_first() else { return ProbeResults::default() };
    let mut prober = Prober::new(plan, newest, &[], FIRST_ID);
    let explored = newest.exploration.get_or_init(|| Arc::new(explore(&mut prober, None, on)));
    for survey in older {
        survey.elder.get_or_init(|| Arc::clone(explored));
    }
    prober.finish()
}

/// The best call to one tool that can be found. Others are called only if it refuses to work alone.
pub(crate) fn best_call(
    plan: &Arc<Plan>,
    survey: &Survey,
    tool: &Tool,
) -> Result<Option<FirstCall>, RunError> {
    let mut prober = Prober::new(plan, survey, &[], FIRST_ID);
    let is_goal = |name: &str, has_worked| match has_worked && name == tool.name {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let all = prober.tools(Permission::Limited);
    let mut among = |tools: &[&Tool]| {
        let mut found = Exploration::default();
        search(&mut prober, tools, &is_goal, &mut found);
        found.calls.into_iter().find(|call| call.tool == tool.name)
    };
    let mut best = among(&[tool]);
    if all.len() > 1 && best.as_ref().is_none_or(|call| call.ending == CallOutcome::Refused) {
        best = among(&all).or(best);
    }
    let error = prober.finish().error;
    survey.release();
    error.map_or(Ok(best), Err)
}

/// An explorer of these tools, which knows what the server says of itself and the user's samples.
pub(crate) fn explorer<'a>(
    plan: &Plan,
    catalog: &Catalog,
    tools: &[&'a Tool],
    seed: u64,
) -> Explorer<'a> {
    let name = catalog.server_info["name"].as_str().unwrap_or_default();
    let offers = tools.iter().map(|tool| offer(plan, tool)).collect();
    Explorer::new(offers, seed).knowing(name, plan.target.samples.files())
}

/// The tool as the explorer may use it.
pub(crate) fn offer<'a>(plan: &Plan, tool: &'a Tool) -> Offer<'a> {
    let examples = plan.config.tools.get(&tool.name).into_iter().flat_map(|it| &it.examples);
    Offer {
        tool,
        is_limited: plan.permission(tool) == Permission::Limited,
        spares_data: !plan.is_confined(),
        examples: examples.cloned().map(Value::Object).collect(),
    }
}

impl<'a> Prober<'a> {
    /// The best call that was found for each permitted tool. The first probe to ask explores, unless
    /// that has been done. Sending such a call on any session plays its set-up first.
    pub(crate) fn first_calls(&mut self) -> &'a [FirstCall] {
        self.uses_tools.set(true);
        // Other probes need not wait for the slow tools.
        self.admission.take_if(|_| self.survey.exploration.get().is_none());
        let explored = self.survey.exploration.get_or_init(|| {
            let mut prober = Self::new(self.plan, self.survey, &[], FIRST_ID);
            let explored =
                explore(&mut prober, self.survey.elder.get(), &|_, _| ControlFlow::Continue(()));
            self.results.absorb(prober.finish());
            Arc::new(explored)
        });
        &explored.calls
    }
}

/// Repeats what is `known` from another revision, and searches for calls to the other tools.
fn explore(
    prober: &mut Prober<'_>,
    known: Option<&Arc<Exploration>>,
    on: OnCall<'_>,
) -> Exploration {
    let (plan, catalog) = (prober.plan, prober.catalog);
    let tools = prober.tools(Permission::Limited);
    let mut unknown: BTreeMap<&str, &Tool> = tools.iter().map(|it| (&*it.name, *it)).collect();
    let mut found = Exploration::default();
    if let Some(known) = known {
        let is_offered = |name: &str| {
            catalog.tools.get(name).is_some_and(|it| plan.permission(it) > Permission::Never)
        };
        let fits = |it: &&FirstCall| it.sequence.steps.iter().all(|it| is_offered(&it.call.tool));
        let (began, mut is_past) = (prober.now(), false);
        for call in known.calls.iter().filter(fits) {
            unknown.remove(&*call.tool);
            // The eras differ most in questions and notifications.
            let is_needed = call.asked
                || call.progressed
                || call.logged
                || has_worked(call) && !found.calls.iter().any(has_worked);
            is_past = is_past || prober.is_past(began, TIME_FOR_REPEATS, "the older revision");
            if is_past && !is_needed || plan.is_rationed && !has_worked(call) && !call.is_quick() {
                continue;
            }
            let again = attempt(prober, call.sequence.clone(), call.asks_for_news);
            found.calls.extend(again.map(|(call, _)| call));
        }
        unknown.retain(|name, _| !known.spared.contains_key(*name) && !plan.is_rationed);
        (found.feeds, found.spared) = (known.feeds.clone(), known.spared.clone());
        found.work = known.work;
    }
    let unknown: Vec<&Tool> =
        tools.into_iter().filter(|it| unknown.contains_key(&*it.name)).collect();
    let repeated = found.calls.len();
    search(prober, &unknown, on, &mut found);
    for (number, call) in found.calls.iter_mut().enumerate().skip(repeated) {
        if has_worked(call)
            && call.is_repeatable()
            && let Some(alone) = shortcut::on_own_copy(&call.sequence, number)
            && let Some((short, _)) = attempt(prober, alone, call.asks_for_news)
            && has_worked(&short)
        {
            *call = short;
        }
        time_again(prober, call);
    }

    let with_set_up = found.calls.iter().filter(|call| call.sequence.steps.len() > 1);
    let destroyers = catalog.tools.iter().filter(|tool| crate::explore::destroys(tool));
    let aims = with_set_up.clone().filter_map(|call| {
        let tool = catalog.tools.get(&call.tool)?;
        let could_harm = !tool.is_read_only() && offer(plan, tool).spares_data;
        could_harm.then(|| (call.tool.clone(), call.aims(tool)))
    });
    found.set_ups = Arc::new(SetUps {
        aims: aims.collect(),
        first: plan.config.set_up.clone(),
        sequences: with_set_up.map(|it| (it.tool.clone(), it.sequence.clone())).collect(),
        destroyers: destroyers.map(|tool| tool.name.clone()).collect(),
    });
    found
}

fn search(prober: &mut Prober<'_>, tools: &[&Tool], on: OnCall<'_>, found: &mut Exploration) {
    let plan = prober.plan;
    let mut explorer = explorer(plan, prober.catalog, tools, plan.seed);
    teach_set_up(prober, &mut explorer);
    let (mut spent, budget) = (Duration::ZERO, plan.timeout.saturating_mul(TIMEOUTS));
    let slow = plan.timeout / SLOW_SHARE + plan.timeouts().round_trip() * 2;
    // Each with its turn, since a repeat in that order creates before it destroys.
    let mut best: BTreeMap<String, (usize, FirstCall)> = BTreeMap::new();
    for turn in 0.. {
        let Some(call) = explorer.next() else { break };
        let (began, queued) = (Instant::now(), prober.queued);
        let earlier = best.get(&call.tool).map(|(_, earlier)| earlier);
        let Some((tried, reply)) = try_out(prober, explorer.sequence(&call), earlier) else {
            break;
        };
        let length = began.elapsed().saturating_sub(prober.queued - queued);
        let was_within_budget = spent < budget;
        // One tool that hangs must not use up the time of the others.
        spent += if reply.is_some() { length } else { Duration::ZERO };
        found.work += length.min(slow / 4);
        explorer.observe(call, reply);
        if !prober.keeps_session() {
            explorer.restart();
            teach_set_up(prober, &mut explorer);
        }
        if was_within_budget && spent >= budget {
            tools.iter().for_each(|tool| explorer.limit(&tool.name));
        } else if tried.elapsed >= slow {
            explorer.limit(&tried.tool);
        }

        let known = best.get(&tried.tool).map(|(_, known)| known);
        let flow = on(&tried.tool, has_worked(&tried) && !known.is_some_and(has_worked));
        if known.is_none_or(|known| tried.is_better_than(known)) {
            best.insert(tried.tool.clone(), (turn, tried));
        }
        // Without a network or a real key, the other tools would be as slow to fail.
        let is_futile = plan.is_rationed
            && spent >= plan.span() / 2
            && best.len() >= FUTILE_AFTER
            && !best.values().any(|(_, call)| has_worked(call));
        if is_futile && best.len() < tools.len() {
            prober.note("outside the sandbox the first tools were slow to fail, so the rest were not tried there".into());
        }
        if flow.is_break() || is_futile {
            break;
        }
    }
    for tool in tools.iter().filter(|tool| !best.contains_key(&tool.name)) {
        found.spared.extend(explorer.tally(&tool.name).spared.map(|it| (tool.name.clone(), it)));
    }
    let mut best = Vec::from_iter(best.into_values());
    best.sort_by_key(|(turn, _)| *turn);
    found.calls.extend(best.into_iter().map(|(_, call)| call));
    found.feeds.extend(explorer.feeds());
}

/// A tool that loads its libraries at the first call, or met a busy moment, must not be spared the
/// inputs that only quick tools get.
fn time_again(prober: &mut Prober<'_>, call: &mut FirstCall) {
    let is_in_doubt = !call.is_swift()
        && call.elapsed < prober.plan.timeout / 2
        && has_worked(call)
        && call.is_repeatable()
        && !(call.asked || call.progressed || call.logged);
    if is_in_doubt
        && let Some((again, _)) = attempt(prober, call.sequence.clone(), call.asks_for_news)
        && has_worked(&again)
    {
        call.elapsed = call.elapsed.min(again.elapsed);
    }
}

fn has_worked(call: &FirstCall) -> bool {
    call.ending == CallOutcome::Worked
}

/// Shows the explorer what the user's set-up has drawn from the process that gets the next call.
fn teach_set_up(prober: &mut Prober<'_>, explorer: &mut Explorer<'_>) {
    if prober.plan.config.set_up.is_some() && !prober.should_stop() {
        let drawn = prober.step(|session| Ok(user_set_up::exchanges(session).to_vec()));
        user_set_up::teach(explorer, &drawn.unwrap_or_default());
    }
}

/// A call with its reply, if one came.
type Attempt = (FirstCall, Option<Arc<Message>>);

/// Some tools fail only when they report progress. So a refusal that may have this cause is tried
/// without asking for any, and a tool that then works is not asked again.
fn try_out(
    prober: &mut Prober<'_>,
    sequence: Sequence,
    earlier: Option<&FirstCall>,
) -> Option<Attempt> {
    let asks_for_news = earlier.is_none_or(|call| call.asks_for_news);
    let (call, reply) = attempt(prober, sequence, asks_for_news)?;
    let is_suspect = call.refusal.as_ref().is_some_and(|said| {
        let is_cheap = earlier.is_none() && call.is_quick();
        asks_for_news && (is_cheap || said.to_lowercase().contains("progress"))
    });
    let plain = is_suspect.then(|| attempt(prober, call.sequence.clone(), false)).flatten();
    Some(plain.filter(|(plain, _)| plain.ending == CallOutcome::Worked).unwrap_or((call, reply)))
}

/// Plays a sequence as one case. `None` says that the run cannot go on.
fn attempt(prober: &mut Prober<'_>, sequence: Sequence, asks_for_news: bool) -> Option<Attempt> {
    let tool = prober.catalog.tools.get(&sequence.steps.last()?.call.tool)?;
    let mut call = FirstCall::new(sequence, prober.plan.permission(tool), asks_for_news);
    call.spares_data = !prober.plan.is_confined();
    prober.forget_timeouts();
    if prober.should_stop() {
        return None;
    }
    let reply = prober.step(|session| send(session, &mut call));
    Some((call, reply.flatten()))
}

fn send(session: &mut Session, call: &mut FirstCall) -> SessionResult<Option<Arc<Message>>> {
    let reply = sequence::set_up(session, &call.sequence).and_then(|ready| {
        session.forget_unread();
        let mut meta = json!({"progressToken": format!("progress-{}", session.fresh_id())});
        if session.revision().is_modern() {
            meta[meta::LOG_LEVEL] = "debug".into();
        }
        let meta = if call.asks_for_news { meta } else { Value::Null };
        // That wait must not make a quick tool look slow.
        session.wake_agent(b"tools/call");
        let began = Instant::now();
        let reply = ready.send(session, meta, |question| {
            call.asked = true;
            call.questions.push(question.method.to_owned());
            None
        });
        call.elapsed = began.elapsed();
        reply
    });
    call.progressed = session.has_heard("notifications/progress");
    call.logged = session.has_heard("notifications/message");
    let reply = match reply {
        Ok(reply) => reply,
        Err(SessionError::Over | SessionError::Unanswered | SessionError::Refused) => {
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    call.refusal = reply.tool_refusal().map(String::from);
    call.has_failed_internally = reply.code() == Some(code::INTERNAL_ERROR);
    call.ending = if call.refusal.is_some() { CallOutcome::Refused } else { CallOutcome::Worked };
    Ok(Some(reply))
}
