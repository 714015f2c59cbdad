//! Finds secrets in text: whole, escaped or cut.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use percent_encoding::percent_decode_str;

use super::escapes::Unescaped;
use super::heuristics::{self, SHORTEST_SECRET, SHORTEST_WORD};
use super::sources::Secret;

/// A server may quote JSON that holds a URL, and a report quotes the server.
const LAYERS: usize = 4;
/// So much of a generated key is known for a part of it, whoever cut the rest off.
const FRAGMENT: usize = 12;
/// How much of an escape a cut may leave behind, as of `\ud83d\ude00`.
const LONGEST_STUMP: usize = 11;

/// A stretch of text, and which of the secrets it shows.
pub(super) type Hit = (Range<usize>, usize);

#[derive(Default)]
pub(super) struct Search {
    spellings: Vec<Spelling>,
    /// For each pattern of the automaton: a spelling, and the part of it that is looked for.
    patterns: Vec<(usize, Range<usize>)>,
    automaton: Option<AhoCorasick>,
}

struct Spelling {
    secret: usize,
    bytes: Vec<u8>,
    /// How many of the bytes stand before the secret.
    lead: usize,
}

impl Search {
    pub(super) fn new(secrets: &[Secret]) -> Self {
        let (mut spellings, mut patterns) = (Vec::new(), Vec::new());
        for (secret, Secret { value, lead, .. }) in secrets.iter().enumerate() {
            let whole = format!("{lead}{value}");
            // Escapes around a secret cannot be undone without those that it holds itself.
            let unescaped = |last: &Vec<u8>| Some(Unescaped::new(last)?.bytes);
            let layers = std::iter::successors(Some(whole.clone().into_bytes()), unescaped);
            let in_form = whole.contains(' ').then(|| whole.replace(' ', "+").into_bytes());
            let decoded = percent_decode_str(&whole).decode_utf8_lossy();
            let decoded = (decoded != whole).then(|| decoded.into_owned().into_bytes());
            let is_random = lead.is_empty() && heuristics::looks_random(value);
            for bytes in layers.take(LAYERS).chain(in_form).chain(decoded) {
                if bytes.len() <= lead.len() || lead.is_empty() && bytes.len() < SHORTEST_SECRET {
                    continue;
                }
                let windows = bytes.windows(FRAGMENT).enumerate();
                let telling = windows.filter(|(_, window)| is_random && is_telling(window));
                let parts = telling.map(|(start, _)| start..start + FRAGMENT);
                let parts = std::iter::once(0..bytes.len()).chain(parts);
                patterns.extend(parts.map(|part| (spellings.len(), part)));
                spellings.push(Spelling { secret, bytes, lead: lead.len() });
            }
        }
        let texts = patterns.iter().map(|(index, part)| &spellings[*index].bytes[part.clone()]);
        // It fails only past two thousand million bytes, which no environment holds.
        let automaton = AhoCorasick::new(texts).ok().filter(|_| !patterns.is_empty());
        Self { spellings, patterns, automaton }
    }

    /// In order and apart. Hits that overlap become one, of the secret that covers the most.
    pub(super) fn hits(&self, text: &[u8]) -> Vec<Hit> {
        let mut hits = self.below(text, LAYERS);
        hits.sort_by_key(|(range, secret)| (range.start, std::cmp::Reverse(range.end), *secret));
        hits.dedup_by(|next, kept| {
            let overlaps = next.0.start < kept.0.end;
            if overlaps {
                kept.1 = if next.0.len() > kept.0.len() { next.1 } else { kept.1 };
                kept.0.end = kept.0.end.max(next.0.end);
            }
            overlaps
        });
        hits
    }

    fn below(&self, text: &[u8], layers: usize) -> Vec<Hit> {
        let Some(automaton) = &self.automaton else { return Vec::new() };
        let mut hits: Vec<Hit> = Vec::new();
        for found in automaton.find_overlapping_iter(text) {
            let (index, part) = &self.patterns[found.pattern()];
            let Spelling { secret, bytes, lead } = &self.spellings[*index];
            let is_covered =
                |(last, _): &Hit| last.start <= found.start() && found.end() <= last.end;
            if part.len() < bytes.len() && hits.last().is_some_and(is_covered) {
                continue;
            }
            let before =
                shared(text[..found.start()].iter().rev(), bytes[..part.start].iter().rev());
            let after = shared(text[found.end()..].iter(), bytes[part.end..].iter());
            let range = found.start() - before + lead..found.end() + after;
            if !is_inside_word(text, &range) {
                hits.push((range, *secret));
            }
        }
        for mark in ["…", "..."].map(str::as_bytes) {
            let kept = memchr::memmem::find_iter(text, mark).map(|at| &text[..at]);
            hits.extend(kept.filter(|it| !it.ends_with(mark)).filter_map(|it| self.cut_short(it)));
        }
        if layers > 0
            && let Some(inner) = Unescaped::new(text)
        {
            let outer =
                |(range, secret): Hit| (inner.origin(range.start)..inner.origin(range.end), secret);
            hits.extend(self.below(&inner.bytes, layers - 1).into_iter().map(outer));
        }
        hits
    }

    /// The start of a secret with which `kept` ends.
    fn cut_short(&self, kept: &[u8]) -> Option<Hit> {
        let tail = kept.len().saturating_sub(LONGEST_STUMP)..kept.len();
        let stumps = tail.filter(|at| b"\\%&".contains(&kept[*at]));
        let hits = stumps.chain([kept.len()]).flat_map(|end| {
            self.spellings.iter().filter_map(move |spelling| {
                let shortest = spelling.lead + SHORTEST_SECRET;
                let mut lengths = (shortest..=spelling.bytes.len().min(end)).rev();
                let length =
                    lengths.find(|length| kept[..end].ends_with(&spelling.bytes[..*length]))?;
                Some((end - length + spelling.lead..kept.len(), spelling.secret))
            })
        });
        hits.min_by_key(|(range, secret)| (range.start, *secret))
    }
}

fn shared<'a>(one: impl Iterator<Item = &'a u8>, other: impl Iterator<Item = &'a u8>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).count()
}

/// A key may begin with words, such as `github_pat_`, that ordinary text has too.
fn is_telling(fragment: &[u8]) -> bool {
    fragment.iter().any(u8::is_ascii_digit) || fragment.iter().any(u8::is_ascii_uppercase)
}

/// A short secret of only letters, or only digits, is also found by chance in longer words and numbers.
fn is_inside_word(text: &[u8], range: &Range<usize>) -> bool {
    let (before, own) = (&text[..range.start], &text[range.clone()]);
    let follows_colour = matches!(before, [.., b'0'..=b'9' | b'[', b'm']);
    let neighbours = [before.last().filter(|_| !follows_colour), text.get(range.end)];
    own.len() < SHORTEST_WORD
        && [u8::is_ascii_alphabetic, u8::is_ascii_digit]
            .into_iter()
            .any(|kind| own.iter().all(kind) && neighbours.into_iter().flatten().any(kind))
}
