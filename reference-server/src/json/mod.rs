//! A view of JSON that borrows from the bytes received.

use std::borrow::Cow;
use std::{fmt, iter};

pub use scan::{MAX_DEPTH, MAX_MESSAGE_BYTES, MAX_VALUES, Parser, Reason, Unreadable};

mod scan;

/// A value inside a parsed message. Where an object repeats a key, the last one counts.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    /// The whole message.
    text: &'a str,
    /// This value's node, then those inside it.
    nodes: &'a [Node],
}

/// A value or an object's key. Nodes are stored in the order in which they start.
#[derive(Clone, Copy, Debug)]
struct Node {
    start: u32,
    end: u32,
    /// The number of nodes in this value, itself included; 0 while it is unfinished.
    size: u32,
    has_escapes: bool,
}

impl<'a> Json<'a> {
    pub const EMPTY_OBJECT: Self =
        Self { text: "{}", nodes: &[Node { start: 0, end: 2, size: 1, has_escapes: false }] };

    /// The value as it was written.
    pub fn raw(self) -> &'a str {
        let node = self.nodes.first();
        node.and_then(|node| self.text.get(node.start as usize..node.end as usize)).unwrap_or("")
    }

    pub fn is_object(self) -> bool {
        self.first_byte() == b'{'
    }

    pub fn is_array(self) -> bool {
        self.first_byte() == b'['
    }

    pub fn is_string(self) -> bool {
        self.first_byte() == b'"'
    }

    pub fn is_number(self) -> bool {
        matches!(self.first_byte(), b'-' | b'0'..=b'9')
    }

    /// Whether this is a number without a fraction, however large.
    pub fn is_integer(self) -> bool {
        self.is_number()
            && (!self.raw().bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
                || self.as_f64().is_some_and(|number| number.fract() == 0.0))
    }

    pub fn as_f64(self) -> Option<f64> {
        self.raw().parse().ok()
    }

    pub fn as_bool(self) -> Option<bool> {
        self.raw().parse().ok()
    }

    /// The text of a string. Half a surrogate pair becomes U+FFFD.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| self.content())
    }

    pub fn get(self, key: &str) -> Option<Self> {
        self.pairs().filter(|(name, _)| name.spells(key)).last().map(|(_, value)| value)
    }

    /// The member `key`, if it is a string.
    pub fn text(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    /// An object's members in the order written; nothing for any other value.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.pairs().map(|(name, value)| (name.content(), value))
    }

    /// An array's items; nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(self.is_array())
    }

    /// Appends bytes that identify the value whatever its key order, spacing and escapes.
    pub fn write_canonical(self, out: &mut Vec<u8>) {
        let write_text = |out: &mut Vec<u8>, kind: u8, text: &str| {
            out.push(kind);
            out.extend((text.len() as u32).to_le_bytes());
            out.extend(text.as_bytes());
        };
        if self.is_object() {
            let mut members: Vec<_> = self.members().collect();
            members.sort_by(|(left, _), (right, _)| left.cmp(right));
            out.push(b'{');
            for (key, value) in members {
                write_text(out, b'"', &key);
                value.write_canonical(out);
            }
            out.push(b'}');
        } else if self.is_array() {
            out.push(b'[');
            self.items().for_each(|item| item.write_canonical(out));
            out.push(b']');
        } else if let Some(text) = self.as_str() {
            write_text(out, b'"', &text);
        } else {
            write_text(out, b'#', self.raw());
        }
    }

    /// The text of a value that is known to be a string.
    #[inline]
    fn content(self) -> Cow<'a, str> {
        let [node, ..] = self.nodes else { return "".into() };
        let inner = self.text.get(node.start as usize + 1..node.end as usize - 1).unwrap_or("");
        if node.has_escapes { unescape(inner).into() } else { inner.into() }
    }

    /// Whether a string is `text`. Most keys are ruled out by their length, unread.
    fn spells(self, text: &str) -> bool {
        let may =
            |node: &Node| node.has_escapes || (node.end - node.start) as usize == text.len() + 2;
        self.nodes.first().is_some_and(may) && self.content() == text
    }

    fn pairs(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(self.is_object());
        iter::from_fn(move || children.next().zip(children.next()))
    }

    fn first_byte(self) -> u8 {
        let node = self.nodes.first();
        node.and_then(|node| self.text.as_bytes().get(node.start as usize)).map_or(0, |byte| *byte)
    }

    fn children(self, wanted: bool) -> impl Iterator<Item = Self> {
        let mut rest = self.nodes.get(1..).filter(|_| wanted).unwrap_or_default();
        iter::from_fn(move || {
            let size = rest.first().filter(|node| node.size > 0)?.size;
            let (nodes, after) = rest.split_at_checked(size as usize)?;
            rest = after;
            Some(Self { text: self.text, nodes })
        })
    }
}

impl fmt::Debug for Json<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.raw())
    }
}

/// Text as a JSON string.
pub fn quote(text: &str) -> String {
    // Without an early exit, the compiler checks many bytes at once.
    let escapes = text.bytes().fold(false, |any, byte| any | matches!(byte, b'"' | b'\\' | ..0x20));
    if escapes {
        serde_json::to_string(text).unwrap_or_default()
    } else {
        ["\"", text, "\""].concat()
    }
}

/// Decodes the inside of a string whose escapes the scanner has checked.
fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(backslash) = rest.find('\\') {
        let plain;
        (plain, rest) = rest.split_at(backslash);
        text.push_str(plain);
        let units = iter::from_fn(|| {
            let (unit, length) = match rest.as_bytes() {
                [b'\\', b'u', ..] => (u16::from_str_radix(rest.get(2..6)?, 16).ok()?, 6),
                [b'\\', b'b', ..] => (0x08, 2),
                [b'\\', b't', ..] => (0x09, 2),
                [b'\\', b'n', ..] => (0x0a, 2),
                [b'\\', b'f', ..] => (0x0c, 2),
                [b'\\', b'r', ..] => (0x0d, 2),
                [b'\\', itself, ..] => (u16::from(*itself), 2),
                _ => return None,
            };
            rest = rest.get(length..)?;
            Some(unit)
        });
        text.extend(char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)));
    }
    text + rest
}
