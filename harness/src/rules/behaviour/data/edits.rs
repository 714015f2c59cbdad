//! A tool that replaces text finds the text that a read shows.

use super::calls::{Argument, Around, Calls, conclude, is_dry_run, name_at, quoted};
use super::rules::EDIT;
use crate::explore::Part;
use crate::rules::behaviour::purpose::has_word;
use crate::rules::behaviour::trace::Traced;
use crate::rules::prelude::*;
use crate::spec::pointer;
use crate::values::marks::marks_in;
use crate::values::samples::SENTENCE;

/// A regular expression that does not match itself, and is still a valid one.
pub(super) const SIGNS: &str = "a+b (c)";

pub(super) fn judge(calls: &Calls<'_>, around: &Around<'_>, verdicts: &mut Verdicts) {
    let Around { before, call, after } = around;
    // Any other text may be a part of how the reader lays things out.
    let is_content = |it: &str| it == SENTENCE || marks_in(it).next().is_some();
    let is_shown = |it: &str| is_content(it) && before.view.contains(it) && !before.was_sent(it);
    if !call.is_legal || is_dry_run(call) || !pointer::strings(&call.arguments).any(is_shown) {
        return;
    }
    let arguments = calls.arguments(call);
    let mut needles = arguments.iter().filter(|it| it.part == Part::Needle);
    let (Some(needle), None) = (needles.next(), needles.next()) else { return };
    let Some(text) = needle.value.as_str().filter(|it| is_shown(it)) else { return };
    if around.gained().next().is_some() {
        return conclude(verdicts, &EDIT, call, None);
    }
    let count: usize = before.view.strings.iter().map(|it| it.matches(text).count()).sum();
    let takes_a_pattern = || {
        has_word(name_at(&needle.pointer), "pattern regex")
            || calls.speaks_of(call, &["regex", "regular expr", "wildcard", "glob"])
    };
    // Any further argument may confine the search to a part that the sentence is not in.
    let is_unconfined =
        |it: &Argument<'_>| matches!(it.part, Part::Path { .. } | Part::Needle | Part::Text);
    // A tool may refuse text that stands in two places.
    if count > 1
        || text == SENTENCE && !arguments.iter().all(is_unconfined)
        || !after.view.contains(text)
        || text.contains(SIGNS) && takes_a_pattern()
        || !calls.before(call).any(|read| has_replaced(calls, read, around))
    {
        return;
    }
    let message = format!(
        "{} shows {}, and {} does not find it, although it finds other text there",
        quoted(after),
        brief(json!(text)),
        quoted(call),
    );
    conclude(verdicts, &EDIT, call, Some((Severity::Fail, message)));
}

/// The control: this read shows the work of a call that differs from the one in doubt only in its texts.
fn has_replaced<'a>(calls: &Calls<'a>, read: &'a Traced, doubted: &Around<'_>) -> bool {
    let rest = |call: &Traced| {
        let leaves = pointer::leaves(&call.arguments, String::new()).into_iter();
        let is_text = |it: &str| it == SENTENCE || marks_in(it).any(|mark| it.starts_with(mark));
        let blanked = leaves
            .map(|(at, it)| (at, it.as_str().is_none_or(|it| !is_text(it)).then(|| it.clone())));
        blanked.collect::<Vec<_>>()
    };
    let control = Some(read).filter(|it| it.repeats(doubted.after)).and_then(|it| calls.around(it));
    control.is_some_and(|it| {
        it.call.tool == doubted.call.tool
            && rest(it.call) == rest(doubted.call)
            && it.gained().next().is_some()
    })
}
