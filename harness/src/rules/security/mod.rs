//! Rules that try to leave a folder or to forge signed state.

pub(crate) mod path;
pub(crate) mod state;
