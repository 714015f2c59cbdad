//! Names: how that of a call is matched, and what those of mirrored arguments give away.

use crate::probe::CallOutcome;
use crate::rules::prelude::*;
use crate::rules::questions::elicitation_safety::names_a_secret;

pub(super) static GROUP: Group = Group {
    rules: &[&CASE_SENSITIVE, &SECRET_HEADER],
    probes: &[
        Probe::new("mirrored arguments", &[&SECRET_HEADER], |_| {}),
        Probe::new("names in capitals", &[&CASE_SENSITIVE], call_in_capitals),
    ],
    observer: Some(observer::<Names>),
};

static CASE_SENSITIVE: Rule = Rule {
    id: "tools/case-sensitive",
    section: &[(V2025_11_25, "server/tools#tool-names")],
    summary: "Tool names are case-sensitive: a call to `SEARCH` does not run `search`.",
    fix: "Compare names exactly; a client's permissions are tied to the listed spelling.",
    since: V2025_11_25,
    needs: Needs::Call,
    ..Rule::SHOULD
};

static SECRET_HEADER: Rule = Rule {
    id: "tools/secret-header",
    level: Level::Should,
    section: &[(Revision::MODERN, "server/tools#x-mcp-header")],
    summary: "No argument whose name suggests a password, a key or a token has `x-mcp-header`.",
    fix: "Drop the annotation; proxies see and log headers.",
    needs: Needs::Behaviour("mirrored an argument in a header"),
    ..Rule::MODERN
};

#[derive(Default)]
struct Names;

impl Observer for Names {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let name = input.name().filter(|_| input.requests("tools/call"))?;
        let claim = Claim::reply(&CASE_SENSITIVE, Priority::Wrong);
        differs_only_in_case(name, &conn.catalog).then_some(claim)
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        for tool in sent.listed(&TOOLS, reply) {
            let arguments = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
            for (name, _) in arguments.filter(|(_, schema)| schema.get("x-mcp-header").is_some()) {
                let subject = judge::subject(&TOOLS, tool["name"].as_str().unwrap_or_default());
                verdicts.about(subject, |verdicts| match names_a_secret(name) {
                    true => {
                        let (argument, tool) = (brief(name), brief(&tool["name"]));
                        let message = format!("`{argument}` of {tool} goes in a header");
                        verdicts.broke(&SECRET_HEADER, message).place(name);
                    }
                    false => verdicts.held(&SECRET_HEADER),
                });
            }
        }
        if sent.tests(&CASE_SENSITIVE) && !reply.is_refusal() {
            verdicts.broke(&CASE_SENSITIVE, format!("{} got a result", sent.input.outline()));
        }
    }
}

fn differs_only_in_case(name: &str, catalog: &Catalog) -> bool {
    catalog.tools.get(name).is_none()
        && catalog.tools.iter().any(|tool| tool.name.eq_ignore_ascii_case(name))
}

fn call_in_capitals(prober: &mut Prober<'_>) {
    let calls = prober.first_calls();
    // With a namesake in other case, there is no telling which tool a lenient server would run.
    let is_alone = |name: &str| {
        prober.catalog.tools.iter().filter(|tool| tool.name.eq_ignore_ascii_case(name)).count() == 1
            && differs_only_in_case(&name.to_ascii_uppercase(), prober.catalog)
    };
    let mut calls =
        calls.iter().filter(|call| call.is_quick() && call.ending == CallOutcome::Worked);
    if let Some(call) = calls.find(|call| is_alone(&call.tool)) {
        let params = json!({"name": call.tool.to_ascii_uppercase(), "arguments": call.arguments});
        let unknown = json!({"name": MADE_UP, "arguments": {}});
        let serves_any = !prober.plan.skip.matches(super::arguments::UNKNOWN_TOOL.id)
            && prober
                .case(|it| it.request("tools/call", unknown))
                .is_some_and(|it| !it.is_refusal());
        if serves_any {
            // A result would not show that the tool ran.
            return prober.untested(&CASE_SENSITIVE, "the server gives a result for any name");
        }
        cases::request(prober, "tools/call", params);
    }
}
