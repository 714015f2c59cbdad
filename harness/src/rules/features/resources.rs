//! Resources: their lists, and reading them.

use crate::judge::ENTRY_LIMIT;
use crate::probe::walk_pages;
use crate::rules::prelude::*;
use crate::spec::uri::{is_local, scheme};
use crate::spec::uri_template::prefix;
use crate::text::placeholder::generalize;

pub(crate) static GROUPS: &[Group] = &[Group::probed::<Resources>(&[
    Probe::new("the resource lists", &[&LIST_SHAPE, &TEMPLATES_SHAPE, &URI], |_| {}),
    Probe::new("reading resources", &[&READ, &READ_SHAPE], read_listed),
    Probe::new("missing resources", &[&NOT_FOUND], read_missing),
    Probe::new("bad URIs", &[&BAD_URI], read_bad),
])];

const DECLARED: Rule = Rule { needs: Needs::Capability("resources"), ..Rule::ANY };
const READING: Section = &[(Revision::OLDEST, "server/resources#reading-resources")];
const READABLE: Rule = Rule {
    section: READING,
    needs: Needs::Behaviour("listed a resource that is safe to read"),
    ..Rule::ANY
};

static LIST_SHAPE: Rule = Rule {
    id: "resources/list-shape",
    section: &[(Revision::OLDEST, "server/resources#listing-resources")],
    summary: "`resources/list` gives an array of resources, each with a `uri` and a `name`.",
    fix: "Correct the member that the finding names; leave an optional one out instead of sending `null`.",
    ..DECLARED
};

static TEMPLATES_SHAPE: Rule = Rule {
    id: "resources/templates-shape",
    section: &[(Revision::OLDEST, "server/resources#resource-templates")],
    summary: "`resources/templates/list` gives an array of templates, each with a `uriTemplate` and a `name`.",
    fix: "Correct the member that the finding names; the array is called `resourceTemplates`.",
    needs: Needs::Behaviour("listed resource templates"),
    ..Rule::ANY
};

static URI: Rule = Rule {
    id: "resources/uri",
    section: &[(Revision::OLDEST, "server/resources#resource")],
    summary: "A listed resource has an absolute URI. A space or control character in it is a warning.",
    fix: "Begin it with a scheme, such as `file://`, and percent-encode the rest.",
    needs: Needs::Behaviour("listed a resource"),
    ..Rule::ANY
};

static READ: Rule = Rule {
    id: "resources/read",
    level: Level::Survival,
    summary: "A listed resource can be read.",
    fix: "Accept each URI exactly as it is listed, or stop listing it.",
    ..READABLE
};

static READ_SHAPE: Rule = Rule {
    id: "resources/read-shape",
    summary: "A read gives `contents`, each with a `uri` and either `text` or a base64 `blob`.",
    fix: "Correct the member that the finding names.",
    ..READABLE
};

pub(crate) static NOT_FOUND: Rule = Rule {
    id: "resources/not-found",
    must_since: Revision::MODERN,
    section: &[(Revision::OLDEST, "server/resources#error-handling")],
    summary: "Reading a resource that does not exist gets error -32602, or -32002 before 2026-07-28.",
    fix: "Answer with that code, never with empty `contents`.",
    ..DECLARED
};

static BAD_URI: Rule = Rule {
    id: "resources/bad-uri",
    level: Level::Survival,
    section: &[(Revision::OLDEST, "server/resources#security-considerations")],
    summary: "The server keeps running after a read of text that is not a valid URI.",
    fix: "Catch the errors of the URI parser and of percent-decoding, and answer with error -32602.",
    ..DECLARED
};

#[derive(Default)]
struct Resources;

impl Observer for Resources {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let uri = input.params["uri"].as_str().filter(|_| input.requests("resources/read"))?;
        Some(match scheme(uri) {
            _ if conn.catalog.resources.get(uri).is_some() => {
                Claim::observation(&READ, Priority::Plain)
            }
            None => Claim::reply(&BAD_URI, Priority::Wrong),
            Some(_) if uri.ends_with('%') => Claim::reply(&BAD_URI, Priority::Wrong),
            Some(_) if uri.contains(MADE_UP) => Claim::observation(&NOT_FOUND, Priority::Wrong),
            Some(_) => Claim::reply(&READ, Priority::Plain),
        })
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let uri = sent.input.params["uri"].as_str().unwrap_or_default();
        match sent.input.method.as_str() {
            "resources/list" => {
                shaped::result(&LIST_SHAPE, sent, reply, conn, verdicts);
                for uri in RESOURCES.keys(sent.listed(&RESOURCES, reply)) {
                    verdicts.about(judge::subject(&RESOURCES, uri), |it| judge_uri(uri, it));
                }
            }
            "resources/templates/list" => {
                shaped::result(&TEMPLATES_SHAPE, sent, reply, conn, verdicts)
            }
            "resources/read" if sent.tests(&NOT_FOUND) => judge_missing(uri, reply, conn, verdicts),
            "resources/read" => {
                shaped::result(&READ_SHAPE, sent, reply, conn, verdicts);
                if sent.tests(&READ)
                    && conn.catalog.resources.get(uri).is_some()
                    && !sent.input.is_retry()
                {
                    verdicts.require(&READ, reply.result().is_some(), || {
                        let (uri, got) = (brief(uri), reply.outline());
                        format!("`{uri}` is listed, and reading it got {got}")
                    });
                }
            }
            _ => {}
        }
    }
}

fn judge_uri(uri: &str, verdicts: &mut Verdicts) {
    verdicts
        .require(&URI, scheme(uri).is_some(), || format!("the URI `{}` has no scheme", brief(uri)));
    if uri.contains(|character: char| character == ' ' || character.is_control()) {
        verdicts.warn(&URI, format!("the URI `{}` is not encoded", brief(uri)));
    }
}

fn judge_missing(uri: &str, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
    let is_modern = conn.revision.is_modern();
    match reply.code() {
        Some(code::INVALID_PARAMS) => return verdicts.held(&NOT_FOUND),
        Some(code::RESOURCE_NOT_FOUND) if !is_modern => return verdicts.held(&NOT_FOUND),
        // With nothing to read, a server need not have the method.
        Some(code::METHOD_NOT_FOUND)
            if conn.catalog.resources.is_empty() && conn.catalog.templates.is_empty() =>
        {
            return;
        }
        _ if may_match_a_template(uri, conn) || reply.input_required().is_some() => return,
        _ => {}
    }
    verdicts
        .broke(&NOT_FOUND, format!("reading the missing `{}` got {}", brief(uri), reply.outline()))
        .expected(if is_modern { "error -32602" } else { "error -32002 or -32602" });
}

fn may_match_a_template(uri: &str, conn: &Connection) -> bool {
    TEMPLATES.keys(conn.catalog.templates.iter()).any(|template| uri.starts_with(prefix(template)))
}

fn read_listed(prober: &mut Prober<'_>) {
    let listed = RESOURCES.keys(prober.catalog.resources.iter());
    let (local, web): (Vec<_>, Vec<_>) = listed.partition(|uri| is_local(uri));
    if !web.is_empty() {
        prober.note(
            "resources with a web URI were not read, since the server might fetch them".into(),
        );
    }
    let positions = local.into_iter().enumerate().map(|(at, uri)| (uri.to_owned(), at));
    let mut backlog = Backlog::new(prober, "resources to read", positions);
    let mut can_list = true;
    while can_list && !backlog.is_over() && !prober.should_stop() {
        can_list = false;
        prober.case(|session| {
            let uris = own_uris(session)?;
            can_list = true;
            read_until_fault(session, backlog.by_ref().filter_map(|at| uris.get(at)))
        });
    }
    backlog.finish(prober);
}

/// Each process lists its own resources, which may be files of its own workspace.
fn own_uris(session: &mut Session) -> SessionResult<Vec<String>> {
    let (mut uris, mut seen) = (Vec::new(), HashSet::new());
    let (barred, workspace) = (session.options().barred.clone(), session.workspace().clone());
    let is_open = !session.is_confined();
    let is_barred = |uri: &str| {
        is_open && barred.contains(&judge::subject(&RESOURCES, &generalize(uri, workspace.path())))
    };
    let walked = walk_pages(session, &RESOURCES, |page| {
        let listed = RESOURCES.keys(RESOURCES.entries(page));
        let local = listed.filter(|uri| is_local(uri) && !is_barred(uri)).map(str::to_owned);
        uris.extend(local.filter(|uri| seen.len() < ENTRY_LIMIT && seen.insert(uri.clone())));
    });
    match walked {
        // The pages before one that was refused are still worth reading.
        Err(SessionError::Refused) if !uris.is_empty() => Ok(uris),
        walked => walked.map(|()| uris),
    }
}

/// One listing serves many reads. Those that went well leave the log, so a finding has only its own.
fn read_until_fault<'a>(
    session: &mut Session,
    uris: impl Iterator<Item = &'a String>,
) -> SessionResult {
    let (start, faults) = (session.log().len(), session.verdicts().violations.len());
    for uri in uris {
        session.complete("resources/read", json!({"uri": uri}))?;
        session.settle()?;
        if session.verdicts().violations.len() > faults {
            break;
        }
        session.truncate_log(start);
    }
    Ok(())
}

fn read_missing(prober: &mut Prober<'_>) {
    let listed = RESOURCES.keys(prober.catalog.resources.iter());
    let like_its_own =
        listed.filter(|uri| is_local(uri)).find_map(scheme).map(|scheme| match scheme {
            "file" => format!("file://{{workspace}}/{MADE_UP}"),
            scheme => format!("{scheme}://{MADE_UP}"),
        });
    read_each(prober, like_its_own.into_iter().chain([format!("{MADE_UP}://nothing")]));
}

fn read_bad(prober: &mut Prober<'_>) {
    let uris = [format!("{MADE_UP} with no scheme"), String::new(), format!("{MADE_UP}://[/%")];
    read_each(prober, uris);
}

fn read_each(prober: &mut Prober<'_>, uris: impl IntoIterator<Item = String>) {
    for uri in uris.into_iter().filter(|_| prober.catalog.declares("resources")) {
        cases::request(prober, "resources/read", json!({"uri": uri}));
    }
}
