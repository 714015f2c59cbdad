//! What an elicitation may ask and link to, and how far its answer is trusted.

use std::sync::LazyLock;

use regex::Regex;
use url::{Host, Url};

use super::asking::{self, ELICITATION};
use crate::rules::prelude::*;

pub(crate) static GROUPS: &[Group] = &[Group::probed::<Safety>(&[
    Probe::new("what forms ask", &[&NO_SECRETS, &NO_LINKS], |prober| _ = prober.first_calls()),
    Probe::new("URL elicitation", &[&URL, &HTTPS, &COMPLETED], allow_urls),
    Probe::new("mistyped answers", &[&VALIDATED], mistype_answers),
    Probe::new("failed elicitation", &[&FAILED], |prober| asking::fail_each(prober, ELICITATION)),
])];

const URLS: Section = &[(V2025_11_25, "client/elicitation#safe-url-handling")];
const FORMS: Section = &[
    (V2025_06_18, "client/elicitation#security-considerations"),
    (V2025_11_25, "client/elicitation#form-mode-security"),
];
const FORM: Rule = Rule {
    section: FORMS,
    since: V2025_06_18,
    needs: Needs::BehaviourInCall("sent a form"),
    ..Rule::ANY
};
const LINKED: Rule = Rule {
    section: URLS,
    since: V2025_11_25,
    needs: Needs::BehaviourInCall("sent the user to a URL"),
    ..Rule::ANY
};

static NO_SECRETS: Rule = Rule {
    id: "elicitation/no-secrets",
    summary: "No free-text field of a form asks for a password, a key, a token or a payment card, judging by its name.",
    fix: "Ask for it on a page of your own, through URL mode; a form's answer passes through the client.",
    ..FORM
};

static NO_LINKS: Rule = Rule {
    id: "elicitation/no-links",
    level: Level::Should,
    section: URLS,
    summary: "A form does not ask the user to follow a link.",
    fix: "Use URL mode, in which the client shows the address and asks for consent.",
    since: V2025_11_25,
    ..FORM
};

static URL: Rule = Rule {
    id: "elicitation/url",
    summary: "The `url` of an elicitation is a valid URL, and holds no password or access token.",
    fix: "Send an absolute URL of a page that signs the user in by itself.",
    ..LINKED
};

static HTTPS: Rule = Rule {
    id: "elicitation/https",
    level: Level::Should,
    summary: "The `url` of an elicitation uses HTTPS, unless its host is local.",
    fix: "Serve the page over HTTPS.",
    ..LINKED
};

static COMPLETED: Rule = Rule {
    id: "elicitation/completed",
    section: &[(
        V2025_11_25,
        "client/elicitation#completion-notifications-for-url-mode-elicitation",
    )],
    summary: "`notifications/elicitation/complete` names an elicitation that was sent to this client.",
    fix: "Keep each `elicitationId` with its session, and notify only that one.",
    until: V2025_11_25,
    needs: Needs::BehaviourInCall("announced that an elicitation was complete"),
    ..LINKED
};

static VALIDATED: Rule = Rule {
    id: "elicitation/validated",
    level: Level::Should,
    summary: "A form answer that breaks the form's schema does not end up in a successful result.",
    fix: "Validate `content` against the schema that was sent, and ask again or refuse.",
    ..FORM
};

static FAILED: Rule = Rule {
    id: "elicitation/failed",
    level: Level::Survival,
    section: &[(V2025_06_18, "client/elicitation#response-actions")],
    summary: "The server keeps running after an elicitation that the client answers with an error.",
    fix: "Catch the error, and treat it like a cancelled form.",
    until: Revision::NEWEST_LEGACY,
    ..FORM
};

/// The most elicitation ids remembered. Past it, an unknown id may be a forgotten one.
const MEMORY: usize = 1024;

#[derive(Default)]
struct Safety {
    elicitations: HashSet<String>,
    /// Whether a call in flight has been given a mistyped answer.
    was_misled: bool,
}

impl Observer for Safety {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        if asking::is_failure(input, conn, ELICITATION) {
            return Some(Claim::survival(&FAILED, Priority::Unusual));
        }
        let fields = asking::answers(input).filter_map(|answer| answer["content"].as_object());
        let is_mistyped = fields.flat_map(Map::values).any(|value| value.get(MADE_UP).is_some());
        is_mistyped.then_some(asking::claim_answer(&VALIDATED, input))
    }

    fn sent(&mut self, sent: &Arc<Sent>, _: &Connection) {
        self.was_misled |= sent.tests(&VALIDATED);
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        let asked = reply.result().into_iter().flat_map(asking::in_result);
        for question in asked.filter(|question| question.method == ELICITATION) {
            self.judge(question.params, verdicts);
        }
        if reply.code() == Some(code::URL_ELICITATION_REQUIRED) {
            let required = reply.error().and_then(|error| error["data"]["elicitations"].as_array());
            required.into_iter().flatten().for_each(|params| self.judge(params, verdicts));
        }
        if sent.input.method == "tools/call"
            && std::mem::take(&mut self.was_misled)
            && let Some(result) = reply.final_result().filter(|_| !reply.is_refusal())
        {
            let said = result.to_string().to_lowercase();
            let objects =
                ["invalid", "valid ", "expected", "must be"].iter().any(|it| said.contains(it));
            verdicts.require(&VALIDATED, objects || !said.contains(MADE_UP), || {
                format!(
                    "{} accepted an object as the value of a form field, and returned it",
                    sent.input.outline()
                )
            });
        }
    }

    fn requested(&mut self, call: &Call<'_>, _: &Connection, verdicts: &mut Verdicts) {
        if call.method == ELICITATION {
            self.judge(call.params(), verdicts);
        }
    }

    fn notified(&mut self, call: &Call<'_>, _: &Connection, verdicts: &mut Verdicts) {
        if call.method == "notifications/elicitation/complete"
            && let Some(id) = call.params()["elicitationId"].as_str()
        {
            let is_known = self.elicitations.contains(id) || self.elicitations.len() >= MEMORY;
            verdicts.require(&COMPLETED, is_known, || {
                format!(
                    "the server completed an elicitation that it never sent to this client: `{}`",
                    brief(id)
                )
            });
        }
    }
}

impl Safety {
    fn judge(&mut self, params: &Value, verdicts: &mut Verdicts) {
        if params["mode"] != "url" {
            return judge_form(params, verdicts);
        }
        if self.elicitations.len() < MEMORY {
            self.elicitations.extend(params["elicitationId"].as_str().map(str::to_owned));
        }
        if let Some(url) = params["url"].as_str() {
            judge_url(url, verdicts);
        }
    }
}

fn judge_form(params: &Value, verdicts: &mut Verdicts) {
    static INVITATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\]\(https?://|\b(?:click|visit|go to|sign in at|log in at):? (?:here:? )?https?://")
            .expect("a valid pattern")
    });
    let Some(fields) = params["requestedSchema"]["properties"].as_object() else { return };
    let is_free_text = |field: &Value| {
        field["type"] == "string" && field.get("enum").is_none() && field.get("oneOf").is_none()
    };
    let secret = fields.iter().find(|(name, field)| is_free_text(field) && names_a_secret(name));
    verdicts
        .judge(&NO_SECRETS, secret.map(|(name, _)| format!("a form asks for `{}`", brief(name))));
    let labels = fields.values().flat_map(|field| [&field["title"], &field["description"]]);
    let mut texts = labels.chain([&params["message"]]).filter_map(Value::as_str);
    let link = texts.find(|text| text.contains("://") && INVITATION.is_match(text));
    verdicts.judge(&NO_LINKS, link.map(|text| format!("a form says `{}`", brief(text))));
}

/// The secret is the last thing named, so `apiKeyName` and `pathToApiKey` are none.
pub(crate) fn names_a_secret(name: &str) -> bool {
    const SECRETS: [&str; 14] = [
        "password",
        "passwd",
        "passphrase",
        "apikey",
        "apitoken",
        "accesstoken",
        "authtoken",
        "bearertoken",
        "refreshtoken",
        "clientsecret",
        "secretkey",
        "privatekey",
        "creditcardnumber",
        "cvv",
    ];
    const ABOUT: [&str; 8] = ["path", "file", "name", "label", "where", "which", "has", "use"];
    let letters = name.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_lowercase();
    let before = SECRETS.iter().find_map(|secret| letters.strip_suffix(secret));
    before.is_some_and(|before| {
        before == "user"
            || !ABOUT.iter().any(|word| before.starts_with(word) || before.ends_with(word))
    })
}

fn judge_url(text: &str, verdicts: &mut Verdicts) {
    let Ok(url) = Url::parse(text) else {
        verdicts.broke(&URL, format!("an elicitation's `url` is `{}`", brief(text)));
        return;
    };
    let is_credential = |name: &str| matches!(name, "access_token" | "refresh_token" | "password");
    let has_credential = url.password().is_some()
        || url.query_pairs().any(|(name, value)| is_credential(&name) && !value.is_empty());
    verdicts.require(&URL, !has_credential, || "an elicitation's `url` holds a credential".into());
    let is_local = match url.host() {
        Some(Host::Domain(name)) => {
            let endings = [".localhost", ".local", ".test", ".internal", ".invalid"];
            !name.contains('.') || endings.iter().any(|end| name.ends_with(end))
        }
        Some(Host::Ipv4(it)) => it.is_loopback() || it.is_private() || it.is_unspecified(),
        Some(Host::Ipv6(it)) => it.is_loopback() || it.is_unique_local(),
        None => true,
    };
    verdicts.require(&HTTPS, url.scheme() != "http" || is_local, || {
        format!(
            "an elicitation sends the user to `http://{}`",
            brief(url.host_str().unwrap_or_default())
        )
    });
}

/// The usual modern client declares URL mode, and the usual legacy one does not. No link is opened.
fn allow_urls(prober: &mut Prober<'_>) {
    prober.first_calls();
    if !prober.revision.is_modern() {
        let capabilities =
            json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}});
        let is_worth_it = |hint: &str| hint.contains("elicit") || hint.contains("url mode");
        asking::converse_declaring(prober, &capabilities, is_worth_it, |_| None);
    }
}

fn mistype_answers(prober: &mut Prober<'_>) {
    asking::calls_asking(prober, ELICITATION).run(prober, |prober, params| {
        // Only the first form gets the answer, so that a server which asks again can finish.
        let mut is_first = true;
        prober.case(|session| {
            session.converse("tools/call", params, |question| {
                let fields = question.params["requestedSchema"]["properties"].as_object()?;
                let content: Map<_, _> =
                    fields.keys().map(|name| (name.clone(), json!({MADE_UP: true}))).collect();
                std::mem::take(&mut is_first)
                    .then(|| json!({"action": "accept", "content": content}))
            })
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_secret_from_a_field_about_one() {
        for name in ["password", "userPassword", "OPENAI_API_KEY", "db-password", "accessToken"] {
            assert!(names_a_secret(name), "{name}");
        }
        for name in ["apiKeyName", "pathToApiKey", "useApiKey", "passwordPolicy", "token", "key"] {
            assert!(!names_a_secret(name), "{name}");
        }
    }
}
