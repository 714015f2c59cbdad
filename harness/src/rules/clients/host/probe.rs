//! Uses the server as each chosen host would.

use super::rules::{
    CODEX_ONLY, ENVIRONMENT, FORM_REFUSED, RESULT_CUT, RESULT_REFUSED, RULES, SLOW_START, rule_for,
};
use crate::hosts::Host;
use crate::hosts::codex::HOST as CODEX;
use crate::hosts::codex::approval::Policy;
use crate::probe::Plan;
use crate::probe::codex::Client;
use crate::probe::{CallOutcome, FirstCall, shrink, walk};
use crate::rules::prelude::*;
use crate::session::Profile;

/// Each try at naming the variables that a server needs starts a process.
const NAMING_TRIES: usize = 32;

pub(super) fn run(prober: &mut Prober<'_>) {
    let host_of = |it: &Profile| if let Profile::Host(host) = it { Some(*host) } else { None };
    let hosts: Vec<&'static Host> = prober.plan.profiles.iter().filter_map(host_of).collect();
    for rule in RULES {
        let is_known_of = |host: &&Host| {
            host.harms.iter().any(|harm| rule_for(*harm).id == rule.id)
                || host.is_codex() && CODEX_ONLY.iter().any(|only| only.id == rule.id)
        };
        if !hosts.iter().any(is_known_of) {
            prober.not_applicable(rule, "no such limit is known of this host");
        }
    }
    for host in hosts {
        if host.is_codex() {
            as_codex(prober);
        } else if prober.catalog.declares(TOOLS.capability) {
            prober.alone(|session| list_under(session, host));
        }
    }
}

fn as_codex(prober: &mut Prober<'_>) {
    let target = &prober.plan.target;
    let lacks_variables = !CODEX.withholds(target.transport(), &target.env).is_empty();
    if !lacks_variables {
        prober.not_applicable(&ENVIRONMENT, "no variable is withheld");
    } else if !works_in_codex_environment(prober, |session| list_under(session, &CODEX)) {
        // Whatever else Codex met would have the same cause.
        return;
    }
    if target.codex.grace().is_none() {
        prober.not_applicable(&SLOW_START, "Codex is set to wait for the server");
    }
    if !prober.catalog.declares(TOOLS.capability) {
        return;
    }
    prober.alone(|session| Client::connect(session)?.list());
    if [&FORM_REFUSED, &RESULT_REFUSED, &RESULT_CUT, &ENVIRONMENT].iter().all(|r| !prober.wants(r))
    {
        return;
    }

    let calls = prober.first_calls().iter().filter(|call| call.ending != CallOutcome::Unfinished);
    let mut now_refused: Vec<&FirstCall> = Vec::new();
    prober.alone(|session| {
        let mut client = Client::connect(session)?;
        for call in calls {
            let ending = client.call(&call.tool, &call.arguments, Policy::OnRequest)?.ending;
            if call.ending == CallOutcome::Worked && ending.is_ok_and(|reply| reply.is_refusal()) {
                now_refused.push(call);
            }
        }
        Ok(())
    });
    // The same call on both sides of the restart shows whether the environment is the cause. Only
    // a read can be expected to work twice.
    let is_read =
        |call: &&&FirstCall| prober.catalog.tools.get(&call.tool).is_some_and(|t| t.is_read_only());
    if let Some(call) = now_refused.iter().find(is_read).filter(|_| lacks_variables) {
        let params = call.params();
        works_in_codex_environment(prober, |session| {
            session.open()?;
            session.complete("tools/call", params.clone())?;
            session.restart_as(Profile::Host(&CODEX))?;
            session.open()?;
            session.complete("tools/call", params.clone()).map(drop)
        });
    }
}

fn list_under(session: &mut Session, host: &'static Host) -> SessionResult {
    session.restart_as(Profile::Host(host))?;
    session.open()?;
    if session.conn().catalog.declares(TOOLS.capability) { walk(session, &TOOLS) } else { Ok(()) }
}

/// Runs a case in Codex's environment. If it breaks there, finds the variables that mend it.
fn works_in_codex_environment(
    prober: &mut Prober<'_>,
    case: impl Fn(&mut Session) -> SessionResult,
) -> bool {
    prober.alone(&case);
    if !prober.has_found(&ENVIRONMENT) {
        return true;
    }
    let works_with = |variables: &[(String, String)]| {
        let mut plan = Plan::clone(prober.plan);
        plan.target.env.extend_from_slice(variables);
        Session::start(plan.session_options(), prober.revision, Arc::new(prober.catalog.clone()))
            .is_ok_and(|mut session| {
                let is_broken = |it: &judge::Violation| it.rule.id == ENVIRONMENT.id;
                case(&mut session).is_ok()
                    && !session.take_verdicts().violations.iter().any(is_broken)
            })
    };
    let withheld =
        CODEX.withholds(prober.plan.target.transport(), &prober.plan.target.env).into_iter();
    let withheld =
        withheld.filter_map(|name| Some((name.to_str()?.to_owned(), std::env::var(&name).ok()?)));
    let needed = shrink::list(withheld.collect(), NAMING_TRIES, works_with);
    if (1..=4).contains(&needed.len()) {
        let names: Vec<_> = needed.into_iter().map(|(name, _)| name).collect();
        prober.note(format!(
            "the server needs {}, which Codex does not pass on",
            names.join(" and ")
        ));
    }
    false
}
