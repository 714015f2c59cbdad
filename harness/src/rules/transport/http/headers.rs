//! The headers that repeat parts of the body. A gateway acts on them, so they must not lie.

use super::common::{MODERN, ask};
use crate::probe::CallOutcome;
use crate::rules::prelude::*;
use crate::spec::http::{PROTOCOL_VERSION, Request, mirror};
use crate::spec::protocol::IMPOSSIBLE_VERSION;
use crate::spec::uri::is_local;

pub(super) static GROUP: Group = Group {
    rules: &[&VERSION, &METHOD, &NAME, &PARAM, &MATCHING, &NUMERIC],
    probes: &[
        Probe::new("the version header", &[&VERSION], versions),
        Probe::new("the method header", &[&METHOD], methods),
        Probe::new("the name header", &[&NAME, &MATCHING], names),
        Probe::new("parameter headers", &[&PARAM, &MATCHING, &NUMERIC], params),
    ],
    observer: Some(observer::<Headers>),
};

const VALIDATED: Rule = Rule {
    section: &[(V2026_07_28, "basic/transports/streamable-http#server-validation")],
    ..MODERN
};

static VERSION: Rule = Rule {
    id: "http/version-mismatch",
    summary: "A request whose `MCP-Protocol-Version` differs from the version in its `_meta` gets status 400 and error -32020.",
    fix: "Compare the header with `_meta` before choosing a protocol version, and require the header unless you serve 2025-03-26.",
    ..VALIDATED
};

static METHOD: Rule = Rule {
    id: "http/method-header",
    summary: "A request whose `Mcp-Method` is missing or differs from its method gets status 400 and error -32020.",
    fix: "Compare the header with the body exactly, case included, before serving.",
    ..VALIDATED
};

static NAME: Rule = Rule {
    id: "http/name-header",
    summary: "A call, read or prompt request whose `Mcp-Name` is missing or differs from the body gets status 400 and error -32020.",
    fix: "Compare the decoded header with `params.name` or `params.uri` in all three methods.",
    needs: Needs::Call,
    ..VALIDATED
};

static PARAM: Rule = Rule {
    id: "http/param-header",
    summary: "A call whose `Mcp-Param-*` header is missing, malformed or differs from its argument gets status 400 and error -32020.",
    fix: "For each `x-mcp-header` property that the call gives, decode the header strictly and compare it.",
    needs: Needs::Call,
    ..VALIDATED
};

static MATCHING: Rule = Rule {
    id: "http/matching-headers",
    section: &[(V2026_07_28, "basic/transports/streamable-http#value-encoding")],
    summary: "Headers that match the body are accepted, as they stand or in their base64 form.",
    fix: "Decode `=?base64?…?=` before comparing, and expect no header for an absent or null argument.",
    needs: Needs::Call,
    ..VALIDATED
};

static NUMERIC: Rule = Rule {
    id: "http/numeric-header",
    level: Level::Should,
    summary: "The header of an integer argument is compared as a number, so `7.0` matches 7.",
    fix: "Parse the header as a number and compare the values, not their text.",
    needs: Needs::Behaviour("mirrored an integer in a call that could be made"),
    ..VALIDATED
};

#[derive(Default)]
struct Headers;

impl Observer for Headers {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let request = input.http.as_deref().filter(|request| !request.changes.is_empty())?;
        let version = input.stated_version().as_str().filter(|_| input.form == Form::Request)?;
        let fails = Some(Severity::Fail);
        let refused = |rule| {
            let code = Some(code::HEADER_MISMATCH);
            let expects = Expects::Status { status: 400, code, served: fails, otherwise: fails };
            Some(Claim::new(rule, Priority::Malformed, expects))
        };
        match request.changed(PROTOCOL_VERSION) {
            // Such a server may take the request for one of 2025-03-26.
            Some(None) if conn.catalog.dual_era => {
                return Some(Claim::status(&VERSION, 400, None, None));
            }
            Some(None) => return refused(&VERSION),
            // One of the two is also unsupported or of another era, so the code is judged apart.
            Some(header) if header != Some(version) => {
                return Some(Claim::status(&VERSION, 400, fails, fails));
            }
            _ => {}
        }
        if request.changed(mirror::METHOD).is_some_and(|header| header != Some(&input.method)) {
            return refused(&METHOD);
        }
        let mut claim = None;
        for (rule, value, header) in changed_mirrors(input, request, conn) {
            let said = header.and_then(mirror::decode);
            let number = said.as_ref().and_then(|said| said.parse().ok());
            claim = match said {
                Some(_) if said == mirror::text(value) => Some(&MATCHING),
                Some(_) if number.is_some() && number == value.as_f64() => Some(&NUMERIC),
                _ => return refused(rule),
            };
        }
        claim.map(|rule| Claim::observation(rule, Priority::Unusual))
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(request) = sent.input.http.as_deref() else { return };
        let is_refused = reply.code() == Some(code::HEADER_MISMATCH);
        let has_header = request.headers.contains_key(PROTOCOL_VERSION);
        if sent.tests(&VERSION) && has_header && reply.status() == Some(400) && !is_refused {
            let says_modern =
                request.changed(PROTOCOL_VERSION) == Some(Some(conn.revision.as_str()));
            // A server of both eras may have handed it to its legacy half.
            let is_modern = says_modern || !conn.catalog.dual_era;
            if is_modern && reply.code() != Some(code::UNSUPPORTED_VERSION) {
                let message = sent.input.got(reply);
                // A gateway need not send an error with its status.
                verdicts
                    .broke(&VERSION, message)
                    .fails_if(reply.code().is_some())
                    .expected("error -32020");
            }
        }
        let rule = if sent.tests(&MATCHING) || sent.tests(&NUMERIC) {
            sent.claim.rule
        } else if is_refused && sent.is_legal() && request.is_usual() && !request.mirror_is_partial
        {
            &MATCHING
        } else {
            return;
        };
        verdicts.require(rule, !is_refused, || sent.input.got(reply));
    }
}

/// For each name or argument whose header was changed: its rule, its value, and the header.
fn changed_mirrors<'a>(
    input: &'a Input,
    request: &'a Request,
    conn: &Connection,
) -> Vec<(&'static Rule, &'a Value, Option<&'a str>)> {
    let named = mirror::named_by(&input.method).and_then(|member| input.params.get(member));
    let mut mirrors: Vec<_> =
        named.map(|name| (&NAME, mirror::NAME.to_owned(), name)).into_iter().collect();
    if let Some(tool) = conn.called(input) {
        let params = mirror::params(&tool.definition["inputSchema"], &input.params["arguments"]);
        mirrors.extend(params.into_iter().map(|(header, value)| (&PARAM, header, value)));
    }
    let changed =
        |(rule, name, value): (_, String, _)| Some((rule, value, request.changed(&name)?));
    mirrors.into_iter().filter_map(changed).collect()
}

fn versions(prober: &mut Prober<'_>) {
    let name = "MCP-Protocol-Version";
    prober.case(|session| ask(session, [HttpStep::header(name, Revision::NEWEST_LEGACY.as_str())]));
    prober.case(|session| ask(session, [HttpStep::without(name)]));
    prober.case(|session| {
        session.http(HttpStep::header(name, Revision::MODERN.as_str()))?;
        let params = json!({"_meta": {meta::PROTOCOL_VERSION: IMPOSSIBLE_VERSION}});
        session.request(session.harmless_method(), params)
    });
}

fn methods(prober: &mut Prober<'_>) {
    prober.case(|session| ask(session, [HttpStep::header(mirror::METHOD, "prompts/get")]));
    prober.case(|session| ask(session, [HttpStep::without(mirror::METHOD)]));
    prober.case(|session| {
        let capitals = session.harmless_method().to_uppercase();
        ask(session, [HttpStep::header(mirror::METHOD, &capitals)])
    });
}

fn names(prober: &mut Prober<'_>) {
    let catalog = prober.catalog;
    let calls = prober.first_calls().iter().filter(|call| call.ending == CallOutcome::Worked);
    let call = calls.filter(|call| call.is_repeatable()).min_by_key(|call| call.elapsed);
    let needs_nothing = |prompt: &&Value| {
        prompt["arguments"].as_array().into_iter().flatten().all(|it| it["required"] != true)
    };
    let prompt = catalog.prompts.iter().find(needs_nothing);
    let resource = catalog.resources.iter().find(|it| it["uri"].as_str().is_some_and(is_local));
    let requests = [
        call.map(|call| ("tools/call", call.params())),
        prompt.map(|it| ("prompts/get", json!({"name": it["name"]}))),
        resource.map(|it| ("resources/read", json!({"uri": it["uri"]}))),
    ];
    for (method, params) in requests.into_iter().flatten() {
        let name = mirror::named_by(method).and_then(|member| params[member].as_str());
        let encoded = mirror::to_base64(name.unwrap_or_default());
        let steps = [
            (&NAME, HttpStep::header(mirror::NAME, MADE_UP)),
            (&NAME, HttpStep::without(mirror::NAME)),
            (&MATCHING, HttpStep::header(mirror::NAME, &encoded)),
        ];
        send_each(prober, steps, method, &params);
    }
}

fn params(prober: &mut Prober<'_>) {
    let is_marked =
        |tool: &Tool| tool.definition["inputSchema"].to_string().contains(mirror::ANNOTATION);
    if !prober.catalog.tools.iter().any(is_marked) {
        return prober.not_applicable(&PARAM, "no tool has an `x-mcp-header`");
    }
    let marked = prober.tools(Permission::Unlimited).into_iter().filter(|tool| is_marked(tool));
    let marked = marked.map(|tool| (tool.name.clone(), tool));
    let backlog = Backlog::new(prober, "tools with mirrored arguments", marked).at_least(3);
    backlog.run(prober, |prober, tool| {
        let Some(arguments) = mirrored_arguments(tool, prober.plan.seed) else { return };
        // A generated id may be that of real data.
        let mut members = arguments.as_object().into_iter().flatten();
        let is_open = !prober.plan.is_confined();
        if is_open && members.any(|(name, value)| crate::explore::steers(tool, name, value)) {
            return;
        }
        let call = json!({"name": tool.name, "arguments": arguments});
        for (header, value) in mirror::params(&tool.definition["inputSchema"], &arguments) {
            let Some(text) = mirror::text(value) else { continue };
            let mut steps = vec![
                (&PARAM, HttpStep::header(&header, MADE_UP)),
                (&PARAM, HttpStep::without(&header)),
            ];
            if value.is_string() {
                let encoded = mirror::to_base64(&text);
                // A lenient decoder skips the stray character, and finds a match.
                steps
                    .push((&PARAM, HttpStep::header(&header, &encoded.replacen("64?", "64?!", 1))));
                steps.push((&MATCHING, HttpStep::header(&header, &encoded)));
            } else if value.is_i64() {
                steps.push((&NUMERIC, HttpStep::header(&header, &format!("{text}.0"))));
            }
            send_each(prober, steps, "tools/call", &call);
        }
    });
}

/// Valid arguments, with as many headers as can be had.
fn mirrored_arguments(tool: &Tool, seed: u64) -> Option<Value> {
    let schema = tool.input_schema()?;
    let mut generator = Generator::new(seed);
    let generator = generator.for_tool(&tool.name);
    generator.full(schema).or_else(|| generator.minimal(schema))
}

fn send_each(
    prober: &mut Prober<'_>,
    steps: impl IntoIterator<Item = (&'static Rule, HttpStep)>,
    method: &str,
    params: &Value,
) {
    for (rule, step) in steps {
        // A name that no header can have is the annotation's fault.
        if prober.wants(rule) && HttpStep::parse(&step.to_string()).is_ok() {
            prober.case(|session| {
                session.http(step)?;
                session.request(method, params.clone())
            });
        }
    }
}
