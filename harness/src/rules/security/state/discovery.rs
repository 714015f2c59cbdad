//! Finds the requests that take several rounds.

use super::arguments;
use super::flow::{Flow, Request};
use super::rules::RULES;
use crate::rules::features::prompts;
use crate::rules::prelude::*;
use crate::rules::questions::asking::asking_calls;
use crate::spec::{uri, uri_template};

/// Each flow costs some hundred requests later on.
const MOST_FLOWS: usize = 32;
const MOST_PICKS: usize = 4;

pub(super) fn discover(prober: &mut Prober<'_>) -> Vec<Flow> {
    let (catalog, seed) = (prober.catalog, prober.plan.seed);
    let mut flows = Vec::new();
    let mut add = |prober: &mut Prober<'_>, method, params| match flows.len() {
        MOST_FLOWS => prober.note(format!(
            "state was tested on the first {MOST_FLOWS} requests that ask for input"
        )),
        _ => flows.extend(find(prober, method, params)),
    };
    asking_calls(prober).run(prober, |prober, params| add(prober, "tools/call", params));

    let gets = catalog.prompts.iter().map(|prompt| prompts::params(prompt, seed));
    Backlog::of_params(prober, "prompts to search for state", gets)
        .run(prober, |prober, params| add(prober, "prompts/get", params));

    let listed = RESOURCES.keys(catalog.resources.iter());
    let templates = TEMPLATES.keys(catalog.templates.iter());
    let filled = templates
        .filter(|it| uri_template::is_safe(it))
        .filter_map(|it| uri_template::expand(it, |_| "1"));
    let local = listed.map(str::to_owned).chain(filled).filter(|it| uri::is_local(it));
    let reads = local.map(|uri| json!({"uri": uri}));
    Backlog::of_params(prober, "resources to search for state", reads)
        .run(prober, |prober, params| add(prober, "resources/read", params));
    flows
}

/// The flow of a request, if it asks for input and honest answers carry it through.
fn find(prober: &mut Prober<'_>, method: &'static str, params: Value) -> Option<Flow> {
    let tool = params["name"].as_str().filter(|_| method == "tools/call");
    let configured = tool.and_then(|tool| prober.plan.config.tools.get(tool));
    let fixed = configured.iter().flat_map(|tool| tool.answers.keys().cloned()).collect();
    let request = Request { method, params, pick: 0, fixed };
    prober.trial(|session| request.begin(session, 0).map(drop))?;
    let widened =
        arguments::widened(prober, &request).and_then(|widened| explore(prober, &widened));
    let flow = widened.or_else(|| explore(prober, &request));
    if flow.is_none() {
        let why = format!(
            "no generated answer led `{}` to a result; give it `examples` and `answers` in assay.toml",
            brief(request.name())
        );
        for rule in RULES.iter().filter(|rule| rule.level != Level::Declared) {
            prober.skip(rule, Skip::Untested(why.clone()));
        }
        prober.note(format!("state was not tested where {why}"));
    }
    flow
}

/// Tries the choices in turn, for one that ends in a result which does not sound like a refusal.
fn explore(prober: &mut Prober<'_>, request: &Request) -> Option<Flow> {
    let mut best = None;
    for pick in 0..MOST_PICKS {
        let request = request.picking(pick);
        let flow = prober.trial(|session| request.complete_twice(session));
        if flow.as_ref().is_some_and(|flow| !flow.baseline.sounds_refused(request.name())) {
            return flow;
        }
        best = best.or(flow);
    }
    best
}
