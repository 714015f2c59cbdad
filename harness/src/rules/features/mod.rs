//! Rules about what a server offers: tools, resources, prompts and the rest.

pub(crate) mod completion;
pub(crate) mod content;
pub(crate) mod prompts;
pub(crate) mod resources;
pub(crate) mod subscriptions;
pub(crate) mod tasks;
pub(crate) mod templates;
pub(crate) mod tools;
