//! What the server writes to stdout.

use crate::judge::holds_message;
use crate::rules::prelude::*;
use crate::spec::MESSAGE_LIMIT;

pub(super) static GROUP: Group = Group::passive::<Output>(&[&ONLY_MESSAGES, &UTF8, &MESSAGE_SIZE]);

pub(super) const FRAMED: Rule = Rule {
    section: &[(V2024_11_05, "basic/transports#stdio"), (V2026_07_28, "basic/transports/stdio")],
    ..Rule::STDIO
};

static ONLY_MESSAGES: Rule = Rule {
    id: "stdio/only-messages",
    summary: "Each line on stdout is one whole message, and nothing else is written there.",
    fix: "Send logs, banners and the output of child processes to stderr, and end each message with one newline.",
    ..FRAMED
};

static UTF8: Rule = Rule {
    id: "stdio/utf8",
    summary: "What the server writes is UTF-8.",
    fix: "Set the encoding of stdout instead of leaving it to the locale.",
    ..FRAMED
};

static MESSAGE_SIZE: Rule = Rule {
    id: "stdio/message-size",
    level: Level::Advice,
    summary: "No line is longer than 32 MiB. Clients hold a whole line in memory, and mcp-assay stops reading at that size.",
    fix: "Page or shorten the result, and end each message with a newline.",
    ..FRAMED
};

#[derive(Default)]
struct Output;

impl Observer for Output {
    fn unframed(&mut self, unfinished: Option<&[u8]>, conn: &Connection, verdicts: &mut Verdicts) {
        if unfinished.is_none() {
            let message =
                format!("the server sent more than {} MiB in one piece", MESSAGE_LIMIT >> 20);
            verdicts.broke(&MESSAGE_SIZE, message);
        } else if conn.phase == Phase::InputClosed {
            // At any other time the server has died, and that is the cause to report.
            verdicts.broke(&ONLY_MESSAGES, "stdout ends in the middle of a line".to_owned());
        }
    }

    fn line(&mut self, frame: &Frame<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        if conn.transport != TransportKind::Stdio {
            return;
        }
        let (what, severity) = match frame {
            Frame::NotUtf8 => {
                return verdicts.judge(&UTF8, Some("a line on stdout is not UTF-8".to_owned()));
            }
            // Most clients skip it.
            Frame::Blank => ("blank", Severity::Warn),
            Frame::NotJson => ("not JSON", Severity::Fail),
            Frame::Batch(elements)
                if !elements.is_empty() && elements.iter().all(holds_message) =>
            {
                return;
            }
            frame if holds_message(frame) => {
                return GROUP.rules.iter().for_each(|rule| verdicts.held(rule));
            }
            _ => ("JSON, but not a JSON-RPC message", Severity::Fail),
        };
        verdicts.broke(&ONLY_MESSAGES, format!("a line on stdout is {what}")).severity(severity);
    }
}
