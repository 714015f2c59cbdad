//! What a client finds out about an authorization server, on connections of its own.

use super::Judge;
use crate::spec::http::{ResourceMetadata, ServerMetadata};

pub(crate) struct Authority {
    /// As the protected-resource metadata spells it.
    pub issuer: String,
    /// `None` if it has none, and an error if it could not be asked.
    pub metadata: Result<Option<ServerMetadata>, String>,
}

impl Judge {
    pub(crate) fn described(&mut self, metadata: Option<&ResourceMetadata>) {
        self.focus(None);
        self.observe(|observer, conn, verdicts| observer.described(metadata, conn, verdicts));
    }

    pub(crate) fn looked_up(&mut self, authority: &Authority) {
        self.focus(None);
        self.observe(|observer, conn, verdicts| observer.looked_up(authority, conn, verdicts));
    }
}
