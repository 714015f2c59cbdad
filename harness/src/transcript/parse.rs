//! Reads a transcript, and says where one is broken.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use super::format::{NEWEST_FORMAT, SIGNATURE, Step, Transcript};
use super::{Expectation, Pattern, Template};
use crate::Revision;
use crate::session::Control;
use crate::spec::TransportKind;
use crate::spec::http::HttpStep;
use crate::text::{RunError, brief};

const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
const BARE_CR: &str = "the lines end in CR alone; save the file with LF or CRLF line ends";

/// Says whether a rule has this id.
type IsRule = fn(&str) -> bool;

impl Transcript {
    pub(crate) fn load(path: &Path, is_rule: IsRule) -> Result<Self, RunError> {
        Self::load_numbered(path, is_rule).map(|(transcript, _)| transcript)
    }

    /// Also gives the number of each step's line.
    pub(crate) fn load_numbered(
        path: &Path,
        is_rule: IsRule,
    ) -> Result<(Self, Vec<usize>), RunError> {
        Self::parse_numbered(&crate::text::read_typed(path)?, is_rule)
            .map_err(|cause| RunError::at_line(path, cause))
    }

    /// The error holds a line number and the cause.
    #[cfg(any(test, feature = "internals"))]
    pub(crate) fn parse(source: &str, is_rule: IsRule) -> Result<Self, (usize, String)> {
        Self::parse_numbered(source, is_rule).map(|(transcript, _)| transcript)
    }

    fn parse_numbered(
        source: &str,
        is_rule: IsRule,
    ) -> Result<(Self, Vec<usize>), (usize, String)> {
        let numbered = source.lines().map(str::trim).zip(1..);
        let mut lines = numbered.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let (first, first_number) = lines.next().unwrap_or(("", 1));
        check_signature(first).map_err(|cause| match source.lines().next() {
            Some(all) if all.contains('\r') => (1, BARE_CR.to_owned()),
            _ => (first_number, cause),
        })?;

        let mut reader = Reader {
            transcript: Self::new(Revision::MODERN, Vec::new()),
            is_rule,
            has_revision: false,
            captures: HashSet::new(),
        };
        let mut step_lines = Vec::new();
        for (line, number) in lines {
            reader.read(line).map_err(|cause| (number, cause))?;
            step_lines.resize(reader.transcript.steps.len(), number);
        }
        if !reader.has_revision {
            return Err((first_number, "no `revision` line, such as `revision 2026-07-28`".into()));
        }
        if reader.transcript.steps.is_empty() {
            return Err((first_number, "the transcript has no steps".into()));
        }
        Ok((reader.transcript, step_lines))
    }
}

fn check_signature(line: &str) -> Result<(), String> {
    match line.strip_prefix(SIGNATURE).map(|format| format.trim().parse::<u32>()) {
        Some(Ok(1..=NEWEST_FORMAT)) => Ok(()),
        Some(Ok(format)) => Err(format!(
            "format {format} is unknown to this release, which reads formats 1 to {NEWEST_FORMAT}"
        )),
        _ => Err(format!("a transcript starts with the line `{SIGNATURE} 1`")),
    }
}

struct Reader {
    transcript: Transcript,
    is_rule: IsRule,
    has_revision: bool,
    captures: HashSet<String>,
}

impl Reader {
    fn read(&mut self, line: &str) -> Result<(), String> {
        let sign = [">>", ">", "<", "=", "~"]
            .into_iter()
            .find_map(|sign| Some((sign, line.strip_prefix(sign)?)));
        let (word, rest) = sign.or(line.split_once(char::is_whitespace)).unwrap_or((line, ""));
        let rest = rest.trim_start();
        let name = || serde_json::from_str(rest).unwrap_or(rest.to_owned());
        let transcript = &mut self.transcript;
        match (word, rest) {
            ("about", _) => transcript.about.push(rest.to_owned()),
            ("guards", _) if (self.is_rule)(rest) => transcript.guards.push(rest.to_owned()),
            ("guards", _) => return Err(format!("no rule is called `{}`", brief(rest))),
            ("revision", _) if self.has_revision => return Err("a second `revision` line".into()),
            ("revision", _) => {
                transcript.revision =
                    rest.parse::<Revision>().map_err(|unknown| unknown.to_string())?;
                self.has_revision = true;
            }
            ("transport", _) => {
                let known = TransportKind::ALL.into_iter().find(|kind| kind.as_str() == rest);
                transcript.transport = Some(known.ok_or("the transport is `stdio` or `http`")?);
            }
            ("tool" | "failing" | "subject", "") => return Err(format!("`{word}` needs a name")),
            ("tool", _) => transcript.tools.push(name()),
            ("failing", _) => transcript.failing.push(name()),
            ("subject", _) => transcript.subject = Some(name()),
            ("any-server", "") => transcript.any_server = true,
            ("sandbox", "") => transcript.sandbox = true,
            ("strict", "") => transcript.strict = true,
            ("=" | "~", _) => self.read_reply(rest, word == "~")?,
            _ => {
                let step = read_step(word, rest)?;
                self.check_captures(&step)?;
                self.transcript.steps.push(step);
            }
        }
        Ok(())
    }

    fn read_reply(&mut self, line: &str, is_recorded: bool) -> Result<(), String> {
        let steps = &mut self.transcript.steps;
        match steps.last_mut() {
            Some(Step::Reply(begun)) => begun.push(line),
            Some(Step::Expect(reply) | Step::Await(reply)) if reply.reply_to().is_some() => {
                steps.push(Step::Reply(Expectation::begin(line, is_recorded)?));
            }
            _ => {
                let cause = "an expected reply follows a step that waits for it, such as";
                return Err(format!(r#"{cause} `await {{"id":2}}`"#));
            }
        }
        Ok(())
    }

    fn check_captures(&mut self, step: &Step) -> Result<(), String> {
        let unknown = step.uses().into_iter().find(|name| !self.captures.contains(name));
        self.captures.extend(step.captures());
        unknown.map_or(Ok(()), |name| Err(format!("no earlier step has `{{capture {name}}}`")))
    }
}

fn read_step(word: &str, rest: &str) -> Result<Step, String> {
    Ok(match (word, rest) {
        (">", _) => Step::Send(Template::parse_line(rest)?),
        (">>", _) => Step::Send(Template::parse(rest, true)?),
        ("<", _) => Step::Expect(Pattern::parse(rest)?),
        ("await", _) => Step::Await(Pattern::parse(rest)?),
        ("sync", "") => Step::Control(Control::Sync),
        ("close", "") => Step::Control(Control::Close),
        ("restart", "") => Step::Control(Control::Restart),
        ("http", _) => Step::Control(Control::Http(HttpStep::parse(rest)?)),
        ("plant", "") => Step::Control(Control::Plant),
        ("measure", "") => Step::Control(Control::Measure),
        ("as", _) => Step::Control(Control::As(rest.parse()?)),
        ("pause", _) => match humantime::parse_duration(rest) {
            Ok(length) if length <= LONGEST_PAUSE => Step::Control(Control::Pause(length)),
            _ => return Err("`pause` takes a time of at most an hour, such as `300ms`".into()),
        },
        (
            "sync" | "close" | "restart" | "plant" | "measure" | "strict" | "any-server"
            | "sandbox",
            _,
        ) => {
            return Err(format!("`{word}` stands alone on its line"));
        }
        _ => {
            return Err(format!(
                "`{}` starts no line of a transcript; a message goes on one line after `>` or `<`",
                brief(word)
            ));
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"mcp-assay transcript 1
about Every kind of line.
guards jsonrpc/not-an-object
revision 2026-07-28
transport stdio
tool add
tool "two words"
strict

> {"id":1,"path":"{workspace}/é","pad":"{repeat 100 x}"}
await {"id":1,"result":{"requestState":"{capture state}"}}
> {"id":2,"requestState":"{$state}","a":"{forge $state splice 3 $state}","literal":"{{}workspace}"}
< {"id":2,"result":"{any}"}
>> \xc3(\n
pause 300ms
sync
restart
plant
> {"path":"{outside}/a"}
close
"#;

    fn parse(source: &str) -> Result<Transcript, (usize, String)> {
        Transcript::parse(source, |id| id == "jsonrpc/not-an-object")
    }

    #[test]
    fn writes_back_what_it_read() {
        assert_eq!(parse(SOURCE).unwrap().to_string(), SOURCE);
    }

    #[test]
    fn writes_back_whom_it_is_for_and_what_was_failing() {
        let source = SOURCE.replace("tool add", "any-server\ntool add");
        let source = source.replace("strict", "failing \"two words\"");
        assert_eq!(parse(&source).unwrap().to_string(), source);
    }

    #[test]
    fn an_untidy_file_reads_like_a_clean_one() {
        let untidy = format!("\n# note\n{}", SOURCE.replace('\n', " \r\n\r\n  "));
        assert_eq!(parse(&untidy), parse(SOURCE));
    }

    #[test]
    fn names_the_place_and_the_cause() {
        for (from, to, line, cause) in [
            ("transcript 1", "transcript 3", 1, "format 3"),
            ("\n", "\r", 1, "CR alone"),
            ("{$state}", "{$other}", 12, "capture other"),
            ("\\xc3", "\\xZZ", 14, "\\xNN"),
            ("splice 3", "splice", 12, "one number"),
            ("3 $state", "3", 12, "second state"),
            ("not-an-object", "other", 3, "no rule"),
            ("sync", "snyc", 16, "`snyc`"),
            ("< {", "< {{", 13, "JSON"),
            ("repeat 100", "repeat 99999999999", 10, "MiB"),
        ] {
            let error = parse(&SOURCE.replace(from, to)).unwrap_err();
            assert!(error.0 == line && error.1.contains(cause), "{error:?}");
        }
    }
}
