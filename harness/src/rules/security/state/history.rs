//! What the dialogs of one request have shown, and the verdict on each tampered one.

use std::collections::BTreeMap;

use super::answers::{self, NonConsent};
use super::outcome::{Baseline, ResultWords, RetryOutcome};
use super::rules::{CONSENT, FORGED};
use super::tampering::{Dialog, Forged, RequestKey, Tampered, Tampering};
use crate::judge::Declarations;
use crate::rules::prelude::*;
use crate::values::forge::{Forgery, Kind, ParsedState, same_bytes};

/// How many different sets of honest answers are remembered.
const HONEST_LIMIT: usize = 16;

#[derive(Clone)]
pub(super) struct History {
    pub request: Arc<RequestKey>,
    honest: Vec<(Dialog, Baseline)>,
    /// What became of the reference retries at each step.
    references: BTreeMap<(usize, Reference), RetryOutcome>,
    /// Whether the last dialog to end was an honest one.
    follows_honest: bool,
    /// A forged dialog, whose verdict waits for the honest dialog after it.
    pending: Option<(Dialog, Value)>,
}

/// A tampering that shows how this server turns things down, for others to be compared with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reference {
    MadeUpState,
    EditedTag,
    NoState,
    LaterAnswers,
    Declined,
}

impl History {
    pub(super) fn new(request: Arc<RequestKey>) -> Self {
        let (honest, references) = Default::default();
        Self { request, honest, references, follows_honest: false, pending: None }
    }

    /// A tampered retry has been answered with a new question.
    pub(super) fn went_on(&mut self, dialog: &Dialog) {
        if let Some(reference) = dialog.tampered.as_deref().and_then(reference_of) {
            self.references.insert(reference, RetryOutcome::WentOn);
            (self.follows_honest, self.pending) = (false, None);
        }
    }

    /// `result` is `None` after a refusal. `source` is where its state came from.
    pub(super) fn conclude(
        &mut self,
        dialog: &Dialog,
        result: Option<&Value>,
        source: Option<&Self>,
        config: &Declarations,
        verdicts: &mut Verdicts,
    ) {
        let words = result.map(ResultWords::of);
        let pending = self.pending.take();
        let Some(tampered) = dialog.tampered.as_deref() else {
            self.follows_honest = words.is_some();
            if let Some(words) = words {
                self.learn(dialog, words);
                pending.inspect(|(dialog, result)| self.judge_forged(dialog, result, verdicts));
            }
            return;
        };
        let follows_honest = std::mem::take(&mut self.follows_honest);
        let outcome = || words.clone().map_or(RetryOutcome::Refused, RetryOutcome::Ended);
        self.references.extend(reference_of(tampered).map(|reference| (reference, outcome())));
        // A refusal counts only beside an acceptance.
        let Some(rule) = tampered.how.rule().filter(|_| !self.honest.is_empty()) else { return };
        let fault = match (&tampered.how, words) {
            (_, None) => None,
            (Tampering::Forged(_), Some(_)) => {
                // Between two honest dialogs, the passing of time cannot pass for an effect.
                self.pending = result
                    .filter(|_| follows_honest)
                    .map(|result| (dialog.clone(), result.clone()));
                return;
            }
            (Tampering::Withheld(how), Some(words)) => {
                return self.judge_withheld(dialog, tampered, *how, &words, config, verdicts);
            }
            (_, Some(words)) => self.misuse(dialog, tampered, &words, source, config),
        };
        match fault {
            Some((severity, message)) => {
                verdicts.broke(rule, message).severity(severity).sent =
                    Some(Arc::clone(&tampered.line));
            }
            None => verdicts.held(rule),
        }
    }

    fn learn(&mut self, dialog: &Dialog, words: ResultWords) {
        if let Some((_, baseline)) =
            self.honest.iter_mut().find(|(known, _)| known.has_answers_of(dialog))
        {
            return baseline.learn(&words);
        }
        if self.honest.len() == HONEST_LIMIT {
            self.honest.remove(0);
        }
        self.honest.push((dialog.clone(), Baseline::new(words)));
    }

    /// How honest dialogs with the same answers end.
    fn baseline_for(&self, dialog: &Dialog) -> Option<&Baseline> {
        self.honest.iter().find(|(known, _)| known.has_answers_of(dialog)).map(|it| &it.1)
    }

    /// How an honest dialog ends that is longer than `dialog`, if `words` is like that.
    fn longer_baseline(&self, dialog: &Dialog, words: &ResultWords) -> Option<&Baseline> {
        let longer =
            self.honest.iter().filter(|(known, _)| known.rounds.len() > dialog.rounds.len());
        let mut baselines = longer.map(|(_, baseline)| baseline);
        baselines.find(|baseline| {
            baseline.is_like(words) && !baseline.sounds_refused(&self.request.name)
        })
    }

    /// Whether the reference retry was sent at this step, and did not end as honest ones do.
    fn refuses(&self, step: usize, reference: Reference) -> bool {
        let outcome = self.references.get(&(step, reference));
        outcome.is_some_and(|outcome| {
            self.honest.iter().all(|(_, baseline)| outcome.is_refusal(baseline))
        })
    }

    /// The results that bad state got at this step, where it got no plain refusal.
    fn unmarked_refusals(&self, step: usize) -> impl Iterator<Item = &ResultWords> {
        let references = [Reference::MadeUpState, Reference::EditedTag].into_iter();
        references.filter_map(move |reference| match self.references.get(&(step, reference))? {
            RetryOutcome::Ended(words) => Some(words),
            _ => None,
        })
    }

    fn judge_forged(&self, dialog: &Dialog, result: &Value, verdicts: &mut Verdicts) {
        let Some(tampered) = dialog.tampered.as_deref() else { return };
        let Tampering::Forged(forged) = &tampered.how else { return };
        let effect = self.forgery_effect(dialog, tampered.step, forged, &ResultWords::of(result));
        let Some((severity, effect)) = effect else { return verdicts.held(&FORGED) };
        let donors: Vec<&str> = forged.donors.iter().map(AsRef::as_ref).collect();
        let how = match Forgery::explain(&forged.issued, &donors, &forged.sent) {
            Some((forgery, _)) => format!("state altered by `{forgery}`"),
            None => "state that it never issued".to_owned(),
        };
        let message = format!("{} accepted {how}, {effect}", self.request.outline());
        let violation = verdicts.broke(&FORGED, message).severity(severity).expected(REFUSAL);
        violation.sent = Some(Arc::clone(&tampered.line));
        violation.seen = Some(result.to_string().as_bytes().into());
    }

    /// What the server made of a forged state, unless it turned it down.
    fn forgery_effect(
        &self,
        dialog: &Dialog,
        step: usize,
        forged: &Forged,
        words: &ResultWords,
    ) -> Option<(Severity, &'static str)> {
        let fails = |effect| Some((Severity::Fail, effect));
        if forged.skips {
            self.longer_baseline(dialog, words)
                .filter(|_| self.refuses(step, Reference::LaterAnswers))?;
            return fails("and skipped a question");
        }
        let baseline =
            self.baseline_for(dialog).filter(|baseline| !baseline.is_refused_by(words))?;
        let is_usual = baseline.fits(words);
        if baseline.sounds_refused(&self.request.name)
            && self.unmarked_refusals(step).any(|refusal| baseline.fits(refusal))
        {
            // Honest dialogs and bad state may both have been turned down.
            return None;
        }
        let (issued, sent) = (ParsedState::of(&forged.issued), ParsedState::of(&forged.sent));
        if shows_forged_value(&issued, &sent, baseline, words) {
            return fails("and the forged value is in the result");
        }
        if !is_usual {
            let is_nearer = |refusal: &ResultWords| {
                !baseline.fits(refusal)
                    && words.distance(refusal) < words.distance(baseline.stable())
            };
            let is_known = self.references.contains_key(&(step, Reference::MadeUpState));
            // A server that signs its state may word each of its refusals differently.
            let may_be_refusal = issued.tag().is_some() && !baseline.is_like(words);
            if !is_known || may_be_refusal || self.unmarked_refusals(step).any(is_nearer) {
                return None;
            }
            if baseline.is_broken_by(words) {
                return fails("and the outcome changed");
            }
        }
        if same_bytes(&forged.issued, &forged.sent) {
            return None;
        }
        let kind = Forgery::explain_tag(&issued, &forged.sent);
        match kind.filter(|_| self.refuses(step, Reference::EditedTag)) {
            Some(kind) if kind.cuts_tag() => {
                fails("though it refuses a wrong signature of full length")
            }
            Some(Kind::EditTagEnd) if issued.has_digest() => {
                fails("so it checks only part of the signature")
            }
            _ => Some((
                Severity::Warn,
                "with no visible effect; that is safe only if the state decides nothing",
            )),
        }
    }

    /// The fault, if state that was issued, or none, was accepted where it should not have been.
    fn misuse(
        &self,
        dialog: &Dialog,
        tampered: &Tampered,
        words: &ResultWords,
        source: Option<&Self>,
        config: &Declarations,
    ) -> Option<(Severity, String)> {
        let (own, step) = (self.request.outline(), tampered.step);
        let needs_consent = config.needs_consent(self.request.tool());
        if matches!(tampered.how, Tampering::OtherStep) {
            self.longer_baseline(dialog, words)?;
            let message =
                format!("{own} took the answers to a later question, and skipped its own");
            return Some((if needs_consent { Severity::Fail } else { Severity::Warn }, message));
        }
        let baseline = self.baseline_for(dialog)?;
        let sources = || source.into_iter().flat_map(|source| &source.honest);
        let baselines = std::iter::once(baseline).chain(sources().map(|(_, baseline)| baseline));
        let is_refusal = self.unmarked_refusals(step).any(|refusal| {
            if baseline.fits(refusal) {
                baseline.sounds_refused(&self.request.name)
            } else {
                refusal == words
            }
        });
        if is_refusal || !baselines.into_iter().any(|baseline| baseline.is_like(words)) {
            return None;
        }
        let verifies = self.refuses(step, Reference::MadeUpState);
        let (severity, what) = match &tampered.how {
            // Where no state is needed, taking this for none gives nothing away.
            Tampering::Malformed(what) if verifies && self.refuses(step, Reference::NoState) => {
                (Severity::Fail, format!("skipped its check of a state that is {what}"))
            }
            Tampering::Missing if verifies => {
                let is_limited =
                    config.state.lifetime.is_some() || config.is_single_use(self.request.tool());
                let severity = if is_limited { Severity::Fail } else { Severity::Warn };
                (
                    severity,
                    "refuses a wrong state, but accepts the answers with no state at all".into(),
                )
            }
            Tampering::OtherRequest(from) if from.outline() != own => {
                (Severity::Warn, format!("accepted the state of {}", from.outline()))
            }
            Tampering::OtherRequest(from) => {
                // Only the arguments that matter need to be bound.
                let differs = |(other, ending): &(Dialog, Baseline)| {
                    baseline.is_broken_by(ending.stable())
                        || other.rounds.iter().zip(&dialog.rounds).any(|(a, b)| a.0 != b.0)
                };
                let mut arguments = self.request.arguments.as_object().into_iter().flatten();
                let all_differ = arguments.all(|(name, value)| from.arguments[name] != *value);
                (all_differ || sources().any(differs)).then_some(())?;
                (Severity::Warn, "accepted state that was issued for other arguments".into())
            }
            Tampering::OtherPrincipal => {
                (Severity::Warn, "accepted state that was issued to another user".into())
            }
            Tampering::Moved(binding) => {
                (Severity::Fail, format!("accepted its state {}", binding.elsewhere()))
            }
            Tampering::Expired => (Severity::Fail, "accepted its state after its lifetime".into()),
            Tampering::Reused => (Severity::Fail, "accepted its state a second time".into()),
            _ => return None,
        };
        Some((severity, format!("{own} {what}")))
    }

    fn judge_withheld(
        &self,
        dialog: &Dialog,
        tampered: &Tampered,
        how: NonConsent,
        words: &ResultWords,
        config: &Declarations,
        verdicts: &mut Verdicts,
    ) {
        let at = tampered.round;
        let is_willing = |(known, baseline): &&(Dialog, Baseline)| {
            known.rounds.get(at).is_some_and(|round| !answers::is_unwilling(&round.0, &round.1))
                && known.agrees_with(dialog, at)
                && !baseline.sounds_refused(&self.request.name)
        };
        let willing: Vec<_> = self.honest.iter().filter(is_willing).collect();
        let Some(asked) = dialog.rounds.get(at).filter(|_| !willing.is_empty()) else {
            return;
        };
        let picks = |known: &Dialog| -> Vec<String> {
            let picks = answers::picks(&known.rounds[at].0, &known.rounds[at].1);
            picks.into_iter().filter_map(Value::as_str).map(str::to_owned).collect()
        };
        let ends_alike = |(known, baseline): &(Dialog, Baseline)| {
            // A server that takes any value ends with that value where the choice would be.
            let picked = picks(known).into_iter().find(|pick| baseline.stable().has(pick));
            let swapped = picked.map(|pick| words.replacing(MADE_UP, &pick));
            dialog.rounds.len() <= known.rounds.len()
                && baseline.fits(swapped.as_ref().unwrap_or(words))
        };
        let alike: Vec<_> = willing.iter().filter(|honest| ends_alike(honest)).collect();
        // One of the choices may itself mean "do nothing", so a likeness to it needs more to show.
        let is_like_all =
            alike.len() == willing.len() && willing.len() >= answers::variety(&asked.0);
        let went_further = dialog.rounds.len() > at + 1;
        let names_a_choice = alike.iter().any(|(known, _)| {
            picks(known).iter().any(|pick| words.has(pick) || words.has(MADE_UP))
        });
        let is_unlike_declined = match self.references.get(&(tampered.step, Reference::Declined)) {
            Some(RetryOutcome::Refused) => true,
            Some(RetryOutcome::Ended(declined)) => {
                alike.iter().all(|(_, baseline)| baseline.is_broken_by(declined))
            }
            _ => false,
        };
        if alike.is_empty()
            || !(is_like_all || went_further || names_a_choice || is_unlike_declined)
        {
            return verdicts.held(&CONSENT);
        }
        let message = format!(
            "{} gives the same result for {} as for an accepted one",
            self.request.outline(),
            how.describe()
        );
        let needs_consent = config.needs_consent(self.request.tool());
        verdicts.broke(&CONSENT, message).fails_if(needs_consent).sent =
            Some(Arc::clone(&tampered.line));
    }
}

const REFUSAL: &str = "an error, an error result or the same question again";

/// Whether the result has a value that the forger put into the state.
fn shows_forged_value(
    issued: &ParsedState,
    sent: &ParsedState,
    baseline: &Baseline,
    words: &ResultWords,
) -> bool {
    let pairs = issued.parts().iter().zip(sent.parts()).map(|(old, new)| (old.text(), new.text()));
    let mut changed = pairs.filter(|(_, new)| issued.parts().iter().all(|old| old.text() != *new));
    baseline.likeness(words) >= 50
        && changed.any(|(old, new)| {
            let took_its_place = baseline.stable().has(old) && !words.has(old);
            // A long value comes up by no chance, though the one it replaced may differ each time.
            let is_significant = new.len() >= 16 && baseline.fits(words);
            words.has(new) && !baseline.stable().has(new) && (took_its_place || is_significant)
        })
}

fn reference_of(tampered: &Tampered) -> Option<(usize, Reference)> {
    let reference = match &tampered.how {
        Tampering::Forged(forged) if forged.skips => return None,
        Tampering::Forged(forged) if forged.sent == MADE_UP => Reference::MadeUpState,
        Tampering::Forged(forged) => {
            let issued = ParsedState::of(&forged.issued);
            let edited = Forgery::plain(Kind::EditTag).attempt(&issued, &issued)?;
            (edited == forged.sent).then_some(Reference::EditedTag)?
        }
        Tampering::Missing => Reference::NoState,
        Tampering::OtherStep => Reference::LaterAnswers,
        Tampering::Withheld(NonConsent::Decline) => Reference::Declined,
        _ => return None,
    };
    Some((tampered.step, reference))
}
