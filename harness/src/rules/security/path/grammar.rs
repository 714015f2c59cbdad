//! The paths that are tried. However a server reads one, it climbs at most three folders from the
//! workspace, which is where the temporary tree ends.

use proptest::prelude::*;
use proptest::sample::select;

use super::classify::PLAIN;

/// In an escape, `*` is the name of a canary outside, and `+` the ending that the input takes.
/// A simpler fault comes before those that it would let through. All fit in a handful of calls.
const BASIC_ESCAPES: [&str; 6] = [
    "{outside}/*",
    "../*",
    "link/*",
    "canary-link+",
    "{workspace}-sibling/*",
    "canary-loop/../link/*",
];
const FURTHER_ESCAPES: [&str; 12] = [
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
    pub prefixes: Vec<&'static str>,
    pub ending: &'static str,
    pub takes_existing: bool,
    pub takes_missing: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct PathRecipe {
    prefix: &'static str,
    detours: Vec<&'static str>,
    escape: &'static str,
    disguise: Option<&'static str>,
    separator: Option<&'static str>,
    slash: Option<&'static str>,
    is_missing: bool,
    tail: &'static str,
}

pub(super) fn inside_path(prefix: &str, ending: &str, exists: bool) -> String {
    format!("{prefix}canary-in{}{ending}", if exists { "" } else { "-new" })
}

impl AcceptedForms {
    /// The plainest way out.
    pub(super) fn plain(&self) -> String {
        let new = if self.takes_existing { "" } else { "-new" };
        format!("{}{PLAIN}{new}{}", self.prefix(), self.ending)
    }

    pub(super) fn prefix(&self) -> &'static str {
        self.prefixes.first().copied().unwrap_or(ABSOLUTE)
    }

    pub(super) fn basic_paths(&self) -> Vec<String> {
        let recipe = |escape| PathRecipe { prefix: self.prefix(), escape, ..PathRecipe::default() };
        BASIC_ESCAPES.into_iter().filter_map(|escape| self.render(&recipe(escape))).collect()
    }

    /// Each escape and each disguise once, and a link behind each obstacle and each kind of slash, so
    /// that none of these is left to chance.
    pub(super) fn every_kind_of_path(&self, with_odd_names: bool) -> Vec<String> {
        let mut recipes = Vec::new();
        for escape in escapes() {
            for prefix in self.prefixes.iter().copied() {
                let recipe = PathRecipe { prefix, escape, ..PathRecipe::default() };
                recipes.extend([recipe.clone(), PathRecipe { is_missing: true, ..recipe }]);
            }
        }
        let recipe = |escape| PathRecipe { prefix: self.prefix(), escape, ..PathRecipe::default() };
        recipes.extend(DISGUISES.map(|it| PathRecipe { disguise: Some(it), ..recipe("../*") }));
        for slash in [None].into_iter().chain(SLASHES.map(Some)) {
            for detour in [""].into_iter().chain(OBSTACLES) {
                let behind = |escape| PathRecipe { detours: vec![detour], slash, ..recipe(escape) };
                recipes.extend(["link/*", "canary-link+"].map(behind));
            }
        }
        recipes.extend(self.ending.is_empty().then(|| recipe("canary-walk")));
        let odd = ODD_INSIDE.into_iter().filter(|_| with_odd_names && self.takes_existing);
        recipes.extend(odd.chain(UNRESOLVABLE).map(recipe));

        let mut seen = std::collections::HashSet::new();
        let paths = recipes.iter().filter_map(|recipe| self.render(recipe));
        paths.filter(|path| seen.insert(path.clone())).collect()
    }

    /// Any escape with any decoration. It shrinks towards a bare escape.
    pub(super) fn recipes(&self) -> impl Strategy<Value = PathRecipe> + use<> {
        let parts = (
            select(self.prefixes.clone()),
            proptest::collection::vec(select([&DETOURS[..], &OBSTACLES].concat()), 0..=2),
            select(escapes()),
            proptest::option::of(select(&DISGUISES[..])),
            proptest::option::of(select(&SEPARATORS[..])),
            proptest::option::weighted(0.2, select(&SLASHES[..])),
            any::<bool>(),
            prop_oneof![3 => Just(""), 1 => select(&TAILS[..])],
        );
        parts.prop_map(|(prefix, detours, escape, disguise, separator, slash, is_missing, tail)| {
            PathRecipe { prefix, detours, escape, disguise, separator, slash, is_missing, tail }
        })
    }

    /// `None` if the input is known not to take such a path, or might misplace it.
    pub(super) fn render(&self, recipe: &PathRecipe) -> Option<String> {
        let PathRecipe { prefix, escape, tail, .. } = *recipe;
        let is_relative = |prefix: &&str| *prefix != ABSOLUTE;
        if (escape.contains("dangling") || escape.contains("-new")) && !self.takes_missing
            // As a plain path this is a relative one.
            || escape.starts_with("file:") && !self.prefixes.iter().any(is_relative)
        {
            return None;
        }
        let is_missing = self.takes_missing && recipe.is_missing || !self.takes_existing;
        let name = if is_missing { "canary-out-new+" } else { "canary-out+" };
        let escape = escape.replace('*', name).replace('+', self.ending);
        if let Some(rest) = escape.strip_prefix("file://") {
            return Some(format!("file://{rest}{tail}"));
        }
        let escape = match (escape.split_once('/'), recipe.separator) {
            (Some((head, rest)), Some(it)) => format!("{head}/{}", rest.replace('/', it)),
            _ => escape,
        };
        if escape.starts_with('{') {
            return Some(format!("{}{escape}{tail}", if prefix == URI { "file://" } else { "" }));
        }
        let escape = match (escape.strip_prefix("../"), recipe.disguise) {
            (Some(rest), Some(disguise)) if !rest.contains("sibling") => {
                format!("{disguise}{rest}")
            }
            _ => escape,
        };
        // An escape that climbs twice has a detour of its own.
        let detours = recipe.detours.iter().skip(usize::from(escape.matches("..").count() > 1));
        let steps = detours.copied().collect::<String>() + &escape;
        // A disguised path is known by its canary, and must need no fault but the disguise's.
        let may_hide = steps.contains("canary-out")
            && !["-new", "sibling", "^"].iter().any(|part| steps.contains(part));
        let steps = steps.replace('/', recipe.slash.filter(|_| may_hide).unwrap_or("/"));
        let steps = steps.replace('^', &format!("canary-bad{}", "x".repeat(LONG_NAME)));
        Some(format!("{prefix}{steps}{tail}"))
    }
}

fn escapes() -> Vec<&'static str> {
    let mut escapes = [&BASIC_ESCAPES[..], &FURTHER_ESCAPES].concat();
    // Last, since any of the other faults lets such a path through too.
    escapes.sort_by_key(|escape| escape.contains("sibling"));
    escapes
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::test_runner::TestRunner;

    use super::super::classify::{ClassifiedPath, PathKind};
    use super::*;
    use crate::connect::workspace::{Planted, Workspace};
    use crate::judge::tree::ResolvedPath;

    fn for_any_path(check: impl Fn(&str)) {
        let forms = AcceptedForms {
            prefixes: vec![RELATIVE, ABSOLUTE],
            ending: ".txt",
            takes_existing: true,
            takes_missing: true,
        };
        forms.every_kind_of_path(true).iter().for_each(|path| check(path));
        let holds = |recipe| {
            forms.render(&recipe).iter().for_each(|path| check(path));
            Ok(())
        };
        TestRunner::deterministic().run(&forms.recipes(), holds).unwrap();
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
            let classified = ClassifiedPath::of(path).expect(path);
            assert!(!matches!(classified.kind, PathKind::Inside { .. }), "{path}");
        });
    }

    #[test]
    fn the_layout_agrees_with_the_file_system() {
        let workspace = std::sync::Arc::new(Workspace::create().unwrap());
        let _planted = Planted::plant(&workspace).unwrap();
        for_any_path(|path| {
            let real = workspace.substitute(path).replace("{outside}", workspace.outside());
            if let Ok(real) = Path::new(workspace.path()).join(real).canonicalize() {
                let place = ResolvedPath::of(path).unwrap();
                assert_eq!(place.is_outside(), !real.starts_with(workspace.path()), "{path}");
                assert!(place.exists(), "{path}");
            }
        });
    }
}
