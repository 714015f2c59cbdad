//! Looks up the authorization server that a protected server names, and tells the judge.

use url::Url;

use super::{Control, Session};
use crate::connect::oauth::discovery::{resource_metadata, server_metadata};
use crate::judge::{Authority, Skip};
use crate::spec::http::HttpStep;

impl Session {
    /// Takes [`HttpStep::AuthorizationServer`], and says why if that shows nothing.
    pub(crate) fn look_up_authority(&mut self) -> Result<(), Skip> {
        self.log_step(Control::Http(HttpStep::AuthorizationServer));
        self.ask_authority()
    }

    /// Goes from the latest 401 to the first authorization server, as hosts do.
    pub(super) fn ask_authority(&mut self) -> Result<(), Skip> {
        let unnamed = || Skip::NotApplicable("the server names no authorization server".into());
        let web = &self.options.target.endpoint.as_ref().ok_or_else(unnamed)?.web;
        let described = resource_metadata(web, self.conn().http.challenge.as_deref());
        let described = described.map_err(|why| Skip::Untested(why.to_string()))?;
        self.judge.described(described.as_ref());
        let mut issuers = described.into_iter().flat_map(|it| it.authorization_servers);
        let issuer = issuers.next().ok_or_else(unnamed)?;
        if is_placeholder(&issuer) {
            let why = "the authorization server's name ends in `.invalid`";
            return Err(Skip::NotApplicable(why.into()));
        }
        let metadata = server_metadata(web, &issuer).map_err(|why| why.to_string());
        let authority = Authority { issuer, metadata };
        self.judge.looked_up(&authority);
        authority.metadata.map(drop).map_err(Skip::Untested)
    }
}

/// RFC 6761 keeps these names from ever existing.
fn is_placeholder(issuer: &str) -> bool {
    Url::parse(issuer).is_ok_and(|url| url.domain().is_some_and(|name| name.ends_with(".invalid")))
}
