//! Tells a replay that shows a fault to be gone from one that never got as far as the fault.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::judge::{Phase, Tool};
use crate::probe::{CallOutcome, Permission, Plan, Survey, exploration};
use crate::session::{Control, Session};
use crate::spec::protocol::{List, MADE_UP};
use crate::text::{RunError, brief};
use crate::transcript::{Answer, Request, Step, Transcript};

/// Rules about valid calls that any refusal satisfies, also that of a handler that always throws.
const MET_BY_REFUSING: [&str; 3] = ["tools/call", "tools/result-shape", "jsonrpc/answered"];

/// A transcript that was played to its end and broke no rule.
pub(super) struct Replayed<'a> {
    pub plan: &'a Arc<Plan>,
    pub survey: &'a Survey,
    pub transcript: &'a Transcript,
    pub requests: &'a [Request],
    /// Whether a rule that it guards was exercised and held, or it guards none.
    pub held: bool,
}

impl Replayed<'_> {
    /// The step that keeps it from proving anything, and why. It may stop `session`.
    pub(super) fn gap(&self, session: &mut Session) -> Result<Option<(usize, String)>, RunError> {
        if let Some(call) = self.dropped_call(session) {
            return Ok(Some((call.step, format!("{} got no reply", call.input.outline()))));
        }
        for attempts in self.never_served() {
            let has_thrown = attempts.iter().any(|request| request.answer == Answer::Thrown);
            let Some(last) = attempts.last() else { continue };
            let is_unguarded = self.transcript.guards.is_empty();
            let lack = match last.tool().map(|name| self.survey.catalog.tools.get(name)) {
                Some(Some(tool)) if self.needs_control(tool, has_thrown) => {
                    session.stop();
                    self.control(tool)?.map(|lack| format!("{lack}. {}", if_meant(last)))
                }
                Some(Some(_)) => None,
                Some(None) if is_unguarded => Some("the server lists no such tool".to_owned()),
                _ if !self.held => Some("the rule was not exercised".to_owned()),
                _ if has_thrown && (is_unguarded || self.rests_on(last)) => {
                    Some("no step expects that".to_owned())
                }
                _ => None,
            };
            if let Some(lack) = lack {
                let got = format!("{} got {}", last.input.outline(), last.said);
                return Ok(Some((last.step, format!("{got}, and {lack}"))));
            }
        }
        Ok(None)
    }

    /// A call whose reply did not come, although the transcript did nothing to keep it back.
    fn dropped_call(&self, session: &Session) -> Option<&Request> {
        let may_hold_back = |step: &Step| match step {
            Step::Expect(pattern) | Step::Await(pattern) => pattern.reply_to().is_none(),
            Step::Send(_)
            | Step::Reply(_)
            | Step::Control(
                Control::Sync | Control::Pause(_) | Control::Plant | Control::Measure,
            ) => false,
            _ => true,
        };
        if session.conn().phase != Phase::Ready || self.transcript.steps.iter().any(may_hold_back) {
            return None;
        }
        let mut calls = self.requests.iter().filter(|request| request.tool().is_some());
        calls.find(|call| call.answer == Answer::None && !call.input.is_huge())
    }

    /// The answered requests for each tool, prompt, resource or list that gave nothing good.
    fn never_served(&self) -> impl Iterator<Item = Vec<&Request>> {
        let mut by_subject: BTreeMap<_, Vec<&Request>> = BTreeMap::new();
        // What comes before the handshake is there to be refused.
        let has_handshake = !self.transcript.revision.is_modern();
        let is_early = |request: &&Request| has_handshake && !request.input.requests("initialize");
        for request in self.requests.iter().skip_while(is_early) {
            let input = &request.input;
            let name = match input.method.as_str() {
                "tools/call" | "prompts/get" => input.name(),
                "resources/read" => input.params["uri"].as_str(),
                method => List::of(method).map(|_| ""),
            };
            if let Some(name) = name.filter(|name| !name.contains(MADE_UP))
                && !matches!(request.answer, Answer::None | Answer::Cancelled)
            {
                by_subject.entry((&input.method, name)).or_default().push(request);
            }
        }
        let groups = by_subject.into_values();
        groups.filter(|group| group.iter().all(|request| request.answer != Answer::Served))
    }

    /// Whether `request` asks for the list of the very things that the transcript is about.
    fn rests_on(&self, request: &Request) -> bool {
        let input = &request.input;
        let list = List::of(&input.method).filter(|_| input.params.get("cursor").is_none());
        list.is_some_and(|list| self.guards_area(list.capability))
    }

    fn guards_area(&self, area: &str) -> bool {
        self.transcript.guards.iter().any(|id| id.split('/').next() == Some(area))
    }

    /// Whether the tool's refusals might come from a tool that is broken through and through.
    fn needs_control(&self, tool: &Tool, has_thrown: bool) -> bool {
        if self.transcript.failing.contains(&tool.name) {
            // Its failure is no news, unless the fault was in that failure.
            return !self.held && self.guards_area("tools");
        }
        let is_easily_met = |id: &String| MET_BY_REFUSING.contains(&id.as_str());
        has_thrown || !self.held || self.transcript.guards.iter().any(is_easily_met)
    }

    /// A refusal counts beside an acceptance, so the tool gets the plain calls that `check` would
    /// make. Says what is lacking, unless one works.
    fn control(&self, tool: &Tool) -> Result<Option<&'static str>, RunError> {
        if self.plan.permission(tool) == Permission::Never {
            return Ok(Some("only --allow-tool permits a plain call, to see if it works at all"));
        }
        let best = exploration::best_call(self.plan, self.survey, tool)?;
        let has_worked = best.is_some_and(|call| call.ending == CallOutcome::Worked);
        Ok((!has_worked).then_some(
            "a plain call fails too; mend the tool, or give it an example that works in assay.toml",
        ))
    }
}

/// How a transcript says that the refusal of this call is the fix.
fn if_meant(call: &Request) -> String {
    let id = call.input.id.as_ref().map(ToString::to_string).unwrap_or_default();
    let outcome = match call.code {
        Some(code) => format!(r#""error":{{"code":{code}}}"#),
        None => r#""result":{"isError":true}"#.to_owned(),
    };
    format!(
        "If the refusal is meant, put `< {{\"id\":{id},{outcome}}}` after that line, \
         in place of any `await` of the reply"
    )
}

/// Why the server cannot be asked to call this tool, if it does not list it.
pub(super) fn missing_tool(survey: &Survey, name: &str) -> Option<String> {
    if survey.catalog.tools.get(name).is_some() {
        return None;
    }
    let violations = survey.results.unconfirmed.iter().map(|unconfirmed| &unconfirmed.violation);
    let mut of_listing = violations.filter(|it| it.message.contains("`tools/list`"));
    Some(match of_listing.next().filter(|_| survey.catalog.tools.is_empty()) {
        Some(fault) => format!("the server did not list `{}`: {}", brief(name), fault.message),
        None => format!("the server has no tool `{}`", brief(name)),
    })
}
