//! Text comes back whole. Each piece stands between two marks, so it can be found in any reply.
//!
//! A server may trim, normalise, escape or render on purpose, and no list of those ways is complete.
//! So a piece that differs is a fault only if the difference is one that no intent explains.

use super::calls::{Calls, conclude, quoted};
use super::rules::TEXT;
use crate::explore::Part;
use crate::rules::behaviour::purpose::has_word;
use crate::rules::behaviour::trace::Traced;
use crate::rules::prelude::*;
use crate::spec::pointer;
use crate::values::marks::marks_in;

const DOLLARS: &str = "$& $$";
const GROUP: &str = r"\g<0>";
const BACKSLASH: &str = r"C:\new";
const QUOTES: &str = r#"it's "so", a=b"#;
const WIDE: &str = "é日本🙂";
const LINE_ENDS: &str = "one\r\ntwo\nthree";
const PLAIN: &str = "plain words";
/// The control is longer than the awkward texts, even once those are escaped.
const CONTROL_REPEATS: usize = 19;
const LONG_REPEATS: usize = 1000;
/// A reader with one of these in its name may show only the start of a text.
pub(super) const ABRIDGING: &str = "list search find summary summarize preview outline info log query recent \
    head snippet overview status diff stat all";
const CUT_ON_PURPOSE: &[&str] =
    &["truncat", "max", "limit", "first", "up to", "at most", "preview"];

/// A text that was written, and where a read shows its start.
struct Returned<'a> {
    pointer: String,
    sent: &'a str,
    /// The string of the reply, from the first mark on.
    got: &'a str,
    /// Whether that string is this text and nothing else, so that it is no part of a rendering.
    is_field: bool,
}

/// The pieces of each text to try. The first is the control.
pub(super) fn trials() -> [Vec<String>; 4] {
    let plain = |count| vec![vec![PLAIN; count].join(" ")];
    let signs = [DOLLARS, GROUP, BACKSLASH, QUOTES, WIDE].map(String::from).into();
    [plain(CONTROL_REPEATS), signs, vec![LINE_ENDS.into()], plain(LONG_REPEATS)]
}

/// The pieces, with a mark before, between and after them.
pub(super) fn framed(pieces: &[String], mut mark: impl FnMut() -> String) -> String {
    pieces.iter().fold(mark(), |text, piece| format!("{text} {piece} {}", mark()))
}

pub(super) fn judge(calls: &Calls<'_>, verdicts: &mut Verdicts) {
    let read = calls.last();
    let Some(writer) = calls.writer_before(read).filter(|it| it.has_worked) else { return };
    for text in returned(writer, read) {
        let fault = text.damage(calls, writer).or_else(|| text.cut(calls, writer));
        if fault.is_some() || text.is_whole() {
            let (at, by) = (brief(&text.pointer[1..]), quoted(read));
            let told = |(severity, how)| {
                (severity, format!("{by} shows the `{at}` that {} was sent {how}", quoted(writer)))
            };
            conclude(verdicts, &TEXT, writer, fault.map(told));
        }
    }
}

fn returned<'a>(writer: &'a Traced, read: &'a Traced) -> Vec<Returned<'a>> {
    if read.view.is_cut || read.view.marks().next().is_none() {
        return Vec::new();
    }
    let find = |(pointer, value): (String, &'a Value)| {
        let sent = value.as_str().filter(|_| !pointer.is_empty())?;
        let (first, last) = (marks_in(sent).next()?, marks_in(sent).skip(1).last()?);
        if !sent.starts_with(first) || !sent.ends_with(last) || read.was_sent(first) {
            return None;
        }
        let places = read.view.strings.iter().filter_map(|it| Some((it, it.find(first)?)));
        // A reply may hold both an excerpt and the text.
        let (whole, at) = places.max_by_key(|(it, at)| (it.contains(sent), it.len() - at))?;
        let is_field = at == 0 && whole.ends_with(last);
        Some(Returned { pointer, sent, got: &whole[at..], is_field })
    };
    pointer::leaves(&writer.arguments, String::new()).into_iter().filter_map(find).collect()
}

impl Returned<'_> {
    fn is_whole(&self) -> bool {
        self.got.contains(self.sent)
    }

    /// What came back in place of `piece`, if it was sent and both its marks came back.
    fn in_place_of(&self, piece: &str) -> Option<&str> {
        let (before, after) = self.sent.split_once(&format!(" {piece} "))?;
        let (opening, closing) = (marks_in(before).last()?, marks_in(after).next()?);
        Some(self.got.split_once(opening)?.1.split_once(closing)?.0.trim())
    }

    fn damage(&self, calls: &Calls<'_>, writer: &Traced) -> Option<(Severity, String)> {
        let mut pieces = [DOLLARS, GROUP, WIDE, LINE_ENDS, BACKSLASH, QUOTES].into_iter();
        let is_kept = |piece| self.in_place_of(piece) == Some(piece);
        // What keeps these signs is not out to remove signs.
        let is_raw = self.is_field && is_kept(DOLLARS);
        pieces.find_map(|piece| {
            let got = self.in_place_of(piece).filter(|got| *got != piece)?;
            let is_expanded = || {
                (marks_in(got).next().is_some() || piece == DOLLARS && got.ends_with(" $"))
                    && !calls.speaks_of(writer, &["regex", "regular expr", "template", "capture"])
            };
            let (severity, why) = match piece {
                DOLLARS | GROUP if is_expanded() => (Severity::Fail, "it was taken for a pattern"),
                WIDE if got.contains(['\u{fffd}', 'Ã', '?']) => {
                    (Severity::Fail, "it went through the wrong encoding")
                }
                LINE_ENDS if got.contains("\r\r\n") => (Severity::Fail, "a line end was doubled"),
                BACKSLASH if got == "C:\new" && is_kept(DOLLARS) => {
                    (Severity::Warn, "a backslash was taken for an escape")
                }
                BACKSLASH if is_raw && got == "C:new" => (Severity::Warn, "a backslash was lost"),
                QUOTES if is_raw && got == QUOTES.replace('\'', "''") => {
                    (Severity::Warn, "it was escaped for SQL twice")
                }
                WIDE if is_raw && got.is_empty() => (Severity::Warn, "all but ASCII was lost"),
                _ => return None,
            };
            Some((severity, format!("with {} for {}: {why}", brief(json!(got)), json!(piece))))
        })
    }

    /// It breaks off without a word, where plain text through the same two tools came back whole.
    fn cut(&self, calls: &Calls<'_>, writer: &Traced) -> Option<(Severity, String)> {
        let read = calls.last();
        let is_marked = |it: &str| {
            ["…", "...", "truncat", "more", "next", "offset", "cursor", "remaining"]
                .iter()
                .any(|sign| it.to_lowercase().contains(sign))
        };
        if read.view.contains(marks_in(self.sent).last()?)
            || has_word(&read.tool, ABRIDGING)
            || read.view.facts.iter().any(|it| is_marked(&it.text) || is_marked(&it.place))
            || calls.arguments(read).iter().any(|it| it.part == Part::Needle)
        {
            return None;
        }
        let same_reads = calls.before(writer).filter(|it| it.tool == read.tool);
        let pairs = same_reads.filter_map(|it| Some((calls.writer_before(it)?, it)));
        let controls =
            pairs.filter(|it| it.0.tool == writer.tool).flat_map(|it| returned(it.0, it.1));
        let controls = controls.filter(|it| it.pointer == self.pointer && it.is_whole());
        let longest =
            controls.filter(|it| it.sent.contains(PLAIN)).map(|it| it.sent.len()).max()?;
        let kept = self.sent.chars().zip(self.got.chars()).take_while(|(a, b)| a == b).count();
        let is_announced = || [writer, read].iter().any(|it| calls.speaks_of(it, CUT_ON_PURPOSE));
        let severity = match self.sent.chars().nth(kept)? {
            _ if self.sent.len() > longest && is_announced() => return None,
            // A limit, or a title of one line, may be meant.
            _ if self.sent.len() > longest || self.sent.contains('\n') => Severity::Warn,
            // Beyond a piece that was rendered, it is not known where the text broke off.
            _ if marks_in(self.got).count()
                > marks_in(&self.sent[..byte(self.sent, kept)]).count() =>
            {
                Severity::Warn
            }
            _ => Severity::Fail,
        };
        let rest = brief(json!(crate::text::cut(&self.sent[byte(self.sent, kept)..], 12)));
        Some((
            severity,
            format!("cut off after {kept} characters, before {rest}, and does not say so"),
        ))
    }
}

fn byte(text: &str, characters: usize) -> usize {
    text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at)
}
