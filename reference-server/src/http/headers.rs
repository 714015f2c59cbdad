//! The headers that repeat parts of a modern request for those who route it.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;

use crate::error::{HEADER_MISMATCH, RpcError, RpcResult};
use crate::json::Json;
use crate::request::Meta;
use crate::revision::Revision;
use crate::tools::Toolbox;

pub const VERSION: &str = "mcp-protocol-version";

/// Everything for which a modern request gets status 400 before it is served.
pub fn check(tools: &Toolbox, headers: &HeaderMap, method: &str, params: Json) -> RpcResult {
    let meta = Meta::read(params)?;
    if let Some(version) = meta.version.and_then(Json::as_str) {
        require(VERSION, header(headers, VERSION)? == Some(&version))?;
    }
    meta.terms()?;
    require("mcp-method", header(headers, "mcp-method")? == Some(method))?;

    let name = match method {
        "tools/call" | "prompts/get" => params.text("name"),
        "resources/read" => params.text("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => params.text("taskId"),
        _ => None,
    };
    let Some(name) = name else { return Ok(()) };
    require("mcp-name", decoded(headers, "mcp-name")?.as_deref() == Some(&name))?;

    let tool = tools.find(&name, Revision::MODERN).filter(|_| method == "tools/call");
    for (property, schema) in tool.into_iter().flat_map(|(_, schema)| &schema.properties) {
        let Some(suffix) = &schema.header else { continue };
        let name = format!("mcp-param-{suffix}");
        let value = params.get("arguments").and_then(|arguments| arguments.get(property));
        require(&name, mirrors(decoded(headers, &name)?.as_deref(), value))?;
    }
    Ok(())
}

fn mirrors(header: Option<&str>, value: Option<Json>) -> bool {
    match value {
        Some(text) if text.is_string() => header == text.as_str().as_deref(),
        Some(number) if number.is_number() => {
            header.and_then(|h| h.parse().ok()) == number.as_f64()
        }
        Some(flag) if flag.as_bool().is_some() => header == Some(flag.raw()),
        _ => header.is_none(),
    }
}

fn decoded<'a>(headers: &'a HeaderMap, name: &str) -> RpcResult<Option<Cow<'a, str>>> {
    let value = header(headers, name)?;
    let encoded = value.and_then(|value| value.strip_prefix("=?base64?")?.strip_suffix("?="));
    let Some(encoded) = encoded else { return Ok(value.map(Cow::Borrowed)) };
    let text = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.map(|text| Some(text.into())).ok_or_else(|| mismatch(name))
}

/// A repeated header is refused, since a proxy may have read the other one.
fn header<'a>(headers: &'a HeaderMap, name: &str) -> RpcResult<Option<&'a str>> {
    let mut values = headers.get_all(name).iter();
    let value = values.next().map(|value| value.to_str()).transpose();
    require(name, values.next().is_none())?;
    value.map_err(|_| mismatch(name))
}

fn require(name: &str, holds: bool) -> RpcResult {
    if holds { Ok(()) } else { Err(mismatch(name)) }
}

fn mismatch(name: &str) -> RpcError {
    RpcError::new(HEADER_MISMATCH, format!("The {name} header must repeat what the body says."))
}
