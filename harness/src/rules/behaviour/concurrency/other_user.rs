//! What one user has just stored is not shown to another.

use crate::explore::Role;
use crate::probe::Scenario;
use crate::rules::prelude::*;
use crate::spec::pointer;
use crate::values::marks::marks_in;
use crate::values::view::View;

const MOST_MARKS: usize = 256;
const MOST_READERS: usize = 4;

pub(in super::super) static GROUP: Group =
    Group::probed::<Users>(&[Probe::new("another user's data", &[&OTHER_USER], look_as_second)]);

static OTHER_USER: Rule = Rule {
    id: "concurrency/other-user",
    summary: "What one user has just stored is not shown to another, unless it is meant to be shared.",
    fix: "Store the user with each object, and look it up by both. Skip this rule if the data is shared on purpose.",
    transport: Some(TransportKind::Http),
    needs: Needs::Call,
    ..Rule::ADVICE
};

#[derive(Default)]
struct Users {
    /// The latest marks in the first user's calls, each with the tool that took it.
    stored: VecDeque<(String, String)>,
    /// What the second user has sent, and so may get back.
    known: VecDeque<String>,
}

impl Observer for Users {
    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        let Some((tool, request)) = sent.input.tool().zip(sent.input.http.as_deref()) else {
            return;
        };
        let marks = pointer::strings(&sent.input.params["arguments"]).flat_map(marks_in);
        let marks = marks.take(MOST_MARKS).map(str::to_owned);
        if request.credential == Credential::First && reply.tool_refusal().is_none() {
            marks.for_each(|mark| self.stored.push_front((mark, tool.to_owned())));
            self.stored.truncate(MOST_MARKS);
        } else if request.credential == Credential::Second && !self.stored.is_empty() {
            marks.for_each(|mark| self.known.push_front(mark));
            self.known.truncate(MOST_MARKS);
            let view = reply.result().map(View::of).unwrap_or_default();
            let mut shown = self.stored.iter().filter(|(mark, _)| !self.known.contains(mark));
            let message = shown.rfind(|(mark, _)| view.contains(mark)).map(|(_, writer)| {
                format!("it showed a second user what the first had given to `{}`", brief(writer))
            });
            verdicts.judge(&OTHER_USER, message);
        }
    }
}

fn look_as_second(prober: &mut Prober<'_>) {
    if !prober.plan.target.has_second_credential() {
        return prober.not_applicable(&OTHER_USER, "no second credential was given");
    }
    if prober.leaves_to_newer_revision(&[&OTHER_USER]) {
        return;
    }
    let (relations, began) = (prober.relations(), prober.now());
    for writer in relations.tools().filter(|it| it.role != Role::Destroy) {
        let witnesses = relations.witnesses(&writer.tool).iter().filter(|it| !it.shows.is_empty());
        for witness in witnesses.take(MOST_READERS) {
            if prober.is_past(began, 1.0, "the second user's look at the data") {
                return;
            }
            let scenario = relations.scenario((OTHER_USER.id, &writer.tool, &witness.reader));
            prober.case(|session| show(session, scenario, &writer.tool, &witness.reader));
        }
    }
}

fn show(
    session: &mut Session,
    mut scenario: Scenario<'_>,
    writer: &str,
    reader: &str,
) -> SessionResult {
    scenario.play(session, writer)?;
    let look = scenario.aim(reader).ok_or(SessionError::Refused)?;
    session.act_as(Credential::Second)?;
    // A credential that is refused everywhere shows nothing.
    if session.result(session.harmless_method(), json!({})).is_ok() {
        scenario.send(session, &look)?;
    }
    session.act_as(Credential::First)
}
