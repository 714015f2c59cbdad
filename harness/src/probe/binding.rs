//! Puts the values that one process gave into calls that were made for another.

use std::sync::Arc;

use serde_json::Value;

use crate::explore::{Call, Link, Sequence};
use crate::judge::Message;
use crate::session::{Source, Uses};
use crate::spec::pointer;
use crate::text::json_escaped;
use crate::text::placeholder::{generalize, outside_of};

const ARGUMENTS: &str = "/params/arguments";

/// What a step of a sequence drew from this process.
#[derive(Clone)]
pub(crate) struct Answer {
    /// As the log has it.
    pub logged: Arc<Message>,
    /// With placeholders for the folders.
    pub reply: Arc<Message>,
}

/// The step that follows those with these `answers`, and where its values came from.
pub(crate) fn bind(sequence: &Sequence, answers: &[Option<Answer>]) -> (Call, Uses) {
    // A refusal holds no id, however much its words may look like one.
    let usable = |it: &Answer| it.reply.tool_refusal().is_none().then(|| Arc::clone(&it.reply));
    let replies: Vec<_> = answers.iter().map(|it| it.as_ref().and_then(usable)).collect();
    let call = sequence.rebound(answers.len(), &replies).unwrap_or_default();
    let use_of = |link: &Link| {
        let (answer, from) = (answers.get(link.from)?.as_ref()?, link.source.clone());
        Some((Source::new(&answer.logged, from), format!("{ARGUMENTS}{}", link.pointer)))
    };
    let uses = call.links.iter().filter_map(use_of).collect();
    (call, uses)
}

/// Gives `arguments` the linked values of `bound`, wherever they still have those of `explored`.
pub(crate) fn carry_over(explored: &Call, bound: &Call, uses: Uses, arguments: &mut Value) -> Uses {
    for Link { pointer, .. } in &bound.links {
        if arguments.pointer(pointer) == explored.arguments.pointer(pointer) {
            pointer::set(arguments, pointer, bound.arguments.pointer(pointer).cloned());
        }
    }
    // A value that the caller has changed is its own, even if it holds the id.
    let is_kept = |at: &str| {
        let at = at.trim_start_matches(ARGUMENTS);
        arguments.pointer(at) == bound.arguments.pointer(at)
    };
    uses.into_iter().filter(|(_, at)| is_kept(at)).collect()
}

/// The reply as any process might have sent it.
pub(crate) fn portable(reply: Message, workspace: &str) -> Message {
    let escaped = json_escaped(workspace);
    let outside = outside_of(workspace).filter(|_| escaped == workspace);
    if outside.is_some_and(|it| !pointer::strings(&reply.value).any(|text| text.contains(it))) {
        return reply;
    }
    let general = generalize(&reply.value.to_string(), &escaped);
    Message { value: serde_json::from_str(&general).unwrap_or(reply.value), ..reply }
}
