//! What a request drew, as lines that can be compared and read. Nothing that only an SDK decides
//! is in them: not the layout of JSON text, nor how a refusal is carried or wrapped.

use std::fmt::Write;

use serde_json::Value;

use crate::judge::{Input, Message};
use crate::spec::protocol::{self, List, code};
use crate::text::placeholder::generalize;
use crate::text::refusal::{is_validation, says_nothing, unwrapped};
use crate::text::{json_text, printable};
use crate::values::nested;

const MOST_LINES: usize = 5_000;
const LONGEST_LINE: usize = 16 << 10;

/// How the places begin of the parts that not every play has: the author's words in a refusal,
/// the files that the request names, and the others.
pub(super) const SAID: &str = "said ";
pub(super) const FILE: &str = "file ";
pub(super) const OTHER_FILES: &str = "other files:";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Result,
    Refusal,
    /// The server has asked for input, or begun a task.
    Unfinished,
    Silence,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outline {
    pub ending: Ending,
    /// Each is `PLACE: JSON` for a value, or `PLACE | TEXT` for a line of prose.
    pub lines: Vec<String>,
    /// Whether the reply held more, so that what is missing shows nothing.
    pub is_cut: bool,
}

pub(super) struct OutlineWriter<'a> {
    outline: Outline,
    workspace: Option<&'a str>,
}

impl Ending {
    pub(super) const ALL: [Self; 3] = [Self::Result, Self::Refusal, Self::Unfinished];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Result => "result",
            Self::Refusal => "refusal",
            Self::Unfinished => "unfinished",
            Self::Silence => "no reply",
        }
    }

    pub(super) fn as_noun(self) -> &'static str {
        match self {
            Self::Result => "a result",
            Self::Refusal => "a refusal",
            Self::Unfinished => "a question or a task",
            Self::Silence => "no reply",
        }
    }
}

impl Outline {
    /// Of the entry of a list, or of its absence.
    pub(crate) fn of_entry(entry: Option<&Value>) -> Self {
        let mut writer = OutlineWriter::new(Ending::Result, None);
        writer.entry(entry);
        writer.finish()
    }
}

impl<'a> OutlineWriter<'a> {
    fn new(ending: Ending, workspace: Option<&'a str>) -> Self {
        Self { outline: Outline { ending, lines: Vec::new(), is_cut: false }, workspace }
    }

    /// `None` unless the request runs the author's code, or lists the entry that is `wanted`.
    pub(super) fn of(
        input: &Input,
        reply: Option<&Message>,
        wanted: Option<&str>,
        workspace: &'a str,
    ) -> Option<Self> {
        let listed = List::of(&input.method).zip(wanted);
        if listed.is_none() && !protocol::does_work(&input.method) {
            return None;
        }
        let Some(reply) = reply else { return Some(Self::new(Ending::Silence, None)) };
        let ending = match reply.final_result() {
            // A server that has no such list has no such entry.
            _ if listed.is_some() => Ending::Result,
            _ if reply.is_refusal() => Ending::Refusal,
            Some(_) => Ending::Result,
            None => Ending::Unfinished,
        };
        let mut writer = Self::new(ending, Some(workspace));
        writer.outline.is_cut = reply.opaque;
        let result = &reply.value["result"];
        match (ending, listed) {
            (_, Some((list, wanted))) => {
                writer.entry(list.find(list.entries(result), wanted));
            }
            (Ending::Result, None) => writer.result(result),
            (Ending::Refusal, _) if input.tool().is_some() => writer.refusal(reply),
            _ => {}
        }
        Some(writer)
    }

    pub(super) fn finish(self) -> Outline {
        self.outline
    }

    fn entry(&mut self, entry: Option<&Value>) {
        self.value("entry", entry.unwrap_or(&Value::Null));
    }

    fn result(&mut self, result: &Value) {
        // For an empty list, one SDK sends this text and another no content.
        let is_empty = result["content"][0]["text"] == "[]" && result["content"][1].is_null();
        let items = |name: &str| result[name].as_array().into_iter().flatten();
        items("content")
            .filter(|_| !is_empty)
            .chain(items("contents"))
            .for_each(|block| self.block(block));
        for message in items("messages") {
            self.value("role", &message["role"]);
            self.block(&message["content"]);
        }
        let text = &result["content"][0]["text"];
        let parsed = text.as_str().and_then(|it| serde_json::from_str::<Value>(it).ok());
        let repeats = |it: &Value| !is_empty && (it == text || Some(it) == parsed.as_ref());
        let own = &result["structuredContent"];
        let only = own.as_object().filter(|it| it.len() == 1).and_then(|it| it.iter().next());
        match only.filter(|it| !it.1.is_null() && repeats(it.1)) {
            _ if own.is_null() => {}
            _ if repeats(own) => self.push("structured: as the text".into()),
            Some((name, _)) => self.push(format!("structured.{name}: as the text")),
            None => self.value("structured", own),
        }
    }

    fn block(&mut self, block: &Value) {
        let kind = block["type"].as_str().unwrap_or("resource");
        let members = block.as_object().into_iter().flatten();
        for (name, value) in members.filter(|it| !it.1.is_null() && it.0 != "type") {
            match (name.as_str(), value) {
                ("_meta", _) => {}
                ("resource", _) => self.block(value),
                ("text", Value::String(text)) => self.text("text", text),
                _ => self.value(&format!("{kind}.{name}"), value),
            }
        }
    }

    fn refusal(&mut self, reply: &Message) {
        let said = reply.refusal_text().unwrap_or_default();
        let is_sdks = reply.code() == Some(code::INVALID_PARAMS) || is_validation(said);
        if !is_sdks && !says_nothing(said) && !said.is_empty() {
            self.prose(SAID.trim_end(), unwrapped(unwrapped(said)));
        }
    }

    /// A whole text, which may be JSON.
    pub(super) fn text(&mut self, place: &str, text: &str) {
        match nested::parse_text(&text.into()) {
            Some(value) => self.value(place, &value),
            None => self.prose(place, text),
        }
    }

    fn prose(&mut self, place: &str, text: &str) {
        for line in text.split('\n').take(MOST_LINES + 1) {
            self.push(if line.is_empty() {
                format!("{place} |")
            } else {
                format!("{place} | {line}")
            });
        }
    }

    fn value(&mut self, place: &str, value: &Value) {
        match value {
            _ if self.outline.lines.len() >= MOST_LINES => self.outline.is_cut = true,
            Value::Object(members) if !members.is_empty() => {
                members.iter().for_each(|(name, it)| self.value(&format!("{place}.{name}"), it));
            }
            // A row of a table stays together, so that the ends of the rows show.
            Value::Array(items) if place.ends_with("[]") && items.iter().all(is_cell) => {
                let cells: Vec<_> = items.iter().map(scalar).collect();
                self.push(format!("{place}: [{}]", cells.join(", ")));
            }
            Value::Array(items) if !items.is_empty() => {
                items.iter().for_each(|it| self.value(&format!("{place}[]"), it));
            }
            Value::String(text) if nested::parse_text(value).is_some() => {
                self.push(format!("{place}: JSON in a string"));
                self.text(place, text);
            }
            Value::String(text) if text.contains('\n') => self.prose(place, text),
            _ => self.push(format!("{place}: {}", scalar(value))),
        }
    }

    pub(super) fn push(&mut self, line: String) {
        if self.outline.lines.len() >= MOST_LINES {
            self.outline.is_cut = true;
            return;
        }
        let line = match self.workspace {
            // A backslash in the path is doubled in JSON.
            Some(path) => generalize(&generalize(&line, path), &crate::text::json_escaped(path)),
            None => line,
        };
        let line = crate::text::cut(&printable(&line), LONGEST_LINE);
        // An editor would take white space off the end of a line.
        let mut kept = line.trim_end().to_owned();
        let _ =
            line[kept.len()..].chars().try_for_each(|it| write!(kept, "{}", it.escape_unicode()));
        self.outline.lines.push(kept);
    }
}

fn is_cell(value: &Value) -> bool {
    !value.is_array() && !value.is_object()
}

/// One language writes 1.0 where another writes 1.
fn scalar(value: &Value) -> String {
    json_text(value).trim_end_matches(".0").to_owned()
}

/// Where in the reply a line is from.
pub(crate) fn place_of(line: &str) -> &str {
    let ends = [": ", " |"].into_iter().filter_map(|mark| line.find(mark));
    &line[..ends.min().unwrap_or(line.len())]
}

#[cfg(test)]
impl Outline {
    pub(super) fn of_result(result: Value) -> Self {
        let mut writer = OutlineWriter::new(Ending::Result, Some("/w"));
        writer.result(&result);
        writer.finish()
    }
}
