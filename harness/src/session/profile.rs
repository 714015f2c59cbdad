//! The clients that the harness can stand in for.

use std::str::FromStr;

use crate::hosts::{self, Host};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Profile {
    Host(&'static Host),
    /// The client of OpenAI's Secure MCP Tunnel.
    Tunnel,
}

impl Profile {
    /// The areas whose rules apply only under a profile.
    pub(crate) const AREAS: [&str; 2] = ["host", "tunnel"];

    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Host(host) => host.id,
            Self::Tunnel => "tunnel",
        }
    }

    pub(crate) fn area(self) -> &'static str {
        match self {
            Self::Host(_) => "host",
            Self::Tunnel => "tunnel",
        }
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        if id == Self::Tunnel.id() { Ok(Self::Tunnel) } else { hosts::find(id).map(Self::Host) }
    }
}
