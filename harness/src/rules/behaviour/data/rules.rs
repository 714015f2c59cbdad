//! The rules about stored data.

use crate::rules::prelude::*;

const STORED: Rule =
    Rule { needs: Needs::BehaviourInCall("gave back what another tool had stored"), ..Rule::HARM };

pub(super) static TEXT: Rule = Rule {
    id: "data/text-changed",
    summary: "Text that a tool stores comes back whole, unless it is trimmed, normalised, escaped or rendered.",
    fix: "Store text as UTF-8 and as it came. Pass a replacement as a function, so that `$&` and `\\1` in it mean nothing.",
    ..STORED
};

pub(super) static EDIT: Rule = Rule {
    id: "data/edit-misses",
    summary: "A tool that replaces text finds the text that a read shows.",
    fix: "Search the same text that readers show, across runs and other pieces, and escape it before it goes into a regular expression.",
    needs: Needs::BehaviourInCall("replaced text that another tool showed"),
    ..STORED
};

pub(super) static CREATED: Rule = Rule {
    id: "data/created-missing",
    summary: "What a tool has created can be read under the name or id that it gave.",
    fix: "Save before you reply, and spell the key alike where you store it and where you look it up.",
    ..STORED
};

pub(super) static DELETED: Rule = Rule {
    id: "data/deleted-remains",
    summary: "What a tool has deleted is gone, or is shown as deleted.",
    fix: "Remove it from every index and cache, and save before you reply.",
    needs: Needs::BehaviourInCall("deleted what another tool showed"),
    ..STORED
};

pub(super) static REFUSED: Rule = Rule {
    id: "data/refused-changes",
    summary: "A call that is refused changes nothing.",
    fix: "Check all the arguments before you change anything, or work in a transaction.",
    needs: Needs::BehaviourInCall("refused a valid call about something that it stores"),
    ..STORED
};

pub(super) static DRY_RUN: Rule = Rule {
    id: "data/dry-run-changes",
    summary: "A dry run changes nothing.",
    fix: "Work on a copy, and test the flag before every write.",
    needs: Needs::BehaviourInCall("made a dry run on something that it stores"),
    ..STORED
};

pub(super) static COLLATERAL: Rule = Rule {
    id: "data/collateral",
    summary: "A change leaves alone the fields, records and files that it does not name.",
    fix: "Tell an argument that is absent from one that is empty, select by the whole key, and never give out an id that is in use.",
    ..STORED
};

pub(super) static MODE: Rule = Rule {
    id: "data/file-mode",
    summary: "A file that a tool writes to keeps its mode.",
    fix: "If you write a temporary file and rename it, give it the mode of the old file first.",
    needs: Needs::BehaviourInCall("wrote to an existing file in the sandbox"),
    ..STORED
};

pub(super) static FILTER: Rule = Rule {
    id: "data/filter-disagrees",
    summary: "A filtered list is a part of the whole one.",
    fix: "Build both lists with the same code, and let the filter only leave entries out.",
    needs: Needs::BehaviourInCall("listed something with a filter and without"),
    ..STORED
};
