//! What hosts need of the authorization server that a protected server names.

use super::common::{AUTH, after_challenge};
use crate::connect::oauth;
use crate::judge::Authority;
use crate::rules::prelude::*;
use crate::spec::http::ServerMetadata;

pub(super) const RULES: &[&Rule] = &[&ISSUER, &PKCE, &REGISTRATION];

pub(super) static GROUP: Group =
    Group::probed::<Authorities>(&[Probe::new("the authorization server", RULES, look_up)]);

const NAMED: Rule = Rule {
    since: V2025_06_18,
    needs: Needs::Behaviour("named an authorization server at which people sign in"),
    ..AUTH
};

static ISSUER: Rule = Rule {
    id: "auth/server-metadata",
    section: &[
        (V2025_06_18, "basic/authorization#server-metadata-discovery"),
        (V2025_11_25, "basic/authorization#authorization-server-metadata-discovery"),
        (
            V2026_07_28,
            "basic/authorization/authorization-server-discovery#authorization-server-metadata-discovery",
        ),
    ],
    summary: "The first authorization server that is named has metadata at a well-known path, with that same `issuer` and with endpoints on HTTPS. A difference in a closing slash is only a warning.",
    fix: "In `authorization_servers`, give the issuer exactly as its own metadata spells it, and not the URL of an endpoint.",
    ..NAMED
};

static PKCE: Rule = Rule {
    id: "auth/pkce",
    must_since: V2025_11_25,
    section: &[
        (V2025_06_18, "basic/authorization#authorization-code-protection"),
        (V2026_07_28, "basic/authorization/security-considerations#authorization-code-protection"),
    ],
    summary: "The authorization server lists `S256` in `code_challenge_methods_supported`, without which clients have to refuse it.",
    fix: "Switch on PKCE with S256 at the authorization server, and see that its metadata says so.",
    ..NAMED
};

static REGISTRATION: Rule = Rule {
    id: "auth/registration",
    level: Level::Should,
    section: &[
        (V2025_06_18, "basic/authorization#dynamic-client-registration"),
        (V2025_11_25, "basic/authorization#client-registration-approaches"),
        (V2026_07_28, "basic/authorization/client-registration"),
    ],
    summary: "The authorization server takes client metadata documents or dynamic registration, so that a host can sign in without a client id made by hand.",
    fix: "Offer `client_id_metadata_document_supported` or a `registration_endpoint`, or tell your users which client id to enter.",
    ..NAMED
};

#[derive(Default)]
struct Authorities;

impl Observer for Authorities {
    fn looked_up(&mut self, authority: &Authority, conn: &Connection, verdicts: &mut Verdicts) {
        let Authority { issuer, metadata } = authority;
        let named = format!("the authorization server `{}`", brief(issuer));
        let metadata = match metadata {
            _ if !is_secure(issuer) => {
                // On a developer's machine, it may be a stand-in.
                let message = format!("{named} is not an HTTPS URL");
                verdicts
                    .broke(&ISSUER, message)
                    .fails_if(!conn.http.is_loopback || !issuer.starts_with("http://"));
                return;
            }
            Err(_) => return,
            Ok(None) => {
                verdicts.broke(&ISSUER, format!("{named} has no metadata at any well-known path"));
                return;
            }
            Ok(Some(metadata)) => metadata,
        };
        let stated = metadata.issuer.as_deref().unwrap_or_default();
        if stated != issuer {
            let message = format!("the metadata of {named} states the issuer `{}`", brief(stated));
            let is_other = stated.trim_end_matches('/') != issuer.trim_end_matches('/');
            verdicts.broke(&ISSUER, message).fails_if(is_other).expected("the same text");
        }
        let lacking = unusable_endpoint(metadata);
        verdicts.judge(
            &ISSUER,
            lacking.map(|member| format!("{named} has no HTTPS URL in `{member}`")),
        );
        if is_for_people(metadata) {
            verdicts.require(&PKCE, metadata.has_s256(), || {
                format!("{named} does not list `S256` in `code_challenge_methods_supported`")
            });
            let registers = metadata.client_id_metadata_document_supported
                || metadata.registration_endpoint.is_some();
            verdicts.require(&REGISTRATION, registers, || {
                format!("{named} offers neither client metadata documents nor registration")
            });
        }
    }
}

/// Unlike one that serves only machines, it has the code flow, which is the default.
fn is_for_people(metadata: &ServerMetadata) -> bool {
    let grants = &metadata.grant_types_supported;
    grants.is_empty() || grants.iter().any(|grant| grant == "authorization_code")
}

fn unusable_endpoint(metadata: &ServerMetadata) -> Option<&'static str> {
    let endpoints = [
        ("authorization_endpoint", &metadata.authorization_endpoint, is_for_people(metadata)),
        ("token_endpoint", &metadata.token_endpoint, true),
        ("registration_endpoint", &metadata.registration_endpoint, false),
    ];
    endpoints.into_iter().find_map(|(member, url, is_needed)| {
        url.as_deref().map_or(is_needed, |url| !is_secure(url)).then_some(member)
    })
}

fn is_secure(url: &str) -> bool {
    url.parse().is_ok_and(|url| oauth::is_secure(&url))
}

fn look_up(prober: &mut Prober<'_>) {
    if prober.plan.target.issuer().is_some() {
        let why = "the test issuer stands in for the authorization server";
        return prober.skip_all(RULES, &Skip::NotApplicable(why.into()));
    }
    if let Some(Err(why)) =
        after_challenge(prober, RULES, |session| Ok(session.look_up_authority()))
    {
        prober.skip_all(RULES, &why);
    }
}
