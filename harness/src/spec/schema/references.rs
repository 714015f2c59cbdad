//! Where the references inside one schema document lead. Nothing outside it is followed.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::fault::SchemaFault;
use crate::spec::pointer::escape_token;
use crate::text::cut;

/// Keywords whose contents are instances, where an `$id` means nothing.
const DATA: [&str; 4] = ["const", "default", "enum", "examples"];

#[derive(Default)]
pub(super) struct References {
    /// The pointer of each `$id`, and of each anchor as `#name`.
    named: HashMap<String, String>,
    /// Names that several subschemas bear.
    ambiguous: HashSet<String>,
    /// The pointer that each reference met so far leads to.
    targets: HashMap<String, String>,
}

impl References {
    pub(super) fn index(source: &Value) -> Self {
        let mut references = Self::default();
        references.note_names(source, &mut String::new());
        references
    }

    pub(super) fn target(&self, reference: &str) -> Option<&str> {
        self.targets.get(reference).map(String::as_str)
    }

    /// The pointer and subschema that `reference`, written at the pointer `at`, leads to.
    pub(super) fn resolve<'s>(
        &mut self,
        source: &'s Value,
        reference: &str,
        at: &str,
    ) -> Result<(String, &'s Value), SchemaFault> {
        let about = |what| format!("at #{}: `{}` {what}", cut(at, 160), cut(reference, 80));
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let base = match self.named.get(document) {
            _ if document.is_empty() => enclosing_resource(source, at),
            Some(pointer) => pointer,
            None => return Err(SchemaFault::Unjudgeable(about("lies outside the schema"))),
        };
        let pointer = if fragment.is_empty() || fragment.starts_with('/') {
            Some(format!("{base}{}", percent_decode_str(fragment).decode_utf8_lossy()))
        } else {
            self.named.get(&format!("#{fragment}")).cloned()
        };
        let found = pointer.and_then(|pointer| Some((source.pointer(&pointer)?, pointer)));
        let Some((target, pointer)) = found else {
            // Dialects differ on when a nested `$id` starts a document of its own.
            let fault =
                if base.is_empty() { SchemaFault::Invalid } else { SchemaFault::Unjudgeable };
            return Err(fault(about("leads nowhere")));
        };
        let known = self.targets.entry(reference.to_owned()).or_insert_with(|| pointer.clone());
        let names = [document, &format!("#{fragment}")];
        if *known != pointer || names.iter().any(|name| self.ambiguous.contains(*name)) {
            return Err(SchemaFault::Unjudgeable(about("has several meanings")));
        }
        Ok((pointer, target))
    }

    fn note_names(&mut self, value: &Value, at: &mut String) {
        let text = |keyword| value.get(keyword).and_then(Value::as_str);
        let id = text("$id").map(|id| id.trim_end_matches('#').to_owned());
        let anchors = ["$anchor", "$dynamicAnchor"].into_iter().filter_map(text);
        for name in anchors.map(|anchor| format!("#{anchor}")).chain(id) {
            if self.named.insert(name.clone(), at.clone()).is_some_and(|other| other != *at) {
                self.ambiguous.insert(name);
            }
        }
        let members = value.as_object().into_iter().flatten();
        let members = members.filter(|(name, _)| !DATA.contains(&name.as_str()));
        let members = members.map(|(name, member)| (escape_token(name), member));
        let items = value.as_array().into_iter().flatten().enumerate();
        for (token, child) in members.chain(items.map(|(index, item)| (index.to_string(), item))) {
            let length = at.len();
            at.extend(["/", &token]);
            self.note_names(child, at);
            at.truncate(length);
        }
    }
}

/// The pointer of the nearest subschema around `at` that has an `$id`, or else of the root.
fn enclosing_resource<'p>(source: &Value, mut at: &'p str) -> &'p str {
    while let Some((parent, _)) = at.rsplit_once('/') {
        let id = source.pointer(at).and_then(|subschema| subschema.get("$id")?.as_str());
        if id.is_some_and(|id| !id.starts_with('#')) {
            break;
        }
        at = parent;
    }
    at
}
