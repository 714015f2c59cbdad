//! The calls to tools, which the explorer chooses, and what it hears of their replies.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::case::{Call, Chain};
use super::chain;
use super::operation::{Operation, OperationKind};
use crate::explore::{self, Explorer};
use crate::judge::{Catalog, Message};
use crate::probe::{Plan, binding, exploration, user_set_up};
use crate::session::Session;

/// How many calls a tool gets that may reach a paid service.
const LIMITED_CALLS: usize = 3;
/// Once the search is over, the explorer reads one in so many replies of read-only tools. They
/// seldom show anything new, and reading one costs more than sending its call.
const READ_EVERY: usize = 8;
/// How many arguments of a tool are remembered, to tell a call that has been made before.
const REMEMBERED: usize = 256;

pub(super) struct ToolCalls<'a> {
    explorer: Explorer<'a>,
    tools: HashMap<String, Offered>,
    is_searching: bool,
    /// The explorer reads these when it is next asked, which is while the server has work.
    unread: Vec<Unread>,
    /// Whether the varied calls may be ones that delete or close.
    pub may_destroy: bool,
}

struct Unread {
    sent: explore::Call,
    reply: Arc<Message>,
    captures: Vec<(String, String)>,
}

struct Offered {
    operation: Arc<Operation>,
    is_read_only: bool,
    destroys: bool,
    sent: HashSet<u64>,
    /// The last varied call on this process, if the tool only reads.
    last: Option<Call>,
    calls: usize,
    replies: usize,
}

impl<'a> ToolCalls<'a> {
    /// `with_limited` says whether it makes the few calls that a limited tool gets.
    pub(super) fn new(
        plan: &Plan,
        catalog: &'a Catalog,
        operations: &[Arc<Operation>],
        seed: u64,
        with_limited: bool,
    ) -> Self {
        let is_offered = |it: &&Arc<Operation>| with_limited || it.kind != OperationKind::Limited;
        let (mut listed, mut tools) = (Vec::new(), HashMap::new());
        for operation in operations.iter().filter(is_offered) {
            let Some(tool) = operation.tool().and_then(|it| catalog.tools.get(it)) else {
                continue;
            };
            let (operation, is_read_only) = (Arc::clone(operation), tool.is_read_only());
            let (destroys, sent) = (explore::destroys(tool), HashSet::new());
            tools.insert(
                tool.name.clone(),
                Offered {
                    operation,
                    is_read_only,
                    destroys,
                    sent,
                    last: None,
                    calls: 0,
                    replies: 0,
                },
            );
            listed.push(tool);
        }
        Self {
            explorer: exploration::explorer(plan, catalog, &listed, seed),
            tools,
            is_searching: true,
            unread: Vec::new(),
            may_destroy: false,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.tools.len()
    }

    /// The next call of the search for calls that work, until that is over.
    pub(super) fn search(&mut self) -> Option<Call> {
        self.read_replies();
        while self.is_searching {
            let Some(planned) = self.explorer.next() else { break };
            if let Some(call) = self.take(planned, LIMITED_CALLS) {
                return Some(call);
            }
        }
        self.is_searching = false;
        None
    }

    /// A valid call about live things, with values from anywhere in its schema's range.
    pub(super) fn varied(&mut self) -> Option<Call> {
        let planned = self.explorer.next_varied()?;
        let must_wait = !self.may_destroy && self.tools.get(&planned.tool)?.destroys;
        let call = if must_wait { None } else { self.take(planned, 0) }?;
        let tool = self.tools.get_mut(call.operation.label())?;
        tool.last = tool.is_read_only.then(|| call.clone());
        Some(call)
    }

    /// A call to bend again, which costs much less than having a new one chosen.
    pub(super) fn last(&self, tool: &str) -> Option<Call> {
        self.tools.get(tool)?.last.clone()
    }

    pub(super) fn destroys(&self, call: &Call) -> bool {
        call.operation
            .tool()
            .and_then(|name| self.tools.get(name))
            .is_some_and(|tool| tool.destroys)
    }

    /// Whether it was asked about the same call a short while ago.
    pub(super) fn is_repeat(&mut self, call: &Call) -> bool {
        let Some(tool) = call.operation.tool().and_then(|it| self.tools.get_mut(it)) else {
            return false;
        };
        if tool.sent.len() == REMEMBERED {
            tool.sent.clear();
        }
        !tool.sent.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(&call.arguments))
    }

    pub(super) fn suggest(&mut self, call: &Call) {
        if let Some(tool) = call.operation.tool().filter(|_| call.recorded.is_none()) {
            self.explorer.suggest(tool, call.arguments.clone());
        }
    }

    /// Shows the explorer the last reply to a call, which came from a process in `workspace`.
    pub(super) fn hear(&mut self, call: &Call, reply: &Message, workspace: &str) {
        let Some(name) = call.operation.tool() else { return };
        let Some(tool) = self.tools.get_mut(name) else { return };
        tool.replies += 1;
        let is_skipped = tool.is_read_only && !self.is_searching && tool.replies % READ_EVERY > 0;
        if is_skipped || call.borrows_secret() || reply.input_required().is_some() {
            return;
        }
        let planned = call.explored.as_ref().map(|it| &it.chain.planned);
        let sent = match planned.filter(|it| it.arguments == call.arguments) {
            Some(planned) if call.mutation.is_none() => planned.clone(),
            // The refusal of what we have bent says nothing about the explorer's choice.
            _ if reply.tool_refusal().is_some() => return,
            Some(planned) => planned.clone(),
            None if !call.is_valid() => return,
            None => explore::Call::new(name, call.arguments.clone()),
        };
        let reply = Arc::new(binding::portable(reply.clone(), workspace));
        self.unread.push(Unread { sent, reply, captures: call.captures.clone() });
    }

    pub(super) fn read_replies(&mut self) {
        for Unread { sent, reply, captures } in self.unread.drain(..) {
            self.explorer.observe_captures(sent, Some(reply), &captures);
        }
    }

    /// The calls go to a new process from now on, which has had only the user's set-up.
    pub(super) fn move_to(&mut self, session: &Session) {
        self.read_replies();
        self.explorer.restart();
        self.tools.values_mut().for_each(|tool| tool.last = None);
        user_set_up::teach(&mut self.explorer, user_set_up::exchanges(session));
    }

    /// The tools that the search had not come to yet.
    pub(super) fn unsent(&self) -> BTreeSet<String> {
        let waiting = self.tools.iter().filter(|(name, tool)| {
            self.is_searching && tool.calls == 0 && self.explorer.tally(name).spared.is_none()
        });
        waiting.map(|(name, _)| name.clone()).collect()
    }

    /// `None` if its tool is limited and has had `limit` calls.
    fn take(&mut self, planned: explore::Call, limit: usize) -> Option<Call> {
        let tool = self.tools.get_mut(&planned.tool)?;
        if tool.operation.kind == OperationKind::Limited && tool.calls >= limit {
            return None;
        }
        tool.calls += 1;
        let sequence = self.explorer.sequence(&planned);
        let operation = |step: &explore::Step| {
            let operation = &self.tools.get(&step.call.tool)?.operation;
            let is_repeatable = |reply| {
                operation.kind != OperationKind::Limited && user_set_up::index_of(reply).is_none()
            };
            step.reply.as_deref().is_none_or(is_repeatable).then(|| Arc::clone(operation))
        };
        let operations: Vec<_> = sequence.steps.iter().map(operation).collect();
        let last = operations.len().checked_sub(1)?;
        chain::call_of(&Arc::new(Chain { sequence, operations, planned }), last)
    }
}
