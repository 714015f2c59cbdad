//! Writes, changes and deletes things of its own, and reads them before and after.

use super::calls::{is_dry_run_flag, name_at};
use super::existence::DELETING;
use super::filters::{LIMITS, SELECTING, SINCE, TIMES, UNTIL};
use super::rules::{COLLATERAL, CREATED, DELETED, DRY_RUN, EDIT, FILTER, MODE, REFUSED, TEXT};
use super::subject::Subject;
use super::untouched::PATCHING;
use super::{edits, text};
use crate::explore::{Part, Role, is_as_safe, steers, words_of};
use crate::probe::{Prepared, Recipe, Scenario};
use crate::rules::behaviour::purpose::has_word;
use crate::rules::prelude::*;
use crate::spec::pointer;
use crate::values::marks::marks_in;
use crate::values::samples::{SENTENCE, WITH_OWN_MODE};

pub(super) static ALL: &[Probe] = &[
    Probe::new("stored text", &[&TEXT, &CREATED], |it| each(it, &[&TEXT, &CREATED], round_trips)),
    Probe::new("edits", &[&EDIT], |it| each(it, &[&EDIT], replace)),
    Probe::new("calls without effect", &[&REFUSED, &DRY_RUN], |it| {
        each(it, &[&REFUSED, &DRY_RUN], in_vain);
    }),
    Probe::new("changes and deletions", &[&DELETED, &COLLATERAL], |it| {
        each(it, &[&DELETED, &COLLATERAL], change);
    }),
    Probe::new("file modes", &[&MODE], keep_modes),
    Probe::new("filters", &[&FILTER], |it| each(it, &[&FILTER], filter)),
];

const TIME: f64 = 0.5;
const MOST_VARIANTS: usize = 4;
const MOST_FILE_WRITERS: usize = 24;

/// Gives each tool to `probe` while there is time. Those that edit go first.
fn each(
    prober: &mut Prober<'_>,
    rules: &[&'static Rule],
    probe: fn(&mut Prober<'_>, &Subject<'_>),
) {
    if prober.leaves_to_newer_revision(rules) {
        return;
    }
    let (relations, began) = (prober.relations(), prober.now());
    let mut recipes: Vec<_> = relations.tools().collect();
    recipes.sort_by_key(|it| it.slots().iter().all(|slot| slot.part != Part::Needle));
    for recipe in recipes {
        if prober.is_past(began, TIME, "the stored data") {
            return prober.skip_all(rules, &Skip::Untested(LATE.to_owned()));
        }
        if let Some(tool) = prober.catalog.tools.get(&recipe.tool) {
            probe(prober, &Subject { relations, recipe, tool });
        }
    }
}

/// Sends plain text and then awkward text through the tool, and reads each back.
fn round_trips(prober: &mut Prober<'_>, subject: &Subject<'_>) {
    let Some(witness) = subject.fullest_witness() else { return };
    let is_shown = |at: &&str| witness.shows.iter().any(|it| it == at);
    let texts: Vec<_> = subject.places(|it| *it == Part::Text).filter(is_shown).take(3).collect();
    let name = subject.places(|it| matches!(it, Part::Name(_))).next();
    prober.case(|session| {
        let mut base = subject.scenario("text");
        base.prepare(session, subject.name())?;
        let mut write = |pieces: &[String], texts: &[&str], suffix: &str| {
            // A replacement needs what the last one left. Any other call starts from the set-up.
            let mut fork = (!subject.replaces()).then(|| base.fork());
            let scenario = fork.as_mut().unwrap_or(&mut base);
            let mut call = scenario.prepare(session, subject.name())?;
            for at in texts {
                call = subject
                    .fitted(&call, at, text::framed(pieces, || scenario.mark()))
                    .unwrap_or(call);
            }
            let old = name.and_then(|at| Some((at, call.call.arguments.pointer(at)?.as_str()?)));
            if let Some((at, old)) = old.filter(|_| !suffix.is_empty()) {
                call = subject.fitted(&call, at, format!("{old}{suffix}")).unwrap_or(call);
            }
            let has_worked = scenario.send(session, &call)?.tool_refusal().is_none();
            if let Some(read) = scenario.aim(&witness.reader).filter(|_| has_worked) {
                scenario.send(session, &read)?;
            }
            SessionResult::Ok(has_worked)
        };
        for pieces in text::trials().iter().take(if texts.is_empty() { 1 } else { usize::MAX }) {
            // A title may refuse what a body takes.
            if !write(pieces, &texts, "")? && texts.len() > 1 {
                texts.iter().try_for_each(|at| write(pieces, &[at], "").map(drop))?;
            }
        }
        if name.is_some() && subject.recipe.role == Role::Create {
            write(&[], &[], " Two")?;
        }
        Ok(())
    });
}

/// Replaces a plain word, and then texts that the reader shows and a careless search misses.
fn replace(prober: &mut Prober<'_>, subject: &Subject<'_>) {
    let witness = subject.fullest_witness();
    let needle = subject.places(|it| *it == Part::Needle).next();
    let (Some(witness), Some(needle)) = (witness, needle) else { return };
    let Some(new) = witness.shows.iter().find(|it| *it != needle) else { return };
    prober.case(|session| {
        let mut scenario = subject.scenario("edits");
        scenario.use_sample(subject.name(), "");
        let call = scenario.prepare(session, subject.name())?;
        let read = scenario.aim(&witness.reader).ok_or(SessionError::Refused)?;
        scenario.send(session, &read)?;
        let awkward = text::framed(&[edits::SIGNS.to_owned()], || scenario.mark());
        scenario.send(session, &call.with(new, awkward.clone()))?;
        for old in [SENTENCE, &awkward] {
            let shown = scenario.send(session, &read)?;
            if pointer::strings(&shown.value).any(|it| it.contains(old)) {
                let call = call.with(needle, old).with(new, scenario.mark());
                scenario.send(session, &call)?;
            }
        }
        scenario.send(session, &read)
    });
}

/// Makes a dry run, and calls that fit the schema and are likely to be refused half way.
fn in_vain(prober: &mut Prober<'_>, subject: &Subject<'_>) {
    let Some(witness) = subject.witnesses().iter().find(|it| it.loses || !it.shows.is_empty())
    else {
        return;
    };
    let is_confined = prober.plan.is_confined();
    prober.case(|session| {
        let mut scenario = subject.scenario("in vain");
        scenario.prepare(session, subject.name())?;
        // A tool without a set-up needs something of its own to spoil.
        let made = match subject.recipe.role == Role::Create || scenario.is_empty() {
            true => Some(scenario.play(session, subject.name())?),
            false => None,
        };
        let read = scenario.aim(&witness.reader).ok_or(SessionError::Refused)?;
        for variant in 0.. {
            let call = scenario.prepare(session, subject.name())?;
            let all = spoilt(subject, &mut scenario, &call, made.as_ref(), is_confined);
            let Some(call) = all.get(variant) else { break };
            if variant == 0 {
                scenario.send(session, &read)?;
            }
            // The scenario must not take the texts of these calls for stored ones.
            scenario.fork().send(session, call)?;
            scenario.send(session, &read)?;
        }
        Ok(())
    });
}

fn spoilt(
    subject: &Subject<'_>,
    scenario: &mut Scenario<'_>,
    call: &Prepared,
    made: Option<&Prepared>,
    is_confined: bool,
) -> Vec<Prepared> {
    let flags = subject.properties().filter(|(name, _)| is_dry_run_flag(name));
    let mut all: Vec<_> =
        flags.filter_map(|it| subject.fitted(call, &pointer::child("", it.0), true)).collect();
    let (arguments, unknown) = (&call.call.arguments, scenario.mark());
    for at in subject.places(|it| matches!(it, Part::Needle | Part::Aim(_))) {
        // A list whose first item is good and whose second is not.
        let Some((list, rest)) = at.split_once("/0") else { continue };
        let Some(first) = arguments.pointer(&format!("{list}/0")) else { continue };
        let longer = call.with(&format!("{list}/1"), first.clone());
        all.extend(subject.fitted(&longer, &format!("{list}/1{rest}"), unknown.clone()));
    }
    // The name is taken.
    let taken = subject.places(|it| matches!(it, Part::Name(_))).next();
    all.extend(taken.and_then(|at| Some(call.with(at, made?.call.arguments.pointer(at)?.clone()))));
    // One argument is good, and another empty, unknown or out of range.
    let has_several =
        subject.places(|it| matches!(it, Part::Text | Part::Name(_))).nth(1).is_some();
    for slot in subject.recipe.slots() {
        let bad = match slot.part {
            Part::Text | Part::Name(_) if has_several => "",
            Part::Other if is_confined => &unknown,
            _ => continue,
        };
        let is_safe =
            |it: &Prepared| is_confined || is_as_safe(subject.tool, arguments, &it.call.arguments);
        all.extend(subject.fitted(call, &slot.pointer, bad).filter(is_safe));
    }
    for (name, schema) in
        subject.properties().filter(|it| is_confined && arguments.get(it.0).is_none())
    {
        let is_checked = has_word(name, "id date due status priority");
        let bad = [json!(unknown), json!(-1)]
            .into_iter()
            .filter(|_| is_checked && schema.get("enum").is_none());
        all.extend(
            bad.filter_map(|it| subject.fitted(call, &pointer::child("", name), it)).take(1),
        );
    }
    all.truncate(MOST_VARIANTS + 1);
    all
}

/// Changes or deletes one of two things, and reads both.
fn change(prober: &mut Prober<'_>, subject: &Subject<'_>) {
    let deletes = has_word(subject.name(), DELETING);
    let readers = subject.readers(deletes);
    if readers.is_empty() || subject.recipe.role < Role::Change {
        return;
    }
    let is_confined = prober.plan.is_confined();
    prober.case(|session| {
        let (mut scenario, tool) = (subject.scenario("change"), subject.name());
        scenario.prepare(session, tool)?;
        let is_own_maker = scenario.is_empty();
        let mut other = scenario.sibling(tool);
        other.prepare(session, tool)?;
        if is_own_maker {
            scenario.play(session, tool)?;
            other.play(session, tool)?;
        }
        let mut reads: Vec<_> = readers.iter().filter_map(|it| scenario.aim(it)).collect();
        let mut of_other = readers.iter().filter_map(|it| other.aim(it));
        let bystander = of_other.find(|it| reads.iter().all(|own| own.call != it.call));
        reads.extend(bystander.clone());
        let call = scenario.prepare(session, tool)?;
        let mut look = |session: &mut Session| {
            reads.iter().try_for_each(|it| other.send(session, it).map(drop))
        };
        look(session)?;
        for call in parts_of(subject, &call, is_confined) {
            scenario.send(session, &call)?;
            look(session)?;
        }
        // An id that is counted from the size of the store is now given out again.
        let creator = subject.recipe.creator().filter(|_| deletes);
        if let (Some(creator), Some(bystander)) = (creator, bystander) {
            scenario.play(session, creator)?;
            scenario.send(session, &bystander)?;
        }
        Ok(())
    });
}

/// For a tool that changes fields: a call that sets its choices, and then one for each text alone.
fn parts_of(subject: &Subject<'_>, call: &Prepared, is_confined: bool) -> Vec<Prepared> {
    let is_optional = |name: &str| subject.is_optional(name);
    let texts = subject.places(|it| matches!(it, Part::Text | Part::Name(_)));
    let texts: Vec<_> =
        texts.filter_map(|at| at.split('/').nth(1)).filter(|it| is_optional(it)).collect();
    if !has_word(subject.name(), PATCHING) {
        return vec![call.clone()];
    }
    let only = |kept: Option<&str>| {
        let mut call = call.clone();
        let others = texts.iter().filter(|name| Some(**name) != kept);
        others.for_each(|name| {
            _ = pointer::set(&mut call.call.arguments, &pointer::child("", name), None)
        });
        call
    };
    let choices = subject.properties().filter(|(name, _)| is_optional(name));
    let choices = choices.filter_map(|(name, schema)| {
        let options = pointer::nodes(schema).filter_map(|it| it["enum"].as_array()).flatten();
        let option = options.filter(|it| **it != schema["default"]).last()?;
        let is_safe = is_confined || !steers(subject.tool, name, option);
        is_safe.then(|| (pointer::child("", name), option.clone()))
    });
    let chosen =
        choices.fold(only(None), |call, (at, it)| subject.fitted(&call, &at, it).unwrap_or(call));
    let first = Some(chosen).filter(|it| it.call != only(None).call);
    let each = texts.iter().take(MOST_VARIANTS).map(|name| only(Some(name)));
    first.into_iter().chain(each).chain(texts.is_empty().then(|| call.clone())).collect()
}

/// Has each tool that writes text into a file do so to a sample whose mode no new file gets.
fn keep_modes(prober: &mut Prober<'_>) {
    if prober.leaves_to_newer_revision(&[&MODE]) {
        return;
    }
    let (relations, plan) = (prober.relations(), prober.plan);
    let aimed = |recipe: &Recipe| {
        let subject = Subject { relations, recipe, tool: prober.catalog.tools.get(&recipe.tool)? };
        subject.places(|it| *it == Part::Text).next()?;
        let mut scenario = subject.scenario("mode");
        // Not through a set-up, whose writer would lose the mode first.
        scenario.use_sample(subject.name(), WITH_OWN_MODE).then_some(())?;
        let call = scenario.aim(subject.name())?;
        let needle = subject.places(|it| *it == Part::Needle).next();
        Some(needle.map(|at| call.with(at, "orchid")).unwrap_or(call))
    };
    let writers = relations.tools().filter(|it| it.role != Role::Read);
    let calls: Vec<_> = writers.filter_map(aimed).take(MOST_FILE_WRITERS).collect();
    if cfg!(unix) && plan.is_confined() && !calls.is_empty() {
        prober.case(|session| {
            let mut scenario = relations.scenario("modes");
            calls.iter().try_for_each(|call| {
                session.afford_looking();
                scenario.send(session, call).map(drop)
            })
        });
    }
}

/// Lists all, and then with one filter at a time.
fn filter(prober: &mut Prober<'_>, subject: &Subject<'_>) {
    let is_filter = |name: &&String| {
        subject.is_optional(name) && [TIMES, LIMITS, SELECTING].iter().any(|it| has_word(name, it))
    };
    let filters: Vec<_> = subject.properties().map(|it| it.0).filter(is_filter).collect();
    if subject.recipe.role != Role::Read || filters.is_empty() {
        return;
    }
    prober.case(|session| {
        let (mut scenario, mut stored) = (subject.scenario("filters"), Vec::new());
        scenario.prepare(session, subject.name())?;
        let is_listed = |tool: &&str| {
            subject.relations.witnesses(tool).iter().any(|it| it.reader == subject.name())
        };
        let creators = subject.relations.tools().filter(|it| it.role == Role::Create);
        if let Some(creator) = creators.map(|it| it.tool.as_str()).find(is_listed) {
            for _ in 0..2 {
                stored.extend(scenario.play(session, creator).ok().map(|it| it.call.arguments));
            }
        }
        let mut whole = scenario.prepare(session, subject.name())?;
        for name in &filters {
            pointer::set(&mut whole.call.arguments, &pointer::child("", name), None);
        }
        scenario.send(session, &whole)?;
        let fitted = |name: &&String| {
            let at = pointer::child("", name);
            filter_values(name, &stored).into_iter().find_map(|it| subject.fitted(&whole, &at, it))
        };
        let parts: Vec<_> = filters.iter().filter_map(fitted).take(MOST_VARIANTS).collect();
        parts.iter().try_for_each(|part| scenario.send(session, part).map(drop))
    });
}

/// Values that let much through, the likeliest to fit first. `stored` are arguments of a creator.
fn filter_values(name: &str, stored: &[Value]) -> Vec<Value> {
    let times =
        |year| vec![json!(format!("{year}-01-01T00:00:00Z")), json!(format!("{year}-01-01"))];
    match () {
        () if has_word(name, TIMES) && has_word(name, SINCE) => times(2000),
        () if has_word(name, TIMES) && has_word(name, UNTIL) => times(2037),
        () if has_word(name, LIMITS) => vec![json!(2)],
        () => {
            let mut leaves: Vec<_> =
                stored.iter().flat_map(|it| pointer::leaves(it, String::new())).collect();
            leaves.retain(|(_, it)| it.as_str().is_some_and(|it| marks_in(it).next().is_some()));
            leaves.sort_by_key(|(at, _)| words_of(name_at(at)) != words_of(name));
            leaves.iter().take(1).flat_map(|(_, it)| [(*it).clone(), json!([it])]).collect()
        }
    }
}
