//! The server under test, and how to reach it.

use std::path::PathBuf;

use crate::secrets::Secrets;
use crate::transport::TransportKind;
use crate::workspace::PLACEHOLDER;

#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    /// The program and its arguments, with `{workspace}` still in them.
    pub command: Vec<String>,
    /// Variables set on top of the harness's own environment.
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// Whether the server logs straight to the harness's stderr.
    pub shares_stderr: bool,
    /// The shell words that name this target again, for the command that replays a finding.
    pub shell_words: Vec<String>,
}

impl Target {
    pub(crate) fn from_command(command: Vec<String>) -> Self {
        let quoted = command.iter().map(|word| crate::text::shell_word(word));
        let shell_words = ["--".to_owned()].into_iter().chain(quoted).collect();
        Self { command, shell_words, ..Self::default() }
    }

    pub(crate) fn transport(&self) -> TransportKind {
        TransportKind::Stdio
    }

    pub(crate) fn secrets(&self) -> Secrets {
        Secrets::new(self.env.iter().filter(|(_, value)| !value.contains(PLACEHOLDER)).cloned())
    }
}
