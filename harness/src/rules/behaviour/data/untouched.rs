//! A refused call and a dry run change nothing, and a change leaves alone what it does not name.

use super::calls::{
    Argument, Around, Calls, conclude, is_dry_run, name_at, names, quoted, shown, tells_of_the_past,
};
use super::rules::{COLLATERAL, DRY_RUN, REFUSED};
use crate::explore::{Part, Role};
use crate::rules::behaviour::purpose::has_word;
use crate::rules::behaviour::trace::Traced;
use crate::rules::prelude::*;
use crate::text::text_of;

/// The verbs of tools that change a part of something. Others may well replace all of it.
pub(super) const PATCHING: &str =
    "update edit patch modify change rename mark complete assign toggle";
const REPLACING: &[&str] = &["replac", "overwrit", "cleared", "reset", "upsert"];
/// A refusal with one of these owns up to what was done, or comes from the SDK after the work.
const OWNING_UP: &[&str] = &["partial", "applied", "succeeded", "output", "structured content"];

type Fault = Option<(Severity, String)>;

pub(super) fn judge(calls: &Calls<'_>, around: &Around<'_>, verdicts: &mut Verdicts) {
    let Around { before, call, after } = around;
    let is_telling = shown(before).chain(around.gained()).next().is_some();
    let is_in_vain = call.refusal.is_some() || is_dry_run(call);
    if !is_telling
        || tells_of_the_past(after)
        || is_in_vain && call.brings_sample(calls.before(call), after)
    {
        return;
    }
    let change = || {
        let gained = around.gained().next().map(|_| "shows text that it was sent");
        // A reader that fails may have reasons of its own, such as a rate limit.
        let is_clear = after.has_worked || calls.role(call) == Role::Destroy;
        gained.or(around.lost().next().filter(|_| is_clear).map(|_| "has lost text that it showed"))
    };
    let (tool, reader) = (quoted(call), quoted(after));
    if let Some(said) = &call.refusal {
        if !OWNING_UP.iter().any(|sign| said.to_lowercase().contains(sign)) {
            // That it refused may be only our reading of its words.
            let severity = if call.is_error { Severity::Fail } else { Severity::Warn };
            let told =
                |how| format!("{tool} refused a call, but {reader} then {how}: {}", brief(said));
            conclude(verdicts, &REFUSED, call, change().map(|how| (severity, told(how))));
        }
    } else if call.has_worked && is_dry_run(call) {
        let told = |how| (Severity::Fail, format!("after a dry run of {tool}, {reader} {how}"));
        conclude(verdicts, &DRY_RUN, call, change().map(told));
    } else if call.has_worked && call.is_legal {
        let (asked, given) = (calls.arguments(after), calls.arguments(call));
        let verdict = other_thing(calls, around, &asked, &given)
            .or_else(|| other_fields(calls, around, &asked, &given));
        verdict.into_iter().for_each(|fault| conclude(verdicts, &COLLATERAL, call, fault));
    }
}

/// `None` unless the read is about one thing and the call about another of its kind.
fn other_thing(
    calls: &Calls<'_>,
    around: &Around<'_>,
    asked: &[Argument<'_>],
    given: &[Argument<'_>],
) -> Option<Fault> {
    let Around { call, after, .. } = around;
    let own = asked.iter().find(|it| it.kind().is_some() && !names(call, it.value))?;
    let is_lost = around.lost().next().is_some();
    let (tool, reader) = (quoted(call), quoted(after));
    let is_elsewhere = |it: &Argument<'_>| {
        // A folder holds its files.
        let holds = matches!(it.part, Part::Path { .. })
            && text_of(own.value).starts_with(&text_of(it.value));
        it.kind() == own.kind() && !holds
    };
    // A thing that shows another, as a parent or a folder does, rightly changes with it.
    let shows_it = |it: &Argument<'_>| around.before.view.contains(&text_of(it.value));
    if given.iter().any(|it| is_elsewhere(it) && !(it.value.is_string() && shows_it(it))) {
        let is_file = matches!(own.part, Part::Path { .. });
        let made_it = |it: &Traced| around.lost().any(|mark| it.was_sent(mark));
        let makers: Vec<_> = calls.before(call).filter(|it| made_it(it)).collect();
        let is_tied =
            |maker: &&Traced| given.iter().any(|it| is_elsewhere(it) && names(maker, it.value));
        if is_lost && (makers.is_empty() || makers.iter().any(is_tied)) {
            return None;
        }
        let thing = if is_file { "file" } else { "record" };
        let message =
            format!("{tool} was told of one {thing}, and {reader} has lost text of another");
        return Some(is_lost.then_some((Severity::Fail, message)));
    }
    // A full cache drops its oldest entry, but no entry takes the place of another.
    let is_displaced = calls.role(call) == Role::Create
        && calls.noun(call) == calls.noun(after)
        && !has_word(&after.tool, "list search find")
        && own.kind().and_then(|it| it.split(' ').next()) == Some(calls.noun(call))
        && shown(around.before).all(|mark| !after.view.contains(mark))
        && around.gained().next().is_some();
    let message =
        format!("{reader} shows what {tool} has just created in place of an earlier record");
    is_displaced.then_some(Some((Severity::Fail, message)))
}

/// `None` unless the call changes a part of the very thing that is read.
fn other_fields(
    calls: &Calls<'_>,
    around: &Around<'_>,
    asked: &[Argument<'_>],
    given: &[Argument<'_>],
) -> Option<Fault> {
    let Around { before, call, after } = around;
    let mut aims = asked.iter().filter(|it| it.kind().is_some()).peekable();
    let is_same = aims.peek().is_some() && aims.all(|it| names(call, it.value));
    let is_patch = has_word(&call.tool, PATCHING) && given.iter().all(|it| it.part != Part::Needle);
    if !is_same || !is_patch || !after.has_worked || calls.speaks_of(call, REPLACING) {
        return None;
    }
    let is_given = |name: &str| given.iter().any(|it| it.pointer.split('/').any(|own| own == name));
    let is_named = |name: &str| is_given(name) || call.arguments.get(name).is_some();
    let told = |name: &str| {
        let (tool, reader) = (quoted(call), quoted(after));
        format!("{tool} was sent no `{}`, and {reader} no longer shows it", brief(name))
    };
    for setter in calls.before(call).filter(|it| it.has_worked && !calls.reads(it)).take(4) {
        // Only where both tools call the fields alike is it known which one was meant.
        let is_known = |it: &Argument<'_>| {
            it.kind().is_some()
                || it.pointer.split('/').nth(1).is_some_and(|name| calls.takes(setter, name))
        };
        for field in calls.arguments(setter).iter().filter(|it| it.kind().is_none()) {
            let name = name_at(&field.pointer);
            let is_comparable = calls.takes(call, name)
                || given.iter().all(is_known) && around.gained().next().is_some();
            if is_comparable
                && !is_named(name)
                && field.marks().any(|it| around.lost().any(|m| m == it))
            {
                return Some(Some((Severity::Fail, told(name))));
            }
        }
        // A choice may be reset on purpose, as an approval is by an edit.
        let members = setter.arguments.as_object().into_iter().flatten();
        for (name, value) in members.filter(|it| setter.tool == call.tool && !is_named(it.0)) {
            let has = |read: &Traced| {
                let mut facts = read.view.facts.iter();
                facts.any(|it| name_at(&it.place) == name && it.text == text_of(value))
            };
            if has(before) && !has(after) && !has_word(name, "status state version revision") {
                return Some(Some((Severity::Warn, told(name))));
            }
        }
    }
    shown(before).any(|mark| after.view.contains(mark)).then_some(None)
}
