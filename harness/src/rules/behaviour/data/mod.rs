//! What a server stores comes back as it went in, and changes only as it is told to.

mod calls;
mod edits;
mod existence;
mod filters;
mod mode;
mod probes;
mod rules;
mod subject;
mod text;
mod untouched;

use self::calls::{Calls, Profiles};
use super::trace::Trace;
use crate::judge::Effects;
use crate::rules::prelude::*;

pub(super) const GROUP: Group = Group::probed::<StoredData>(probes::ALL);

#[derive(Default)]
struct StoredData {
    trace: Trace,
    profiles: Profiles,
}

impl Observer for StoredData {
    /// All is judged when a reader answers, since only a read shows what is stored.
    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if !self.trace.note_alone(sent, reply, conn) {
            return;
        }
        let Some(calls) = Calls::ending_in_a_read(&self.trace, &mut self.profiles, conn) else {
            return;
        };
        text::judge(&calls, verdicts);
        filters::judge(&calls, verdicts);
        existence::judge_creation(&calls, verdicts);
        if let Some(around) = calls.around(calls.last()) {
            edits::judge(&calls, &around, verdicts);
            existence::judge_deletion(&calls, &around, verdicts);
            untouched::judge(&calls, &around, verdicts);
        }
    }

    fn effects(&mut self, sent: &Sent, all: &Effects, conn: &Connection, verdicts: &mut Verdicts) {
        mode::judge(sent, all, conn, verdicts);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::judge::Judge;

    /// The rules that are broken if a file is listed only after a refused call has named it.
    fn broken_by(file: &str) -> Vec<&'static str> {
        let (now, observers) = (Instant::now(), vec![observer::<StoredData>()]);
        let mut judge =
            Judge::new(Revision::MODERN, TransportKind::Stdio, Arc::default(), observers, now);
        let says = |text: &str| json!({"content": [{"type": "text", "text": text}]});
        let list = || json!({"name": "list_files", "arguments": {}});
        let exchanges = [
            (
                "tools/list",
                json!({}),
                json!({"tools": [{"name": "list_files"}, {"name": "edit_file"}]}),
            ),
            ("tools/call", list(), says("a.csv")),
            (
                "tools/call",
                json!({"name": "edit_file", "arguments": {"path": file}}),
                json!({"isError": true}),
            ),
            ("tools/call", list(), says(&format!("a.csv\n{file}"))),
        ];
        for (id, (method, params, result)) in exchanges.into_iter().enumerate() {
            let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            judge.sent(format!("{request}\n").as_bytes(), now);
            judge.received(
                json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string().as_bytes(),
                now,
            );
        }
        judge.take_verdicts().violations.iter().map(|it| it.rule.id).collect()
    }

    #[test]
    fn a_sample_that_the_harness_makes_is_no_change_by_the_tool() {
        assert_eq!(broken_by("zqbcdfghj.csv"), ["data/refused-changes"]);
        assert_eq!(broken_by("assay-sample-zqbcdfghj.csv"), [""; 0]);
    }
}
