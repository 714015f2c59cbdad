//! What the client of OpenAI's Secure MCP Tunnel needs of a server. These rules apply only under
//! `tunnel check`.

use crate::connect::target::Target;
use crate::probe::CallOutcome;
use crate::rules::prelude::*;
use crate::session::Profile;
use crate::spec::http;
use crate::spec::json_size::bounded_value;

pub(crate) static GROUPS: &[Group] = &[Group {
    rules: &[&NO_SERVER_REQUESTS, &POST_ONLY, &INITIALIZE, &WELL_KNOWN],
    probes: &[
        Probe::new("calls through the tunnel", &[&NO_SERVER_REQUESTS], listen_to_calls),
        Probe::new("POST alone", &[&POST_ONLY], post_alone),
        Probe::new("the tunnel's first request", &[&INITIALIZE], initialize).doing(Work::Timed),
        Probe::new("OAuth discovery", &[&WELL_KNOWN], discover_oauth),
    ],
    observer: None,
}];

const INITIALIZE_TIME: Duration = Duration::from_secs(2);
const OVER_HTTP: Rule = Rule { transport: Some(TransportKind::Http), ..Rule::ADVICE };

static NO_SERVER_REQUESTS: Rule = Rule {
    id: "tunnel/no-server-requests",
    level: Level::Advice,
    summary: "The server sends no request during a call, since the tunnel then ends the call with an error.",
    fix: "Take the answer as an argument, or ask with `input_required` in 2026-07-28.",
    needs: Needs::Call,
    ..Rule::LEGACY
};

static POST_ONLY: Rule = Rule {
    id: "tunnel/post-only",
    summary: "The server works for a client that only POSTs, since the tunnel opens no event stream.",
    fix: "Use Streamable HTTP, and send each reply in the response to its own POST.",
    ..OVER_HTTP
};

pub(crate) static INITIALIZE: Rule = Rule {
    id: "tunnel/initialize",
    summary: "`initialize` gets a result within two seconds, as the tunnel client expects when it starts.",
    fix: "Serve the handshake of the earlier revisions too, and put off slow set-up until after it.",
    ..OVER_HTTP
};

static WELL_KNOWN: Rule = Rule {
    id: "tunnel/well-known",
    summary: "With the configured headers, the paths for protected-resource metadata give that metadata or all give 404.",
    fix: "Keep `/.well-known/` clear of catch-all routes, and answer 404 there to a GET if there is no metadata.",
    ..OVER_HTTP
};

pub(crate) fn observer(target: Target) -> Box<dyn Observer> {
    Box::new(Tunnelled { target, bad_metadata: None })
}

struct Tunnelled {
    target: Target,
    /// What was wrong at an earlier path, which metadata at a later one makes up for.
    bad_metadata: Option<String>,
}

impl Observer for Tunnelled {
    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        let is_usual = input.http.as_ref().is_some_and(|request| request.is_usual());
        let (rule, expects) = match input.method.as_str() {
            _ if input.form != Form::Request || !is_usual => return None,
            "initialize" => (&INITIALIZE, Expects::Observation),
            "tools/call" => (&POST_ONLY, Expects::Reply),
            _ => (&POST_ONLY, Expects::Observation),
        };
        Some(Claim::new(rule, Priority::Plain, expects))
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if conn.http.deprecated {
            let message = "the server uses HTTP+SSE, whose replies come on a standing stream";
            verdicts.broke(&POST_ONLY, message.to_owned());
        } else if sent.tests(&INITIALIZE) && reply.is_refusal() {
            verdicts.broke(&INITIALIZE, format!("`initialize` got {}", reply.outline()));
        } else if sent.tests(&INITIALIZE) {
            let taken = conn.time_since(sent.at);
            verdicts.require(&INITIALIZE, taken <= INITIALIZE_TIME, || {
                format!("`initialize` took more than {INITIALIZE_TIME:?}")
            });
        } else if sent.tests(&POST_ONLY) && conn.catalog.marker == Some(&sent.input.method) {
            // The marker is known to work for a client that has opened a stream.
            verdicts.require(&POST_ONLY, !reply.is_refusal(), || {
                format!("without an event stream, {} got {}", sent.input.outline(), reply.outline())
            });
        }
        if sent.input.method == "tools/call" && !reply.is_refusal() {
            verdicts.held(&NO_SERVER_REQUESTS);
        }
    }

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let method = call.method;
        let work = conn.ledger.in_flight().find(|sent| protocol::does_work(&sent.input.method));
        // A ping beside the call may be one that only keeps the standing stream alive.
        let may_be_unrelated =
            method == "ping" && conn.http.open.values().any(Exchange::is_standalone);
        if let Some(work) = work.filter(|_| !may_be_unrelated) {
            let message =
                format!("the server sent `{}` during {}", brief(method), work.input.outline());
            verdicts.broke(&NO_SERVER_REQUESTS, message);
        }
    }

    fn responded(&mut self, response: Response<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let Response { exchange, head, body } = response;
        let request = &exchange.request;
        let (Some(path), Some(endpoint)) = (&request.path, &self.target.endpoint) else { return };
        // The tunnel client follows the redirects that the harness does not.
        if request.method != Method::GET || (300..400).contains(&head.status) {
            return;
        }
        let metadata = bounded_value(body.unwrap_or_default());
        if head.is_success() && metadata["resource"].is_string() {
            return verdicts.held(&WELL_KNOWN);
        }
        let challenge = conn.http.challenge.as_deref();
        let is_named = challenge
            .and_then(|text| http::challenge_parameter(text, "resource_metadata"))
            .is_some();
        if head.status != 404 || is_named {
            let fault = format!("`{}` gave {} and no metadata", brief(path), head.outline());
            self.bad_metadata.get_or_insert(fault);
        }
        if http::metadata_paths(challenge, &endpoint.url).last() == Some(path) {
            verdicts.judge(&WELL_KNOWN, self.bad_metadata.take());
        }
    }
}

fn listen_to_calls(prober: &mut Prober<'_>) {
    if !prober.wants(&NO_SERVER_REQUESTS) {
        return;
    }
    let calls = prober.first_calls().iter().filter(|call| call.ending != CallOutcome::Unfinished);
    prober.alone(|session| {
        session.restart_as(Profile::Tunnel)?;
        session.open()?;
        // Some servers put their questions on this stream. Without it the call would only hang.
        if !session.conn().http.deprecated {
            let _ = session.http(HttpStep::Get);
        }
        cases::call_each(session, calls)
    });
}

fn post_alone(prober: &mut Prober<'_>) {
    if !prober.wants(&POST_ONLY) {
        return;
    }
    let plain =
        prober.first_calls().iter().find(|call| call.ending == CallOutcome::Worked && !call.asked);
    prober.alone(|session| {
        session.restart_as(Profile::Tunnel)?;
        session.open()?;
        session.result(session.harmless_method(), json!({}))?;
        if session.conn().catalog.declares(TOOLS.capability) {
            session.result(TOOLS.method, json!({}))?;
        }
        cases::call_each(session, plain)
    });
}

fn initialize(prober: &mut Prober<'_>) {
    if prober.revision.is_modern() && prober.catalog.dual_era {
        prober.not_applicable(&INITIALIZE, "it is tested in the earlier revision");
    } else if prober.wants(&INITIALIZE) {
        let version = prober.revision.min(Revision::NEWEST_LEGACY);
        prober.alone(|session| {
            session.restart_as(Profile::Tunnel)?;
            session.initialize(version.as_str(), json!({}))
        });
    }
}

fn discover_oauth(prober: &mut Prober<'_>) {
    if !prober.wants(&WELL_KNOWN) {
        return;
    }
    prober.untested(&WELL_KNOWN, "the metadata is at another origin or behind a redirect");
    prober.alone(|session| seek_metadata(session, Credential::First));
    if prober.has_held(&WELL_KNOWN)
        && let Some(fault) = fault_without_token(prober)
    {
        prober.note(format!(
            "the tunnel client's `doctor` sends no token and will report a failure, since {fault}; \
             its `run` sends the token and is not affected"
        ));
    }
}

/// What the client's `doctor` would object to. That is no verdict, so it has a session apart.
fn fault_without_token(prober: &Prober<'_>) -> Option<String> {
    let catalog = Arc::new(prober.catalog.clone());
    let mut session =
        Session::start(prober.plan.session_options(), prober.revision, catalog).ok()?;
    seek_metadata(&mut session, Credential::None).ok()?;
    let mut violations = session.take_verdicts().violations.into_iter();
    violations.find(|found| found.rule.id == WELL_KNOWN.id).map(|found| found.message)
}

fn seek_metadata(session: &mut Session, credential: Credential) -> SessionResult {
    session.restart_as(Profile::Tunnel)?;
    if credential != Credential::First {
        session.act_as(credential)?;
    }
    session.open()?;
    session.http(HttpStep::Metadata)
}
