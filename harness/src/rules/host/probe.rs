//! Uses the server as each chosen host would.

use std::sync::Arc;

use super::{
    CODEX_ONLY, ENVIRONMENT, FORM_REFUSED, RESULT_CUT, RESULT_REFUSED, RULES, SLOW_START, rule_for,
};
use crate::engine::{Ending, FirstCall, Lab, shrink, walk};
use crate::host::Host;
use crate::host::codex::HOST as CODEX;
use crate::host::codex::approval::Policy;
use crate::host::codex::client::Client;
use crate::plan::Plan;
use crate::protocol::TOOLS;
use crate::rules::Skip;
use crate::session::{Flow, Guise, Session};

/// Each try at naming the variables that a server needs starts a process.
const NAMING_TRIES: usize = 32;

pub(super) fn run(lab: &mut Lab<'_>) {
    let hosts: Vec<&'static Host> = lab
        .plan
        .guises
        .iter()
        .filter_map(|guise| match guise {
            Guise::Host(host) => Some(*host),
            Guise::Tunnel => None,
        })
        .collect();
    for rule in RULES {
        let is_known_of = |host: &&Host| {
            host.harms.iter().any(|harm| rule_for(*harm).id == rule.id)
                || host.is_codex() && CODEX_ONLY.iter().any(|only| only.id == rule.id)
        };
        if !hosts.iter().any(is_known_of) {
            lab.skip(rule, Skip::NotApplicable("no such limit is known of this host".into()));
        }
    }
    for host in hosts {
        if host.is_codex() {
            as_codex(lab);
        } else if lab.offer.declares(TOOLS.capability) {
            lab.alone(|session| list_under(session, host));
        }
    }
}

fn as_codex(lab: &mut Lab<'_>) {
    let target = &lab.plan.target;
    let is_deprived = !CODEX.withholds(target).is_empty();
    if !is_deprived {
        lab.skip(&ENVIRONMENT, Skip::NotApplicable("no variable is withheld".into()));
    } else if !works_deprived(lab, |session| list_under(session, &CODEX)) {
        // Whatever else Codex met would have the same cause.
        return;
    }
    if target.codex.grace().is_none() {
        lab.skip(&SLOW_START, Skip::NotApplicable("Codex is set to wait for the server".into()));
    }
    if !lab.offer.declares(TOOLS.capability) {
        return;
    }
    lab.alone(|session| Client::connect(session, target)?.list());
    if [&FORM_REFUSED, &RESULT_REFUSED, &RESULT_CUT, &ENVIRONMENT].iter().all(|r| !lab.wants(r)) {
        return;
    }

    let calls = lab.first_calls().iter().filter(|call| call.ending != Ending::Unfinished);
    let mut now_refused: Vec<&FirstCall> = Vec::new();
    lab.alone(|session| {
        let mut client = Client::connect(session, target)?;
        for call in calls {
            let ending = client.call(&call.tool, &call.arguments, Policy::OnRequest)?.ending;
            if call.ending == Ending::Worked && ending.is_ok_and(|reply| reply.is_refusal()) {
                now_refused.push(call);
            }
        }
        Ok(())
    });
    // The same call on both sides of the restart shows whether the environment is the cause. Only
    // a read can be expected to work twice.
    let is_read =
        |call: &&&FirstCall| lab.offer.tools.get(&call.tool).is_some_and(|t| t.is_read_only());
    if let Some(call) = now_refused.iter().find(is_read).filter(|_| is_deprived) {
        let params = call.params();
        works_deprived(lab, |session| {
            session.open()?;
            session.complete("tools/call", params.clone())?;
            session.restart_as(Guise::Host(&CODEX))?;
            session.open()?;
            session.complete("tools/call", params.clone()).map(drop)
        });
    }
}

fn list_under(session: &mut Session, host: &'static Host) -> Flow {
    session.restart_as(Guise::Host(host))?;
    session.open()?;
    if session.peer().offer.declares(TOOLS.capability) { walk(session, &TOOLS) } else { Ok(()) }
}

/// Runs a case in Codex's environment. If it breaks there, finds the variables that mend it.
fn works_deprived(lab: &mut Lab<'_>, case: impl Fn(&mut Session) -> Flow) -> bool {
    lab.alone(&case);
    if !lab.has_found(&ENVIRONMENT) {
        return true;
    }
    let works_with = |variables: &[(String, String)]| {
        let mut plan = Plan::clone(lab.plan);
        plan.target.env.extend_from_slice(variables);
        Session::start(&Arc::new(plan), lab.revision, Arc::new(lab.offer.clone())).is_ok_and(
            |mut session| {
                case(&mut session).is_ok()
                    && session
                        .take_verdicts()
                        .violations
                        .iter()
                        .all(|v| v.rule.id != ENVIRONMENT.id)
            },
        )
    };
    let withheld = CODEX.withholds(&lab.plan.target).into_iter();
    let withheld =
        withheld.filter_map(|name| Some((name.to_str()?.to_owned(), std::env::var(&name).ok()?)));
    let needed = shrink(withheld.collect(), NAMING_TRIES, works_with);
    if (1..=4).contains(&needed.len()) {
        let names: Vec<_> = needed.into_iter().map(|(name, _)| name).collect();
        lab.note(format!("the server needs {}, which Codex does not pass on", names.join(" and ")));
    }
    false
}
