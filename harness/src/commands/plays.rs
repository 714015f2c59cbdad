//! Plays a transcript again and again, and keeps what is stable as its expectations. `diff`,
//! `replay --update` and `fuzz --save-suite` all rest on it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::explore::words_of;
use crate::probe::{Plan, Survey};
use crate::session::{Session, SessionError};
use crate::spec::protocol::does_work;
use crate::text::RunError;
use crate::transcript::{self, Ending, Expectation, Playback, Played, Transcript, Watching};

/// After this long, a clock that counts seconds shows another time.
const TICK: Duration = Duration::from_millis(1_100);
/// A choice among a few values comes out the same twice by chance, and seldom this often.
pub(super) const PLAYS_FOR_CHANCE: usize = 7;
const CHANCE: [&str; 8] = ["random", "randomly", "roll", "dice", "die", "shuffle", "coin", "flip"];

/// A server in one revision.
#[derive(Clone, Copy)]
pub(super) struct Stage<'a> {
    pub plan: &'a Arc<Plan>,
    pub survey: &'a Survey,
}

/// What the plays of one transcript on one server have had in common so far.
pub(super) struct Stable {
    /// By the index of the step that waits for each reply.
    pub expectations: BTreeMap<usize, Expectation>,
    /// The steps whose tools have varied in some call, or say that they do.
    pub restless: BTreeSet<usize>,
    /// All that the transcript sends.
    pub sent: String,
    first_ended: Instant,
}

impl Stage<'_> {
    /// How many may play at once. Open processes may share their data.
    pub(super) fn jobs(self) -> usize {
        if self.plan.is_confined() { self.plan.jobs } else { 1 }
    }

    /// A process that holds nothing of an earlier play, even if it is reached at a URL.
    pub(super) fn start(self) -> Result<Session, RunError> {
        self.plan.target.discard_server();
        self.survey.start(self.plan)
    }

    /// The caller has seen to it that the transcript's tools may be called.
    pub(super) fn play(self, transcript: &Transcript, goes_on: bool) -> Result<Played, RunError> {
        let played = self.play_once(transcript, goes_on)?;
        let has_called = played.requests.all.iter().any(|it| does_work(&it.input.method));
        // It has opened before, so this start was slow by chance. No call is made twice.
        if played.stop.is_some() && !has_called {
            return self.play_once(transcript, goes_on);
        }
        Ok(played)
    }

    fn play_once(self, transcript: &Transcript, goes_on: bool) -> Result<Played, RunError> {
        let watching = Some(Watching { entry: transcript.subject.as_deref(), goes_on });
        let (secrets, guard) = (self.plan.target.secrets(), |_: &[u8]| None);
        let played = transcript::play_watching(
            &transcript.steps,
            &mut self.start()?,
            &secrets,
            &guard,
            watching,
        );
        // The other server of a comparison may need the same port.
        self.plan.target.discard_server();
        match played.playback {
            Playback::Halted(SessionError::Failed(error)) => Err(error),
            Playback::Halted(SessionError::Interrupted) => Err(RunError::Interrupted),
            _ => Ok(played),
        }
    }

    /// Plays twice, and then for as long as each play shows new noise. The last play comes with
    /// it, and nothing is stable unless that is complete.
    pub(super) fn settle(
        self,
        transcript: &Transcript,
        play: &dyn Fn() -> Result<Played, RunError>,
    ) -> Result<(BTreeMap<usize, Expectation>, Played), RunError> {
        let mut played = play()?;
        let mut stable = Stable::of_steps(self, transcript, &played, |_| true);
        let is_by_chance = !stable.restless.is_empty();
        for _ in 1..PLAYS_FOR_CHANCE {
            if !matches!(played.playback, Playback::Complete) {
                break;
            }
            stable.let_clocks_tick();
            played = play()?;
            if !stable.learn(&played) && !is_by_chance {
                break;
            }
        }
        Ok((stable.expectations.into_iter().map(|(at, it)| (at, it.portable())).collect(), played))
    }

    fn draws_lots(self, tool: &str) -> bool {
        let about = self.survey.catalog.tools.get(tool).map(|it| &it.definition["description"]);
        let words = words_of(&format!("{tool} {}", about.and_then(|it| it.as_str()).unwrap_or("")));
        words.iter().any(|word| CHANCE.contains(&word.as_str()))
    }
}

impl Stable {
    /// Only for the steps that are `wanted`.
    pub(super) fn of_steps(
        stage: Stage<'_>,
        transcript: &Transcript,
        first: &Played,
        wanted: impl Fn(usize) -> bool,
    ) -> Self {
        let (sent, first_ended) = (transcript.sent(), Instant::now());
        let drawn = || first.requests.drawn().filter(|(_, drawn)| wanted(drawn.step));
        let expected = drawn().map(|(_, it)| (it.step, Expectation::of(&it.outline, &sent)));
        let by_chance = drawn().filter(|it| it.0.tool().is_some_and(|it| stage.draws_lots(it)));
        let (expectations, restless) =
            (expected.collect(), by_chance.map(|it| it.1.step).collect());
        Self { expectations, restless, sent, first_ended }
    }

    pub(super) fn let_clocks_tick(&self) {
        std::thread::sleep(TICK.saturating_sub(self.first_ended.elapsed()));
    }

    /// Says whether the play has shown new noise. What varies in one call of a tool may only
    /// happen to agree in its others, so they learn from it too.
    pub(super) fn learn(&mut self, played: &Played) -> bool {
        let mut varied = HashMap::<_, Vec<_>>::new();
        for (request, drawn) in played.requests.drawn() {
            if let Some(own) = self.expectations.get_mut(&drawn.step)
                // A reply that came too late for a busy machine is no noise of the server's.
                && drawn.outline.ending != Ending::Silence
                && own.learn(&drawn.outline, &self.sent)
            {
                let of_tool = varied.entry(request.input.outline()).or_default();
                of_tool.extend((of_tool.len() < PLAYS_FOR_CHANCE).then(|| own.wildcards()));
            }
        }
        for (request, drawn) in played.requests.drawn() {
            let Some(own) = self.expectations.get_mut(&drawn.step) else { continue };
            for wildcards in varied.get(&request.input.outline()).into_iter().flatten() {
                own.learn_from(wildcards);
                self.restless.insert(drawn.step);
            }
        }
        !varied.is_empty()
    }
}
