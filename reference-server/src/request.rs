//! The terms on which a request is served: from its own `_meta`, or from the session.

use std::borrow::Cow;

use crate::error::{RpcError, RpcResult};
use crate::json::Json;
use crate::message::is_id;
use crate::revision::Revision;

pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

pub struct Request<'a> {
    pub params: Json<'a>,
    pub meta: Meta<'a>,
    pub terms: Terms,
}

impl<'a> Request<'a> {
    /// A member of the params that has to be a string.
    pub fn text(&self, key: &str) -> RpcResult<Cow<'a, str>> {
        let missing = || RpcError::invalid_params(format!("params.{key} must be a string."));
        self.params.text(key).ok_or_else(missing)
    }

    /// A member of the params that has to be an object. An absent one is empty.
    pub fn object(&self, key: &str) -> RpcResult<Json<'a>> {
        match self.params.get(key).unwrap_or(Json::EMPTY_OBJECT) {
            object if object.is_object() => Ok(object),
            _ => Err(RpcError::invalid_params(format!("params.{key} must be an object."))),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Terms {
    pub revision: Revision,
    pub capabilities: Capabilities,
    /// The least severe log message that the client wants, if it wants any.
    pub log_level: Option<LogLevel>,
}

/// The members of `_meta` that this server reads.
#[derive(Clone, Copy, Default)]
pub struct Meta<'a> {
    pub version: Option<Json<'a>>,
    capabilities: Option<Json<'a>>,
    client: Option<Json<'a>>,
    log_level: Option<Json<'a>>,
    pub progress_token: Option<Json<'a>>,
    /// `threadId`, `sessionId`, `itemId` and `callId`, with which a host names one tool call.
    pub call_ids: [Option<Json<'a>>; 4],
}

impl<'a> Meta<'a> {
    pub fn read(params: Json<'a>) -> RpcResult<Self> {
        let object = params.get("_meta").unwrap_or(Json::EMPTY_OBJECT);
        if !params.is_object() || !object.is_object() {
            return Err(RpcError::invalid_params("params and params._meta must be objects."));
        }
        let mut meta = Self::default();
        for (key, value) in object.members() {
            *match &*key {
                "io.modelcontextprotocol/protocolVersion" => &mut meta.version,
                "io.modelcontextprotocol/clientCapabilities" => &mut meta.capabilities,
                "io.modelcontextprotocol/clientInfo" => &mut meta.client,
                "io.modelcontextprotocol/logLevel" => &mut meta.log_level,
                "progressToken" => &mut meta.progress_token,
                "threadId" => &mut meta.call_ids[0],
                "sessionId" => &mut meta.call_ids[1],
                "itemId" => &mut meta.call_ids[2],
                "callId" => &mut meta.call_ids[3],
                _ => continue,
            } = Some(value);
        }
        if !meta.progress_token.is_none_or(is_id) {
            return Err(RpcError::invalid_params("A progressToken is a string or an integer."));
        }
        Ok(meta)
    }

    /// Whether the request states its own terms, even in part.
    pub fn is_modern(&self) -> bool {
        self.version.is_some() || self.capabilities.is_some()
    }

    pub fn terms(&self) -> RpcResult<Terms> {
        let needs = |what| {
            RpcError::invalid_params(format!("params._meta needs io.modelcontextprotocol/{what}."))
        };
        let version = self.version.and_then(Json::as_str);
        let version = version.ok_or_else(|| needs("protocolVersion, unless after initialize"))?;
        let revision = Revision::MODERN;
        if version != revision.name() {
            return Err(RpcError::unsupported_version(&version));
        }
        let declared = self.capabilities.filter(|declared| declared.is_object());
        let declared = declared.ok_or_else(|| needs("clientCapabilities to be an object"))?;
        if !self.client.is_none_or(is_implementation) {
            return Err(needs("clientInfo to have a name and a version"));
        }
        Ok(Terms {
            revision,
            capabilities: Capabilities::read(declared, revision),
            log_level: self.log_level.map(LogLevel::read).transpose()?,
        })
    }
}

pub fn is_implementation(info: Json) -> bool {
    ["name", "version"].into_iter().all(|key| info.get(key).is_some_and(Json::is_string))
}

/// What the client can be asked for.
#[derive(Clone, Copy, Default)]
pub struct Capabilities {
    pub forms: bool,
    pub sampling: bool,
    pub roots: bool,
    /// The tasks extension.
    pub tasks: bool,
}

impl Capabilities {
    pub fn read(declared: Json, revision: Revision) -> Self {
        let mut capabilities = Self::default();
        for (name, settings) in declared.members() {
            match &*name {
                "elicitation" => capabilities.forms = offers_forms(settings, revision),
                "sampling" => capabilities.sampling = settings.is_object(),
                "roots" => capabilities.roots = settings.is_object(),
                "extensions" if revision.is_modern() => {
                    capabilities.tasks = settings.get(TASKS_EXTENSION).is_some_and(Json::is_object);
                }
                _ => {}
            }
        }
        capabilities
    }
}

fn offers_forms(elicitation: Json, revision: Revision) -> bool {
    // A declaration that names no mode dates from when forms were the only one.
    let by_default = || revision == Revision::V2025_06_18 || elicitation.get("url").is_none();
    revision >= Revision::V2025_06_18
        && elicitation.is_object()
        && elicitation.get("form").map_or_else(by_default, Json::is_object)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

impl LogLevel {
    pub fn read(level: Json) -> RpcResult<Self> {
        let level = level.is_string().then(|| serde_json::from_str(level.raw()).ok()).flatten();
        level.ok_or_else(|| RpcError::invalid_params("There is no such log level."))
    }
}
