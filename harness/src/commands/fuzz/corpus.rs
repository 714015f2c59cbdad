//! The folder of `--corpus`, which keeps cases as transcripts from run to run.
//!
//! A file is named after its calls and written in one step, so shards need no lock.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcp_assay_wire::Id;
use parking_lot::Mutex;
use sha1::{Digest, Sha1};

use super::case::{Call, CaseStep};
use crate::judge::Message;
use crate::probe::Plan;
use crate::probe::binding::{self, Answer};
use crate::rules;
use crate::session::{Control, Entry, Session, Source, Uses};
use crate::spec::client::envelope;
use crate::text::RunError;
use crate::text::placeholder::WORKSPACE;
use crate::transcript::{self, EXTENSION, Transcript, steps_from_log};

const PREFIX: &str = "reached-";
const HASH_LENGTH: usize = 16;
const MOST_FILES: usize = 500;
const LARGEST_FILE: usize = 64 << 10;

pub(super) struct Corpus {
    folder: PathBuf,
    /// What the folder held when the run began.
    transcripts: Vec<Transcript>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The tools in which a case ends, each with whether that case is from the sandbox.
    tools: BTreeSet<(bool, String)>,
    added: BTreeSet<PathBuf>,
    error: Option<RunError>,
}

/// A call as it was sent, and its reply if later calls take values from that.
pub(super) struct Exchange {
    pub call: Call,
    pub reply: Option<Arc<Message>>,
}

impl Corpus {
    pub(super) fn open(folder: &Path) -> Result<Self, RunError> {
        // A night's work must not be lost to a folder that cannot be written to.
        std::fs::create_dir_all(folder)
            .and_then(|()| tempfile::tempfile_in(folder))
            .map_err(|cause| RunError::at(folder, cause))?;
        let mut transcripts = Vec::new();
        for path in files_in(folder)? {
            match Transcript::load(&path, rules::exists) {
                Ok(transcript) => transcripts.push(transcript),
                Err(error) if path.exists() => return Err(error),
                // Another shard has just removed it.
                Err(_) => {}
            }
        }
        let last_tool = |it: &Transcript| Some((it.sandbox, it.calls().pop()?.name));
        let tools = transcripts.iter().filter_map(last_tool).collect();
        let state = Mutex::new(State { tools, ..State::default() });
        Ok(Self { folder: folder.to_owned(), transcripts, state })
    }

    /// A case from the sandbox may be aimed at anything, so it is played nowhere else.
    pub(super) fn transcripts(&self, plan: &Plan) -> impl Iterator<Item = &Transcript> {
        let is_confined = plan.is_confined();
        self.transcripts.iter().filter(move |it| is_confined || !it.sandbox)
    }

    /// Whether it has no case for this plan that ends in the same tool.
    pub(super) fn lacks(&self, plan: &Plan, case: &[CaseStep]) -> bool {
        key(plan, case).is_some_and(|key| !self.state.lock().tools.contains(&key))
    }

    /// `recorded` has the calls of `case` as they were sent, unless the explorer chose them.
    pub(super) fn add(
        &self,
        plan: &Plan,
        session: &Session,
        case: &[CaseStep],
        recorded: &[Exchange],
    ) {
        let calls = || case.iter().filter_map(CaseStep::call);
        let log = match calls().all(|call| call.explored.is_some()) {
            true => log_of_explored(session, calls()),
            false => log_of_recorded(session, recorded),
        };
        // A part of a secret would not be recognised as one.
        if log.is_empty() || calls().any(Call::borrows_secret) {
            return;
        }
        let tools: BTreeSet<_> = calls().filter_map(|call| call.operation.tool()).collect();
        let steps = steps_from_log(&log, WORKSPACE, &plan.target.secrets());
        let transcript = Transcript {
            about: vec!["`fuzz` kept these calls, since they reached new code".to_owned()],
            sandbox: plan.is_confined(),
            tools: tools.into_iter().map(str::to_owned).collect(),
            ..Transcript::new(session.revision(), steps)
        };
        let (text, mut state) = (transcript.to_string(), self.state.lock());
        if text.len() > LARGEST_FILE || state.added.len() >= MOST_FILES {
            return;
        }
        // The text has ids of this session in `_meta`, so two shards would not agree on it.
        let mut hasher = Sha1::new_with_prefix([u8::from(transcript.sandbox)]);
        calls().for_each(|it| hasher.update(format!("{}{}", it.operation.label(), it.arguments)));
        let digest = hasher.finalize();
        let hash: String = digest[..HASH_LENGTH / 2].iter().map(|it| format!("{it:02x}")).collect();
        let path = self.folder.join(format!("{PREFIX}{hash}.{EXTENSION}"));
        state.tools.extend(key(plan, case));
        if !path.exists() {
            match transcript.save(&path) {
                Ok(path) => _ = state.added.insert(path),
                Err(error) => state.error = Some(error),
            }
        }
    }

    /// Removes the oldest of its own files until the rest are few enough. Gives a note for the report.
    pub(super) fn close(self) -> String {
        let mut own = files_in(&self.folder).unwrap_or_default();
        own.retain(|path| is_own(path));
        own.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
        for path in &own[..own.len().saturating_sub(MOST_FILES)] {
            // Another shard may have been quicker.
            let _ = std::fs::remove_file(path);
        }
        let State { added, error, .. } = self.state.into_inner();
        let note =
            format!("the corpus had {} cases, and gained {}", self.transcripts.len(), added.len());
        error.map_or(note.clone(), |it| format!("{note}; one was lost: {}", it.on_one_line()))
    }
}

fn key(plan: &Plan, case: &[CaseStep]) -> Option<(bool, String)> {
    Some((plan.is_confined(), case.last()?.call()?.operation.tool()?.to_owned()))
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, RunError> {
    let entries = std::fs::read_dir(folder).map_err(|cause| RunError::at(folder, cause))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| transcript::is_named_as_one(path) && path.is_file());
    paths.sort();
    Ok(paths)
}

/// Whether a run wrote this file under this name, and nobody has edited it since.
fn is_own(path: &Path) -> bool {
    let name = path.file_stem().and_then(|it| it.to_str()?.strip_prefix(PREFIX));
    name.is_some_and(|it| it.len() == HASH_LENGTH && it.bytes().all(|it| it.is_ascii_hexdigit()))
        && !path.is_symlink()
        && std::fs::read_to_string(path).is_ok_and(|text| transcript::is_untouched(&text))
}

/// The log of a process that is sent only these calls, and answers as the explorer's did.
fn log_of_explored<'c>(session: &Session, calls: impl Iterator<Item = &'c Call>) -> Vec<Entry> {
    let (mut log, mut answers) = (Vec::new(), HashMap::new());
    for (call, explored) in calls.filter_map(|call| Some((call, call.explored.as_ref()?))) {
        let (chain, mut arguments) = (&explored.chain, call.arguments.clone());
        let answer = |index| answers.get(&chain.key(index)).cloned();
        let earlier: Vec<Option<Answer>> = (0..explored.index).map(answer).collect();
        let (bound, all) = binding::bind(&chain.sequence, &earlier);
        let uses = binding::carry_over(explored.call(), &bound, all, &mut arguments);
        let reply = chain.sequence.steps[explored.index].reply.clone();
        let exchange = Exchange { call: Call { arguments, ..call.clone() }, reply };
        if let Some(logged) = exchange.log(session, uses, &mut log) {
            answers
                .insert(chain.key(explored.index), Answer { reply: Arc::clone(&logged), logged });
        }
    }
    log
}

fn log_of_recorded(session: &Session, exchanges: &[Exchange]) -> Vec<Entry> {
    let (mut log, mut sources) = (Vec::new(), HashMap::<&str, Source>::new());
    for exchange in exchanges {
        let used = exchange.call.recorded.iter().flat_map(|it| it.request.captures_used());
        let uses = used
            .filter_map(|(name, at)| Some((sources.get(&*name)?.clone(), format!("/params{at}"))));
        if let Some(logged) = exchange.log(session, uses.collect(), &mut log) {
            let captures = exchange.call.captures.iter();
            sources.extend(captures.map(|(name, at)| (name.as_str(), Source::new(&logged, at))));
        }
    }
    log
}

impl Exchange {
    /// Adds two entries to `log`, and gives the reply as it stands there.
    fn log(&self, session: &Session, uses: Uses, log: &mut Vec<Entry>) -> Option<Arc<Message>> {
        let (operation, id) = (&self.call.operation, Id::from(log.len() as u64 / 2 + 1));
        let params =
            session.with_meta(&operation.method, operation.params(self.call.arguments.clone()));
        let line = (envelope(Some(&id), &operation.method, &params) + "\n").into_bytes();
        let captures = uses.into_iter().filter_map(|(source, at)| source.used_in(&line, &at));
        log.push(Entry::Sent(line.as_slice().into(), captures.collect()));
        let reply =
            self.reply.as_deref().map(|it| Arc::new(Message { id: Some(id), ..it.clone() }));
        log.push(reply.clone().map_or(Entry::Control(Control::Sync), Entry::Awaited));
        reply
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Revision;

    #[test]
    fn only_its_own_untouched_files_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let transcript = Transcript::new(Revision::MODERN, Vec::new());
        let save = |name: String| transcript.save(&folder.path().join(name)).unwrap();
        let own = |number: usize| save(format!("{PREFIX}{number:016x}.assay"));
        let (renamed, edited) = (save(format!("{PREFIX}mine.assay")), own(0));
        std::fs::write(&edited, std::fs::read_to_string(&edited).unwrap() + "# mine\n").unwrap();
        let corpus = Corpus {
            folder: folder.path().into(),
            transcripts: Vec::new(),
            state: Mutex::default(),
        };
        (1..=MOST_FILES + 3).for_each(|number| drop(own(number)));
        corpus.close();
        assert!(renamed.exists() && edited.exists());
        assert_eq!(files_in(folder.path()).unwrap().len(), MOST_FILES + 2);
    }
}
