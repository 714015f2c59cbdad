//! The calls that `diff` compares and `fuzz --save-suite` chooses from.

mod further;
mod gather;

pub(super) use self::gather::{gather, has_open_pass, transcript_of};
