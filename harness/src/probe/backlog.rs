//! Works through what a server lists, however long that is, in bounded time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{FirstCall, Prober};
use crate::text::brief;

/// A backlog may take this many times the wait for one reply.
const TIMEOUTS: u32 = 2;
/// So many items are tried however slow the server is.
const AT_LEAST: usize = 12;
const NAMES_SHOWN: usize = 3;

/// Yields its items until its time is up. [`Self::finish`] says what was left.
pub(crate) struct Backlog<T> {
    /// What the items are, in the plural.
    what: &'static str,
    /// Each with its name.
    left: VecDeque<(String, T)>,
    total: usize,
    at_least: usize,
    began: Instant,
    budget: Duration,
}

impl<T> Backlog<T> {
    pub(crate) fn new(
        prober: &Prober<'_>,
        what: &'static str,
        items: impl IntoIterator<Item = (String, T)>,
    ) -> Self {
        let mut items: Vec<_> = items.into_iter().enumerate().collect();
        if items.len() > AT_LEAST {
            // Entries of one kind tend to stand together, so any start of this order spans the list.
            items.sort_by_key(|(position, _)| position.reverse_bits());
        }
        Self {
            what,
            total: items.len(),
            at_least: AT_LEAST,
            left: items.into_iter().map(|(_, item)| item).collect(),
            began: Instant::now(),
            budget: prober.plan.timeout.saturating_mul(TIMEOUTS),
        }
    }

    /// For items that may each take a whole timeout.
    pub(crate) fn at_least(self, at_least: usize) -> Self {
        Self { at_least, ..self }
    }

    pub(crate) fn run(
        mut self,
        prober: &mut Prober<'_>,
        mut attempt: impl FnMut(&mut Prober<'_>, T),
    ) {
        while !prober.should_stop()
            && let Some(item) = self.next()
        {
            let queued = prober.queued;
            attempt(prober, item);
            self.budget = self.budget.saturating_add(prober.queued - queued);
        }
        self.finish(prober);
    }

    pub(crate) fn is_over(&self) -> bool {
        let tried = self.total - self.left.len();
        self.left.is_empty() || tried >= self.at_least && self.began.elapsed() >= self.budget
    }

    pub(crate) fn finish(self, prober: &mut Prober<'_>) {
        let why = match self.is_over() {
            true => "time ran out, and a longer --timeout gives more",
            false => "the server failed on earlier ones, or the run ended",
        };
        if !self.left.is_empty() {
            let names: Vec<_> = self.left.iter().map(|(name, _)| name.as_str()).collect();
            let (count, names) = (names.len(), some_of(&names));
            let Self { what, total, .. } = self;
            let revision = prober.revision;
            prober.note(format!(
                "in {revision}, {count} of {total} {what} were left, since {why}: {names}"
            ));
        }
    }
}

impl Backlog<Value> {
    /// The params of requests, each known by the tool, prompt or resource that it names.
    pub(crate) fn of_params(
        prober: &Prober<'_>,
        what: &'static str,
        params: impl IntoIterator<Item = Value>,
    ) -> Self {
        let named = |params: Value| {
            let name = params["name"].as_str().or(params["uri"].as_str()).unwrap_or_default();
            (name.to_owned(), params)
        };
        Self::new(prober, what, params.into_iter().map(named))
    }
}

impl<'a> Backlog<&'a FirstCall> {
    pub(crate) fn of_calls(
        prober: &Prober<'_>,
        what: &'static str,
        calls: impl IntoIterator<Item = &'a FirstCall>,
    ) -> Self {
        Self::new(prober, what, calls.into_iter().map(|call| (call.tool.clone(), call)))
    }
}

impl<T> Iterator for Backlog<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        if self.is_over() { None } else { self.left.pop_front().map(|(_, item)| item) }
    }
}

/// The first few names, and a count of the rest.
pub(crate) fn some_of(names: &[&str]) -> String {
    let shown: Vec<_> =
        names.iter().take(NAMES_SHOWN).map(|it| format!("`{}`", brief(it))).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}
