//! What can be wrong with a retry, and the rule that each falls under.

use super::answers::NonConsent;
use super::rules::{
    BOUND, CONSENT, EXPIRED, FORGED, MALFORMED, MISSING, OTHER_PRINCIPAL, OTHER_REQUEST,
    OTHER_STEP, SINGLE_USE,
};
use crate::judge::Binding;
use crate::rules::prelude::*;

/// What a request asks for, which every retry repeats.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct RequestKey {
    pub method: String,
    /// Of the tool or the prompt, or else the resource's URI.
    pub name: String,
    pub arguments: Value,
}

/// A request's way through its rounds so far.
#[derive(Clone, Default)]
pub(super) struct Dialog {
    /// The rounds that had questions: the `inputRequests`, and the `inputResponses`.
    pub rounds: Vec<Arc<(Arc<Value>, Value)>>,
    /// The topics of the questions so far, one for each round of any kind.
    pub topics: Vec<Vec<String>>,
    pub tampered: Option<Arc<Tampered>>,
}

/// The retry at which a dialog stopped being honest.
pub(super) struct Tampered {
    pub how: Tampering,
    /// How many rounds came before it.
    pub step: usize,
    /// Its place in [`Dialog::rounds`].
    pub round: usize,
    pub line: Arc<[u8]>,
}

pub(super) enum Tampering {
    Forged(Forged),
    /// Empty, huge or no string.
    Malformed(String),
    Missing,
    /// State that was issued for this other request.
    OtherRequest(Arc<RequestKey>),
    /// The answers to another question of the flow.
    OtherStep,
    OtherPrincipal,
    Moved(Binding),
    Expired,
    Reused,
    Withheld(NonConsent),
    /// Neither honest nor any rule's business.
    Other,
}

pub(super) struct Forged {
    pub issued: Arc<str>,
    pub sent: String,
    /// The states that were issued last, of which it may have bits.
    pub donors: Vec<Arc<str>>,
    /// Whether it came with the answers to another question of the flow.
    pub skips: bool,
}

impl RequestKey {
    pub(super) fn of(input: &Input) -> Self {
        let name = input.name().or(input.params["uri"].as_str()).unwrap_or_default().to_owned();
        Self { method: input.method.clone(), name, arguments: input.params["arguments"].clone() }
    }

    /// The name under which `assay.toml` may speak of it.
    pub(super) fn tool(&self) -> Option<&str> {
        (self.method == "tools/call").then_some(&self.name)
    }

    pub(super) fn outline(&self) -> String {
        format!("`{}` of `{}`", brief(&self.method), brief(&self.name))
    }
}

impl Dialog {
    pub(super) fn has_answers_of(&self, other: &Self) -> bool {
        self.rounds.len() == other.rounds.len() && self.agrees_with(other, self.rounds.len())
    }

    /// Whether both gave the same answers in their first `rounds` rounds, under whatever keys.
    pub(super) fn agrees_with(&self, other: &Self, rounds: usize) -> bool {
        fn values(round: &(Arc<Value>, Value)) -> impl Iterator<Item = &Value> {
            round.1.as_object().into_iter().flat_map(|answers| answers.values())
        }
        let mut pairs = self.rounds.iter().zip(&other.rounds).take(rounds);
        pairs.all(|(own, other)| values(own).eq(values(other)))
    }
}

impl Tampering {
    pub(super) fn rule(&self) -> Option<&'static Rule> {
        Some(match self {
            Self::Forged(_) => &FORGED,
            Self::Malformed(_) => &MALFORMED,
            Self::Missing => &MISSING,
            Self::OtherRequest(_) => &OTHER_REQUEST,
            Self::OtherStep => &OTHER_STEP,
            Self::OtherPrincipal => &OTHER_PRINCIPAL,
            Self::Moved(_) => &BOUND,
            Self::Expired => &EXPIRED,
            Self::Reused => &SINGLE_USE,
            Self::Withheld(_) => &CONSENT,
            Self::Other => return None,
        })
    }

    pub(super) fn claim(&self) -> Option<Claim> {
        let expects = match self {
            Self::Malformed(_) => Expects::Reply,
            Self::Withheld(NonConsent::OutsideChoices | NonConsent::NoContent) => {
                Expects::Observation
            }
            // Any client may send these, and the rules on input say what they are owed.
            Self::Withheld(_) => return None,
            _ => Expects::Observation,
        };
        let oddity = match self {
            Self::Withheld(_) => "inputResponses",
            _ => "requestState",
        };
        Some(Claim::new(self.rule()?, Priority::Wrong, expects).odd_in(Oddity::Param(oddity)))
    }
}
