use serde_json::{Value, json};

use super::*;
use crate::transcript::Outline;

fn text(text: impl ToString) -> Outline {
    Outline::of_result(json!({"content": [{"type": "text", "text": text.to_string()}]}))
}

fn learnt(plays: &[Outline]) -> Expectation {
    let mut expected = Expectation::of(&plays[0], "");
    plays.iter().for_each(|it| _ = expected.learn(it, ""));
    assert!(plays.iter().all(|it| expected.is_met_by(it)), "{expected}");
    expected
}

fn told(expected: &Expectation, seen: &Outline) -> String {
    expected.difference(seen, "").map(|it| it.to_string()).unwrap_or_default()
}

#[test]
fn what_varies_is_matched_by_kind() {
    let note = |id: &str, n: Value, title: &str| text(json!({"id": id, "n": n, "title": title}));
    let expected = learnt(&[note("1234", json!(1), "a"), note("77", json!(2.5), "a")]);
    let written = "= result\n=   text.id: \"{word}\"\n=   text.n: {number}\n=   text.title: \"a\"";
    assert_eq!(expected.to_string(), written);
    assert_eq!(told(&expected, &note("fe-d_", json!(-3), "a")), "");
    for seen in
        [note("undefined", json!(1), "a"), note("1", json!("1"), "a"), note("1", json!(1), "b")]
    {
        assert!(!expected.is_met_by(&seen), "{seen:?}");
    }
}

#[test]
fn random_words_in_prose_leave_the_rest_expected() {
    let expected = learnt(&[text("Named it brave otter.\nDone"), text("Named it fox.\nDone")]);
    assert_eq!(told(&expected, &text("Named it a b c.\nDone")), "");
    assert_eq!(
        told(&expected, &text("Named it a.\nFailed")),
        "`text | Failed` in place of `text | Done`"
    );
}

#[test]
fn a_wildcard_ends_wherever_the_rest_of_the_line_fits() {
    for (line, seen, fits) in [
        ("t | {word}-{number}-é", "t | a-1-b-2-é", true),
        ("t | {word}-{number}-é", "t | a-1-b-é", false),
        ("t | {date}{any}", "t | 2024-01-15", true),
        ("t | {any} at {time}.", "t | é at noon at 12:30.", true),
        ("t | {any} at {time}.", "t | é at 12:30. Or not.", false),
        ("t | x{duration}, {workspace}", "t | x.5s, {workspace}", true),
        ("t | {env KEY}!", "t | !", false),
        ("t | {uuid} {number}", "t | {uuid} 7", true),
    ] {
        assert_eq!(line::Line::new(line).matches(seen), fits, "{line} on {seen}");
    }
}

#[test]
fn an_order_counts_until_it_has_varied() {
    let (one, other) = (text(json!(["a", "b", "c"])), text(json!(["c", "a", "b"])));
    assert_eq!(
        told(&learnt(std::slice::from_ref(&one)), &other),
        "the same things in another order"
    );
    let expected = learnt(&[one, other]);
    assert_eq!(told(&expected, &text(json!(["b", "c", "a"]))), "");
    assert_eq!(told(&expected, &text(json!(["b", "c"]))), "`text[]: \"a\"` is gone");
    assert!(
        learnt(&[text("tags: a, b")]).difference(&text("tags: b, a"), "").unwrap().is_of_order()
    );
}

#[test]
fn a_list_that_grows_must_keep_what_it_had() {
    let list =
        |count: u64| text(Value::from_iter((1..=count).map(|id| json!({"id": id, "t": "x"}))));
    let expected = learnt(&[list(1), list(2)]);
    assert!(expected.is_met_by(&list(9)) && !expected.is_met_by(&list(0)));
}

#[test]
fn the_layout_of_json_and_a_folders_order_are_no_difference() {
    let expected = learnt(&[text("{\"b\": 1.0,\n \"a\": \"/w/x\"}")]);
    assert_eq!(told(&expected, &text(json!({"a": "/w/x", "b": 1}))), "");
    assert!(learnt(&[text("a.txt\nb.txt")]).portable().is_met_by(&text("b.txt\na.txt")));
}

#[test]
fn any_text_survives_being_written_and_read() {
    let seen = text(" a \n\n# b\r\n= c\t\n{any} \u{1b}[2J\u{a0}");
    let written = learnt(std::slice::from_ref(&seen)).to_string();
    let mut lines = written.lines().map(|line| line.trim()[1..].trim_start());
    let mut read = Expectation::begin(lines.next().unwrap(), false).unwrap();
    lines.for_each(|line| read.push(line));
    assert!(read.is_met_by(&seen) && read.to_string() == written);
    assert!(!read.is_met_by(&text(" a\n\n# b\r\n= c\t\n{any} \u{1b}[2J\u{a0}")));
}

#[test]
fn a_wildcard_is_lent_to_another_call_unless_it_would_match_everything() {
    let mut other = learnt(&[text("Rolled 3")]);
    other.learn_from(&learnt(&[text("Rolled 1"), text("Rolled 2")]).wildcards());
    assert!(other.is_met_by(&text("Rolled 6")));
    let mut other = learnt(&[text("Found 2")]);
    other.learn_from(&learnt(&[text("otter\nFound 1"), text("a fox\nFound 1")]).wildcards());
    assert!(!other.is_met_by(&text("Found 0")));
}

#[test]
fn an_empty_list_is_the_same_with_or_without_its_text() {
    let with = |content: Value| {
        Outline::of_result(json!({"content": content, "structuredContent": {"result": []}}))
    };
    assert_eq!(with(json!([])), with(json!([{"type": "text", "text": "[]"}])));
}

#[test]
fn members_that_are_named_by_random_ids_are_still_expected() {
    let by = |one: &str, other: &str| text(json!({one: {"title": "a"}, other: {"title": "b"}}));
    let expected = learnt(&[by("k1f", "k2e"), by("k9a", "k3c")]);
    assert!(expected.is_met_by(&by("k00", "k77")) && !expected.is_met_by(&text(json!({}))));
    assert!(learnt(&[text(json!({"a": 1})), text(json!({"b": 1}))]).is_void());
}

#[test]
fn a_change_of_shape_or_far_into_a_reply_is_a_difference() {
    let long = |last: u8| Value::from_iter((0..500).map(|_| 0).chain([last]));
    for (old, new) in [
        (json!({"items": [1, 2]}), json!({"items": "[1, 2]"})),
        (json!([[1, 2], [3, 4]]), json!([[1], [2, 3, 4]])),
        (long(1), long(2)),
        (json!(["a ".repeat(5_000) + "b"]), json!(["a ".repeat(5_000) + "c"])),
    ] {
        assert!(!learnt(&[text(&old)]).is_met_by(&text(new)), "{old}");
    }
}

#[test]
fn addresses_are_no_names_of_files_whose_order_is_chance() {
    let expected = learnt(&[text("a@x.com\nb@x.com")]).portable();
    assert!(!expected.is_met_by(&text("b@x.com\na@x.com")));
}
