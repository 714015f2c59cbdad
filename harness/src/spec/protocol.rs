//! Names and numbers that the specification fixes.

/// Keys of `_meta`.
pub(crate) mod meta {
    pub(crate) const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub(crate) const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub(crate) const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
    pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
}

/// Error codes.
pub(crate) mod code {
    pub(crate) const PARSE_ERROR: i64 = -32700;
    pub(crate) const INVALID_REQUEST: i64 = -32600;
    pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
    pub(crate) const INVALID_PARAMS: i64 = -32602;
    pub(crate) const INTERNAL_ERROR: i64 = -32603;
    pub(crate) const RESOURCE_NOT_FOUND: i64 = -32002;
    pub(crate) const HEADER_MISMATCH: i64 = -32020;
    pub(crate) const MISSING_CAPABILITY: i64 = -32021;
    pub(crate) const URL_ELICITATION_REQUIRED: i64 = -32042;
    pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;
}

/// Part of every name that the harness makes up for a thing that does not exist. A server may have
/// methods, tools and resources that it does not list, so only these names are known to be unknown.
pub(crate) const MADE_UP: &str = "mcp-assay-unknown";

/// A date before the protocol existed.
pub(crate) const IMPOSSIBLE_VERSION: &str = "1999-01-01";

/// Whether no revision, published or to come, can have this name.
pub(crate) fn is_impossible_version(version: &str) -> bool {
    let year = version.split('-').find_map(|part| part.parse::<u32>().ok());
    !year.is_some_and(|year| (2024..2100).contains(&year))
}

/// One of the four paginated lists.
#[derive(Debug, PartialEq)]
pub(crate) struct List {
    pub method: &'static str,
    pub capability: &'static str,
    /// The member of the result that holds the entries.
    pub member: &'static str,
    /// The member of an entry that identifies it.
    pub key: &'static str,
}

pub(crate) const TOOLS: List =
    List { method: "tools/list", capability: "tools", member: "tools", key: "name" };
pub(crate) const PROMPTS: List =
    List { method: "prompts/list", capability: "prompts", member: "prompts", key: "name" };
pub(crate) const RESOURCES: List =
    List { method: "resources/list", capability: "resources", member: "resources", key: "uri" };
pub(crate) const TEMPLATES: List = List {
    method: "resources/templates/list",
    capability: "resources",
    member: "resourceTemplates",
    key: "uriTemplate",
};
pub(crate) const LISTS: [&List; 4] = [&TOOLS, &PROMPTS, &RESOURCES, &TEMPLATES];

impl List {
    pub(crate) fn of(method: &str) -> Option<&'static Self> {
        LISTS.into_iter().find(|list| list.method == method)
    }

    /// What one entry is called.
    pub(crate) fn noun(&self) -> &'static str {
        match *self {
            TOOLS => "tool",
            PROMPTS => "prompt",
            RESOURCES => "resource",
            _ => "template",
        }
    }

    /// The names or URIs of those entries that have one.
    pub(crate) fn keys<'a>(
        &self,
        entries: impl IntoIterator<Item = &'a serde_json::Value>,
    ) -> impl Iterator<Item = &'a str> {
        entries.into_iter().filter_map(|entry| entry[self.key].as_str())
    }

    /// The entry that is called `subject`, such as `tool add`.
    pub(crate) fn find<'a>(
        &self,
        entries: &'a [serde_json::Value],
        subject: &str,
    ) -> Option<&'a serde_json::Value> {
        let key = subject.strip_prefix(self.noun())?.strip_prefix(' ')?;
        entries.iter().find(|entry| entry[self.key] == key)
    }

    pub(crate) fn entries<'a>(&self, result: &'a serde_json::Value) -> &'a [serde_json::Value] {
        result[self.member].as_array().map_or(&[], Vec::as_slice)
    }
}

/// A kind of change that a server can announce.
#[derive(Debug, PartialEq)]
pub(crate) struct ChangeKind {
    pub notification: &'static str,
    pub list: &'static List,
    /// The member of a subscription's filter that asks for it.
    pub filter: &'static str,
    /// The member of the list's capability that declares it.
    pub flag: &'static str,
}

pub(crate) const RESOURCE_UPDATES: ChangeKind = ChangeKind {
    notification: "notifications/resources/updated",
    list: &RESOURCES,
    filter: "resourceSubscriptions",
    flag: "subscribe",
};
pub(crate) static CHANGES: [ChangeKind; 4] = [
    list_change(&TOOLS, "notifications/tools/list_changed", "toolsListChanged"),
    list_change(&PROMPTS, "notifications/prompts/list_changed", "promptsListChanged"),
    list_change(&RESOURCES, "notifications/resources/list_changed", "resourcesListChanged"),
    RESOURCE_UPDATES,
];

const fn list_change(
    list: &'static List,
    notification: &'static str,
    filter: &'static str,
) -> ChangeKind {
    ChangeKind { notification, list, filter, flag: "listChanged" }
}

impl ChangeKind {
    pub(crate) fn announced_by(method: &str) -> Option<&'static Self> {
        CHANGES.iter().find(|change| change.notification == method)
    }

    pub(crate) fn is_declared(&self, capabilities: &serde_json::Value) -> bool {
        capabilities[self.list.capability][self.flag] == true
    }

    pub(crate) fn is_in(&self, filter: &serde_json::Value) -> bool {
        let wanted = &filter[self.filter];
        *wanted == true || wanted.as_array().is_some_and(|uris| !uris.is_empty())
    }
}

/// The requests that run the server's own code: they may be slow, and may ask for input.
pub(crate) fn does_work(method: &str) -> bool {
    WORK.contains(&method)
}

pub(crate) const WORK: [&str; 3] = ["tools/call", "prompts/get", "resources/read"];

/// What a server may ask of its client.
pub(crate) const QUESTIONS: [&str; 3] =
    ["elicitation/create", "sampling/createMessage", "roots/list"];

/// From the least grave.
pub(crate) const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
