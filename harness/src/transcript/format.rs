//! A transcript and its steps, and how they are written.

use std::collections::BTreeMap;
use std::fmt;

use super::expectation::Expectation;
use super::pattern::{self, Pattern};
use super::template::Template;
use crate::Revision;
use crate::session::Control;
use crate::spec::TransportKind;

pub(crate) const EXTENSION: &str = "assay";
pub(super) const SIGNATURE: &str = "mcp-assay transcript";
pub(super) const NEWEST_FORMAT: u32 = 2;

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
    /// Whether it was made on a confined process, so that its calls may not be safe on another.
    pub sandbox: bool,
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
    /// What the reply that the step before it waits for must say.
    Reply(Expectation),
    Control(Control),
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
            sandbox: false,
            tools: Vec::new(),
            failing: Vec::new(),
            strict: false,
            steps,
        }
    }

    /// The oldest format that has all it uses, so that earlier releases play what they can.
    fn format(&self) -> u32 {
        let looks_into_prose = self.steps.iter().any(|step| match step {
            Step::Expect(pattern) | Step::Await(pattern) => pattern.expressions().next().is_some(),
            _ => false,
        });
        let measures = self.steps.contains(&Step::Control(Control::Measure));
        if self.sandbox || looks_into_prose || measures || self.expects_replies() { 2 } else { 1 }
    }

    pub(crate) fn expects_replies(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Reply(_)))
    }

    /// All that it sends, as it is written.
    pub(crate) fn sent(&self) -> String {
        let sends = self.steps.iter().filter(|step| matches!(step, Step::Send(_)));
        sends.map(Step::to_string).collect()
    }

    /// Puts each expectation after the step of its index.
    pub(crate) fn expecting(mut self, all: BTreeMap<usize, Expectation>) -> Self {
        for (step, expectation) in all.into_iter().rev() {
            self.steps.insert(step + 1, Step::Reply(expectation));
        }
        self
    }

    /// The transport that it names, or else that its steps need.
    pub(crate) fn needed_transport(&self) -> Option<TransportKind> {
        let has_http =
            self.steps.iter().any(|step| matches!(step, Step::Control(Control::Http(_))));
        self.transport.or(has_http.then_some(TransportKind::Http))
    }
}

/// The line as it is, unless it is the one that names the format.
pub(crate) fn in_newest_format(line: &str) -> String {
    match line.split_once(SIGNATURE).filter(|it| crate::text::without_bom(it.0).trim().is_empty()) {
        Some((before, _)) => format!("{before}{SIGNATURE} {NEWEST_FORMAT}"),
        None => line.to_owned(),
    }
}

impl Step {
    /// The captures that this step needs.
    pub(crate) fn uses(&self) -> Vec<String> {
        match self {
            Self::Send(template) => template.uses(),
            Self::Expect(pattern) | Self::Await(pattern) => pattern.uses(),
            _ => Vec::new(),
        }
    }

    /// The captures that this step makes.
    pub(crate) fn captures(&self) -> Vec<String> {
        match self {
            Self::Expect(pattern) | Self::Await(pattern) => pattern.captures(),
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{SIGNATURE} {}", self.format())?;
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
        if self.sandbox {
            writeln!(f, "sandbox")?;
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
            Self::Reply(expectation) => expectation.fmt(f),
            Self::Control(control) => match control {
                Control::Sync => f.write_str("sync"),
                Control::Pause(length) => {
                    write!(f, "pause {}", humantime::format_duration(*length))
                }
                Control::Close => f.write_str("close"),
                Control::Restart => f.write_str("restart"),
                Control::Http(step) => write!(f, "http {step}"),
                Control::Plant => f.write_str("plant"),
                Control::Measure => f.write_str("measure"),
                Control::As(profile) => write!(f, "as {}", profile.id()),
            },
        }
    }
}
