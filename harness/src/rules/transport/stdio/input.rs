//! Lines as pipes really deliver them, and bytes that are no line of the protocol.

use super::output::FRAMED;
use crate::rules::cases::harmless_line;
use crate::rules::features::tools;
use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group::probed::<Lines>(&[
    Probe::new("split lines", &[&SPLIT_LINE], split),
    Probe::new("joined lines", &[&JOINED_LINES], joined),
    Probe::new("long lines", &[&LONG_LINE], long),
    Probe::new("non-ASCII text", &[&NON_ASCII], non_ascii),
    Probe::new("white space", &[&WHITE_SPACE], white_space),
    Probe::new("blank lines", &[&BLANK_LINE], |prober| send_each(prober, &[b"\n", b" \r\n"])),
    Probe::new("invalid UTF-8", &[&INVALID_UTF8], invalid_utf8),
]);

static SPLIT_LINE: Rule = Rule {
    id: "stdio/split-line",
    summary: "A request that arrives in several reads gets its reply once the whole line has come.",
    fix: "Keep unread bytes in a buffer that outlives each read, and decode only whole lines.",
    ..FRAMED
};

static JOINED_LINES: Rule = Rule {
    id: "stdio/joined-lines",
    summary: "When several requests arrive in a single read, each of them gets a reply.",
    fix: "After each read, handle every complete line in the buffer.",
    ..FRAMED
};

static LONG_LINE: Rule = Rule {
    id: "stdio/long-line",
    level: Level::Survival,
    summary: "A request of 1 MiB gets a result or an error, and the server keeps running.",
    fix: "Raise the line reader's size limit. For a longer line, skip to the next newline and answer with an error.",
    ..FRAMED
};

static NON_ASCII: Rule = Rule {
    id: "stdio/non-ascii",
    summary: "Text beyond ASCII is read as UTF-8, and only a newline ends a line.",
    fix: "Decode stdin as UTF-8 whatever the locale, and split on `\\n` alone, not on U+2028 or U+0085.",
    ..FRAMED
};

static WHITE_SPACE: Rule = Rule {
    id: "stdio/white-space",
    summary: "A request is served with spaces around it or a carriage return before its newline.",
    fix: "Give the whole line to a JSON parser, which ignores both.",
    ..FRAMED
};

static BLANK_LINE: Rule = Rule {
    id: "stdio/blank-line",
    level: Level::Survival,
    summary: "The server keeps running after a blank line.",
    fix: "Skip an empty line, and do not mistake it for the end of input.",
    ..FRAMED
};

static INVALID_UTF8: Rule = Rule {
    id: "stdio/invalid-utf8",
    level: Level::Survival,
    summary: "The server keeps running after a line that is not UTF-8.",
    fix: "Read bytes, and treat a line that cannot be decoded as a parse error.",
    ..FRAMED
};

/// Long enough for a waiting server to read the first piece by itself.
const GAP: Duration = Duration::from_millis(40);
/// Two-, three- and four-byte characters, and those that some libraries take for line ends.
const TEXT: &str = "é日本😀\u{2028}\u{85}";

#[derive(Default)]
struct Lines;

impl Observer for Lines {
    fn answered_early(&mut self, reply: &Message, verdicts: &mut Verdicts) {
        let message = format!("a line that was only partly sent got {}", reply.outline());
        verdicts.broke(&SPLIT_LINE, message).expected("nothing until the newline");
    }

    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        let (rule, words) = match input.form {
            Form::Blank => {
                return Some(Claim::survival(&BLANK_LINE, Priority::Malformed));
            }
            Form::NotUtf8 => {
                return Some(Claim::survival(&INVALID_UTF8, Priority::Malformed));
            }
            // In a call, the server's own code is the likelier cause of trouble.
            Form::Request if protocol::does_work(&input.method) => return None,
            Form::Request if input.is_huge() => (&LONG_LINE, "on a very long line"),
            Form::Request if input.delivery.split => (&SPLIT_LINE, "written in pieces"),
            Form::Request if input.delivery.joined => {
                (&JOINED_LINES, "in one write with another line")
            }
            Form::Request if !input.line.is_ascii() => (&NON_ASCII, "with text beyond ASCII"),
            Form::Request if input.line.trim_ascii().len() < input.line.len() => {
                (&WHITE_SPACE, "with white space or CRLF around it")
            }
            _ => return None,
        };
        Some(Claim::reply(rule, Priority::Unusual).described(words))
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        // A server may find the id in a line that it has mangled, and answer under it.
        let must_be_read = [&SPLIT_LINE, &JOINED_LINES, &NON_ASCII, &WHITE_SPACE];
        if reply.code() == Some(code::PARSE_ERROR) && must_be_read.iter().any(|it| sent.tests(it)) {
            let message = format!("{} is valid JSON, and got a parse error", sent.outline());
            verdicts.broke(sent.claim.rule, message).expected("a result");
        }
    }
}

fn split(prober: &mut Prober<'_>) {
    prober.case(|session| {
        let line = harmless_line(session) + "\n";
        send_in_two(session, line.as_bytes(), line.len() / 2)
    });
    // The cut falls inside a character. Its id is plain, since only the framing is under test.
    prober.case(|session| {
        let id = session.fresh_id();
        let line = session.request_line(&id, session.harmless_method(), padded("😀")) + "\n";
        send_in_two(session, line.as_bytes(), line.find('😀').unwrap_or(0) + 2)
    });
    // A reader that is interrupted to write a reply may drop the half that it has read.
    let slow = tools::slow_call(prober);
    prober.case(|session| {
        let first = match slow {
            Some((call, _)) => session.begin("tools/call", call),
            None => session.begin(session.harmless_method(), json!({})),
        };
        let line = harmless_line(session) + "\n";
        let (start, rest) = line.as_bytes().split_at(line.len() / 2);
        session.send_bytes(start);
        session.wait(&first)?;
        session.send_bytes(rest);
        Ok(())
    });
}

fn send_in_two(session: &mut Session, line: &[u8], cut: usize) -> SessionResult {
    session.send_bytes(&line[..cut]);
    session.pause(GAP)?;
    session.send_bytes(&line[cut..]);
    Ok(())
}

fn joined(prober: &mut Prober<'_>) {
    cases::send(prober, |session| [(); 3].map(|()| harmless_line(session)).join("\n"));
}

fn long(prober: &mut Prober<'_>) {
    prober
        .case(|session| Ok(session.begin(session.harmless_method(), padded(&"x".repeat(1 << 20)))));
}

fn non_ascii(prober: &mut Prober<'_>) {
    // The id is the one piece of text that every server sends back.
    let id = Id::from_json(&format!("\"{TEXT}\""));
    cases::send(prober, |session| cases::harmless_line_as(session, &id));
}

fn white_space(prober: &mut Prober<'_>) {
    for (before, after) in [("", "\r"), (" \t", " ")] {
        cases::send(prober, |session| format!("{before}{}{after}", harmless_line(session)));
    }
}

fn invalid_utf8(prober: &mut Prober<'_>) {
    send_each(
        prober,
        &[b"\xc3\x28\n", b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/\xff\"}\n"],
    );
}

fn send_each(prober: &mut Prober<'_>, lines: &[&[u8]]) {
    for line in lines {
        cases::without_reply(prober, |session| session.send_bytes(line));
    }
}

fn padded(text: &str) -> Value {
    json!({"_meta": {"invalid.mcp-assay/padding": text}})
}
