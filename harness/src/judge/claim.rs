//! Which rule an input tests, and what that rule expects of the reply.

use std::time::Instant;

use mcp_assay_wire::IdKind;
use serde_json::Value;

use super::{Defect, Form, Input, Message, Rule, Severity, Subject};
use crate::spec::protocol::{self, List};

/// A rule's claim on an input. The highest priority wins: it alone judges the reply, and takes the
/// blame if the server dies or stalls. That is how one cause stays under one rule.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim {
    pub rule: &'static Rule,
    pub priority: Priority,
    pub expects: Expects,
    pub concern: Concern,
    pub oddity: Oddity,
}

/// What sets an input apart from an ordinary one, for the message of a finding.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Oddity {
    /// Nothing does, or its outline shows it.
    Evident,
    Id,
    /// This member of its params, or the lack of it.
    Param(&'static str),
    /// They follow the outline, as in "in a batch".
    Words(&'static str),
}

/// What an input tests, where that changes how the judge reads a reply or the lack of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Concern {
    General,
    /// An altered id breaks the claim's own rule.
    Id,
    /// The tool may have taken them and be at work, so silence only warns.
    BadArguments,
    /// Nothing says what a server must do after it, so only survival is judged from then on.
    SecondHandshake,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// Nothing but its form is known.
    Unclaimed,
    /// What any client sends.
    Plain,
    /// Legal, but easy to get wrong.
    Unusual,
    /// A well-formed message with something wrong in its params.
    Wrong,
    /// Wrong before the params are looked at: an unknown method, version or moment.
    Misplaced,
    /// Not a message.
    Malformed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Expects {
    /// Only that the server goes on; it need not reply.
    Survival,
    /// Any reply that is due.
    Reply,
    /// A reply, which the rule's observer judges. It does not pass by itself.
    Observation,
    Result,
    /// An error. The rule's level decides how bad a result is, and `other_code` a wrong code.
    Error {
        codes: &'static [i64],
        other_code: Severity,
    },
    /// A refusal with this HTTP status and, if one is named, this error code. `served` says how bad
    /// a result is and `otherwise` any other refusal; `None` allows it.
    Status {
        status: u64,
        code: Option<i64>,
        served: Option<Severity>,
        otherwise: Option<Severity>,
    },
}

/// What the server owes for an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Due {
    Silence,
    /// It may reply or not, with an id or without.
    Nothing,
    /// The id can be read, so a client is left waiting if there is no reply.
    Courtesy,
    Reply,
    /// A reply, but the work may take any time.
    Work,
}

/// An input, with what the judge has concluded about it.
#[derive(Debug)]
pub(crate) struct Sent {
    pub input: Input,
    pub claim: Claim,
    pub due: Due,
    /// The tool, prompt or resource whose code it runs.
    pub subject: Option<Subject>,
    /// Counts the inputs of a connection.
    pub serial: u64,
    /// A request of the harness that only shows that the server is alive.
    pub is_marker: bool,
    /// Given by the session. Rules read it only for a declared lifetime or an overdue message.
    pub at: Instant,
}

impl Claim {
    pub(crate) const fn new(rule: &'static Rule, priority: Priority, expects: Expects) -> Self {
        Self { rule, priority, expects, concern: Concern::General, oddity: Oddity::Evident }
    }

    pub(crate) const fn survival(rule: &'static Rule, priority: Priority) -> Self {
        Self::new(rule, priority, Expects::Survival)
    }

    pub(crate) const fn reply(rule: &'static Rule, priority: Priority) -> Self {
        Self::new(rule, priority, Expects::Reply)
    }

    pub(crate) const fn observation(rule: &'static Rule, priority: Priority) -> Self {
        Self::new(rule, priority, Expects::Observation)
    }

    pub(crate) const fn result(rule: &'static Rule, priority: Priority) -> Self {
        Self::new(rule, priority, Expects::Result)
    }

    pub(crate) const fn about(self, concern: Concern) -> Self {
        Self { concern, ..self }
    }

    pub(crate) const fn odd_in(self, oddity: Oddity) -> Self {
        Self { oddity, ..self }
    }

    pub(crate) const fn described(self, words: &'static str) -> Self {
        self.odd_in(Oddity::Words(words))
    }

    /// Expects one of `codes`, and warns of any other.
    pub(crate) fn error(rule: &'static Rule, priority: Priority, codes: &'static [i64]) -> Self {
        Self::new(rule, priority, Expects::Error { codes, other_code: Severity::Warn })
    }

    /// Expects one of `codes`, and fails any other.
    pub(crate) fn exact_error(
        rule: &'static Rule,
        priority: Priority,
        codes: &'static [i64],
    ) -> Self {
        Self::new(rule, priority, Expects::Error { codes, other_code: Severity::Fail })
    }

    /// For a fault in the HTTP request, which a server meets before any in the message.
    pub(crate) const fn status(
        rule: &'static Rule,
        status: u64,
        served: Option<Severity>,
        otherwise: Option<Severity>,
    ) -> Self {
        let expects = Expects::Status { status, code: None, served, otherwise };
        Self::new(rule, Priority::Malformed, expects)
    }

    pub(super) fn due(&self, input: &Input) -> Due {
        let id = input.id.as_ref().map(|id| id.kind());
        let readable = matches!(id, Some(IdKind::String | IdKind::Integer));
        match input.form {
            Form::Notification | Form::Bodyless => Due::Silence,
            _ if matches!(self.expects, Expects::Survival) => Due::Nothing,
            // Answering it could set two peers trading errors for ever.
            _ if input.resembles_response => Due::Nothing,
            Form::Request if !readable => Due::Courtesy,
            Form::Request if self.priority <= Priority::Unusual && runs_long(input) => Due::Work,
            Form::Request if input.is_huge() => Due::Courtesy,
            Form::Request => Due::Reply,
            Form::Malformed(Defect::Version | Defect::Method | Defect::Params) if readable => {
                Due::Courtesy
            }
            _ => Due::Nothing,
        }
    }
}

fn runs_long(input: &Input) -> bool {
    protocol::does_work(&input.method)
        || matches!(input.method.as_str(), "subscriptions/listen" | "tasks/result")
}

impl Sent {
    pub(crate) fn tests(&self, rule: &Rule) -> bool {
        self.claim.rule.id == rule.id
    }

    /// The entries in `reply`, if this asked for `list`.
    pub(crate) fn listed<'a>(&self, list: &List, reply: &'a Message) -> &'a [Value] {
        let result = reply.result().filter(|_| self.input.method == list.method);
        result.map_or(&[], |result| list.entries(result))
    }

    /// Whether a correct client might have sent it.
    pub(crate) fn is_legal(&self) -> bool {
        self.claim.priority <= Priority::Unusual
    }
}
