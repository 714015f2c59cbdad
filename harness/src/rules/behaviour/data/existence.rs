//! What was created can be read, and what was deleted is gone.

use super::calls::{
    Argument, Around, Calls, conclude, is_dry_run, names, quoted, shown, tells_of_the_past,
};
use super::rules::{CREATED, DELETED};
use crate::explore::{Part, Role};
use crate::rules::behaviour::purpose::has_word;
use crate::rules::behaviour::trace::Traced;
use crate::rules::prelude::*;
use crate::text::text_of;
use crate::values::marks::marks_in;

const NOT_FOUND: &[&str] = &["not found", "no such", "not exist", "n't exist", "unknown", "enoent"];
pub(super) const DELETING: &str = "delete remove destroy erase forget drop purge rm del unlink";
/// With one of these, a reply that is no refusal may still say that nothing was done.
const NOT_DONE: &str = "would will confirm confirmation pending scheduled queued nothing no not \
    false preview dry sure";
const SOFT: &[&str] = &["soft", "trash", "archiv", "restor", "recycl", "mark", "undo", "tombstone"];

pub(super) fn judge_creation(calls: &Calls<'_>, verdicts: &mut Verdicts) {
    let read = calls.last();
    let Some(creator) = creator_for(calls, read) else { return };
    if shown(read).any(|mark| creator.was_sent(mark)) {
        return conclude(verdicts, &CREATED, creator, None);
    }
    let Some(said) = &read.refusal else { return };
    if !NOT_FOUND.iter().any(|sign| said.to_lowercase().contains(sign)) {
        return;
    }
    let is_control = |earlier: &Traced| {
        let made = creator_for(calls, earlier).filter(|it| it.tool == creator.tool);
        made.is_some_and(|it| shown(earlier).any(|mark| it.was_sent(mark)))
    };
    let severity = match calls.before(creator).filter(|it| it.tool == read.tool).any(is_control) {
        true => Severity::Fail,
        // That the two are about the same thing then rests on their names.
        false if calls.noun(read) == calls.noun(creator) && !calls.noun(read).is_empty() => {
            Severity::Warn
        }
        false => return,
    };
    let (reader, maker) = (quoted(read), quoted(creator));
    let message = format!("{reader} does not find what {maker} has just created: {}", brief(said));
    conclude(verdicts, &CREATED, creator, Some((severity, message)));
}

/// The creator just before `read`, if that asks for nothing but what this call made.
fn creator_for<'a>(calls: &Calls<'a>, read: &Traced) -> Option<&'a Traced> {
    let creator = calls.writer_before(read).filter(|it| calls.role(it) == Role::Create)?;
    if !creator.has_worked || !creator.is_legal || !says_done(calls, creator) {
        return None;
    }
    let (asked, given) = (calls.arguments(read), calls.arguments(creator));
    let is_chosen = |it: &Argument<'_>| {
        let is_name = |own: &Argument<'_>| match &own.part {
            Part::Name(_) => own.value == it.value,
            Part::Path { .. } => own.value == it.value && has_word(&creator.tool, "create new"),
            _ => false,
        };
        // A reply that spells the name otherwise has told us which to use.
        let is_respelt =
            |mark| creator.view.contains(mark) && !creator.view.contains(&text_of(it.value));
        given.iter().any(is_name) && it.marks().next().is_some() && !it.marks().any(is_respelt)
    };
    let is_returned = |it: &Argument<'_>| {
        let is_its_kind =
            it.kind().and_then(|kind| kind.split(' ').next()) == Some(calls.noun(creator));
        is_its_kind
            && !names(creator, it.value)
            && own_id(calls, creator) == Some(&text_of(it.value))
    };
    let is_product = |it: &Argument<'_>| it.kind().is_some() && (is_chosen(it) || is_returned(it));
    let is_whole =
        asked.iter().all(|it| is_product(it) || it.kind().is_some() && names(creator, it.value));
    (is_whole && asked.iter().any(is_product)).then_some(creator)
}

/// The one id in the reply that is not called that of something else.
fn own_id<'a>(calls: &Calls<'_>, creator: &'a Traced) -> Option<&'a str> {
    let noun = calls.noun(creator);
    let is_own = |place: &str| {
        let words = crate::explore::words_of(place);
        words.last().is_some_and(|it| it == "id")
            && words.iter().all(|it| [noun, "id", "result", "data"].contains(&it.as_str()))
    };
    let facts = &creator.view.facts;
    let mut ids: Vec<_> = facts.iter().filter(|it| is_own(&it.place)).map(|it| &*it.text).collect();
    if let ([], [only]) = (&ids[..], &facts[..]) {
        // As in "Created note 7".
        let is_id =
            |it: &&str| it.contains(|it: char| it.is_ascii_digit()) && !creator.was_sent(it);
        ids = words(&only.text).filter(is_id).collect();
    }
    ids.dedup();
    ids.pop().filter(|_| ids.is_empty())
}

pub(super) fn judge_deletion(calls: &Calls<'_>, around: &Around<'_>, verdicts: &mut Verdicts) {
    let Around { before, call, after } = around;
    if calls.role(call) != Role::Destroy
        || !has_word(&call.tool, DELETING)
        || !call.has_worked
        || !says_done(calls, call)
        || tells_of_the_past(after)
    {
        return;
    }
    let (arguments, noun) = (calls.arguments(call), calls.noun(call));
    let is_object =
        |it: &&Argument<'_>| it.kind().and_then(|it| it.split(' ').next()) == Some(noun);
    // With any other argument it may delete only a part.
    let is_whole = arguments.iter().all(|it| it.kind().is_some());
    let Some(object) = arguments.iter().find(is_object).filter(|_| is_whole) else { return };
    let id = text_of(object.value);
    let has_made = |it: &&Traced| {
        let is_told = calls.noun(it) == noun && own_id(calls, it) == Some(&id);
        let is_chosen = marks_in(&id).next().is_some() && names(it, object.value);
        it.has_worked
            && !calls.reads(it)
            && (is_told && calls.role(it) == Role::Create || is_chosen)
    };
    let Some(creator) = calls.before(call).find(has_made) else { return };
    // Not the marks of what it belongs to.
    let is_its_own = |mark: &&str| {
        let first = calls.before(call).filter(|it| it.was_sent(mark)).last();
        first.is_some_and(|it| {
            it.serial == creator.serial
                || it.serial > creator.serial
                    && calls.role(it) == Role::Change
                    && names(it, object.value)
        })
    };
    let mut own = shown(before).filter(is_its_own).peekable();
    if own.peek().is_none() {
        return;
    }
    if own.any(|mark| !after.view.contains(mark)) {
        return conclude(verdicts, &DELETED, call, None);
    }
    // Any difference may be the flag of a soft delete.
    let times =
        |read: &Traced| read.view.facts.iter().filter(|it| it.text.contains("<time>")).count();
    if !before.view.change_to(&after.view).is_empty() || times(before) != times(after) {
        return;
    }
    // A soft delete may hide a thing from the lists, and still give it to one who has its id.
    if calls.speaks_of(call, SOFT) || names(after, object.value) {
        return;
    }
    let is_sure = calls.noun(after) == noun;
    let message =
        format!("{} still shows what {} has just deleted, unchanged", quoted(after), quoted(call));
    let severity = if is_sure { Severity::Fail } else { Severity::Warn };
    conclude(verdicts, &DELETED, call, Some((severity, message)));
}

/// Whether nothing in the call or its reply suggests that the work was left undone.
fn says_done(calls: &Calls<'_>, call: &Traced) -> bool {
    let flags =
        calls.definition(call)["inputSchema"]["properties"].as_object().into_iter().flatten();
    let mut unconfirmed = flags.filter(|(name, _)| call.arguments[name.as_str()] != true);
    let is_doubtful = |it: &crate::values::view::Fact| {
        let is_outcome = has_word(&it.place, "success ok deleted removed created count result");
        match &*it.text {
            "0" | "false" => is_outcome || it.place.is_empty(),
            // A new record may well be pending.
            _ if !it.is_line && calls.role(call) == Role::Create => false,
            text => has_word(text, NOT_DONE) || words(text).any(|word| word == "0"),
        }
    };
    !is_dry_run(call)
        && !unconfirmed.any(|(name, _)| has_word(name, "confirm confirmed"))
        && !call.view.facts.iter().any(is_doubtful)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '-' && it != '_')
}
