//! Tokens of the test issuer that are good in all but one way.

use super::common::{PROTECTED, TOKEN, ask_as, first_request, has_token, open_with_token};
use super::tokens::INVALID;
use crate::rules::prelude::*;
use crate::spec::http::{Flaw, ResourceMetadata, challenge_parameter};

pub(super) static GROUP: Group = Group::probed::<Flawed>(&[
    Probe::new("forged tokens", &[&SIGNATURE], |it| offer_all(it, &SIGNATURE)),
    Probe::new("tokens out of date", &[&EXPIRY], |it| offer_all(it, &EXPIRY)),
    Probe::new("tokens for others", &[&AUDIENCE], |it| offer_all(it, &AUDIENCE)),
    Probe::new("another issuer's token", &[&ISSUER], |it| offer_all(it, &ISSUER)),
    Probe::new("a token short of scope", &[&SCOPE], |it| offer_all(it, &SCOPE)),
]);

const HANDLING: Section = &[(V2025_03_26, "basic/authorization#token-handling")];
const HANDLED: Rule = Rule { section: HANDLING, needs: PROTECTED, ..TOKEN };
/// These ask who the user is, and permit nothing.
const OPENID_SCOPES: [&str; 6] =
    ["openid", "profile", "email", "address", "phone", "offline_access"];

static SIGNATURE: Rule = Rule {
    id: "auth/token-signature",
    summary: "A token that is unsigned, or signed with a key that is not the issuer's, is refused.",
    fix: "Name the algorithms that you accept, and take keys only from the issuer, never from the token.",
    ..HANDLED
};

static EXPIRY: Rule = Rule {
    id: "auth/token-expiry",
    summary: "A token that has expired, or is not valid yet, is refused.",
    fix: "Compare `exp` and `nbf` with the clock on every request, or require `active` from introspection.",
    ..HANDLED
};

static AUDIENCE: Rule = Rule {
    id: "auth/token-audience",
    summary: "A token that was issued for another server is refused. Serving one that names no audience is only a warning.",
    fix: "Require the server's own URL in `aud`, also after introspection, or any service that its users sign in to can act as them here.",
    since: V2025_06_18,
    ..HANDLED
};

static ISSUER: Rule = Rule {
    id: "auth/token-issuer",
    summary: "A token that names another issuer is refused, even if its key is trusted.",
    fix: "Require `iss` to equal your issuer exactly, since a provider may sign for all its tenants with one key.",
    ..HANDLED
};

static SCOPE: Rule = Rule {
    id: "auth/token-scope",
    level: Level::Should,
    section: &[
        (V2025_03_26, "basic/authorization#error-handling"),
        (V2025_11_25, "basic/authorization#runtime-insufficient-scope-errors"),
    ],
    summary: "A token with none of the server's scopes calls no tool. It gets status 403, from 2025-11-25 with a challenge that says `insufficient_scope` and names the scopes.",
    fix: "Check `scope`, and answer 403 with `WWW-Authenticate: Bearer error=\"insufficient_scope\", scope=\"…\"`.",
    needs: Needs::Behaviour("asked for a scope, or had no tool on which to try it"),
    ..TOKEN
};

fn rule_for(flaw: Flaw) -> &'static Rule {
    match flaw {
        Flaw::OtherKey | Flaw::Unsigned => &SIGNATURE,
        Flaw::Expired | Flaw::NotYetValid => &EXPIRY,
        Flaw::OtherAudience | Flaw::NoAudience => &AUDIENCE,
        Flaw::OtherIssuer => &ISSUER,
        Flaw::ShortOfScope => &SCOPE,
    }
}

#[derive(Default)]
struct Flawed {
    /// The requests that were refused without a token, with the status. Any other may be open to all.
    guarded: HashMap<(String, Option<String>), u16>,
    /// Whether a challenge or the metadata has named a scope that permits something.
    uses_scopes: bool,
}

impl Observer for Flawed {
    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        let flaw = flaw_of(input).filter(|_| self.guarded.contains_key(&kind_of(input)))?;
        let served = match flaw {
            Flaw::ShortOfScope => return Some(Claim::observation(&SCOPE, Priority::Malformed)),
            // The server may know by other means that the token is its own.
            Flaw::NoAudience => Severity::Warn,
            _ => Severity::Fail,
        };
        Some(Claim::status(rule_for(flaw), 401, Some(served), None))
    }

    fn responded(&mut self, response: Response<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let Response { exchange: Exchange { request, sent, .. }, head, body } = response;
        let challenge = head.challenge().unwrap_or_default();
        let parameter = |name| challenge_parameter(&challenge, name).unwrap_or_default();
        let permits = |scope: &str| !OPENID_SCOPES.contains(&scope);
        if request.seeks_metadata() {
            let mut listed = body
                .and_then(ResourceMetadata::read)
                .into_iter()
                .flat_map(|it| it.scopes_supported);
            self.uses_scopes |= listed.any(|scope| permits(&scope));
        } else if request.credential == Credential::None && (400..500).contains(&head.status) {
            self.guarded.insert(kind_of(&sent.input), head.status);
            self.uses_scopes |= parameter("scope").split_whitespace().any(permits);
        } else if sent.tests(&SCOPE) {
            let got = format!("{} got {}", sent.input.outline(), head.outline());
            let explains =
                parameter("error") == "insufficient_scope" && !parameter("scope").is_empty();
            match head.status {
                403 => verdicts.require(&SCOPE, explains || conn.revision < V2025_11_25, || {
                    format!("{got}, but no challenge with `insufficient_scope` and the `scope` to ask for")
                }),
                400..500 => _ = verdicts.broke(&SCOPE, got).expected("status 403"),
                // A server may ask for scopes tool by tool.
                200..300 if self.uses_scopes && sent.input.requests("tools/call") => {
                    verdicts.broke(&SCOPE, got).expected("status 403");
                }
                _ => {}
            }
        }
    }

    /// A server that gives the wrong status for one bad token gives it for all, which is one fault.
    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        let is_invalid =
            [&SIGNATURE, &EXPIRY, &AUDIENCE, &ISSUER].iter().any(|rule| sent.tests(rule));
        // One that has no 401 at all is reported under `auth/missing-token`.
        let has_401 = || self.guarded.get(&kind_of(&sent.input)) == Some(&401);
        if is_invalid && has_401() && reply.result().is_none() && reply.status() != Some(401) {
            verdicts.broke(&INVALID, sent.input.got(reply)).expected("status 401");
        }
    }
}

fn flaw_of(input: &Input) -> Option<Flaw> {
    match input.http.as_deref()?.credential {
        Credential::Flawed(flaw) if input.form == Form::Request => Some(flaw),
        _ => None,
    }
}

fn kind_of(input: &Input) -> (String, Option<String>) {
    (input.method.clone(), input.name().map(str::to_owned))
}

fn offer_all(prober: &mut Prober<'_>, rule: &'static Rule) {
    if !has_token(prober, &[rule]) {
        return;
    }
    if prober.plan.target.issuer().is_none() {
        let why = "it needs the test issuer; put {issuer} in the server's command or variables";
        return prober.untested(rule, why);
    }
    if rule.id == SIGNATURE.id && prober.wants(&INVALID) {
        let garbled = prober.alone(|session| offer(session, Credential::Garbled, first_request));
        if garbled == Some(Offered::Served) {
            return prober.untested(
                rule,
                "the server takes even a garbled signature; see auth/invalid-token",
            );
        }
    }
    for flaw in Flaw::ALL.into_iter().filter(|flaw| rule_for(*flaw).id == rule.id) {
        match prober.alone(|session| offer_to_open(session, Credential::Flawed(flaw))) {
            Some(Offered::Unguarded) => offer_to_tools(prober, flaw),
            Some(Offered::Served) if flaw == Flaw::ShortOfScope => offer_to_tools(prober, flaw),
            _ => {}
        }
    }
}

#[derive(PartialEq)]
enum Offered {
    /// The request needs no token, so the bad one was not sent.
    Unguarded,
    Served,
    Refused,
}

/// Makes a request without a token and, if that is not enough, with this one.
fn offer(
    session: &mut Session,
    credential: Credential,
    request: impl Fn(&mut Session, Credential) -> SessionResult<Message>,
) -> SessionResult<Offered> {
    if !matches!(request(session, Credential::None)?.status(), Some(400..500)) {
        return Ok(Offered::Unguarded);
    }
    if credential == Credential::Flawed(Flaw::ShortOfScope) {
        session.http(HttpStep::Metadata)?;
    }
    Ok(if request(session, credential)?.status().is_none() {
        Offered::Served
    } else {
        Offered::Refused
    })
}

/// Tries the token on a first request, and then in a session that a good one has opened.
fn offer_to_open(session: &mut Session, credential: Credential) -> SessionResult<Offered> {
    let offered = offer(session, credential, first_request)?;
    if offered == Offered::Refused {
        open_with_token(session)?;
        if session.conn().http.session_id.is_some() {
            offer(session, credential, |it, credential| {
                ask_as(it, credential, it.harmless_method(), json!({}))
            })?;
        }
    }
    Ok(offered)
}

/// Tries the token on one tool that wants a token. One that writes is the likeliest to want a scope.
fn offer_to_tools(prober: &mut Prober<'_>, flaw: Flaw) {
    let catalog = prober.catalog;
    // The set-up of any other call would go out under the bad token too.
    let plain =
        prober.first_calls().iter().filter(|it| it.is_repeatable() && it.sequence.steps.len() == 1);
    let mut calls: Vec<_> = plain.collect();
    calls.sort_by_key(|call| catalog.tools.get(&call.tool).is_none_or(Tool::is_read_only));
    for call in calls {
        let request =
            |it: &mut Session, credential| ask_as(it, credential, "tools/call", call.params());
        let offered = prober.case(|session| offer(session, Credential::Flawed(flaw), request));
        if offered != Some(Offered::Unguarded) {
            return;
        }
    }
}
