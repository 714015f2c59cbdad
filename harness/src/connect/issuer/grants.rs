//! The ways to a token: a code with PKCE, a refresh token, and client credentials.

use std::collections::HashMap;
use std::io;

use data_encoding::BASE64URL_NOPAD;
use indexmap::IndexMap;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use url::Url;

use super::key::random_id;
use super::mint::{Grant, Mint};
use crate::connect::net::zone::is_loopback;
use crate::spec::http::Flaw;

/// The user whom a browser is signed in as, unless `login_hint` names another.
pub(super) const FIRST_USER: &str = "ann";
/// Past so many unused codes or refresh tokens, the oldest is forgotten.
const MOST_KEPT: usize = 1_000;

/// Those of a query or a form.
pub(super) type Parameters = HashMap<String, String>;

/// An error code of OAuth, and what it is about.
pub(super) struct Refusal(pub &'static str, pub String);

#[derive(Default)]
pub(super) struct Grants {
    codes: IndexMap<String, Code>,
    refresh_tokens: IndexMap<String, Grant>,
}

struct Code {
    grant: Grant,
    challenge: String,
    redirect: String,
}

impl Grants {
    /// Where the browser goes next. Nobody is asked to consent.
    pub(super) fn authorize(&mut self, mint: &Mint, given: &Parameters) -> Result<Url, Refusal> {
        let redirect = needed(given, "redirect_uri")?;
        // No web page may get at a token. An application's own scheme stays on this machine.
        let is_local = |url: &Url| is_loopback(url) || !url.scheme().starts_with("http");
        let mut back = Url::parse(redirect).ok().filter(is_local).ok_or_else(|| {
            Refusal("invalid_request", "`redirect_uri` must stay on this machine".into())
        })?;
        let answer = match self.code(given, redirect) {
            Ok(code) => vec![("code", code)],
            Err(Refusal(error, why)) => {
                vec![("error", error.to_owned()), ("error_description", why)]
            }
        };
        let state = given.get("state").map(|state| ("state", state));
        back.query_pairs_mut()
            .extend_pairs(answer)
            .extend_pairs(state)
            .append_pair("iss", &mint.url);
        Ok(back)
    }

    /// The response of the token endpoint.
    pub(super) fn exchange(&mut self, mint: &Mint, given: &Parameters) -> Result<Value, Refusal> {
        let flaw = given.get("flaw").map(|name| {
            let known = Flaw::ALL.map(Flaw::name).join(", ");
            Flaw::named(name).ok_or(Refusal("invalid_request", format!("`flaw` is one of {known}")))
        });
        let (flaw, client) = (flaw.transpose()?, needed(given, "client_id")?);
        let kind = needed(given, "grant_type")?;
        let grant = match kind {
            "client_credentials" => Some(asked_for(given, client, client)),
            "refresh_token" => self.refresh_tokens.shift_remove(needed(given, "refresh_token")?),
            "authorization_code" => {
                let hash = digest(&SHA256, needed(given, "code_verifier")?.as_bytes());
                let code = self.codes.shift_remove(needed(given, "code")?).filter(|code| {
                    code.challenge == BASE64URL_NOPAD.encode(hash.as_ref())
                        && given.get("redirect_uri").is_none_or(|it| *it == code.redirect)
                });
                code.map(|code| code.grant)
            }
            _ => return Err(Refusal("unsupported_grant_type", "the metadata lists them".into())),
        };
        let mut grant = grant.filter(|grant| grant.client == client).ok_or_else(|| {
            Refusal(
                "invalid_grant",
                "it is unknown or used, or was not made for this request".into(),
            )
        })?;
        if let Some(asked) = given.get("resource")
            && grant.resource.get_or_insert_with(|| asked.clone()) != asked
        {
            return Err(Refusal("invalid_target", "the grant is for another resource".into()));
        }
        let mut response = json!({
            "access_token": mint.token(&grant, flaw)?,
            "token_type": "Bearer",
            "expires_in": mint.lifetime.as_secs(),
        });
        if kind != "client_credentials" {
            response["refresh_token"] = keep(&mut self.refresh_tokens, grant)?.into();
        }
        Ok(response)
    }

    fn code(&mut self, given: &Parameters, redirect: &str) -> Result<String, Refusal> {
        if needed(given, "response_type")? != "code" {
            return Err(Refusal("unsupported_response_type", "only `code` is supported".into()));
        }
        if needed(given, "code_challenge_method")? != "S256" {
            return Err(Refusal("invalid_request", "only `S256` is supported".into()));
        }
        let user = given.get("login_hint").map_or(FIRST_USER, String::as_str);
        let code = Code {
            grant: asked_for(given, user, needed(given, "client_id")?),
            challenge: needed(given, "code_challenge")?.to_owned(),
            redirect: redirect.to_owned(),
        };
        Ok(keep(&mut self.codes, code)?)
    }
}

impl From<io::Error> for Refusal {
    fn from(cause: io::Error) -> Self {
        Self("server_error", cause.to_string())
    }
}

pub(super) fn needed<'a>(given: &'a Parameters, name: &str) -> Result<&'a str, Refusal> {
    let value = given.get(name).map(String::as_str);
    value.ok_or_else(|| Refusal("invalid_request", format!("`{name}` is missing")))
}

fn asked_for(given: &Parameters, user: &str, client: &str) -> Grant {
    Grant {
        user: user.to_owned(),
        client: client.to_owned(),
        resource: given.get("resource").cloned(),
        scope: given.get("scope").cloned().unwrap_or_default(),
    }
}

/// Returns the secret under which it is kept.
fn keep<T>(kept: &mut IndexMap<String, T>, value: T) -> io::Result<String> {
    if kept.len() == MOST_KEPT {
        kept.shift_remove_index(0);
    }
    let secret = random_id()?;
    kept.insert(secret.clone(), value);
    Ok(secret)
}
