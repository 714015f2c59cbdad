//! Transcripts: exchanges that a person can read, edit and diff. `docs/transcripts.md` has the format.

mod derive;
mod distil;
mod parse;
mod pattern;
mod play;
mod recording;
mod template;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use self::distil::distil;
pub(crate) use self::pattern::Pattern;
pub(crate) use self::play::{Playback, play};
pub(crate) use self::recording::{RECORDING_LIMIT, Recording};
pub(crate) use self::template::{Bindings, Template};
use crate::Revision;
use crate::error::RunError;
use crate::http::HttpStep;
use crate::session::Guise;
use crate::transport::TransportKind;

pub(crate) const EXTENSION: &str = "assay";
const SIGNATURE: &str = "mcp-assay transcript";
const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Transcript {
    pub about: Vec<String>,
    /// The ids of the only rules that judge it. With none, every rule does.
    pub guards: Vec<String>,
    pub revision: Revision,
    pub transport: Option<TransportKind>,
    pub tools: Vec<String>,
    /// Whether a warning fails it.
    pub strict: bool,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    /// Bytes to write in one piece.
    Send(Template),
    /// A message that must come.
    Expect(Pattern),
    /// A message without which the rest cannot be played.
    Await(Pattern),
    Sync,
    Pause(Duration),
    Close,
    Restart,
    Http(HttpStep),
    /// Plants the canaries and links of the path rules.
    Plant,
    /// Starts again as that client would, and leaves the judging to its rules.
    As(Guise),
}

impl Transcript {
    pub(crate) fn new(revision: Revision, steps: Vec<Step>) -> Self {
        Self {
            about: Vec::new(),
            guards: Vec::new(),
            revision,
            transport: None,
            tools: Vec::new(),
            strict: false,
            steps,
        }
    }

    /// The transport that it names, or else that its steps need.
    pub(crate) fn needed_transport(&self) -> Option<TransportKind> {
        let has_http = self.steps.iter().any(|step| matches!(step, Step::Http(_)));
        self.transport.or(has_http.then_some(TransportKind::Http))
    }

    pub(crate) fn load(path: &Path) -> Result<Self, RunError> {
        Self::parse(&crate::text::read_typed(path)?)
            .map_err(|(line, cause)| RunError(format!("{}:{line}: {cause}", path.display())))
    }

    pub(crate) fn save(&self, path: &Path) -> Result<(), RunError> {
        let folder = path.parent().unwrap_or(Path::new(""));
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(path, self.to_string()))
            .map_err(|cause| RunError::at(path, cause))
    }
}

/// The given files, and the transcripts below the given folders, in a stable order.
pub(crate) fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>, RunError> {
    let mut found = Vec::new();
    for path in paths {
        let before = found.len();
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| match error.io_error() {
                Some(cause) => RunError::at(error.path().unwrap_or(path), cause),
                None => RunError::at(path, &error),
            })?;
            let hidden = entry.file_name().to_string_lossy().starts_with('.');
            let named =
                entry.path().extension().is_some_and(|ending| ending == EXTENSION) && !hidden;
            if !entry.file_type().is_dir() && (named || entry.depth() == 0) {
                found.push(entry.into_path());
            }
        }
        if found.len() == before {
            return Err(RunError::at(path, format!("no `.{EXTENSION}` file in this folder")));
        }
    }
    Ok(found)
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{SIGNATURE} {FORMAT}")?;
        for line in &self.about {
            writeln!(f, "about {}", crate::text::printable(line.trim()))?;
        }
        self.guards.iter().try_for_each(|rule| writeln!(f, "guards {rule}"))?;
        writeln!(f, "revision {}", self.revision)?;
        if let Some(transport) = self.transport {
            writeln!(f, "transport {}", transport.as_str())?;
        }
        for tool in &self.tools {
            let plain = !tool.is_empty() && tool.bytes().all(|b| b.is_ascii_graphic() && b != b'"');
            let name = if plain { tool.clone() } else { pattern::json_line(&tool.as_str().into()) };
            writeln!(f, "tool {name}")?;
        }
        if self.strict {
            writeln!(f, "strict")?;
        }
        writeln!(f)?;
        self.steps.iter().try_for_each(|step| writeln!(f, "{step}"))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send(template) => match template.as_line() {
                Some(line) => write!(f, "> {line}"),
                None => write!(f, ">> {}", template.as_raw()),
            },
            Self::Expect(pattern) => write!(f, "< {pattern}"),
            Self::Await(pattern) => write!(f, "await {pattern}"),
            Self::Sync => f.write_str("sync"),
            Self::Pause(length) => write!(f, "pause {}", humantime::format_duration(*length)),
            Self::Close => f.write_str("close"),
            Self::Restart => f.write_str("restart"),
            Self::Http(step) => write!(f, "http {step}"),
            Self::Plant => f.write_str("plant"),
            Self::As(guise) => write!(f, "as {}", guise.id()),
        }
    }
}
