//! What is stable in the outlines that one request drew in several plays.

mod difference;
mod line;
mod stable;
#[cfg(test)]
mod tests;

pub(crate) use self::difference::{Difference, Row};
pub(crate) use self::stable::Expectation;
