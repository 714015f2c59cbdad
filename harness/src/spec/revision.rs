//! The published revisions of the protocol.

use std::fmt;
use std::str::FromStr;

use Revision::*;

/// A revision of the MCP specification, ordered by date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    pub(crate) const ALL: [Self; 5] =
        [V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28];
    pub(crate) const OLDEST: Self = V2024_11_05;
    pub(crate) const NEWEST_LEGACY: Self = V2025_11_25;
    pub(crate) const MODERN: Self = V2026_07_28;

    /// The date that names the revision on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            V2024_11_05 => "2024-11-05",
            V2025_03_26 => "2025-03-26",
            V2025_06_18 => "2025-06-18",
            V2025_11_25 => "2025-11-25",
            V2026_07_28 => "2026-07-28",
        }
    }

    /// Modern revisions carry `_meta` on every request; legacy ones open with `initialize`.
    pub(crate) fn is_modern(self) -> bool {
        self >= Self::MODERN
    }

    pub(crate) fn has_batches(self) -> bool {
        self == V2025_03_26
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The text names no revision that this release knows.
#[derive(Clone, Debug, thiserror::Error)]
#[error("unknown revision `{0}`; the known ones are {known}", known = Revision::ALL.map(Revision::as_str).join(", "))]
pub struct UnknownRevision(String);

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(text: &str) -> Result<Self, UnknownRevision> {
        let known = Self::ALL.into_iter().find(|revision| revision.as_str() == text);
        known.ok_or_else(|| UnknownRevision(text.to_owned()))
    }
}

impl serde::Serialize for Revision {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> serde::Deserialize<'de> for Revision {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
