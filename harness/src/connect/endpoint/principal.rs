//! One user's credentials, checked and ready to send.

use std::collections::BTreeSet;
use std::sync::Arc;

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};
use parking_lot::Mutex;

use super::access::{Access, Login, secret_in};
use crate::connect::issuer::TestIssuer;
use crate::connect::oauth::store::{Refresher, Slot};
use crate::connect::oauth::{Bearer, Key, Machine, Secret, Web, is_one_user};
use crate::spec::http::{Head, challenge_parameter};
use crate::text::{RunError, brief};

/// How many of the scopes that a server asks for are named.
const MOST_SCOPES: usize = 32;

#[derive(Debug)]
pub(crate) struct Principal {
    pub headers: HeaderMap,
    /// Its token takes the place of an `Authorization` among the headers.
    pub bearer: Option<Arc<Bearer>>,
    /// The scopes that the server has found its token short of, once it has.
    wanted: Mutex<Option<BTreeSet<String>>>,
}

impl Principal {
    pub(super) fn first(
        access: &Access,
        web: &Web,
        issuer: Option<&TestIssuer>,
    ) -> Result<Self, RunError> {
        let headers = access.first.header_map("")?;
        let bearer = bearer(access, false, web, issuer, &headers)?;
        Ok(Self { headers, bearer, wanted: Mutex::default() })
    }

    /// The second user, who has all that the first has unless it is replaced.
    pub(super) fn second(
        &self,
        access: &Access,
        web: &Web,
        issuer: Option<&TestIssuer>,
    ) -> Result<Option<Self>, RunError> {
        let own = access.second.header_map("second-")?;
        let (adds_headers, adds_token) = (!own.is_empty(), own.contains_key(AUTHORIZATION));
        let mut headers = self.headers.clone();
        headers.extend(own);
        let bearer = bearer(access, true, web, issuer, &headers)?;
        if bearer.is_none() && !adds_headers {
            return Ok(None);
        }
        let (first, second) = (&access.first, &access.second);
        let has_same_token = match bearer {
            Some(_) if second.token_command.is_some() => {
                first.token_command == second.token_command
            }
            Some(_) => {
                first.sources() * second.sources() > 0 && first.client_id == second.client_id
            }
            None => !(adds_token && self.bearer.is_some()),
        };
        if has_same_token && headers == self.headers {
            return Err(RunError::Usage("the second credential is the same as the first"));
        }
        let bearer = bearer.or(self.bearer.clone().filter(|_| !adds_token));
        Ok(Some(Self { headers, bearer, wanted: Mutex::default() }))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.headers.is_empty() && self.bearer.is_none()
    }

    /// The bearer token among its headers.
    pub(crate) fn fixed_token(&self) -> Option<&str> {
        bearer_token(&self.headers)
    }

    /// Remembers what a refusal asks for, if that is more scope.
    pub(crate) fn hear(&self, refusal: &Head) {
        let challenge = refusal.challenge().unwrap_or_default();
        if challenge_parameter(&challenge, "error") == Some("insufficient_scope") {
            let named = challenge_parameter(&challenge, "scope").unwrap_or_default();
            let mut wanted = self.wanted.lock();
            let wanted = wanted.get_or_insert_default();
            let room = MOST_SCOPES - wanted.len();
            wanted.extend(named.split_whitespace().take(room).map(brief));
        }
    }

    /// Whether its next token will have the scopes that the server has asked for.
    pub(crate) fn widen(&self) -> bool {
        let wanted = self.wanted.lock().clone();
        self.bearer
            .as_ref()
            .zip(wanted)
            .is_some_and(|(bearer, wanted)| bearer.source.widen(&wanted))
    }

    /// Why the server refuses it with this status and what to do, if that is known.
    pub(crate) fn advice(&self, status: u16) -> Option<String> {
        let failure = self.bearer.as_ref().and_then(|it| it.failure()).filter(|_| status == 401);
        if let Some(why) = failure {
            return Some(format!("the token could not be renewed: {why}"));
        }
        let Some(wanted) = self.wanted.lock().clone() else {
            return self.bearer.as_ref().filter(|_| status == 401)?.source.refused();
        };
        if wanted.is_empty() {
            return Some("the token lacks a scope, which the server does not name".to_owned());
        }
        let remedy = self.bearer.as_ref().and_then(|it| it.source.widening(&wanted));
        Some(format!(
            "the server wants a token with the scope `{}`, so {}",
            Vec::from_iter(wanted).join(" "),
            remedy.as_deref().unwrap_or("give it one")
        ))
    }
}

/// The tokens that the user's settings lead to, or else the test issuer's or those of `login`.
fn bearer(
    access: &Access,
    is_second: bool,
    web: &Web,
    issuer: Option<&TestIssuer>,
    headers: &HeaderMap,
) -> Result<Option<Arc<Bearer>>, RunError> {
    let (prefix, login) = access.logins()[usize::from(is_second)];
    let name = if is_second { "SECOND_ACCESS_TOKEN" } else { "ACCESS_TOKEN" };
    if login.sources() > 1 {
        return Err(RunError::Usage(
            "a user takes one of a token's variable, a token command, a client's secret and its key",
        ));
    }
    if let Some(command) = &login.token_command {
        return Ok(Some(Bearer::new(name, command.clone()).into()));
    }
    let secret = login.secret(prefix)?;
    let has_own = secret.is_none() && login.header_map(prefix)?.contains_key(AUTHORIZATION);
    if let Some(issuer) = issuer.filter(|_| secret.is_none() && !has_own) {
        return Ok(Some(Bearer::new(name, issuer.good(is_second)).into()));
    }
    // Without a home there is nothing stored.
    let slot = Slot::of(&web.server, is_second).ok().filter(|_| !has_own && !access.is_signed_out);
    if let Some(slot) = slot
        && let Some(stored) = slot.read()?
        // The secret of the client that a person signed in with is not for another grant.
        && (secret.is_none() || login.client_id.as_ref() == Some(&stored.client.id))
    {
        // The person who is stored as the second user may be this run's first.
        if bearer_token(headers).is_some_and(|first| is_one_user(first, &stored.token.value)) {
            return Ok(None);
        }
        if !stored.fits(access.auth_server.as_deref(), &access.scopes()) {
            return Err(RunError::Usage(
                "the stored sign-in has another issuer or a wider scope; run `mcp-assay login` again",
            ));
        }
        let source = Refresher { slot, web: web.clone(), headers: headers.clone() };
        return Ok(Some(Bearer::new(name, source).into()));
    }
    Ok(secret.zip(login.client_id.clone()).map(|(secret, id)| {
        let source = Machine::new(web.clone(), headers.clone(), id, secret, access.scopes());
        Bearer::new(name, source).into()
    }))
}

impl Login {
    pub(crate) fn secret(&self, prefix: &'static str) -> Result<Option<Secret>, RunError> {
        let secret = match (&self.client_secret_env, &self.client_key_env) {
            (None, None) => return Ok(None),
            (Some(variable), _) => {
                Secret::Shared(read(variable, prefix, "client-secret", "secret")?)
            }
            (_, Some(variable)) => {
                let key = Key::from_pem(&read(variable, prefix, "client-key", "key")?);
                Secret::Key(Box::new(key.ok_or(RunError::Usage(
                    "a client's key must be in PEM form without a password: RSA, or P-256 as PKCS #8",
                ))?))
            }
        };
        let lone = RunError::Usage("a client's secret or key needs the id of that client too");
        self.client_id.as_ref().map(|_| Some(secret)).ok_or(lone)
    }

    /// No error shows a value, which may be a secret.
    pub(super) fn header_map(&self, prefix: &'static str) -> Result<HeaderMap, RunError> {
        let mut headers = HeaderMap::new();
        let mut insert = |name: &str, value: &str| {
            let known = HeaderName::try_from(name).map_err(|_| {
                RunError::Usage("a header's name holds a character that it may not")
            })?;
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| RunError::HeaderValue { name: name.to_owned() })?;
            value.set_sensitive(true);
            headers.insert(known, value);
            Ok::<_, RunError>(())
        };
        for (name, value) in &self.headers {
            insert(name.trim(), value.trim())?;
        }
        if let Some(variable) = &self.token_env {
            insert(
                "Authorization",
                &format!("Bearer {}", read(variable, prefix, "token", "token")?),
            )?;
        }
        Ok(headers)
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn read(variable: &str, prefix: &str, flag: &str, what: &'static str) -> Result<String, RunError> {
    let value = Some(secret_in(variable)).filter(|it| !it.is_empty());
    value.ok_or_else(|| RunError::NoSecret { flag: format!("--{prefix}{flag}-env"), what })
}
