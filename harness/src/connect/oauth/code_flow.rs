//! Signing a person in: the authorization-code flow with PKCE.

use hyper::HeaderMap;
use oauth2::basic::BasicClient;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, Scope};
use url::Url;

use super::client::{Client, Denied, Grant, with_scopes};
use super::discovery::{self, Authority};
use super::redirect::{Parameters, Redirect};
use super::registration::register;
use super::store::SignIn;
use super::web::Web;
use crate::spec::http::OFFLINE_ACCESS;
use crate::text::{brief, secrets};

pub(crate) struct CodeFlow<'a> {
    pub web: &'a Web,
    pub headers: &'a HeaderMap,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// The URL of a client metadata document.
    pub client_metadata: Option<String>,
    pub scopes: Vec<String>,
    /// Whether the browser may be signed in as someone else.
    pub asks_who: bool,
    pub redirect: Redirect,
    /// Sends the user to a link.
    pub open: &'a dyn Fn(&Url),
}

impl CodeFlow<'_> {
    pub(crate) fn run(&self) -> Result<SignIn, String> {
        let authority = discovery::discover(self.web, self.headers)?;
        let metadata = &authority.metadata;
        let page = discovery::url_in("authorization_endpoint", &metadata.authorization_endpoint)?;
        if !metadata.has_s256() {
            return Err("the authorization server does not list S256 under \
                        `code_challenge_methods_supported`, and signing in needs PKCE"
                .to_owned());
        }
        self.web.check(&page)?;
        self.web.check(&authority.token_endpoint)?;
        with_scopes(&self.scopes, authority.scopes.needed(), |scopes| {
            self.authorize(&authority, &page, authority.scopes.with_offline_access(scopes))
        })
    }

    fn authorize(
        &self,
        authority: &Authority,
        page: &Url,
        scopes: Vec<String>,
    ) -> Result<SignIn, Denied> {
        let (client, redirect) = (self.client(authority, &scopes)?, &self.redirect.uri);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let asker = BasicClient::new(ClientId::new(client.id.clone()))
            .set_auth_uri(AuthUrl::from_url(page.clone()));
        let mut request = asker
            .authorize_url(CsrfToken::new_random)
            .set_pkce_challenge(challenge)
            .add_scopes(scopes.iter().cloned().map(Scope::new))
            .add_extra_param("redirect_uri", redirect)
            .add_extra_param("resource", &authority.resource);
        // OpenID Connect ignores `offline_access` unless it is asked to get consent.
        let consent = scopes.iter().any(|it| it == OFFLINE_ACCESS).then_some("consent");
        let prompts = Vec::from_iter(self.asks_who.then_some("login").into_iter().chain(consent));
        if !prompts.is_empty() {
            request = request.add_extra_param("prompt", prompts.join(" "));
        }
        let (link, state) = request.url();
        (self.open)(&link);
        let code = code_in(&self.redirect.wait(state.secret())?, authority)?;
        secrets::conceal("AUTHORIZATION_CODE", &code);
        let issued = client.request(self.web, Grant::Code { code, verifier, redirect })?;
        Ok(SignIn::new(self.web, client, scopes, issued))
    }

    /// By the first way that is open, in the specification's order.
    fn client(&self, authority: &Authority, scopes: &[String]) -> Result<Client, String> {
        let metadata = &authority.metadata;
        let takes_document = metadata.client_id_metadata_document_supported;
        let document = self.client_metadata.as_ref().filter(|_| takes_document);
        if let Some(id) = self.client_id.as_ref().or(document) {
            if self.client_secret.is_some() {
                authority.may_get_secret(self.web)?;
            }
            let methods = &metadata.token_endpoint_auth_methods_supported;
            return Ok(Client::new(authority, id.clone(), self.client_secret.clone(), methods));
        }
        if metadata.registration_endpoint.is_none() {
            let or =
                if takes_document { ", or host a document and pass --client-metadata" } else { "" };
            return Err(format!(
                "{} does not let a client register itself; register one there, and pass its \
                 --client-id and --redirect-uri{or}",
                brief(&authority.issuer)
            ));
        }
        let endpoint = discovery::url_in("registration_endpoint", &metadata.registration_endpoint)?;
        register(self.web, authority, &endpoint, &self.redirect.uri, scopes)
    }
}

/// Nothing else in a response is used or shown before its issuer has been checked, by RFC 9207.
fn code_in(response: &Parameters, authority: &Authority) -> Result<String, Denied> {
    let get = |name: &str| response.get(name).map(String::as_str);
    let fault = match get("iss") {
        Some(issuer) if issuer != authority.issuer => {
            format!("names the issuer `{}`, and not `{}`", brief(issuer), brief(&authority.issuer))
        }
        None if authority.metadata.authorization_response_iss_parameter_supported => {
            "has no `iss`, which the authorization server's metadata promises".to_owned()
        }
        _ => match (get("error"), get("code")) {
            (Some(error), _) => return Err(Denied::by_server(error, get("error_description"))),
            (None, Some(code)) => return Ok(code.to_owned()),
            (None, None) => "has no code".to_owned(),
        },
    };
    Err(format!("the response that the browser brought back {fault}").into())
}
