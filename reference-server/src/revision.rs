//! The revisions of the protocol.

use Revision::*;

/// Ordered by date, so `revision >= V2025_06_18` reads as "has what that revision added".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    pub const ALL: [Self; 5] = [V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28];
    pub const OLDEST: Self = V2024_11_05;
    pub const NEWEST_LEGACY: Self = V2025_11_25;
    pub const MODERN: Self = V2026_07_28;

    /// The revision of that name, if `initialize` can agree on it.
    pub fn legacy(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| !revision.is_modern() && revision.name() == name)
    }

    pub fn is_modern(self) -> bool {
        self >= Self::MODERN
    }

    pub fn name(self) -> &'static str {
        match self {
            V2024_11_05 => "2024-11-05",
            V2025_03_26 => "2025-03-26",
            V2025_06_18 => "2025-06-18",
            V2025_11_25 => "2025-11-25",
            V2026_07_28 => "2026-07-28",
        }
    }
}
