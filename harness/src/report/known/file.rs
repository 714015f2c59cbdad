//! The file of known failures. It is edited in place, so that comments and layout stay.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml_edit::{ArrayOfTables, DocumentMut, Item, RawString, Table, Value};

use crate::Revision;
use crate::probe::config::parse_versioned;
use crate::report::Outcome;
use crate::text::{self, RunError, brief};

const FORMAT: i64 = 2;
const FAILURE: &str = "failure";

pub(super) struct KnownFile {
    path: PathBuf,
    /// In step with `tables`, which are written back into `document`.
    entries: Vec<KnownFailure>,
    tables: Vec<Table>,
    document: DocumentMut,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(default)]
    format: i64,
    #[serde(default)]
    failure: Vec<KnownFailure>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct KnownFailure {
    pub rule: String,
    pub revision: Revision,
    pub server: Option<String>,
    pub subject: Option<String>,
    pub cause: Option<String>,
    /// As in format 1, it has no subject or cause, and stands for its rule's first finding.
    #[serde(default)]
    pub first: bool,
    /// The seed of the run that found it. TOML has only signed integers.
    #[serde(default)]
    pub seed: i64,
    /// The worst that is accepted, so that a warning which becomes a failure is new.
    pub outcome: Outcome,
    pub reason: String,
    #[serde(default)]
    pub command: FoundBy,
}

/// The command that made a finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FoundBy {
    #[default]
    Check,
    /// What it finds may pass in `check`, and in its own next run.
    Fuzz,
    /// What it finds is gone once the new server has become the old one.
    Diff,
}

impl KnownFile {
    pub(super) fn read(path: &Path, must_exist: bool) -> Result<Self, RunError> {
        let source = match must_exist || path.exists() {
            true => text::read_typed(path)?.replace("\r\n", "\n"),
            false => String::new(),
        };
        let Contents { format, failure: entries } =
            parse_versioned(&source, FORMAT).map_err(|cause| RunError::at_line(path, cause))?;
        entries
            .iter()
            .try_for_each(KnownFailure::validate)
            .map_err(|cause| RunError::at(path, cause))?;
        let mut document =
            (source.parse::<DocumentMut>()).map_err(|cause| RunError::at(path, cause.message()))?;
        let tables = document.remove(FAILURE).and_then(|item| item.into_array_of_tables().ok());
        let tables: Vec<_> = tables.into_iter().flatten().collect();
        if tables.len() != entries.len() {
            return Err(RunError::at(path, "each entry must be a `[[failure]]` table"));
        }
        let mut file = Self { path: path.to_owned(), entries, tables, document };
        for index in (0..file.entries.len()).filter(|_| format < FORMAT) {
            let entry = file.entries[index].clone();
            let first = entry.subject.is_none() && entry.cause.is_none();
            file.set(index, KnownFailure { first, ..entry });
        }
        Ok(file)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn entries(&self) -> &[KnownFailure] {
        &self.entries
    }

    pub(super) fn push(&mut self, entry: KnownFailure) {
        let mut table = Table::new();
        entry.write_into(&mut table);
        self.tables.push(table);
        self.entries.push(entry);
    }

    pub(super) fn set(&mut self, index: usize, entry: KnownFailure) {
        entry.write_into(&mut self.tables[index]);
        self.entries[index] = entry;
    }

    /// The comment right above the entry goes with it. One that a blank line sets apart stays.
    pub(super) fn remove(&mut self, index: usize) {
        self.entries.remove(index);
        let above = text_above(&self.tables.remove(index));
        let apart = above.rfind("\n\n").map_or("", |end| &above[..=end]);
        if !apart.contains('#') {
            return;
        }
        match self.tables.get_mut(index) {
            Some(next) => {
                let own = text_above(next);
                next.decor_mut().set_prefix(format!("{apart}\n{}", own.trim_start_matches('\n')));
            }
            None => {
                let own = self.document.trailing().as_str().unwrap_or_default();
                self.document.set_trailing(format!("{apart}{own}"));
            }
        }
    }

    pub(super) fn save(&self) -> Result<(), RunError> {
        let mut document = self.document.clone();
        put(&mut document, "format", Some(FORMAT.into()));
        let tables: ArrayOfTables = self.tables.iter().cloned().collect();
        document.insert(FAILURE, Item::ArrayOfTables(tables));
        std::fs::write(&self.path, document.to_string())
            .map_err(|cause| RunError::at(&self.path, cause))
    }
}

impl KnownFailure {
    fn validate(&self) -> Result<(), String> {
        let rule = brief(&self.rule);
        if crate::rules::find(&self.rule).is_none() {
            Err(format!("no rule is called `{rule}`"))
        } else if self.reason.trim().is_empty() || self.outcome < Outcome::Warn {
            Err(format!("`{rule}` needs a reason, and the outcome `fail` or `warn`"))
        } else if self.first && (self.subject.is_some() || self.cause.is_some()) {
            Err(format!("`{rule}` has both `first` and a `subject` or a `cause`; remove `first`"))
        } else {
            Ok(())
        }
    }

    fn write_into(&self, table: &mut Table) {
        let text = |text: &Option<String>| text.as_deref().map(Value::from);
        let command = match self.command {
            FoundBy::Check => None,
            FoundBy::Fuzz => Some("fuzz"),
            FoundBy::Diff => Some("diff"),
        };
        for (key, value) in [
            ("rule", Some(self.rule.as_str().into())),
            ("revision", Some(self.revision.as_str().into())),
            ("server", text(&self.server)),
            ("subject", text(&self.subject)),
            ("cause", text(&self.cause)),
            ("first", self.first.then(|| true.into())),
            ("seed", (self.seed != 0).then(|| self.seed.into())),
            ("outcome", Some(self.outcome.as_str().into())),
            ("reason", Some(self.reason.as_str().into())),
            ("command", command.map(Value::from)),
        ] {
            put(table, key, value);
        }
    }
}

/// Sets or removes a key. A value keeps the comment beside it, and its spelling if it is unchanged.
fn put(table: &mut Table, key: &str, value: Option<Value>) {
    match (table.get_mut(key).and_then(Item::as_value_mut), value) {
        (Some(old), Some(new)) if old.is_str() && old.as_str() == new.as_str() => {}
        (Some(old), Some(mut new)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (None, Some(new)) => _ = table.insert(key, Item::Value(new)),
        // It is spelt out at its default.
        (Some(old), None) if old.as_str() == Some("check") && key == "command" => {}
        (_, None) => _ = table.remove(key),
    }
}

fn text_above(table: &Table) -> String {
    table.decor().prefix().and_then(RawString::as_str).unwrap_or_default().to_owned()
}
