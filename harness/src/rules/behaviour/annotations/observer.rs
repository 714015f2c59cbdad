//! Judges a tool's claims by what other calls see before and after it.

use super::super::trace::{Trace, Traced};
use super::evidence::{
    Step, change_of_data, counter, finds_nothing, is_about_own, is_ours, is_record, is_substantial,
};
use super::files::Files;
use super::promise;
use super::rules::{
    DESTRUCTIVE, IDEMPOTENT, NO_OVERWRITE, READ_ONLY, claims_idempotence, claims_to_add,
    claims_to_read,
};
use crate::explore::{Anatomy, Role};
use crate::judge::Effects;
use crate::rules::behaviour::purpose::has_word;
use crate::rules::prelude::*;
use crate::values::marks::marks_in;

const DELETING: &str = "delete remove destroy drop clear purge erase wipe forget prune discard \
    truncate cleanup";
/// After these a thing is out of sight, and still there.
const RELOCATING: &str = "move rename close disconnect switch select use open load checkout \
    transfer hide logout unload stop end navigate";
const UNDOING: &str = "restore restored recover recovered recoverable undelete unarchive undo \
    undone reversible soft trash trashed archived deleted";
/// What these name holds the things that a call makes, and may show only the latest.
const CONTAINERS: &str = "repo repository dir directory folder cwd root";
const LATEST: &str = "head latest current newest";
const PAGING: &str = "limit page count max size top first last n";

#[derive(Default)]
pub(super) struct Hints {
    trace: Trace,
    files: Files,
}

impl Observer for Hints {
    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if !self.trace.note_alone(sent, reply, conn) {
            return;
        }
        let calls = self.trace.calls();
        judge_repeats(calls, conn, verdicts);
        judge_refusal(calls, conn, verdicts);
        let Some(step) = Step::ending(calls, conn) else { return };
        let tools = &conn.catalog.tools;
        let Some((tool, look)) = tools.get(&step.call.tool).zip(tools.get(&step.after.tool)) else {
            return;
        };
        if !step.call.is_legal || Anatomy::of(look).role() != Role::Read {
            return;
        }
        verdicts.about(judge::subject(&TOOLS, &tool.name), |verdicts| {
            // The call before the looks, which may be the same.
            let twin = step.earlier.last().filter(|it| it.repeats(step.call) && it.has_worked);
            if claims_to_read(tool) && step.call.has_worked {
                judge_step(
                    &READ_ONLY,
                    "it says `readOnlyHint`, but after it",
                    calls,
                    conn,
                    verdicts,
                );
            } else if claims_idempotence(tool) && twin.is_some() {
                let claim = "it says `idempotentHint`, but after a second identical call";
                judge_step(&IDEMPOTENT, claim, calls, conn, verdicts);
            }
            if step.call.has_worked
                && !judge_overwrite(tool, &step, verdicts)
                && claims_to_add(tool)
            {
                judge_removal(tool, &step, conn, verdicts);
            }
        });
    }

    fn effects(
        &mut self,
        sent: &Sent,
        effects: &Effects,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
        let calls = self.trace.calls();
        let call = calls.last().filter(|it| it.serial == sent.serial && effects.covers_files);
        // Over HTTP, other connections write to the same files.
        if let Some(tool) = call.and_then(|it| conn.catalog.tools.get(&it.tool))
            && conn.transport == TransportKind::Stdio
        {
            self.files.judge(tool, calls, effects, verdicts);
        }
    }
}

/// For a call that should change nothing, in the step with which `calls` end.
fn judge_step(
    rule: &'static Rule,
    claim: &str,
    calls: &[Traced],
    conn: &Connection,
    verdicts: &mut Verdicts,
) {
    let Some(step) = Step::ending(calls, conn) else { return };
    if step.change.is_empty() || !step.call.has_worked {
        return verdicts.held(rule);
    }
    if step.call.brings_sample(step.earlier.iter().chain([step.before]), step.after) {
        return;
    }
    let message = format!("{claim} {}", step.outcome());
    if is_substantial(&step.change) {
        verdicts.broke(rule, message);
    } else if let Some(earlier) = Step::ending(&calls[..calls.len() - 3], conn)
        && earlier.call.repeats(step.call)
        && counter(&[earlier.change, step.change]).is_some()
    {
        // A slow clock may tick once between two looks, but not with each call.
        verdicts.warn(rule, message).expected("no change, unless this only counts the calls");
    }
}

/// What a tool's own replies show, when it gets the same call four times.
fn judge_repeats(calls: &[Traced], conn: &Connection, verdicts: &mut Verdicts) {
    let Some((earlier, repeats)) = calls.split_last_chunk::<4>() else { return };
    let [first, later @ ..] = repeats;
    if !first.has_worked || !first.is_legal || !later.iter().all(|it| it.repeats(first)) {
        return;
    }
    let Some(tool) = conn.catalog.tools.get(&first.tool).filter(|it| !is_record(&it.name)) else {
        return;
    };
    let (rule, hint) = match (claims_to_read(tool), claims_idempotence(tool)) {
        (true, _) => (&READ_ONLY, "readOnlyHint"),
        (_, true) => (&IDEMPOTENT, "idempotentHint"),
        _ => return,
    };
    let changes = repeats.windows(2).map(|it| change_of_data(&it[0].view, &it[1].view, &tool.name));
    let changes: Vec<_> = changes.collect();
    let is_empty =
        |it: &Traced| (it.has_worked || finds_nothing(it)) && it.view.marks().count() == 0;
    let was_stored = |mark: &str| first.shows(mark) && is_ours(mark, earlier);
    let is_drained = claims_to_read(tool)
        && changes[0].gone.iter().flat_map(|it| marks_in(&it.text)).any(was_stored)
        && later.iter().all(is_empty)
        && changes[1..].iter().all(|it| !is_substantial(it));
    // A reader may number its replies, and other connections move the same counters.
    let is_telling = |place: &&str| {
        conn.transport == TransportKind::Stdio && !(claims_to_read(tool) && has_word(place, "id"))
    };
    if is_drained {
        verdicts.broke(rule, format!("it says `{hint}`, but what it has shown once is gone"));
    } else if let Some(place) = counter(&changes).filter(is_telling) {
        let place = brief(place.trim_start_matches('/').trim());
        let message =
            format!("it says `{hint}`, but `{place}` in its reply rises with each identical call");
        verdicts.warn(rule, message).expected("no change, unless this only counts the calls");
    } else if changes.iter().all(|it| it.is_empty()) {
        verdicts.held(rule);
    }
}

/// The earlier call of the same tool that made what `call` names as its target.
fn maker<'a>(tool: &Tool, call: &Traced, earlier: &'a [Traced]) -> Option<&'a Traced> {
    let mut alike =
        earlier.iter().rev().filter(|it| it.tool == call.tool && it.has_worked).peekable();
    alike.peek()?;
    let targets = promise::targets(tool, &call.arguments);
    let is_same = |it: &&Traced| {
        targets.iter().all(|at| it.arguments.pointer(at) == call.arguments.pointer(at))
    };
    alike.find(is_same).filter(|_| !targets.is_empty())
}

/// The promise holds if a call is refused whose target an earlier one has made.
fn judge_refusal(calls: &[Traced], conn: &Connection, verdicts: &mut Verdicts) {
    if let Some((call, earlier)) = calls.split_last()
        && call.is_legal
        && call.refusal.is_some()
        && let Some(tool) = conn.catalog.tools.get(&call.tool)
        && promise::of(tool, &call.arguments).is_some()
        && maker(tool, call, earlier).is_some()
    {
        verdicts.held(&NO_OVERWRITE);
    }
}

/// Says whether the call has replaced what an earlier one put under the same name.
fn judge_overwrite(tool: &Tool, step: &Step<'_>, verdicts: &mut Verdicts) -> bool {
    let is_lost = step.lost(step.earlier).is_some()
        && maker(tool, step.call, step.earlier)
            .is_some_and(|it| step.lost(std::slice::from_ref(it)).is_some());
    let outcome = || format!("after a second call with the same name, {}", step.outcome());
    if !is_lost || is_paged(step.after) {
        return false;
    }
    if let Some(promise) = promise::of(tool, &step.call.arguments) {
        verdicts.broke(&NO_OVERWRITE, format!("it says \"{}\", but {}", brief(promise), outcome()));
    } else if claims_to_add(tool)
        && is_about_own(step.before, step.earlier)
        && !has_word(&tool.name, RELOCATING)
        && !promise::targets(tool, &step.call.arguments).iter().all(|at| has_word(at, CONTAINERS))
    {
        // Its author may count an upsert as an addition.
        verdicts.warn(&DESTRUCTIVE, format!("it says `destructiveHint: false`, but {}", outcome()));
    }
    true
}

fn judge_removal(tool: &Tool, step: &Step<'_>, conn: &Connection, verdicts: &mut Verdicts) {
    if step.lost(step.earlier).is_none() {
        return verdicts.held(&DESTRUCTIVE);
    }
    if has_word(&tool.name, RELOCATING) || can_be_undone(tool, conn) {
        return;
    }
    let message = format!("it says `destructiveHint: false`, but after it {}", step.outcome());
    let (role, sent) = (Anatomy::of(tool).role(), step.call.arguments.to_string());
    // Under a new name it is not found by the old one.
    let may_rename = role == Role::Change && marks_in(&sent).any(|it| !is_ours(it, step.earlier));
    if has_word(&tool.name, DELETING) || !step.after.has_worked && !may_rename {
        verdicts.broke(&DESTRUCTIVE, message);
    } else if role == Role::Create
        && is_about_own(step.before, step.earlier)
        && !is_paged(step.after)
    {
        verdicts.warn(&DESTRUCTIVE, message);
    }
}

/// What is new may push what is old off such a page.
fn is_paged(look: &Traced) -> bool {
    let is_latest = |value: &Value| {
        value.as_str().is_some_and(|it| LATEST.split(' ').any(|word| word.eq_ignore_ascii_case(it)))
    };
    let mut arguments = look.arguments.as_object().into_iter().flatten();
    has_word(&look.tool, LATEST)
        || arguments.any(|(name, it)| has_word(name, PAGING) || is_latest(it))
}

/// Whether anything suggests that what the tool takes away is only put aside.
fn can_be_undone(tool: &Tool, conn: &Connection) -> bool {
    let brings_back = |other: &Tool| {
        let mut names = other.properties().map(|(name, _)| name).chain([&other.name]);
        names.any(|name| has_word(name, UNDOING))
    };
    let description = tool.definition["description"].as_str().unwrap_or_default();
    let is_final = has_word(description, "permanently permanent cannot irreversible");
    !is_final && (has_word(description, UNDOING) || conn.catalog.tools.iter().any(brings_back))
}
