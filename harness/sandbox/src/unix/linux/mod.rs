//! The walls on Linux. Landlock guards the contents of files. A seccomp filter hands the system calls
//! that Landlock does not cover on every kernel to a thread of ours, the supervisor.
//!
//! A server can change its memory after the supervisor has read it. So a call goes ahead only if its
//! registers decide the matter, or Landlock checks it anyway. Otherwise the supervisor makes the call.

mod bounds;
mod calls;
mod files;
mod filter;
mod metadata;
mod network;
mod processes;
mod request;
mod ruleset;
mod server;
mod shared_memory;
mod supervisor;
mod sys;
mod walls;

pub(super) use self::walls::{Guard, Walls};
