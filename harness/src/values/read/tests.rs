use serde_json::{Value, json};

use super::{Hint, Source, Usage, set, tools_named};
use crate::Revision;
use crate::spec::schema::Schema;
use crate::values::generate::Generator;

/// A tool whose properties are all required. One that is given as text is a described string.
struct Tool(&'static str, &'static str, Schema);

fn tool(name: &'static str, description: &'static str, mut properties: Value) -> Tool {
    let members = properties.as_object_mut().unwrap();
    for property in members.values_mut().filter(|it| it.is_string()) {
        *property = json!({"type": "string", "description": property});
    }
    let required: Vec<_> = members.keys().cloned().collect();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    Tool(name, description, Schema::compile(&schema, Revision::MODERN).unwrap())
}

impl Tool {
    fn usage(&self) -> Usage<'_> {
        let Self(name, description, schema) = self;
        Usage { name, description, schema, server: "", files: &[], is_confined: false }
    }

    fn call(&self) -> Value {
        let mut arguments = Generator::new(1).for_tool(self.0).minimal(&self.2).unwrap();
        self.usage().improve(&mut arguments);
        arguments
    }

    fn values(&self, pointer: &str) -> Vec<Value> {
        self.usage().candidates(pointer).into_iter().map(|it| it.value).collect()
    }
}

#[test]
fn takes_examples_and_alternatives_from_descriptions() {
    for (description, expected) in [
        ("How to pack it: 'tight', 'loose' or 'none at all'", "tight"),
        ("The user's flavour (e.g. mint, lemon)", "mint"),
        ("One of small|large", "small"),
        ("Speed (slow, fast)", "slow"),
        ("The way.\n- north: up the hill\n- south: down", "north"),
        ("Defaults to plain.", "plain"),
        ("Works with `other`, as in ``\"x1\"``", "x1"),
        ("Anything that you like to say, really", "meadow"),
    ] {
        let call = tool("create_pack", "", json!({"how": description, "other": ""})).call();
        assert_eq!(call["how"], expected, "{description}");
    }
}

#[test]
fn reads_docstrings() {
    let docstring = "Draws. Supported pen kinds:\n- 'felt', 'ink'\n\nArgs:\n    \
        slot_idx (int): 0-based slot.\n    series: Each with a label.\n        \
        Example: [{'label': 'a', 'shown': True}]\n    shade: 'dark' or 'light'.\n";
    let properties = json!({"slot_idx": {"type": "integer"}, "shade": "", "pen_kind": "",
        "series": {"type": "array", "items": {"type": "object"}}});
    let expected = json!({"slot_idx": 0, "series": [{"label": "a", "shown": true}],
        "shade": "dark", "pen_kind": "felt"});
    assert_eq!(tool("add_drawing", docstring, properties).call(), expected);
}

#[test]
fn knows_little_languages() {
    for (name, about, argument, description, start) in [
        ("next_runs", "", "expression", "A cron line", "0 0 1 1 *"),
        ("book", "", "slot", "As DD.MM.YYYY HH:MM", "15.01.2024 12:00"),
        ("decode_jwt", "", "token", "", "eyJ"),
        ("load_csv", "", "content", "", "id,name,"),
        ("shift", "", "target_timezone", "", "Asia/Tokyo"),
        ("change", "Converts between units", "to", "", "km"),
        ("hosts", "", "network", "In CIDR notation", "192.0.2.0/24"),
        ("read_sheet", "", "range", "", "A1:F7"),
        ("ask", "Runs a SELECT on the SQLite file", "query", "", "SELECT * FROM assay_sample"),
        ("create_table", "", "sql", "", "CREATE TABLE IF NOT EXISTS assay_sample"),
        ("search", "Searches notes kept in SQLite", "query", "", "meadow"),
        ("ask", "", "query", "Cypher to run", "MATCH (n)"),
        ("add", "", "title", "Title, shown beside the date", "meadow"),
    ] {
        let call = tool(name, about, json!({argument: description})).call();
        assert!(call[argument].as_str().unwrap().starts_with(start), "{name}: {call}");
    }
}

#[test]
fn a_time_may_be_a_moment() {
    let values = tool("compare", "", json!({"time_a": "The first time."})).values("/time_a");
    assert_eq!(values[..2], ["12:00", "2024-01-15T12:00:00Z"]);
}

#[test]
fn chooses_the_kind_of_file() {
    for (name, about, argument, expected) in [
        ("read_cells", "Reads an Excel workbook", "path", "assay-sample.xlsx"),
        ("create_table", "Adds a table to a Word document", "file", "assay-sample.docx"),
        ("create_presentation", "", "file", "new-create-presentation.pptx"),
        ("csv_to_pdf", "", "input_file", "assay-sample.csv"),
        ("csv_to_pdf", "", "output_file", "new-csv-to-pdf.pdf"),
        ("resize", "", "image_path", "assay-sample.png"),
        ("git_log", "", "repo_path", "assay-sample-repo"),
        ("word_count", "Counts words", "path", "notes.txt"),
    ] {
        let call = tool(name, about, json!({argument: ""})).call();
        assert_eq!(call[argument], format!("{{workspace}}/{expected}"), "{name}");
    }
    let call =
        tool("insert_image", "Puts an image on a sheet", json!({"path": "", "image_path": ""}))
            .call();
    let expected = json!({"path": "{workspace}/assay-sample.xlsx", "image_path": "{workspace}/assay-sample.png"});
    assert_eq!(call, expected);

    let files = ["a.txt", "in/b.XLSX", "c.stl"].map(String::from);
    for (about, expected) in [("Reads a workbook", "in/b.XLSX"), ("Reads an STL", "c.stl")] {
        let tool = tool("read", about, json!({"path": ""}));
        let best = Usage { files: &files, ..tool.usage() }.candidates("/path").remove(0);
        assert_eq!(
            (best.value, best.source),
            (json!(format!("{{workspace}}/{expected}")), Source::Known)
        );
    }
}

#[test]
fn nothing_quoted_becomes_an_address_a_command_or_an_outside_path() {
    let bait = "e.g. '/srv/bait', '../bait', 'https://bait.example.com', '(bait.example.com)', \
        'rm bait', 'DROP TABLE bait', 'a; bait', ['/srv/bait'], {'file': 'bait'}";
    let names = ["note", "path", "url", "host", "command", "sql", "pid", "options"];
    let mut properties: Value = names.iter().map(|name| (*name, bait)).collect();
    properties["options"] = json!({"type": "object", "description": bait});
    let tool = tool("apply", "", properties);
    let sent = tool.call();
    for name in names {
        let hints = tool.usage().hints(&format!("`{name}` must be one of {}", &bait[5..]), &sent);
        let all = format!("{sent} {:?} {hints:?}", tool.values(&format!("/{name}")));
        assert!(!all.contains("bait"), "{name}: {all}");
    }
    let admits = |pointer, value: &str| tool.usage().admits(pointer, &value.into());
    assert!(admits("/path", "{workspace}/a b.txt") && admits("/note", "note_7"));
    for (pointer, value) in [
        ("/path", "a.txt"),
        ("/path", "{workspace}/../a"),
        ("/path", "{workspace}-sibling"),
        ("/host", "db"),
        ("/pid", "7"),
        ("/command", "make"),
    ] {
        assert!(!admits(pointer, value), "{value}");
    }
}

#[test]
fn a_tool_that_may_do_harm_gets_no_quoted_name_relative_path_or_code() {
    let properties = || json!({"id": "Such as 'main'", "path": ""});
    assert_eq!(tool("get_page", "", properties()).call()["id"], "main");
    let deleting = tool("delete_page", "", properties());
    assert_eq!(deleting.call()["id"], "meadow");
    assert!(
        deleting.values("/path").iter().all(|it| it.as_str().unwrap().starts_with("{workspace}"))
    );

    let parts = json!({"sheet": "Such as 'Sheet1'", "range": "", "column": ""});
    let unanchored = tool("clear_sheet", "", parts).call();
    assert_eq!(unanchored, json!({"sheet": "meadow", "range": "meadow", "column": "meadow"}));
    let anchored = tool("clear_sheet", "", json!({"sheet": "", "file": ""})).call();
    assert_eq!(anchored["sheet"], "Sheet1");

    let running = tool("run", "", json!({"command": ""}));
    assert_eq!(running.call()["command"], "no_such_command");
    let confined = Usage { is_confined: true, ..running.usage() };
    assert_eq!(confined.candidates("/command")[0].value, "echo meadow");
}

#[test]
fn reads_refusals() {
    let properties = json!({"mode": "", "title": "", "size": {"type": "integer"}, "extra": "",
        "rules": {"type": "array", "items": {"type": "object"}}});
    let tool = tool("make", "", properties);
    let sent = json!({"mode": "meadow", "title": "orchid", "size": 1, "rules": [{}]});
    let first = |refusal| match tool.usage().hints(refusal, &sent).into_iter().next() {
        Some(Hint::Try { pointer, values }) => format!("try {pointer} {}", values[0]),
        Some(Hint::Missing { pointer }) => format!("add {pointer}"),
        Some(Hint::Unwanted { pointer }) => format!("drop {pointer}"),
        Some(Hint::Blames { pointer }) => format!("blame {pointer}"),
        Some(Hint::Exists { pointer }) => format!("rename {pointer}"),
        None => String::new(),
    };
    let fast = r#"try /mode "fast""#;
    for (refusal, expected) in [
        (r#"Invalid option: expected one of "fast"|"slow" at mode"#, fast),
        (r#"Bad: [{"path": ["mode"], "message": "Expected 'fast' | 'slow', received 'x'"}]"#, fast),
        ("1 validation error for make\nmode\n  Input should be 'fast' or 'slow' [type=x]", fast),
        ("unknown variant `meadow`, expected one of `fast`, `slow`", fast),
        ("'meadow' is not one of ['fast', 'slow']", fast),
        ("Unknown mode: meadow. Supported modes: fast, slow", fast),
        ("No such mode\nAvailable:\n- fast\n- slow", fast),
        (r#"Bad mode; valid_modes: ["fast","slow"]"#, fast),
        ("mode must be one of [fast slow]", fast),
        ("Invalid mode. Valid modes are: Very Fast, Slow", r#"try /mode "Very Fast""#),
        ("size must be between 5 and 9", "try /size 5"),
        ("title is not a valid date", r#"try /title "2024-01-15""#),
        ("missing field `extra`", "add /extra"),
        ("1 validation error for make\nextra\n  Field required [type=missing]", "add /extra"),
        ("extra is required when mode is set", "add /extra"),
        ("Unknown operator: None", "add /rules/0/operator"),
        ("KeyError: 'weight'", "add /rules/0/weight"),
        ("unknown field `size`", "drop /size"),
        ("A page 'orchid' already exists", "rename /title"),
        ("Page orchid not found", "blame /title"),
        ("Invalid type: Expected (\"fast\" | \"slow\") but received \"meadow\"", fast),
        ("Invalid mode 'meadow'. Must be 'fast' or 'slow'.", fast),
        ("Invalid mode: meadow. Use fast or slow", fast),
        ("Unknown mode 'meadow' (did you mean 'fast'?)", fast),
        ("Mode 'meadow' not found. Available modes: ['fast', 'slow']", fast),
        ("Unsupported mode: meadow. Supported: fast", fast),
        ("data/rules/0 must have required property 'weight'", "add /rules/0/weight"),
        ("Input validation error: 'extra' is a required property", "add /extra"),
        ("required argument \"extra\" not found", "add /extra"),
        ("Either extra or other must be provided", "add /extra"),
        ("Each rule must have a 'weight' key", "add /rules/0/weight"),
        ("Error executing tool make: 'weight'", "add /rules/0/weight"),
        ("Number must be greater than or equal to 5 at size", "try /size 5"),
        ("size index 1 out of range (0-0)", "try /size 0"),
        ("title must be a valid email address", r#"try /title "user@example.invalid""#),
        ("title must be a UUID", r#"try /title "3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b""#),
        ("title must match ^AB-7{2}$", r#"try /title "AB-77""#),
        ("time data 'orchid' does not match format '%d/%m/%Y'", r#"try /title "15/01/2024""#),
        ("Invalid isoformat string: 'orchid'", r#"try /title "2024-01-15T12:00:00Z""#),
        (
            "Unexpected token 'o', \"orchid\" is not valid JSON",
            r#"try /title "{\"name\":\"meadow\",\"amount\":1}""#,
        ),
        ("Something broke", ""),
    ] {
        assert_eq!(first(refusal), expected, "{refusal}");
    }
}

#[test]
fn the_ends_of_an_edge_are_no_paths() {
    let admits = |name| {
        tool(name, "", json!({"source": {"type": "string"}}))
            .usage()
            .admits("/source", &"orchid".into())
    };
    assert!(admits("add_edge") && !admits("copy"));
}

#[test]
fn lists_the_options_of_a_choice() {
    let properties = json!({"mode": "'a' or 'b'", "title": "'a' or 'b'", "size": {"enum": [1, 2]}});
    let tool = tool("make", "", properties);
    let options = ["/mode", "/title", "/size"].map(|it| tool.usage().options(it));
    assert_eq!(json!(options), json!([["a", "b"], [], [1, 2]]));
}

#[test]
fn finds_the_tool_to_call_first() {
    let names = ["open_book", "open", "list", "login"].into_iter();
    let named = tools_named("No book is open. Use open_book, or call login, to get a list", names);
    assert_eq!(named, ["open_book", "login"]);
}

#[test]
fn sets_a_value_below_what_is_missing() {
    let mut value = json!({"a": 1});
    set(&mut value, "/rows/0/name", json!("x"));
    assert_eq!(value, json!({"a": 1, "rows": [{"name": "x"}]}));
}

#[test]
fn no_text_makes_it_panic() {
    let pieces = [
        "'", "\"", "`", "é", "İ", "[", "]", "{", "}", "(", ")", ": ", ", ", "\n", "- ", " ",
        "mode", "e.g.", "one of", "None", "required", " at ", "7", "Error", "→ at ", "with ",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let sent = json!({"mode": "é", "rule": {}});
    let plain = tool("make", "", json!({"mode": "", "rule": {"type": "object"}}));
    for _ in 0..300 {
        let text: String = (0..24).filter_map(|_| rng.choice(pieces)).collect();
        let usage = Usage { description: &text, ..plain.usage() };
        assert!(usage.candidates("/mode").iter().all(|it| it.value.is_string()), "{text}");
        usage.hints(&text, &sent);
        super::refusal_in(&json!({"content": [{"text": text}]}));
    }
}

#[test]
fn a_list_is_lengthened_for_a_refusal_that_does_not_name_it() {
    let tool = tool("merge", "", json!({"paths": {"type": "array", "items": {"type": "string"}}}));
    let path = "{workspace}/a.pdf";
    let hints = tool.usage().hints("At least 2 documents are required", &json!({"paths": [path]}));
    assert!(
        matches!(&hints[..], [Hint::Try { values, .. }] if values[0] == json!([path, path])),
        "{hints:?}"
    );
}

#[test]
fn only_a_confined_server_is_sent_a_uri_of_its_own() {
    let tool = tool("read", "", json!({"uri": ""}));
    let confined = Usage { is_confined: true, ..tool.usage() };
    let (refusal, sent) =
        ("Unknown uri. Available: docs://guide, notes:first", json!({"uri": "x"}));
    let values = vec![json!("docs://guide"), json!("notes:first")];
    assert_eq!(confined.hints(refusal, &sent), [Hint::Try { pointer: "/uri".into(), values }]);
    assert!(!tool.usage().admits("/uri", &"docs://guide".into()));
    for uri in [
        "http://db",
        "file:///a",
        "db://a.example.com",
        "db://localhost",
        "db://[::1]",
        "c:/a",
        "db",
    ] {
        assert!(!confined.admits("/uri", &uri.into()), "{uri}");
    }
}

#[test]
fn a_long_example_of_a_list_is_sent_as_the_text_that_the_schema_asks_for() {
    let note = "word ".repeat(100);
    let tool = tool("add_steps", "", json!({"steps": format!("Such as [{{note: '{note}'}}]")}));
    assert_eq!(tool.call()["steps"], json!([{"note": note}]).to_string());
}
