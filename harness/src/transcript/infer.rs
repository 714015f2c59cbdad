//! Infers captures in a recording, since a foreign client does not say where its values come from.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use crate::judge::Message;
use crate::session::{Capture, Source};
use crate::values::nested::{self, Leaf};

/// Members whose values a server makes up, however short they are.
const HANDLES: [&str; 4] = ["requestState", "nextCursor", "taskId", "elicitationId"];
/// Of the strings in one message, so many are looked at.
const MOST_STRINGS: usize = 100_000;

#[derive(Default)]
pub(super) struct Inference {
    /// Where the server last gave each text that it seems to have made up.
    given: HashMap<String, Source>,
    /// Such texts that the client has sent. A reply that has one of them only repeats it.
    sent: HashSet<String>,
}

impl Inference {
    pub(super) fn received(&mut self, message: &Arc<Message>) {
        for (text, Leaf { pointer, name, .. }) in strings(&message.value) {
            let is_made_up = HANDLES.contains(&name.as_str())
                || looks_generated(&text) && !self.sent.contains(&text);
            if is_made_up && !pointer.starts_with("/error") {
                self.given.insert(text, Source::new(message, pointer));
            }
        }
    }

    pub(super) fn sent(&mut self, line: &[u8]) -> Vec<Capture> {
        let mut captures = Vec::new();
        for (text, leaf) in strings(&serde_json::from_slice(line).unwrap_or_default()) {
            // A cursor may be as short as "1", so it is replaced only where it is one.
            let fits = |it: &&Source| !it.pointer.ends_with("/nextCursor") || leaf.name == "cursor";
            let source = self.given.get(&text).filter(fits).cloned();
            captures.extend(source.and_then(|source| source.used_in(line, &leaf.pointer)));
            self.sent.extend(Some(text).filter(|text| looks_generated(text)));
        }
        captures
    }
}

/// The strings of a message, apart from its own id.
fn strings(message: &Value) -> impl Iterator<Item = (String, Leaf)> + use<> {
    let leaves = nested::leaves(message, "", MOST_STRINGS, &|_, it| !it.is_number()).into_iter();
    let leaves = leaves.filter(|leaf| leaf.pointer != "/id");
    leaves.filter_map(|leaf| Some((leaf.value.as_str()?.to_owned(), leaf)))
}

/// Whether `text` is likely a token or id that another process would make differently.
fn looks_generated(text: &str) -> bool {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.=+".contains(&byte);
    text.len() >= 16
        && text.bytes().all(is_token)
        && text.bytes().filter(u8::is_ascii_digit).count() >= 3
}
