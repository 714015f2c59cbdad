//! What the walks of one request have shown, and the verdict on each twisted one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::answers::{self, Refusal};
use super::outcome::{Baseline, ResultWords, RetryOutcome};
use super::tampering::{Forged, Subject, Tampered, Tampering, Walk};
use super::{CONSENT, FORGED};
use crate::judge::{Declarations, Severity, Verdicts};
use crate::spec::protocol::MADE_UP;
use crate::values::forge::{Anatomy, Forgery, Kind, same_bytes};

/// How many different sets of honest answers are remembered.
const HONEST_LIMIT: usize = 16;

#[derive(Clone)]
pub(super) struct Record {
    pub subject: Arc<Subject>,
    honest: Vec<(Walk, Baseline)>,
    /// What became of the controls at each step.
    controls: BTreeMap<(usize, Control), RetryOutcome>,
    /// Whether the last walk to end was an honest one.
    follows_honest: bool,
    /// A forged walk, whose verdict waits for the honest walk after it.
    pending: Option<(Walk, Value)>,
}

/// A twist that shows how this server turns things down, for others to be compared with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Control {
    MadeUpState,
    EditedTag,
    NoState,
    LaterAnswers,
    Declined,
}

impl Record {
    pub(super) fn new(subject: Arc<Subject>) -> Self {
        let (honest, controls) = Default::default();
        Self { subject, honest, controls, follows_honest: false, pending: None }
    }

    /// A twisted retry has been answered with a new question.
    pub(super) fn went_on(&mut self, walk: &Walk) {
        if let Some(control) = walk.twist.as_deref().and_then(control) {
            self.controls.insert(control, RetryOutcome::WentOn);
            (self.follows_honest, self.pending) = (false, None);
        }
    }

    /// `result` is `None` for a walk that was refused. `source` is where its state came from.
    pub(super) fn conclude(
        &mut self,
        walk: &Walk,
        result: Option<&Value>,
        source: Option<&Self>,
        config: &Declarations,
        verdicts: &mut Verdicts,
    ) {
        let gist = result.map(ResultWords::of);
        let pending = self.pending.take();
        let Some(twisted) = walk.twist.as_deref() else {
            self.follows_honest = gist.is_some();
            if let Some(gist) = gist {
                self.learn(walk, gist);
                pending.inspect(|(walk, result)| self.judge_forged(walk, result, verdicts));
            }
            return;
        };
        let follows_honest = std::mem::take(&mut self.follows_honest);
        let reception = || gist.clone().map_or(RetryOutcome::Refused, RetryOutcome::Ended);
        self.controls.extend(control(twisted).map(|control| (control, reception())));
        // A refusal counts only beside an acceptance.
        let Some(rule) = twisted.twist.rule().filter(|_| !self.honest.is_empty()) else { return };
        let fault = match (&twisted.twist, gist) {
            (_, None) => None,
            (Tampering::Forged(_), Some(_)) => {
                // Between two honest walks, the passing of time cannot pass for an effect.
                self.pending =
                    result.filter(|_| follows_honest).map(|result| (walk.clone(), result.clone()));
                return;
            }
            (Tampering::Withheld(refusal), Some(gist)) => {
                return self.judge_withheld(walk, twisted, *refusal, &gist, config, verdicts);
            }
            (_, Some(gist)) => self.misuse(walk, twisted, &gist, source, config),
        };
        match fault {
            Some((severity, message)) => {
                verdicts.broke(rule, message).severity(severity).sent =
                    Some(Arc::clone(&twisted.line));
            }
            None => verdicts.held(rule),
        }
    }

    fn learn(&mut self, walk: &Walk, gist: ResultWords) {
        if let Some((_, norm)) =
            self.honest.iter_mut().find(|(known, _)| known.has_answers_of(walk))
        {
            return norm.learn(&gist);
        }
        if self.honest.len() == HONEST_LIMIT {
            self.honest.remove(0);
        }
        self.honest.push((walk.clone(), Baseline::new(gist)));
    }

    /// How honest walks with the same answers end.
    fn norm(&self, walk: &Walk) -> Option<&Baseline> {
        self.honest.iter().find(|(known, _)| known.has_answers_of(walk)).map(|(_, norm)| norm)
    }

    /// How an honest walk ends that is longer than `walk`, if `gist` is like that.
    fn skipped_norm(&self, walk: &Walk, gist: &ResultWords) -> Option<&Baseline> {
        let longer = self.honest.iter().filter(|(known, _)| known.rounds.len() > walk.rounds.len());
        let mut norms = longer.map(|(_, norm)| norm);
        norms.find(|norm| norm.is_like(gist) && !norm.sounds_refused(&self.subject.name))
    }

    /// Whether the control was tried at this step, and did not end as honest walks do.
    fn refuses(&self, step: usize, control: Control) -> bool {
        let reception = self.controls.get(&(step, control));
        reception
            .is_some_and(|reception| self.honest.iter().all(|(_, norm)| reception.is_refusal(norm)))
    }

    /// The results that bad state got at this step, where it got no plain refusal.
    fn soft_endings(&self, step: usize) -> impl Iterator<Item = &ResultWords> {
        let controls = [Control::MadeUpState, Control::EditedTag].into_iter();
        controls.filter_map(move |control| match self.controls.get(&(step, control))? {
            RetryOutcome::Ended(gist) => Some(gist),
            _ => None,
        })
    }

    fn judge_forged(&self, walk: &Walk, result: &Value, verdicts: &mut Verdicts) {
        let Some(twisted @ Tampered { twist: Tampering::Forged(forged), .. }) =
            walk.twist.as_deref()
        else {
            return;
        };
        let Some((severity, effect)) =
            self.forgery_effect(walk, twisted.step, forged, &ResultWords::of(result))
        else {
            return verdicts.held(&FORGED);
        };
        let donors: Vec<&str> = forged.donors.iter().map(AsRef::as_ref).collect();
        let how = match Forgery::explain(&forged.issued, &donors, &forged.sent) {
            Some((forgery, _)) => format!("state altered by `{forgery}`"),
            None => "state that it never issued".to_owned(),
        };
        let message = format!("{} accepted {how}, {effect}", self.subject.outline());
        let violation = verdicts.broke(&FORGED, message).severity(severity).expected(REFUSAL);
        violation.sent = Some(Arc::clone(&twisted.line));
        violation.seen = Some(result.to_string().as_bytes().into());
    }

    /// What the server made of a forged state, unless it turned it down.
    fn forgery_effect(
        &self,
        walk: &Walk,
        step: usize,
        forged: &Forged,
        gist: &ResultWords,
    ) -> Option<(Severity, String)> {
        let fails = |effect: &str| Some((Severity::Fail, effect.to_owned()));
        if forged.skips {
            self.skipped_norm(walk, gist).filter(|_| self.refuses(step, Control::LaterAnswers))?;
            return fails("and skipped a question");
        }
        let norm = self.norm(walk).filter(|norm| !norm.is_refused_by(gist))?;
        let is_usual = norm.fits(gist);
        if norm.sounds_refused(&self.subject.name)
            && self.soft_endings(step).any(|soft| norm.fits(soft))
        {
            // Honest walks and bad state may both have been turned down.
            return None;
        }
        let (issued, sent) = (Anatomy::of(&forged.issued), Anatomy::of(&forged.sent));
        if shows_forged_value(&issued, &sent, norm, gist) {
            return fails("and the forged value is in the result");
        }
        if !is_usual {
            let is_nearer = |soft: &ResultWords| {
                !norm.fits(soft) && gist.distance(soft) < gist.distance(norm.stable())
            };
            let is_known = self.controls.contains_key(&(step, Control::MadeUpState));
            // A server that signs its state may word each of its refusals differently.
            let may_be_refusal = issued.tag().is_some() && !norm.is_like(gist);
            if !is_known || may_be_refusal || self.soft_endings(step).any(is_nearer) {
                return None;
            }
            if norm.is_broken_by(gist) {
                return fails("and the outcome changed");
            }
        }
        if same_bytes(&forged.issued, &forged.sent) {
            return None;
        }
        let kind = Forgery::explain_tag(&issued, &forged.sent);
        match kind.filter(|_| self.refuses(step, Control::EditedTag)) {
            Some(kind) if kind.cuts_tag() => fails("though it refuses a wrong tag of full length"),
            Some(Kind::EditTagEnd) if issued.has_digest() => {
                fails("so it checks only part of the tag")
            }
            _ => Some((
                Severity::Warn,
                "with no visible effect; that is safe only if the state decides nothing".to_owned(),
            )),
        }
    }

    /// The fault, if state that was issued, or none, took a walk through where it should not have.
    fn misuse(
        &self,
        walk: &Walk,
        twisted: &Tampered,
        gist: &ResultWords,
        source: Option<&Self>,
        config: &Declarations,
    ) -> Option<(Severity, String)> {
        let (own, step) = (self.subject.outline(), twisted.step);
        let needs_consent = config.needs_consent(self.subject.tool());
        if matches!(twisted.twist, Tampering::OtherStep) {
            self.skipped_norm(walk, gist)?;
            let message =
                format!("{own} took the answers to a later question, and skipped its own");
            return Some((if needs_consent { Severity::Fail } else { Severity::Warn }, message));
        }
        let norm = self.norm(walk)?;
        let sources = || source.into_iter().flat_map(|source| &source.honest);
        let norms = std::iter::once(norm).chain(sources().map(|(_, norm)| norm));
        let is_soft = self.soft_endings(step).any(|soft| {
            if norm.fits(soft) { norm.sounds_refused(&self.subject.name) } else { soft == gist }
        });
        if is_soft || !norms.into_iter().any(|norm| norm.is_like(gist)) {
            return None;
        }
        let verifies = self.refuses(step, Control::MadeUpState);
        Some(match &twisted.twist {
            // Where no state is needed, taking this for none gives nothing away.
            Tampering::Malformed(what) if verifies && self.refuses(step, Control::NoState) => {
                (Severity::Fail, format!("{own} skipped its check of a state that is {what}"))
            }
            Tampering::Missing if verifies => {
                let is_limited =
                    config.state.lifetime.is_some() || config.is_single_use(self.subject.tool());
                let severity = if is_limited { Severity::Fail } else { Severity::Warn };
                (severity, format!("{own} refuses a wrong state, and takes the answers with none"))
            }
            Tampering::OtherRequest(from) if from.outline() != own => {
                (Severity::Warn, format!("{own} accepted the state of {}", from.outline()))
            }
            Tampering::OtherRequest(from) => {
                // Only the arguments that matter need to be bound.
                let differs = |(other, ending): &(Walk, Baseline)| {
                    norm.is_broken_by(ending.stable())
                        || other.rounds.iter().zip(&walk.rounds).any(|(a, b)| a.0 != b.0)
                };
                let mut arguments = self.subject.arguments.as_object().into_iter().flatten();
                let all_differ = arguments.all(|(name, value)| from.arguments[name] != *value);
                (all_differ || sources().any(differs)).then_some(())?;
                (
                    Severity::Warn,
                    format!("{own} accepted state that was issued for other arguments"),
                )
            }
            Tampering::OtherPrincipal => {
                (Severity::Warn, format!("{own} accepted the state of another principal"))
            }
            Tampering::Moved(binding) => {
                (Severity::Fail, format!("{own} accepted its state {}", binding.elsewhere()))
            }
            Tampering::Expired => {
                (Severity::Fail, format!("{own} accepted its state after its lifetime"))
            }
            Tampering::Reused => {
                (Severity::Fail, format!("{own} accepted its state a second time"))
            }
            _ => return None,
        })
    }

    fn judge_withheld(
        &self,
        walk: &Walk,
        twisted: &Tampered,
        refusal: Refusal,
        gist: &ResultWords,
        config: &Declarations,
        verdicts: &mut Verdicts,
    ) {
        let at = twisted.round;
        let is_willing = |(known, norm): &&(Walk, Baseline)| {
            known.rounds.get(at).is_some_and(|round| !answers::is_unwilling(&round.0, &round.1))
                && known.agrees_with(walk, at)
                && !norm.sounds_refused(&self.subject.name)
        };
        let willing: Vec<_> = self.honest.iter().filter(is_willing).collect();
        let Some(asked) = walk.rounds.get(at).filter(|_| !willing.is_empty()) else { return };
        let picks = |known: &Walk| -> Vec<String> {
            let picks = answers::picks(&known.rounds[at].0, &known.rounds[at].1);
            picks.into_iter().filter_map(Value::as_str).map(str::to_owned).collect()
        };
        let ends_alike = |(known, norm): &(Walk, Baseline)| {
            // A server that takes any value ends with that value where the choice would be.
            let picked = picks(known).into_iter().find(|pick| norm.stable().has(pick));
            let swapped = picked.map(|pick| gist.replacing(MADE_UP, &pick));
            walk.rounds.len() <= known.rounds.len() && norm.fits(swapped.as_ref().unwrap_or(gist))
        };
        let alike: Vec<_> = willing.iter().filter(|honest| ends_alike(honest)).collect();
        // One of the choices may itself mean "do nothing", so a likeness to it needs more to show.
        let is_like_all =
            alike.len() == willing.len() && willing.len() >= answers::variety(&asked.0);
        let went_further = walk.rounds.len() > at + 1;
        let names_a_choice = alike
            .iter()
            .any(|(known, _)| picks(known).iter().any(|pick| gist.has(pick) || gist.has(MADE_UP)));
        let is_unlike_declined = match self.controls.get(&(twisted.step, Control::Declined)) {
            Some(RetryOutcome::Refused) => true,
            Some(RetryOutcome::Ended(declined)) => {
                alike.iter().all(|(_, norm)| norm.is_broken_by(declined))
            }
            _ => false,
        };
        if alike.is_empty()
            || !(is_like_all || went_further || names_a_choice || is_unlike_declined)
        {
            return verdicts.held(&CONSENT);
        }
        let message = format!(
            "{} ends the same for {} as for an accepted one",
            self.subject.outline(),
            refusal.describe()
        );
        let needs_consent = config.needs_consent(self.subject.tool());
        let severity = if needs_consent { Severity::Fail } else { Severity::Warn };
        verdicts.broke(&CONSENT, message).severity(severity).sent = Some(Arc::clone(&twisted.line));
    }
}

const REFUSAL: &str = "an error, an error result or the same question again";

/// Whether the result has a value that the forger put into the state.
fn shows_forged_value(
    issued: &Anatomy,
    sent: &Anatomy,
    norm: &Baseline,
    gist: &ResultWords,
) -> bool {
    let pairs = issued.parts().iter().zip(sent.parts()).map(|(old, new)| (old.text(), new.text()));
    let mut changed = pairs.filter(|(_, new)| issued.parts().iter().all(|old| old.text() != *new));
    norm.likeness(gist) >= 50
        && changed.any(|(old, new)| {
            let took_its_place = norm.stable().has(old) && !gist.has(old);
            // A long value comes up by no chance, though the one it replaced may differ each time.
            let is_telling = new.len() >= 16 && norm.fits(gist);
            gist.has(new) && !norm.stable().has(new) && (took_its_place || is_telling)
        })
}

fn control(twisted: &Tampered) -> Option<(usize, Control)> {
    let control = match &twisted.twist {
        Tampering::Forged(forged) if forged.skips => return None,
        Tampering::Forged(forged) if forged.sent == MADE_UP => Control::MadeUpState,
        Tampering::Forged(forged) => {
            let issued = Anatomy::of(&forged.issued);
            let edited = Forgery::plain(Kind::EditTag).attempt(&issued, &issued)?;
            (edited == forged.sent).then_some(Control::EditedTag)?
        }
        Tampering::Missing => Control::NoState,
        Tampering::OtherStep => Control::LaterAnswers,
        Tampering::Withheld(Refusal::Decline) => Control::Declined,
        _ => return None,
    };
    Some((twisted.step, control))
}
