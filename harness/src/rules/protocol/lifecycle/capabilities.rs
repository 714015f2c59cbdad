//! What a server declares, against what it does.

use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group::probed::<Capabilities>(&[
    Probe::new("declared lists", &[&DECLARED_WORKS], |prober| ask_for_lists(prober, true)),
    Probe::new("undeclared lists", &[&UNDECLARED], |prober| ask_for_lists(prober, false)),
]);

const CAPABILITIES: Section = &[
    (Revision::OLDEST, "basic/lifecycle#capability-negotiation"),
    (Revision::MODERN, "server/tools#capabilities"),
];

static DECLARED_WORKS: Rule = Rule {
    id: "lifecycle/declared-capability",
    must_since: Revision::MODERN,
    section: CAPABILITIES,
    summary: "If the server declares tools, resources or prompts, their list method works. An error from the template list is only a warning.",
    fix: "Handle the list method, with an empty list if need be, or drop the capability.",
    needs: Needs::Behaviour("declared tools, resources or prompts"),
    ..Rule::ANY
};

static UNDECLARED: Rule = Rule {
    id: "lifecycle/undeclared-capability",
    section: &[(Revision::OLDEST, "server/tools#capabilities")],
    summary: "A server that has tools, resources or prompts declares that capability.",
    fix: "Add it to `capabilities`; clients do not ask for what is not declared.",
    needs: Needs::Behaviour("left a capability undeclared"),
    ..Rule::ANY
};

#[derive(Default)]
struct Capabilities;

impl Observer for Capabilities {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let list = List::of(&input.method).filter(|_| input.form == Form::Request)?;
        // Capabilities that could not be read are a fault of the opening.
        let is_known = conn.catalog.capabilities.is_object();
        Some(match conn.catalog.declares(list.capability) {
            true if input.params.get("cursor").is_none() => {
                Claim::observation(&DECLARED_WORKS, Priority::Plain)
            }
            false if is_known => Claim::reply(&UNDECLARED, Priority::Wrong),
            _ => return None,
        })
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        let Some(list) = List::of(&sent.input.method) else { return };
        let (method, capability) = (list.method, list.capability);
        if sent.tests(&DECLARED_WORKS) {
            // Templates are optional, and have no capability of their own.
            let is_optional = *list == TEMPLATES;
            if reply.result().is_some()
                || is_optional && reply.code() == Some(code::METHOD_NOT_FOUND)
            {
                return verdicts.held(&DECLARED_WORKS);
            }
            let got = reply.outline();
            let fault = format!("the server declares `{capability}`, and `{method}` got {got}");
            verdicts.broke(&DECLARED_WORKS, fault).fails_if(!is_optional);
        } else if sent.tests(&UNDECLARED)
            && reply.result().is_some_and(|result| !list.entries(result).is_empty())
        {
            let message = format!("`{method}` has entries, and `{capability}` is not declared");
            verdicts.broke(&UNDECLARED, message);
        }
    }
}

fn ask_for_lists(prober: &mut Prober<'_>, declared: bool) {
    let is_asked = |list: &&List| prober.catalog.declares(list.capability) == declared;
    for list in protocol::LISTS.into_iter().filter(is_asked) {
        cases::request(prober, list.method, json!({}));
    }
}
