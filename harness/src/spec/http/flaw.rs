//! The ways in which a token of the test issuer can be bad.

/// Each such token differs from a good one in this alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    Expired,
    NotYetValid,
    OtherAudience,
    NoAudience,
    OtherIssuer,
    OtherKey,
    Unsigned,
    ShortOfScope,
}

impl Flaw {
    pub(crate) const ALL: [Self; 8] = [
        Self::Expired,
        Self::NotYetValid,
        Self::OtherAudience,
        Self::NoAudience,
        Self::OtherIssuer,
        Self::OtherKey,
        Self::Unsigned,
        Self::ShortOfScope,
    ];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|flaw| flaw.name() == name)
    }

    /// What a transcript, and a request to the issuer, call it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Expired => "expired",
            Self::NotYetValid => "not-yet-valid",
            Self::OtherAudience => "other-audience",
            Self::NoAudience => "no-audience",
            Self::OtherIssuer => "other-issuer",
            Self::OtherKey => "other-key",
            Self::Unsigned => "unsigned",
            Self::ShortOfScope => "short-of-scope",
        }
    }

    /// To follow a request in a sentence.
    pub(super) fn outline(self) -> &'static str {
        match self {
            Self::Expired => " with an expired token",
            Self::NotYetValid => " with a token that is not valid yet",
            Self::OtherAudience => " with a token for another audience",
            Self::NoAudience => " with a token that names no audience",
            Self::OtherIssuer => " with a token from another issuer",
            Self::OtherKey => " with a token that another key has signed",
            Self::Unsigned => " with an unsigned token",
            Self::ShortOfScope => " with a token that has none of the server's scopes",
        }
    }
}
