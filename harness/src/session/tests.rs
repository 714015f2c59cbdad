//! Waiting, against a simulated server whose every reply comes after a chosen delay.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::{Config as Cases, RngSeed};
use serde_json::{Value, json};

use super::{Session, SessionResult};
use crate::Revision;
use crate::commands::fuzz::pipelining::sync_hastily;
use crate::connect::process::ServerProcess;
use crate::connect::target::Target;
use crate::connect::transport::{Arrival, Pipe, Transport};
use crate::connect::workspace::Workspace;
use crate::judge::Violation;
use crate::probe::Plan;
use crate::probe::config::Config;
use crate::rules::OBSERVERS;

/// Every time in these tests is a number of thousandths of it.
const TIMEOUT: Duration = Duration::from_millis(8);
const OPENING_LINES: usize = 8;

/// It keeps to its schedule however busy the machine is, since it has no thread.
struct Delayed {
    /// The delay of each line in turn. With `None`, the line gets no reply.
    delays: Box<dyn Iterator<Item = Option<u32>> + Send>,
    is_sequential: bool,
    busy_until: Instant,
    replies: Vec<(Instant, String)>,
    lines: Arc<AtomicUsize>,
}

impl Pipe for Delayed {
    fn send(&mut self, bytes: &[u8]) {
        self.lines.fetch_add(1, Ordering::Relaxed);
        let Some(delay) = self.delays.next().flatten() else { return };
        let start = if self.is_sequential { self.busy_until } else { Instant::now() };
        self.busy_until = start.max(Instant::now()) + TIMEOUT * delay / 1000;
        let message: Value = serde_json::from_slice(bytes).expect("JSON");
        let result = match message["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {},
                "serverInfo": {"name": "delayed", "version": "1"},
            }),
            _ => json!({}),
        };
        if let Some(id) = message.get("id") {
            let reply = json!({"jsonrpc": "2.0", "id": id, "result": result});
            self.replies.push((self.busy_until, reply.to_string()));
            self.replies.sort();
        }
    }

    fn next(&mut self, deadline: Instant) -> Option<Arrival> {
        let until = self.replies.first().map_or(deadline, |(due, _)| deadline.min(*due));
        sleep(until.saturating_duration_since(Instant::now()));
        let has_come = self.replies.first().is_some_and(|(due, _)| *due <= Instant::now());
        has_come.then(|| Arrival::Line(self.replies.remove(0).1.into_bytes()))
    }

    fn stop(&mut self) {}

    fn close_input(&mut self) {
        self.delays = Box::new(std::iter::empty());
    }

    fn server(&self) -> Option<&ServerProcess> {
        None
    }
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Request,
    Burst(usize),
    Notify(usize),
    Sync,
    SyncHastily,
}

impl Action {
    fn take(self, session: &mut Session) -> SessionResult {
        match self {
            Self::Request => drop(session.request("ping", json!({}))?),
            Self::Burst(count) => (0..count).for_each(|_| _ = session.begin("ping", json!({}))),
            Self::Notify(count) => (0..count)
                .for_each(|_| session.notify("notifications/roots/list_changed", Value::Null)),
            Self::Sync => session.sync()?,
            Self::SyncHastily => sync_hastily(session)?,
        }
        Ok(())
    }

    fn lines(self) -> usize {
        match self {
            Self::Burst(count) | Self::Notify(count) => count,
            _ => 1,
        }
    }
}

fn steps() -> impl Strategy<Value = Vec<Action>> {
    let step = prop_oneof![
        Just(Action::Request),
        (2..7usize).prop_map(Action::Burst),
        (1..7usize).prop_map(Action::Notify),
        Just(Action::Sync),
        Just(Action::SyncHastily),
    ];
    prop::collection::vec(step, 1..5)
}

/// The violations, and how many lines were sent.
fn run(delays: Vec<Option<u32>>, is_sequential: bool, steps: &[Action]) -> (Vec<Violation>, usize) {
    let lines = Arc::<AtomicUsize>::default();
    let server = Delayed {
        delays: Box::new(delays.into_iter().cycle()),
        is_sequential,
        busy_until: Instant::now(),
        replies: Vec::new(),
        lines: Arc::clone(&lines),
    };
    let plan = Plan::new(Target::default(), Config::default(), OBSERVERS);
    let options = Plan { timeout: TIMEOUT, ..plan }.session_options();
    let workspace = Arc::new(Workspace::create().expect("a folder"));
    let judge = options.new_judge(Revision::NEWEST_LEGACY, Arc::default());
    let mut session = Session::over(Transport::Pipe(Box::new(server)), workspace, options, judge);
    if session.open().and_then(|_| session.settle()).is_ok() {
        steps.iter().chain([&Action::Sync]).for_each(|step| _ = step.take(&mut session));
    }
    (session.take_verdicts().violations, lines.load(Ordering::Relaxed))
}

#[test]
fn a_barred_tool_never_reaches_an_open_process() {
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"erase"}}"#;
    for split in [0, call.len() - 6] {
        let lines = Arc::<AtomicUsize>::default();
        let server = Delayed {
            delays: Box::new(std::iter::repeat(None)),
            is_sequential: false,
            busy_until: Instant::now(),
            replies: Vec::new(),
            lines: Arc::clone(&lines),
        };
        let plan = Plan::new(Target::default(), Config::default(), OBSERVERS);
        let plan = Plan { barred: Arc::new(["tool erase".into()].into()), ..plan };
        let (options, workspace) = (plan.session_options(), Workspace::create().expect("a folder"));
        let judge = options.new_judge(Revision::NEWEST_LEGACY, Arc::default());
        let pipe = Transport::Pipe(Box::new(server));
        let mut session = Session::over(pipe, Arc::new(workspace), options, judge);
        // The simulated server takes only whole lines, so the start is shown to the judge alone.
        session.judge.sent(&call.as_bytes()[..split], Instant::now());
        session.send(&call[split..]);
        assert_eq!((lines.load(Ordering::Relaxed), session.is_usable()), (0, false));
        assert!(plan.target.stop_reason().is_some_and(|why| why.contains("`erase`")));
    }
}

proptest! {
    #![proptest_config(Cases {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Cases::default()
    })]

    #[test]
    fn a_slow_distant_or_sequential_server_breaks_no_rule(
        base in prop_oneof![0..200u32, 200..1500u32],
        jitter in prop::collection::vec(0..450u32, 1..8),
        is_sequential: bool,
        steps in steps(),
    ) {
        let delays = jitter.iter().map(|jitter| Some(base + jitter)).collect();
        let (violations, _) = run(delays, is_sequential, &steps);
        let messages: Vec<_> = violations.into_iter().map(|it| it.message).collect();
        prop_assert_eq!(messages, [""; 0]);
    }

    #[test]
    fn whatever_the_delays_each_line_costs_a_bounded_number_of_markers(
        delays in prop::collection::vec(prop::option::weighted(0.85, 0..3000u32), 1..8),
        is_sequential: bool,
        steps in steps(),
    ) {
        let (_, lines) = run(delays, is_sequential, &steps);
        let own = OPENING_LINES + steps.iter().map(|step| step.lines()).sum::<usize>();
        prop_assert!(lines <= own * 8, "{lines} lines for {own}");
    }
}
