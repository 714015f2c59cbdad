//! Finds the values in a reply that another call might want.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Map, Value};

use super::label::{Kind, Label};
use crate::spec::pointer;
use crate::values::nested::{self, JSON_TEXT, parse_text};

pub(super) const LONGEST_VALUE: usize = 256;
const MOST_KEYS: usize = 48;
const MOST_OTHERS: usize = 16;
const MOST_NODES: usize = 2000;
const LONGEST_POINTER: usize = 256;
/// Of a long list, this many items are read at each end.
const ITEMS: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct Found {
    pub value: Value,
    pub label: Label,
    pub pointer: String,
    /// Where it stands in the string at `pointer`, if that is prose.
    pub span: Option<Range<usize>>,
    /// The earlier finds that stand beside it or around it.
    pub with: Vec<usize>,
    pub is_listed: bool,
    /// Whether its record or line repeats text that we made up for this call.
    pub echoes: bool,
    /// It is a number that nothing calls an id, so it may be a count.
    pub is_bare: bool,
}

/// What is known of the call whose reply is read.
pub(super) struct Harvest<'a> {
    /// The noun of the tool.
    pub noun: &'a str,
    /// The nouns of all the tools and of their ids.
    pub nouns: &'a HashSet<String>,
    pub sent: &'a [&'a str],
    pub found: Vec<Found>,
    pub nodes: usize,
}

/// What surrounds a value.
#[derive(Clone, Default)]
pub(super) struct Around {
    pub noun: String,
    pub with: Vec<usize>,
    pub is_listed: bool,
    pub echoes: bool,
    pub is_bare: bool,
}

impl Found {
    /// The value that the user has captured from `reply`. A name that is only a noun is its id's.
    pub(super) fn named((name, at): &(String, String), reply: &Value, noun: &str) -> Option<Self> {
        let value = nested::get(reply, at).filter(|it| it.is_string() || it.is_number())?;
        let label = Label::of(name, noun);
        let label = if label.kind == Kind::Plain { Label::id(&label.noun) } else { label };
        let (pointer, with) = (at.clone(), Vec::new());
        Some(Self {
            value,
            label,
            pointer,
            span: None,
            with,
            is_listed: false,
            echoes: false,
            is_bare: false,
        })
    }
}

/// Each value in a result of a tool about notes, with its pointer and its span there.
#[cfg(feature = "internals")]
pub(crate) fn values_in(result: &Value) -> Vec<(Value, String, Option<Range<usize>>)> {
    let nouns = HashSet::from(["note", "tag"].map(str::to_owned));
    let harvest =
        Harvest { noun: "note", nouns: &nouns, sent: &["meadow"], found: Vec::new(), nodes: 0 };
    harvest.read(result).into_iter().map(|it| (it.value, it.pointer, it.span)).collect()
}

impl Harvest<'_> {
    pub(super) fn read(mut self, result: &Value) -> Vec<Found> {
        let around = Around { noun: self.noun.to_owned(), ..Around::default() };
        self.value(&result["structuredContent"], "/result/structuredContent", "", &around);
        for (index, block) in result["content"].as_array().into_iter().flatten().enumerate() {
            let at = format!("/result/content/{index}");
            // Some SDKs send each item of a list as a block.
            let is_listed = index > 0 && parse_text(&block["text"]).is_some();
            let around = Around { is_listed, ..around.clone() };
            self.value(&block["text"], &format!("{at}/text"), "", &around);
            for (holder, at) in
                [(block, at.clone()), (&block["resource"], format!("{at}/resource"))]
            {
                let Some(uri) = holder["uri"].as_str() else { continue };
                self.value(&holder["name"], &format!("{at}/name"), "name", &around);
                self.value(&holder["text"], &format!("{at}/text"), "", &around);
                let start = uri.rfind(['/', ':']).map_or(0, |slash| slash + 1);
                let (last, at) = (uri[start..].into(), format!("{at}/uri"));
                self.add(last, Label::id(self.noun), &at, Some(start..uri.len()), &around);
            }
            if self.nodes > MOST_NODES {
                break;
            }
        }
        self.found
    }

    fn value(&mut self, value: &Value, at: &str, name: &str, around: &Around) {
        self.nodes += 1;
        if self.nodes > MOST_NODES || at.len() > LONGEST_POINTER || value.is_null() {
            return;
        }
        if let Some(inner) = parse_text(value) {
            return self.value(&inner, &format!("{at}/{JSON_TEXT}"), name, around);
        }
        let label = Label::of(name, &around.noun);
        match value {
            Value::Object(members) => {
                self.object(members, at, Around { noun: label.noun, ..around.clone() });
            }
            Value::Array(items) => {
                let around = Around { is_listed: true, echoes: false, ..around.clone() };
                let ends = (0..items.len()).filter(|it| *it < ITEMS || it + ITEMS >= items.len());
                for index in ends {
                    self.value(&items[index], &format!("{at}/{index}"), name, &around);
                }
            }
            Value::String(text) if ["", "result", "message", "output"].contains(&name) => {
                match around.is_listed && !text.contains(char::is_whitespace) {
                    true => self.add(value.clone(), Label::name(&label.noun), at, None, around),
                    false => self.prose(text, at, around),
                }
            }
            Value::Number(_) if ["", "result"].contains(&name) => {
                let around = Around { is_bare: true, ..around.clone() };
                self.add(value.clone(), Label::id(&label.noun), at, None, &around);
            }
            // `created` and `updated` are no names for the thing itself.
            _ if !around.is_listed
                && label.kind == Kind::Plain
                && label.noun == around.noun
                && Label::of(name, "").noun.is_empty() => {}
            _ => self.add(value.clone(), label, at, None, around),
        }
    }

    /// Ids come first, so that the rest is known to belong to them.
    fn object(&mut self, members: &Map<String, Value>, at: &str, mut around: Around) {
        around.echoes = members.values().filter_map(Value::as_str).any(|it| self.echoes(it));
        let mut members: Vec<_> = members.iter().take(MOST_NODES).collect();
        members.sort_by_cached_key(|(name, member)| {
            (member.is_object() || member.is_array(), Label::of(name, "").kind)
        });
        for (name, member) in members {
            let next = self.found.len();
            self.value(member, &pointer::child(at, name), name, &around);
            let is_id = self.found.get(next).is_some_and(|it| it.label.kind == Kind::Id);
            around.with.extend((is_id && !member.is_array()).then_some(next));
        }
    }

    pub(super) fn echoes(&self, text: &str) -> bool {
        self.sent.iter().any(|sent| text.contains(sent))
    }

    pub(super) fn add(
        &mut self,
        value: Value,
        label: Label,
        at: &str,
        span: Option<Range<usize>>,
        around: &Around,
    ) {
        let fits = match &value {
            Value::String(text) => {
                (1..=LONGEST_VALUE).contains(&text.len()) && !text.contains('\n')
            }
            _ => value.is_u64() && matches!(label.kind, Kind::Id | Kind::Position),
        };
        let alike = self.found.iter().filter(|it| it.label.is_key() == label.is_key()).count();
        let has_room = alike < if label.is_key() { MOST_KEYS } else { MOST_OTHERS };
        let is_new = || {
            !self
                .found
                .iter()
                .any(|it| it.value == value && it.label == label && (around.is_bare || !it.is_bare))
        };
        if fits && has_room && label.kind != Kind::Text && is_new() {
            let Around { with, is_listed, echoes, is_bare, .. } = around.clone();
            let pointer = at.to_owned();
            self.found.push(Found {
                value,
                label,
                pointer,
                span,
                with,
                is_listed,
                echoes,
                is_bare,
            });
        }
    }
}
