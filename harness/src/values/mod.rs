//! Makes up values: arguments that fit a schema or just miss it, and forgeries of signed state.

pub(crate) mod excerpt;
pub(crate) mod forge;
pub(crate) mod generate;
pub(crate) mod marks;
pub(crate) mod nested;
pub(crate) mod noise;
pub(crate) mod read;
pub(crate) mod samples;
pub(crate) mod view;
