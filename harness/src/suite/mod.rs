//! Runs the harness as named tests under `cargo test` or nextest.

mod credentials;
mod nextest;
mod run;
mod settings;
mod store;
mod verdicts;

pub use self::settings::Suite;
