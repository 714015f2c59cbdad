//! Text that matches a `pattern`.

use std::collections::HashMap;

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Value, json};

use crate::Revision;
use crate::spec::schema::Schema;

/// More than one schema may hold, so that a value never compiles a pattern twice over.
const MOST_CACHED: usize = 96;
const MOST_STEPS: usize = 20_000;
/// Tried first, so that samples are easy to read and spell no word.
const QUIET: &[u8] = b"qzxjkQZXJK123456789";

#[derive(Default)]
pub(in crate::values) struct Patterns(HashMap<String, Pattern>);

pub(in crate::values) struct Pattern {
    /// The validator's own reading of the pattern.
    validator: Option<Schema>,
    /// The pattern without its look-around, so a sample still has to be judged.
    outline: Option<Hir>,
}

struct Sampler<'r> {
    rng: &'r mut Rng,
    /// How often a part may repeat beyond its minimum.
    stretch: u32,
    steps: usize,
    text: String,
}

impl Patterns {
    pub(in crate::values) fn get(&mut self, pattern: &str) -> &Pattern {
        if self.0.len() >= MOST_CACHED && !self.0.contains_key(pattern) {
            self.0.clear();
        }
        self.0.entry(pattern.to_owned()).or_insert_with(|| Pattern {
            validator: Schema::compile(&json!({"pattern": pattern}), Revision::MODERN).ok(),
            outline: regex_syntax::parse(&outline(pattern)).ok(),
        })
    }
}

impl Pattern {
    pub(in crate::values) fn matches(&self, text: &str) -> bool {
        self.validator.as_ref().is_some_and(|validator| validator.accepts(&Value::from(text)))
    }

    pub(super) fn sample(&self, rng: &mut Rng, stretch: u32) -> Option<String> {
        let mut sampler = Sampler { rng, stretch, steps: MOST_STEPS, text: String::new() };
        sampler.write(self.outline.as_ref()?)?;
        Some(sampler.text)
    }
}

impl Sampler<'_> {
    fn write(&mut self, part: &Hir) -> Option<()> {
        self.steps = self.steps.checked_sub(1)?;
        match part.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => {
                self.steps = self.steps.checked_sub(literal.0.len())?;
                self.text.push_str(str::from_utf8(&literal.0).ok()?);
            }
            HirKind::Class(class) => self.character(class).map(|it| self.text.push(it))?,
            HirKind::Capture(group) => self.write(&group.sub)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.write(part))?,
            HirKind::Alternation(parts) => self.rng.choice(parts).and_then(|it| self.write(it))?,
            HirKind::Repetition(repeat) => {
                let most = repeat.min.saturating_add(self.stretch);
                let most = most.min(repeat.max.unwrap_or(u32::MAX));
                let least = if self.rng.bool() { most } else { repeat.min };
                (0..self.rng.u32(least..=most)).try_for_each(|_| self.write(&repeat.sub))?;
            }
        }
        Some(())
    }

    fn character(&mut self, class: &Class) -> Option<char> {
        let Class::Unicode(class) = class else { return None };
        let ranges = class.ranges();
        let holds = |it: &char| ranges.iter().take(64).any(|r| (r.start()..=r.end()).contains(it));
        let quiet = QUIET.iter().map(|&byte| char::from(byte));
        let mut fitting: Vec<char> = quiet.filter(holds).collect();
        if fitting.is_empty() || self.rng.u8(..8) == 0 {
            fitting.extend(('!'..='~').filter(holds));
        }
        self.rng.choice(fitting).or_else(|| self.rng.choice(ranges).map(|range| range.start()))
    }
}

/// Rewrites an ECMA-262 pattern for `regex_syntax`, which lacks look-around, nests classes and
/// reads `\d` and `\w` as Unicode.
fn outline(pattern: &str) -> String {
    let mut outline = String::new();
    let mut rest = pattern.chars();
    // For each open group that is a look-around, where it began.
    let mut groups = Vec::new();
    let mut in_class = false;
    while let Some(character) = rest.next() {
        match character {
            '\\' => match rest.next() {
                Some('d') => outline.push_str("[0-9]"),
                Some('w') => outline.push_str("[0-9A-Za-z_]"),
                Some('s') => outline.push_str("[ ]"),
                Some(plain @ ('<' | '>')) => outline.push(plain),
                escaped => outline.extend(Some('\\').into_iter().chain(escaped)),
            },
            '[' | '&' | '~' if in_class => outline.extend(['\\', character]),
            '[' | ']' => {
                in_class = character == '[';
                outline.push(character);
            }
            '(' if !in_class => {
                let looks =
                    ["?=", "?!", "?<=", "?<!"].iter().any(|it| rest.as_str().starts_with(it));
                groups.push(looks.then_some(outline.len()));
                outline.push(character);
            }
            ')' if !in_class => match groups.pop().flatten() {
                Some(start) => outline.truncate(start),
                None => outline.push(character),
            },
            _ => outline.push(character),
        }
    }
    outline
}
