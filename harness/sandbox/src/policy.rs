//! What the user opens in the walls, and why there may be no sandbox.

use std::fmt;
use std::path::PathBuf;

/// Openings beyond what the command itself needs.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The server changes these folders themselves, and not a copy.
    pub writable: Vec<PathBuf>,
    /// Names or addresses, each with one TCP port.
    pub hosts: Vec<(String, u16)>,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Unavailable {
    pub reason: String,
    pub help: Option<String>,
}

impl Unavailable {
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), help: None }
    }

    pub(crate) fn with_help(self, help: &str) -> Self {
        Self { help: Some(help.to_owned()), ..self }
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.reason)
    }
}

impl std::error::Error for Unavailable {}
