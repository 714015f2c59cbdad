//! The token that one request carries, and a new one if the server refuses it.

use std::sync::Arc;

use hyper::header::AUTHORIZATION;

use super::connection::{Connected, Pool, Unconnected};
use crate::connect::endpoint::Principal;
use crate::connect::oauth::{Bearer, Lent};
use crate::connect::throttle::subject;
use crate::spec::http::{Credential, Flaw, Head, Request};

pub(super) struct Carried<'a> {
    pool: &'a Pool,
    serial: u64,
    request: &'a Request,
    principal: &'a Principal,
    lent: Lent,
    was_refused: bool,
}

impl<'a> Carried<'a> {
    pub(super) fn new(pool: &'a Pool, request: &'a Request, serial: u64) -> Self {
        let principal = pool.endpoint.principal(request.credential);
        Self { pool, serial, request, principal, lent: Lent::default(), was_refused: false }
    }

    /// The token of the request's user, if that user's tokens are renewed.
    pub(super) async fn token(&mut self) -> Connected<Option<&str>> {
        let Some(bearer) = self.pool.endpoint.bearer(self.request.credential) else {
            return Ok(None);
        };
        self.lent = bearer.lend();
        if self.lent.is_due {
            self.renew(bearer).await;
        }
        let lacking = || format!("there is no token: {}", bearer.failure().unwrap_or_default());
        self.lent.token.as_deref().map(Some).ok_or_else(|| Unconnected::Ours(lacking()))
    }

    /// Says whether to send the request again after this 401 or 403.
    pub(super) async fn is_replaced_after(&mut self, refusal: &Head) -> bool {
        let Request { credential, .. } = self.request;
        let is_renewed = match *credential {
            Credential::First | Credential::Second => true,
            // It must not be refused for a lack of scope, unless that is its flaw.
            Credential::Flawed(flaw) => flaw != Flaw::ShortOfScope && refusal.status == 403,
            _ => false,
        };
        if !is_renewed || self.request.changed(AUTHORIZATION.as_str()).is_some() {
            return false;
        }
        self.principal.hear(refusal);
        // A server may refuse a tool or a forged header under any token.
        let kind = subject(self.request) + &self.request.outline();
        let bearer = self.pool.endpoint.bearer(*credential);
        let is_curable = refusal.status == 401 || self.principal.widen();
        if let Some(bearer) = bearer.filter(|it| is_curable && it.may_help(&kind)) {
            let refused = self.lent.token.clone();
            if !std::mem::replace(&mut self.was_refused, true) {
                self.renew(bearer).await;
            }
            if self.lent.token != refused {
                return true;
            }
            bearer.did_not_help(kind);
        }
        // The session explains the refusals of the first user.
        if *credential == Credential::Second
            && let Some(advice) = self.principal.advice(refusal.status)
        {
            let note = format!("the second user was refused; {advice}");
            self.pool.state.advise(*credential, refusal.status, note);
        }
        false
    }

    /// The wait does not count against the server.
    async fn renew(&mut self, bearer: &Arc<Bearer>) {
        let _held = self.pool.queue.hold(self.serial);
        let (bearer, old) = (Arc::clone(bearer), self.lent.clone());
        if let Ok(new) = tokio::task::spawn_blocking(move || bearer.renew(&old)).await {
            self.lent = new;
        }
    }
}
