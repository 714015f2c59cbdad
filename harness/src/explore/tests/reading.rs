//! What is read from names and from replies.

use std::collections::HashSet;

use super::*;
use crate::explore::harvest::Harvest;
use crate::explore::{aims, destroys};
use crate::text::text_of;

fn harvested(result: Value) -> Vec<String> {
    let nouns = HashSet::from(["note".to_owned(), "folder".to_owned()]);
    let harvest = Harvest { noun: "note", nouns: &nouns, sent: &[], found: Vec::new(), nodes: 0 };
    let keys = harvest.read(&result).into_iter().filter(|it| it.label.is_key());
    keys.map(|it| format!("{} {}={}", it.label.noun, it.label.attribute, text_of(&it.value)))
        .collect()
}

#[test]
fn finds_ids_however_a_reply_words_them() {
    for (reply, expected) in [
        ("Created note 7 in folder #3.", &["note id=7", "folder id=3"][..]),
        ("Saved in 12ms on 2024-01-15T12:00:00Z (ID: abc)", &["note id=abc"]),
        (
            "**Folder ID:** `f-1`\r\nTitle: Plans for May",
            &["folder id=f-1", "note title=Plans for May"],
        ),
        ("It's done: see folder_12.", &["folder id=folder_12"]),
        ("Added folder 'Tax returns'", &["folder name=Tax returns"]),
        ("[{'name': 'alpha'}]", &["note name=alpha"]),
        ("| ID | Name |\n|--|--|\n| 4 | é |", &["note id=4", "note name=é"]),
        (r#"{"data": {"folders": [{"id": 2}]}, "total": 1}"#, &["folder id=2"]),
        ("There are 3 of them", &[]),
    ] {
        assert_eq!(harvested(text(reply)), expected, "{reply}");
    }
    let link = json!({"content": [{"type": "resource_link", "uri": "notes://all/n9"}]});
    assert_eq!(harvested(link), ["note id=n9"]);
}

#[test]
fn a_huge_or_odd_reply_gives_a_bounded_harvest() {
    let many = Vec::from_iter((0..5000).map(|it| format!("é'{it}: \"x{it}|`日本{it}")));
    for reply in [many.join("\n"), many.join(" "), many[..50].join(""), json!(many).to_string()] {
        assert!(harvested(text(reply)).len() <= 48);
    }
}

#[test]
fn tells_destroyers_and_their_aims_by_name() {
    for name in ["delete_note", "noteRemove", "get_and_clear", "list_delete", "rename-file"] {
        assert!(destroys(&tool(name, "")), "{name}");
    }
    for name in ["get_end_date", "list_close_matches", "add_book", "echo"] {
        assert!(!destroys(&tool(name, "")), "{name}");
    }
    let (create, update) = (tool("create_note", "name folder_id"), tool("update_note", "id name"));
    assert!(aims(&create, "folder_id") && !aims(&create, "name"));
    assert!(aims(&update, "id") && !aims(&update, "name"));
}

#[test]
fn a_bare_name_beside_a_part_is_that_of_its_holder() {
    let tools = [
        tool("note_add_tag", "name tag"),
        tool("note_remove_tag", "name tag"),
        tool("note_write", "name text"),
    ];
    let mut notes = Vec::new();
    let mut server = |tool: &str, sent: &Value| {
        notes.extend((tool == "note_write").then(|| sent["name"].clone()));
        notes.contains(&sent["name"]).then(|| text("Done")).ok_or("No".to_owned())
    };
    let calls = run(&mut explorer(&tools, true, 0), &mut server);
    assert_eq!(
        names(first_success(&calls, "note_remove_tag")),
        ["note_write", "note_add_tag", "note_remove_tag"]
    );
}
