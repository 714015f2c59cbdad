//! The documents that lead a client from a protected server to a token, and where they are kept.

use serde_json::Value;
use url::Url;

use super::challenge::{challenge_parameter, metadata_paths};
use crate::spec::json_size::bounded_value;

pub(crate) const OFFLINE_ACCESS: &str = "offline_access";

const OAUTH_PATH: &str = "/.well-known/oauth-authorization-server";
const OPENID_PATH: &str = "/.well-known/openid-configuration";

/// What a protected server says of itself, by RFC 9728.
#[derive(Clone, Debug)]
pub(crate) struct ResourceMetadata {
    pub resource: Option<String>,
    pub authorization_servers: Vec<String>,
    pub scopes_supported: Vec<String>,
}

/// What an authorization server says of itself, by RFC 8414 or OpenID Connect Discovery.
#[derive(Clone, Debug, Default)]
pub(crate) struct ServerMetadata {
    pub issuer: Option<String>,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub registration_endpoint: Option<String>,
    pub scopes_supported: Vec<String>,
    pub grant_types_supported: Vec<String>,
    pub code_challenge_methods_supported: Vec<String>,
    pub token_endpoint_auth_methods_supported: Vec<String>,
    pub client_id_metadata_document_supported: bool,
    pub authorization_response_iss_parameter_supported: bool,
}

/// The scopes that are named on the way to a token, by where.
pub(crate) struct Scopes {
    pub challenge: Vec<String>,
    pub resource: Vec<String>,
    pub issuer: Vec<String>,
}

impl Scopes {
    /// What a client asks for unless its user has chosen.
    pub(crate) fn needed(&self) -> &[String] {
        if self.challenge.is_empty() { &self.resource } else { &self.challenge }
    }

    /// Adds the scope for a refresh token, if the issuer has it. By itself it would replace the
    /// scopes that are granted by default.
    pub(crate) fn with_offline_access(&self, scopes: &[String]) -> Vec<String> {
        let offline = self.issuer.iter().find(|it| *it == OFFLINE_ACCESS);
        let offline = offline.filter(|it| !scopes.is_empty() && !scopes.contains(it));
        scopes.iter().chain(offline).cloned().collect()
    }
}

impl ResourceMetadata {
    /// `None` if it is not meant as such, like the page of a catch-all route.
    pub(crate) fn read(body: &[u8]) -> Option<Self> {
        let body = bounded_value(body);
        body.get("resource").or(body.get("authorization_servers"))?;
        Some(Self {
            resource: text(&body["resource"]),
            authorization_servers: texts(&body["authorization_servers"]),
            scopes_supported: texts(&body["scopes_supported"]),
        })
    }

    /// Whether the resource is the server at `url`, or a folder of its origin that holds it.
    pub(crate) fn covers(&self, url: &Url) -> bool {
        let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
        let mut resource = self.resource.iter().flat_map(|it| Url::parse(it));
        resource.any(|it| it.origin() == url.origin() && folder(url).starts_with(&folder(&it)))
    }
}

impl ServerMetadata {
    /// `None` if it is not meant as such. A member of the wrong type counts as absent.
    pub(crate) fn read(body: &[u8]) -> Option<Self> {
        let body = bounded_value(body);
        body.get("issuer").or(body.get("token_endpoint"))?;
        let (text, texts) = (|name: &str| text(&body[name]), |name: &str| texts(&body[name]));
        let flag = |name: &str| body[name] == true;
        Some(Self {
            issuer: text("issuer"),
            authorization_endpoint: text("authorization_endpoint"),
            token_endpoint: text("token_endpoint"),
            registration_endpoint: text("registration_endpoint"),
            scopes_supported: texts("scopes_supported"),
            grant_types_supported: texts("grant_types_supported"),
            code_challenge_methods_supported: texts("code_challenge_methods_supported"),
            token_endpoint_auth_methods_supported: texts("token_endpoint_auth_methods_supported"),
            client_id_metadata_document_supported: flag("client_id_metadata_document_supported"),
            authorization_response_iss_parameter_supported: flag(
                "authorization_response_iss_parameter_supported",
            ),
        })
    }

    pub(crate) fn has_s256(&self) -> bool {
        self.code_challenge_methods_supported.iter().any(|method| method == "S256")
    }
}

/// Where a client looks for the metadata of the protected server at `server`, in order.
pub(crate) fn resource_metadata_urls(challenge: Option<&str>, server: &Url) -> Vec<Url> {
    let links = match challenge.and_then(|it| challenge_parameter(it, "resource_metadata")) {
        Some(link) => vec![link.to_owned()],
        None => metadata_paths(None, server),
    };
    links.iter().flat_map(|link| server.join(link)).collect()
}

/// Where a client looks for the metadata of an authorization server, in order.
pub(crate) fn server_metadata_urls(issuer: &Url) -> Vec<Url> {
    if !matches!(issuer.scheme(), "http" | "https") {
        return Vec::new();
    }
    let own = issuer.path().trim_end_matches('/');
    let mut paths = vec![[OAUTH_PATH, own], [OPENID_PATH, own]];
    paths.extend((!own.is_empty()).then_some([own, OPENID_PATH]));
    let origin = issuer.origin().ascii_serialization();
    paths.iter().flat_map(|[start, end]| Url::parse(&format!("{origin}{start}{end}"))).collect()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn texts(value: &Value) -> Vec<String> {
    value.as_array().into_iter().flatten().filter_map(text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_issuer_with_a_path_has_three_places() {
        let paths = |issuer: &str| {
            let urls = server_metadata_urls(&issuer.parse().unwrap());
            urls.iter().map(|url| url.path().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(paths("https://a.invalid"), [OAUTH_PATH, OPENID_PATH]);
        assert_eq!(
            paths("https://a.invalid/t/"),
            [format!("{OAUTH_PATH}/t"), format!("{OPENID_PATH}/t"), format!("/t{OPENID_PATH}")]
        );
    }

    #[test]
    fn a_resource_covers_only_what_lies_within_it() {
        let server = "https://a.invalid/team/mcp".parse().unwrap();
        for (resource, covers) in [
            ("https://A.invalid:443/team/mcp/", true),
            ("https://a.invalid", true),
            ("https://a.invalid/te", false),
            ("https://a.invalid/team/mcp/more", false),
            ("https://b.invalid/team/mcp", false),
            ("team", false),
        ] {
            let body = serde_json::json!({ "resource": resource }).to_string();
            let metadata = ResourceMetadata::read(body.as_bytes()).unwrap();
            assert_eq!(metadata.covers(&server), covers, "{resource}");
        }
    }
}
