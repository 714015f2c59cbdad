//! One reply for each request, and none for anything else. The judge calls these as it matches
//! replies to inputs.

use super::{
    Claim, Concern, Due, Expects, Form, Input, Level, Message, Priority, Rule, Section, Sent,
    Severity, Symptom, Verdicts, crash,
};
use crate::Revision::{V2024_11_05, V2025_03_26};
use crate::spec::protocol::{self, code};
use crate::text::brief;

pub(crate) const RULES: &[&Rule] = &[
    &ANSWERED,
    &SINGLE_REPLY,
    &ID_ECHOED,
    &STRAY_REPLY,
    &NOTIFICATION_SILENT,
    &MALFORMED_ANSWERED,
];

pub(crate) const RESPONSES: Section =
    &[(V2024_11_05, "basic/messages#responses"), (V2025_03_26, "basic#responses")];
pub(crate) const NOTIFICATIONS: Section =
    &[(V2024_11_05, "basic/messages#notifications"), (V2025_03_26, "basic#notifications")];
pub(crate) const ERROR_CODES: Section =
    &[(V2024_11_05, "https://www.jsonrpc.org/specification#error_object")];

pub(crate) static ANSWERED: Rule = Rule {
    id: "jsonrpc/answered",
    section: RESPONSES,
    summary: "Every request gets a reply.",
    fix: "Send a result or an error on every path through the handler, and catch what it throws.",
    ..Rule::ANY
};

static SINGLE_REPLY: Rule = Rule {
    id: "jsonrpc/single-reply",
    section: RESPONSES,
    summary: "No request is answered twice.",
    fix: "Return once the reply is written; an error handler must not answer again.",
    ..Rule::ANY
};

static ID_ECHOED: Rule = Rule {
    id: "jsonrpc/id-echoed",
    section: RESPONSES,
    summary: "A reply carries the id of its request, with the same type and value.",
    fix: "Copy the id from the request without converting it, in errors too.",
    ..Rule::ANY
};

static STRAY_REPLY: Rule = Rule {
    id: "jsonrpc/stray-reply",
    section: RESPONSES,
    summary: "Every reply belongs to a request that was sent.",
    fix: "Write a result or an error only in answer to a request; use a notification for the rest.",
    ..Rule::ANY
};

pub(crate) static NOTIFICATION_SILENT: Rule = Rule {
    id: "jsonrpc/notification-silent",
    section: NOTIFICATIONS,
    summary: "A notification gets no reply, not even an error.",
    fix: "Write nothing for a message without an `id`, whatever its method.",
    ..Rule::ANY
};

static MALFORMED_ANSWERED: Rule = Rule {
    id: "jsonrpc/malformed-answered",
    level: Level::Advice,
    section: ERROR_CODES,
    summary: "A malformed request whose id can be read gets an error, or its client waits for ever.",
    fix: "Where a message fails validation and has an `id`, answer it with error -32600.",
    ..Rule::ANY
};

/// What the session knows of a wait that ran out.
#[derive(Debug, Default)]
pub(crate) struct Wait {
    /// Whether it was the much longer one, which honest work without a reason does not outlast.
    pub was_longest: bool,
    /// What the server logged meanwhile.
    pub logged: String,
}

impl Wait {
    /// Whether the handler of `sent` seems to have crashed.
    pub(crate) fn shows_crash(&self, sent: &Sent) -> bool {
        matches!(sent.due, Due::Reply | Due::Work)
            && protocol::does_work(&sent.input.method)
            && crash::has_trace(&self.logged)
    }
}

/// The claim on an input that no rule is more particular about.
pub(super) fn default_claim(input: &Input) -> Claim {
    match input.form {
        Form::Request => Claim::reply(&ANSWERED, Priority::Unclaimed),
        Form::Notification => Claim::survival(&NOTIFICATION_SILENT, Priority::Unclaimed),
        _ => Claim::survival(&ANSWERED, Priority::Unclaimed),
    }
}

pub(super) fn matched(sent: &Sent, verdicts: &mut Verdicts) {
    if sent.input.form == Form::Request {
        for rule in [&ANSWERED, &SINGLE_REPLY, &ID_ECHOED, &STRAY_REPLY] {
            verdicts.held(rule);
        }
    } else if sent.due == Due::Courtesy {
        verdicts.held(&MALFORMED_ANSWERED);
    }
}

/// Holds a reply to what the claim on its input expects.
pub(super) fn judge_expected(sent: &Sent, reply: &Message, verdicts: &mut Verdicts) {
    let Sent { input, claim, .. } = sent;
    let got = || format!("{} got {}", sent.outline(), reply.outline());
    // Over HTTP, the status is all that is asked of the refusal of what is no message.
    let refused_early = matches!(reply.status(), Some(400..500)) && !input.is_well_formed();
    match claim.expects {
        Expects::Error { .. } if refused_early => {}
        // It may ask for what is missing.
        Expects::Error { .. }
            if claim.priority == Priority::Wrong
                && input.method == "prompts/get"
                && reply.input_required().is_some() => {}
        Expects::Status { status, code, served, otherwise }
            if reply.status() != Some(status) || code.is_some() && reply.code() != code =>
        {
            // A gateway may refuse in the server's place, and owes only some status of error.
            let may_be_gateway = code.is_some()
                && reply.code().is_none()
                && matches!(reply.status(), Some(400..500));
            let otherwise = if may_be_gateway { Some(Severity::Warn) } else { otherwise };
            if let Some(severity) = if reply.result().is_some() { served } else { otherwise } {
                let error = code.map_or(String::new(), |code| format!(" and error {code}"));
                let expected = format!("status {status}{error}");
                verdicts.broke(claim.rule, got()).severity(severity).expected(expected);
            }
        }
        Expects::Result if reply.result().is_none() => {
            verdicts.broke(claim.rule, got()).expected("a result");
        }
        Expects::Error { codes, other_code }
            if !reply.code().is_some_and(|code| codes.contains(&code)) =>
        {
            let severity = if reply.is_refusal() { other_code } else { claim.rule.severity() };
            let codes: Vec<String> = codes.iter().map(i64::to_string).collect();
            let expected = format!("error {}", codes.join(" or "));
            verdicts.broke(claim.rule, got()).severity(severity).expected(expected);
        }
        _ => {}
    }
}

pub(super) fn id_altered(sent: &Sent, reply: &Message, verdicts: &mut Verdicts) {
    let Some(id) = sent.input.id.as_ref().filter(|_| sent.input.form == Form::Request) else {
        return;
    };
    let echo = reply.stated_id();
    if echo.is_none() && reply.error().is_some() && sent.input.is_huge() {
        // A parser that stops at its size limit never reads the id.
        return;
    }
    let was_unreadable = matches!(reply.code(), Some(code::PARSE_ERROR | code::INVALID_REQUEST));
    if echo.is_none() && was_unreadable && sent.claim.priority == Priority::Unusual {
        // The id was lost with the rest, so the cause is whatever set the request apart.
        let message = format!("{} is legal, and got {}", sent.outline(), reply.outline());
        verdicts
            .broke(sent.claim.rule, message)
            .expected(format!("a reply with the id {}", brief(id)));
        return;
    }
    let is_under_test = sent.claim.concern == Concern::Id || !id.as_written().is_ascii();
    let rule = if is_under_test { sent.claim.rule } else { &ID_ECHOED };
    let message = match echo {
        Some(echo) => format!("the id {} came back as {}", brief(id), brief(echo)),
        None => format!("the reply to {} has no id", sent.outline()),
    };
    verdicts.broke(rule, message).expected(format!("the id {}", brief(id)));
}

pub(super) fn answered_again(sent: &Sent, verdicts: &mut Verdicts) {
    verdicts.broke(&SINGLE_REPLY, format!("{} was answered twice", sent.outline()));
}

pub(super) fn answered_notification(sent: &Sent, verdicts: &mut Verdicts) {
    let message = format!("the notification {} got a reply", sent.outline());
    verdicts.broke(&NOTIFICATION_SILENT, message).expected("nothing");
}

pub(super) fn stray(reply: &Message, verdicts: &mut Verdicts) {
    let id = reply.id.as_ref().map_or("no id".to_owned(), |id| format!("the id {}", brief(id)));
    verdicts.broke(&STRAY_REPLY, format!("{} with {id} answers no request", reply.outline()));
}

/// `refusal` is an error without an id that came in place of the reply.
pub(super) fn unanswered(sent: &Sent, wait: &Wait, refusal: Option<&str>, verdicts: &mut Verdicts) {
    if wait.shows_crash(sent) {
        let message =
            format!("{} was never answered, and the server logged a crash", sent.outline());
        verdicts.broke(&ANSWERED, message).symptom(Symptom::Silence).expected("a reply");
        return;
    }
    if sent.due == Due::Work && protocol::does_work(&sent.input.method) {
        // It may be honest work, so it only warns; but nothing shows that a reply would come.
        let message = format!("{} got no reply in time", sent.outline());
        verdicts
            .warn(&ANSWERED, message)
            .symptom(Symptom::Silence)
            .expected("a reply; if the work takes this long, raise --timeout");
        return;
    }
    let (rule, severity) = match (sent.due, sent.input.form) {
        // A tool that took its bad arguments may be at work on them.
        (Due::Reply, _) if sent.claim.concern == Concern::BadArguments => {
            (sent.claim.rule, Severity::Warn)
        }
        // Nothing in an ordinary request explains it, so the handler has lost its way.
        (Due::Reply, _)
            if sent.claim.priority == Priority::Plain
                && !matches!(sent.claim.expects, Expects::Result) =>
        {
            (&ANSWERED, Severity::Fail)
        }
        (Due::Reply, _) => (sent.claim.rule, Severity::Fail),
        (Due::Courtesy, Form::Request) => (sent.claim.rule, Severity::Warn),
        (Due::Courtesy, _) => (&MALFORMED_ANSWERED, Severity::Warn),
        _ => return,
    };
    let message = match refusal {
        Some(error) => format!("{} got only {error} without an id", sent.outline()),
        None => format!("{} was never answered", sent.outline()),
    };
    verdicts.broke(rule, message).severity(severity).symptom(Symptom::Silence).expected("a reply");
}
