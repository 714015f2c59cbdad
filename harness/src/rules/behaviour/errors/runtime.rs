//! Tells a runtime's own error from an author's refusal, which an SDK sends in the same way.

use serde_json::Value;

use super::failure::{Case, Fault};
use super::rules::RUNTIME_ERROR;
use super::wordings::{self, CLASSES, CODEC, Class, DIVISION, KEY, NULL, PANIC, PATTERN};
use super::wordings::{RECURSION, TYPE};
use crate::judge::{Exception, Raiser, has_trace};
use crate::rules::behaviour::purpose::Runs;
use crate::spec::pointer::{nodes, strings};
use crate::text::refusal::{HEADLINE, WRAPPERS, says_nothing, unwrapped};
use crate::text::{brief, cut};
use crate::values::read::Words;
use crate::values::samples;

/// A longer request may be nested deeply enough to exhaust any stack.
const SHALLOW: usize = 2_000;

/// A runtime's error, as one line tells it.
struct Sighting {
    class: &'static Class,
    line: String,
    /// Where the runtime's words begin.
    start: usize,
    /// Whether no author would have written them.
    is_sure: bool,
}

/// The programming error behind a call that failed and `said` so.
pub(super) fn in_reply(case: &Case<'_>, said: &str) -> Option<Fault> {
    let told = headlines(said).iter().find_map(|line| sight(case, line));
    let Some(thrown) = case.thrown else {
        let told = told.filter(|it| !case.known.has(it.line[it.start..].trim()))?;
        let purpose = case.purpose();
        // Without the flag, a reader's reply may be the very file or log that was asked for.
        let may_quote = purpose.reports_errors() || purpose.takes("path file filename url");
        let is_content = !case.is_flagged && purpose.reads() && may_quote;
        let fails = told.is_sure && case.is_flagged && !purpose.reports_errors();
        return fault(case, &told, "failed with", fails).filter(|_| !is_content);
    };
    let root = thrown.cause.as_deref().filter(|_| thrown.raiser == Raiser::Author);
    let root = root.unwrap_or(thrown);
    if root.raiser == Raiser::Author {
        // No author words a refusal like this, so it was caught and thrown anew.
        return fault(case, &told.filter(|it| it.class.is(&NULL))?, "failed with", true);
    }
    let mut found = of_exception(case, root)?;
    let is_own_words = root.raiser == Raiser::Runtime || found.is_sure;
    if !is_own_words && !root.escaped {
        return None;
    }
    // What the author wrote before the runtime's words may show that the case was foreseen.
    let lead = said.find(root.message.lines().next()?).map_or("", |at| unwrapped(&said[..at]));
    if Words::of_prose(lead, 40).has(found.class.foreseen) {
        return None;
    }
    found.start = 0;
    fault(case, &found, "threw", is_own_words)
}

/// The programming error in what was logged during a call. `said` is its refusal, if it was one.
pub(super) fn in_log(case: &Case<'_>, said: Option<&str>, log: &str) -> Option<Fault> {
    let lines: Vec<_> = log.lines().map(str::trim).filter(|it| !it.is_empty()).collect();
    let names_exception = |line: &str| {
        let (kind, message) = line.split_once(": ").unwrap_or_default();
        let kind = kind.rsplit(' ').next().unwrap_or_default();
        let is_type = ["Error", "Exception", ".error"].iter().any(|it| kind.ends_with(it));
        (is_type || kind.ends_with("panic")) && !WRAPPERS.iter().any(|it| message.starts_with(it))
    };
    let is_panic = |at: usize| at > 0 && lines[at - 1].contains(" panicked at ");
    let at = (0..lines.len()).rfind(|at| names_exception(lines[*at]) || is_panic(*at))?;
    let line = cut(lines[at], HEADLINE);
    let is_raised = lines[at.saturating_sub(2)..at].iter().any(|it| it.starts_with("raise "));
    let found = match line.split_once(": ") {
        _ if is_panic(at) => by_phrase(&line).or_else(|| Some(sure(&PANIC, &line))),
        Some(("KeyError", key)) if is_key(key) && !is_raised => Some(sure(&KEY, &line)),
        Some((kind, _)) if kind.ends_with("TypeError") || kind == "ZeroDivisionError" => {
            by_phrase(&line)
                .filter(|it| it.is_sure || !is_raised)
                .filter(|it| !is_raised || it.class.is(&NULL))
        }
        _ => by_phrase(&line).filter(|it| it.is_sure),
    }?;
    // A server may log what it has handled, but it hardly plans for these.
    let is_never_planned =
        [&NULL, &TYPE, &PANIC].iter().any(|it| found.class.is(it)) || is_panic(at);
    let is_masked = said.is_some_and(says_nothing);
    let is_evidence = (is_masked || is_never_planned)
        && !case.known.has(line[found.start..].trim())
        && has_trace(log);
    fault(case, &found, "logged", said.is_some()).filter(|_| is_evidence)
}

/// Whether a message has words that only a runtime uses.
pub(crate) fn is_runtime_error(said: &str) -> bool {
    headlines(said).iter().any(|line| by_phrase(line).is_some_and(|it| it.is_sure))
}

fn fault(case: &Case<'_>, found: &Sighting, verb: &str, fails: bool) -> Option<Fault> {
    let shown = unwrapped(&found.line);
    let fault = case.fault(&RUNTIME_ERROR, format!("{verb} `{}`", brief(shown.trim())));
    let is_foreseen =
        Words::of_prose(unwrapped(&found.line[..found.start]), 40).has(found.class.foreseen);
    let place = found.class.name.to_owned();
    (!is_foreseen && !is_fair(case, found.class)).then_some(Fault { place, fails, ..fault })
}

/// Whether the error may be about an expression, a pattern or an encoding that the tool asked for.
fn is_fair(case: &Case<'_>, class: &Class) -> bool {
    let purpose = case.purpose();
    let is_in_own_code = case.thrown.is_some_and(|it| it.raiser == Raiser::Runtime && it.escaped);
    match purpose.runs() {
        _ if class.is(&PANIC) => false,
        Runs::Programs if !(class.is(&NULL) && is_in_own_code) => true,
        Runs::Expressions if !class.is(&NULL) => true,
        _ if class.is(&PATTERN) => purpose.mentions("regex regexp regular_expression pattern grep"),
        _ if class.is(&CODEC) => {
            purpose.name.has("decode encode base_64 hex unescape")
                || purpose.takes("encoding charset codec")
                || case.texts().any(samples::is_binary)
        }
        _ => class.is(&RECURSION) && case.input.line.len() > SHALLOW,
    }
}

/// The first line of the error, or of each text in it if it is JSON, and the last of a traceback.
fn headlines(said: &str) -> Vec<String> {
    let json = said.starts_with('{').then(|| serde_json::from_str::<Value>(said).ok()).flatten();
    let texts: Vec<&str> = json.as_ref().map_or(vec![said], |it| strings(it).take(8).collect());
    let lines = texts.into_iter().flat_map(|text| {
        let mut lines = text.lines().filter(|line| !line.trim().is_empty());
        let first = lines.next();
        [first, lines.next_back().filter(|_| text.contains("Traceback (most recent call last)"))]
    });
    lines.flatten().map(|line| cut(line, HEADLINE)).collect()
}

/// What one line shows, with nothing else to go by.
fn sight(case: &Case<'_>, line: &str) -> Option<Sighting> {
    let bare = unwrapped(line);
    let key = bare.strip_prefix("KeyError: ").unwrap_or(bare);
    if is_key(key) {
        // An author may raise a `KeyError` for the very key that the caller gave.
        let is_ours = case.texts().any(|text| text == key.trim_matches('\''));
        return Some(Sighting { is_sure: !is_ours, ..sure(&KEY, line) });
    }
    let found = by_phrase(line)?;
    let lead = unwrapped(&line[..found.start]);
    let is_quoted = lead.ends_with(['"', '`', '“'])
        || lead.ends_with(" '") && !line[found.start..].starts_with('N');
    if found.is_sure {
        return (!is_quoted).then_some(found);
    }
    let ends_line = found.class.common.iter().any(|it| line.ends_with(it));
    if found.class.is(&DIVISION) {
        let has_zero = nodes(case.arguments()).any(|it| it.as_f64() == Some(0.0) || it == "0");
        let is_wrapped = WRAPPERS.iter().any(|it| line.starts_with(it));
        let counts = ends_line && lead.is_empty() && (is_wrapped || !has_zero);
        return counts.then_some(Sighting { is_sure: !has_zero, ..found });
    }
    // JavaScript names a variable, where an author would name a thing or our own text.
    let name = lead.strip_prefix("TypeError: ").unwrap_or(lead);
    let is_variable = name.starts_with(|it: char| it.is_ascii_lowercase())
        && !name.contains(' ')
        && !case.texts().any(|text| text.contains(name));
    let is_sure = !line.ends_with(" is not defined");
    (ends_line && is_variable).then_some(Sighting { is_sure, ..found })
}

fn of_exception(case: &Case<'_>, thrown: &Exception) -> Option<Sighting> {
    let Exception { kind, message, raiser, .. } = thrown;
    let line = cut(&format!("{kind}: {}", message.lines().next().unwrap_or_default()), HEADLINE);
    // Built-in functions refuse with these types too, as in `Invalid URL`.
    let is_refusal = ["Invalid ", "fetch failed"].iter().any(|it| message.starts_with(it))
        || kind == "KeyError"
            && message.starts_with(['\'', '"'])
            && message.contains(' ')
            && !case
                .texts()
                .any(|text| !text.is_empty() && message.trim_matches(['\'', '"']) == text);
    let class = CLASSES.into_iter().find(|class| class.types.contains(&kind.as_str()));
    let class = class.filter(|_| *raiser == Raiser::Runtime && !is_refusal);
    by_phrase(&line).filter(|it| it.is_sure).or_else(|| Some(sure(class?, &line)))
}

fn by_phrase(line: &str) -> Option<Sighting> {
    let among = |phrases: fn(&Class) -> &[&str], is_sure| {
        CLASSES.into_iter().find_map(|class| {
            let start = phrases(class).iter().find_map(|it| wordings::find(line, it))?;
            Some(Sighting { class, line: line.to_owned(), start, is_sure })
        })
    };
    among(|class| class.phrases, true).or_else(|| among(|class| class.common, false))
}

fn sure(class: &'static Class, line: &str) -> Sighting {
    Sighting { class, line: line.to_owned(), start: 0, is_sure: true }
}

/// All that Python says of a missing key.
fn is_key(text: &str) -> bool {
    let key = text.strip_prefix('\'').and_then(|it| it.strip_suffix('\''));
    key.is_some_and(|key| !key.contains([' ', '\'']))
}
