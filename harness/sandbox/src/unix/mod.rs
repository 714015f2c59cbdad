//! The sandbox on Linux and macOS. Only the walls differ between the two.

mod access;
mod child;
mod layout;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod probe;
mod sandbox;
mod scratch;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod testing;
mod trespass;
mod watchdog;

#[cfg(target_os = "linux")]
use self::linux as walls;
#[cfg(target_os = "macos")]
use self::macos as walls;
pub use self::sandbox::{Confined, Sandbox};
