//! How a client that was turned away learns where to get a token.

use url::Url;

use super::common::{AUTH, after_challenge, names_metadata};
use crate::rules::prelude::*;
use crate::spec::http::{METADATA_PATH, ResourceMetadata, challenge_parameter};
use crate::spec::json_size::bounded_value;

pub(super) const RULES: &[&Rule] = &[&CHALLENGE, &METADATA, &RESOURCE, &SCOPE, &OFFLINE_ACCESS];

pub(super) static GROUP: Group =
    Group::probed::<Discovery>(&[Probe::new("the way to a token", RULES, discover)]);

const LOCATION: Section = &[
    (V2025_06_18, "basic/authorization#authorization-server-location"),
    (V2026_07_28, "basic/authorization/authorization-server-discovery"),
];

static CHALLENGE: Rule = Rule {
    id: "auth/challenge",
    level: Level::Should,
    section: LOCATION,
    summary: "A 401 has a `WWW-Authenticate` header with a `Bearer` challenge.",
    fix: "Send `WWW-Authenticate: Bearer resource_metadata=\"…\"` with every 401.",
    since: V2025_06_18,
    needs: Needs::Behaviour("answered with status 401"),
    ..AUTH
};

static METADATA: Rule = Rule {
    id: "auth/metadata",
    section: LOCATION,
    summary: "The protected-resource metadata can be read without a token, and names the resource and an authorization server. Having none is only a warning, unless the 401 challenge points to it.",
    fix: "Serve `resource` and `authorization_servers` as JSON at `/.well-known/oauth-protected-resource`, outside the token check.",
    since: V2025_06_18,
    needs: Needs::Behaviour("demanded a token and kept its metadata on its own origin"),
    ..AUTH
};

static RESOURCE: Rule = Rule {
    id: "auth/resource",
    section: LOCATION,
    summary: "The metadata's `resource` is the server's URL, or a parent of it. Another origin is only a warning, and is not judged on loopback, since it may be the server's public one.",
    fix: "Set `resource` to the URL that users give their hosts, with the endpoint's path.",
    since: V2025_06_18,
    needs: Needs::Behaviour("served metadata for the origin under test"),
    ..AUTH
};

static SCOPE: Rule = Rule {
    id: "auth/challenge-scope",
    level: Level::Should,
    section: &[(V2025_11_25, "basic/authorization#scope-selection-strategy")],
    summary: "A server that uses scopes names the ones it needs in its `WWW-Authenticate` challenge.",
    fix: "Add `scope` to the challenge, or clients ask their users for every scope there is.",
    since: V2025_11_25,
    needs: Needs::Behaviour("listed scopes in its metadata"),
    ..AUTH
};

static OFFLINE_ACCESS: Rule = Rule {
    id: "auth/offline-access",
    level: Level::Should,
    section: &[(V2026_07_28, "basic/authorization#refresh-tokens")],
    summary: "Neither the challenge nor the metadata has the scope `offline_access`.",
    fix: "Leave it out; a refresh token is a matter between the client and the authorization server.",
    since: V2026_07_28,
    needs: Needs::Behaviour("named a scope"),
    ..AUTH
};

#[derive(Default)]
struct Discovery;

impl Observer for Discovery {
    // A probe's own request follows no link to another origin, and no redirect.
    fn described(
        &mut self,
        metadata: Option<&ResourceMetadata>,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
        match metadata {
            Some(metadata) => judge_resource(metadata, conn, verdicts),
            None if conn.http.challenge.as_deref().is_some_and(names_metadata) => {
                let message = "the challenge points to metadata, and a client finds none there";
                verdicts.broke(&METADATA, message.to_owned());
            }
            None => {}
        }
    }

    fn responded(&mut self, response: Response<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(challenge) = conn.http.challenge.as_deref() else { return };
        let request = &response.exchange.request;
        if request.seeks_metadata() {
            judge_metadata(response, challenge, conn, verdicts);
        } else if response.head.status == 401 && request.credential == Credential::None {
            let is_bearer = challenge.split([' ', ',']).any(|it| it.eq_ignore_ascii_case("bearer"));
            verdicts
                .require(&CHALLENGE, is_bearer, || "a 401 has no `Bearer` challenge".to_owned());
            if let Some(scope) = challenge_parameter(challenge, "scope") {
                verdicts.held(&SCOPE);
                judge_scopes("challenge", scope.split(' ').collect(), verdicts);
            }
        }
    }
}

fn judge_metadata(
    response: Response<'_>,
    challenge: &str,
    conn: &Connection,
    verdicts: &mut Verdicts,
) {
    let Response { exchange, head, body } = response;
    let subject = exchange.sent.input.outline();
    let metadata = bounded_value(body.unwrap_or_default());
    let described = body.and_then(ResourceMetadata::read);
    let is_meant = described.is_some() || metadata.is_object() && names_metadata(challenge);
    if head.is_success() && is_meant {
        described.inspect(|it| judge_resource(it, conn, verdicts));
        let has_server = metadata["authorization_servers"][0].is_string();
        verdicts.require(&METADATA, has_server && metadata["resource"].is_string(), || {
            let lacking = if has_server { "resource" } else { "authorization_servers" };
            format!("the protected-resource metadata has no `{lacking}`")
        });
        if let Some(scopes) = metadata["scopes_supported"].as_array().filter(|it| !it.is_empty()) {
            verdicts.require(&SCOPE, challenge_parameter(challenge, "scope").is_some(), || {
                "the metadata lists scopes, and the challenge names none".to_owned()
            });
            judge_scopes("metadata", scopes.iter().filter_map(Value::as_str).collect(), verdicts);
        }
    } else if matches!(head.status, 300..400) {
        // A client would follow this redirect too.
    } else if names_metadata(challenge) {
        let message =
            format!("the challenge points to metadata, but {subject} got {}", head.outline());
        verdicts.broke(&METADATA, message).expected("a JSON object");
    } else if exchange.request.path.as_deref() == Some(METADATA_PATH) {
        let message = "the challenge names no protected-resource metadata, and there is none at the well-known paths";
        verdicts.warn(&METADATA, message.to_owned());
    }
}

fn judge_scopes(place: &str, scopes: Vec<&str>, verdicts: &mut Verdicts) {
    verdicts.require(&OFFLINE_ACCESS, !scopes.contains(&"offline_access"), || {
        format!("the {place} has the scope `offline_access`")
    });
}

/// Hosts refuse metadata for another resource, since its tokens could be stolen that way.
fn judge_resource(metadata: &ResourceMetadata, conn: &Connection, verdicts: &mut Verdicts) {
    let (Some(resource), Some(url)) = (&metadata.resource, &conn.http.url) else { return };
    let is_elsewhere =
        Url::parse(resource).is_ok_and(|it| it.origin().is_tuple() && it.origin() != url.origin());
    if metadata.covers(url) {
        verdicts.held(&RESOURCE);
    } else if !(is_elsewhere && conn.http.is_loopback) {
        let message = format!("the metadata is for the resource `{}`", brief(resource));
        verdicts.broke(&RESOURCE, message).fails_if(!is_elsewhere).expected("the server's own URL");
    }
}

fn discover(prober: &mut Prober<'_>) {
    after_challenge(prober, RULES, |session| session.http(HttpStep::Metadata));
}
