//! Transcripts: exchanges that a person can read, edit and diff. `docs/transcripts.md` has the format.

mod calls;
mod expectation;
mod files;
mod forged;
mod format;
mod from_log;
mod infer;
mod outline;
mod parse;
mod pattern;
pub(crate) mod planting;
mod play;
mod recording;
mod requests;
mod store;
mod template;

pub(crate) use self::calls::{Captured, RecordedCall};
pub(crate) use self::expectation::{Difference, Expectation, Row};
pub(crate) use self::format::{EXTENSION, Step, Transcript, in_newest_format};
pub(crate) use self::from_log::steps_from_log;
pub(crate) use self::outline::{Ending, Outline};
pub(crate) use self::pattern::Pattern;
pub(crate) use self::play::{Playback, Played, Watching, play, play_watching};
pub(crate) use self::recording::{RECORDING_LIMIT, Recording};
pub(crate) use self::requests::{Answer, Drawn, Request, failing_tools};
pub(crate) use self::store::{RecordingFile, find, is_named_as_one, is_untouched, rewrite};
pub(crate) use self::template::{Bindings, Template};
