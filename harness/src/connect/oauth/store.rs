//! What `login` keeps: a private file for each URL and user.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::path::PathBuf;

use etcetera::BaseStrategy;
use hyper::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha1::{Digest, Sha1};
use url::{Position, Url};

use super::bearer::{Source, Token, scope_flag};
use super::client::{Client, Grant, Issued};
use super::discovery;
use super::web::Web;
use crate::text::{RunError, brief};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct SignIn {
    format: u64,
    /// The only server to which the token is sent.
    server: String,
    /// What `--auth-server` said.
    vouched: Option<String>,
    pub client: Client,
    pub scopes: Vec<String>,
    pub token: Token,
    pub refresh_token: Option<String>,
}

impl SignIn {
    /// Whether it is from the issuer and within the scopes that a run asks for, if it asks for any.
    pub(crate) fn fits(&self, issuer: Option<&str>, scopes: &[String]) -> bool {
        // These say who the user is and how long the sign-in lasts, and open nothing.
        let is_asked_for =
            |it: &String| scopes.contains(it) || ["openid", "offline_access"].contains(&&**it);
        issuer.is_none_or(|it| discovery::is_same(it, &self.client.issuer))
            && (scopes.is_empty() || self.scopes.iter().all(is_asked_for))
    }
}

/// The place of one user's sign-in to one server.
pub(crate) struct Slot {
    pub path: PathBuf,
    server: String,
    is_second: bool,
}

/// Tokens from a stored sign-in.
pub(crate) struct Refresher {
    pub slot: Slot,
    pub web: Web,
    pub headers: HeaderMap,
}

impl SignIn {
    pub(super) fn new(web: &Web, client: Client, asked: Vec<String>, issued: Issued) -> Self {
        Self {
            format: FORMAT,
            server: key(&web.server),
            vouched: web.vouched.clone(),
            client,
            scopes: issued.scopes.unwrap_or(asked),
            token: issued.token,
            refresh_token: issued.refresh_token,
        }
    }
}

impl Slot {
    pub(crate) fn of(server: &Url, is_second: bool) -> Result<Self, RunError> {
        let folders = etcetera::choose_base_strategy();
        let folders =
            folders.map_err(|cause| RunError::cannot("find a place for tokens", cause))?;
        // A server in the sandbox may read the data folder, where programs keep their libraries.
        let folder = folders.state_dir().unwrap_or_else(|| folders.cache_dir());
        let server = key(server);
        let digest = data_encoding::HEXLOWER.encode(&Sha1::digest(&server));
        let name = format!("{digest}{}.json", if is_second { "-second" } else { "" });
        Ok(Self { path: folder.join("mcp-assay").join("tokens").join(name), server, is_second })
    }

    /// No error quotes the file.
    pub(crate) fn read(&self) -> Result<Option<SignIn>, RunError> {
        if !self.path.exists() {
            return Ok(None);
        }
        let bytes = fs::read(&self.path).map_err(|cause| RunError::at(&self.path, cause))?;
        let stored: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let fault = match (stored["format"].as_u64(), SignIn::deserialize(&stored)) {
            (Some(FORMAT), Ok(sign_in)) if sign_in.server == self.server => {
                return Ok(Some(sign_in));
            }
            (Some(format), _) if format != FORMAT => {
                format!("format {format} is unknown to this release, which reads format {FORMAT}")
            }
            _ => "this is no sign-in to the server".to_owned(),
        };
        Err(RunError::at(&self.path, format!("{fault}; `mcp-assay logout` removes it")))
    }

    pub(crate) fn save(&self, sign_in: &SignIn) -> Result<(), RunError> {
        self.locked(|| self.write(sign_in))?
    }

    /// Says whether there was a sign-in.
    pub(crate) fn forget(&self) -> Result<bool, RunError> {
        let remove = || fs::remove_file(&self.path).map_err(|it| RunError::at(&self.path, it));
        if self.path.exists() { self.locked(remove)?.map(|()| true) } else { Ok(false) }
    }

    /// A temporary file is its owner's alone, and replaces the old one whole or not at all.
    fn write(&self, sign_in: &SignIn) -> Result<(), RunError> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(self.folder())?;
            file.write_all(&serde_json::to_vec_pretty(sign_in)?)?;
            file.persist(&self.path).map(drop).map_err(io::Error::from)
        };
        write().map_err(|cause| RunError::at(&self.path, cause))
    }

    /// Keeps other runs out. A refresh token that is used twice may end the whole sign-in.
    fn locked<T>(&self, work: impl FnOnce() -> T) -> Result<T, RunError> {
        let run = || {
            let mut builder = DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(self.folder())?;
            let mut lock = fd_lock::RwLock::new(File::create(self.folder().join("lock"))?);
            lock.write().map(|_held| work())
        };
        run().map_err(|cause| RunError::at(&self.folder(), cause))
    }

    fn folder(&self) -> PathBuf {
        self.path.with_file_name("")
    }

    fn login(&self) -> &'static str {
        if self.is_second { "`mcp-assay login --second`" } else { "`mcp-assay login`" }
    }
}

impl Refresher {
    /// Another server may have taken the URL since the sign-in, as happens on loopback.
    fn first_token(&self) -> Result<Token, String> {
        let stored = self.stored()?;
        let web = self.web.vouching_for(stored.vouched.as_deref());
        // A server that is down or has faulty metadata is for the run to report.
        let found = discovery::challenge(&web, &self.headers).ok().and_then(|challenge| {
            Some((discovery::resource_metadata(&web, challenge.as_deref()).ok()?, challenge))
        });
        let is_known = |issuer: &String| discovery::is_same(issuer, &stored.client.issuer);
        let change = match found {
            Some((None, None)) if !matches!(discovery::published(&web, None), Ok(Some(_))) => {
                "asks for no token".to_owned()
            }
            Some((None, _)) if !is_known(&discovery::own_issuer(&web)) => {
                "names no authorization server".to_owned()
            }
            Some((Some(now), _)) if !now.authorization_servers.iter().any(is_known) => {
                format!("takes the tokens of {}", brief(now.authorization_servers.join(" or ")))
            }
            _ if stored.token.is_due() => {
                return Ok(self.issue(Some(&stored.token.value)).unwrap_or(stored.token));
            }
            _ => return Ok(stored.token),
        };
        Err(format!(
            "you signed in at {}, and the server now {change}; run `mcp-assay logout`, or {} again",
            brief(stored.client.issuer),
            self.slot.login()
        ))
    }

    fn stored(&self) -> Result<SignIn, String> {
        Ok(self.slot.read()?.ok_or("the sign-in has been removed")?)
    }

    fn refresh(&self, old: &str) -> Result<Token, String> {
        let mut stored = self.stored()?;
        // Another run has been here first.
        if stored.token.value != old && !stored.token.is_due() {
            return Ok(stored.token);
        }
        let refresh_token = stored.refresh_token.as_ref().ok_or("there is no refresh token")?;
        let web = self.web.vouching_for(stored.vouched.as_deref());
        let issued = stored.client.request(&web, Grant::Refresh(refresh_token));
        let Issued { token, refresh_token, .. } = issued.map_err(|denied| denied.why)?;
        (stored.token, stored.refresh_token) = (token, refresh_token.or(stored.refresh_token));
        self.slot.write(&stored)?;
        Ok(stored.token)
    }
}

impl Source for Refresher {
    fn issue(&self, old: Option<&str>) -> Result<Token, String> {
        let Some(old) = old else { return self.first_token() };
        let outcome = self.slot.locked(|| self.refresh(old))?;
        outcome.map_err(|why| format!("{why}; run {} again", self.slot.login()))
    }

    fn widening(&self, wanted: &BTreeSet<String>) -> Option<String> {
        let held = self.stored().ok()?.scopes;
        Some(format!("run {} again with {}", self.slot.login(), scope_flag(&held, wanted)))
    }
}

/// The query counts, since it may choose a tenant.
fn key(server: &Url) -> String {
    let path = server[..Position::AfterPath].trim_end_matches('/');
    format!("{path}{}", &server[Position::AfterPath..Position::AfterQuery])
}
