//! Reads back the JSON that an earlier run wrote, for `--compare`.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::text::{RunError, read_typed};

/// `what` says what the file should have been, for the error.
pub(crate) fn load<T: DeserializeOwned>(
    path: &Path,
    format: u64,
    what: &str,
) -> Result<T, RunError> {
    parse(&read_typed(path)?, format, what).map_err(|cause| RunError::at(path, cause))
}

fn parse<T: DeserializeOwned>(text: &str, format: u64, what: &str) -> Result<T, String> {
    let unreadable = |error| format!("not {what}: {error}");
    let saved: Value = serde_json::from_str(text).map_err(unreadable)?;
    match saved["format"].as_u64().filter(|own| *own != format) {
        Some(own) => Err(format!("it has format {own}, and this release reads format {format}")),
        None => serde_json::from_value(saved).map_err(unreadable),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_snapshot_of_a_known_format_is_read() {
        let parse = |text| super::parse::<crate::report::inspect::Snapshot>(text, 1, "a snapshot");
        assert!(parse("{\"format\": 1,\r\n\"servers\": [{}]}\r\n").is_ok());
        assert!(parse(r#"{"format": 2}"#).unwrap_err().contains("has format 2"));
        assert!(parse(r#"{"format": 1, "results": []}"#).unwrap_err().contains("not a snapshot"));
    }
}
