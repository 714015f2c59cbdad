//! Transcripts: exchanges that a person can read, edit and diff. `docs/transcripts.md` has the format.

mod derive;
mod from_log;
mod parse;
mod pattern;
mod play;
mod recording;
mod requests;
mod store;
mod template;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use self::from_log::steps_from_log;
pub(crate) use self::pattern::Pattern;
pub(crate) use self::play::{Playback, Played, play, play_guarded};
pub(crate) use self::recording::{RECORDING_LIMIT, Recording};
pub(crate) use self::requests::{Answer, Request, failing_tools};
pub(crate) use self::store::RecordingFile;
pub(crate) use self::template::{Bindings, Template};
use crate::Revision;
use crate::session::Profile;
use crate::spec::TransportKind;
use crate::spec::http::HttpStep;
use crate::text::RunError;

pub(crate) const EXTENSION: &str = "assay";
const SIGNATURE: &str = "mcp-assay transcript";
const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Transcript {
    pub about: Vec<String>,
    /// The ids of the only rules that judge it. With none, every rule does.
    pub guards: Vec<String>,
    /// The one entry of a list that it is about, such as `tool add`.
    pub subject: Option<String>,
    pub revision: Revision,
    pub transport: Option<TransportKind>,
    /// Whether it is written for any server, so that one which it does not fit may skip it.
    pub any_server: bool,
    pub tools: Vec<String>,
    /// The tools that refused all its calls when it was written.
    pub failing: Vec<String>,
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
    As(Profile),
}

impl Transcript {
    pub(crate) fn new(revision: Revision, steps: Vec<Step>) -> Self {
        Self {
            about: Vec::new(),
            guards: Vec::new(),
            subject: None,
            revision,
            transport: None,
            any_server: false,
            tools: Vec::new(),
            failing: Vec::new(),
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
        Self::load_numbered(path).map(|(transcript, _)| transcript)
    }

    /// Also gives the number of each step's line.
    pub(crate) fn load_numbered(path: &Path) -> Result<(Self, Vec<usize>), RunError> {
        Self::parse_numbered(&crate::text::read_typed(path)?)
            .map_err(|(line, cause)| RunError(format!("{}:{line}: {cause}", path.display())))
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
        if let Some(subject) = &self.subject {
            writeln!(f, "subject {}", pattern::json_line(&subject.as_str().into()))?;
        }
        writeln!(f, "revision {}", self.revision)?;
        if let Some(transport) = self.transport {
            writeln!(f, "transport {}", transport.as_str())?;
        }
        if self.any_server {
            writeln!(f, "any-server")?;
        }
        for (word, tools) in [("tool", &self.tools), ("failing", &self.failing)] {
            // The header has no placeholders, and the steps name the tool too.
            for tool in tools.iter().filter(|tool| crate::text::secrets::hide(tool) == **tool) {
                let plain =
                    !tool.is_empty() && tool.bytes().all(|b| b.is_ascii_graphic() && b != b'"');
                let name =
                    if plain { tool.clone() } else { pattern::json_line(&tool.as_str().into()) };
                writeln!(f, "{word} {name}")?;
            }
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
            Self::As(profile) => write!(f, "as {}", profile.id()),
        }
    }
}
