//! Compares calls of one tool that overlap with the like calls made one by one after them.
//!
//! The control comes second. A listing that is full, or an index that lags, then fails it too.

use super::super::trace::{Trace, Traced};
use crate::explore::{Anatomy, Role};
use crate::rules::prelude::*;
use crate::spec::pointer;
use crate::values::marks::marks_in;

/// The most calls that are judged as one overlap.
const WIDEST: usize = 8;

pub(super) static LOST_WRITE: Rule = Rule {
    id: "concurrency/lost-write",
    summary: "Writes that overlap and all succeed are all kept, where the same writes are kept one by one.",
    fix: "Hold a lock from reading the data to writing it back, or use a transaction. Models call tools in parallel.",
    needs: Needs::BehaviourInCall("showed several writes of one tool side by side"),
    ..Rule::HARM
};

pub(super) static CROSSED_REPLY: Rule = Rule {
    id: "concurrency/crossed-reply",
    summary: "A reply holds no data of another request that was under way with it.",
    fix: "Keep what belongs to one request in local variables, and not in the server or the module.",
    needs: Needs::BehaviourInCall("gave overlapping calls replies that could be told apart"),
    ..Rule::HARM
};

#[derive(Default)]
pub(super) struct Overlaps {
    trace: Trace,
    /// How many more calls may belong to the latest overlap, its looks or its control.
    to_follow: usize,
}

impl Observer for Overlaps {
    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(tool) = sent.input.tool() else { return };
        let others = || conn.ledger.in_flight().filter_map(|it| it.input.tool());
        self.to_follow = match others().take(WIDEST).count() {
            0 => self.to_follow.saturating_sub(1),
            count if count < WIDEST && others().all(|it| it == tool) => WIDEST + 4,
            _ => 0,
        };
        if self.to_follow == 0 || !self.trace.note(sent, reply, conn) {
            return;
        }
        let calls = self.trace.calls();
        let end = calls.iter().rposition(|it| !it.is_alone).map_or(0, |at| at + 1);
        let start = calls[..end].iter().rposition(|it| it.is_alone).map_or(0, |at| at + 1);
        let (overlap, later) = (&calls[start..end], &calls[end..]);
        let [first, _, ..] = overlap else { return };
        let Some(tool) = conn.catalog.tools.get(&first.tool).filter(|_| are_alike(overlap, first))
        else {
            return;
        };
        verdicts.about(judge::subject(&TOOLS, &tool.name), |verdicts| {
            judge_writes(overlap, later, verdicts);
            if later.len() == overlap.len() && are_alike(later, first) && answers_for_itself(tool) {
                judge_replies(overlap, later, verdicts);
            }
        });
    }
}

/// A tool that changes a thing may well reply with what another call has just made of it.
pub(super) fn answers_for_itself(tool: &Tool) -> bool {
    let anatomy = Anatomy::of(tool);
    matches!(anatomy.role(), Role::Read | Role::Create) || !anatomy.has_verb()
}

fn are_alike(calls: &[Traced], model: &Traced) -> bool {
    calls.iter().all(|it| it.tool == model.tool && it.has_worked && it.is_legal)
}

/// The marks that `call` was sent, and none of the `others`.
fn own_marks<'a>(call: &'a Traced, others: &[&[Traced]]) -> Vec<&'a str> {
    let others = || others.iter().copied().flatten().filter(|it| it.serial != call.serial);
    let marks = pointer::strings(&call.arguments).flat_map(marks_in);
    marks.filter(|mark| !others().any(|it| it.was_sent(mark))).collect()
}

/// The arguments without their marks.
fn pattern(call: &Traced) -> String {
    let text = call.arguments.to_string();
    marks_in(&text).take(64).fold(text.clone(), |text, mark| text.replace(mark, ""))
}

fn judge_writes(overlap: &[Traced], later: &[Traced], verdicts: &mut Verdicts) {
    let Some((look, rest)) = later.split_first() else { return };
    if look.tool == overlap[0].tool || !look.has_worked {
        return;
    }
    let (again, control) = rest.split_last().unwrap_or((look, &[]));
    let is_shown = |write: &Traced, look: &Traced| {
        own_marks(write, &[overlap, control]).into_iter().any(|mark| look.shows(mark))
    };
    if overlap.iter().all(|write| is_shown(write, look)) {
        return verdicts.held(&LOST_WRITE);
    }
    let model = pattern(&overlap[0]);
    let is_controlled = control.len() >= overlap.len()
        && again.repeats(look)
        && are_alike(control, &overlap[0])
        && overlap.iter().chain(control).all(|it| pattern(it) == model)
        && overlap.iter().all(|it| !own_marks(it, &[overlap, control]).is_empty())
        && control.iter().all(|write| is_shown(write, again));
    // On a page that is full, each new entry takes the place of another.
    let has_room = !look.view.is_cut
        && !again.view.is_cut
        && look.view.marks().all(|mark| again.view.contains(mark))
        && size(again) > size(look)
        && overlap.iter().any(|write| is_shown(write, look));
    let lost = overlap.iter().filter(|it| !is_shown(it, look) && !is_shown(it, again)).count();
    if is_controlled && has_room && lost > 0 {
        let (count, look) = (overlap.len(), brief(&look.tool));
        let message = format!(
            "{count} overlapping calls all succeeded, but `{look}` lacks what {lost} of them wrote; \
             one by one, none is lost"
        );
        verdicts.broke(&LOST_WRITE, message);
    }
}

fn size(look: &Traced) -> usize {
    look.view.strings.iter().map(String::len).sum()
}

fn judge_replies(overlap: &[Traced], control: &[Traced], verdicts: &mut Verdicts) {
    // What a call was sent, and what the same call shows when it is alone.
    let data_of = |call: &Traced| -> HashSet<String> {
        let alone = control.iter().filter(|it| it.repeats(call)).flat_map(|it| it.view.marks());
        let sent = pointer::strings(&call.arguments).flat_map(marks_in);
        alone.chain(sent).map(str::to_owned).collect()
    };
    let data: Vec<_> = overlap.iter().map(data_of).collect();
    let is_foreign = |mark: &str, own: &HashSet<String>| {
        !own.contains(mark) && data.iter().filter(|it| it.contains(mark)).count() == 1
    };
    // A tool that lists what it has been given shows the data of others one by one, too.
    let keeps_to_itself = |call: &Traced| {
        let others = || overlap.iter().chain(control).filter(|it| !it.repeats(call));
        let is_shared = |mark: &str| {
            others().any(|it| it.was_sent(mark) || it.is_alone && it.view.contains(mark))
        };
        let is_common = |mark: &str| overlap.iter().chain(control).all(|it| it.view.contains(mark));
        call.view.marks().all(|mark| call.was_sent(mark) || is_common(mark) || !is_shared(mark))
            && overlap.iter().filter(|it| !it.repeats(call)).all(|other| {
                own_marks(other, &[overlap]).into_iter().all(|mark| !call.view.contains(mark))
            })
    };
    if !control.iter().all(keeps_to_itself) || control.iter().any(|it| it.view.marks().count() == 0)
    {
        return;
    }
    let mut calls = overlap.iter().zip(&data);
    let crossed = calls.find_map(|(call, own)| call.view.marks().find(|it| is_foreign(it, own)));
    let message = |mark| {
        format!(
            "of {} overlapping calls, one got `{mark}`, which belongs to another; one by one, \
             each gets only its own",
            overlap.len()
        )
    };
    verdicts.judge(&CROSSED_REPLY, crossed.map(message));
}
