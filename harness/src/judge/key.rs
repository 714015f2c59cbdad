//! What tells apart the findings of one rule. Known failures and file names rest on it, so it holds
//! nothing that varies from run to run.

use std::fmt;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::Serialize;

use crate::spec::protocol::{self, List, TEMPLATES};

/// The most findings of one rule that are told apart. The rest are one, about [`OTHERS`].
pub(crate) const MOST_KEYS: usize = 256;
pub(crate) const OTHERS: &str = "others";
const EVERY: &str = "every ";
/// The causes of a finding that is no wrong message.
pub(crate) const EXIT: &str = "exit";
pub(crate) const EXIT_AT_TIMES: &str = "exit on some arguments";
pub(crate) const NO_ANSWER: &str = "no answer";

/// A part of a server that has code of its own, such as `tool add` or `resource note://1`.
pub(crate) type Subject = Arc<str>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct Key {
    /// `None` for a fault of the protocol layer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// How the server went down, or the place in its message that is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl Key {
    /// Whether the rule's id is name enough.
    pub(crate) fn is_plain(&self) -> bool {
        self.subject.is_none() && matches!(self.cause.as_deref(), None | Some(EXIT | NO_ANSWER))
    }

    /// The name of the one tool that it is about.
    pub(crate) fn tool(&self) -> Option<&str> {
        self.subject.as_deref()?.strip_prefix(protocol::TOOLS.noun())?.strip_prefix(' ')
    }

    /// Whether the server went down or silent.
    pub(crate) fn is_outage(&self) -> bool {
        let how = self.cause.as_deref().map(|cause| split_cause(cause).0);
        matches!(how, Some(EXIT | EXIT_AT_TIMES | NO_ANSWER))
    }

    /// Adds the exception that ended the server, as in "exit (KeyError)".
    pub(crate) fn with_exception(self, exception: Option<String>) -> Self {
        match (&self.subject, &self.cause, exception) {
            (Some(_), Some(cause), Some(name)) => {
                Self { cause: Some(format!("{cause} ({name})")), ..self }
            }
            _ => self,
        }
    }

    /// Whether the two are one finding. The protocol layer has one for each rule, however it shows.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.subject == other.subject
            && (matches!(self.subject.as_deref(), None | Some(OTHERS)) || self.cause == other.cause)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.subject, &self.cause].into_iter().flatten();
        f.write_str(&parts.map(String::as_str).collect::<Vec<_>>().join(", "))
    }
}

/// The cause of an outage without its exception, and that exception.
pub(crate) fn split_cause(cause: &str) -> (&str, Option<&str>) {
    let parts = cause.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    parts.map_or((cause, None), |(how, exception)| (how, Some(exception)))
}

/// The entry of `list` that has this name or URI.
pub(crate) fn subject(list: &List, name: &str) -> Subject {
    format!("{} {name}", list.noun()).into()
}

/// All the entries of `list` alike.
pub(crate) fn every(list: &List) -> Subject {
    format!("{EVERY}{}", list.noun()).into()
}

/// A resource with `*` for each word of its URI that has a digit, as made-up ids and times do.
pub(crate) fn family(resource: &str) -> Option<Subject> {
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\w-]*\d[\w-]*").expect("a valid pattern"));
    // A secret could no longer be found once a part of it had become `*`.
    resource
        .starts_with(protocol::RESOURCES.noun())
        .then(|| VARYING.replace_all(&crate::text::secrets::hide(resource), "*").into())
}

/// Whether what a fresh process took for `seen` is the `wanted` resource or template. It may have
/// made up another URI, or not have listed this one.
pub(crate) fn stands_for(wanted: &str, seen: Option<&str>) -> bool {
    let has_uri = [&protocol::RESOURCES, &TEMPLATES].iter().any(|it| wanted.starts_with(it.noun()));
    has_uri && seen.is_none_or(|seen| family(seen).as_deref() == Some(wanted))
}

/// Whether the subject stands for several entries.
pub(crate) fn is_collective(subject: &str) -> bool {
    subject == OTHERS || subject.starts_with(EVERY)
}

/// A JSON Pointer with `*` for each step that depends on the data: an index, or what is no `name`.
pub(crate) fn place(pointer: &str, is_name: impl Fn(&str) -> bool) -> String {
    let is_fixed = |step: &str| !step.bytes().all(|byte| byte.is_ascii_digit()) && is_name(step);
    let steps = pointer.split('/').skip(1);
    steps.flat_map(|step| ["/", if is_fixed(step) { step } else { "*" }]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_keeps_only_what_the_data_does_not_decide() {
        assert_eq!(place("/rows/17/x9/sha256", |name| name != "x9"), "/rows/*/*/sha256");
        assert_eq!(place("", |_| true), "");
    }
}
