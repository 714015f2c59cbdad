//! Starts a server confined, without root or namespaces, and says what it tried to do.
//!
//! [`Sandbox::new`] works out what a command needs and proves the walls. [`Sandbox::confine`] then
//! gives a command for each process. This crate serves `mcp-assay`, and any release may change it.

mod event;
mod policy;
#[cfg_attr(
    any(
        all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
        target_os = "macos"
    ),
    path = "unix/mod.rs"
)]
mod system;

pub use self::event::{Bound, Event};
pub use self::policy::{Policy, Unavailable};
pub use self::system::{Confined, Sandbox};
