//! Finds the values in a state, through any layers of base64 and hex, and puts others in their place.
//!
//! Segments, JSON, JWTs and query strings are all runs of word characters between punctuation, so
//! one scan serves them all, and keeps every byte that it does not change.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use data_encoding::{
    BASE64, BASE64_NOPAD, BASE64URL, BASE64URL_NOPAD, Encoding, HEXLOWER, HEXUPPER,
};

/// Of a state with more parts, those in the middle are left out.
const PART_LIMIT: usize = 48;
const LAYER_LIMIT: usize = 3;
/// Anything shorter is more likely a word than an encoding.
const SHORTEST_ENCODED: usize = 8;

pub(crate) struct ParsedState {
    text: String,
    parts: Vec<Part>,
    tag: OnceCell<Option<usize>>,
}

/// One value in a state.
pub(crate) struct Part {
    layer: Rc<Layer>,
    span: Range<usize>,
    /// Where its name stands, if it has one.
    name: Option<Range<usize>>,
}

/// The state itself, or the text that a part of it decodes to.
struct Layer {
    text: String,
    within: Option<(Part, Encoding)>,
    /// Whether its characters suggest the URL alphabet of base64, and the standard one.
    alphabets: (bool, bool),
}

impl ParsedState {
    pub(crate) fn of(state: &str) -> Self {
        let mut parts = Vec::new();
        scan(Layer::new(state.to_owned(), None), LAYER_LIMIT, &mut parts);
        if parts.len() > PART_LIMIT {
            parts.drain(PART_LIMIT / 2..parts.len() - PART_LIMIT / 2);
        }
        Self { text: state.to_owned(), parts, tag: OnceCell::new() }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The part that is likeliest to vouch for the rest: a signature, a ciphertext or a handle.
    pub(crate) fn tag(&self) -> Option<&Part> {
        self.parts.get(self.tag_index()?)
    }

    fn tag_index(&self) -> Option<usize> {
        *self.tag.get_or_init(|| {
            let random = (0..self.parts.len()).filter(|index| self.parts[*index].looks_random());
            random.max_by_key(|index| {
                let part = &self.parts[*index];
                let name = part.name().to_lowercase();
                let named = name.starts_with("sig") || name.ends_with("mac") || name == "tag";
                (named, part.layer.within.is_none(), part.has_digest_size())
            })
        })
    }

    /// Whether the tag stands apart from a payload, and is as long as a hash.
    pub(crate) fn has_digest(&self) -> bool {
        (0..self.parts.len()).any(|index| self.is_digest(index))
    }

    /// How often `needle` can be read in the state.
    pub(crate) fn count(&self, needle: &str) -> usize {
        let layers = self.parts.chunk_by(|a, b| Rc::ptr_eq(&a.layer, &b.layer));
        layers.map(|parts| parts[0].layer.text.matches(needle).count()).sum()
    }

    pub(super) fn is_digest(&self, index: usize) -> bool {
        self.parts.len() > 1
            && self.tag_index() == Some(index)
            && self.parts[index].has_digest_size()
    }

    /// The first segment, the last, and all that lies between them.
    pub(super) fn thirds(&self) -> Option<(&str, &str, &str)> {
        let mut words = words(&self.text);
        let (start, end) = (words.next()?.end, words.last()?.start);
        Some((&self.text[..start], &self.text[start..end], &self.text[end..]))
    }
}

/// The runs of the characters that either base64 alphabet has.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_word =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'+' | b'/' | b'-');
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text.as_bytes()[end..].iter().position(is_word)?;
        end = start + text.as_bytes()[start..].iter().take_while(|byte| is_word(byte)).count();
        Some(start..end)
    })
}

fn scan(layer: Layer, depth: usize, parts: &mut Vec<Part>) {
    let layer = Rc::new(layer);
    let mut name = None;
    for word in words(&layer.text) {
        let rest = &layer.text[word.end..];
        let after = rest.trim_start_matches('=');
        let padding = rest.len() - after.len();
        let assigns = padding == 1 && after.starts_with(|next: char| next.is_ascii_alphanumeric());
        let unquoted = rest.trim_start_matches('\\').strip_prefix('"');
        if assigns || unquoted.is_some_and(|rest| rest.trim_start().starts_with(':')) {
            name = Some(word);
            continue;
        }
        let span = word.start..word.end + padding;
        let part = Part { layer: Rc::clone(&layer), span, name: name.take() };
        let inner = part.bytes().filter(|_| depth > 0).and_then(|(bytes, encoding)| {
            let text = String::from_utf8(bytes).ok()?;
            // A short run of digits or letters may decode to text by chance.
            let is_text = !text.contains(|c: char| c.is_control() && !c.is_whitespace())
                && (text.len() >= 12 || text.starts_with(['{', '[']));
            is_text.then_some((text, encoding))
        });
        match inner {
            Some((text, encoding)) => {
                scan(Layer::new(text, Some((part, encoding))), depth - 1, parts);
            }
            None => parts.push(part),
        }
    }
}

impl Part {
    pub(crate) fn text(&self) -> &str {
        &self.layer.text[self.span.clone()]
    }

    pub(super) fn name(&self) -> &str {
        self.name.clone().map_or("", |name| &self.layer.text[name])
    }

    /// The whole state with `text` in place of this part.
    pub(super) fn with(&self, text: &str) -> String {
        self.layer.with(self.span.clone(), text)
    }

    /// The whole state with this part decoded, changed and encoded again.
    pub(super) fn with_bytes(
        &self,
        change: impl FnOnce(&mut Vec<u8>) -> Option<()>,
    ) -> Option<String> {
        let (mut bytes, encoding) = self.bytes()?;
        change(&mut bytes)?;
        Some(self.with(&encoding.encode(&bytes)))
    }

    /// The whole state without this part, its name and one separator.
    pub(super) fn dropped(&self) -> String {
        let text = &self.layer.text;
        let quoted = usize::from(text[self.span.end..].starts_with('"'));
        let start = self.name.as_ref().unwrap_or(&self.span).start;
        let before = &text[..start];
        let before = before.strip_suffix('"').filter(|_| quoted == 1).unwrap_or(before).trim_end();
        let end = self.span.end + quoted;
        let separates = |c: char| c.is_ascii_punctuation() && !"{}[]\"".contains(c);
        let span = match before.strip_suffix(separates) {
            Some(kept) => kept.len()..end,
            None => before.len()..end + usize::from(text[end..].starts_with(separates)),
        };
        self.layer.with(span, "")
    }

    pub(super) fn bytes(&self) -> Option<(Vec<u8>, Encoding)> {
        let text = self.text();
        if text.len() < SHORTEST_ENCODED {
            return None;
        }
        let hex = if text.contains(|c: char| c.is_ascii_uppercase()) { HEXUPPER } else { HEXLOWER };
        // Where a part shows neither alphabet, the rest of its layer may.
        let (has_url, has_standard) = self.layer.alphabets;
        let url =
            text.contains(['-', '_']) || !has_standard || has_url && !text.contains(['+', '/']);
        let padded = text.ends_with('=') || !url && text.len().is_multiple_of(4);
        let base64 = match (url, padded) {
            (true, true) => BASE64URL,
            (true, false) => BASE64URL_NOPAD,
            (false, true) => BASE64,
            (false, false) => BASE64_NOPAD,
        };
        [hex, base64].into_iter().find_map(|encoding| {
            let bytes = encoding.decode(text.as_bytes()).ok()?;
            (encoding.encode(&bytes) == text).then_some((bytes, encoding))
        })
    }

    fn looks_random(&self) -> bool {
        let text = self.text();
        let sorts = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
        let sort = |byte: u8| sorts.iter().position(|is| is(&byte));
        let changes = text.as_bytes().windows(2).filter(|pair| sort(pair[0]) != sort(pair[1]));
        let is_hex = text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_mixed = sorts.iter().filter(|is| text.as_bytes().iter().any(is)).count() > 1;
        let is_path = text.starts_with('/') && text.matches('/').count() > 2;
        text.len() >= SHORTEST_ENCODED
            && is_mixed
            && !is_path
            && (is_hex || changes.count() * 5 > text.len())
    }

    fn has_digest_size(&self) -> bool {
        self.bytes().is_some_and(|(bytes, _)| [16, 20, 32, 48, 64].contains(&bytes.len()))
    }
}

impl Layer {
    fn new(text: String, within: Option<(Part, Encoding)>) -> Self {
        let alphabets = (text.contains(['-', '_']), text.contains(['+', '/', '=']));
        Self { text, within, alphabets }
    }

    fn with(&self, span: Range<usize>, text: &str) -> String {
        let changed = [&self.text[..span.start], text, &self.text[span.end..]].concat();
        match &self.within {
            Some((part, encoding)) => part.with(&encoding.encode(changed.as_bytes())),
            None => changed,
        }
    }
}
