//! Rules about what particular clients need.

pub(crate) mod host;
#[cfg(test)]
mod tests;
pub(crate) mod tunnel;
