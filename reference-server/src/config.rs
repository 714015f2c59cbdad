//! What a server is started with.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use crate::paths::Confiner;
use crate::state::Sealer;

/// The settings of a [`Server`](crate::Server).
#[derive(Clone, Default)]
#[must_use]
pub struct Config {
    pub(crate) root: Option<PathBuf>,
    pub(crate) fixtures: bool,
    pub(crate) state_ttl: Option<Duration>,
    pub(crate) key_file: Option<PathBuf>,
    pub(crate) sealer: Option<Arc<dyn Sealer>>,
    pub(crate) confiner: Option<Arc<dyn Confiner>>,
}

impl Config {
    /// The three confirmation tools, a random key, and state that lasts ten minutes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves a folder through the tool `read_file` and as `file://` resources.
    pub fn root(self, folder: impl Into<PathBuf>) -> Self {
        Self { root: Some(folder.into()), ..self }
    }

    /// Adds the tools, prompts and resources that conformance suites exercise.
    pub fn fixtures(self, fixtures: bool) -> Self {
        Self { fixtures, ..self }
    }

    /// Sets how long a question may stay unanswered.
    pub fn state_ttl(self, lifetime: Duration) -> Self {
        Self { state_ttl: Some(lifetime), ..self }
    }

    /// Signs request state with the key in a file: 32 bytes or more, as text or binary.
    pub fn key_file(self, file: impl Into<PathBuf>) -> Self {
        Self { key_file: Some(file.into()), ..self }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Config")
            .field("root", &self.root)
            .field("fixtures", &self.fixtures)
            .field("state_ttl", &self.state_ttl)
            .field("key_file", &self.key_file)
            .finish_non_exhaustive()
    }
}

/// Why a server could not start. Its text names the setting and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{subject}: {cause}")]
pub struct StartError {
    subject: String,
    cause: io::Error,
}

impl StartError {
    pub(crate) fn new(subject: impl Into<String>, cause: io::Error) -> Self {
        Self { subject: subject.into(), cause }
    }
}
