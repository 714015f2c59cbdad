//! Why a run could not be made.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Shared, since every session that an error stops gets a copy of it.
type Cause = Arc<dyn Error + Send + Sync>;
type AnyCause = Box<dyn Error + Send + Sync>;

/// A problem with the run itself, as opposed to a fault of the server. The CLI exits with 2.
///
/// Its text may hold secrets and quote the server, so print it with `text::printable_lines`.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum RunError {
    /// Flags or settings that cannot work, whatever their values.
    #[error("{0}")]
    Usage(&'static str),
    /// What the parser of the command line said.
    #[error("{0}")]
    Arguments(String),
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: Cause },
    #[error("{}:{line}: {cause}", path.display())]
    Syntax { path: PathBuf, line: usize, cause: String },
    #[error("cannot {action}: {source}")]
    System { action: &'static str, source: Cause },
    /// This process ran out of something. The text names the remedy.
    #[error("{0}")]
    Shortage(String),
    #[error("interrupted")]
    Interrupted,
    /// Why the run was cut short, as its report has it.
    #[error("{0}")]
    Incomplete(String),

    #[error("`{0}` is no URL such as http://127.0.0.1:3000/mcp")]
    InvalidUrl(String),
    #[error("{flag} takes 'Name: value'")]
    HeaderSyntax { flag: String },
    #[error("the value for `{name}` holds a line end or control character")]
    HeaderValue { name: String },
    /// It leaves the variable's name out, since what was given may be the secret itself.
    #[error(
        "{flag} takes the name of a variable that holds a {what}, \
         and the one named is not set or empty"
    )]
    NoSecret { flag: String, what: &'static str },
    /// Why there is no token that the server takes.
    #[error("{0}")]
    SignIn(String),
    #[error("no rule matches `{0}`; `mcp-assay rules` lists them")]
    NoSuchRule(String),
    #[error("this command takes one server, so choose one with --name: {}", .0.join(", "))]
    SeveralServers(Vec<String>),
    /// It holds the command that chooses each.
    #[error("found several programs that may be the server; choose one:{}", indented(.0))]
    SeveralCandidates(Vec<String>),

    #[error("cannot start `{program}`: {source}")]
    Spawn { program: String, source: Cause },
    #[error("something listens on port {0} already: stop it, or leave the command out to test it")]
    PortInUse(u16),
    #[error("{summary}{}", indented(attempts))]
    Handshake { summary: &'static str, attempts: Vec<String> },
    #[error("the server does not speak {}", .0.join(" or "))]
    UnsupportedRevisions(Vec<&'static str>),
    #[error("the server {what}{}", indented(log))]
    Server { what: String, log: Vec<String> },
    #[error("the server did not start again\n{}", log.join("\n"))]
    Restart { log: Vec<String> },
    #[error("nothing succeeded in the warm-up; the first failure: {0}")]
    WarmUp(String),

    #[error("the server has no tool `{0}`; `mcp-assay inspect` lists its tools")]
    NoSuchTool(String),
    #[error(
        "`{0}` is not marked read-only and closed-world; \
         pass --allow-tool if it is safe to call without limit"
    )]
    ToolNotAllowed(String),
    /// Why the user's configuration, or the host, would not let a tool be called.
    #[error("{0}")]
    CallForbidden(String),
    #[error("how {0} makes a call is not known; --call takes only --host codex")]
    UnmodelledHost(&'static str),
    /// What is wrong with a tunnel's settings or its client.
    #[error("{0}")]
    Tunnel(String),

    /// One of the servers in a host's configuration could not be tested.
    #[error("{name}: {why}")]
    Unreached { name: String, why: String },
    #[error("{}", .0.iter().map(Self::to_string).collect::<Vec<_>>().join("\n"))]
    Several(Vec<Self>),
}

impl RunError {
    /// A problem with a file or folder, named first as compilers do.
    pub(crate) fn at(path: &Path, cause: impl Into<AnyCause>) -> Self {
        Self::File { path: path.to_owned(), source: cause.into().into() }
    }

    pub(crate) fn at_line(path: &Path, (line, cause): (usize, String)) -> Self {
        Self::Syntax { path: path.to_owned(), line, cause }
    }

    pub(crate) fn cannot(action: &'static str, cause: impl Into<AnyCause>) -> Self {
        Self::System { action, source: cause.into().into() }
    }

    /// For a note in a report.
    pub(crate) fn on_one_line(&self) -> String {
        self.to_string().replace('\n', "; ")
    }
}

impl From<RunError> for String {
    fn from(error: RunError) -> Self {
        error.on_one_line()
    }
}

fn indented(lines: &[String]) -> String {
    lines.iter().map(|line| format!("\n  {line}")).collect()
}
