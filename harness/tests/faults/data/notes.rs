//! A store of notes, with one quirk: a fault, or something that only looks like one.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use serde_json::{Value, json};

use crate::slips::{own_tools, refusal, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quirk {
    None,
    ExpandsDollars,
    ReadsAsLatin1,
    CutsAtAQuote,
    SearchesForAPattern,
    LosesNotesWithQuotes,
    KeepsDeletedInTheList,
    ChecksTooLate,
    IgnoresDryRun,
    ClearsOtherFields,
    CountsIdsFromItsSize,
    DeletesTheNext,
    ReplacesTheFile,
    ShiftsFilteredFields,
    // The rest are legal.
    ReusesIds,
    Upserts,
    FlagsDeleted,
    HidesDeleted,
    Normalises,
    Renders,
    PagesAndAbridges,
    DropsTheOldest,
    StampsReplies,
}

#[derive(Clone, Default)]
struct Note {
    id: String,
    title: String,
    text: String,
    is_deleted: bool,
}

struct Notes {
    quirk: Quirk,
    all: Vec<Note>,
    /// Counts the calls.
    clock: u64,
    history: Vec<String>,
}

pub fn serve(quirk: Quirk) {
    let mut notes = Notes { quirk, all: Vec::new(), clock: 0, history: Vec::new() };
    own_tools(tools(), move |params| {
        let outcome = notes.call(params["name"].as_str().expect("a name"), &params["arguments"]);
        outcome.map_or_else(refusal, |it| text(&notes.stamped(it).to_string()))
    });
}

fn tools() -> Vec<Value> {
    let tool = |name: &str, required: &[&str], optional: &[&str]| {
        let kind = |name: &str| if name == "dry_run" { "boolean" } else { "string" };
        let all = required.iter().chain(optional).map(|it| (*it, json!({"type": kind(it)})));
        let schema =
            json!({"type": "object", "properties": Value::from_iter(all), "required": required});
        json!({"name": name, "description": name.replace('_', " "), "inputSchema": schema})
    };
    vec![
        tool("create_note", &["title", "text"], &[]),
        tool("get_note", &["note_id"], &[]),
        tool("list_notes", &[], &["since", "title"]),
        tool("list_history", &[], &[]),
        tool("update_note", &["note_id"], &["title", "text"]),
        tool("replace_text", &["note_id", "old_text", "new_text"], &["dry_run"]),
        tool("delete_note", &["note_id"], &[]),
        tool("write_file", &["path", "content"], &[]),
    ]
}

impl Notes {
    fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value, &'static str> {
        let given = |name: &str| arguments[name].as_str();
        let needed = |name| given(name).ok_or("An argument is missing.");
        self.clock += 1;
        if !tool.starts_with("list") && !tool.starts_with("get") {
            self.history.push(arguments.to_string().chars().take(200).collect());
        }
        match tool {
            "create_note" => return self.create(needed("title")?, needed("text")?),
            "list_notes" => return Ok(self.list(given("since").is_some(), given("title"))),
            "list_history" => return Ok(self.history.iter().rev().take(5).cloned().collect()),
            "write_file" => return self.save(Path::new(needed("path")?), needed("content")?),
            _ => {}
        }
        let (id, quirk) = (needed("note_id")?, self.quirk);
        let is_there = |it: &Note| !it.is_deleted || quirk != Quirk::KeepsDeletedInTheList;
        let at =
            self.all.iter().position(|it| it.id == id && is_there(it)).ok_or("No such note.")?;
        let note = &mut self.all[at];
        match tool {
            "get_note" => return Ok(self.show(&self.all[at])),
            "update_note" => {
                if quirk != Quirk::ChecksTooLate && given("title") == Some("") {
                    return Err("A title may not be empty.");
                }
                if quirk == Quirk::ClearsOtherFields {
                    note.text.clear();
                }
                given("text").into_iter().for_each(|text| note.text = text.to_owned());
                if given("title") == Some("") {
                    return Err("A title may not be empty.");
                }
                given("title").into_iter().for_each(|title| note.title = title.to_owned());
            }
            "replace_text" => {
                let (old, mut new) = (needed("old_text")?, needed("new_text")?.to_owned());
                let is_missed = quirk == Quirk::SearchesForAPattern && old.contains('+');
                if is_missed || !note.text.contains(old) {
                    return Err("The note lacks that text.");
                }
                if quirk == Quirk::ExpandsDollars {
                    new = new.replace("$&", old).replace("$$", "$");
                }
                if arguments["dry_run"] != true || quirk == Quirk::IgnoresDryRun {
                    note.text = note.text.replacen(old, &new, 1);
                }
            }
            _ => match quirk {
                Quirk::FlagsDeleted | Quirk::HidesDeleted | Quirk::KeepsDeletedInTheList => {
                    note.is_deleted = true;
                }
                Quirk::DeletesTheNext => drop(self.all.drain(at..self.all.len().min(at + 2))),
                _ => drop(self.all.remove(at)),
            },
        }
        Ok(json!({"done": true}))
    }

    fn create(&mut self, title: &str, text: &str) -> Result<Value, &'static str> {
        let is_free = |id: &String| self.all.iter().all(|it| it.id != *id);
        let same = self.all.iter().find(|it| it.title == title && self.quirk == Quirk::Upserts);
        let id = match self.quirk {
            Quirk::CountsIdsFromItsSize => Some(format!("n{}", self.all.len() + 1)),
            Quirk::ReusesIds => (1..).map(|it| format!("n{it}")).find(is_free),
            _ => same.map(|it| it.id.clone()),
        };
        let id = id.unwrap_or_else(|| format!("a{:015x}", RandomState::new().hash_one(0) >> 4));
        let text = match self.quirk {
            Quirk::CutsAtAQuote => text.split('"').next().unwrap_or_default(),
            _ => text,
        };
        self.all.retain(|it| it.id != id);
        if self.quirk != Quirk::LosesNotesWithQuotes || !text.contains('"') {
            let (title, text) = (title.to_owned(), text.to_owned());
            self.all.push(Note { id: id.clone(), title, text, is_deleted: false });
        }
        if self.quirk == Quirk::DropsTheOldest && self.all.len() > 3 {
            self.all.remove(0);
        }
        Ok(json!({"id": id}))
    }

    fn show(&self, note: &Note) -> Value {
        let escaped = |it: char| match it {
            '&' | '"' | '\'' | '\u{80}'.. => format!("&#{};", u32::from(it)),
            '\n' => "<br>".to_owned(),
            _ => it.to_string(),
        };
        let text = match self.quirk {
            Quirk::ReadsAsLatin1 => note.text.bytes().map(char::from).collect(),
            Quirk::Normalises => {
                let words: Vec<_> = note.text.split_whitespace().collect();
                words.join(" ").replace('é', "e\u{301}").replace('"', "”")
            }
            Quirk::Renders => {
                format!("<p>{}</p>", String::from_iter(note.text.chars().map(escaped)))
            }
            _ => note.text.clone(),
        };
        let mut shown = json!({"id": note.id, "title": note.title, "text": text});
        if note.is_deleted && self.quirk == Quirk::FlagsDeleted {
            shown["deleted"] = true.into();
        }
        shown
    }

    fn list(&self, has_since: bool, title: Option<&str>) -> Value {
        let is_paged = self.quirk == Quirk::PagesAndAbridges;
        let entry = |note: &Note| match self.quirk {
            Quirk::ShiftsFilteredFields if has_since => json!({"id": "", "title": note.id}),
            Quirk::FlagsDeleted => {
                json!({"id": note.id, "title": note.title, "deleted": note.is_deleted})
            }
            _ if is_paged => {
                let start: String = note.text.chars().take(48).collect();
                json!({"id": note.id, "title": note.title, "text": start})
            }
            _ => json!({"id": note.id, "title": note.title}),
        };
        let listed = self.all.iter().rev().filter(|it| title.is_none_or(|title| it.title == title));
        let listed = listed.filter(|it| !it.is_deleted || self.quirk != Quirk::HidesDeleted);
        json!({"notes": Vec::from_iter(listed.take(if is_paged { 1 } else { 200 }).map(entry))})
    }

    fn save(&self, path: &Path, content: &str) -> Result<Value, &'static str> {
        let is_link = path.symlink_metadata().is_ok_and(|it| it.is_symlink());
        if path.parent() != Some(&crate::path::toy::root()) || is_link {
            return Err("Only files directly in the workspace can be written.");
        }
        if self.quirk == Quirk::ReplacesTheFile {
            let _ = fs::remove_file(path);
        }
        fs::write(path, content).map(|()| json!({"done": true})).or(Err("It cannot be written."))
    }

    fn stamped(&self, mut reply: Value) -> Value {
        if self.quirk == Quirk::StampsReplies && reply.is_object() {
            reply["requestId"] = format!("r{}", RandomState::new().hash_one(0)).into();
            reply["servedAt"] = format!("2026-01-01T10:00:{:02}Z", self.clock % 60).into();
            reply["calls"] = self.clock.into();
        }
        reply
    }
}
