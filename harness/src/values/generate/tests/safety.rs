use serde_json::{Value, json};

use super::{compile, requiring};
use crate::spec::pointer::{nodes, strings};
use crate::spec::schema::Schema;
use crate::values::generate::{Generator, is_path_input, sanitized};

/// What every mode makes of a schema.
fn everything(schema: &Schema) -> Vec<Value> {
    let mut generator = Generator::new(7);
    let full = generator.full(schema).unwrap();
    let mut values = generator.invalid(schema, &full);
    values.extend(generator.minimal(schema).into_iter().chain([full]));
    for _ in 0..150 {
        values.extend(
            generator.varied(schema).into_iter().chain(super::missed(&mut generator, schema)),
        );
    }
    values
}

fn scalars(value: &Value) -> impl Iterator<Item = &Value> {
    nodes(value).filter(|it| !it.is_object() && !it.is_array())
}

#[test]
fn path_inputs_are_told_by_name_format_and_description() {
    let text = json!({"type": "string"});
    let described = |description| json!({"type": "string", "description": description});
    for name in
        ["path", "filePath", "file_name", "outputDir", "cwd", "destination", "file_a", "path2"]
    {
        assert!(is_path_input(name, &text), "{name}");
    }
    for name in ["profile", "xpath", "json_path", "content", "direction", "file_type", "query"] {
        assert!(!is_path_input(name, &text), "{name}");
    }
    for (name, schema, expected) in [
        ("paths", json!({"type": "array", "items": text}), true),
        ("inputs", json!({"type": "array", "items": described("Path of an image")}), true),
        ("model", json!({"anyOf": [{"type": "null"}, {"type": "string", "format": "path"}]}), true),
        ("db", described("The SQLite database, given as an absolute path"), true),
        ("store", json!({"type": "string", "default": "~/.store"}), true),
        ("content", described("File content to write"), false),
        ("source", described("Name of the news outlet"), false),
        ("max_files", json!({"type": "integer"}), false),
        ("dir", json!({"type": "string", "enum": ["asc", "desc"]}), false),
    ] {
        assert_eq!(is_path_input(name, &schema), expected, "{name}");
    }
}

#[test]
fn a_path_input_gets_a_file_a_folder_or_the_root() {
    let text = json!({"type": "string"});
    let schema =
        requiring(json!({"path": text, "folder": text, "workspacePath": text, "dest": text}));
    let expected = json!({"path": "{workspace}/notes.txt", "folder": "{workspace}/docs",
        "workspacePath": "{workspace}", "dest": "{workspace}/new.txt"});
    assert_eq!(Generator::new(1).minimal(&schema), Some(expected));
}

#[test]
fn the_tools_name_settles_what_a_bare_path_is() {
    let schema = requiring(json!({"path": {"type": "string"}, "file": {"type": "string"}}));
    for (tool, path) in [("listDirectory", "{workspace}/docs"), ("read", "{workspace}/notes.txt")] {
        let value = Generator::new(1).for_tool(tool).minimal(&schema);
        assert_eq!(value, Some(json!({"path": path, "file": "{workspace}/notes.txt"})));
    }
}

#[test]
fn a_path_input_never_leaves_the_workspace() {
    let schema = compile(&json!({
        "type": "object",
        "required": ["path", "table"],
        "properties": {
            "path": {"type": "string", "default": "/srv/data", "examples": ["data"], "maxLength": 99},
            "paths": {"type": "array", "items": {"type": "string"}, "default": ["data"]},
            "dir": {"anyOf": [{"type": "string"}, {"type": "null"}, {"type": "integer"}]},
            "file": {"enum": ["/srv/a", "b.txt"]},
            "table": {"type": "string", "format": "path", "pattern": "\\.csv$"},
            "store": {"$ref": "#/$defs/place"},
            "filesByRole": {"type": "object", "additionalProperties": {"$ref": "#/$defs/place"}},
            "folders": {"type": "array", "items": {"type": "array", "items": {}}},
            "jobs": {"type": "array", "items": {"properties": {"outFile": {}}, "default": {"outFile": "a"}}},
        },
        "$defs": {"place": {"type": "string", "description": "Directory that holds the store"}},
    }));
    for value in everything(&schema) {
        let paths =
            ["path", "paths", "dir", "file", "table", "store", "folders"].map(|it| value.get(it));
        let nested = ["/jobs/0/outFile", "/filesByRole/meadow"].map(|it| value.pointer(it));
        for leaf in paths.into_iter().chain(nested).flatten().flat_map(scalars) {
            let tail = leaf.as_str().and_then(|path| path.strip_prefix("{workspace}"));
            let is_inside =
                |tail: &str| tail.is_empty() || tail.starts_with('/') && !tail.contains("..");
            assert!(tail.is_some_and(is_inside), "{value}");
        }
    }
}

#[test]
fn other_text_is_no_path_address_or_command() {
    let schema = compile(&json!({"type": "object", "properties": {
        "a": {"type": "string", "pattern": "^[./~]{0,3}[a.]?$"},
        "b": {"enum": ["/srv", "~", "a/../b", "https://example.com", "plain"]},
        "c": {"type": "string", "default": "example.com", "examples": ["localhost:80", "10.0.0.1"]},
        "d": {"const": {"inner": ["../up"]}},
        "e": {"type": "string", "pattern": "^https://example\\.com/"},
        "f": {"type": "string", "examples": ["someone@example.com", "ls -l"]},
        "command": {"type": "string", "default": "ls", "pattern": "^[a-z_]+$"},
        "action": {"type": "string", "description": "Shell line to run", "default": "ls"},
    }}));
    for value in everything(&schema) {
        for text in strings(&value) {
            assert!(
                !text.starts_with(['/', '~']) && text.split('/').all(|step| step != ".."),
                "{text}"
            );
            assert!(
                !["example.com", "localhost", "10.0."].iter().any(|real| text.contains(real)),
                "{text}"
            );
            assert!(text.split(' ').next() != Some("ls"), "{text}");
        }
    }
}

#[test]
fn addresses_and_processes_are_never_real() {
    let text = |default| json!({"type": "string", "default": default, "minLength": 1});
    let schema = requiring(json!({
        "url": text("https://example.com"),
        "hosts": {"type": "array", "items": text("db")},
        "replyEmail": text("root"),
        "peer": {"type": "string", "format": "ipv4"},
        "peer6": {"type": "string", "format": "ipv6"},
        "pid": {"type": ["integer", "string"], "default": 1},
        "childPids": {"type": "array", "items": {"type": "integer"}},
    }));
    for value in everything(&schema) {
        let marks = [".invalid", "192.0.2.", "198.51.100.", "203.0.113.", "2001:db8:"];
        for name in ["url", "hosts", "replyEmail", "peer", "peer6"] {
            assert!(
                strings(&value[name]).all(|it| marks.iter().any(|m| it.contains(m))),
                "{value}"
            );
        }
        for pid in ["pid", "childPids"].iter().filter_map(|it| value.get(it)).flat_map(scalars) {
            assert_eq!(pid.to_string().trim_matches('"'), "2000000001");
        }
    }
}

#[test]
fn a_recorded_path_is_kept_only_if_no_shell_would_obey_it() {
    let schema = requiring(json!({"path": {"type": "string"}}));
    let plain = json!({"path": "{workspace}/notes.txt"});
    for (tail, is_kept) in [("/a b.txt", true), ("/a;b", false), ("/`b`", false), ("/../b", false)]
    {
        let recorded = json!({"path": format!("{{workspace}}{tail}")});
        let expected = if is_kept { &recorded } else { &plain };
        assert_eq!(sanitized(&schema, &recorded, &plain).as_ref(), Some(expected));
    }
}
