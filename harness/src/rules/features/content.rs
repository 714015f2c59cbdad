//! What the strings in content blocks and icons hold, beyond their JSON types.

use crate::rules::prelude::*;
use crate::spec::uri::scheme;

pub(crate) static GROUPS: &[Group] =
    &[Group::passive::<Content>(&[&MIME_TYPE, &URI, &EMBEDDED, &ICONS])];

static MIME_TYPE: Rule = Rule {
    id: "content/mime-type",
    section: &[(Revision::OLDEST, "server/prompts#image-content")],
    summary: "An image, a sound or an embedded resource has a well-formed MIME type. Outside a prompt this is a warning.",
    fix: "Give a type and a subtype, such as `image/png`.",
    needs: Needs::BehaviourInCall("sent content with a MIME type"),
    ..Rule::ANY
};

static URI: Rule = Rule {
    id: "content/uri",
    section: &[(Revision::OLDEST, "server/prompts#embedded-resources")],
    summary: "A resource that is embedded, linked or read has an absolute URI. Outside a prompt this is a warning.",
    fix: "Begin it with a scheme, such as `file://`.",
    needs: Needs::BehaviourInCall("sent a resource"),
    ..Rule::ANY
};

static EMBEDDED: Rule = Rule {
    id: "content/embedded-capability",
    section: &[(Revision::OLDEST, "server/tools#embedded-resources")],
    summary: "A server whose tools embed resources declares `resources`.",
    fix: "Declare the capability and serve the resource, or return plain text.",
    since: V2025_06_18,
    needs: Needs::BehaviourInCall("embedded a resource in a tool's result"),
    ..Rule::SHOULD
};

static ICONS: Rule = Rule {
    id: "content/icons",
    section: &[(V2025_11_25, "basic#icons")],
    summary: "An icon has a web or `data:` URI, and sizes such as `48x48` or `any`. Clients must reject other schemes.",
    fix: "Serve the icon over HTTPS, or inline it as a `data:` URI.",
    since: V2025_11_25,
    needs: Needs::Behaviour("showed an icon"),
    ..Rule::ADVICE
};

#[derive(Default)]
struct Content;

impl Observer for Content {
    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(result) = reply.final_result().filter(|_| sent.is_legal()) else { return };
        match sent.input.method.as_str() {
            "tools/call" => {
                for block in elements(&result["content"]) {
                    judge_block(block, Severity::Warn, sent, verdicts);
                    if block["type"] == "resource" && conn.catalog.capabilities.is_object() {
                        verdicts.require(&EMBEDDED, conn.catalog.declares("resources"), || {
                            let call = sent.input.outline();
                            format!("{call} embeds a resource, and `resources` is not declared")
                        });
                    }
                }
            }
            "prompts/get" => {
                for message in elements(&result["messages"]) {
                    judge_block(&message["content"], Severity::Fail, sent, verdicts);
                }
            }
            "resources/read" => {
                for part in elements(&result["contents"]) {
                    judge_mime_type(part, Severity::Warn, sent, verdicts);
                    // A listed URI has a rule of its own.
                    if part["uri"] != sent.input.params["uri"] {
                        judge_uri(part, Severity::Warn, sent, verdicts);
                    }
                }
            }
            "initialize" => judge_icons(&result["serverInfo"], verdicts),
            "server/discover" => judge_icons(&result["_meta"][meta::SERVER_INFO], verdicts),
            method => {
                let Some(list) = List::of(method) else { return };
                for entry in list.entries(result) {
                    let subject =
                        judge::subject(list, entry[list.key].as_str().unwrap_or_default());
                    verdicts.about(subject, |verdicts| judge_icons(entry, verdicts));
                }
            }
        }
    }
}

fn elements(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

fn judge_block(block: &Value, severity: Severity, sent: &Sent, verdicts: &mut Verdicts) {
    let described = match block["type"].as_str() {
        Some("image" | "audio") => return judge_mime_type(block, severity, sent, verdicts),
        Some("resource") => &block["resource"],
        Some("resource_link") => block,
        _ => return,
    };
    judge_mime_type(described, severity, sent, verdicts);
    judge_uri(described, severity, sent, verdicts);
    judge_icons(block, verdicts);
}

fn judge_mime_type(owner: &Value, severity: Severity, sent: &Sent, verdicts: &mut Verdicts) {
    let Some(mime_type) = owner["mimeType"].as_str() else { return };
    let is_name = |name: &str| {
        let is_legal =
            |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
        !name.is_empty() && name.bytes().all(is_legal)
    };
    let essence = mime_type.split(';').next().unwrap_or_default().trim();
    if essence.split_once('/').is_some_and(|(kind, subtype)| is_name(kind) && is_name(subtype)) {
        return verdicts.held(&MIME_TYPE);
    }
    let fault = format!("{} gave the MIME type `{}`", sent.input.outline(), brief(mime_type));
    verdicts.broke(&MIME_TYPE, fault).severity(severity);
}

fn judge_uri(owner: &Value, severity: Severity, sent: &Sent, verdicts: &mut Verdicts) {
    let Some(uri) = owner["uri"].as_str() else { return };
    let was_given = |arguments: &Map<_, _>| arguments.values().any(|it| it == uri);
    if scheme(uri).is_some() {
        verdicts.held(&URI);
    } else if !sent.input.params["arguments"].as_object().is_some_and(was_given) {
        let fault = format!("{} gave the URI `{}`", sent.input.outline(), brief(uri));
        verdicts.broke(&URI, fault).severity(severity);
    }
}

fn judge_icons(owner: &Value, verdicts: &mut Verdicts) {
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    let is_size = |size: &str| {
        size.eq_ignore_ascii_case("any")
            || size.split_once(['x', 'X']).is_some_and(|(w, h)| is_number(w) && is_number(h))
    };
    for icon in elements(&owner["icons"]) {
        let Some(source) = icon["src"].as_str() else { continue };
        let scheme = scheme(source).map(str::to_lowercase);
        let mut sizes = elements(&icon["sizes"]).iter().filter_map(Value::as_str);
        let flaw = match scheme.as_deref() {
            Some("https" | "http" | "data") => {
                sizes.find(|size| !is_size(size)).map(|size| format!("size `{}`", brief(size)))
            }
            _ => Some(format!("source `{}`", brief(source))),
        };
        let name = || brief(owner["name"].as_str().unwrap_or_default());
        verdicts.judge(&ICONS, flaw.map(|flaw| format!("an icon of `{}` has the {flaw}", name())));
    }
}
