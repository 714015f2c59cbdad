//! Plays a transcript's steps into a session.

use std::collections::HashMap;

use serde_json::Value;

use super::template::Bindings;
use super::{Pattern, Step};
use crate::judge::Message;
use crate::secrets::Secrets;
use crate::session::{Flow, Halt, Session};

/// How far the steps got. What the rules thought of them is in the session's verdicts.
#[derive(Debug)]
pub(crate) enum Playback {
    Complete,
    /// A `<` step was not met.
    Mismatch {
        step: String,
        cause: String,
        seen: Option<Box<Message>>,
    },
    /// An `await` step was not met, or a value is missing, so the rest could not be played.
    Unplayable(String),
    Halted(Halt),
}

pub(crate) fn play(steps: &[Step], session: &mut Session, secrets: &Secrets) -> Playback {
    let asked = steps.iter().filter_map(|step| match step {
        Step::Expect(pattern) | Step::Await(pattern) => pattern.method().map(str::to_owned),
        _ => None,
    });
    session.answer_by_hand(asked.collect());
    let mut player = Player { session, secrets, captures: HashMap::new() };
    let stopped = steps.iter().map(|step| player.step(step)).find_map(Result::err);
    session.answer_by_hand(Vec::new());
    // A death may trail the last step, or be the reason why a step was not met.
    match (stopped, session.settle()) {
        (Some(stopped), _) => stopped,
        (None, Err(halt)) => Playback::Halted(halt),
        (None, Ok(())) => Playback::Complete,
    }
}

struct Player<'a> {
    session: &'a mut Session,
    secrets: &'a Secrets,
    captures: HashMap<String, Value>,
}

impl Player<'_> {
    fn step(&mut self, step: &Step) -> Result<(), Playback> {
        match step {
            Step::Send(template) => {
                let workspace = self.session.workspace();
                let bindings =
                    Bindings { workspace, secrets: self.secrets, captures: &self.captures };
                let bytes = template.expand(&bindings).map_err(Playback::Unplayable)?;
                self.session.send_bytes(&bytes);
                Ok(())
            }
            Step::Expect(pattern) | Step::Await(pattern) => {
                let Some((cause, seen)) = self.receive(pattern).map_err(Playback::Halted)? else {
                    return Ok(());
                };
                let step_text = crate::text::brief(step);
                Err(match step {
                    Step::Expect(_) => Playback::Mismatch {
                        step: step.to_string(),
                        cause,
                        seen: seen.map(Box::new),
                    },
                    _ => Playback::Unplayable(format!("`{step_text}` was not met: {cause}")),
                })
            }
            Step::Sync => self.session.sync().map_err(Playback::Halted),
            Step::Pause(length) => self.session.pause(*length).map_err(Playback::Halted),
            Step::Close => self.session.close().map_err(Playback::Halted),
            Step::Http(http) => self.session.http(http.clone()).map_err(|halt| match halt {
                Halt::Refused => {
                    Playback::Unplayable(format!("`{step}` cannot be done with this target"))
                }
                halt => Playback::Halted(halt),
            }),
            Step::Plant => self.session.plant().map_err(Playback::Halted),
            Step::As(guise) => self.session.restart_as(*guise).map_err(Playback::Halted),
            Step::Restart => self.session.restart().map_err(Playback::Halted),
        }
    }

    /// Waits for the message that `pattern` describes. Returns how it fell short, if it did.
    fn receive(&mut self, pattern: &Pattern) -> Flow<Option<(String, Option<Message>)>> {
        let workspace = self.session.workspace().clone();
        let bindings =
            Bindings { workspace: &workspace, secrets: self.secrets, captures: &self.captures };
        let arrived = match pattern.reply_to() {
            Some(id) => self.session.wait(&id),
            None => self.session.expect(self.session.patience(), |message| {
                pattern.matches(message, &bindings).is_ok()
            }),
        };
        let message = match arrived {
            Ok(message) => message,
            Err(Halt::Unanswered | Halt::Over) => {
                return Ok(Some(("no such message came".to_owned(), None)));
            }
            Err(halt) => return Err(halt),
        };
        match pattern.matches(&message, &bindings) {
            Ok(captured) => self.captures.extend(captured),
            Err(cause) => return Ok(Some((cause, Some(message)))),
        }
        Ok(None)
    }
}
