//! How much memory JSON takes once it is parsed, which can be ninety times its length.

use mcp_assay_wire::Frame;
use serde_json::Value;

/// What one value takes, and what an object takes on top of that.
const VALUE: usize = 32;
const OBJECT: usize = 640;
/// The most that the values of one message may take, apart from their text.
const STRUCTURE_LIMIT: usize = 48 << 20;
/// The most members of one message, or messages of one batch.
const BREADTH_LIMIT: usize = 20_000;
/// serde_json refuses the next level.
const DEPTH_LIMIT: usize = 128;

/// The measures of a JSON text, taken without parsing it.
#[derive(Default)]
pub(crate) struct JsonSize {
    length: usize,
    structure: usize,
    breadth: usize,
    depth: usize,
    is_array: bool,
}

impl JsonSize {
    pub(crate) fn of(json: &[u8]) -> Self {
        let is_array = json.trim_ascii_start().starts_with(b"[");
        let mut size = Self { length: json.len(), is_array, ..Self::default() };
        let (mut rest, mut depth) = (json, 0_usize);
        while let [byte, after @ ..] = rest {
            rest = after;
            match byte {
                b'"' => rest = after_string(rest),
                b'{' | b'[' => {
                    depth += 1;
                    size.depth = size.depth.max(depth);
                    // An array makes room for four values at once.
                    size.structure += if *byte == b'{' { OBJECT } else { 4 * VALUE };
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' | b':' => {
                    size.structure += VALUE;
                    size.breadth += usize::from(*byte == b',' && depth == 1);
                }
                _ => {}
            }
        }
        size
    }

    /// About how many bytes the parsed text takes.
    pub(crate) fn weight(&self) -> usize {
        self.length + self.structure
    }

    pub(crate) fn is_heavy(&self) -> bool {
        self.structure > STRUCTURE_LIMIT
    }

    /// Whether even telling its messages and their members apart would take too much.
    pub(crate) fn is_too_large(&self) -> bool {
        self.breadth > BREADTH_LIMIT || self.is_array && self.is_heavy()
    }

    pub(crate) fn is_past_limits(&self) -> bool {
        self.is_heavy() || self.is_too_large() || self.depth > DEPTH_LIMIT
    }
}

/// A server's JSON, or null if it is none or past the limits.
pub(crate) fn bounded_value(json: &[u8]) -> Value {
    let fits = !JsonSize::of(json).is_past_limits();
    fits.then(|| serde_json::from_slice(json).ok()).flatten().unwrap_or_default()
}

/// A server's bytes as a frame, unless telling its members apart would take too much.
pub(crate) fn bounded_frame(bytes: &[u8]) -> Option<Frame<'_>> {
    (!JsonSize::of(bytes).is_too_large()).then(|| Frame::parse(bytes))
}

/// What follows the quote that ends a string.
fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

/// About how many bytes `value` takes.
pub(crate) fn weight(value: &Value) -> usize {
    let held = match value {
        Value::String(text) => text.len(),
        Value::Array(elements) => elements.iter().map(weight).sum(),
        Value::Object(members) => {
            OBJECT + members.iter().map(|(name, value)| name.len() + weight(value)).sum::<usize>()
        }
        _ => 0,
    };
    VALUE + held
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_in_strings_is_no_structure() {
        let size = JsonSize::of(br#"["{[,\"{:\\",{}]"#);
        assert_eq!((size.structure, size.breadth, size.depth), (5 * VALUE + OBJECT, 1, 2));
        assert_eq!(JsonSize::of(br#""{\"#).structure, 0);
    }
}
