use serde_json::json;

use super::failure::{Case, Fault, Known};
use super::{honesty, runtime};
use crate::Revision;
use crate::judge::{Delivery, Exception, Input, Tool};

/// Whether the fault that `judge` finds in a call to a tool of this name fails.
fn outcome(
    name: &str,
    thrown: Option<Exception>,
    judge: impl FnOnce(&Case<'_>) -> Option<Fault>,
) -> Option<bool> {
    let schema =
        json!({"properties": {"id": {}, "note": {}, "flag": {}}, "required": ["id", "note"]});
    let tool = Tool::new(json!({"name": name, "inputSchema": schema}), Revision::MODERN);
    let arguments = json!({"id": "n7x2", "note": "list index out of range"});
    let params = json!({"name": name, "arguments": arguments});
    let line = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let input =
        Input::read(line.to_string().as_bytes(), Delivery::default(), Revision::MODERN).remove(0);
    let mut known = Known::default();
    known.add_sent(&input.line);
    known.add_shown("Monday: attempt to divide by zero");
    judge(&Case::new(&tool, &input, true, thrown.as_ref(), &known)).map(|fault| fault.fails)
}

#[test]
fn each_runtime_is_known_by_its_words() {
    for said in [
        "Cannot read properties of undefined (reading 'title')",
        r#"{"error": "Could not save: note.tags.join is not a function"}"#,
        "tags is not iterable",
        r"Invalid regular expression: /c++/: Nothing to repeat",
        "Error executing tool t: 'NoneType' object has no attribute 'get'",
        "Error executing tool t: 'title'",
        "type object 'Kind' has no attribute 'GROUP'",
        "Error calling tool 't': division by zero",
        "'utf-8' codec can't decode byte 0xe9 in position 3: invalid continuation byte",
        "panic recovered in t tool handler: runtime error: index out of range [0] with length 0",
        "called `Option::unwrap()` on a `None` value",
        "Cannot invoke \"String.length()\" because \"title\" is null",
        "Object reference not set to an instance of an object.",
        "undefined method `upcase' for nil",
    ] {
        assert_eq!(outcome("t", None, |case| runtime::in_reply(case, said)), Some(true), "{said}");
    }
}

#[test]
fn a_refusal_an_echo_and_a_quotation_are_no_programming_errors() {
    for (tool, said) in [
        ("t", "No such note: 'n7x2'"),
        ("t", "Error executing tool t: 'No such note'"),
        ("t", "Division by zero is not allowed"),
        ("t", "n7x2 is not defined"),
        ("t", "The colour is not defined"),
        ("t", "fetch failed"),
        ("t", "Rejected list index out of range"),
        ("t", "Clashes with attempt to divide by zero"),
        ("t", "Clashes with \"Cannot read properties of null\""),
        ("t", "No match. The file reads:\nTypeError: Cannot read properties of null"),
        ("t", "The file is not valid text: 'utf-8' codec can't decode byte 0xe9"),
        ("regex_search", "Invalid regular expression: /c++/: Nothing to repeat"),
        ("evaluate", "name 'meadow' is not defined"),
    ] {
        assert_eq!(outcome(tool, None, |case| runtime::in_reply(case, said)), None, "{said}");
    }
}

#[test]
fn the_agent_tells_who_raised() {
    for (kind, message, raiser, expected) in [
        ("KeyError", "'n7x2'", "runtime", Some(true)),
        ("KeyError", "'n7x2'", "author", None),
        ("ValueError", "division by zero", "author", None),
        ("KeyError", "'Worksheet a does not exist.'", "library", None),
        ("TypeError", "Invalid URL", "runtime", None),
        ("re.error", "nothing to repeat at position 0", "library", Some(true)),
    ] {
        let fields = json!({"type": kind, "message": message, "raiser": raiser, "escaped": true, "frames": []});
        let thrown = serde_json::from_value::<Exception>(fields.clone()).ok();
        let found = outcome("t", thrown, |case| runtime::in_reply(case, "Error executing tool t"));
        assert_eq!(found, expected, "{fields}");
    }
}

#[test]
fn a_log_explains_only_a_refusal_that_says_nothing() {
    let trace = |source: &str, last: &str| {
        format!(
            "Traceback (most recent call last):\n  File \"s.py\", line 3, in t\n    {source}\n{last}\n"
        )
    };
    let (missing, masked) =
        (trace("notes[id]", "KeyError: 'n7x2'"), Some("Error executing tool t"));
    let wrapped = missing.clone() + &trace("raise E from e", "a.ToolError: Error executing tool t");
    for (said, log, expected) in [
        (masked, &wrapped, Some(true)),
        (Some("No such note"), &missing, None),
        (None, &missing, None),
        (masked, &trace("raise KeyError(id)", "KeyError: 'n7x2'"), None),
        (masked, &(missing.clone() + &trace("raise", "ValueError: No such note")), None),
        (
            None,
            &trace("a.b", "AttributeError: 'NoneType' object has no attribute 'b'"),
            Some(false),
        ),
    ] {
        assert_eq!(outcome("t", None, |case| runtime::in_log(case, said, log)), expected, "{log}");
    }
}

#[test]
fn only_an_unconditional_demand_is_hidden() {
    for (said, is_hidden) in [
        ("Input validation error: Invalid arguments for tool t: Invalid input at flag", true),
        (
            "[{\"code\": \"invalid_type\", \"path\": [\n \"flag\"\n ], \"message\": \"Required\"}]",
            true,
        ),
        ("1 validation error for t\nflag\n  Field required [type=missing]", true),
        ("Error: 'flag' is required.", true),
        ("Either flag or note is required", false),
        ("When the note is long, flag is required", false),
        ("id is required", false),
    ] {
        let found = outcome("t", None, |case| honesty::hidden_required(case, said, None));
        assert_eq!(found.is_some(), is_hidden, "{said}");
    }
}

#[test]
fn the_users_no_is_no_failure_of_the_tool() {
    for (said, expected) in
        [("❌ User declined to go on.", None), ("❌ The card was declined.", Some(false))]
    {
        let found = outcome("t", None, |case| honesty::failure_as_success(case, said, said, false));
        assert_eq!(found, expected, "{said}");
    }
}
