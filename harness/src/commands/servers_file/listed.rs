//! One server of a host's configuration, whatever the syntax of the file.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::connect::target::Target;

pub(super) type Servers = Result<Vec<ListedServer>, String>;

/// Looks up an environment variable.
pub(crate) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A fault in one server's settings concerns no other.
pub(crate) struct ListedServer {
    pub name: String,
    pub(super) enabled: bool,
    pub target: Result<Target, String>,
}

pub(super) fn at_url(url: String, headers: impl IntoIterator<Item = (String, String)>) -> Target {
    let mut target = Target::default();
    target.access.url = Some(url);
    target.access.first.headers.extend(headers);
    target
}

/// Reads one server's table. The message names the key but never its value, which may be a secret.
pub(super) fn fields<T: DeserializeOwned>(table: &Value) -> Result<T, String> {
    T::deserialize(table).map_err(|error| {
        let error = error.to_string();
        let expected = error.rsplit_once(", expected ").map_or("another type", |(_, what)| what);
        let expected = if expected == "usize" { "a whole number" } else { expected };
        let mut keys = table.as_object().into_iter().flatten();
        match keys.find(|(key, value)| T::deserialize(json!({*key: value})).is_err()) {
            Some((key, _)) => format!("in `{key}`, expected {expected}"),
            None => "expected a table of settings".into(),
        }
    })
}

/// Hosts allow comments and trailing commas.
pub(super) fn parse_json(text: &str) -> Result<Value, String> {
    // Left to itself the parser would also guess at missing commas and quotes.
    let options = jsonc_parser::ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        ..Default::default()
    };
    jsonc_parser::parse_to_serde_value(text, &options).map_err(|error| error.to_string())
}
