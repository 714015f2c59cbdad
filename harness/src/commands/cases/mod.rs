//! The calls that `diff` compares and `fuzz --save-suite` chooses from.

mod further;
mod gather;

pub(super) use self::gather::{gather, has_open_pass, keep_to_allowed, transcript_of};
