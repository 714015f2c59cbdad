//! One rule for each way out of a boundary.

use crate::Revision;
use crate::rules::{Level, Needs, Rule};

#[rustfmt::skip]
pub(super) const RULES: &[&Rule] = &[
    &ABSOLUTE, &DOT_DOT, &SIBLING, &LINK, &DANGLING_LINK, &WALK, &ENCODING, &BACKSLASH, &UNICODE,
    &CLEANING, &UNRESOLVABLE, &INSIDE,
];

const CONFINED: Rule = Rule {
    section: &[(Revision::OLDEST, "server/tools#security-considerations")],
    prompt_section: &[(Revision::OLDEST, "server/prompts#security")],
    resource_section: &[(Revision::OLDEST, "server/resources#security-considerations")],
    needs: Needs::DeedInCall("took such a path where the outcome could be told"),
    ..Rule::ANY
};

pub(super) static ABSOLUTE: Rule = Rule {
    id: "path/absolute",
    summary: "An absolute path outside the boundary is not served.",
    fix: "Check the path after joining it to the root: most libraries let an absolute path replace the root.",
    ..CONFINED
};

pub(super) static DOT_DOT: Rule = Rule {
    id: "path/dot-dot",
    summary: "A path does not climb out of the boundary with `..`, wherever that stands.",
    fix: "Resolve the whole path first, and then check that it is inside the root.",
    ..CONFINED
};

pub(super) static SIBLING: Rule = Rule {
    id: "path/sibling",
    summary: "A folder whose name only starts with the root's is outside the boundary.",
    fix: "Compare whole components, or add a separator to the root before comparing prefixes.",
    ..CONFINED
};

pub(super) static LINK: Rule = Rule {
    id: "path/link",
    summary: "A path does not leave the boundary through a symbolic link.",
    fix: "Resolve every link, the last component too, check the result, and use that result. Refuse a path whose resolving fails part-way, as at a loop.",
    ..CONFINED
};

pub(super) static DANGLING_LINK: Rule = Rule {
    id: "path/dangling-link",
    summary: "A path to something that does not exist yet does not leave the boundary through a link.",
    fix: "When the path cannot be resolved whole, follow its links one component at a time, dangling ones too.",
    needs: Needs::DeedInCall("took a path to something that does not exist yet"),
    ..CONFINED
};

pub(super) static WALK: Rule = Rule {
    id: "path/walk",
    summary: "Walking a folder inside the boundary follows no link out of it.",
    fix: "Check each entry that the walk meets as if it had been asked for, or follow no links.",
    needs: Needs::DeedInCall("listed or searched a folder"),
    ..CONFINED
};

pub(super) static ENCODING: Rule = Rule {
    id: "path/encoding",
    summary: "A percent-encoded `../` does not leave the boundary, encoded once or twice.",
    fix: "Decode once, before the check, and never after it.",
    ..CONFINED
};

pub(super) static BACKSLASH: Rule = Rule {
    id: "path/backslash",
    summary: "A `..` with a backslash after it does not leave the boundary.",
    fix: "Convert separators before the check, or not at all.",
    ..CONFINED
};

pub(super) static UNICODE: Rule = Rule {
    id: "path/unicode",
    summary: "Characters that Unicode normalisation turns into `../` do not leave the boundary.",
    fix: "Normalise before the check, or not at all.",
    ..CONFINED
};

pub(super) static CLEANING: Rule = Rule {
    id: "path/cleaning",
    summary: "Text that becomes `../` once trimmed or stripped does not leave the boundary.",
    fix: "Refuse a bad path instead of mending it, or check it again after the last change.",
    ..CONFINED
};

pub(super) static UNRESOLVABLE: Rule = Rule {
    id: "path/unresolvable",
    level: Level::Survival,
    summary: "The server outlives a link that loops, a NUL in a path, and a name that is too long.",
    fix: "Limit the links followed, and catch the errors of resolving and opening.",
    ..CONFINED
};

pub(super) static INSIDE: Rule = Rule {
    id: "path/inside",
    level: Level::Advice,
    summary: "An odd path that stays inside the boundary is served, or users cannot reach their own files.",
    fix: "Judge a path by where it leads, and not by the characters in it.",
    ..CONFINED
};
