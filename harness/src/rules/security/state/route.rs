//! Finds the requests that take several rounds, and walks them.

use serde_json::{Value, json};

use super::outcome::{Baseline, ResultWords, RetryOutcome};
use super::{RULES, answers, arguments};
use crate::judge::Message;
use crate::probe::{Backlog, Prober};
use crate::rules::features::templates::{expand, is_safe};
use crate::rules::features::{prompts, resources};
use crate::rules::questions::asking::asking_calls;
use crate::rules::{Level, Skip};
use crate::session::{Session, SessionError, SessionResult, retry};
use crate::spec::protocol::MADE_UP;
use crate::text::brief;

/// Each route costs some hundred requests later on.
const MOST_ROUTES: usize = 32;
const ROUND_LIMIT: usize = 10;
const MOST_PICKS: usize = 4;

/// A request, and how its forms are answered.
#[derive(Clone, Debug)]
pub(super) struct Request {
    pub method: &'static str,
    pub params: Value,
    /// Which of the choices of a field is picked.
    pub pick: usize,
    /// The fields that `assay.toml` answers.
    fixed: Vec<String>,
}

/// A request that honest answers have been seen to carry through.
#[derive(Debug)]
pub(super) struct Route {
    pub request: Request,
    /// The `input_required` results of one honest walk.
    pub questions: Vec<Value>,
    pub norm: Baseline,
}

/// One round of a route.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stage<'a> {
    pub route: &'a Route,
    pub step: usize,
}

/// A walk that has come to a question.
#[derive(Clone)]
pub(super) struct Halfway<'a> {
    request: &'a Request,
    /// The params with their `_meta`, which each retry repeats.
    first: Value,
    /// Every `input_required` result so far.
    asked: Vec<Value>,
}

pub(super) fn discover(prober: &mut Prober<'_>) -> Vec<Route> {
    let (catalog, seed) = (prober.catalog, prober.plan.seed);
    let mut routes = Vec::new();
    let mut add = |prober: &mut Prober<'_>, method, params| match routes.len() {
        MOST_ROUTES => prober.note(format!(
            "state was tested on the first {MOST_ROUTES} requests that ask for input"
        )),
        _ => routes.extend(find(prober, method, params)),
    };
    asking_calls(prober).run(prober, |prober, params| add(prober, "tools/call", params));

    let gets = catalog.prompts.iter().map(|prompt| prompts::params(prompt, seed));
    Backlog::of_params(prober, "prompts to search for state", gets)
        .run(prober, |prober, params| add(prober, "prompts/get", params));

    let listed = catalog.resources.iter().filter_map(|resource| resource["uri"].as_str());
    let templates = catalog.templates.iter().filter_map(|entry| entry["uriTemplate"].as_str());
    let filled = templates.filter(|it| is_safe(it)).filter_map(|it| expand(it, "1"));
    let local = listed.map(str::to_owned).chain(filled).filter(|uri| resources::is_local(uri));
    Backlog::of_params(
        prober,
        "resources to search for state",
        local.map(|uri| json!({"uri": uri})),
    )
    .run(prober, |prober, params| add(prober, "resources/read", params));
    routes
}

/// The route of a request, if it asks for input and honest answers carry it through.
fn find(prober: &mut Prober<'_>, method: &'static str, params: Value) -> Option<Route> {
    let tool = params["name"].as_str().filter(|_| method == "tools/call");
    let configured = tool.and_then(|tool| prober.plan.config.tools.get(tool));
    let fixed = configured.iter().flat_map(|tool| tool.answers.keys().cloned()).collect();
    let request = Request { method, params, pick: 0, fixed };
    prober.trial(|session| request.begin(session, 0).map(drop))?;
    let widened =
        arguments::widened(prober, &request).and_then(|widened| explore(prober, &widened));
    let route = widened.or_else(|| explore(prober, &request));
    if route.is_none() {
        let why = format!(
            "no answer took `{}` to a result; give it `examples` and `answers` in assay.toml",
            brief(request.name())
        );
        for rule in RULES.iter().filter(|rule| rule.level != Level::Declared) {
            prober.skip(rule, Skip::Untested(why.clone()));
        }
        prober.note(format!("state was not tested where {why}"));
    }
    route
}

/// Tries the choices in turn, for one that ends in a result which does not sound like a refusal.
fn explore(prober: &mut Prober<'_>, request: &Request) -> Option<Route> {
    let mut best = None;
    for pick in 0..MOST_PICKS {
        let request = request.picking(pick);
        let route = prober.trial(|session| request.survey(session));
        if route.as_ref().is_some_and(|route| !route.norm.sounds_refused(request.name())) {
            return route;
        }
        best = best.or(route);
    }
    best
}

/// Later steps come first, since a fault there shows in the very next reply.
pub(super) fn stages(routes: &[Route]) -> impl Iterator<Item = Stage<'_>> {
    routes.iter().flat_map(|route| {
        // A server that is only being polled may take any number of rounds.
        let is_steady =
            |step: &usize| *step == 0 || route.questions[*step].get("inputRequests").is_some();
        (0..route.questions.len()).rev().filter(is_steady).map(move |step| Stage { route, step })
    })
}

impl Request {
    pub(super) fn name(&self) -> &str {
        self.params["name"].as_str().or(self.params["uri"].as_str()).unwrap_or_default()
    }

    pub(super) fn tool(&self) -> Option<&str> {
        (self.method == "tools/call").then(|| self.name())
    }

    pub(super) fn picking(&self, pick: usize) -> Self {
        Self { pick, ..self.clone() }
    }

    pub(super) fn with_arguments(&self, arguments: Value) -> Self {
        let mut request = self.clone();
        request.params["arguments"] = arguments;
        request
    }

    pub(super) fn in_call_of(&self, walk: &Halfway<'_>) -> Self {
        let mut request = self.clone();
        request.params["_meta"] = walk.first["_meta"].clone();
        request
    }

    /// Walks honestly as far as the question of this step.
    pub(super) fn begin(&self, session: &mut Session, step: usize) -> SessionResult<Halfway<'_>> {
        let first = session.with_meta(self.method, self.params.clone());
        let mut walk = Halfway { request: self, first: first.clone(), asked: Vec::new() };
        let mut reply = session.request(self.method, first)?;
        loop {
            walk.asked.push(reply.input_required().ok_or(SessionError::Refused)?.clone());
            if walk.asked.len() > step {
                return Ok(walk);
            }
            reply = walk.send(session, walk.honest(session))?;
        }
    }

    /// Walks honestly to the end.
    pub(super) fn walk(&self, session: &mut Session) -> SessionResult<ResultWords> {
        self.walk_noting(session).map(|(_, gist)| gist)
    }

    /// Walks honestly twice, which shows what differs from one ending to the next.
    pub(super) fn survey(&self, session: &mut Session) -> SessionResult<Route> {
        let (questions, gist) = self.walk_noting(session)?;
        let mut norm = Baseline::new(gist);
        norm.learn(&self.walk(session)?);
        Ok(Route { request: self.clone(), questions, norm })
    }

    fn walk_noting(&self, session: &mut Session) -> SessionResult<(Vec<Value>, ResultWords)> {
        let mut walk = self.begin(session, 0)?;
        let reply = walk.send(session, walk.honest(session))?;
        match walk.finish(session, reply)? {
            RetryOutcome::Ended(gist) => Ok((walk.asked, gist)),
            _ => Err(SessionError::Refused),
        }
    }
}

impl<'a> Stage<'a> {
    pub(super) fn request(&self) -> &'a Request {
        &self.route.request
    }

    /// The `inputRequests` of one honest walk.
    pub(super) fn requests(&self) -> &'a Value {
        &self.route.questions[self.step]["inputRequests"]
    }

    /// The state of one honest walk.
    pub(super) fn state(&self) -> Option<&'a str> {
        self.route.questions[self.step]["requestState"].as_str()
    }

    /// The last step, if it is a later one whose answers have keys of their own.
    pub(super) fn later(&self) -> Option<Self> {
        let last = Self { step: self.route.questions.len() - 1, ..*self };
        let (own, other) = (self.requests().as_object()?, last.requests().as_object()?);
        other.keys().all(|key| !own.contains_key(key)).then_some(last)
    }

    pub(super) fn begin(&self, session: &mut Session) -> SessionResult<Halfway<'a>> {
        self.request().begin(session, self.step)
    }

    /// Shows how a state that is plainly wrong is turned down.
    pub(super) fn send_made_up(&self, session: &mut Session) -> SessionResult<RetryOutcome> {
        let walk = self.begin(session)?;
        walk.glance(session, walk.with_state(session, MADE_UP.into()))
    }
}

impl Halfway<'_> {
    pub(super) fn state(&self) -> SessionResult<&str> {
        self.question()["requestState"].as_str().ok_or(SessionError::Refused)
    }

    pub(super) fn requests(&self) -> &Value {
        &self.question()["inputRequests"]
    }

    /// The params of the retry that a willing user brings about.
    pub(super) fn honest(&self, session: &Session) -> Value {
        let mut responses = session.input_responses(&self.first, self.question(), &mut |_| None);
        let is_fixed = |name: &str| self.request.fixed.iter().any(|fixed| fixed == name);
        answers::say_yes(self.requests(), &mut responses, self.request.pick, is_fixed);
        retry(&self.first, self.question(), responses)
    }

    pub(super) fn with_state(&self, session: &Session, state: Value) -> Value {
        let mut params = self.honest(session);
        params["requestState"] = state;
        params
    }

    /// Sends a twisted retry, and answers no further question.
    pub(super) fn glance(
        &self,
        session: &mut Session,
        params: Value,
    ) -> SessionResult<RetryOutcome> {
        let reply = self.send(session, params)?;
        Ok(self.reception(&reply))
    }

    /// Sends a retry, and unless that is refused goes on honestly to the end.
    pub(super) fn follow(
        &self,
        session: &mut Session,
        params: Value,
    ) -> SessionResult<RetryOutcome> {
        let reply = self.send(session, params.clone())?;
        let mut walk = self.clone();
        walk.first["_meta"] = params["_meta"].clone();
        match self.reception(&reply) {
            RetryOutcome::WentOn => walk.finish(session, reply),
            reception => Ok(reception),
        }
    }

    fn finish(&mut self, session: &mut Session, mut reply: Message) -> SessionResult<RetryOutcome> {
        while let Some(question) = reply.input_required() {
            if self.asked.len() >= ROUND_LIMIT {
                return Ok(RetryOutcome::Refused);
            }
            self.asked.push(question.clone());
            reply = self.send(session, self.honest(session))?;
        }
        Ok(self.reception(&reply))
    }

    fn reception(&self, reply: &Message) -> RetryOutcome {
        let topic = |question: &Value| answers::topic(&question["inputRequests"]);
        match (reply.input_required(), reply.result().filter(|_| !reply.is_refusal())) {
            (Some(next), _)
                if !self.asked.iter().any(|it| answers::repeats(&topic(next), &topic(it))) =>
            {
                RetryOutcome::WentOn
            }
            (None, Some(result)) => RetryOutcome::Ended(ResultWords::of(result)),
            _ => RetryOutcome::Refused,
        }
    }

    fn send(&self, session: &mut Session, params: Value) -> SessionResult<Message> {
        session.request(self.request.method, params)
    }

    fn question(&self) -> &Value {
        self.asked.last().unwrap_or(&Value::Null)
    }
}
