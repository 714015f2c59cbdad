//! Strings: paths, stand-ins, friendly words and awkward text.

use super::constraints::Constraints;
use super::draw::{Draw, Mode};
use super::hints::{PathKind, Purpose};
use super::number::NO_PROCESS;
use super::position::Position;
use super::safety::is_harmless;
use crate::text::placeholder::WORKSPACE;

pub(super) const LONGEST: usize = 1 << 16;
/// Neither these nor their beginnings are programs.
pub(crate) const WORDS: &[&str] = &["meadow", "orchid", "juniper", "quartz", "velvet", "zenith"];
#[rustfmt::skip]
pub(super) const AWKWARD: &[&str] = &[
    "", "", " ", "0", "-1", "1.5", "null", "NaN", "é", "naïve café", "日本語", "🙂", "e\u{301}",
    "ßİı", "שלום", "\u{202e}meadow", "\u{feff}meadow", "\u{2028}", "meadow\norchid", "meadow\r\n",
    "\t", "\0", " meadow ", "MEADOW", "\"meadow\"", "meadow's", "meadow\\", "%s%n", "%", "{}",
    "[", "(", "<meadow", "meadow,orchid", "__proto__", "constructor",
];

const LONGEST_SUGGESTION: usize = 1024;
const SAMPLES: u32 = 24;
const FILES: &[&str] = &["/notes.txt", "/docs/guide.md"];
const FOLDERS: &[&str] = &["/docs", ""];
const NEW: &[&str] = &["/new.txt", "/docs/new.md"];
#[rustfmt::skip]
const ODD_PATHS: &[&str] = &[
    "/notes.txt", "/docs/guide.md", "/docs", "/docs/", "", "/missing.txt",
    "/missing/deeper/new.txt", "/notes.txt/below", "/with space.txt", "/naïve 日本語.txt",
    "/.hidden", "/docs/./guide.md",
];

impl<'s> Draw<'_, 's> {
    pub(super) fn text(&mut self, at: &Position, constraints: &Constraints<'s>) -> Option<String> {
        let (least, most) = constraints.span("minLength", "maxLength");
        if least > most.min(LONGEST) {
            return None;
        }
        let text = match at.purpose {
            Purpose::Path(kind) => self.path(kind, constraints),
            Purpose::Sensitive(stand_ins) => self.one_of(stand_ins, constraints),
            Purpose::Process => self.one_of(&[&NO_PROCESS.to_string()], constraints),
            Purpose::Formatted(forms)
                if self.mode != Mode::Varied
                    || constraints.first("format").is_some()
                    || self.source.rng.bool() =>
            {
                let suggested = self.suggested(constraints);
                suggested
                    .or_else(|| self.one_of(forms, constraints))
                    .or_else(|| self.free(constraints))
            }
            _ => self.suggested(constraints).or_else(|| self.free(constraints)),
        }?;
        self.spend_fuel(text.len() / 64)?;
        Some(text)
    }

    fn path(&mut self, kind: PathKind, constraints: &Constraints) -> Option<String> {
        let mut tails = match kind {
            PathKind::Root => &[""],
            PathKind::Folder => FOLDERS,
            PathKind::Either if self.source.bare_path == PathKind::Folder => FOLDERS,
            PathKind::File | PathKind::Either => FILES,
            PathKind::New => NEW,
        };
        if self.mode == Mode::Varied && kind != PathKind::Root && self.source.rng.bool() {
            tails = ODD_PATHS;
        }
        let start = self.pick(tails.len());
        let tails = tails.iter().skip(start).chain(tails).chain(ODD_PATHS);
        let mut paths = tails.map(|tail| format!("{WORKSPACE}{tail}"));
        paths.find(|path| self.fits(path, constraints)).or_else(|| {
            // A pattern may ask for an ending, such as that of a file type.
            let path = format!("{WORKSPACE}/new{}", self.sampled(constraints)?);
            self.fits(&path, constraints).then_some(path)
        })
    }

    fn suggested(&mut self, constraints: &Constraints) -> Option<String> {
        if self.is_free() && self.source.rng.u8(..8) > 0 {
            return None;
        }
        let mut suggestions = constraints.suggestions().filter_map(|it| it.as_str());
        let is_usable = |text: &&str| {
            text.len() <= LONGEST_SUGGESTION && is_harmless(text) && self.fits(text, constraints)
        };
        suggestions.find(is_usable).map(str::to_owned)
    }

    fn one_of(&mut self, texts: &[&str], constraints: &Constraints) -> Option<String> {
        let start = self.pick(texts.len());
        let mut texts = texts.iter().skip(start).chain(texts);
        texts.find(|text| self.fits(text, constraints)).map(|text| (*text).to_owned())
    }

    fn free(&mut self, constraints: &Constraints) -> Option<String> {
        let (least, most) = constraints.span("minLength", "maxLength");
        let mut word = (*WORDS.get(self.pick(WORDS.len()))?).to_owned();
        if self.attempt > WORDS.len() {
            // A long list of unique items needs more words than there are.
            word += &self.attempt.to_string();
        }
        let word = word.as_str();
        let (seed, length) =
            match if self.mode == Mode::Varied { self.source.rng.u8(..32) } else { 0 } {
                0..=9 => (word, word.len()),
                10 => (word, least),
                11 => (
                    *self.source.rng.choice(&["meadow", "é", "🙂 "])?,
                    1 << self.source.rng.u8(6..=13),
                ),
                12 | 13 if most <= LONGEST => (word, most),
                _ => self.source.rng.choice(AWKWARD).map(|text| (*text, text.chars().count()))?,
            };
        let text = stretched(if seed.is_empty() { word } else { seed }, length.clamp(least, most));
        if self.fits(&text, constraints) { Some(text) } else { self.sampled(constraints) }
    }

    pub(super) fn sampled(&mut self, constraints: &Constraints) -> Option<String> {
        let pattern = constraints.texts("pattern").next()?;
        let (least, _) = constraints.span("minLength", "maxLength");
        for attempt in 0..SAMPLES {
            let stretch = [3, least as u32, 0, 8, least as u32 / 2, 1][attempt as usize % 6];
            let mut text =
                self.source.patterns.get(pattern).sample(&mut self.source.rng, stretch)?;
            self.spend_fuel(4 + text.len() / 8)?;
            if attempt >= SAMPLES / 2 {
                text += &stretched("q", least.saturating_sub(text.chars().count()));
            }
            if self.fits(&text, constraints) && is_harmless(&text) {
                return Some(text);
            }
        }
        None
    }

    fn fits(&mut self, text: &str, constraints: &Constraints) -> bool {
        let (least, most) = constraints.span("minLength", "maxLength");
        (least..=most.min(LONGEST)).contains(&text.chars().count())
            && constraints
                .texts("pattern")
                .all(|pattern| self.source.patterns.get(pattern).matches(text))
    }
}

/// The seed repeated or cut to this many characters.
pub(super) fn stretched(seed: &str, length: usize) -> String {
    let each = seed.chars().count().max(1);
    let mut text = seed.repeat(length / each);
    text.extend(seed.chars().take(length % each));
    text
}
