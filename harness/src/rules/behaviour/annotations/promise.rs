//! Reads whether a tool says that it leaves alone what exists, and which arguments that is about.

use std::sync::LazyLock;

use regex::Regex;

use crate::explore::{Anatomy, Part};
use crate::rules::behaviour::purpose::has_word;
use crate::rules::prelude::*;
use crate::spec::pointer;

const LONGEST_TEXT: usize = 4_000;
const OVERRIDES: &str = "overwrite force replace upsert exist clobber mode";

static REFUSES: LazyLock<Regex> = LazyLock::new(|| {
    let refusal = r"\b(fail|error|refus|reject|throw|rais|abort)";
    let taken = r"(already exist|\b(if|when)\b[^,]{1,60}\b(exists|is taken))";
    let spares =
        r"(\bnot|n't|\bnever|\bwithout) (be )?(overwrit|clobber)|must not (already )?exist";
    Regex::new(&format!("(?i){taken}.*{refusal}|{refusal}.*{taken}|{spares}")).expect("it is valid")
});
/// These turn the sense round, as in "no error if it exists".
static DENIES: LazyLock<Regex> = LazyLock::new(|| {
    let denied = r"(\bnot|n't|\bno|\bnever|\bwithout|instead of|rather than) (\w+ ){0,2}(fail|error|rais|throw)";
    let absent = r"\bif (no|neither)\b|\bwhen no\b|(is|be|are) (overwritten|replaced|updated)";
    Regex::new(&format!("(?i){denied}|{absent}")).expect("it is valid")
});

/// The sentence in which the tool says so, unless these arguments may ask for something else.
pub(super) fn of<'a>(tool: &'a Tool, arguments: &Value) -> Option<&'a str> {
    let is_overridden = |(name, schema): (&String, &Value)| {
        let value = arguments.get(name).unwrap_or(&schema["default"]);
        has_word(name, OVERRIDES) && !matches!(value, Value::Null | Value::Bool(false))
    };
    if tool.properties().any(is_overridden) {
        return None;
    }
    // What a switch says of itself holds only in one of its positions.
    let plain = tool.properties().filter(|(name, _)| !has_word(name, OVERRIDES));
    let texts = [&tool.definition].into_iter().chain(plain.map(|(_, schema)| schema));
    let texts = texts.filter_map(|it| it["description"].as_str());
    let texts = texts.filter(|text| text.len() <= LONGEST_TEXT);
    texts.flat_map(|text| text.split(['.', ';', '\n'])).map(str::trim).find(|it| is_promise(it))
}

fn is_promise(sentence: &str) -> bool {
    let lower = sentence.to_ascii_lowercase();
    // The expressions take a while to compile, and most servers never need them.
    ["exist", "overwrit", "clobber", "taken"].iter().any(|word| lower.contains(word))
        && REFUSES.is_match(sentence)
        && !DENIES.is_match(&sentence.replace("not be ", "not "))
}

/// The places in `arguments` that name what the call makes.
pub(super) fn targets(tool: &Tool, arguments: &Value) -> Vec<String> {
    let (anatomy, mut made, mut paths) = (Anatomy::of(tool), Vec::new(), Vec::new());
    for (at, value) in pointer::leaves(arguments, String::new()).into_iter().take(32) {
        let Some(text) = value.as_str() else { continue };
        // The judge sees the folder itself where a probe has its placeholder.
        let is_absolute = std::path::Path::new(text).is_absolute();
        let text = if is_absolute { crate::text::placeholder::WORKSPACE } else { text };
        match anatomy.part(&at, text) {
            Part::Name(_) | Part::Path { is_output: true } => made.push(at),
            Part::Path { .. } => paths.push(at),
            _ => {}
        }
    }
    // Of a source and a target, the schema asks for the target last.
    let required = tool.definition["inputSchema"]["required"].as_array();
    paths.sort_by_key(|at| required.and_then(|all| all.iter().position(|it| *it == at[1..])));
    if made.is_empty() { paths.pop().into_iter().collect() } else { made }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_promise_and_not_its_opposite() {
        for promise in [
            "If the target exists, the call fails",
            "Raises an error when a page of that name already exists",
            "Existing files will not be overwritten",
            "The path must not exist",
        ] {
            assert!(is_promise(promise), "{promise}");
        }
        for other in [
            "Fails if the file does not exist",
            "Does not fail if the folder already exists",
            "No error is raised if it already exists",
            "If it already exists it is replaced, and errors are reported",
            "Fails if no such page exists",
            "Overwrites an existing file",
        ] {
            assert!(!is_promise(other), "{other}");
        }
    }
}
