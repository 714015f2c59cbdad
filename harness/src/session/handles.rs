//! The places where the protocol has a client hand back what the server gave it.

use mcp_assay_wire::Id;
use memchr::memmem;
use serde_json::Value;

use super::capture::{Capture, Source, find_json};
use super::log::Entry;
use crate::values::nested;

type Path = &'static [&'static str];

const TASK: &[Path] = &[&["result", "task", "taskId"], &["result", "taskId"]];
/// For each handle: a word that a line with it has, its pointer there, and where a reply gives it.
const HANDLES: [(&str, &str, &[Path]); 5] = [
    ("requestState", "/params/requestState", &[&["result", "requestState"]]),
    ("cursor", "/params/cursor", &[&["result", "nextCursor"]]),
    ("taskId", "/params/taskId", TASK),
    ("taskIds", "/params/notifications/taskIds/0", TASK),
    ("related-task", "/params/_meta/io.modelcontextprotocol~1related-task/taskId", TASK),
];
/// An answer may pick from the form of one of this many latest questions.
const LATEST_QUESTIONS: usize = 4;
const MOST_CHOICES: usize = 1024;

/// The state, cursor, task id or request id that `line` hands back from a message in `log`.
pub(crate) fn handles_in(line: &[u8], log: &[Entry]) -> Vec<Capture> {
    let present = HANDLES.iter().filter(|(word, ..)| has(line, word));
    let handles = present.filter_map(|(_, pointer, paths)| {
        let sent = serde_json::from_str::<Value>(find_json(line, pointer)?.1).ok();
        let sent = sent.filter(|sent| !sent.is_null())?;
        let mut sources = log.iter().filter_map(Entry::message).filter_map(|message| {
            let gives =
                |path: &&Path| *path.iter().fold(&message.value, |it, name| &it[name]) == sent;
            Some(Source::new(message, format!("/{}", paths.iter().find(gives)?.join("/"))))
        });
        // Each poll repeats the id of a task, and a replay may leave polls out.
        let source = if *paths == TASK { sources.next() } else { sources.next_back() };
        source?.used_in(line, pointer)
    });
    handles.chain(request_id_in(line, log)).collect()
}

fn request_id_in(line: &[u8], log: &[Entry]) -> Option<Capture> {
    let (span, id) = (!has(line, r#""method""#)).then(|| find_json(line, "/id"))??;
    let id = Some(Id::from_json(id));
    let request =
        log.iter().filter_map(Entry::message).rfind(|it| it.method().is_some() && it.id == id)?;
    Some(Capture { source: Source::new(request, "/id"), span, is_json: true })
}

/// The choices and defaults of a form in `log` that the answers in `line` pick.
pub(super) fn choices_in(line: &[u8], log: &[Entry]) -> Vec<Capture> {
    let is_answer = has(line, r#""action""#) && has(line, r#""content""#);
    let sent = is_answer.then(|| serde_json::from_slice::<Value>(line).ok()).flatten();
    let Some(sent) = sent else { return Vec::new() };
    let strings = |value: &Value| {
        let keep = |name: &str, it: &Value| !matches!(name, "_meta" | "arguments") && !it.is_null();
        nested::leaves(value, "", MOST_CHOICES, &keep).into_iter().filter(|it| it.value.is_string())
    };
    let latest = log.iter().filter_map(Entry::message).rev();
    let questions = latest.filter(|it| it.input_required().is_some() || !it.is_reply());
    let offered: Vec<_> = (questions.take(LATEST_QUESTIONS))
        .flat_map(|question| strings(&question.value).map(move |leaf| (question, leaf)))
        .filter(|(_, leaf)| matches!(leaf.name.as_str(), "enum" | "const" | "default"))
        .collect();
    let picks = strings(&sent).filter(|it| it.pointer.contains("/content/")).filter_map(|answer| {
        let (question, choice) = offered.iter().find(|(_, it)| it.value == answer.value)?;
        Source::new(question, &choice.pointer).used_in(line, &answer.pointer)
    });
    picks.collect()
}

fn has(line: &[u8], word: &str) -> bool {
    memmem::find(line, word.as_bytes()).is_some()
}
