//! Rules that try to leave a folder or to forge signed state.

pub(crate) mod path;
mod property;
pub(crate) mod state;
