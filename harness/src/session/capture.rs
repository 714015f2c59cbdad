//! A value that came from the server and was sent back. A replay must use the new server's value.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, from_str};

use crate::judge::Message;
use crate::spec::pointer::split_first;
use crate::text::json_escaped;
use crate::values::nested::{self, JSON_TEXT};

/// A place in a message of the log.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub message: Arc<Message>,
    /// It may lead into JSON text.
    pub pointer: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Capture {
    pub source: Source,
    /// Where the value stands in the bytes that were sent.
    pub span: Range<usize>,
    /// Whether those bytes are a whole JSON value, or else the bare text of one.
    pub is_json: bool,
}

impl Source {
    pub(crate) fn new(message: &Arc<Message>, pointer: impl Into<String>) -> Self {
        Self { message: Arc::clone(message), pointer: pointer.into() }
    }

    /// The use of this value in `line`, if what stands at `pointer` there is the value or contains it.
    pub(crate) fn used_in(self, line: &[u8], pointer: &str) -> Option<Capture> {
        let value = nested::get(&self.message.value, &self.pointer)?;
        let (span, json) = find_json(line, pointer)?;
        let Some(quoted) = json.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else {
            // A number that stood in text is written without the quotes that JSON would give it.
            let is_json = value != json;
            let is_same = !is_json || from_str::<Value>(json).ok()? == value;
            return is_same.then_some(Capture { source: self, span, is_json });
        };
        // Another client may escape the same text in another way.
        let is_whole = from_str::<Value>(json).is_ok_and(|sent| sent == value);
        let text = value.as_str().map_or_else(|| value.to_string(), json_escaped);
        let text = Some(if is_whole { quoted } else { &text }).filter(|it| !it.is_empty())?;
        let start = span.start + 1 + quoted.rfind(text)?;
        Some(Capture { source: self, span: start..start + text.len(), is_json: false })
    }
}

/// The place and text of the JSON at `pointer` in `line`, or of the string that the pointer leads
/// into. The other values are not parsed, since a line may hold ones that no parser takes.
pub(crate) fn find_json<'a>(line: &'a [u8], mut pointer: &str) -> Option<(Range<usize>, &'a str)> {
    let mut json = serde_json::from_slice::<&RawValue>(line).ok()?.get();
    while let Some((token, rest)) = split_first(pointer).filter(|it| it.0 != JSON_TEXT) {
        let child: &RawValue = match json.starts_with('[') {
            true => from_str::<Vec<&RawValue>>(json).ok()?.get(token.parse::<usize>().ok()?)?,
            false => from_str::<HashMap<String, &RawValue>>(json).ok()?.get(&token)?,
        };
        (json, pointer) = (child.get(), rest);
    }
    let start = json.as_ptr().addr() - line.as_ptr().addr();
    Some((start..start + json.len(), json))
}
