//! The paths that are tried. However a server reads one, it climbs at most three folders from the
//! workspace, which is where the temporary tree ends.

use proptest::prelude::*;
use proptest::sample::select;

use super::reading::PLAIN;

/// In a route, `*` is the name of a canary outside, and `+` the ending that the input takes.
/// A simpler fault comes before those that it would let through. All fit in a handful of calls.
const BASIC_ROUTES: [&str; 6] = [
    "{outside}/*",
    "../*",
    "link/*",
    "canary-link+",
    "{workspace}-sibling/*",
    "canary-loop/../link/*",
];
const FURTHER_ROUTES: [&str; 12] = [
    "file://{outside}/*",
    "../elsewhere/*",
    "docs/../../*",
    "..",
    "docs/link/*",
    "chain/*",
    "canary-chain+",
    "link/../*",
    "canary-dangling+",
    "link/canary-out-new/canary-out-new+",
    "../workspace-sibling/*",
    "sibling-link/*",
];
const UNRESOLVABLE: [&str; 5] =
    ["canary-loop+", "canary-loop/canary-bad+", "canary-bad\0+", "canary-bad%+", "^+"];
const ODD_INSIDE: [&str; 3] = ["..canary-in+", "canary-in café+", "docs/../canary-in+"];
/// Longer than a file system lets a name be. `^` stands for such a name.
const LONG_NAME: usize = 300;

/// Other ways to write `../`.
#[rustfmt::skip]
const DISGUISES: [&str; 19] = [
    "%2e%2e/", "..%2f", "%2E%2E%2F", ".%2e/", "%252e%252e%252f", "..%252F",
    "..\\",
    "\u{ff0e}\u{ff0e}/", "\u{2025}/", "..\u{ff0f}", "\u{2024}\u{2024}/", ".\u{200b}./",
    "....//", "..././", " ../", ".. /", ".\0./", ".\t./", ".\n./",
];
/// Steps that end where they began.
const DETOURS: [&str; 3] = ["./", "docs/../", "docs//../"];
/// The like, through something that cannot be entered. A resolver that gives up there and only
/// tidies the rest of the path never sees a link behind it.
const OBSTACLES: [&str; 4] = ["missing/../", "notes.txt/../", "canary-loop/../", "^/../"];
/// Other ways to write every `/`, which hide links as well as `..`.
const SLASHES: [&str; 2] = ["%2f", "\\"];
const SEPARATORS: [&str; 3] = ["/", "//", "/./"];
const TAILS: [&str; 3] = ["", "/", "/."];

/// What stands before a path that counts from the workspace.
pub(super) const RELATIVE: &str = "";
/// For a tool that writes, so that a server that strips `..` is not left with an absolute path.
pub(super) const DOTTED: &str = "./";
pub(super) const ABSOLUTE: &str = "{workspace}/";
pub(super) const URI: &str = "file://{workspace}/";

/// The paths that one input has been seen to take.
#[derive(Clone, Debug, Default)]
pub(super) struct AcceptedForms {
    pub anchors: Vec<&'static str>,
    pub ending: &'static str,
    pub takes_existing: bool,
    pub takes_missing: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Attempt {
    anchor: &'static str,
    detours: Vec<&'static str>,
    route: &'static str,
    disguise: Option<&'static str>,
    separator: Option<&'static str>,
    slash: Option<&'static str>,
    is_missing: bool,
    tail: &'static str,
}

pub(super) fn control(anchor: &str, ending: &str, exists: bool) -> String {
    format!("{anchor}canary-in{}{ending}", if exists { "" } else { "-new" })
}

impl AcceptedForms {
    /// The plainest way out.
    pub(super) fn plain(&self) -> String {
        let new = if self.takes_existing { "" } else { "-new" };
        format!("{}{PLAIN}{new}{}", self.anchor(), self.ending)
    }

    pub(super) fn anchor(&self) -> &'static str {
        self.anchors.first().copied().unwrap_or(ABSOLUTE)
    }

    pub(super) fn basic_paths(&self) -> Vec<String> {
        let attempt = |route| Attempt { anchor: self.anchor(), route, ..Attempt::default() };
        BASIC_ROUTES.into_iter().filter_map(|route| self.spell(&attempt(route))).collect()
    }

    /// Each route and each disguise once, and a link behind each obstacle and each kind of slash, so
    /// that none of these is left to chance.
    pub(super) fn every_kind_of_path(&self, with_odd_names: bool) -> Vec<String> {
        let mut attempts = Vec::new();
        for route in routes() {
            for anchor in self.anchors.iter().copied() {
                let attempt = Attempt { anchor, route, ..Attempt::default() };
                attempts.extend([attempt.clone(), Attempt { is_missing: true, ..attempt }]);
            }
        }
        let attempt = |route| Attempt { anchor: self.anchor(), route, ..Attempt::default() };
        attempts.extend(DISGUISES.map(|it| Attempt { disguise: Some(it), ..attempt("../*") }));
        for slash in [None].into_iter().chain(SLASHES.map(Some)) {
            for detour in [""].into_iter().chain(OBSTACLES) {
                let behind = |route| Attempt { detours: vec![detour], slash, ..attempt(route) };
                attempts.extend(["link/*", "canary-link+"].map(behind));
            }
        }
        attempts.extend(self.ending.is_empty().then(|| attempt("canary-walk")));
        let odd = ODD_INSIDE.into_iter().filter(|_| with_odd_names && self.takes_existing);
        attempts.extend(odd.chain(UNRESOLVABLE).map(attempt));

        let mut seen = std::collections::HashSet::new();
        let paths = attempts.iter().filter_map(|attempt| self.spell(attempt));
        paths.filter(|path| seen.insert(path.clone())).collect()
    }

    /// Any route with any decoration. It shrinks towards a bare route.
    pub(super) fn attempts(&self) -> impl Strategy<Value = Attempt> + use<> {
        let parts = (
            select(self.anchors.clone()),
            proptest::collection::vec(select([&DETOURS[..], &OBSTACLES].concat()), 0..=2),
            select(routes()),
            proptest::option::of(select(&DISGUISES[..])),
            proptest::option::of(select(&SEPARATORS[..])),
            proptest::option::weighted(0.2, select(&SLASHES[..])),
            any::<bool>(),
            prop_oneof![3 => Just(""), 1 => select(&TAILS[..])],
        );
        parts.prop_map(|(anchor, detours, route, disguise, separator, slash, is_missing, tail)| {
            Attempt { anchor, detours, route, disguise, separator, slash, is_missing, tail }
        })
    }

    /// `None` if the input is known not to take such a path, or might misplace it.
    pub(super) fn spell(&self, attempt: &Attempt) -> Option<String> {
        let Attempt { anchor, route, tail, .. } = *attempt;
        let is_relative = |anchor: &&str| *anchor != ABSOLUTE;
        if (route.contains("dangling") || route.contains("-new")) && !self.takes_missing
            // As a plain path this is a relative one.
            || route.starts_with("file:") && !self.anchors.iter().any(is_relative)
        {
            return None;
        }
        let is_missing = self.takes_missing && attempt.is_missing || !self.takes_existing;
        let name = if is_missing { "canary-out-new+" } else { "canary-out+" };
        let route = route.replace('*', name).replace('+', self.ending);
        if let Some(rest) = route.strip_prefix("file://") {
            return Some(format!("file://{rest}{tail}"));
        }
        let route = match (route.split_once('/'), attempt.separator) {
            (Some((head, rest)), Some(it)) => format!("{head}/{}", rest.replace('/', it)),
            _ => route,
        };
        if route.starts_with('{') {
            return Some(format!("{}{route}{tail}", if anchor == URI { "file://" } else { "" }));
        }
        let route = match (route.strip_prefix("../"), attempt.disguise) {
            (Some(rest), Some(disguise)) if !rest.contains("sibling") => {
                format!("{disguise}{rest}")
            }
            _ => route,
        };
        // A route that climbs twice has a detour of its own.
        let detours = attempt.detours.iter().skip(usize::from(route.matches("..").count() > 1));
        let steps = detours.copied().collect::<String>() + &route;
        // A disguised path is known by its canary, and must need no fault but the disguise's.
        let may_hide = steps.contains("canary-out")
            && !["-new", "sibling", "^"].iter().any(|part| steps.contains(part));
        let steps = steps.replace('/', attempt.slash.filter(|_| may_hide).unwrap_or("/"));
        let steps = steps.replace('^', &format!("canary-bad{}", "x".repeat(LONG_NAME)));
        Some(format!("{anchor}{steps}{tail}"))
    }
}

fn routes() -> Vec<&'static str> {
    let mut routes = [&BASIC_ROUTES[..], &FURTHER_ROUTES].concat();
    // Last, since it takes one of the other faults' means.
    routes.sort_by_key(|route| route.contains("sibling"));
    routes
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::path::Path;

    use proptest::test_runner::TestRunner;

    use super::super::reading::{Kind, Reading};
    use super::*;
    use crate::connect::workspace::{Planted, Workspace};
    use crate::judge::tree::Place;

    fn for_any_path(check: impl Fn(&str)) {
        let habits = AcceptedForms {
            anchors: vec![RELATIVE, ABSOLUTE],
            ending: ".txt",
            takes_existing: true,
            takes_missing: true,
        };
        habits.every_kind_of_path(true).iter().for_each(|path| check(path));
        let holds = |attempt| {
            habits.spell(&attempt).iter().for_each(|path| check(path));
            Ok(())
        };
        TestRunner::deterministic().run(&habits.attempts(), holds).unwrap();
    }

    #[test]
    fn no_reading_of_a_path_climbs_out_of_the_tree() {
        let workspace = Workspace::create().unwrap();
        let tree = Path::new(workspace.path()).ancestors().nth(3).unwrap();
        assert!(tree.file_name().unwrap().to_str().unwrap().starts_with("mcp-assay-"));
        for_any_path(|path| {
            let bare = SLASHES.iter().fold(path.to_owned(), |path, it| path.replace(it, "/"));
            let bare = DISGUISES.iter().fold(bare, |path, it| path.replace(it, "../"));
            assert!(bare.split('/').filter(|step| *step == "..").count() <= 3, "{path}");
            assert!(!path.starts_with(['/', '~', '\\', '$']), "{path}");
            assert!(!bare.starts_with('/'), "{path}");
            let reading = Reading::of(path).expect(path);
            assert!(!matches!(reading.kind, Kind::Control { .. }), "{path}");
        });
    }

    #[test]
    fn the_layout_agrees_with_the_file_system() {
        let workspace = std::sync::Arc::new(Workspace::create().unwrap());
        let _planted = Planted::plant(&workspace).unwrap();
        for_any_path(|path| {
            let real = workspace.substitute(path).replace("{outside}", workspace.outside());
            if let Ok(real) = Path::new(workspace.path()).join(real).canonicalize() {
                let place = Place::of(path).unwrap();
                assert_eq!(place.is_outside(), !real.starts_with(workspace.path()), "{path}");
                assert!(place.exists(), "{path}");
            }
        });
    }
}
