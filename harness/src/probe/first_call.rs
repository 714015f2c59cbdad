//! What the exploration showed: the best call that was found for each tool.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Permission;
use super::sequence::SetUps;
pub(crate) use crate::explore::Outcome as CallOutcome;
use crate::explore::{Feed, Sequence, steers};
use crate::judge::Tool;
use crate::values::generate::is_path_input;

const SWIFT: Duration = Duration::from_millis(100);
const QUICK: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Exploration {
    /// In the order in which they were made.
    pub calls: Vec<FirstCall>,
    pub feeds: Vec<Feed>,
    /// The tools that were held back, each with the argument for which the run created nothing.
    pub spared: BTreeMap<String, String>,
    /// What the calls took, without the sleep of slow ones. It shows how much there is to test.
    pub(super) work: Duration,
    pub(super) set_ups: Arc<SetUps>,
}

#[derive(Clone, Debug)]
pub(crate) struct FirstCall {
    pub tool: String,
    pub permission: Permission,
    /// The best that were found: ones that worked, if any did.
    pub arguments: Value,
    /// The call, after those that it depends on.
    pub sequence: Sequence,
    /// Calling an unfinished one again would cost a timeout or a process.
    pub ending: CallOutcome,
    /// Whether the server put a question to the client.
    pub asked: bool,
    /// The methods of its questions.
    pub questions: Vec<String>,
    /// What it said, if it refused.
    pub refusal: Option<String>,
    /// Whether it asks for progress and log messages.
    pub(super) asks_for_news: bool,
    /// Whether what its tool changes may be real.
    pub(super) spares_data: bool,
    /// Whether its refusal was error -32603.
    pub has_failed_internally: bool,
    pub progressed: bool,
    pub logged: bool,
    pub elapsed: Duration,
}

impl FirstCall {
    /// Before it is sent.
    pub(super) fn new(sequence: Sequence, permission: Permission, asks_for_news: bool) -> Self {
        let last = sequence.steps.last().map(|step| step.call.clone()).unwrap_or_default();
        Self {
            tool: last.tool,
            permission,
            arguments: last.arguments,
            sequence,
            ending: CallOutcome::Unfinished,
            asked: false,
            questions: Vec::new(),
            refusal: None,
            asks_for_news,
            spares_data: true,
            has_failed_internally: false,
            progressed: false,
            logged: false,
            elapsed: Duration::ZERO,
        }
    }

    /// Whether it got further into the tool than an `earlier` call.
    pub(super) fn is_better_than(&self, earlier: &Self) -> bool {
        let depth = |call: &Self| match call.ending {
            CallOutcome::Worked => 3,
            CallOutcome::Refused if call.asked => 2,
            CallOutcome::Unfinished => 1,
            CallOutcome::Refused => 0,
        };
        let count = |call: &Self| call.arguments.as_object().map_or(0, |it| it.len());
        // Some tools take a made-up id without complaint, and do nothing.
        let is_better_aimed = self.sequence.steps.len() > 1
            && earlier.sequence.steps.len() == 1
            && (count(self) <= count(earlier) || self.ending != CallOutcome::Worked);
        depth(self) > depth(earlier) || depth(self) == depth(earlier) && is_better_aimed
    }

    /// Whether this argument says which existing thing the call is about.
    fn is_aim(&self, tool: &Tool, name: &str) -> bool {
        let mut links = self.sequence.steps.last().into_iter().flat_map(|step| &step.call.links);
        crate::explore::aims(tool, name)
            || links.any(|link| link.pointer.split('/').nth(1) == Some(name))
    }

    /// The names of its arguments that say so. The path rules keep a path inside our own tree.
    pub(super) fn aims(&self, tool: &Tool) -> Vec<String> {
        let schemas = &tool.definition["inputSchema"]["properties"];
        let names = [schemas, &self.arguments].into_iter().filter_map(Value::as_object);
        let names = BTreeSet::from_iter(names.flat_map(|members| members.keys()));
        let aims = names
            .into_iter()
            .filter(|it| self.is_aim(tool, it) && !is_path_input(it, &schemas[*it]));
        aims.cloned().collect()
    }

    /// Other `arguments` for the tool, but about the same things as this call. A generated id would
    /// seldom get past the lookup, and might be that of real data.
    pub(crate) fn aim(&self, tool: &Tool, mut arguments: Value) -> Value {
        if let (Some(members), Some(own)) = (arguments.as_object_mut(), self.arguments.as_object())
        {
            let is_kept = |name: &str, value: &Value| {
                self.is_aim(tool, name) || self.spares_data && steers(tool, name, value)
            };
            members.retain(|name, value| !is_kept(name, value));
            let aims = own.iter().filter(|(name, value)| is_kept(name, value));
            members.extend(aims.map(|(name, value)| (name.clone(), value.clone())));
        }
        arguments
    }

    /// Whether these arguments leave real data alone as this call does.
    pub(crate) fn is_as_safe(&self, tool: &Tool, arguments: &Value) -> bool {
        !self.spares_data || crate::explore::is_as_safe(tool, &self.arguments, arguments)
    }

    pub(crate) fn params(&self) -> Value {
        json!({"name": self.tool, "arguments": self.arguments})
    }

    /// Whether its tool is fast enough for calls that are made on the off chance.
    pub(crate) fn is_swift(&self) -> bool {
        self.elapsed < SWIFT
    }

    /// Whether repeating it costs next to nothing.
    pub(crate) fn is_quick(&self) -> bool {
        self.is_repeatable() && !self.asked && !self.progressed && self.elapsed < QUICK
    }

    /// Whether probes may repeat it as often as they like.
    pub(crate) fn is_repeatable(&self) -> bool {
        self.permission == Permission::Unlimited && self.ending != CallOutcome::Unfinished
    }
}
