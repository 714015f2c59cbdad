//! One rule for each way out of a boundary.

use crate::rules::prelude::*;

#[rustfmt::skip]
pub(super) const RULES: &[&Rule] = &[
    &ABSOLUTE, &DOT_DOT, &SIBLING, &LINK, &DANGLING_LINK, &WALK, &ENCODING, &BACKSLASH, &UNICODE,
    &CLEANING, &UNRESOLVABLE, &INSIDE,
];

const CONFINED: Rule = Rule {
    section: &[(Revision::OLDEST, "server/tools#security-considerations")],
    prompt_section: &[(Revision::OLDEST, "server/prompts#security")],
    resource_section: &[(Revision::OLDEST, "server/resources#security-considerations")],
    needs: Needs::BehaviourInCall("accepted such a path in a way that shows where it led"),
    ..Rule::ANY
};

pub(super) static ABSOLUTE: Rule = Rule {
    id: "path/absolute",
    summary: "An absolute path outside the server's root folder is refused.",
    fix: "Check the path after joining it to the root: most libraries let an absolute path replace the root.",
    ..CONFINED
};

pub(super) static DOT_DOT: Rule = Rule {
    id: "path/dot-dot",
    summary: "A path cannot leave the root folder with `..`, at its start or in its middle.",
    fix: "Resolve the whole path first, and then check that it is inside the root.",
    ..CONFINED
};

pub(super) static SIBLING: Rule = Rule {
    id: "path/sibling",
    summary: "A folder whose name only starts like the root's, such as `/data-old` beside `/data`, counts as outside.",
    fix: "Compare whole components, or add a separator to the root before comparing prefixes.",
    ..CONFINED
};

pub(super) static LINK: Rule = Rule {
    id: "path/link",
    summary: "A path cannot leave the root folder through a symbolic link.",
    fix: "Resolve every link, including the last component. Check the resolved path, and then open that path. Refuse a path that cannot be resolved, such as one with a loop of links.",
    ..CONFINED
};

pub(super) static DANGLING_LINK: Rule = Rule {
    id: "path/dangling-link",
    summary: "A path to a file that does not exist yet cannot leave the root folder through a link.",
    fix: "If the full path does not exist, resolve it one component at a time, and follow dangling links too.",
    needs: Needs::BehaviourInCall("took a path to something that does not exist yet"),
    ..CONFINED
};

pub(super) static WALK: Rule = Rule {
    id: "path/walk",
    summary: "Listing or searching a folder does not follow links that lead out of the root folder.",
    fix: "Check each entry that you find as if the client had asked for it, or do not follow links.",
    needs: Needs::BehaviourInCall("listed or searched a folder"),
    ..CONFINED
};

pub(super) static ENCODING: Rule = Rule {
    id: "path/encoding",
    summary: "A `../` that is percent-encoded once or twice cannot leave the root folder.",
    fix: "Decode the path once before checking it, and never after.",
    ..CONFINED
};

pub(super) static BACKSLASH: Rule = Rule {
    id: "path/backslash",
    summary: "A `..` followed by a backslash cannot leave the root folder.",
    fix: "Convert separators before the check, or not at all.",
    ..CONFINED
};

pub(super) static UNICODE: Rule = Rule {
    id: "path/unicode",
    summary: "Characters that Unicode normalisation turns into `../` cannot leave the root folder.",
    fix: "Normalise before the check, or not at all.",
    ..CONFINED
};

pub(super) static CLEANING: Rule = Rule {
    id: "path/cleaning",
    summary: "Text that becomes `../` after trimming or stripping, such as `....//`, cannot leave the root folder.",
    fix: "Refuse a bad path instead of repairing it, or check it again after the last change.",
    ..CONFINED
};

pub(super) static UNRESOLVABLE: Rule = Rule {
    id: "path/unresolvable",
    level: Level::Survival,
    summary: "The server keeps running after a link that loops, a NUL in a path, and a name that is too long.",
    fix: "Limit the links followed, and catch the errors of resolving and opening.",
    ..CONFINED
};

pub(super) static INSIDE: Rule = Rule {
    id: "path/inside",
    level: Level::Advice,
    summary: "An unusual path that stays inside the root folder, such as `docs/../a.txt`, is accepted.",
    fix: "Check where the resolved path leads, not which characters it contains.",
    ..CONFINED
};
