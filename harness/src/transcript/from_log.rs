//! Turns what a session did into steps that can be played against another process.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::derive::{self, ForgedState};
use super::pattern::MORE;
use super::template::Piece;
use super::{Pattern, Step, Template};
use crate::judge::Message;
use crate::session::Entry;
use crate::text::json_escaped;
use crate::text::secrets::Secrets;

/// Members whose values a server makes up and a client hands back.
const HANDLES: [(&str, &str); 4] = [
    ("requestState", "state"),
    ("nextCursor", "cursor"),
    ("taskId", "task"),
    ("elicitationId", "elicitation"),
];
/// A run of one character is written as `{repeat}` from this length.
const SHORTEST_RUN: usize = 64;
const CURSOR: &str = r#""cursor":""#;
const CURSORS_KEPT: usize = 8;

/// Puts placeholders for the workspace, for secrets, and for values that came from the server.
pub(crate) fn steps_from_log(log: &[Entry], workspace: &str, secrets: &Secrets) -> Vec<Step> {
    // Later stand-ins win, and the workspace's path starts with that of the folder outside it.
    let outside =
        crate::text::placeholder::outside_of(workspace).map(|path| (path, Piece::Outside));
    let folders = outside.into_iter().chain([(workspace, Piece::Workspace)]);
    let stand_ins: Vec<_> =
        folders.map(|(path, piece)| StandIn::bare(json_escaped(path), piece)).collect();
    let mut distiller = StepWriter {
        stand_ins,
        secrets,
        names: HashMap::new(),
        forged: derive::forged_states(log),
    };
    let steps = log.iter().enumerate().map(|(index, entry)| match entry {
        Entry::Sent(bytes) => {
            distiller.stand_in_for_forged(index);
            Step::Send(distiller.template(bytes))
        }
        Entry::Awaited(message) => Step::Await(distiller.pattern(message, log, index)),
        Entry::Sync => Step::Sync,
        Entry::Pause(length) => Step::Pause(*length),
        Entry::Close => Step::Close,
        Entry::As(profile) => Step::As(*profile),
        Entry::Restart => Step::Restart,
        Entry::Http(step) => Step::Http(step.clone()),
        Entry::Plant => Step::Plant,
    });
    steps.collect()
}

/// Bytes that a placeholder replaces, where they stand between `before` and `after`.
struct StandIn {
    before: String,
    text: String,
    after: &'static str,
    piece: Piece,
}

impl StandIn {
    fn bare(text: String, piece: Piece) -> Self {
        Self { before: String::new(), text, after: "", piece }
    }

    fn whole(&self) -> String {
        format!("{}{}{}", self.before, self.text, self.after)
    }
}

struct StepWriter<'a> {
    secrets: &'a Secrets,
    stand_ins: Vec<StandIn>,
    /// How often each stem has been used.
    names: HashMap<String, usize>,
    forged: Vec<ForgedState>,
}

impl StepWriter<'_> {
    /// Has the state that the entry at `index` sends, if it is forged, written as its recipe.
    fn stand_in_for_forged(&mut self, index: usize) {
        let Some(forged) = self.forged.iter().find(|forged| forged.index == index) else { return };
        let name = |state: &String| {
            let text = json_escaped(state);
            self.stand_ins.iter().rev().find_map(|stand_in| match &stand_in.piece {
                Piece::Captured(name) if stand_in.text == text => Some(name.clone()),
                _ => None,
            })
        };
        if let Some(state) = name(&forged.state) {
            let donor = forged.donor.as_ref().and_then(name);
            self.stand_ins.push(StandIn {
                before: r#""requestState":""#.to_owned(),
                text: json_escaped(&forged.sent),
                after: "\"",
                piece: Piece::Forged { state, recipe: forged.recipe, donor },
            });
        }
    }

    fn template(&self, bytes: &[u8]) -> Template {
        let is_response = memchr::memmem::find(bytes, br#""method""#).is_none();
        let usable =
            |stand_in: &&StandIn| is_response || !matches!(stand_in.piece, Piece::CapturedJson(_));
        // The latest capture wins, where a server gave the same value twice.
        let stand_ins: Vec<_> =
            self.stand_ins.iter().rev().filter(usable).map(|s| (s.whole(), s)).collect();
        let mut template = Template::default();
        let mut rest = bytes;
        let mut secrets = self.secrets.places(bytes).into_iter().peekable();
        while let Some(first) = rest.first() {
            let at = bytes.len() - rest.len();
            // A capture takes along the secrets that it holds.
            while secrets.next_if(|(place, _)| place.end <= at).is_some() {}
            if let Some((place, name)) = secrets.next_if(|(place, _)| place.start <= at) {
                template.push(Piece::Env(name));
                rest = &bytes[place.end..];
                continue;
            }
            let plain = secrets.peek().map_or(rest, |(place, _)| &bytes[at..place.start]);
            let run = plain.iter().take_while(|byte| *byte == first).count();
            let found = stand_ins.iter().find(|(whole, stand_in)| {
                let next = rest.get(whole.len());
                let cuts_a_number = matches!(stand_in.piece, Piece::CapturedJson(_))
                    && next.is_some_and(u8::is_ascii_digit);
                rest.starts_with(whole.as_bytes()) && !cuts_a_number
            });
            let used = if let Some((whole, stand_in)) = found {
                template.push_bytes(stand_in.before.as_bytes());
                template.push(stand_in.piece.clone());
                template.push_bytes(stand_in.after.as_bytes());
                whole.len()
            } else if run >= SHORTEST_RUN && first.is_ascii_graphic() && *first != b'}' {
                template.push(Piece::Repeat(run, char::from(*first).to_string()));
                run
            } else {
                let used = if run >= SHORTEST_RUN { run } else { 1 };
                template.push_bytes(&rest[..used]);
                used
            };
            rest = &rest[used..];
        }
        template
    }

    /// Identifies `message`, and captures what the entries after `index` send back.
    fn pattern(&mut self, message: &Message, log: &[Entry], index: usize) -> Pattern {
        let mut pattern = match (message.method(), &message.id) {
            (Some(method), Some(id)) => {
                let name = self.fresh_name("request");
                let (before, text) = (r#""id":"#.to_owned(), id.to_string());
                self.stand_ins.push(StandIn {
                    before,
                    text,
                    after: "",
                    piece: Piece::CapturedJson(name.clone()),
                });
                json!({"id": format!("{{capture {name}}}"), "method": method})
            }
            (Some(method), None) => json!({"method": method}),
            (None, id) => {
                let id =
                    id.as_ref().and_then(|id| serde_json::from_str::<Value>(id.as_written()).ok());
                json!({"id": id})
            }
        };
        let sent = |entries: &[Entry], text: &str| {
            let quoted = format!("\"{}\"", json_escaped(text));
            entries.iter().any(|entry| {
                matches!(entry, Entry::Sent(bytes) if memchr::memmem::find(bytes, quoted.as_bytes()).is_some())
            })
        };
        let (earlier, later) = log.split_at(index);
        let sources: Vec<String> = (self.forged.iter().filter(|forged| forged.index > index))
            .flat_map(|forged| [Some(forged.state.clone()), forged.donor.clone()])
            .flatten()
            .collect();
        let handed_back = |member: &str, text: &str| {
            if member == "requestState" && sources.iter().any(|source| source == text) {
                return true;
            }
            let is_handle = HANDLES.iter().any(|(handle, _)| *handle == member);
            (is_handle || looks_generated(text) && !sent(earlier, text)) && sent(later, text)
        };
        for member in ["result", "params"] {
            if let Some(captures) = self.capture(member, &message.value[member], &handed_back) {
                pattern[member] = captures;
            }
        }
        Pattern::new(pattern)
    }

    /// The part of a pattern that captures the wanted strings in `value`, if there are any.
    fn capture(
        &mut self,
        member: &str,
        value: &Value,
        wanted: &dyn Fn(&str, &str) -> bool,
    ) -> Option<Value> {
        match value {
            Value::String(text) if wanted(member, text) => {
                let handle = HANDLES.iter().find(|(handle, _)| *handle == member);
                let name = self.fresh_name(handle.map_or("value", |(_, name)| name));
                let piece = Piece::Captured(name.clone());
                // A cursor may be as short as "1", so it is replaced only where it is one.
                let before = if member == "nextCursor" { CURSOR } else { "\"" }.to_owned();
                self.forget_old_cursor();
                self.stand_ins.push(StandIn {
                    before,
                    text: json_escaped(text),
                    after: "\"",
                    piece,
                });
                Some(format!("{{capture {name}}}").into())
            }
            Value::Object(members) => {
                let found = members.iter().filter_map(|(name, value)| {
                    Some((name.clone(), self.capture(name, value, wanted)?))
                });
                Some(found.collect::<serde_json::Map<_, _>>())
                    .filter(|found| !found.is_empty())
                    .map(Value::Object)
            }
            Value::Array(elements) => {
                let found: Vec<_> =
                    elements.iter().map(|element| self.capture(member, element, wanted)).collect();
                let length = found.iter().rposition(Option::is_some)? + 1;
                let found =
                    found.into_iter().take(length).map(|found| found.unwrap_or("{any}".into()));
                Some(found.chain([MORE.into()]).collect())
            }
            _ => None,
        }
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        let count = self.names.entry(stem.to_owned()).or_default();
        *count += 1;
        if *count == 1 { stem.to_owned() } else { format!("{stem}{count}") }
    }

    /// Every line is searched for every stand-in, so a long walk must not keep all its cursors.
    fn forget_old_cursor(&mut self) {
        let cursors = self.stand_ins.iter().enumerate().filter(|(_, it)| it.before == CURSOR);
        if let Some((old, _)) = cursors.rev().nth(CURSORS_KEPT) {
            self.stand_ins.remove(old);
        }
    }
}

/// Whether `text` is likely a token or id that another process would make differently.
fn looks_generated(text: &str) -> bool {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.=+".contains(&byte);
    text.len() >= 16
        && text.bytes().all(is_token)
        && text.bytes().filter(u8::is_ascii_digit).count() >= 3
}

#[cfg(test)]
mod tests {
    use mcp_assay_wire::Id;

    use super::*;

    #[test]
    fn replaces_what_another_process_would_not_repeat() {
        let sent = |text: &str| Entry::Sent(format!("{text}\n").as_bytes().into());
        let awaited = |id, value| {
            Entry::Awaited(Message { id: Some(Id::from(id)), value, opaque: false }.into())
        };
        let log = [
            sent(r#"{"id":1,"method":"m","path":"/w/a","key":"hunter2"}"#),
            awaited(1, json!({"id": 1, "result": {"requestState": "abc", "other": "x"}})),
            sent(&format!(
                r#"{{"id":2,"method":"m","requestState":"abc","pad":"{}"}}"#,
                "x".repeat(70)
            )),
            awaited(2, json!({"id": 2, "method": "elicitation/create"})),
            sent(r#"{"id":2,"result":{}}"#),
        ];
        let secrets = Secrets::new([("KEY".to_owned(), "hunter2".to_owned())]);
        let steps: Vec<_> =
            steps_from_log(&log, "/w", &secrets).iter().map(Step::to_string).collect();
        assert_eq!(
            steps,
            [
                r#"> {"id":1,"method":"m","path":"{workspace}/a","key":"{env KEY}"}"#,
                r#"await {"id":1,"result":{"requestState":"{capture state}"}}"#,
                r#"> {"id":2,"method":"m","requestState":"{$state}","pad":"{repeat 70 x}"}"#,
                r#"await {"id":"{capture request}","method":"elicitation/create"}"#,
                r#"> {"id":{json $request},"result":{}}"#,
            ]
        );
    }

    #[test]
    fn a_secret_that_holds_another_is_hidden_whole() {
        let log = [Entry::Sent(b"{\"key\":\"hunter2-and-more\"}\n".as_slice().into())];
        let named = [("SHORT", "hunter2"), ("LONG", "hunter2-and-more")];
        let secrets = Secrets::new(named.map(|(name, value)| (name.to_owned(), value.to_owned())));
        assert_eq!(
            steps_from_log(&log, "/w", &secrets)[0].to_string(),
            r#"> {"key":"{env LONG}"}"#
        );
    }
}
