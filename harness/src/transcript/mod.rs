//! Transcripts: exchanges that a person can read, edit and diff. `docs/transcripts.md` has the format.

mod calls;
mod forged;
mod format;
mod from_log;
mod infer;
mod parse;
mod pattern;
pub(crate) mod planting;
mod play;
mod recording;
mod requests;
mod store;
mod template;

pub(crate) use self::calls::{Captured, RecordedCall};
pub(crate) use self::format::{EXTENSION, Step, Transcript};
pub(crate) use self::from_log::steps_from_log;
pub(crate) use self::pattern::Pattern;
pub(crate) use self::play::{Playback, Played, play};
pub(crate) use self::recording::{RECORDING_LIMIT, Recording};
pub(crate) use self::requests::{Answer, Request, failing_tools};
pub(crate) use self::store::{RecordingFile, find, is_named_as_one, is_untouched};
pub(crate) use self::template::{Bindings, Template};
