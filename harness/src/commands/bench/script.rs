//! A transcript as an operation: its requests in order, each after the reply to the one before.

use std::collections::HashMap;

use mcp_assay_wire::{Frame, Id};
use serde_json::Value;

use super::operation::{Next, Progress, RequestText, permitted, request_text};
use super::reply::Failure;
use crate::judge::Message;
use crate::probe::Plan;
use crate::session::{Control, Session};
use crate::text::brief;
use crate::text::secrets::Secrets;
use crate::transcript::{Bindings, Pattern, Step, Template, Transcript};

pub(super) struct Script {
    requests: Vec<Scripted>,
    /// The first result that the transcript gives to each method of the server's requests.
    pub answers: HashMap<String, Value>,
    secrets: Secrets,
}

struct Scripted {
    template: Template,
    /// As in the transcript. Each sending gets a new one.
    id: Value,
    reply: Option<Pattern>,
}

impl Script {
    pub(super) fn new(
        transcript: &Transcript,
        plan: &Plan,
        session: &Session,
    ) -> Result<Self, String> {
        let secrets = plan.target.secrets();
        let (mut requests, mut answers) = (Vec::<Scripted>::new(), HashMap::new());
        // Stand-ins for what will be captured, so that each line can be read now.
        let mut captures = HashMap::new();
        let mut asked = None;
        for step in &transcript.steps {
            let unfit = || format!("`{}` cannot be repeated under load", brief(step));
            match step {
                Step::Send(template) => {
                    let workspace = session.workspace();
                    let bindings = Bindings { workspace, secrets: &secrets, captures: &captures };
                    let line = template.expand(&bindings)?;
                    workspace.provide(&line);
                    let sent: Value = serde_json::from_slice(&line).map_err(|_| unfit())?;
                    match (sent["method"].as_str(), sent.get("id")) {
                        // The session has been opened, and only requests can be timed.
                        (Some("initialize"), _) | (Some(_), None) => {}
                        (Some(method), Some(id)) => {
                            if method == "tools/call" {
                                let name = sent["params"]["name"].as_str().unwrap_or_default();
                                permitted(plan, session, name)
                                    .map_err(|error| error.to_string())?;
                            }
                            let (template, id) = (template.clone(), id.clone());
                            requests.push(Scripted { template, id, reply: None });
                        }
                        (None, Some(_)) => {
                            if let Some((method, result)) = asked.take().zip(sent.get("result")) {
                                answers.entry(method).or_insert(result.clone());
                            }
                        }
                        (None, None) => return Err(unfit()),
                    }
                }
                Step::Expect(pattern) | Step::Await(pattern) => {
                    captures.extend(pattern.captures().into_iter().map(|name| (name, 0.into())));
                    asked = pattern.method().map(str::to_owned).or(asked);
                    let is_answered = |request: &&mut Scripted| {
                        pattern.reply_to() == Some(Id::from_json(&request.id.to_string()))
                    };
                    if let Some(request) = requests.iter_mut().rfind(is_answered) {
                        request.reply = Some(pattern.clone());
                    }
                }
                Step::Reply(_)
                | Step::Control(Control::Sync | Control::Pause(_) | Control::Close) => {}
                _ => return Err(unfit()),
            }
        }
        if requests.is_empty() {
            return Err("it holds no request after its opening".to_owned());
        }
        Ok(Self { requests, answers, secrets })
    }

    pub(super) fn request(
        &self,
        progress: &Progress,
        session: &Session,
    ) -> Result<RequestText, Failure> {
        let unsendable = |why: &str| Failure::shown_by("a step that could not be sent", why);
        let line = self.requests[progress.step].template.expand(&self.bindings(progress, session));
        let line = line.map_err(|why| unsendable(&why))?;
        let Frame::Object(sent) = Frame::parse(&line) else {
            return Err(unsendable("with its captured values, it is not JSON"));
        };
        Ok(request_text(sent.get("method").unwrap_or("null"), sent.get("params").unwrap_or("{}")))
    }

    pub(super) fn next(&self, progress: &mut Progress, reply: &[u8], session: &Session) -> Next {
        let request = &self.requests[progress.step];
        if let Some(pattern) = &request.reply
            && let Frame::Object(envelope) = Frame::parse(reply)
        {
            let mut message = Message::read(&envelope);
            message.value["id"] = request.id.clone();
            let captured = pattern.matches(&message, &self.bindings(progress, session));
            let differs = |why| Failure::shown_by("a reply that differs from the transcript", why);
            progress.captures.extend(captured.map_err(differs)?);
        }
        progress.step += 1;
        (progress.step < self.requests.len()).then(|| self.request(progress, session)).transpose()
    }

    fn bindings<'a>(&'a self, progress: &'a Progress, session: &'a Session) -> Bindings<'a> {
        let workspace = session.workspace();
        Bindings { workspace, secrets: &self.secrets, captures: &progress.captures }
    }
}
