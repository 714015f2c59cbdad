//! A client of one authorization server, and its requests for tokens to one resource.

use oauth2::basic::{BasicClient, BasicErrorResponseType};
use oauth2::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, HttpRequest, PkceCodeVerifier,
    RefreshToken, RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use serde::{Deserialize, Serialize};
use url::Url;

use super::assertion::{self, Key};
use super::bearer::{Token, is_token};
use super::discovery::Authority;
use super::web::Web;
use crate::text::{brief, cut, secrets};

pub(super) const IN_HEADER: &str = "client_secret_basic";
pub(super) const IN_BODY: &str = "client_secret_post";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Client {
    pub id: String,
    secret: Option<String>,
    sends_secret_in_body: bool,
    pub issuer: String,
    token_endpoint: Url,
    resource: String,
}

/// What a client of its own proves itself with.
pub(crate) enum Secret {
    Shared(String),
    Key(Box<Key>),
}

pub(super) enum Grant<'a> {
    Code { code: String, verifier: PkceCodeVerifier, redirect: &'a str },
    Refresh(&'a str),
    ClientCredentials { scopes: &'a [String], key: Option<&'a Key> },
}

pub(super) struct Issued {
    pub token: Token,
    pub refresh_token: Option<String>,
    /// If they are not those that were asked for.
    pub scopes: Option<Vec<String>>,
}

/// Why there is no token.
pub(super) struct Denied {
    pub why: String,
    pub is_of_scope: bool,
}

impl Client {
    /// `methods` are those by which the authorization server takes this client's secret.
    pub(super) fn new(
        authority: &Authority,
        id: String,
        secret: Option<String>,
        methods: &[String],
    ) -> Self {
        let takes = |method| methods.iter().any(|it| it == method);
        Self {
            id,
            secret: secret.filter(|_| methods != ["none"]),
            sends_secret_in_body: takes(IN_BODY) && !takes(IN_HEADER),
            issuer: authority.issuer.clone(),
            token_endpoint: authority.token_endpoint.clone(),
            resource: authority.resource.clone(),
        }
    }

    pub(super) fn request(&self, web: &Web, grant: Grant<'_>) -> Result<Issued, Denied> {
        let place =
            if self.sends_secret_in_body { AuthType::RequestBody } else { AuthType::BasicAuth };
        let mut client = BasicClient::new(ClientId::new(self.id.clone()))
            .set_token_uri(TokenUrl::from_url(self.token_endpoint.clone()))
            .set_auth_type(place);
        if let Some(secret) = &self.secret {
            secrets::conceal("CLIENT_SECRET", secret);
            client = client.set_client_secret(ClientSecret::new(secret.clone()));
        }
        let http = |request: HttpRequest| web.send(&self.token_endpoint, request);
        let response = match grant {
            Grant::Code { code, verifier, redirect } => client
                .exchange_code(AuthorizationCode::new(code))
                .set_pkce_verifier(verifier)
                .add_extra_param("redirect_uri", redirect)
                .add_extra_param("resource", &self.resource)
                .request(&http),
            Grant::Refresh(token) => {
                secrets::conceal("REFRESH_TOKEN", token);
                let token = RefreshToken::new(token.to_owned());
                let request = client.exchange_refresh_token(&token);
                request.add_extra_param("resource", &self.resource).request(&http)
            }
            Grant::ClientCredentials { scopes, key } => {
                let mut request = client
                    .exchange_client_credentials()
                    .add_scopes(scopes.iter().cloned().map(Scope::new))
                    .add_extra_param("resource", &self.resource);
                if let Some(key) = key {
                    let signed = key.assertion(&self.id, &self.issuer);
                    let signed = signed.ok_or("the client's key cannot sign".to_owned())?;
                    request = request
                        .add_extra_param("client_assertion_type", assertion::TYPE)
                        .add_extra_param("client_assertion", signed);
                }
                request.request(&http)
            }
        };
        let response = response.map_err(|error| match error {
            RequestTokenError::ServerResponse(it) => {
                Denied::by_server(it.error().as_ref(), it.error_description().map(String::as_str))
            }
            RequestTokenError::Request(cause) => cause.to_string().into(),
            // The parser's message may quote a token.
            RequestTokenError::Parse(cause, _) => {
                unusable(&format!("see `{}`", brief(cause.path())))
            }
            RequestTokenError::Other(why) => unusable(&brief(why)),
        })?;
        let value = response.access_token().secret();
        if !is_token(value) {
            return Err(unusable("see `access_token`"));
        }
        Ok(Issued {
            token: Token::new(value.clone(), response.expires_in()),
            refresh_token: response.refresh_token().map(|it| it.secret().clone()),
            scopes: response.scopes().map(|all| all.iter().map(|it| it.to_string()).collect()),
        })
    }
}

impl Denied {
    pub(super) fn by_server(error: &str, description: Option<&str>) -> Self {
        let detail = description.map(|it| format!(" ({})", cut(it, 300))).unwrap_or_default();
        Self {
            why: format!("the authorization server answered `{}`{detail}", brief(error)),
            is_of_scope: error == BasicErrorResponseType::InvalidScope.as_ref(),
        }
    }
}

impl From<String> for Denied {
    fn from(why: String) -> Self {
        Self { why, is_of_scope: false }
    }
}

/// Asks for the scopes that the user `chose`, or else for those that were `discovered`. A server may
/// list scopes that this client cannot have, so it then asks for none.
pub(super) fn with_scopes<T>(
    chosen: &[String],
    discovered: &[String],
    mut ask: impl FnMut(&[String]) -> Result<T, Denied>,
) -> Result<T, String> {
    let outcome = ask(if chosen.is_empty() { discovered } else { chosen });
    match outcome {
        Err(denied) if denied.is_of_scope && chosen.is_empty() && !discovered.is_empty() => {
            ask(&[])
        }
        outcome => outcome,
    }
    .map_err(|denied| denied.why)
}

fn unusable(detail: &str) -> Denied {
    format!("the token endpoint gave neither a token nor an error of OAuth ({detail})").into()
}
