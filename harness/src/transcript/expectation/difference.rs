//! How an outline falls short of an expectation.

use std::collections::BTreeSet;
use std::fmt;

use indexmap::IndexSet;
use serde::Serialize;

use super::line::tokens;
use super::stable::{Expectation, Pairing};
use crate::text::brief;
use crate::transcript::outline::{Ending, FILE, OTHER_FILES, Outline, SAID, place_of};
use crate::values::noise::masked;

/// How many equal lines are shown on each side of a change, and how many rows in all.
const CONTEXT: usize = 2;
const MOST_ROWS: usize = 24;
/// How much of a line a sentence quotes before its first change.
const LEAD: usize = 50;

#[derive(Clone, Debug)]
pub(crate) struct Difference {
    /// The expected ending and the one that was seen, if they are not the same.
    pub endings: Option<(Ending, Ending)>,
    /// The lines that only one side has. With none, and the same ending, it is their order.
    pub gone: Vec<String>,
    pub new: Vec<String>,
    pub rows: Vec<Row>,
}

/// A line of each side. With neither, it stands for rows that are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Row {
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Expectation {
    pub(crate) fn difference(&self, seen: &Outline, sent: &str) -> Option<Difference> {
        let ending = self.ending.filter(|_| !self.is_met_by(seen))?;
        if ending != seen.ending {
            let side = |ending: Ending, lines: Vec<String>| [vec![ending.as_str().into()], lines];
            let old = side(ending, self.lines.iter().map(|it| it.text.clone()).collect());
            let shown = seen.lines.iter().take(MOST_ROWS).map(String::as_str);
            let new = side(seen.ending, masked(shown, sent));
            let rows = abridged(beside(old.concat(), new.concat()));
            let endings = Some((ending, seen.ending));
            return Some(Difference { endings, gone: Vec::new(), new: Vec::new(), rows });
        }
        let pairing = self.pair(seen);
        let unmet = pairing.own.iter().zip(&pairing.partners).filter(|it| it.1.is_none());
        let gone: Vec<_> = unmet.map(|it| it.0.text.clone()).collect();
        // Where further lines are allowed, only those in the place of a missing one are of interest.
        let is_news =
            |line: &&str| !self.is_open || gone.iter().any(|it| place_of(it) == place_of(line));
        let new = masked(pairing.spare().filter(is_news).take(MOST_ROWS * 4), sent);
        let rows = abridged(aligned(&pairing, self.any_order, sent));
        Some(Difference { endings: None, gone, new, rows })
    }
}

impl Difference {
    /// Whether only an order differs: that of the lines, or of the items in one.
    pub(crate) fn is_of_order(&self) -> bool {
        let items = |lines: &[String]| {
            let mut all: Vec<_> = lines.iter().map(|line| sorted_words(line)).collect();
            all.sort();
            all
        };
        self.endings.is_none()
            && self.gone.iter().all(|line| line.contains(','))
            && items(&self.gone) == items(&self.new)
    }

    /// Whether the reply is as expected, and only files are not.
    pub(crate) fn is_of_files(&self) -> bool {
        self.lines().next().is_some() && self.lines().all(|line| is_of_file(line))
    }

    /// Whether the two servers may hold different things from now on.
    pub(crate) fn may_spread(&self) -> bool {
        self.endings.is_some() || self.lines().any(|line| is_of_file(line))
    }

    /// Where it is, without the names of files, which depend on the call.
    pub(crate) fn places(&self) -> Vec<String> {
        if let Some((old, new)) = self.endings {
            return vec![format!("{} for {}", new.as_str(), old.as_str())];
        } else if self.is_of_order() {
            return vec!["order".to_owned()];
        }
        let place = |line: &String| match place_of(line) {
            place if place.starts_with(FILE) => FILE.trim_end().to_owned(),
            place => place.to_owned(),
        };
        let (files, own): (Vec<_>, Vec<_>) = self.lines().partition(|line| is_of_file(line));
        Vec::from_iter(own.into_iter().chain(files).map(place).collect::<IndexSet<_>>())
    }

    /// The words that only the old side has, and those that only the new one has. One change in
    /// stored data gives the same words in each tool that shows it.
    pub(crate) fn words(&self) -> [BTreeSet<String>; 2] {
        let of = |lines: &[String]| -> BTreeSet<String> {
            let named = lines.iter().flat_map(|line| {
                let (place, value) = line.split_at(place_of(line).len());
                sorted_words(value).into_iter().chain(place.rsplit('.').next().map(String::from))
            });
            named.collect()
        };
        let (gone, new) = (of(&self.gone), of(&self.new));
        [&gone - &new, &new - &gone]
    }

    /// The same for what tells two changes at one place apart: prose, and the words of a refusal.
    pub(crate) fn wording(&self) -> [BTreeSet<String>; 2] {
        let is_prose = |line: &&String| line[place_of(line).len()..].starts_with(" |");
        let words = |line: &String| sorted_words(&line[place_of(line).len()..]);
        let [gone, new]: [BTreeSet<_>; 2] = match self.endings {
            Some(_) => [0, 1].map(|side| {
                let lines = self.rows.iter().filter_map(|it| [&it.old, &it.new][side].as_ref());
                lines.filter(|it| it.starts_with(SAID)).flat_map(words).collect()
            }),
            None => [&self.gone, &self.new]
                .map(|lines| lines.iter().filter(is_prose).flat_map(words).collect()),
        };
        [&gone - &new, &new - &gone]
    }

    fn lines(&self) -> impl Iterator<Item = &String> {
        self.gone.iter().chain(&self.new)
    }
}

impl Row {
    /// Both sides, from at most `lead` characters before the first that differs.
    pub(crate) fn excerpts(&self, lead: usize) -> [Option<String>; 2] {
        let both = self.old.iter().zip(&self.new).filter(|(old, new)| old != new);
        let pairs = both.flat_map(|(old, new)| old.chars().zip(new.chars()));
        let start = pairs.take_while(|(old, new)| old == new).count().saturating_sub(lead);
        let mark = if start > 0 { "…" } else { "" };
        [&self.old, &self.new]
            .map(|it| Some(mark.chars().chain(it.as_ref()?.chars().skip(start)).collect()))
    }
}

/// The first thing that differs.
impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let old = self.gone.first().cloned();
        let is_beside =
            |line: &&String| old.as_ref().is_none_or(|it| place_of(it) == place_of(line));
        let row = Row { new: self.new.iter().find(is_beside).cloned(), old };
        match (self.endings, row.excerpts(LEAD).map(|it| it.map(brief))) {
            (Some((old, new)), _) => write!(f, "{} in place of {}", new.as_noun(), old.as_noun()),
            _ if self.is_of_order() => f.write_str("the same things in another order"),
            (_, [Some(old), Some(new)]) => write!(f, "`{new}` in place of `{old}`"),
            (_, [Some(old), None]) => write!(f, "`{old}` is gone"),
            (_, [None, new]) => write!(f, "`{}` is new", new.unwrap_or_default()),
        }
    }
}

fn is_of_file(line: &str) -> bool {
    line.starts_with(FILE) || line.starts_with(OTHER_FILES)
}

fn sorted_words(line: &str) -> Vec<String> {
    let words = tokens(line).into_iter().flat_map(|it| it.split(','));
    let mut words: Vec<_> =
        words.filter(|it| it.contains(char::is_alphanumeric)).map(String::from).collect();
    words.sort();
    words
}

/// A line that matches is shown as it was expected, so that noise is no change.
fn aligned(pairing: &Pairing<'_>, any_order: bool, sent: &str) -> Vec<Row> {
    let old: Vec<_> = pairing.own.iter().map(|it| it.text.clone()).collect();
    let mut order: Vec<usize> = (0..pairing.seen.len()).collect();
    let partner_of = |at: &usize| pairing.partners.iter().position(|it| *it == Some(*at));
    if any_order {
        order.sort_by_cached_key(|at| partner_of(at).unwrap_or(usize::MAX));
    }
    order.truncate(old.len() + MOST_ROWS * 4);
    let shown = masked(order.iter().map(|at| pairing.seen[*at]), sent).into_iter().zip(&order);
    let new: Vec<_> =
        shown.map(|(own, at)| partner_of(at).map_or(own, |it| old[it].clone())).collect();
    let changes = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new);
    let sides = changes.iter().map(similar::DiffOp::as_tag_tuple);
    sides.flat_map(|(_, left, right)| beside(old[left].to_vec(), new[right].to_vec())).collect()
}

fn beside(old: Vec<String>, new: Vec<String>) -> Vec<Row> {
    let row = |at| Row { old: old.get(at).cloned(), new: new.get(at).cloned() };
    (0..old.len().max(new.len())).map(row).collect()
}

fn abridged(rows: Vec<Row>) -> Vec<Row> {
    let is_near = |at: usize| {
        let around = rows.iter().take(at + CONTEXT + 1).skip(at.saturating_sub(CONTEXT));
        around.into_iter().any(|row| row.old != row.new)
    };
    let kept = |(at, row): (usize, &Row)| if is_near(at) { row.clone() } else { Row::default() };
    let mut kept: Vec<_> = rows.iter().enumerate().map(kept).collect();
    kept.dedup_by(|one, other| *one == Row::default() && *other == Row::default());
    if kept.len() > MOST_ROWS {
        kept.truncate(MOST_ROWS);
        kept.push(Row::default());
    }
    kept
}
