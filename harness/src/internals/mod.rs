//! Hooks for this project's fuzz targets and benchmarks.
//!
//! **Unstable**: any release may change or remove anything here.

pub mod readers;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use crate::judge::{self, Catalog};
use crate::spec::TransportKind;
use crate::text::printable;
use crate::transcript::{self, Step, Template};
use crate::{Revision, rules};

/// The judge of one stdio connection to a server that speaks both eras.
pub struct Judge(judge::Judge);

impl Judge {
    pub fn new(revision: Revision) -> Self {
        let catalog = Catalog { dual_era: true, ..Catalog::default() };
        Self::knowing(revision, Arc::new(catalog))
    }

    fn knowing(revision: Revision, catalog: Arc<Catalog>) -> Self {
        let observers = (rules::OBSERVERS.usual)();
        Self(judge::Judge::new(revision, TransportKind::Stdio, catalog, observers, Instant::now()))
    }

    /// The judge of a new connection, which knows what the server has offered on this one.
    pub fn reconnect(&self) -> Self {
        Self::knowing(self.0.conn.revision, Arc::clone(&self.0.conn.catalog))
    }

    pub fn sent(&mut self, chunk: &[u8]) {
        self.0.sent(chunk, Instant::now());
    }

    pub fn received(&mut self, line: &[u8]) {
        self.0.received(line, Instant::now());
    }

    /// The server has written all that it will. Describes every warning and failure.
    pub fn finish(mut self) -> Vec<String> {
        for sent in self.0.conn.ledger.owed().cloned().collect::<Vec<_>>() {
            self.0.gave_up(&sent, &crate::judge::Wait::default());
        }
        let violations = self.0.take_verdicts().violations.into_iter();
        violations.map(|found| format!("{}: {}", found.rule.id, found.message)).collect()
    }
}

#[derive(Debug, PartialEq)]
pub struct Transcript(transcript::Transcript);

impl Transcript {
    /// The error holds a line number and the cause.
    pub fn parse(source: &str) -> Result<Self, (usize, String)> {
        let mut transcript = transcript::Transcript::parse(source, crate::rules::exists)?;
        // Writing escapes this prose on purpose.
        transcript.about.iter_mut().for_each(|line| *line = printable(line));
        Ok(Self(transcript))
    }

    /// A transcript that needs `tool` and sends `bytes`.
    pub fn sending(tool: &str, bytes: &[u8]) -> Self {
        let mut template = Template::default();
        template.push_bytes(bytes);
        let transcript = transcript::Transcript::new(Revision::MODERN, vec![Step::Send(template)]);
        Self(transcript::Transcript { tools: vec![tool.to_owned()], ..transcript })
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
