//! Turns what a session did into steps that can be played against another process.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use super::forged::{ForgedState, forged_states};
use super::template::Piece;
use super::{Pattern, Step, Template};
use crate::judge::Message;
use crate::session::{Capture, Entry, Source};
use crate::text::json_escaped;
use crate::text::secrets::Secrets;

/// A run of one character is written as `{repeat}` from this length.
const SHORTEST_RUN: usize = 64;

/// Puts placeholders for the workspace, for secrets, and for the captures that the log records.
/// A value whose source is not in this log is written as it was sent.
pub(crate) fn steps_from_log(log: &[Entry], workspace: &str, secrets: &Secrets) -> Vec<Step> {
    let log = &without_copies(log);
    let forged = forged_states(log);
    let mut wanted: HashMap<*const Message, BTreeSet<&str>> = HashMap::new();
    let captured = log.iter().flat_map(Entry::captures).map(|capture| &capture.source);
    let altered = forged.iter().flatten().flat_map(|it| [&it.state].into_iter().chain(&it.donor));
    for Source { message, pointer } in captured.chain(altered) {
        wanted.entry(Arc::as_ptr(message)).or_default().insert(pointer);
    }
    // The workspace goes first, since its path starts with that of the folder outside it.
    let outside = crate::text::placeholder::outside_of(workspace)
        .map(|path| (json_escaped(path), Piece::Outside));
    let folders =
        [(json_escaped(workspace), Piece::Workspace)].into_iter().chain(outside).collect();
    let mut writer =
        StepWriter { secrets, folders, wanted, names: HashMap::new(), counts: HashMap::new() };
    let steps = log.iter().zip(&forged).map(|(entry, forged)| match entry {
        Entry::Sent(bytes, captures) => {
            Step::Send(writer.template(bytes, writer.placeholders(captures, forged.as_ref())))
        }
        Entry::Awaited(message) => Step::Await(writer.pattern(message)),
        Entry::Control(control) => Step::Control(control.clone()),
    });
    steps.collect()
}

/// Each case has a copy of the calls that it depends on, which were sent only once.
fn without_copies(log: &[Entry]) -> Vec<Entry> {
    let mut seen = HashSet::new();
    let is_new = |entry: &&Entry| match entry {
        Entry::Sent(bytes, _) => seen.insert(Arc::as_ptr(bytes).addr()),
        Entry::Awaited(message) => seen.insert(Arc::as_ptr(message).addr()),
        Entry::Control(_) => true,
    };
    log.iter().filter(is_new).cloned().collect()
}

struct StepWriter<'a> {
    secrets: &'a Secrets,
    folders: Vec<(String, Piece)>,
    /// For each message, the pointers of the values that later lines use.
    wanted: HashMap<*const Message, BTreeSet<&'a str>>,
    /// The name of each value that has been captured so far.
    names: HashMap<(*const Message, &'a str), String>,
    /// How many names each stem has given.
    counts: HashMap<&'static str, usize>,
}

impl StepWriter<'_> {
    /// Identifies `message`, and captures what later lines use of it.
    fn pattern(&mut self, message: &Arc<Message>) -> Pattern {
        let mut pointers = self.wanted.remove(&Arc::as_ptr(message)).unwrap_or_default();
        let mut pattern = Pattern(match (message.method(), &message.id) {
            (Some(method), id) => {
                // Capturing the id also tells a request from a notification.
                pointers.extend(id.as_ref().map(|_| "/id"));
                json!({"method": method})
            }
            (None, id) => {
                json!({"id": id.as_ref().and_then(|id| id.as_written().parse::<Value>().ok())})
            }
        });
        for &pointer in &pointers {
            // A pattern cannot capture both a value and a part of it.
            if pointer.match_indices('/').any(|(end, _)| pointers.contains(&pointer[..end])) {
                continue;
            }
            let name = self.fresh_name(pointer);
            pattern.capture(&name, &message.value, pointer);
            self.names.insert((Arc::as_ptr(message), pointer), name);
        }
        pattern
    }

    fn fresh_name(&mut self, pointer: &str) -> String {
        let stem = match pointer.rsplit('/').next().unwrap_or_default() {
            _ if pointer == "/id" => "request",
            "requestState" => "state",
            "nextCursor" => "cursor",
            "taskId" => "task",
            "elicitationId" => "elicitation",
            _ => "value",
        };
        match self.counts.entry(stem).and_modify(|count| *count += 1).or_insert(1) {
            1 => stem.to_owned(),
            count => format!("{stem}{count}"),
        }
    }

    /// The placeholders for the server's values in a line, in the order of their places.
    fn placeholders(
        &self,
        captures: &[Capture],
        forged: Option<&ForgedState>,
    ) -> Vec<(Range<usize>, Piece)> {
        let name = |it: &Source| self.names.get(&(Arc::as_ptr(&it.message), &it.pointer)).cloned();
        let captured = captures.iter().filter_map(|Capture { source, span, is_json }| {
            let piece = if *is_json { Piece::CapturedJson } else { Piece::Captured };
            Some((span.clone(), piece(name(source)?)))
        });
        let forged = forged.and_then(|ForgedState { span, state, recipe, donor }| {
            let (state, donor) = (name(state)?, donor.as_ref().and_then(name));
            Some((span.clone(), Piece::Forged { state, recipe: *recipe, donor }))
        });
        let mut all: Vec<_> = forged.into_iter().chain(captured).collect();
        all.sort_by_key(|(span, _)| span.start);
        all
    }

    fn template(&self, bytes: &[u8], placeholders: Vec<(Range<usize>, Piece)>) -> Template {
        let (mut template, mut at) = (Template::default(), 0);
        let mut placeholders = placeholders.into_iter().peekable();
        let mut secrets = self.secrets.places(bytes).into_iter().peekable();
        while let Some(&first) = bytes.get(at) {
            // A capture takes along the secrets that it holds.
            while secrets.next_if(|(place, _)| place.end <= at).is_some() {}
            while placeholders.next_if(|(span, _)| span.start < at).is_some() {}
            let starts =
                [placeholders.peek().map(|it| it.0.start), secrets.peek().map(|it| it.0.start)];
            let plain =
                &bytes[at..starts.into_iter().flatten().min().unwrap_or(bytes.len()).max(at)];
            let run = plain.iter().take_while(|byte| **byte == first).count();
            let folder = self.folders.iter().find(|it| bytes[at..].starts_with(it.0.as_bytes()));
            if let Some((span, piece)) = placeholders.next_if(|(span, _)| span.start == at) {
                template.pieces.push(piece);
                at = span.end;
            } else if let Some((place, name)) = secrets.next_if(|(place, _)| place.start <= at) {
                template.pieces.push(Piece::Env(name));
                at = place.end;
            } else if let Some((path, piece)) = folder {
                template.pieces.push(piece.clone());
                at += path.len();
            } else if run >= SHORTEST_RUN && first.is_ascii_graphic() && first != b'}' {
                template.pieces.push(Piece::Repeat(run, char::from(first).to_string()));
                at += run;
            } else {
                let length = if run >= SHORTEST_RUN { run } else { 1 };
                template.push_bytes(&bytes[at..at + length]);
                at += length;
            }
        }
        template
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_wire::Frame;

    use super::*;
    use crate::session::handles_in;

    /// Lines that start with `<` came from the server.
    fn log_of(lines: &[&str]) -> Vec<Entry> {
        lines.iter().fold(Vec::new(), |mut log, line| {
            log.push(match line.strip_prefix('<').map(|json| Frame::parse(json.as_bytes())) {
                Some(Frame::Object(envelope)) => Entry::Awaited(Message::read(&envelope).into()),
                _ => Entry::Sent(
                    format!("{line}\n").as_bytes().into(),
                    handles_in(line.as_bytes(), &log),
                ),
            });
            log
        })
    }

    #[test]
    fn replaces_what_another_process_would_not_repeat() {
        let pad = "x".repeat(70);
        let log = log_of(&[
            r#"{"id":1,"method":"m","path":"/w/a","key":"hunter2"}"#,
            r#"<{"id":1,"result":{"requestState":"abc","other":"x"}}"#,
            &format!(
                r#"{{"id":2,"method":"abc","params":{{"requestState":"abc"}},"pad":"{pad}"}}"#
            ),
            r#"<{"id":2,"method":"elicitation/create"}"#,
            r#"{"id":2,"result":{}}"#,
            r#"<{"id":2,"result":{"task":{"taskId":"7"}}}"#,
            r#"{"id":7,"method":"m","params":{"taskId":"7","n":1e999}}"#,
        ]);
        let secrets = Secrets::new([("KEY".to_owned(), "hunter2".to_owned())]);
        let steps: Vec<_> =
            steps_from_log(&log, "/w", &secrets).iter().map(Step::to_string).collect();
        assert_eq!(
            steps,
            [
                r#"> {"id":1,"method":"m","path":"{workspace}/a","key":"{env KEY}"}"#,
                r#"await {"id":1,"result":{"requestState":"{capture state}"}}"#,
                r#"> {"id":2,"method":"abc","params":{"requestState":"{$state}"},"pad":"{repeat 70 x}"}"#,
                r#"await {"id":"{capture request}","method":"elicitation/create"}"#,
                r#"> {"id":{json $request},"result":{}}"#,
                r#"await {"id":2,"result":{"task":{"taskId":"{capture task}"}}}"#,
                r#"> {"id":7,"method":"m","params":{"taskId":"{$task}","n":1e999}}"#,
            ]
        );
    }

    #[test]
    fn a_secret_that_holds_another_is_hidden_whole() {
        let log = log_of(&[r#"{"key":"hunter2-and-more"}"#]);
        let named = [("SHORT", "hunter2"), ("LONG", "hunter2-and-more")];
        let secrets = Secrets::new(named.map(|(name, value)| (name.to_owned(), value.to_owned())));
        assert_eq!(
            steps_from_log(&log, "/w", &secrets)[0].to_string(),
            r#"> {"key":"{env LONG}"}"#
        );
    }
}
