//! Reads what a server says of its tools, in their listings and their refusals, and makes of it
//! values that are likely to work. The generator's promises of safety hold for these too.

mod complaints;
mod conventions;
mod files;
mod fit;
mod hints;
mod languages;
mod place;
mod prose;
mod queries;
mod rank;
mod refusal;
mod remedies;
#[cfg(test)]
mod tests;
mod trust;
mod usage;
mod words;

pub(crate) use hints::{Hint, tools_named};
pub(crate) use rank::set;
pub(crate) use refusal::refusal_in;
pub(crate) use usage::{Candidate, Source, Usage};
pub(crate) use words::Words;
