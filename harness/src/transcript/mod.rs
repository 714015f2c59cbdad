//! Transcripts: exchanges that a person can read, edit and diff. `docs/transcripts.md` has the format.

mod forged;
mod format;
mod from_log;
#[cfg(feature = "cli")]
mod infer;
mod parse;
mod pattern;
pub(crate) mod planting;
mod play;
#[cfg(feature = "cli")]
mod recording;
mod requests;
mod store;
mod template;

pub(crate) use self::format::{EXTENSION, Step, Transcript};
pub(crate) use self::from_log::steps_from_log;
pub(crate) use self::pattern::Pattern;
pub(crate) use self::play::{Playback, Played, play};
#[cfg(feature = "cli")]
pub(crate) use self::recording::{RECORDING_LIMIT, Recording};
pub(crate) use self::requests::{Answer, Request, failing_tools};
#[cfg(feature = "cli")]
pub(crate) use self::store::RecordingFile;
pub(crate) use self::store::find;
#[cfg(feature = "cli")]
pub(crate) use self::template::Bindings;
pub(crate) use self::template::Template;
