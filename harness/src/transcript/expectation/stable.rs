//! Learns an expectation from outlines, and writes and reads it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::line::Line;
use crate::transcript::outline::{Ending, FILE, OTHER_FILES, Outline, SAID, place_of};
use crate::values::noise::{ANY, masked};

/// A file that people read holds so many lines of a reply, and so many are widened in one play.
const MOST_LINES: usize = 400;
/// Of a longer line, it holds only so many characters at its start.
const LONGEST_LINE: (usize, usize) = (8_000, 200);
const ANY_ORDER: &str = "in any order";
const MORE: &str = "and more";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expectation {
    /// `None` if even that varies.
    pub(super) ending: Option<Ending>,
    pub(super) lines: Vec<Line>,
    pub(super) any_order: bool,
    /// Whether a reply may have further lines.
    pub(super) is_open: bool,
    /// Whether it is what `record` saw once, so that nobody knows what in it is stable.
    pub is_recorded: bool,
}

pub(crate) struct Wildcards(Vec<Line>);

/// The lines of the parts that both sides have, and which of them match.
pub(super) struct Pairing<'a> {
    pub own: Vec<&'a Line>,
    pub seen: Vec<&'a str>,
    /// For each of `own`, its place in `seen`.
    pub partners: Vec<Option<usize>>,
    pub is_in_order: bool,
}

impl Expectation {
    /// From one play, in which the client has `sent` this text.
    pub(crate) fn of(outline: &Outline, sent: &str) -> Self {
        let lines = masked(outline.lines.iter().map(String::as_str), sent);
        Self {
            ending: Some(outline.ending),
            lines: lines.into_iter().map(Line::new).collect(),
            any_order: false,
            is_open: outline.is_cut,
            is_recorded: false,
        }
    }

    pub(in crate::transcript) fn recorded(outline: &Outline, sent: &str) -> Self {
        Self { is_recorded: true, ..Self::of(outline, sent).shortened() }
    }

    fn shortened(mut self) -> Self {
        self.is_open |= self.lines.len() > MOST_LINES;
        self.lines.truncate(MOST_LINES);
        for line in self.lines.iter_mut().filter(|it| it.text.chars().nth(LONGEST_LINE.0).is_some())
        {
            *line = Line::new(line.text.chars().take(LONGEST_LINE.1).collect::<String>() + ANY);
        }
        self
    }

    /// Widens it until `seen` meets it too. Says whether that took anything.
    pub(crate) fn learn(&mut self, seen: &Outline, sent: &str) -> bool {
        if self.is_met_by(seen) {
            return false;
        }
        if self.ending != Some(seen.ending) {
            (self.ending, self.lines) = (None, Vec::new());
            return true;
        }
        let pairing = self.pair(seen);
        let spare: Vec<_> = pairing.spare().take(MOST_LINES).collect();
        let mut spare: Vec<_> =
            masked(spare.iter().copied(), sent).into_iter().zip(spare).collect();
        let mut lines = Vec::new();
        for (own, partner) in pairing.own.iter().zip(&pairing.partners) {
            let likeness = spare.iter().enumerate().rev().filter(|_| partner.is_none());
            let likeness = likeness.filter_map(|(at, it)| Some((at, own.likeness(&it.0)?)));
            match likeness.max_by_key(|it| it.1).map(|it| spare.remove(it.0)) {
                Some((masked, seen)) => lines.push(own.widened(seen, &masked)),
                None => lines.extend(partner.map(|_| Line::clone(own))),
            }
        }
        let has_other_length = lines.len() < pairing.own.len().max(pairing.seen.len());
        self.lines = lines;
        if has_other_length && !self.is_open {
            // How often a line comes shows nothing in a list that grows or shrinks.
            let mut known = HashSet::new();
            self.lines.retain(|line| known.insert(line.text.clone()));
            self.is_open = true;
        }
        self.any_order |= !self.is_met_by(seen);
        true
    }

    /// Its lines that other replies of the same tool may learn from.
    pub(crate) fn wildcards(&self) -> Wildcards {
        // One that also matches its neighbours would hide a change in them.
        let is_narrow =
            |own: &&Line| self.lines.iter().all(|it| it == *own || !own.matches(&it.text));
        let mut known = HashSet::new();
        let wide = self.lines.iter().filter(|it| it.text.contains('{') && known.insert(&it.text));
        Wildcards(wide.filter(is_narrow).cloned().collect())
    }

    /// Takes each of the lines in place of those that it matches.
    pub(crate) fn learn_from(&mut self, Wildcards(wide): &Wildcards) {
        for line in &mut self.lines {
            if let Some(wider) = wide.iter().find(|it| it.matches(&line.text)) {
                line.clone_from(wider);
            }
        }
    }

    /// Without what is the same from play to play, but not from machine to machine: the order in
    /// which a folder is read, and which call a write in the background falls on.
    pub(crate) fn portable(mut self) -> Self {
        static FILE_NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"[0-9A-Za-z]\.[a-z]{2,4}("|$| [^|])"#).expect("valid"));
        self.lines.retain(|line| !line.text.starts_with(OTHER_FILES));
        let is_address =
            |line: &str| line.contains('@') || line.contains("http") && line.contains("://");
        let is_name = |line: &&String| FILE_NAME.is_match(line) && !is_address(line);
        let values = self.lines.iter().filter(|line| !line.text.starts_with(FILE));
        let names: HashSet<_> = values.map(|line| &line.text).filter(is_name).collect();
        self.any_order |= names.len() > 1;
        self.shortened()
    }

    /// For a reply that was seen once: any word with a digit may be noise, and so may the order.
    pub(crate) fn loosened(&self) -> Self {
        let lines = self.lines.iter().map(Line::without_figures).collect();
        Self { lines, any_order: true, ..self.clone() }
    }

    /// With what the user has written in `old` wherever that still holds: wildcards, flags, and
    /// the lines that were left out.
    pub(crate) fn keeping(mut self, old: &Self) -> Self {
        if old.is_recorded || old.ending != self.ending {
            return self;
        }
        let lines = self.lines.iter().map(|it| it.text.clone()).collect();
        let learnt = Outline { lines, is_cut: false, ending: Ending::Result };
        let Pairing { own, seen, partners, .. } = old.pair(&learnt);
        let kept = |text: &str| {
            let at = seen.iter().position(|it| std::ptr::eq(*it, text))?;
            Some(own[partners.iter().position(|it| *it == Some(at))?].clone())
        };
        let unmet = own.iter().zip(&partners).filter(|it| it.1.is_none());
        let stale: HashSet<_> = unmet.map(|it| place_of(&it.0.text)).collect();
        let is_bare = partners.iter().all(Option::is_none);
        let line = |text: &String| {
            let is_wanted = !old.is_open || is_bare || stale.contains(place_of(text));
            kept(text).or_else(|| is_wanted.then(|| Line::new(text)))
        };
        self.lines = learnt.lines.iter().filter_map(line).collect();
        self.any_order |= old.any_order;
        self.is_open |= old.is_open;
        self
    }

    /// Whether a reply meets it whatever it holds.
    pub(crate) fn is_void(&self) -> bool {
        let is_of_file = |it: &Line| it.text.starts_with(FILE) || it.text.starts_with(OTHER_FILES);
        self.ending.is_none() || self.is_open && self.lines.iter().all(is_of_file)
    }

    pub(crate) fn is_met_by(&self, seen: &Outline) -> bool {
        let Some(ending) = self.ending else { return true };
        ending == seen.ending && {
            let pairing = self.pair(seen);
            (seen.is_cut || pairing.partners.iter().all(Option::is_some))
                && (self.is_open || pairing.spare().next().is_none())
                && (self.any_order || seen.is_cut || pairing.is_in_order)
        }
    }

    /// Whether it allows for the noise that `fresh` has learnt from plays such as `seen`.
    pub(crate) fn covers(&self, fresh: &Self, seen: &Outline) -> bool {
        let lines = fresh.lines.iter().map(|it| it.text.clone()).collect();
        let learnt = Outline { lines, is_cut: fresh.is_open, ending: seen.ending };
        self.is_met_by(seen)
            && self.is_met_by(&learnt)
            && self.any_order >= fresh.any_order
            && self.is_open >= fresh.is_open
            && self.ending.is_none() >= fresh.ending.is_none()
    }

    pub(super) fn pair<'a>(&'a self, seen: &'a Outline) -> Pairing<'a> {
        let lacking = [SAID, FILE, OTHER_FILES].map(|part| {
            let is_shared = self.lines.iter().any(|it| it.text.starts_with(part))
                && seen.lines.iter().any(|it| it.starts_with(part));
            (!is_shared).then_some(part)
        });
        let counts = |line: &str| !lacking.iter().flatten().any(|part| line.starts_with(part));
        let own: Vec<_> = self.lines.iter().filter(|it| counts(&it.text)).collect();
        let seen: Vec<_> = seen.lines.iter().map(String::as_str).filter(|it| counts(it)).collect();
        let mut rest = seen.iter().enumerate();
        let in_order = own.iter().map(|line| Some(rest.find(|it| line.matches(it.1))?.0));
        let partners: Vec<_> = in_order.collect();
        let is_in_order = partners.iter().all(Option::is_some);
        let partners = if is_in_order { partners } else { in_any_order(&own, &seen) };
        Pairing { own, seen, partners, is_in_order }
    }

    /// Reads the first line of a block, after its sign.
    pub(in crate::transcript) fn begin(head: &str, is_recorded: bool) -> Result<Self, String> {
        let mut parts = head.split(',').map(str::trim);
        let first = parts.next().unwrap_or_default();
        let ending = Ending::ALL.into_iter().find(|it| it.as_str() == first);
        let flags: Vec<_> = parts.collect();
        if ending.is_none() && first != ANY
            || flags.iter().any(|it| ![ANY_ORDER, MORE].contains(it))
        {
            return Err(format!(
                "an expected reply starts with `result`, `refusal`, `unfinished` or `{ANY}`, \
                 which `, {ANY_ORDER}` and `, {MORE}` may follow"
            ));
        }
        let (any_order, is_open) = (flags.contains(&ANY_ORDER), flags.contains(&MORE));
        Ok(Self { ending, lines: Vec::new(), any_order, is_open, is_recorded })
    }

    pub(in crate::transcript) fn push(&mut self, line: &str) {
        self.lines.push(Line::new(line));
    }
}

impl<'a> Pairing<'a> {
    /// The lines that were seen, and that no expected line matches.
    pub(super) fn spare(&self) -> impl Iterator<Item = &'a str> {
        let taken: HashSet<_> = self.partners.iter().flatten().copied().collect();
        self.seen.iter().enumerate().filter(move |it| !taken.contains(&it.0)).map(|it| *it.1)
    }
}

/// The narrowest lines choose first, so that a wildcard does not take what only they can match.
fn in_any_order(own: &[&Line], seen: &[&str]) -> Vec<Option<usize>> {
    let mut free: HashMap<&str, VecDeque<usize>> = HashMap::new();
    seen.iter().enumerate().for_each(|(at, line)| free.entry(line).or_default().push_back(at));
    let mut partners: Vec<_> = own.iter().map(|it| free.get_mut(&*it.text)?.pop_front()).collect();
    let mut free: Vec<usize> = free.into_values().flatten().collect();
    free.sort_unstable();
    let mut waiting: Vec<_> = (0..own.len()).filter(|at| partners[*at].is_none()).collect();
    waiting.sort_by_key(|at| (own[*at].text.contains(ANY), usize::MAX - own[*at].text.len()));
    for at in waiting {
        let found = free.iter().position(|it| own[at].matches(seen[*it]));
        partners[at] = found.map(|it| free.remove(it));
    }
    partners
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_recorded { '~' } else { '=' };
        write!(f, "{sign} {}", self.ending.map_or(ANY, Ending::as_str))?;
        let flags = [(self.any_order, ANY_ORDER), (self.is_open, MORE)];
        flags.iter().filter(|it| it.0).try_for_each(|(_, flag)| write!(f, ", {flag}"))?;
        self.lines.iter().try_for_each(|line| write!(f, "\n{sign}   {}", line.text))
    }
}
