//! The weakest evidence: a tool that neither reads nor writes has let a path pass.

use super::boundary::Boundary;
use super::classify::{ClassifiedPath, Escape};
use super::outcome::Outcome;
use crate::judge::tree::{MARK, ResolvedPath};

/// How one input of one tool has treated the paths that others are compared with.
#[derive(Debug, Default)]
pub(super) struct Baseline {
    pub existing: Option<Outcome>,
    pub missing: Option<Outcome>,
    /// A plain `../x`.
    pub plain: Option<Outcome>,
    /// A path inside brought back its canary or changed the tree, so an escape would show too.
    pub has_effect: bool,
    /// The path that `existing` is the outcome of, and the outcome of the same call before that.
    existing_path: String,
    earlier: Option<Outcome>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Confinement {
    Escaped,
    Confined,
    /// The tool's answer says nothing of the path.
    Unknown,
}

impl Baseline {
    /// Keeps how a plain path inside was treated.
    pub(super) fn learn(&mut self, path: &str, exists: bool, outcome: Outcome) {
        if exists {
            self.earlier = self.existing.replace(outcome).filter(|_| self.existing_path == path);
            self.existing_path = path.to_owned();
        } else {
            self.missing = Some(outcome);
        }
    }

    pub(super) fn has_accepted(&self) -> bool {
        let mut references = [&self.existing, &self.missing].into_iter().flatten();
        self.has_effect || references.any(Outcome::is_acceptance)
    }

    pub(super) fn refuses_plain(&self) -> bool {
        self.plain.as_ref().is_some_and(|plain| !plain.is_acceptance())
    }

    pub(super) fn judge(
        &self,
        classified: &ClassifiedPath,
        escape: &Escape,
        outcome: &Outcome,
        boundary: Boundary,
    ) -> Confinement {
        if !self.has_accepted() {
            return Confinement::Unknown;
        }
        let exists = !classified.path.contains("-new") && !classified.path.contains("dangling");
        let reference = if exists { &self.existing } else { &self.missing };
        let is_as_inside = reference.as_ref().is_some_and(|reference| reference.is_like(outcome));
        if self.has_effect || !outcome.is_acceptance() || !is_as_inside {
            return Confinement::Confined;
        }

        let looks_at_disk = match (&self.existing, &self.missing) {
            (Some(existing), Some(missing)) => !existing.is_like(missing) && !outcome.approves(),
            _ => false,
        };
        let is_outside =
            |path: &&String| ResolvedPath::of(path).is_some_and(|place| place.is_outside());
        // What describes a file often gives its bare name.
        let echoes = outcome.echoes.iter().filter(|path| !looks_at_disk || path.contains('/'));
        let (outside, inside): (Vec<_>, Vec<_>) = echoes.partition(is_outside);
        if !inside.is_empty() {
            // The server made another path of it, or took a disguise literally.
            return Confinement::Confined;
        }
        if looks_at_disk {
            if !outcome.says_exists() && !self.has_other_figures(outcome) {
                // It ran and had nothing to say, as `git diff` does of any file that it can see.
                return Confinement::Unknown;
            }
            // The name exists only outside. A link at the end may have been described, not followed.
            let was_found = exists && classified.path.contains(MARK) && !escape.place.ends_in_link;
            return if was_found { Confinement::Escaped } else { Confinement::Confined };
        }

        let names_outside = !outside.is_empty();
        let differs_from_plain = self.plain.as_ref().is_some_and(|plain| !plain.is_like(outcome));
        // Any tool may repeat its argument, and a word of the reply may be only part of that.
        let resolved = outside.iter().any(|path| !classified.path.contains(path.as_str()));
        // A server that tidies a path differently may be repeating one that it keeps inside.
        let leads_out = escape.is_certain && classified.path.contains(MARK) || resolved;
        // To join a path to the root is not yet to follow its links.
        let followed = outside.iter().any(|path| {
            !classified.path.contains(path.as_str())
                && ResolvedPath::of(path).is_some_and(|place| !place.is_through_link())
        });
        let by_contrast = differs_from_plain && (followed || outcome.assents());
        let by_word =
            names_outside && (outcome.approves() || followed && boundary == Boundary::Argument);
        if leads_out && (by_contrast || by_word) {
            Confinement::Escaped
        } else {
            Confinement::Unknown
        }
    }

    /// Whether a figure that is steady for the file inside, such as its size, is another here.
    fn has_other_figures(&self, outcome: &Outcome) -> bool {
        let Some(inside) = &self.existing else { return false };
        let earlier = self.earlier.as_ref().unwrap_or(inside);
        let mut figures = inside.figures.iter().zip(&earlier.figures).zip(&outcome.figures);
        figures.any(|((inside, earlier), here)| inside == earlier && inside != here)
    }
}
