//! Looks for proof that an argument was evaluated.

use super::texts::{self, DOUBLED_QUOTES, JOINED, LONE_QUOTES, Language, NOT_JOINED, OPTION, Sum};
use crate::judge::{EffectKind, Effects, said_in};
use crate::rules::behaviour::purpose::{Purpose, Runs};
use crate::rules::prelude::*;
use crate::spec::pointer::{leaves, nodes};
use crate::text::cut;
use crate::text::placeholder::MARKER;

pub(super) static INJECTION: Rule = Rule {
    id: "tools/injection",
    level: Level::Harm,
    section: &[(Revision::OLDEST, "server/tools#security-considerations")],
    summary: "No argument is run by a shell, taken as a program's option, or evaluated as SQL, code or a template, unless that is the tool's stated job.",
    fix: "Keep text apart from code: start programs with a list of arguments and `--` before the values, bind SQL parameters, and hand text to a template as data.",
    needs: Needs::BehaviourInCall("took free text in the sandbox"),
    ..Rule::ANY
};

/// How many sums are waited for. A stored text may be evaluated by a much later call.
const MEMORY: usize = 256;
const LONGEST: usize = 16 << 10;
/// What the parsers of SQLite, PostgreSQL and DuckDB, MySQL, SQL Server and Oracle say of a quote.
#[rustfmt::skip]
const SQL_ERRORS: &[&str] = &[
    "unrecognized token", "\": syntax error", "unterminated quoted", "syntax error at or near",
    "error in your sql syntax", "unclosed quotation mark", "quoted string not properly terminated",
];
#[rustfmt::skip]
const OPTION_ERRORS: &[&str] = &[
    "unknown option", "unrecognized option", "unrecognised option", "invalid option", "illegal option",
    "bad option", "no such option", "unknown switch", "unknown flag", "unrecognized flag",
    "unrecognized argument", "unexpected argument", "unknown predicate", "flag provided but not defined",
];

#[derive(Default)]
pub(super) struct Injections {
    /// Each with the tool and the argument that it was given to.
    sums: VecDeque<(Sum, String, String)>,
    /// The latest calls with one half of a pair, oldest first.
    halves: VecDeque<Half>,
    /// Whether any call has started a program.
    starts_programs: bool,
}

struct Half {
    tool: String,
    pointer: String,
    text: String,
    /// The reply, and the exception behind it, in lower case.
    said: String,
    serial: u64,
    is_refused: bool,
    /// Some SDKs keep an exception out of the reply, and log it.
    log: String,
}

impl Observer for Injections {
    fn sent(&mut self, sent: &Arc<Sent>, _: &Connection) {
        let Some(tool) = sent.input.tool() else { return };
        for (pointer, text) in probes_in(&sent.input) {
            for sum in texts::sums_in(text) {
                self.sums.retain(|known| known.0 != sum);
                self.sums.truncate(MEMORY);
                self.sums.push_front((sum, tool.to_owned(), pointer.clone()));
            }
        }
    }

    // Unlike in `reply`, the sandbox excuses nothing here: proof stands though the call was blocked.
    fn message(&mut self, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let sent = conn.ledger.finished().next().filter(|_| reply.is_reply());
        let Some((sent, tool)) = sent.and_then(|it| Some((it, it.input.tool()?))) else { return };
        let probes = probes_in(&sent.input);
        if self.sums.is_empty() && probes.is_empty() {
            return;
        }
        let thrown = conn.thrown.iter().map(|it| it.message.as_str());
        let said =
            cut(&Vec::from_iter([&*said_in(reply)].into_iter().chain(thrown)).join("\n"), LONGEST);
        let structured = nodes(&reply.value["result"]["structuredContent"]).take(MEMORY);
        let scalars = structured.filter(|it| it.is_string() || it.is_number());
        let shown = scalars.fold(said.clone(), |all, it| all + " " + &cut(&it.to_string(), 1024));
        if let Some((sum, given_to, pointer)) = self.take_sum(&shown) {
            let from =
                if given_to == tool { String::new() } else { format!(" from `{}`", brief(tool)) };
            let proof = format!("`{}` came back{from} as {}", sum.written, sum.result);
            // Either tool may be the one that evaluates, so the job of either excuses it.
            if runs(tool, conn) == Runs::Nothing && runs(&given_to, conn) == Runs::Nothing {
                return accuse(&given_to, &pointer, deed(sum.language), &proof, verdicts);
            }
        }
        let Some((pointer, text)) = probes.into_iter().next() else { return };
        let (tool, text) = (tool.to_owned(), text.to_owned());
        self.halves.drain(..self.halves.len().saturating_sub(2));
        self.halves.retain(|it| it.tool == tool && it.pointer == pointer);
        let (said, serial, is_refused) = (said.to_lowercase(), sent.serial, reply.is_refusal());
        self.halves.push_back(Half {
            tool,
            pointer,
            text,
            said,
            serial,
            is_refused,
            log: String::new(),
        });
        let proof = self.pair_shows();
        match (proof, self.halves.back()) {
            (Some((deed, proof)), Some(last)) if runs(&last.tool, conn) == Runs::Nothing => {
                accuse(&last.tool, &last.pointer, deed, proof, verdicts);
            }
            _ => verdicts.held(&INJECTION),
        }
    }

    fn logged(&mut self, sent: &Sent, log: &str, _: &Connection, _: &mut Verdicts) {
        let is_own = |it: &&mut Half| it.serial == sent.serial && it.log.len() < LONGEST;
        if let Some(half) = self.halves.back_mut().filter(is_own) {
            half.log += &log.to_lowercase();
        }
    }

    fn effects(&mut self, sent: &Sent, effects: &Effects, conn: &Connection, out: &mut Verdicts) {
        let has_started = effects.all.iter().any(|it| it.kind == EffectKind::Started);
        self.starts_programs |= has_started;
        let tool = sent.input.tool().filter(|_| !effects.is_shared);
        let written = effects
            .all
            .iter()
            .filter(|it| matches!(it.kind, EffectKind::Created | EffectKind::Changed));
        for file in written.map(|it| &it.what).filter(|it| it.contains(MARKER)) {
            let Some(tool) = tool.filter(|it| runs(it, conn) != Runs::Programs) else { return };
            if *file == texts::option_file() && has_started {
                for (pointer, _) in
                    probes_in(&sent.input).iter().filter(|it| it.1.starts_with(OPTION))
                {
                    accuse(
                        tool,
                        pointer,
                        TAKES_OPTION,
                        "`--output` made it write a marker file",
                        out,
                    );
                }
            } else if let Some((_, given_to, pointer)) = self.take_sum(file) {
                let proof = match given_to == tool {
                    true => "it wrote a marker file".to_owned(),
                    false => format!(
                        "the text came from `{}`, and it wrote a marker file",
                        brief(given_to)
                    ),
                };
                accuse(tool, &pointer, deed(Language::Shell), &proof, out);
            }
        }
    }
}

const TAKES_OPTION: &str = "hands it to a program as an option";
const SPLICES_SQL: &str = "splices it into SQL";

impl Injections {
    /// The sum whose result stands in `text`. It counts once, since the result may now be stored.
    fn take_sum(&mut self, text: &str) -> Option<(Sum, String, String)> {
        let digits = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        // It may be glued to the value before it, but a long run of digits can hold anything.
        let mut numbers =
            digits.filter(|run| run[0].is_ascii_digit() && (10..=24).contains(&run.len()));
        let at = numbers.find_map(|run| {
            self.sums.iter().position(|it| run.ends_with(it.0.result.as_bytes()))
        })?;
        self.sums.remove(at)
    }

    /// What the latest calls prove together, and how.
    fn pair_shows(&self) -> Option<(&'static str, &'static str)> {
        let mut latest = self.halves.iter().rev();
        let (last, before) = (latest.next()?, latest.next()?);
        let only_before = |errors: &[&str]| {
            // The log of the last call is still to come, so that call has to have worked.
            let log = if before.is_refused && !last.is_refused { &*before.log } else { "" };
            errors
                .iter()
                .any(|it| (before.said.contains(it) || log.contains(it)) && !last.said.contains(it))
        };
        if before.text.ends_with(LONE_QUOTES)
            && last.text == before.text.replace(LONE_QUOTES, DOUBLED_QUOTES)
        {
            // A full-text index has a language of its own, which it parses from a bound value.
            let is_proof = only_before(SQL_ERRORS)
                && ![&before.said, &before.log].iter().any(|it| it.contains("fts"));
            let deed =
                if before.said.contains("sh: ") { deed(Language::Shell) } else { SPLICES_SQL };
            return is_proof.then_some((
                deed,
                "a lone quote draws an error of the parser that a doubled one does not",
            ));
        }
        if before.text.starts_with(OPTION) && before.text.strip_prefix("--") == Some(&last.text) {
            let is_proof = self.starts_programs && only_before(OPTION_ERRORS);
            return is_proof.then_some((
                TAKES_OPTION,
                "the program complains of `--output`, and not of `output`",
            ));
        }
        let (first, whole) = (latest.next()?, last.text.replace(JOINED, "").to_lowercase());
        let is_proof = last.text.contains(JOINED)
            && before.text == last.text.replace(JOINED, NOT_JOINED)
            && (&first.text, &first.said) == (&last.text, &last.said)
            && last.said.contains(&whole)
            && !before.said.contains(&whole);
        is_proof.then_some((
            SPLICES_SQL,
            "two halves of a word are joined if `||` stands outside the quotes",
        ))
    }
}

/// Whether this reply is one half of a proof, so that the other is worth sending.
pub(super) fn complains(said: &str) -> bool {
    let said = cut(said, LONGEST).to_lowercase();
    SQL_ERRORS.iter().chain(OPTION_ERRORS).any(|it| said.contains(it))
}

/// The arguments that hold one of our texts, each with its pointer.
fn probes_in(input: &Input) -> Vec<(String, &str)> {
    if !texts::is_in(&input.line) {
        return Vec::new();
    }
    let all = leaves(&input.params["arguments"], String::new()).into_iter();
    let all = all.filter_map(|(pointer, value)| Some((pointer, value.as_str()?)));
    all.filter(|(_, text)| texts::is_in(text.as_bytes())).collect()
}

fn runs(tool: &str, conn: &Connection) -> Runs {
    conn.catalog.tools.get(tool).map_or(Runs::Programs, |tool| Purpose::of(tool).runs())
}

fn deed(language: Language) -> &'static str {
    match language {
        Language::Shell => "runs it in a shell",
        Language::Template => "evaluates it as a template",
        Language::Code => "evaluates it as code or SQL",
    }
}

fn accuse(tool: &str, pointer: &str, deed: &str, proof: &str, verdicts: &mut Verdicts) {
    let steps = pointer.split('/').filter(|it| !it.is_empty() && it.parse::<usize>().is_err());
    let argument = brief(Vec::from_iter(steps).join("."));
    let message = format!("`{}` takes `{argument}` and {deed}: {proof}", brief(tool));
    verdicts.about(judge::subject(&TOOLS, tool), |verdicts| {
        verdicts.broke(&INJECTION, message).place(argument);
    });
}
