//! What a value is called: the kind of thing that it belongs to, and which of its attributes it is.

/// `projectId` is the `id` of a `project`, and so is `id` in a reply of `create_project`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Label {
    pub noun: String,
    /// Empty if the name is only a noun, as `project` is.
    pub attribute: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Id,
    Name,
    Path,
    /// A place inside something else, such as a row's index.
    Position,
    /// Content, which identifies nothing.
    Text,
    Plain,
}

#[rustfmt::skip]
const ATTRIBUTES: &[(Kind, &[&str])] = &[
    (Kind::Id, &[
        "id", "uuid", "guid", "uid", "identifier", "key", "handle", "token", "ref", "reference",
        "slug", "sha", "hash", "number",
    ]),
    (Kind::Name, &["name", "title", "alias", "username"]),
    (Kind::Path, &["path", "file", "filename", "filepath", "dir", "directory"]),
    (Kind::Position, &["index", "idx", "position", "line", "row"]),
    (Kind::Text, &[
        "content", "text", "description", "body", "message", "summary", "detail", "reason", "value",
    ]),
];

const NEW: &[&str] = &["new", "dst", "dest", "destination", "output"];
/// Words for one end of a relation, which say nothing of what is there.
#[rustfmt::skip]
const ENDS: &[&str] = &[
    "source", "src", "target", "from", "to", "parent", "child", "depend", "dependency", "blocked",
    "blocker", "related", "other",
];
/// Words that qualify a noun or wrap a value.
#[rustfmt::skip]
const FILLERS: &[&str] = &[
    "old", "current", "created", "updated", "unique", "full", "absolute", "relative", "by", "on",
    "of", "the", "a", "all", "result", "data", "info", "detail", "list", "structured", "content",
    "text", "response", "next",
];
const MOST_CHARS: usize = 200;

impl Label {
    /// `context` is the noun for a name that has none of its own.
    pub(super) fn of(name: &str, context: &str) -> Self {
        let mut words = words(name);
        let last = words.last().map_or("", String::as_str);
        let known = ATTRIBUTES.iter().find_map(|(kind, all)| {
            all.iter().find(|it| **it == last).map(|attribute| (*kind, *attribute))
        });
        let (kind, attribute) = known.unwrap_or((Kind::Plain, ""));
        words.truncate(words.len() - usize::from(known.is_some()));
        let end = words.iter().rfind(|word| kind == Kind::Plain && is_end(word));
        let noun = words.iter().rfind(|word| is_noun(word)).or(end);
        Self { noun: noun.map_or(context, String::as_str).to_owned(), attribute, kind }
    }

    /// The label of an argument. In `/tasks/0/title` the list gives the noun.
    pub(super) fn at(pointer: &str, context: &str) -> Self {
        let names = pointer.split('/').skip(1).filter(|name| name.parse::<usize>().is_err());
        names.fold(Self::id(context), |outer, name| Self::of(name, &outer.noun))
    }

    pub(super) fn id(noun: &str) -> Self {
        Self { noun: noun.to_owned(), attribute: "id", kind: Kind::Id }
    }

    pub(super) fn name(noun: &str) -> Self {
        Self { noun: noun.to_owned(), attribute: "name", kind: Kind::Name }
    }

    pub(super) fn is_key(&self) -> bool {
        matches!(self.kind, Kind::Id | Kind::Name)
    }
}

pub(super) fn is_noun(word: &str) -> bool {
    !FILLERS.contains(&word) && !is_end(word) && !NEW.contains(&word)
}

pub(super) fn is_end(word: &str) -> bool {
    ENDS.contains(&word)
}

/// Whether the name asks for something that does not exist yet.
pub(super) fn asks_for_new(name: &str) -> bool {
    words(name).iter().any(|word| NEW.contains(&word.as_str()))
}

/// The first words of a name or a text, in lower case and in the singular.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in text.chars().take(MOST_CHARS) {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(singular).collect()
}

fn singular(word: &str) -> String {
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word.strip_suffix('s') {
        Some(_) if word.len() < 3 || ends(&["ss", "us", "sis", "alias"]) => word.to_owned(),
        Some(_) if word.len() > 4 && ends(&["ies"]) => format!("{}y", &word[..word.len() - 3]),
        Some(_) if ends(&["sses", "xes", "ches", "shes"]) => word[..word.len() - 2].to_owned(),
        stem => stem.unwrap_or(word).to_owned(),
    }
}
