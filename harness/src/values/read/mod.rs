//! Reads what a server says of its tools, in their listings and their refusals.

mod refusal;

pub(crate) use refusal::refusal_in;
