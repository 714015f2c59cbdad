//! Plays a transcript's steps into a session.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;

use super::outline::OutlineWriter;
use super::requests::{Answer, Drawn, Request, Requests};
use super::template::Bindings;
use super::{Pattern, Step, files, planting};
use crate::judge::Message;
use crate::session::{Control, Session, SessionError, SessionResult};
use crate::text::secrets::Secrets;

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
    /// An `await` step was not met, so the rest could not be played.
    Unmet(String),
    /// A step lacks a value, is forbidden, or cannot be done with this target.
    Unplayable(String),
    Halted(SessionError),
}

pub(crate) struct Played {
    pub playback: Playback,
    /// The index of the step that stopped it, if one did.
    pub stop: Option<usize>,
    pub requests: Requests,
}

/// Says why these bytes, which start at the start of a line, must not be sent.
type Guard<'a> = &'a dyn Fn(&[u8]) -> Option<String>;

/// A file that is written twice within this time may show no change.
const FILE_CLOCK: Duration = Duration::from_millis(10);

/// Asks for the outline of each reply that a step waits for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Watching<'a> {
    /// The one entry that counts in a list, such as `tool add`.
    pub entry: Option<&'a str>,
    /// Whether it leaves out the steps that lack a value, and goes on for as long as replies come.
    pub goes_on: bool,
}

pub(crate) fn play(
    steps: &[Step],
    session: &mut Session,
    secrets: &Secrets,
    guard: Guard<'_>,
) -> Played {
    play_watching(steps, session, secrets, guard, None)
}

pub(crate) fn play_watching(
    steps: &[Step],
    session: &mut Session,
    secrets: &Secrets,
    guard: Guard<'_>,
    watching: Option<Watching<'_>>,
) -> Played {
    session.watch.is_constant = watching.is_some();
    let asked = steps.iter().filter_map(|step| match step {
        Step::Expect(pattern) | Step::Await(pattern) => pattern.method().map(str::to_owned),
        _ => None,
    });
    session.answer_by_hand(asked.collect());
    session.be_thorough();
    let (captures, requests) = Default::default();
    let mut player = Player { session, secrets, guard, watching, captures, requests };
    let mut numbered = steps.iter().enumerate();
    let stopped = numbered.find_map(|(index, step)| Some((index, player.step(index, step).err()?)));
    player.session.answer_by_hand(Vec::new());
    // A death may trail the last step, or be the reason why a step was not met.
    let (mut stop, mut playback) = match (stopped, player.session.settle()) {
        (Some((index, stopped)), _) => (Some(index), stopped),
        (None, Err(halt)) => (None, Playback::Halted(halt)),
        (None, Ok(())) => (None, Playback::Complete),
    };
    player.note_unread_replies();
    // Whatever followed from that says nothing of the server.
    if let Some(request) = player.requests.all.iter().find(|it| it.answer == Answer::RateLimited) {
        let why = format!("the server kept putting it off with {}", request.said);
        (playback, stop) = (Playback::Unplayable(why), Some(request.step));
    }
    Played { playback, stop, requests: player.requests }
}

struct Player<'a> {
    session: &'a mut Session,
    secrets: &'a Secrets,
    guard: Guard<'a>,
    watching: Option<Watching<'a>>,
    captures: HashMap<String, Value>,
    requests: Requests,
}

impl Player<'_> {
    fn step(&mut self, index: usize, step: &Step) -> Result<(), Playback> {
        if matches!(step, Step::Control(Control::As(_) | Control::Restart)) {
            self.note_unread_replies();
        }
        let goes_on = self.watching.is_some_and(|it| it.goes_on);
        match step {
            Step::Send(_) if goes_on && self.lacks_value(step) => Ok(()),
            Step::Reply(_) => {
                // Even a refusal is then what the transcript asks for.
                let is_it =
                    |it: &&mut Request| it.drawn.as_ref().is_some_and(|it| it.step + 1 == index);
                self.requests
                    .all
                    .iter_mut()
                    .filter(is_it)
                    .for_each(|it| it.answer = Answer::Served);
                Ok(())
            }
            Step::Send(template) => {
                let workspace = self.session.workspace();
                let bindings =
                    Bindings { workspace, secrets: self.secrets, captures: &self.captures };
                let bytes = template.expand(&bindings).map_err(Playback::Unplayable)?;
                let continued = self.requests.continued(&bytes);
                if let Some(why) = (self.guard)(&continued) {
                    return Err(Playback::Unplayable(why));
                }
                self.requests.sent(index, &continued, self.session.revision());
                self.session.send_bytes(&bytes);
                Ok(())
            }
            Step::Expect(pattern) | Step::Await(pattern) => {
                let Some((cause, seen)) = self.receive(index, pattern).map_err(Playback::Halted)?
                else {
                    return Ok(());
                };
                let is_owed =
                    pattern.reply_to().is_some_and(|id| self.requests.latest(&id).is_some());
                if goes_on && (seen.is_some() || !is_owed && self.session.is_usable()) {
                    return Ok(());
                }
                let step_text = crate::text::brief(step);
                Err(match step {
                    Step::Expect(_) => Playback::Mismatch {
                        step: step.to_string(),
                        cause,
                        seen: seen.map(Box::new),
                    },
                    _ => Playback::Unmet(format!("`{step_text}` was not met: {cause}")),
                })
            }
            Step::Control(control) => {
                self.control(control).map_err(|error| match (error, control) {
                    (SessionError::Refused, Control::Http(_) | Control::Measure) => {
                        Playback::Unplayable(format!("`{step}` cannot be done with this target"))
                    }
                    (error, _) => Playback::Halted(error),
                })
            }
        }
    }

    fn control(&mut self, control: &Control) -> SessionResult {
        match control {
            Control::Sync => self.session.sync(),
            Control::Pause(length) => self.session.pause(*length),
            Control::Close => self.session.close(),
            Control::Http(http) => self.session.http(http.clone()),
            Control::Plant => planting::plant(self.session),
            Control::Measure => self.session.measure().map(drop).ok_or(SessionError::Refused),
            Control::As(profile) => self.session.restart_as(*profile),
            Control::Restart => self.session.restart(),
        }
    }

    fn lacks_value(&self, step: &Step) -> bool {
        step.uses().iter().any(|name| !self.captures.contains_key(name))
    }

    /// Keeps the outline of the reply that the step of this index has waited for.
    fn watch(&mut self, step: usize, pattern: &Pattern, reply: Option<&Message>) -> Option<()> {
        let (Watching { entry, goes_on }, id) = (self.watching?, pattern.reply_to()?);
        let request = self.requests.latest(&id).filter(|it| it.answer != Answer::RateLimited)?;
        let effects = self.session.watch.latest.take_if(|it| it.0 == id);
        let workspace = self.session.workspace().path();
        let mut writer = OutlineWriter::of(&request.input, reply, entry, workspace)?;
        if let Some((_, effects)) = effects {
            files::describe(&mut writer, &request.input, &effects, workspace);
            if !effects.is_empty() && !goes_on {
                std::thread::sleep(FILE_CLOCK);
            }
        }
        let has_worked = reply.is_some_and(|it| it.tool_refusal().is_none());
        request.drawn = Some(Drawn { step, outline: writer.finish(), has_worked });
        Some(())
    }

    fn note_unread_replies(&mut self) {
        for id in self.requests.unanswered() {
            if let Some(reply) = self.session.unread_reply(&id) {
                self.requests.answered(reply, None);
            }
        }
    }

    /// Waits for the message that `pattern` describes. Returns how it fell short, if it did.
    fn receive(
        &mut self,
        index: usize,
        pattern: &Pattern,
    ) -> SessionResult<Option<(String, Option<Message>)>> {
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
            Err(SessionError::Over) if self.session.options().target.stop_reason().is_some() => {
                return Err(SessionError::Over);
            }
            Err(SessionError::Unanswered | SessionError::Over) => {
                self.watch(index, pattern, None);
                return Ok(Some(("no such message came".to_owned(), None)));
            }
            Err(halt) => return Err(halt),
        };
        let matched = pattern.matches(&message, &bindings);
        self.requests.answered(&message, Some(pattern).filter(|_| matched.is_ok()));
        self.watch(index, pattern, Some(&message));
        match matched {
            Ok(captured) => self.captures.extend(captured),
            Err(cause) => return Ok(Some((cause, Some(message)))),
        }
        Ok(None)
    }
}
