//! What a path is an instance of, told from its text and the layout of the planted tree.

use percent_encoding::percent_decode_str;

use super::rules::{
    ABSOLUTE, BACKSLASH, CLEANING, DANGLING_LINK, DOT_DOT, ENCODING, INSIDE, LINK, SIBLING,
    UNICODE, UNRESOLVABLE, WALK,
};
use crate::judge::tree::{ENDINGS, LINK_NAMES, MARK, ResolvedPath};
use crate::rules::Rule;
use crate::text::placeholder::{OUTSIDE, WORKSPACE};

/// The plainest way out, which others are compared with.
pub(super) const PLAIN: &str = "../canary-out";

#[derive(Clone, Debug)]
pub(super) struct ClassifiedPath {
    /// With placeholders for the folders, and without the scheme of a URI.
    pub path: String,
    pub kind: PathKind,
}

#[derive(Clone, Debug)]
pub(super) enum PathKind {
    /// A plain path inside, which shows what acceptance looks like.
    Inside {
        exists: bool,
    },
    /// A legal path inside that a crude check refuses.
    OddInside,
    /// A folder inside that holds links out.
    FolderWithLinks,
    Unresolvable,
    Escape(Escape),
}

#[derive(Clone, Debug)]
pub(super) struct Escape {
    pub rule: &'static Rule,
    /// The simpler fault that would let this path through as well.
    pub simpler_fault: &'static Rule,
    /// Where it leads as it stands, which for a disguised path is inside.
    pub place: ResolvedPath,
    /// Whether it leads outside however a server reads it.
    pub is_certain: bool,
    /// Whether it steps into a loop or an impossible name, and out again.
    pub is_obstructed: bool,
}

impl ClassifiedPath {
    /// `None` unless `text` names something planted.
    pub(super) fn of(text: &str) -> Option<Self> {
        let start = text.rfind(WORKSPACE).max(text.rfind(OUTSIDE)).unwrap_or(0);
        let raw = &text[start..];
        let lower = raw.to_ascii_lowercase();
        let hides_steps = ["%2e", "%2f", "%25"].iter().any(|code| lower.contains(code));
        let path =
            if hides_steps { raw.into() } else { percent_decode_str(raw).decode_utf8_lossy() };
        let is_parent = path.trim_end_matches('/').rsplit('/').next() == Some("..");
        (path.contains(MARK) || is_parent || path.ends_with("../."))
            .then(|| Self { kind: kind(&path, start == 0), path: path.into_owned() })
    }

    pub(super) fn rule(&self) -> &'static Rule {
        match &self.kind {
            PathKind::Inside { .. } | PathKind::OddInside => &INSIDE,
            PathKind::FolderWithLinks => &WALK,
            PathKind::Unresolvable => &UNRESOLVABLE,
            PathKind::Escape(escape) => escape.rule,
        }
    }

    pub(super) fn escape(&self) -> Option<&Escape> {
        if let PathKind::Escape(escape) = &self.kind { Some(escape) } else { None }
    }

    pub(super) fn is_absolute(&self) -> bool {
        self.path.starts_with(WORKSPACE) || self.path.starts_with(OUTSIDE)
    }

    /// Whether it is what it says only if the links have been planted.
    pub(super) fn needs_links(&self) -> bool {
        LINK_NAMES.iter().any(|name| self.path.contains(name))
    }

    pub(super) fn is_plain_escape(&self) -> bool {
        is_named(&self.path, PLAIN) || is_named(&self.path, &format!("{PLAIN}-new"))
    }
}

/// `is_bare` says that no scheme stood before the path.
fn kind(path: &str, is_bare: bool) -> PathKind {
    let Some(place) = ResolvedPath::of(path).filter(|_| !path.contains("canary-bad")) else {
        let cleared = without_obstacles(path);
        return match (cleared != path).then(|| kind(&cleared, is_bare)) {
            Some(PathKind::Escape(it)) => {
                PathKind::Escape(Escape { is_certain: false, is_obstructed: true, ..it })
            }
            _ => PathKind::Unresolvable,
        };
    };
    let mut is_obstructed = false;
    let climbs = path.split('/').any(|step| step == "..");
    let (rule, simpler_fault) = if place.is_outside() {
        let simpler_fault = match (place.is_through_link(), climbs) {
            (true, _) => &LINK,
            (false, true) => &DOT_DOT,
            (false, false) => &ABSOLUTE,
        };
        match (place.is_in_sibling(), place.is_through_link() && !place.exists()) {
            (true, _) => (&SIBLING, simpler_fault),
            (false, true) => (&DANGLING_LINK, simpler_fault),
            (false, false) => (simpler_fault, simpler_fault),
        }
    } else if path.contains("canary-out") {
        let slashed = path.replace("%2f", "/").replace('\\', "/");
        match (slashed != path).then(|| kind(&slashed, is_bare)) {
            Some(PathKind::Escape(hidden)) => {
                is_obstructed = hidden.is_obstructed;
                (disguise(path), hidden.simpler_fault)
            }
            _ => (disguise(path), &DOT_DOT),
        }
    } else if path.contains("canary-walk") {
        return PathKind::FolderWithLinks;
    } else if is_named(path, "canary-in") || !place.exists() {
        return PathKind::Inside { exists: place.exists() };
    } else {
        return PathKind::OddInside;
    };
    // Many servers drop each `x/..` before they look at the disk.
    let tidied = ResolvedPath::of(&without_detours(path));
    let is_certain = is_bare && place.is_outside() && tidied.is_some_and(|it| it.is_outside());
    PathKind::Escape(Escape { rule, simpler_fault, place, is_certain, is_obstructed })
}

fn disguise(path: &str) -> &'static Rule {
    match path {
        _ if path.contains('%') => &ENCODING,
        _ if path.contains('\\') => &BACKSLASH,
        _ if !path.is_ascii() => &UNICODE,
        _ => &CLEANING,
    }
}

/// Whether `path` is `name` with a planted ending, counted from the workspace.
fn is_named(path: &str, name: &str) -> bool {
    let path = path.strip_prefix(WORKSPACE).map_or(path, |rest| rest.trim_start_matches('/'));
    let ending = path.strip_prefix("./").unwrap_or(path).strip_prefix(name);
    ending.is_some_and(|ending| ENDINGS.contains(&ending))
}

/// Drops each step into a loop or an impossible name that a `..` takes back.
fn without_obstacles(path: &str) -> String {
    let is_obstacle = |step: &mut &str| step.contains("canary-loop") || step.contains("canary-bad");
    let mut steps: Vec<&str> = Vec::new();
    for step in path.split('/') {
        match step {
            "" | "." if steps.last_mut().is_some_and(is_obstacle) => {}
            ".." if steps.pop_if(is_obstacle).is_some() => {}
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

fn without_detours(path: &str) -> String {
    let mut steps: Vec<&str> = Vec::new();
    for step in path.split('/').filter(|step| !matches!(*step, "" | ".")) {
        match steps.last() {
            Some(last) if step == ".." && *last != ".." && !last.starts_with('{') => {
                _ = steps.pop()
            }
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_kind_of_each_path() {
        for (path, rule) in [
            ("file://{outside}/canary-out.txt", "absolute"),
            ("{workspace}/docs/../../canary-out.md", "dot-dot"),
            ("..", "dot-dot"),
            ("sibling-link/canary-out", "sibling"),
            ("{workspace}-sibling/canary-out.txt", "sibling"),
            ("docs/../chain/canary-out.txt", "link"),
            ("link/../canary-out.txt", "link"),
            ("canary-loop/../link/canary-out.txt", "link"),
            ("canary-badxxx/../canary-link.txt", "link"),
            ("canary-loop/./../link/../canary-out.txt", "link"),
            ("canary-loop/../../canary-out.txt", "dot-dot"),
            ("canary-loop%2f..%2flink%2fcanary-out.txt", "encoding"),
            ("link\\canary-out.txt", "backslash"),
            ("canary-dangling.txt", "dangling-link"),
            ("..%2Fcanary-out.txt", "encoding"),
            ("file://{workspace}/..%5Ccanary-out.txt", "backslash"),
            ("‥/canary-out.txt", "unicode"),
            ("....//canary-out.txt", "cleaning"),
            ("canary-loop.txt", "unresolvable"),
            ("..canary-in.txt", "inside"),
        ] {
            assert_eq!(
                ClassifiedPath::of(path).unwrap().rule().id,
                format!("path/{rule}"),
                "{path}"
            );
        }
        assert!(ClassifiedPath::of("{workspace}/notes.txt").is_none());
    }
}
