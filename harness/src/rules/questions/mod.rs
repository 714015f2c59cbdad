//! Rules about what a server asks of its client.

pub(crate) mod asking;
pub(crate) mod elicitation;
pub(crate) mod elicitation_safety;
pub(crate) mod input;
pub(crate) mod roots;
pub(crate) mod sampling;
