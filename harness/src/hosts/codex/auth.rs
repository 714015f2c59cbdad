//! What Codex makes of the authorization of a server at a URL.

use serde::Serialize;

use crate::spec::http::Scopes;

/// As `codex mcp list` has it before anyone has signed in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Unsupported,
    BearerToken,
    NotLoggedIn,
    /// The server has metadata that cannot be used.
    Unknown,
}

#[derive(Debug, Serialize)]
pub(crate) struct Auth {
    pub status: Status,
    /// What `codex mcp login` asks for.
    pub scopes: Vec<String>,
    /// Whether they come from `scopes` in its configuration, and not from the server.
    pub configured: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl Auth {
    pub(crate) fn without_login(status: Status, cause: Option<String>) -> Self {
        Self { status, scopes: Vec::new(), configured: false, cause }
    }

    /// `has_link` says whether the challenge leads to the metadata.
    pub(crate) fn with_login(
        configured: Option<&[String]>,
        named: &Scopes,
        has_link: bool,
    ) -> Self {
        let from_server = match configured {
            Some([]) if has_link => [&named.challenge[..], &named.resource].concat(),
            Some([]) => named.resource.clone(),
            _ => named.needed().to_vec(),
        };
        let choices = [configured.unwrap_or_default(), &from_server, &named.issuer];
        let chosen = choices.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
        Self {
            status: Status::NotLoggedIn,
            scopes: named.with_offline_access(chosen),
            configured: configured.is_some_and(|it| !it.is_empty()),
            cause: None,
        }
    }
}
