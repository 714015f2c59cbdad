//! One pass over a message that checks its grammar and notes where each value lies.
//!
//! A general parser would not do: ids go back exactly as they were written, and a request whose
//! text no Rust type can hold (`1e999`, half a surrogate pair) or that breaks a limit is still
//! owed a reply under its id.

use super::{Json, Node};

pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
pub const MAX_DEPTH: usize = 128;
pub const MAX_VALUES: usize = 1 << 20;

/// How much of an oversized message is searched for its id.
const ID_SEARCH_BYTES: usize = 1024;
const RETAINED_NODES: usize = 4096;

/// Parses one message after another, reusing its memory.
#[derive(Default)]
pub struct Parser {
    nodes: Vec<Node>,
}

/// A message that was not parsed.
#[derive(Clone, Copy, Debug)]
pub struct Unreadable<'a> {
    pub reason: Reason,
    /// The `id` member, if it came before the point where a limit was reached.
    pub id: Option<Json<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NotJson,
    TooLong,
    TooDeep,
    TooManyValues,
}

impl Parser {
    pub fn parse<'a>(&'a mut self, bytes: &'a [u8]) -> Result<Json<'a>, Unreadable<'a>> {
        self.nodes.clear();
        self.nodes.shrink_to(RETAINED_NODES);
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(self.too_long(bytes));
        }
        let not_json = Unreadable { reason: Reason::NotJson, id: None };
        let text = str::from_utf8(bytes).map_err(|_| not_json)?;
        match self.scan(text) {
            Ok(()) => Ok(Json { text, nodes: &self.nodes }),
            Err(Reason::NotJson) => Err(not_json),
            Err(reason) => Err(Unreadable { reason, id: self.id_so_far(text) }),
        }
    }

    /// The refusal of a message of which only the start was kept.
    pub fn too_long<'a>(&'a mut self, start: &'a [u8]) -> Unreadable<'a> {
        let start = start.get(..ID_SEARCH_BYTES).unwrap_or(start);
        let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        // A number at the cut may have lost digits.
        let text = text.trim_end_matches(|c: char| c.is_ascii_digit() || ".eE+-".contains(c));
        self.nodes.clear();
        let _ = self.scan(text);
        Unreadable { reason: Reason::TooLong, id: self.id_so_far(text) }
    }

    fn scan(&mut self, text: &str) -> Result<(), Reason> {
        let mut scanner = Scanner { bytes: text.as_bytes(), at: 0, nodes: &mut self.nodes };
        scanner.value(0)?;
        scanner.next_token().map_or(Ok(()), |_| Err(Reason::NotJson))
    }

    fn id_so_far<'a>(&'a self, text: &'a str) -> Option<Json<'a>> {
        Json { text, nodes: &self.nodes }.get("id")
    }
}

struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    nodes: &'a mut Vec<Node>,
}

impl Scanner<'_> {
    // Inlined into `container`, so that only nesting costs a call.
    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<(), Reason> {
        let first = self.next_token().ok_or(Reason::NotJson)?;
        let (index, start) = (self.nodes.len(), self.at as u32);
        if index == MAX_VALUES {
            return Err(Reason::TooManyValues);
        }
        let mut has_escapes = false;
        match first {
            b'{' | b'[' => {
                self.nodes.push(Node { start, end: start, size: 0, has_escapes });
                self.container(first == b'{', depth + 1)?;
                let size = (self.nodes.len() - index) as u32;
                self.nodes[index] = Node { start, end: self.at as u32, size, has_escapes };
                return Ok(());
            }
            b'"' => has_escapes = self.string()?,
            b't' => self.word(b"true")?,
            b'f' => self.word(b"false")?,
            b'n' => self.word(b"null")?,
            _ => self.number()?,
        }
        self.nodes.push(Node { start, end: self.at as u32, size: 1, has_escapes });
        Ok(())
    }

    fn container(&mut self, is_object: bool, depth: usize) -> Result<(), Reason> {
        if depth > MAX_DEPTH {
            return Err(Reason::TooDeep);
        }
        let close = if is_object { b'}' } else { b']' };
        self.at += 1;
        if self.token(close) {
            return Ok(());
        }
        loop {
            if is_object {
                require(self.next_token() == Some(b'"'))?;
                self.value(depth)?;
                require(self.token(b':'))?;
            }
            self.value(depth)?;
            if !self.token(b',') {
                return require(self.token(close));
            }
        }
    }

    /// Returns whether the string holds an escape.
    #[inline(always)]
    fn string(&mut self) -> Result<bool, Reason> {
        let mut has_escapes = false;
        self.at += 1;
        loop {
            self.skip_plain_text();
            self.at += match self.rest() {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => {
                    has_escapes = true;
                    2
                }
                [b'\\', b'u', a, b, c, d, ..] => {
                    require([a, b, c, d].into_iter().all(u8::is_ascii_hexdigit))?;
                    has_escapes = true;
                    6
                }
                [] | [b'\\' | ..0x20, ..] => return Err(Reason::NotJson),
                _ => 1,
            };
        }
        self.at += 1;
        Ok(has_escapes)
    }

    /// Moves, eight bytes at a time, to the next quote, backslash or control character.
    fn skip_plain_text(&mut self) {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
        while let Some(chunk) = self.rest().first_chunk() {
            let word = u64::from_le_bytes(*chunk);
            let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
            let stops = equal(b'"') | equal(b'\\') | below(word, 0x20);
            self.at += stops.trailing_zeros() as usize / 8;
            if stops != 0 {
                return;
            }
        }
    }

    fn number(&mut self) -> Result<(), Reason> {
        self.take(b'-');
        if !self.take(b'0') {
            self.digits()?;
        }
        if self.take(b'.') {
            self.digits()?;
        }
        if self.take(b'e') || self.take(b'E') {
            let _ = self.take(b'+') || self.take(b'-');
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), Reason> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        require(count > 0)
    }

    fn word(&mut self, word: &[u8]) -> Result<(), Reason> {
        require(self.rest().starts_with(word))?;
        self.at += word.len();
        Ok(())
    }

    fn token(&mut self, byte: u8) -> bool {
        self.next_token();
        self.take(byte)
    }

    fn next_token(&mut self) -> Option<u8> {
        loop {
            match self.bytes.get(self.at) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.at += 1,
                other => return other.copied(),
            }
        }
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.bytes.get(self.at) == Some(&byte);
        self.at += usize::from(found);
        found
    }

    fn rest(&self) -> &[u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }
}

fn require(holds: bool) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(Reason::NotJson) }
}
