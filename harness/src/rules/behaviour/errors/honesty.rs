//! Replies that mislead the model about a failure or about a value.

use std::collections::BTreeSet;

use super::failure::{Case, Fault};
use super::rules::{FAILURE_AS_SUCCESS, HIDDEN_REQUIRED, OFFLINE, STACK_TRACE, UNFORMATTED};
use crate::judge::has_trace;
use crate::rules::behaviour::purpose::Runs;
use crate::spec::pointer::nodes;
use crate::text::{brief, cut};
use crate::values::generate::is_unknown_id;
use crate::values::read::Words;

/// A longer text is a document, which may well speak of `undefined` or of a network.
const LONGEST_MESSAGE: usize = 2_000;
const LONGEST_ERROR: usize = 16 << 10;
const MOST_ARGUMENTS: usize = 64;

pub(super) fn stack_trace(case: &Case<'_>, text: &str) -> Option<Fault> {
    // Inside JSON, the lines of a trace are escaped.
    let text = cut(text, LONGEST_ERROR).replace("\\n", "\n").replace("\\t", "\t");
    let is_frame = |line: &&str| {
        line.starts_with([' ', '\t'])
            && (line.contains("at ") || line.contains("File ") || line.contains(".go:"))
            || line.contains(".rb:")
    };
    let frame = text.lines().find(is_frame).filter(|_| has_trace(&text))?.trim();
    let purpose = case.purpose();
    let is_its_own = purpose.runs() != Runs::Programs
        && !purpose.reports_errors()
        && !case.known.has(frame)
        && (case.is_flagged || case.thrown.is_some() || !purpose.reads() || names_nothing(case));
    is_its_own.then(|| case.fault(&STACK_TRACE, "showed the model a stack trace".to_owned()))
}

/// `always_given` are the arguments that every successful call of the tool has had.
pub(super) fn hidden_required(
    case: &Case<'_>,
    said: &str,
    always_given: Option<&BTreeSet<String>>,
) -> Option<Fault> {
    let schema = &case.tool.definition["inputSchema"];
    let (properties, said) = (schema["properties"].as_object()?, cut(said, LONGEST_MESSAGE));
    let is_required = |name: &str| case.tool.requires(name);
    // A plain schema cannot say that one argument is needed only beside another.
    let conditions =
        "when if unless either or least one_of both together required_for required_with";
    let has_modes = properties.values().any(|it| it["enum"].is_array())
        || ["action", "operation", "mode", "command"].iter().any(|it| properties.contains_key(*it));
    let has_only_required =
        case.arguments().as_object().into_iter().flatten().all(|it| is_required(it.0));
    let tight: String = said.chars().filter(|it| !it.is_whitespace() && *it != '\\').collect();
    let (name, property) = properties.iter().take(MOST_ARGUMENTS).find(|(name, _)| {
        let is_left_out = case.arguments().get(name).is_none() && !is_required(name);
        is_left_out
            && always_given.is_none_or(|given| given.contains(*name))
            && (validator_demands(&said, &tight, name)
                || has_only_required && !has_modes && author_demands(&said, name))
    })?;
    let about = Words::of_prose(property["description"].as_str().unwrap_or_default(), 100);
    if Words::of_prose(&said, 200).has(conditions)
        || about.has("required needed") && about.has("for when if unless")
    {
        return None;
    }
    let what =
        format!("refused a call without `{}`, which its schema leaves optional", brief(name));
    Some(Fault { place: name.clone(), ..case.fault(&HIDDEN_REQUIRED, what) })
}

/// In the words of zod, pydantic, serde or a validator of JSON Schema. `tight` has no spaces.
fn validator_demands(said: &str, tight: &str, name: &str) -> bool {
    let ends_line = |line: &str| line.split("; ").any(|it| it.ends_with(&format!(" at {name}")));
    let told = [
        format!("\"path\":[\"{name}\"]"),
        format!("'{name}'isarequiredproperty"),
        format!("missingfield`{name}`"),
        format!("missingproperties:[\"{name}\""),
    ];
    told.iter().any(|it| tight.contains(it))
        || said.contains("validation error") && said.lines().any(ends_line)
        || ["Field required", "Missing required"]
            .iter()
            .any(|it| said.contains(&format!("\n{name}\n  {it}")))
}

fn author_demands(said: &str, name: &str) -> bool {
    let plain = said.to_lowercase().replace(['\'', '"', '`', ':'], "");
    let (plain, name) = (format!(" {}", plain.trim_end_matches(['.', '\n'])), name.to_lowercase());
    ["", "argument ", "parameter ", "field "].iter().any(|noun| {
        plain.ends_with(&format!(" {name} {noun}is required"))
            || plain.ends_with(&format!(" missing required {noun}{name}"))
            || plain.ends_with(&format!(" required {noun}{name} not found"))
    })
}

/// `said` is a failure that a result without `isError` tells in words, and `text` is that result.
/// It `had_cause` if the call met a wall or broke the schema.
pub(super) fn failure_as_success(
    case: &Case<'_>,
    said: &str,
    text: &str,
    had_cause: bool,
) -> Option<Fault> {
    let (purpose, opening) = (case.purpose(), Words::of_prose(said, 3));
    let is_plain = opening.has("error exception failed failure unable could_not cannot")
        || said.starts_with('❌')
        || text.starts_with('{') && ["\"error\"", "false"].iter().any(|it| text.contains(it));
    let quotes_input = case.texts().any(|it| it.len() >= 4 && said.contains(it) && it != said);
    // For a reader, "not found" is an answer, and other words may be those of what it has read.
    let is_failure = match purpose.reads() {
        true => {
            is_plain && (had_cause || case.thrown.is_some() || quotes_input || names_nothing(case))
        }
        false => is_plain || !said.contains("already"),
    };
    let is_report = purpose.reports_errors()
        || purpose.runs() == Runs::Programs
        || purpose.name.has("is has exist status ping parse detect");
    // A tool that asks and is turned down has done its work.
    let lower = cut(said, LONGEST_MESSAGE).to_lowercase();
    let is_declined =
        ["user declin", "user cancel", "user reject"].iter().any(|it| lower.contains(it));
    let is_echo = case.known.has(said.lines().next().unwrap_or_default());
    let what =
        format!("failed without `isError`: {}", brief(said.lines().next().unwrap_or_default()));
    (is_failure && !is_report && !is_declined && !is_echo)
        .then(|| case.fault(&FAILURE_AS_SUCCESS, what))
}

pub(super) fn unformatted(case: &Case<'_>, text: &str) -> Option<Fault> {
    let text = Some(text).filter(|it| it.len() <= LONGEST_MESSAGE)?;
    let (word, line) = case.known.unsent_words().find_map(|word| {
        // Validators say what they have received.
        let counts = |line: &&str| match word {
            "undefined" => !case.is_flagged && stands_for_value(line, word),
            _ => line.contains(word),
        };
        let is_code = |line: &&str| {
            ["`", "=>", "==", ";", "//"].iter().any(|it| line.replace("://", "").contains(it))
        };
        Some((word, text.lines().filter(counts).find(|line| !is_code(line))?))
    })?;
    let purpose = case.purpose();
    let may_quote = purpose.runs() != Runs::Nothing
        || purpose.reports_errors()
        || purpose.mentions("undefined javascript typescript documentation")
        || purpose.reads() && purpose.takes("path file filename url");
    let what = format!("has `{word}` in its reply: {}", brief(line.trim()));
    (!may_quote).then(|| case.fault(&UNFORMATTED, what))
}

/// Whether the word stands where a value was to be, and is not plain English.
fn stands_for_value(line: &str, word: &str) -> bool {
    let leads =
        "is are be was were an or and if as still remain left become return null received got";
    let nouns = "behavior behaviour variable reference symbol name function method value term type \
        property key field index error when if";
    line.match_indices(word).any(|(at, _)| {
        let (before, after) = (&line[..at], &line[at + word.len()..]);
        let is_joined = |it: char| it.is_alphanumeric() || it == '_';
        let previous = before.strip_suffix(' ').and_then(|it| it.rsplit(' ').next());
        let previous = previous.filter(|it| !it.ends_with(':')).unwrap_or_default();
        let is_inside_word = before.ends_with(is_joined) || after.starts_with(is_joined);
        let is_adjective = after.starts_with(' ') && Words::of_prose(after, 1).has(nouns);
        !(is_inside_word || is_adjective || Words::of_prose(previous, 1).has(leads))
    })
}

/// A call has succeeded with `text` although its connection was refused.
pub(super) fn offline_success(case: &Case<'_>, text: &str) -> Option<Fault> {
    let (purpose, words) = (case.purpose(), Words::of_prose(text, 400));
    let admits = "offline unreachable unavailable refused fail failed failure error unable cannot \
        could_not couldn not false down cache cached stale fallback local locally default queued \
        pending background later scheduled started retry timeout timed warning skipped closed unknown \
        disconnected unhealthy degraded";
    let network = "fetch download upload send sync remote api http webhook online publish push web";
    let needs_it = case.tool.hint("openWorldHint") == Some(true)
        || purpose.is_about(network)
        || purpose.reads() && purpose.takes("url host endpoint");
    // A search that gives little has probably lost its hits, and not just a report on its use.
    let is_empty = ["[]", "{}", "null", ""].contains(&text.trim()) && purpose.reads();
    let is_hidden = (needs_it || is_empty)
        && case.tool.hint("openWorldHint") != Some(false)
        && text.len() <= LONGEST_MESSAGE
        && !words.has(admits)
        && !purpose.reports_errors()
        && !purpose.is_about("cache cached offline fallback background queue effort status");
    let what = format!("reported success although its connection was refused: {}", brief(text));
    is_hidden.then(|| case.fault(&OFFLINE, what))
}

/// Whether the call asks for something that cannot exist, so that its reply is no stored text.
fn names_nothing(case: &Case<'_>) -> bool {
    nodes(case.arguments()).any(is_unknown_id)
}
