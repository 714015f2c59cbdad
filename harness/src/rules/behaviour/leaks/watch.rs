//! Judges the measurements that are taken between equal calls.

use super::growth::{MEMORY, Outlook, RESOURCES, Resource, Sample, stores_nothing};
use crate::judge::Usage;
use crate::rules::behaviour::purpose::has_word;
use crate::rules::prelude::*;
use crate::values::view::View;

const MOST_SAMPLES: usize = 256;

#[derive(Default)]
pub(super) struct Leaks {
    /// Empty until the first measurement, and after any other call.
    samples: Vec<Sample>,
    /// The tool and the arguments that are being repeated, and the first reply.
    call: Option<(String, Value, View)>,
    calls: u64,
}

impl Observer for Leaks {
    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, _: &mut Verdicts) {
        let Some((tool, latest)) = sent.input.tool().zip(self.samples.last()) else { return };
        let arguments = &sent.input.params["arguments"];
        let Some(result) = reply.final_result().filter(|_| reply.tool_refusal().is_none()) else {
            return *self = Self::default();
        };
        let first =
            self.call.get_or_insert_with(|| (tool.to_owned(), arguments.clone(), View::of(result)));
        // A reply that differs may hand out something new, which the server has to keep.
        let is_same = first.0 == tool
            && first.1 == *arguments
            && (latest.0 < self.calls || is_same_reply(&first.2, &View::of(result)));
        self.calls += 1;
        if !is_same {
            *self = Self::default();
        }
    }

    fn measured(&mut self, usage: Usage, conn: &Connection, verdicts: &mut Verdicts) {
        if self.samples.len() >= MOST_SAMPLES {
            *self = Self::default();
        }
        let is_at_rest = self.samples.last().is_some_and(|last| last.0 == self.calls);
        if !is_at_rest {
            self.samples.push((self.calls, usage));
        }
        let tool = self.call.as_ref().and_then(|call| conn.catalog.tools.get(&call.0));
        let Some(tool) = tool.filter(|it| stores_nothing(it)) else {
            return;
        };
        verdicts.about(judge::subject(&TOOLS, &tool.name), |verdicts| {
            // A process brings its own descriptors and memory, so the first leak explains the rest.
            for resource in RESOURCES.iter().filter(|it| (it.amount)(&usage).is_some()) {
                match resource.outlook(&self.samples) {
                    Outlook::Level => verdicts.held(resource.rule),
                    Outlook::Leaking if is_at_rest => {
                        return verdicts.judge(resource.rule, self.leak(resource, usage));
                    }
                    _ => {}
                }
            }
        });
    }
}

impl Leaks {
    /// What is left `at_rest`, unless some of it has been given back since the last call.
    fn leak(&self, resource: &Resource, at_rest: Usage) -> Option<String> {
        let (peak, calls) = resource.rise(&self.samples)?;
        let (left, _) = resource.rise(&[*self.samples.first()?, (self.calls, at_rest)])?;
        let what = match resource.rule.id {
            id if id == MEMORY.id => format!("{} MiB more memory", left >> 20),
            "leaks/children" => format!("{left} more child processes"),
            _ => format!("{left} more open files and sockets"),
        };
        (left * 20 >= peak * 19).then(|| {
            format!("{calls} identical calls left the server with {what}, and it did not level off")
        })
    }
}

/// Counters may differ, and ids may not.
pub(super) fn is_same_reply(first: &View, later: &View) -> bool {
    let change = first.change_to(later);
    let names_one = |place: &str| has_word(place, "id handle session pid job");
    change.is_empty() || change.is_only_counters() && !change.facts().any(|it| names_one(&it.place))
}
