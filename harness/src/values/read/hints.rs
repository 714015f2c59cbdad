//! What a refusal says should change in the call.

use serde_json::Value;

use super::complaints::{Complaint, complaints};
use super::place::{LONGEST_DESCRIPTION, Subject};
use super::usage::Usage;
use super::words::{Words, mentions, opening};
use super::{prose, remedies};
use crate::spec::pointer::{child, leaves};

const MOST_PLACES: usize = 96;
const MISSING: &str = "required missing must_provide must_specify be_provided be_specified \
    received_undefined require need please_provide please_specify must_have must_contain must_include give pass provide specify supply";
const UNWANTED: &str = "unknown_field unknown_argument unknown_parameter unexpected_keyword \
    unrecognized_key extra_input additional_property mutually_exclusive not_both only_one \
    provide_both specify_both use_both";
const EXISTS: &str =
    "already_exist already_in already_taken already_used duplicate unique_constraint";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Hint {
    /// Values that should do better, the best first. The call may have had nothing there.
    Try {
        pointer: String,
        values: Vec<Value>,
    },
    Missing {
        pointer: String,
    },
    Unwanted {
        pointer: String,
    },
    /// This value was wrong, and nothing says what would be right.
    Blames {
        pointer: String,
    },
    /// This value names something that is there already.
    Exists {
        pointer: String,
    },
}

impl Usage<'_> {
    pub(crate) fn hints(&self, refusal: &str, sent: &Value) -> Vec<Hint> {
        let tool = Subject::new(*self);
        let call = Call::new(&tool, sent);
        let (mut hints, mut blamed) = (Vec::new(), Vec::new());
        for complaint in complaints(refusal) {
            let words = Words::of_prose(&complaint.text, 80);
            let named = call.named(&complaint, &words);
            let missing = call.missing(&complaint, &words, &named);
            if !missing.is_empty() {
                hints.extend(missing.into_iter().map(|pointer| Hint::Missing { pointer }));
                continue;
            }
            // A later line may say what is allowed without saying again where.
            let named: Vec<_> = named.into_iter().filter(|it| sent.pointer(it).is_some()).collect();
            let is_named = !named.is_empty();
            if is_named {
                blamed = named;
            }
            let suspects = match blamed.is_empty() {
                true if words.has("at_least") => [call.lists(), call.texts()].concat(),
                true => call.texts(),
                false => blamed.clone(),
            };
            for pointer in suspects {
                let Some((place, old)) = tool.place(&pointer).zip(sent.pointer(&pointer)) else {
                    continue;
                };
                let values = remedies::better(place, old, &complaint.text, &words);
                hints.push(match is_named {
                    true if words.has(UNWANTED) => Hint::Unwanted { pointer },
                    true if words.has(EXISTS) => Hint::Exists { pointer },
                    _ if !values.is_empty() => Hint::Try { pointer, values },
                    true => Hint::Blames { pointer },
                    false => continue,
                });
            }
        }
        let is_answered = |at: &String| {
            hints.iter().any(|it| matches!(it, Hint::Try { pointer, .. } if pointer == at))
        };
        let kept = hints
            .iter()
            .filter(|it| !matches!(it, Hint::Blames { pointer } if is_answered(pointer)));
        let mut kept: Vec<_> = kept.cloned().collect();
        kept.dedup();
        kept
    }
}

/// The tools that a refusal or a description refers to, which are often to be called first.
pub(crate) fn tools_named<'n>(text: &str, names: impl Iterator<Item = &'n str>) -> Vec<&'n str> {
    let text = opening(text, LONGEST_DESCRIPTION);
    let is_named = |name: &&str| {
        // A name that is also a word counts only where it is marked as a name.
        let is_word = name.chars().all(|it| it.is_ascii_lowercase());
        mentions(text, name).any(|at| {
            let (before, after) = (text[..at].to_ascii_lowercase(), &text[at + name.len()..]);
            !is_word
                || ["`", "'", "\"", "call ", "run "].iter().any(|it| before.ends_with(it))
                || ["(", " tool", " first"].iter().any(|it| after.starts_with(it))
        })
    };
    names.filter(is_named).collect()
}

struct Call<'a> {
    tool: &'a Subject<'a>,
    sent: &'a Value,
    leaves: Vec<(String, &'a Value)>,
    /// The pointer and the name of each member that was sent or is declared beside one.
    members: Vec<(String, String)>,
    /// The objects in it whose members the schema leaves open.
    open: Vec<String>,
}

impl<'a> Call<'a> {
    fn new(tool: &'a Subject<'a>, sent: &'a Value) -> Self {
        let (mut members, mut open, mut pending) =
            (Vec::new(), Vec::new(), vec![(String::new(), sent)]);
        while let Some((at, value)) = pending.pop().filter(|_| members.len() < MOST_PLACES) {
            pending.extend(value.get(0).map(|first| (format!("{at}/0"), first)));
            let (Some(own), Some(place)) = (value.as_object(), tool.place(&at)) else { continue };
            let declared = place.at.possible.named("properties").map(|it| it.0);
            let mut names: Vec<_> = declared.take(MOST_PLACES).collect();
            if names.is_empty() {
                open.push(at.clone());
            }
            names.extend(own.keys().map(String::as_str).take(MOST_PLACES));
            names.sort_unstable();
            names.dedup();
            members.extend(names.into_iter().map(|name| (child(&at, name), name.to_owned())));
            pending.extend(own.iter().map(|(name, member)| (child(&at, name), member)));
        }
        let mut leaves = leaves(sent, String::new());
        leaves.truncate(MOST_PLACES);
        Self { tool, sent, leaves, members, open }
    }

    /// The places that it is about: by its path, by a value that it repeats, or by their names.
    fn named(&self, complaint: &Complaint, words: &Words) -> Vec<String> {
        let text = complaint.text.as_str();
        // A path may go on into the branch of a union.
        let paths = (1..=complaint.path.len()).rev().map(|length| {
            complaint.path[..length].iter().fold(String::new(), |at, step| child(&at, step))
        });
        let is_known = |at: &String| {
            self.sent.pointer(at).is_some() || self.members.iter().any(|(own, _)| own == at)
        };
        if let Some(path) = paths.into_iter().find(is_known) {
            return vec![path];
        }
        let is_spoken = |name: &str| {
            let is_bare_word = name.len() < 3 || ["from", "for", "with", "and"].contains(&name);
            let spoken = Words::of_name(name).list.join("_");
            match is_bare_word && name != "id" && name != "ip" {
                true => prose::quoted(text).contains(&name),
                false => mentions(text, name).next().is_some() || words.has(&spoken),
            }
        };
        let by_name = self.members.iter().filter(|(_, name)| is_spoken(name));
        let by_name: Vec<_> = by_name.map(|(at, _)| at.clone()).collect();
        let is_repeated = |value: &Value| {
            let own = value.as_str().map(|it| it.rsplit('/').next().unwrap_or(it));
            own.is_some_and(|own| own.len() > 1 && mentions(text, own).next().is_some())
        };
        let by_value = self.leaves.iter().filter(|(_, value)| is_repeated(value));
        let by_value: Vec<_> = by_value.map(|(at, _)| at.clone()).collect();
        let is_both = |at: &&String| by_name.iter().any(|it| at.starts_with(it));
        let both: Vec<_> = by_value.iter().filter(is_both).cloned().collect();
        let lacks = words.has(MISSING) && by_name.iter().any(|it| self.sent.pointer(it).is_none());
        let choices = if lacks { [by_name, both, by_value] } else { [both, by_value, by_name] };
        choices.into_iter().find(|it| !it.is_empty()).into_iter().flatten().take(4).collect()
    }

    fn missing(&self, complaint: &Complaint, words: &Words, named: &[String]) -> Vec<String> {
        let absent = |at: &String| self.sent.pointer(at).is_none();
        let declared: Vec<_> = named.iter().filter(|it| absent(it)).cloned().collect();
        if !declared.is_empty() && (words.has(MISSING) || !complaint.path.is_empty()) {
            return declared;
        }
        // The code read a member of an open object, and tells its name or that it got nothing.
        let text = complaint.text.as_str();
        let quoted = prose::quoted(text);
        let is_bare_key = quoted.len() == 1 && text.ends_with(&format!("'{}'", quoted[0]));
        let keys = match words.find("none undefined nil").and_then(|at| at.checked_sub(1)) {
            _ if words.has(MISSING) && complaint.path.len() > 1 => {
                complaint.path.last().map(String::as_str).into_iter().collect()
            }
            Some(before) if !words.has(MISSING) => vec![words.list[before].as_str()],
            _ if words.has(MISSING) || is_bare_key && named.is_empty() => quoted,
            _ => Vec::new(),
        };
        let is_key =
            |it: &&str| it.len() < 40 && it.chars().all(|it| it.is_alphanumeric() || it == '_');
        let keys = keys.into_iter().filter(is_key).take(4);
        keys.filter_map(|key| Some(child(self.open.last()?, key))).filter(absent).collect()
    }

    fn lists(&self) -> Vec<String> {
        let places = self.members.iter().map(|(at, _)| at);
        places
            .filter(|at| self.sent.pointer(at).is_some_and(Value::is_array))
            .take(4)
            .cloned()
            .collect()
    }

    /// The places with free text, if they are few enough to suspect them all.
    fn texts(&self) -> Vec<String> {
        let is_free = |at: &str| {
            let place = self.tool.place(at);
            place.is_some_and(|it| it.options().next().is_none() && !it.name.ends_in("id"))
        };
        let texts = self.leaves.iter().filter(|(at, value)| value.is_string() && is_free(at));
        let texts: Vec<_> = texts.map(|(at, _)| at.clone()).take(4).collect();
        if texts.len() < 4 { texts } else { Vec::new() }
    }
}
