//! The calls that have yet to be compared. One that sends the two servers different ways, or stops
//! one of them, is taken out of its cases, so that the calls behind it get their turn.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::judge::{Input, Message};
use crate::probe::{Case, exchanges, keeps_its_sources};
use crate::session::Entry;

/// Each death or stall costs new processes, and perhaps a timeout.
const MOST_STOPS: usize = 8;
/// How often a call is played again for having differed behind another.
const MOST_DELAYS: usize = 3;

/// A request with the reply that it first drew. Cases that share a set-up share its replies.
pub(super) type Call = (Arc<Input>, Arc<Message>);

/// Why a call was not compared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    Stopped,
    Dependent,
    Unstable,
}

pub(super) struct Agenda {
    cases: Vec<Arc<Case>>,
    /// The calls that are still worth a play, with how often each has been put off.
    due: HashMap<usize, (Arc<Input>, usize)>,
    abandoned: Vec<(Arc<Input>, Gap)>,
    left_out: HashSet<usize>,
    /// The calls at which a server has stopped, and the tools that wait for the others since.
    stops: Vec<usize>,
    waiting: HashSet<String>,
}

impl Gap {
    pub(super) fn why(self) -> &'static str {
        match self {
            Self::Stopped => "a server stopped answering",
            Self::Dependent => "they build on a call that came out otherwise",
            Self::Unstable => "nothing in their replies is stable",
        }
    }
}

impl Agenda {
    /// A call that `is_gone` from the new server is no gap, since the listings tell of it.
    pub(super) fn new(cases: Vec<Case>, is_gone: impl Fn(&Input) -> bool) -> Self {
        let (gone, calls): (Vec<_>, Vec<_>) =
            cases.iter().flat_map(|case| &case.calls).partition(|call| is_gone(&call.0));
        Self {
            due: calls.into_iter().map(|call| (key(call), (Arc::clone(&call.0), 0))).collect(),
            abandoned: Vec::new(),
            left_out: gone.into_iter().map(key).collect(),
            stops: Vec::new(),
            waiting: HashSet::new(),
            cases: cases.into_iter().map(Arc::new).collect(),
        }
    }

    /// The cases for one process of each server. With none, the comparison is over.
    pub(super) fn next_script(&mut self) -> Option<Vec<Arc<Case>>> {
        if self.has_given_up() {
            return None;
        }
        let is_wanted = |case: &Arc<Case>| case.calls.iter().any(|call| self.is_due(call));
        let cases = self.cases.iter().filter(|case| is_wanted(case)).map(|case| self.cut(case));
        let may_go = |case: &Arc<Case>| !case.calls.iter().any(|call| self.waits(call));
        let mut script: Vec<_> = cases.filter(is_wanted).filter(may_go).collect();
        if let Some(first) = script.first().cloned() {
            script.retain(|case| case.is_beside(&first));
            return Some(script);
        } else if self.waiting.is_empty() {
            return None;
        }
        // The stops that are left are for tools that have had none.
        if self.stops.len() > MOST_STOPS / 2 {
            let calls = self.cases.iter().flat_map(|case| &case.calls);
            let hopeless: Vec<_> = calls.filter(|call| self.waits(call)).cloned().collect();
            for call in &hopeless {
                self.abandon(call, Gap::Stopped);
                self.leave_out(call);
            }
        }
        self.waiting.clear();
        self.next_script()
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.stops.len() >= MOST_STOPS
    }

    pub(super) fn is_due(&self, call: &Call) -> bool {
        self.due.contains_key(&key(call))
    }

    pub(super) fn is_whole(&self, case: &Arc<Case>) -> bool {
        self.cases.iter().any(|it| Arc::ptr_eq(it, case))
    }

    pub(super) fn compared(&mut self, call: &Call) {
        self.due.remove(&key(call));
    }

    /// It stays uncompared, unless it has been dealt with.
    pub(super) fn abandon(&mut self, call: &Call, gap: Gap) {
        self.abandoned.extend(self.due.remove(&key(call)).map(|(input, _)| (input, gap)));
    }

    /// It is played again once the call that it followed has been left out.
    pub(super) fn put_off(&mut self, call: &Call) {
        match self.due.get_mut(&key(call)) {
            Some((_, delays)) if *delays < MOST_DELAYS => *delays += 1,
            _ => self.abandon(call, Gap::Dependent),
        }
    }

    pub(super) fn leave_out(&mut self, call: &Call) {
        self.left_out.insert(key(call));
    }

    /// The first stop at a call may be that of a busy machine, so it gets a second chance.
    pub(super) fn stopped_at(&mut self, call: &Call) {
        if self.stops.contains(&key(call)) {
            self.abandon(call, Gap::Stopped);
            self.leave_out(call);
        }
        self.stops.push(key(call));
        self.waiting.insert(call.0.outline());
    }

    pub(super) fn into_gaps(self) -> Vec<(Arc<Input>, Gap)> {
        let rest = if self.has_given_up() { Gap::Stopped } else { Gap::Dependent };
        let due = self.due.into_values().map(|(input, _)| (input, rest));
        self.abandoned.into_iter().chain(due).collect()
    }

    fn waits(&self, call: &Call) -> bool {
        !self.waiting.is_empty() && self.waiting.contains(&call.0.outline())
    }

    /// Without the calls that are left out, and those that use a value of theirs.
    fn cut(&self, case: &Arc<Case>) -> Arc<Case> {
        let unwanted: Vec<_> =
            case.calls.iter().filter(|call| self.left_out.contains(&key(call))).collect();
        if unwanted.is_empty() {
            return Arc::clone(case);
        }
        let mut entries = Vec::new();
        for exchange in exchanges(&case.entries) {
            let end = entries.len();
            entries.extend_from_slice(exchange);
            if unwanted.iter().any(|call| holds(exchange, call))
                || !keeps_its_sources(&entries, &case.entries)
            {
                entries.truncate(end);
            }
        }
        let calls = case.calls.iter().filter(|call| holds(&entries, call)).cloned().collect();
        Arc::new(Case { entries, calls, ..Case::clone(case) })
    }
}

fn key(call: &Call) -> usize {
    Arc::as_ptr(&call.1).addr()
}

fn holds(entries: &[Entry], call: &Call) -> bool {
    entries.iter().filter_map(Entry::message).any(|it| Arc::ptr_eq(it, &call.1))
}
