//! What a server has said that it offers.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde_json::Value;

use super::{Input, Subject, subject};
use crate::Revision;
use crate::spec::json_size;
use crate::spec::protocol::{self, List, meta};
use crate::spec::schema::{Schema, SchemaFault};
use crate::text::placeholder::generalize;

/// The most entries kept of one list, so that a server that pages for ever cannot fill the memory.
pub(crate) const ENTRY_LIMIT: usize = 20_000;
/// No new entry is kept from a page that comes after a list has grown to this many bytes.
const WEIGHT_LIMIT: usize = 24 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Catalog {
    pub capabilities: Value,
    pub server_info: Value,
    pub instructions: Option<String>,
    pub tools: Listing<Tool>,
    pub prompts: Listing<Value>,
    pub resources: Listing<Value>,
    pub templates: Listing<Value>,
    /// Whether the server also speaks the era that this connection is not in.
    pub dual_era: bool,
    /// Whether entries were left out of a list that had reached a limit.
    pub is_cut: bool,
    /// A request without params that is known to get a result.
    pub marker: Option<&'static str>,
    /// The listing that ends a modern opening. A server of both eras may take a process to be of
    /// the older one if anything but a modern request follows `server/discover`.
    pub era_setter: Option<&'static str>,
}

/// The entries of a list by their names or URIs, in the order first seen.
#[derive(Debug)]
pub(crate) struct Listing<T> {
    entries: IndexMap<String, Arc<T>>,
    weight: usize,
}

#[derive(Debug)]
pub(crate) struct Tool {
    pub name: String,
    pub definition: Value,
    revision: Revision,
    input: OnceLock<Option<Result<Schema, SchemaFault>>>,
    output: OnceLock<Option<Result<Schema, SchemaFault>>>,
}

impl Catalog {
    pub(crate) fn declares(&self, capability: &str) -> bool {
        !self.capabilities[capability].is_null()
    }

    /// Takes in the result of `input`. The catalog is shared between sessions, and is copied only
    /// when the result says something new.
    pub(super) fn learn(
        catalog: &mut Arc<Self>,
        input: &Input,
        result: &Value,
        revision: Revision,
    ) {
        let opening = if revision.is_modern() { "server/discover" } else { "initialize" };
        if input.method == opening && catalog.capabilities != result["capabilities"] {
            let catalog = Arc::make_mut(catalog);
            catalog.capabilities = result["capabilities"].clone();
            let info = result.get("serverInfo").unwrap_or(&result["_meta"][meta::SERVER_INFO]);
            catalog.server_info = info.clone();
            catalog.instructions = result["instructions"].as_str().map(str::to_owned);
        }
        let Some(list) = List::of(&input.method) else { return };
        let is_heavy = catalog.size(list).1 >= WEIGHT_LIMIT;
        for entry in list.entries(result) {
            let Some(key) = entry[list.key].as_str() else { continue };
            let is_full = is_heavy || catalog.size(list).0 >= ENTRY_LIMIT;
            match catalog.entry(list, key) {
                Some(known) if known == entry => {}
                None if is_full && catalog.is_cut => {}
                None if is_full => Arc::make_mut(catalog).is_cut = true,
                _ => Arc::make_mut(catalog).insert(list, key, entry.clone(), revision),
            }
        }
    }

    /// Puts `{workspace}` for this folder in the URIs listed, since each process has a folder of its own.
    pub(crate) fn generalize(&mut self, workspace: &str) {
        for resource in std::mem::take(&mut self.resources).iter() {
            let uri = resource[protocol::RESOURCES.key].as_str().unwrap_or_default();
            let (uri, mut resource) = (generalize(uri, workspace), resource.clone());
            resource[protocol::RESOURCES.key] = uri.as_str().into();
            let weight = json_size::weight(&resource);
            self.resources.insert(&uri, resource, weight);
        }
    }

    /// Forgets these prompts, resources and templates, so that no probe asks for them.
    pub(crate) fn leave_out(&mut self, subjects: &BTreeSet<Subject>) {
        for (list, listing) in [
            (&protocol::PROMPTS, &mut self.prompts),
            (&protocol::RESOURCES, &mut self.resources),
            (&protocol::TEMPLATES, &mut self.templates),
        ] {
            listing.entries.retain(|key, _| !subjects.contains(&subject(list, key)));
        }
    }

    pub(crate) fn has_entries(&self, list: &List) -> bool {
        self.size(list).0 > 0
    }

    /// How many entries are kept of a list, and their weight.
    fn size(&self, list: &List) -> (usize, usize) {
        match *list {
            protocol::TOOLS => self.tools.size(),
            protocol::PROMPTS => self.prompts.size(),
            protocol::RESOURCES => self.resources.size(),
            _ => self.templates.size(),
        }
    }

    fn entry(&self, list: &List, key: &str) -> Option<&Value> {
        match *list {
            protocol::TOOLS => self.tools.get(key).map(|tool| &tool.definition),
            protocol::PROMPTS => self.prompts.get(key),
            protocol::RESOURCES => self.resources.get(key),
            _ => self.templates.get(key),
        }
    }

    fn insert(&mut self, list: &List, key: &str, entry: Value, revision: Revision) {
        let weight = json_size::weight(&entry);
        match *list {
            protocol::TOOLS => self.tools.insert(key, Tool::new(entry, revision), weight),
            protocol::PROMPTS => self.prompts.insert(key, entry, weight),
            protocol::RESOURCES => self.resources.insert(key, entry, weight),
            _ => self.templates.insert(key, entry, weight),
        }
    }
}

impl<T> Listing<T> {
    pub(crate) fn get(&self, key: &str) -> Option<&T> {
        self.entries.get(key).map(Arc::as_ref)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.entries.values().map(Arc::as_ref)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn size(&self) -> (usize, usize) {
        (self.entries.len(), self.weight)
    }

    fn insert(&mut self, key: &str, entry: T, weight: usize) {
        if self.entries.insert(key.to_owned(), Arc::new(entry)).is_none() {
            self.weight += weight;
        }
    }
}

// Derived impls would ask the same of `T`.
impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { entries: IndexMap::new(), weight: 0 }
    }
}

impl<T> Clone for Listing<T> {
    fn clone(&self) -> Self {
        Self { entries: self.entries.clone(), weight: self.weight }
    }
}

impl Tool {
    pub(crate) fn new(definition: Value, revision: Revision) -> Self {
        let name = definition["name"].as_str().unwrap_or_default().to_owned();
        Self { name, definition, revision, input: OnceLock::new(), output: OnceLock::new() }
    }

    pub(crate) fn hint(&self, name: &str) -> Option<bool> {
        self.definition["annotations"][name].as_bool()
    }

    /// The name and the schema of each argument.
    pub(crate) fn properties(&self) -> impl Iterator<Item = (&String, &Value)> + Clone {
        self.definition["inputSchema"]["properties"].as_object().into_iter().flatten()
    }

    pub(crate) fn requires(&self, argument: &str) -> bool {
        let required = self.definition["inputSchema"]["required"].as_array();
        required.is_some_and(|all| all.iter().any(|it| it == argument))
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.hint("readOnlyHint") == Some(true) && self.hint("destructiveHint") != Some(true)
    }

    pub(crate) fn input_schema(&self) -> Option<&Schema> {
        self.compiled_input()?.as_ref().ok()
    }

    pub(crate) fn output_schema(&self) -> Option<&Schema> {
        self.compiled_output()?.as_ref().ok()
    }

    /// `None` when the tool has no such schema.
    pub(crate) fn compiled_input(&self) -> Option<&Result<Schema, SchemaFault>> {
        self.input.get_or_init(|| self.compile("inputSchema")).as_ref()
    }

    pub(crate) fn compiled_output(&self) -> Option<&Result<Schema, SchemaFault>> {
        let exists = self.revision >= Revision::V2025_06_18;
        self.output.get_or_init(|| self.compile("outputSchema").filter(|_| exists)).as_ref()
    }

    fn compile(&self, member: &str) -> Option<Result<Schema, SchemaFault>> {
        let source = self.definition.get(member).filter(|source| source.is_object())?;
        Some(Schema::compile(source, self.revision))
    }
}
