//! What the specification says: revisions, methods, the shapes of messages, JSON Schema and HTTP.

pub(crate) mod client;
pub(crate) mod http;
pub(crate) mod json_size;
pub(crate) mod pointer;
pub(crate) mod protocol;
pub(crate) mod revision;
pub(crate) mod schema;
pub(crate) mod shape;
mod transport;
pub(crate) mod uri;
pub(crate) mod uri_template;

pub(crate) use self::transport::{MESSAGE_LIMIT, TransportKind};
