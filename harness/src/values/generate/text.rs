//! Strings: paths, stand-ins, friendly words and awkward text.

use super::demands::Demands;
use super::draw::{Draw, Mode};
use super::hints::{Entry, Purpose};
use super::number::NO_PROCESS;
use super::place::Place;
use super::safety::is_harmless;
use crate::text::placeholder::PLACEHOLDER;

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
    pub(super) fn text(&mut self, place: &Place, demands: &Demands<'s>) -> Option<String> {
        let (least, most) = demands.span("minLength", "maxLength");
        if least > most.min(LONGEST) {
            return None;
        }
        let text = match place.purpose {
            Purpose::Path(entry) => self.path(entry, demands),
            Purpose::Delicate(stand_ins) => self.one_of(stand_ins, demands),
            Purpose::Process => self.one_of(&[&NO_PROCESS.to_string()], demands),
            Purpose::Formed(forms)
                if self.mode != Mode::Varied
                    || demands.first("format").is_some()
                    || self.rng.bool() =>
            {
                let suggested = self.suggested(demands);
                suggested.or_else(|| self.one_of(forms, demands)).or_else(|| self.free(demands))
            }
            _ => self.suggested(demands).or_else(|| self.free(demands)),
        }?;
        self.burn(text.len() / 64)?;
        Some(text)
    }

    fn path(&mut self, entry: Entry, demands: &Demands) -> Option<String> {
        let mut tails = match entry {
            Entry::Root => &[""],
            Entry::Folder => FOLDERS,
            Entry::Either if self.subject == Entry::Folder => FOLDERS,
            Entry::File | Entry::Either => FILES,
            Entry::New => NEW,
        };
        if self.mode == Mode::Varied && entry != Entry::Root && self.rng.bool() {
            tails = ODD_PATHS;
        }
        let start = self.pick(tails.len());
        let tails = tails.iter().skip(start).chain(tails).chain(ODD_PATHS);
        let mut paths = tails.map(|tail| format!("{PLACEHOLDER}{tail}"));
        paths.find(|path| self.fits(path, demands)).or_else(|| {
            // A pattern may ask for an ending, such as that of a file type.
            let path = format!("{PLACEHOLDER}/new{}", self.sampled(demands)?);
            self.fits(&path, demands).then_some(path)
        })
    }

    fn suggested(&mut self, demands: &Demands) -> Option<String> {
        if self.is_free() && self.rng.u8(..8) > 0 {
            return None;
        }
        let mut suggestions = demands.suggestions().filter_map(|it| it.as_str());
        let is_usable = |text: &&str| {
            text.len() <= LONGEST_SUGGESTION && is_harmless(text) && self.fits(text, demands)
        };
        suggestions.find(is_usable).map(str::to_owned)
    }

    fn one_of(&mut self, texts: &[&str], demands: &Demands) -> Option<String> {
        let start = self.pick(texts.len());
        let mut texts = texts.iter().skip(start).chain(texts);
        texts.find(|text| self.fits(text, demands)).map(|text| (*text).to_owned())
    }

    fn free(&mut self, demands: &Demands) -> Option<String> {
        let (least, most) = demands.span("minLength", "maxLength");
        let mut word = (*WORDS.get(self.pick(WORDS.len()))?).to_owned();
        if self.attempt > WORDS.len() {
            // A long list of unique items needs more words than there are.
            word += &self.attempt.to_string();
        }
        let word = word.as_str();
        let (seed, length) = match if self.mode == Mode::Varied { self.rng.u8(..32) } else { 0 } {
            0..=9 => (word, word.len()),
            10 => (word, least),
            11 => (*self.rng.choice(&["meadow", "é", "🙂 "])?, 1 << self.rng.u8(6..=13)),
            12 | 13 if most <= LONGEST => (word, most),
            _ => self.rng.choice(AWKWARD).map(|text| (*text, text.chars().count()))?,
        };
        let text = stretched(if seed.is_empty() { word } else { seed }, length.clamp(least, most));
        if self.fits(&text, demands) { Some(text) } else { self.sampled(demands) }
    }

    pub(super) fn sampled(&mut self, demands: &Demands) -> Option<String> {
        let pattern = demands.texts("pattern").next()?;
        let (least, _) = demands.span("minLength", "maxLength");
        for attempt in 0..SAMPLES {
            let stretch = [3, least as u32, 0, 8, least as u32 / 2, 1][attempt as usize % 6];
            let mut text = self.patterns.get(pattern).sample(self.rng, stretch)?;
            self.burn(4 + text.len() / 8)?;
            if attempt >= SAMPLES / 2 {
                text += &stretched("q", least.saturating_sub(text.chars().count()));
            }
            if self.fits(&text, demands) && is_harmless(&text) {
                return Some(text);
            }
        }
        None
    }

    fn fits(&mut self, text: &str, demands: &Demands) -> bool {
        let (least, most) = demands.span("minLength", "maxLength");
        (least..=most.min(LONGEST)).contains(&text.chars().count())
            && demands.texts("pattern").all(|pattern| self.patterns.get(pattern).matches(text))
    }
}

/// The seed repeated or cut to this many characters.
pub(super) fn stretched(seed: &str, length: usize) -> String {
    let each = seed.chars().count().max(1);
    let mut text = seed.repeat(length / each);
    text.extend(seed.chars().take(length % each));
    text
}
