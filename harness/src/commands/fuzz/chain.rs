//! What a call of the explorer's depends on. The process that it was made for has had those calls,
//! so it goes there alone. On any other they are sent before it.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::case::{Call, Case, CaseStep, Chain, Explored};
use crate::explore;
use crate::spec::pointer;

/// The steps of `cases`, each after those that it depends on, which are sent only once.
pub(super) fn unfolded<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Vec<CaseStep> {
    let (mut steps, mut known) = (Vec::new(), HashSet::new());
    for step in cases.into_iter().flatten() {
        if let Some(Explored { chain, index }) = step.explored() {
            let earlier = (0..*index).filter(|index| known.insert(chain.key(*index)));
            steps.extend(earlier.filter_map(|index| call_of(chain, index)).map(CaseStep::Call));
        }
        known.insert(step.key());
        steps.push(step.clone());
    }
    steps
}

/// `None` for a step that may not be sent again.
pub(super) fn call_of(chain: &Arc<Chain>, index: usize) -> Option<Call> {
    let arguments = chain.sequence.steps.get(index)?.call.arguments.clone();
    let explored = Some(Explored { chain: Arc::clone(chain), index });
    Some(Call { explored, ..Call::new(chain.operations.get(index)?.as_ref()?, arguments) })
}

/// Whether `part` has each step of `whole` that its calls take values from. Without it they would
/// send the ids of a process that is gone.
pub(super) fn keeps_its_sources(part: &[CaseStep], whole: &[CaseStep]) -> bool {
    let keys = |steps: &[CaseStep]| steps.iter().filter_map(CaseStep::key).collect::<HashSet<_>>();
    let (kept, all) = (keys(part), keys(whole));
    let mut sources = part.iter().filter_map(CaseStep::explored).flat_map(|explored| {
        explored.call().links.iter().filter_map(|link| explored.chain.key(link.from))
    });
    sources.all(|key| kept.contains(&key) || !all.contains(&key))
}

impl Chain {
    /// Tells a step that leads up to the call from all others, in whichever chain it stands.
    pub(super) fn key(&self, index: usize) -> Option<usize> {
        Some(Arc::as_ptr(self.sequence.steps.get(index)?.reply.as_ref()?).addr())
    }
}

impl Explored {
    /// As the explorer made it.
    pub(super) fn call(&self) -> &explore::Call {
        &self.chain.sequence.steps[self.index].call
    }
}

impl CaseStep {
    pub(super) fn explored(&self) -> Option<&Explored> {
        self.call()?.explored.as_ref()
    }

    /// Only a step that leads up to another has one.
    pub(super) fn key(&self) -> Option<usize> {
        self.explored().and_then(|it| it.chain.key(it.index))
    }

    /// Whether it is about something that earlier calls have made.
    pub(super) fn depends(&self) -> bool {
        self.call().is_some_and(|call| !call.ties().is_empty())
    }
}

impl Call {
    /// The pointers of the arguments that tie it to other steps: ids from their replies, and names
    /// that they were sent too.
    pub(super) fn ties(&self) -> Vec<String> {
        let Some(explored) = &self.explored else { return Vec::new() };
        let (own, steps) = (explored.call(), explored.chain.sequence.steps.iter().enumerate());
        let others = steps.filter(|(index, _)| *index != explored.index);
        let sent: Vec<_> =
            others.flat_map(|(_, it)| pointer::strings(&it.call.arguments)).collect();
        let mut ties: Vec<_> = own.links.iter().map(|link| link.pointer.clone()).collect();
        if !sent.is_empty() {
            let is_shared = |it: &str| !it.is_empty() && sent.contains(&it);
            let leaves = pointer::leaves(&own.arguments, String::new()).into_iter();
            ties.extend(leaves.filter(|it| it.1.as_str().is_some_and(is_shared)).map(|it| it.0));
        }
        ties.retain(|at| self.arguments.pointer(at) == own.arguments.pointer(at));
        ties
    }

    /// Whether `arguments` are about the same things, as far as real data could be at stake.
    pub(super) fn keeps_aim(&self, arguments: &Value) -> bool {
        let Some(aims) = &self.operation.aims else { return true };
        let is_kept = |at: &String| arguments.pointer(at) == self.arguments.pointer(at);
        let is_as_safe = |tool| explore::is_as_safe(tool, &self.arguments, arguments);
        aims.iter().all(is_kept)
            && self.ties().iter().all(is_kept)
            && self.operation.guarded.as_ref().is_none_or(is_as_safe)
    }

    /// The plainest arguments about the same things: the required ones, and all of them.
    pub(super) fn plainest(&self) -> [Value; 2] {
        let mut both = [self.operation.minimal.clone(), self.operation.full.clone()];
        for at in self.ties().iter().chain(self.operation.aims.iter().flatten()) {
            for plain in &mut both {
                if let Some((own, place)) = self.arguments.pointer(at).zip(plain.pointer_mut(at)) {
                    place.clone_from(own);
                }
            }
        }
        both
    }

    /// The same call about nothing that earlier calls have made, unless it could then hit real data.
    pub(super) fn untied(&self) -> Option<Self> {
        let mut arguments = self.arguments.clone();
        for at in self.ties() {
            *arguments.pointer_mut(&at)? = self.operation.full.pointer(&at)?.clone();
        }
        let untied = Self { arguments, explored: None, ..self.clone() };
        (self.keeps_aim(&untied.arguments) && untied.is_valid() == self.is_valid())
            .then_some(untied)
    }
}
