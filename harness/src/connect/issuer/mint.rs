//! Access tokens, good and bad. Each is a JWT by RFC 9068, and can be introspected as well.

use std::io;
use std::time::{Duration, SystemTime};

use data_encoding::BASE64URL_NOPAD;
use serde_json::{Value, json};

use super::key::{Key, random_id};
use crate::spec::http::Flaw;
use crate::spec::protocol::MADE_UP;

/// In seconds, and far more than anyone allows for clocks that differ.
const LONG_TIME: u64 = 24 * 3600;

/// Who may do what, and where.
#[derive(Clone, Debug)]
pub(super) struct Grant {
    pub user: String,
    pub client: String,
    pub resource: Option<String>,
    /// Separated by spaces.
    pub scope: String,
}

pub(crate) struct Mint {
    pub url: String,
    pub lifetime: Duration,
    key: Key,
    key_id: String,
}

impl Mint {
    pub(super) fn new(url: String, lifetime: Duration) -> io::Result<Self> {
        Ok(Self { url, lifetime, key: Key::generate()?, key_id: random_id()? })
    }

    pub(super) fn token(&self, grant: &Grant, flaw: Option<Flaw>) -> io::Result<String> {
        let (now, lifetime) = (now(), self.lifetime.as_secs());
        let (issued, valid) = match flaw {
            Some(Flaw::Expired) => {
                let issued = now.saturating_sub(LONG_TIME + lifetime);
                (issued, issued)
            }
            Some(Flaw::NotYetValid) => (now, now + LONG_TIME),
            _ => (now, now),
        };
        let mut header = json!({"alg": "RS256", "typ": "at+jwt", "kid": self.key_id});
        let mut claims = json!({
            "iss": self.url,
            "sub": grant.user,
            "client_id": grant.client,
            "scope": grant.scope,
            "iat": issued,
            "nbf": valid,
            // The second that has begun is a gift, or a token would end before it is said to.
            "exp": valid + lifetime + 1,
            "jti": random_id()?,
        });
        if let Some(resource) = grant.resource.as_deref().filter(|_| flaw != Some(Flaw::NoAudience))
        {
            claims["aud"] = resource.into();
        }
        let mut other_key = None;
        match flaw {
            Some(Flaw::OtherAudience) => {
                claims["aud"] = format!("https://{MADE_UP}.invalid/mcp").into()
            }
            // Like another tenant of a service that signs for all of them with one key.
            Some(Flaw::OtherIssuer) => claims["iss"] = format!("{}/{MADE_UP}", self.url).into(),
            Some(Flaw::ShortOfScope) => claims["scope"] = "assay:nothing".into(),
            Some(Flaw::Unsigned) => header["alg"] = "none".into(),
            // It names the real key and brings its own, for a server that would trust that.
            Some(Flaw::OtherKey) => {
                header["jwk"] = other_key.insert(Key::generate()?).jwk(&self.key_id)
            }
            _ => {}
        }
        let [header, claims] =
            [header, claims].map(|it| BASE64URL_NOPAD.encode(it.to_string().as_bytes()));
        let text = format!("{header}.{claims}");
        let signature = match flaw {
            Some(Flaw::Unsigned) => String::new(),
            _ => other_key.as_ref().unwrap_or(&self.key).sign(&text)?,
        };
        Ok(format!("{text}.{signature}"))
    }

    pub(super) fn key_set(&self) -> Value {
        json!({"keys": [self.key.jwk(&self.key_id)]})
    }

    /// The answer by RFC 7662. Audience and scope are left for the one who asks to check.
    pub(super) fn introspect(&self, token: &str) -> Value {
        let claims = || {
            let (text, signature) = token.rsplit_once('.')?;
            (self.key.sign(text).ok()? == signature).then_some(())?;
            let claims = BASE64URL_NOPAD.decode(text.split_once('.')?.1.as_bytes()).ok()?;
            let mut claims: Value = serde_json::from_slice(&claims).ok()?;
            let is_in_date = (claims["nbf"].as_u64()?..claims["exp"].as_u64()?).contains(&now());
            (claims["active"], claims["token_type"]) = (true.into(), "Bearer".into());
            (is_in_date && claims["iss"] == self.url).then_some(claims)
        };
        claims().unwrap_or(json!({"active": false}))
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
