//! Why a schema cannot be used.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum SchemaFault {
    /// Not valid in its dialect.
    Invalid(String),
    /// Beyond what the harness can or will evaluate, which is no failure of the server.
    Unjudgeable(String),
}
