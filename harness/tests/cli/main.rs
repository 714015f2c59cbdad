//! The command line, driven as a user drives it.

mod rules;
