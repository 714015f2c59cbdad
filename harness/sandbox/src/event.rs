//! What a confined server did besides answering.

use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Event {
    BlockedWrite(PathBuf),
    BlockedRead(PathBuf),
    /// An address with its port, the path of a Unix socket, or "DNS or UDP".
    BlockedConnect(String),

    Started(PathBuf),
    /// The sandbox killed the server for this.
    Exceeded(Bound),
}

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Bound {
    Memory,
    Processes,
    Disk,
}

impl Bound {
    /// In bytes, or in processes.
    pub const fn limit(self) -> u64 {
        match self {
            Self::Memory => 4 << 30,
            Self::Processes => 256,
            Self::Disk => 2 << 30,
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory => write!(out, "{} GiB of memory", self.limit() >> 30),
            Self::Processes => write!(out, "{} processes", self.limit()),
            Self::Disk => write!(out, "{} GiB of disk", self.limit() >> 30),
        }
    }
}
