//! An application that connects a model to servers.

use std::ffi::OsString;

use super::listing::{Harm, Listing, Objection};
use crate::spec::TransportKind;

#[derive(Debug)]
pub(crate) struct Host {
    /// What `--host` takes.
    pub(crate) id: &'static str,
    pub(crate) name: &'static str,
    /// What the profile describes.
    pub(crate) version: &'static str,
    /// How we know.
    pub(crate) evidence: &'static str,
    /// The variables that it passes on to a server that it starts, unless it passes on all.
    pub(crate) inherits: Option<&'static [&'static str]>,
    /// The kinds of objection that the profile can raise.
    pub(crate) harms: &'static [Harm],
    pub(crate) objections: fn(&[Listing]) -> Vec<Objection>,
}

impl Host {
    pub(crate) fn is_codex(&self) -> bool {
        self.id == "codex"
    }

    /// The variables of this process that the host would keep from a server configured with `env`.
    pub(crate) fn withholds(
        &self,
        transport: TransportKind,
        env: &[(String, String)],
    ) -> Vec<OsString> {
        let Some(inherited) = self.inherits.filter(|_| transport == TransportKind::Stdio) else {
            return Vec::new();
        };
        let configured = env.iter().map(|(name, _)| name.as_str());
        let passed: Vec<&str> = configured.chain(inherited.iter().copied()).collect();
        let names = std::env::vars_os().map(|(name, _)| name);
        names.filter(|name| !passed.iter().any(|passed| name == passed)).collect()
    }
}

impl PartialEq for Host {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
