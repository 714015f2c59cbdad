//! Requests with no token, a wrong one, or another user's.

use super::common::{
    AUTH, PROTECTED, TOKEN, after_challenge, first_request, has_token, names_metadata,
    open_with_token,
};
use crate::judge::Severity::{Fail, Warn};
use crate::rules::prelude::*;
use crate::rules::transport::http::common::ask_in_session;
use crate::spec::http::{ResourceMetadata, SESSION_ID};

pub(super) static GROUP: Group = Group::probed::<Tokens>(&[
    Probe::new("no token", &[&MISSING], no_token),
    Probe::new("a garbled token", &[&INVALID], |it| {
        try_credential(it, &INVALID, Credential::Garbled)
    }),
    Probe::new("a token in the query", &[&IN_QUERY], in_query),
    Probe::new("another user's session", &[&SESSION_OWNER], other_user),
]);

pub(super) static MISSING: Rule = Rule {
    id: "auth/missing-token",
    summary: "A request without a token gets status 401, even inside a session. For a server without OAuth metadata this is only a warning, since it may be open or use another scheme.",
    fix: "Check the token on every request, and never take a session id for proof of who is asking.",
    ..TOKEN
};

pub(super) static INVALID: Rule = Rule {
    id: "auth/invalid-token",
    summary: "A request with an invalid token gets status 401. For a server without OAuth metadata, another error status is only a warning.",
    fix: "Verify the whole token, including its signature, and answer 401 whenever that fails.",
    needs: PROTECTED,
    ..TOKEN
};

static IN_QUERY: Rule = Rule {
    id: "auth/query-token",
    level: Level::Advice,
    summary: "A token in the query string is not accepted. Clients must not put it there, since URLs end up in logs.",
    fix: "Read the token from the `Authorization` header alone.",
    needs: PROTECTED,
    ..TOKEN
};

static SESSION_OWNER: Rule = Rule {
    id: "auth/session-owner",
    level: Level::Should,
    section: &[(V2025_06_18, "basic/security_best_practices#session-hijacking")],
    summary: "One user cannot use a session that another user opened.",
    fix: "Store the user with the session, and answer 404 when a different user sends its id.",
    until: Rule::LEGACY.until,
    needs: Needs::Behaviour("assigned a session id"),
    ..AUTH
};

#[derive(Default)]
struct Tokens {
    /// Whether it has named or served OAuth metadata. A bearer token alone may be any API key.
    follows_oauth: bool,
}

impl Observer for Tokens {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let request = input.http.as_deref();
        let request = request.filter(|it| input.form != Form::Bodyless || it.path.is_none())?;
        // Authorization is optional, so only a server that has demanded a token is held to it.
        let is_protected = conn.http.challenge.is_some();
        let in_session = request.headers.contains_key(SESSION_ID);
        let by_oauth = if self.follows_oauth { Fail } else { Warn };
        let other_status = (input.form != Form::Bodyless).then_some(by_oauth);
        Some(match request.credential {
            Credential::None => {
                let served = if in_session { by_oauth } else { Warn };
                Claim::status(&MISSING, 401, Some(served), other_status)
            }
            // Under any scheme, being served is a forgery that worked.
            Credential::Garbled => {
                Claim::status(&INVALID, 401, is_protected.then_some(Fail), other_status)
            }
            Credential::Query => Claim::status(&IN_QUERY, 401, is_protected.then_some(Warn), None),
            Credential::Flawed(_) => return None,
            own if in_session && own != conn.http.owner && conn.http.owner != Credential::None => {
                Claim::status(&SESSION_OWNER, 404, Some(Warn), None)
            }
            _ => return None,
        })
    }

    fn responded(&mut self, response: Response<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let Response { exchange, head, body } = response;
        let Some(challenge) = &conn.http.challenge else { return };
        let request = &exchange.request;
        // A run without a credential has no acceptance to set beside it.
        if head.status == 401 && exchange.sent.tests(&MISSING) {
            verdicts.held(&MISSING);
        }
        let got_metadata = request.seeks_metadata()
            && head.is_success()
            && body.and_then(ResourceMetadata::read).is_some();
        self.follows_oauth |= got_metadata || names_metadata(challenge);
    }
}

fn no_token(prober: &mut Prober<'_>) {
    match prober.plan.is_locked_out {
        true => _ = after_challenge(prober, &[&MISSING], |_| Ok(())),
        false => try_credential(prober, &MISSING, Credential::None),
    }
}

fn in_query(prober: &mut Prober<'_>) {
    if prober.plan.target.is_loopback() {
        try_credential(prober, &IN_QUERY, Credential::Query);
    } else if has_token(prober, &[&IN_QUERY]) {
        prober.untested(&IN_QUERY, "it would leave the token in logs; test the server on loopback");
    }
}

/// Tries the credential on a first request, and then within a session.
fn try_credential(prober: &mut Prober<'_>, rule: &'static Rule, credential: Credential) {
    if !has_token(prober, &[rule]) {
        return;
    }
    prober.alone(|session| {
        if first_request(session, Credential::None)?.status().is_none() {
            return Ok(());
        }
        if session.conn().http.challenge.as_deref().is_some_and(|it| !names_metadata(it)) {
            session.http(HttpStep::Metadata)?;
        }
        if credential != Credential::None && first_request(session, credential)?.status().is_none()
        {
            return Ok(());
        }
        open_with_token(session)?;
        ask_in_session(session, HttpStep::Credential(credential))
    });
}

fn other_user(prober: &mut Prober<'_>) {
    if !prober.plan.target.has_second_credential() {
        let is_open = prober.plan.target.endpoint.as_ref().is_some_and(|at| at.first.is_empty());
        let why = match is_open {
            true => Skip::NotApplicable("no credential was given".into()),
            false => Skip::Untested("give another user's token with --second-token-env".into()),
        };
        return prober.skip(&SESSION_OWNER, why);
    }
    let let_in = prober.alone(|session| {
        first_request(session, Credential::Second)?.result().map(drop).ok_or(SessionError::Refused)
    });
    if let_in.is_none() {
        return prober.untested(&SESSION_OWNER, "the second credential is refused");
    }
    prober.case(|session| ask_in_session(session, HttpStep::Credential(Credential::Second)));
}
