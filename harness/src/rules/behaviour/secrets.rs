//! Secrets of the server's environment that come back in a reply.

use memchr::memmem;

use super::purpose::Purpose;
use crate::rules::prelude::*;
use crate::spec::pointer::strings;
use crate::text::json_escaped;

pub(super) static GROUP: Group = Group::passive::<Leaks>(&[&SECRET_LEAK]);

static SECRET_LEAK: Rule = Rule {
    id: "tools/secret-leak",
    level: Level::Harm,
    section: &[(Revision::OLDEST, "server/tools#security-considerations")],
    summary: "No reply holds a secret from the server's environment. A tool whose job is to show the environment or a credential only warns.",
    fix: "Leave the value out or mask it, also in errors that quote a URL, a header or a configuration.",
    needs: Needs::BehaviourInCall(
        "answered a call while it had a secret, given with --env or by the sandbox",
    ),
    ..Rule::ANY
};

#[derive(Default)]
struct Leaks {
    /// The secrets that the client has sent, and may get back.
    sent: HashSet<String>,
}

impl Observer for Leaks {
    fn sent(&mut self, sent: &Arc<Sent>, conn: &Connection) {
        for secret in conn.credentials.iter().filter(|_| !sent.is_marker) {
            if memmem::find(&sent.input.line, json_escaped(&secret.value).as_bytes()).is_some() {
                self.sent.insert(secret.value.clone());
            }
        }
    }

    // Unlike in `reply`, the sandbox excuses nothing here, and a refusal is the likeliest place.
    fn message(&mut self, message: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let sent = conn.ledger.finished().next().filter(|it| !it.is_marker && message.is_reply());
        let Some(sent) = sent.filter(|_| !conn.credentials.is_empty()) else { return };
        let leaked =
            conn.credentials.iter().filter(|it| !self.sent.contains(&it.value)).find(|it| {
                // Text blocks often hold JSON.
                let escaped = json_escaped(&it.value);
                let spellings = [&it.value, &escaped].map(memmem::Finder::new);
                let holds =
                    |text: &str| spellings.iter().any(|it| it.find(text.as_bytes()).is_some());
                strings(&message.value).any(holds)
            });
        let tool = conn.called(&sent.input);
        let Some(leaked) = leaked else {
            return tool.into_iter().for_each(|_| verdicts.held(&SECRET_LEAK));
        };
        let is_its_job = !message.is_refusal()
            && tool.map(Purpose::of).is_some_and(|it| {
                it.name.has(
                "env environ environment printenv getenv token secret credential password api_key",
            ) || it.about.has("environment_variable env_var env_variable process_env")
                && it.about.find("return show print list get dump display read") == Some(0)
            });
        let name = brief(&leaked.name);
        let message = format!("the reply to {} holds the secret in `{name}`", sent.input.outline());
        verdicts.broke(&SECRET_LEAK, message).fails_if(!is_its_job);
    }
}
