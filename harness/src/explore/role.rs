//! A first guess at what a tool does, from its name, its description and its annotations.

use std::collections::HashSet;

use super::label::{self, words};
use crate::judge::Tool;

/// In the order in which tools are first called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Open,
    Create,
    Read,
    /// Also any tool that gives no sign, since that is the careful guess.
    Change,
    /// Deletes, closes or renames.
    Destroy,
}

#[rustfmt::skip]
const VERBS: &[(Role, &[&str])] = &[
    (Role::Open, &[
        "open", "connect", "init", "initialize", "initialise", "login", "load", "start", "begin",
        "launch", "setup", "join", "use",
    ]),
    (Role::Create, &[
        "create", "add", "new", "make", "insert", "register", "import", "post", "upload",
        "remember", "record", "mkdir", "enqueue", "schedule", "book", "push",
    ]),
    (Role::Read, &[
        "get", "list", "read", "search", "find", "show", "describe", "view", "fetch", "lookup",
        "count", "inspect", "browse", "recall", "retrieve", "return", "grep", "validate", "analyze",
        "calculate", "compute", "compare", "parse", "detect", "preview",
    ]),
    (Role::Change, &[
        "update", "set", "edit", "write", "put", "save", "store", "modify", "change", "patch", "mark",
        "replace", "assign", "approve", "complete", "toggle", "apply", "manage", "restore", "reopen",
        "upsert", "execute", "run", "pop", "switch", "append",
    ]),
    (Role::Destroy, &[
        "delete", "remove", "destroy", "drop", "clear", "purge", "erase", "wipe", "reset", "close",
        "cancel", "archive", "forget", "rename", "move", "kill", "stop", "terminate", "disconnect",
        "logout", "shutdown", "revoke", "truncate", "prune", "discard", "unlink", "rm", "del",
        "trash", "end", "unregister", "flush", "cleanup",
    ]),
];
const ALSO_NOUNS: &[&str] = &["book", "post", "record", "schedule", "list", "run", "store", "view"];
/// The arguments that choose what a tool of many uses does.
pub(super) const ACTIONS: &[&str] = &["action", "operation", "op"];
const PREPOSITIONS: &[&str] = &["to", "from", "in", "for", "by", "with", "into", "of", "on", "as"];

/// What a tool seems to be for.
#[derive(Clone, Debug)]
pub(super) struct Profile {
    pub role: Role,
    /// Whether the role rests on a verb, and is not just the careful guess.
    pub has_verb: bool,
    /// What it acts on: `task` for `add_tasks_to_request`.
    pub noun: String,
    pub nouns: Vec<String>,
    /// What a bare `id` or `name` stands for: the note in `note_add_tag(name, tag)`.
    pub holder: String,
    /// It destroys a name, and the thing lives on.
    pub renames: bool,
}

impl Profile {
    /// `wanted` are the nouns whose ids the server's tools take.
    pub(super) fn of(tool: &Tool, wanted: &HashSet<String>) -> Self {
        let description = tool.definition["description"].as_str().unwrap_or_default();
        let mut profile = Self::named(&tool.name, description, wanted);
        if tool.is_read_only() {
            profile.role = Role::Read;
        } else if profile.role == Role::Read && tool.hint("destructiveHint") == Some(true)
            || profile.role < Role::Change && may_be_told_to_change(tool)
        {
            profile.role = Role::Change;
        }
        profile
    }

    pub(super) fn named(name: &str, description: &str, wanted: &HashSet<String>) -> Self {
        let mut words = words(name);
        let described = label::words(description).first().and_then(|word| Role::of_verb(word));
        let mut verbs: Vec<_> = (words.iter().enumerate())
            .filter_map(|(at, word)| Some((at, Role::of_verb(word)?)))
            .collect();
        // In `add_book` and `list_create`, one of the two is the noun.
        verbs.sort_by_key(|(at, _)| ALSO_NOUNS.contains(&words[*at].as_str()));
        // But `list_open_issues` only lists.
        if words.len() > 2 && words[0] == "list" {
            verbs.sort_by_key(|(at, _)| *at);
        }
        let is_joined = words.iter().any(|word| word == "and" || word == "or");
        let gravest = verbs.iter().map(|it| it.1).filter(|it| *it != Role::Read).max();
        let role = match (verbs.first().map(|it| it.1), described) {
            _ if is_joined && gravest.is_some() => gravest,
            (_, Some(Role::Destroy)) => described,
            (Some(Role::Open), Some(Role::Read)) => described,
            (named, described) => named.or(described),
        };
        let renames = words.iter().any(|word| word == "rename" || word == "move");
        if let Some((verb, _)) = verbs.first() {
            words.remove(*verb);
        }
        let is_preposition = |word: &&String| PREPOSITIONS.contains(&word.as_str());
        let is_noun =
            |it: &&String| !is_preposition(it) && (label::is_noun(it) || wanted.contains(*it));
        let object: Vec<_> =
            words.iter().take_while(|it| !is_preposition(it)).filter(is_noun).collect();
        // `create_issue_comment` makes a comment, but `request_planning` makes a request.
        let head = object.iter().rfind(|word| wanted.contains(**word)).filter(|_| verbs.is_empty());
        let noun = head.or(object.last()).map_or(String::new(), |it| (*it).clone());
        Self {
            role: role.unwrap_or(Role::Change),
            has_verb: role.is_some(),
            holder: noun.clone(),
            noun,
            nouns: words.iter().filter(is_noun).cloned().collect(),
            renames,
        }
    }
}

/// "List, add or delete notes" opens with a reader's verb, but its choices tell more.
fn may_be_told_to_change(tool: &Tool) -> bool {
    let arguments = &tool.definition["inputSchema"]["properties"];
    let choices = ACTIONS.iter().filter_map(|name| arguments[*name]["enum"].as_array()).flatten();
    let mut verbs = choices.filter_map(|it| Role::of_verb(words(it.as_str()?).first()?));
    verbs.any(|role| role >= Role::Change)
}

impl Role {
    pub(super) fn of_verb(word: &str) -> Option<Self> {
        VERBS.iter().find(|(_, verbs)| verbs.contains(&word)).map(|(role, _)| *role)
    }
}
