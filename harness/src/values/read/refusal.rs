//! Tells whether a tool's result says that the call failed, with `isError` or without.
//!
//! A result that only reports on something is no refusal: a verdict such as `valid: false`, the
//! record of a job that failed, a log that starts with an error, or a search without hits.

use serde_json::{Map, Value};

use crate::text::placeholder::WORKSPACE;
use crate::text::text_of;

/// Longer text is content, and is not parsed.
const LONGEST: usize = 16 << 10;
const LONGEST_PROSE: usize = 4_000;
/// A sentence that only mentions a failure counts up to this length.
const LONGEST_SENTENCE: usize = 240;

const SUCCESS_FLAGS: &[&str] = &["success", "succeeded", "successful", "issuccess", "ok"];
const ERROR_FLAGS: &[&str] = &["iserror", "error", "failed"];
const ERRORS: &[&str] = &["error", "errors", "err", "errormessage", "errormsg", "errorcode"];
const STATUSES: &[&str] = &["status", "result", "outcome", "type"];
const VERDICTS: &[&str] = &["valid", "isvalid", "passed", "healthy", "exists", "matches"];
const EXPLANATIONS: &[&str] = &["message", "msg", "detail", "details", "reason"];
/// Before a colon, these open a refusal whatever follows.
const LABELS: &[&str] = &["error", "err", "exception", "fatal", "failed", "failure", "traceback"];
#[rustfmt::skip]
const OPENINGS: &[&str] = &[
    "failed to ", "unable to ", "cannot ", "can't ", "could not ", "couldn't ", "invalid ",
    "unknown ", "unsupported ", "unrecognized ", "unrecognised ", "missing required ", "no such ",
    "access denied", "permission denied", "not allowed", "not authorized", "unauthorized",
    "forbidden", "an error occurred", "an unexpected error", "mcp error ", "please provide ",
    "please specify ", "you must ",
];
#[rustfmt::skip]
const FAILURES: &[&str] = &[
    " not found", " does not exist", " doesn't exist", " already exists", " is required",
    " are required", " must be ", " not initialized", " not initialised", " not configured",
    " not supported", " out of range", " failed:",
];
const FALLBACKS: &[&str] =
    &["added", "created", "saved", "inserted", "applied", "using", "used", "defaulting", "falling"];
#[rustfmt::skip]
const DENIALS: &[&str] = &[
    "not", "no", "nothing", "cannot", "be", "been", "try", "please", "by", "first", "create", "use",
];
/// What a search looks for. Not finding it is an answer.
const SOUGHT: &[&str] = &["match", "result", "pattern", "occurrence", "search", "query", "text "];

/// What the result of a `tools/call` said, if it is a refusal.
pub(crate) fn refusal_in(result: &Value) -> Option<String> {
    let blocks = result["content"].as_array().into_iter().flatten();
    let text = blocks.filter_map(|block| block["text"].as_str()).find(|it| !it.trim().is_empty());
    let structured = result.get("structuredContent");
    let said = structured.and_then(|it| in_value(it, 0)).or_else(|| in_text(text?, 0));
    if result["isError"] == true {
        return Some(text.map(str::to_owned).or(said).unwrap_or_default());
    }
    said
}

fn in_value(value: &Value, depth: usize) -> Option<String> {
    match value {
        _ if depth > 3 => None,
        Value::String(text) => in_text(text, depth + 1),
        // Python's SDKs wrap what is no object.
        Value::Object(members) if members.len() == 1 && members.contains_key("result") => {
            in_value(&value["result"], depth + 1).or_else(|| in_object(members))
        }
        // A tool that works on several files may give an outcome for each.
        Value::Object(members) if !members.is_empty() && members.iter().all(is_by_path) => {
            let mut said = members.values().map(|it| in_value(it, depth + 1));
            said.next()?.filter(|_| said.all(|it| it.is_some()))
        }
        Value::Object(members) => in_object(members),
        _ => None,
    }
}

fn is_by_path((key, value): (&String, &Value)) -> bool {
    (key.starts_with(WORKSPACE) || std::path::Path::new(key).has_root())
        && value.get("result").or(value.get("status")).is_some()
}

fn in_text(text: &str, depth: usize) -> Option<String> {
    let text = text.trim();
    if text.len() > LONGEST {
        return None;
    }
    match text.starts_with(['{', '[', '"']).then(|| serde_json::from_str(text)) {
        Some(Ok(value)) => in_value(&value, depth + 1),
        _ => (prose_refuses(text) || passes_on_complaint(text)).then(|| text.to_owned()),
    }
}

fn in_object(members: &Map<String, Value>) -> Option<String> {
    // An envelope has few members.
    let filled: Vec<(String, &Value)> = (members.iter().take(32))
        .filter(|(_, value)| !is_blank(value))
        .map(|(name, value)| (name.to_ascii_lowercase().replace(['_', '-'], ""), value))
        .collect();
    let named = |names: &'static [&str]| {
        filled.iter().filter(move |(name, _)| names.contains(&name.as_str())).map(|(_, it)| *it)
    };
    let has = |names| named(names).next().is_some();
    let statuses = || named(STATUSES).filter_map(Value::as_str).map(str::to_ascii_lowercase);
    // What has an identity or a verdict tells of that thing, and not of the call.
    let is_report = has(VERDICTS) || has(&["id", "uuid", "name"]) && filled.len() > 2;
    let errors = || named(ERRORS).filter(|it| it.is_string() || it.is_object());
    let lists_errors = || filled.len() == 1 && named(ERRORS).any(Value::is_array);
    let refuses = match named(SUCCESS_FLAGS).find_map(Value::as_bool) {
        Some(has_worked) => !has_worked && !has(VERDICTS),
        None if is_report => statuses().any(|it| it.ends_with("not_found")),
        None => {
            named(ERROR_FLAGS).any(|it| it == true)
                || errors().next().is_some()
                || lists_errors()
                || statuses().any(|it| is_failure(&it))
                || filled.len() == 1
                    && named(EXPLANATIONS).filter_map(Value::as_str).any(prose_refuses)
        }
    };
    refuses.then(|| {
        let told = named(EXPLANATIONS).chain(named(ERRORS)).filter(|it| !it.is_boolean());
        let mut parts: Vec<_> = told.map(text_of).collect();
        parts.dedup();
        // The other members often say what would have been accepted.
        let is_told = |name: &str| [EXPLANATIONS, ERRORS].iter().any(|it| it.contains(&name));
        let rest = filled.iter().filter(|(name, it)| !is_told(name) && !it.is_boolean());
        parts.extend(rest.map(|(name, it)| format!("{name}: {}", text_of(it))));
        if parts.is_empty() { Value::from(members.clone()).to_string() } else { parts.join("; ") }
    })
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => value.is_null(),
    }
}

fn is_failure(status: &str) -> bool {
    let status = status.replace([' ', '-'], "_");
    ["error", "failed", "failure", "fail", "denied", "forbidden", "unauthorized"]
        .contains(&status.as_str())
        || ["not_found", "notfound", "_error"].iter().any(|end| status.ends_with(end))
        || status.starts_with("invalid_")
}

fn prose_refuses(text: &str) -> bool {
    // A heading opens a document.
    if text.len() > LONGEST_PROSE || text.starts_with('#') {
        return false;
    }
    let mut lines = text.lines().map(str::trim_end);
    let first = lines.next().unwrap_or_default();
    let is_marked = first.starts_with(['❌', '✗', '🚫']);
    let first = first.trim_start_matches(|it: char| !it.is_alphanumeric()).to_lowercase();
    // Advice may follow after a gap, or as a list. Lines that simply go on are a file's.
    let goes_on = lines.take_while(|line| !line.is_empty()).filter(|line| {
        let is_advice = ["valid", "available", "allowed", "supported", "expected", "hint", "use"];
        let line = line.to_lowercase();
        line.starts_with(char::is_alphanumeric) && !is_advice.iter().any(|it| line.starts_with(it))
    });
    let goes_on = goes_on.count();
    if has_label(&first) {
        return goes_on < 2 || first.contains("validation error") || first.starts_with("traceback");
    }
    let mentions_failure = || {
        first.len() <= LONGEST_SENTENCE
            && FAILURES.iter().filter_map(|it| first.find(it)).min().is_some_and(|at| {
                // In a later sentence or behind a label, it is a remark on work that was done.
                let before = &first[..at];
                !before.contains(". ")
                    && !before.contains(": ")
                    && before.split(' ').count() <= 8
                    && !SOUGHT.iter().any(|it| before.starts_with(it))
                    && !went_on(&first[at..])
            })
    };
    // A tool may put its own name first.
    let lacks_argument = first.split_once(": missing required ").is_some_and(|(name, what)| {
        !name.contains(' ') && ["argument", "parameter"].iter().any(|it| what.starts_with(it))
    });
    goes_on == 0
        && (is_marked
            || lacks_argument
            || OPENINGS.iter().any(|it| first.starts_with(it))
            || mentions_failure())
}

/// One sentence in a language that the words above do not cover, and then the complaint of V8's JSON
/// parser or of zod, which is in English whatever the server speaks.
fn passes_on_complaint(text: &str) -> bool {
    let start = text.find("Unexpected token ").filter(|_| text.ends_with(" is not valid JSON"));
    let is_issue =
        |it: &Value| it["code"].is_string() && it["path"].is_array() && it["message"].is_string();
    let issues = || {
        let at = text.find('[')?;
        let list: Vec<Value> = serde_json::from_str(&text[at..]).ok()?;
        (!list.is_empty() && list.iter().all(is_issue)).then_some(at)
    };
    let lead = text[..start.or_else(issues).unwrap_or(0)].trim_end();
    lead.ends_with([':', '：'])
        && !lead.contains('\n')
        && lead.contains(|it: char| it.is_alphabetic() && !it.is_ascii())
}

/// Whether a later clause tells of a fallback, as in "… not found, using the default".
fn went_on(rest: &str) -> bool {
    rest.split([',', ';', '.']).skip(1).any(|clause| {
        let has = |wanted: &[&str]| clause.split(' ').any(|word| wanted.contains(&word));
        has(FALLBACKS) && !has(DENIALS)
    })
}

/// Such as `Error:`, `Database error:`, `KeyError:` and `Error reading the file:`.
fn has_label(line: &str) -> bool {
    let (label, rest) = line.split_once(':').unwrap_or((line, ""));
    let words: Vec<_> =
        label.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).take(9).collect();
    // A count of errors is a report.
    let is_count = ["0", "none", "false", "null"].contains(&rest.trim());
    let has_colon = label.len() < line.len() && !is_count;
    match words.as_slice() {
        ["error"] => !is_count,
        ["no" | "standard" | "mean" | "last", ..] => false,
        ["error" | "exception", next, ..] => {
            let leads_on = ["in", "while", "during", "from", "occurred", "at", "on", "with"];
            let is_code = next.starts_with(|it: char| it.is_ascii_digit());
            has_colon && (next.ends_with("ing") || leads_on.contains(next) || is_code)
        }
        [only] if LABELS.contains(only) => has_colon,
        ["traceback", "most", ..] | [_, "validation", "error" | "errors", "for", ..] => true,
        [.., last] if words.len() <= 3 => {
            has_colon && (last.ends_with("error") || last.ends_with("exception"))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn said(text: &str) -> Option<String> {
        refusal_in(&json!({"content": [{"type": "text", "text": text}]}))
    }

    #[test]
    fn knows_a_refusal_without_the_flag() {
        for text in [
            "Error: no such table: orders",
            "Error: file not found\n\nLoad the guide first.\nThen try again.",
            "Error executing tool add: boom",
            "Database error: near \"x\": syntax error",
            "KeyError: 'a'",
            "**Error**: bad input",
            "❌ That did not work",
            "Failed to open the book",
            "Invalid colour: x\nValid colours: red, blue",
            "Task 7 not found.",
            "find_page: missing required argument `query`.",
            "Document a.docx does not exist",
            "Task 7 not found, nothing was added",
            "File not found. It must be created first",
            "Item x not found, try using list_items",
            r#"{"/a/b.txt": {"result": "error", "reason": "hash mismatch"}}"#,
            r#"{"success": false}"#,
            r#"{"ok": false, "id": 4, "name": "a"}"#,
            r#"{"error": "no", "task_id": "7"}"#,
            r#"{"error": {"code": 4}}"#,
            r#"{"status": "task_not_found"}"#,
            r#"{"status": "error", "message": "no"}"#,
            r#"{"message": "Note not found"}"#,
            r#"{"result": "Error: no"}"#,
            "参数有误：Unexpected token 'm', \"meadow\" is not valid JSON",
            r#"Ungültig: [{"code": "invalid_type", "path": [0], "message": "Required"}]"#,
        ] {
            assert!(said(text).is_some(), "{text}");
        }
    }

    #[test]
    fn a_report_is_no_refusal() {
        for text in [
            "Error handling in Rust",
            "# Error: a short history",
            "Error: disk full\nRetrying in 5 s\nWritten",
            "Errors: 0",
            "page.md: missing required field `title`",
            "Error: none",
            "Standard error: 0.25",
            "No results found",
            "No matches for 'x'.",
            "Pattern not found in 3 files",
            "Created the page. Its parent was not found, so it is at the top",
            "Font 'x' not found, using the default",
            "Style 'x' not found, paragraph added with default style to a.docx",
            r#"{"/a": {"result": "error"}, "/b": {"result": "ok"}}"#,
            r#"{"org/repo": {"status": "failed"}}"#,
            "Unknown Pleasures\nCloser\nStill",
            r#"{"valid": false, "error": "unexpected token"}"#,
            r#"{"id": 7, "status": "failed", "error": "timeout"}"#,
            r#"{"success": true, "error": null}"#,
            r#"{"errors": [], "warnings": []}"#,
            r#"{"errors": ["line 2"], "checked": 4}"#,
            r#"{"error": 0.02, "mean": 3}"#,
            r#"[{"error": "in a row"}]"#,
            r#"Issues: [{"code": "invalid_type", "path": [0], "message": "Required"}]"#,
            r#"结果：[{"code": "E1", "path": "a.py", "message": "unused"}]"#,
            "结果：[]",
            "日志\n第一行：Unexpected token 'm', \"meadow\" is not valid JSON",
            "",
        ] {
            assert_eq!(said(text), None, "{text}");
        }
    }

    #[test]
    fn gives_the_reason_and_what_stands_beside_it() {
        let content = json!({"success": false, "error": "Bad mode", "modes": ["a"], "data": null});
        let result = json!({"content": [], "structuredContent": content});
        assert_eq!(refusal_in(&result).unwrap(), r#"Bad mode; modes: ["a"]"#);
        assert_eq!(refusal_in(&json!({"isError": true})).unwrap(), "");
    }
}
