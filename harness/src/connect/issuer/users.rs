//! The issuer that `{issuer}` starts for a run, and the tokens of its two users.

use std::collections::BTreeSet;
use std::sync::Arc;

use hyper::HeaderMap;
use parking_lot::Mutex;

use super::grants::FIRST_USER;
use super::mint::Grant;
use super::server::{Issuer, USUAL_LIFETIME};
use crate::connect::oauth::discovery::{canonical, challenge, resource_metadata};
use crate::connect::oauth::{Bearer, Source, Token, Unfetched, Web};
use crate::spec::http::{Flaw, challenge_parameter, metadata_paths};
use crate::text::{RunError, brief};

const SECOND_USER: &str = "bob";
/// Both users have the same client, as all the users of one host do.
const CLIENT: &str = "mcp-assay";

#[derive(Debug)]
pub(crate) struct TestIssuer {
    shared: Arc<Shared>,
    flawed: [(Flaw, Arc<Bearer>); Flaw::ALL.len()],
}

#[derive(Debug)]
struct Shared {
    issuer: Issuer,
    web: Web,
    /// The user's, which a gateway may want even of a request without a token.
    headers: HeaderMap,
    /// The scopes that the user has named, in place of those that the server does.
    chosen: Vec<String>,
    /// Found with the first token, since the server is not running before then.
    asked: Mutex<Option<Asked>>,
}

/// What the server wants of a token.
#[derive(Clone, Debug)]
struct Asked {
    resource: String,
    scopes: BTreeSet<String>,
}

struct Tokens {
    shared: Arc<Shared>,
    user: &'static str,
    flaw: Option<Flaw>,
}

impl TestIssuer {
    pub(crate) fn start(
        web: Web,
        headers: HeaderMap,
        chosen: Vec<String>,
    ) -> Result<Self, RunError> {
        let issuer = Issuer::start(0, USUAL_LIFETIME)?;
        let shared = Arc::new(Shared { issuer, web, headers, chosen, asked: Mutex::default() });
        let flawed = Flaw::ALL.map(|flaw| {
            let tokens = Tokens { shared: Arc::clone(&shared), user: FIRST_USER, flaw: Some(flaw) };
            (flaw, Bearer::new("BAD_TOKEN", tokens).into())
        });
        Ok(Self { shared, flawed })
    }

    pub(crate) fn url(&self) -> &str {
        &self.shared.issuer.mint.url
    }

    pub(crate) fn port(&self) -> u16 {
        self.shared.issuer.port
    }

    pub(crate) fn good(&self, is_second: bool) -> impl Source + use<> {
        let user = if is_second { SECOND_USER } else { FIRST_USER };
        Tokens { shared: Arc::clone(&self.shared), user, flaw: None }
    }

    pub(crate) fn flawed(&self, flaw: Flaw) -> Option<&Arc<Bearer>> {
        self.flawed.iter().find(|(own, _)| *own == flaw).map(|(_, bearer)| bearer)
    }
}

impl Shared {
    fn grant(&self, user: &str) -> Result<Grant, Unfetched> {
        let mut known = self.asked.lock();
        let asked = known.take().map_or_else(|| self.ask(), Ok)?;
        let Asked { resource, scopes } = known.insert(asked).clone();
        let scope = Vec::from_iter(scopes).join(" ");
        Ok(Grant {
            user: user.to_owned(),
            client: CLIENT.to_owned(),
            resource: Some(resource),
            scope,
        })
    }

    fn ask(&self) -> Result<Asked, Unfetched> {
        let challenge = challenge(&self.web, &self.headers)?.unwrap_or_default();
        // A server that is set up for its public URL points there, and still serves its metadata here.
        let points_here = !metadata_paths(Some(&challenge), &self.web.server).is_empty();
        let described = resource_metadata(&self.web, points_here.then_some(&challenge))?;
        let (resource, mut scopes) =
            described.map(|it| (it.resource, it.scopes_supported)).unwrap_or_default();
        let named = challenge_parameter(&challenge, "scope").unwrap_or_default();
        scopes.extend(named.split_whitespace().map(str::to_owned));
        Ok(Asked {
            resource: resource.unwrap_or_else(|| canonical(&self.web.server)),
            scopes: BTreeSet::from_iter(if self.chosen.is_empty() {
                scopes
            } else {
                self.chosen.clone()
            }),
        })
    }
}

impl Source for Tokens {
    fn issue(&self, _: Option<&str>) -> Result<Token, String> {
        let grant = self.shared.grant(self.user).map_err(|why| why.to_string())?;
        let token =
            self.shared.issuer.mint.token(&grant, self.flaw).map_err(|why| why.to_string())?;
        Ok(Token::new(token, Some(USUAL_LIFETIME)))
    }

    fn widen(&self, wanted: &BTreeSet<String>) -> bool {
        let mut asked = self.shared.asked.lock();
        let free = asked.as_mut().filter(|_| self.shared.chosen.is_empty());
        free.map(|asked| asked.scopes.extend(wanted.iter().cloned())).is_some()
    }

    fn widening(&self, _: &BTreeSet<String>) -> Option<String> {
        Some("name all that it needs with --scope".to_owned())
    }

    fn refused(&self) -> Option<String> {
        let Grant { resource, scope, .. } = self.shared.grant(self.user).ok()?;
        Some(format!(
            "the test issuer's token is a JWT signed with RS256, for the audience `{}` and the scope \
             `{}`; check it with the keys at {{issuer}}/jwks, or at {{issuer}}/introspect",
            brief(resource?),
            brief(scope)
        ))
    }
}
