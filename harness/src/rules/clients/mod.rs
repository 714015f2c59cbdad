//! Rules about what particular clients need.

pub(crate) mod host;
pub(crate) mod tunnel;
