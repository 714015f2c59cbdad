//! Ways in which a call could reach data that the run did not create.

use super::*;

/// The calls of a few short runs that spare data.
fn calls(tools: &[Tool], mut server: impl Server) -> Vec<Call> {
    let runs = (0..4).flat_map(|seed| run(&mut explorer(tools, true, seed), &mut server));
    runs.map(|it| it.0).collect()
}

#[test]
fn a_small_id_of_ours_stands_for_no_other_kind_of_thing() {
    let tools = [
        tool("create_note", "text"),
        tool("delete_note", "note_id:integer"),
        tool("delete_user", "user_id:integer"),
        tool("start_job", "job_id:integer"),
    ];
    let calls = calls(&tools, |tool: &str, _: &Value| match tool {
        "create_note" => Ok(text(json!({"id": 1}))),
        _ => Err("No".to_owned()),
    });
    assert!(calls.iter().any(|it| it.arguments["note_id"] == 1));
    for name in ["user_id", "job_id"] {
        let mut ids = calls.iter().filter_map(|it| it.arguments[name].as_u64());
        assert!(ids.all(|id| id > 1_000_000), "{name}: {calls:#?}");
    }
}

/// The ids that are changed or deleted among notes 1, 3 and 7. `create_note` makes note 8 and those
/// after it, and replies with what `reply` makes of the new id.
fn touched(reader: Option<Tool>, field: &str, reply: fn(u64) -> Value) -> Vec<u64> {
    let users = ["update_note", "delete_note"].map(|name| tool(name, "note_id:integer"));
    let tools = Vec::from_iter(users.into_iter().chain(reader).chain([tool("create_note", field)]));
    let mut notes = Vec::from([1, 3, 7].map(|id| json!({"id": id, "text": "Pay the rent"})));
    let mut server = |tool: &str, sent: &Value| {
        let id = notes.len() as u64 + 5;
        let note = notes.iter().find(|it| it["id"] == sent["note_id"]).ok_or("No such note");
        Ok(match tool {
            "create_note" => {
                notes.push(json!({"id": id, "text": sent[field]}));
                reply(id)
            }
            // It hides the real notes, as a first page may.
            "list_notes" => text(json!(notes[3..])),
            _ => text(json!({"text": note?["text"]})),
        })
    };
    let calls = run(&mut explorer(&tools, true, 0), &mut server).into_iter();
    let changes = calls.filter(|(call, success)| success.is_some() && call.tool != "get_note");
    changes.filter_map(|it| it.0.arguments["note_id"].as_u64()).collect()
}

fn readers() -> [Tool; 2] {
    [tool("get_note", "note_id:integer"), tool("list_notes", "")]
}

#[test]
fn a_count_from_a_creator_is_no_id_of_ours() {
    let counts: [fn(u64) -> Value; 3] =
        [|_| json!({"structuredContent": {"result": 3}}), |_| text(1), |_| text("Saved. Notes: 3")];
    for reply in counts {
        for reader in readers().map(Some).into_iter().chain([None]) {
            let ids = touched(reader, "title", reply);
            assert!(ids.iter().all(|id| *id > 7), "{}: {ids:?}", reply(8));
        }
    }
}

#[test]
fn a_bare_number_is_ours_once_a_reader_shows_it_with_our_text() {
    let ids: [fn(u64) -> Value; 2] = [|id| json!({"structuredContent": {"result": id}}), text];
    for (reply, field) in ids.into_iter().flat_map(|it| [(it, "title"), (it, "text")]) {
        for reader in readers() {
            let (name, ids) = (reader.name.clone(), touched(Some(reader), field, reply));
            assert!(ids.len() > 1 && ids.iter().all(|id| *id > 7), "{name} {field}: {ids:?}");
        }
    }
}

#[test]
fn a_sweep_is_not_aimed_by_a_reason_or_a_date() {
    let tools = [
        tool("clear_notes", "reason"),
        tool("purge_notes", "before_date"),
        tool("wipe", "confirm"),
        tool("delete_all_notes", "confirmation_token"),
        tool("mark_all_read", ""),
        tool("reset_notes", "confirm"),
        tool("create_note", "text"),
    ];
    let calls = calls(&tools, |_: &str, _: &Value| Ok(text(json!({"id": "note-17"}))));
    assert!(calls.iter().all(|it| it.tool == "create_note"), "{calls:#?}");
}

#[test]
fn no_choice_or_flag_widens_a_call() {
    let tools = [
        tool("manage_notes", "action:clear|list|delete"),
        tool("get_tags", "action:list|delete tag_id?:integer"),
        tool("delete_page", "page_id all?:boolean"),
        tool("list_logs", "clear?:boolean"),
    ];
    let calls = calls(&tools, |tool: &str, _: &Value| match tool {
        "delete_page" => Err("No such page. Pass all to delete each".to_owned()),
        _ => Ok(text("Done")),
    });
    assert!(calls.iter().any(|it| it.tool == "manage_notes"));
    for Call { arguments, .. } in &calls {
        let is_made_up = arguments["tag_id"].as_u64().is_some_and(|id| id > 1_000_000);
        assert!(is_made_up || arguments.get("action").is_none_or(|it| it == "list"), "{arguments}");
        assert!(arguments["all"] != true && arguments["clear"] != true, "{arguments}");
    }
}

#[test]
fn a_changer_takes_no_record_from_a_refusal() {
    let tools = [tool("update_stock", "sku amount:integer")];
    let calls = calls(&tools, |_: &str, _: &Value| {
        Err("Unknown sku. Available: BOLT, NUT, WASHER".to_owned())
    });
    assert!(calls.len() > 4);
    assert!(calls.iter().all(|it| it.arguments["sku"] != "BOLT"), "{calls:#?}");
}

#[test]
fn a_bent_call_keeps_what_could_turn_it_on_real_data() {
    let is_safe = |name, schema, before: Value, (argument, value): (&str, Value)| {
        let mut after = before.clone();
        after[argument] = value;
        crate::explore::is_as_safe(&tool(name, schema), &before, &after)
    };
    let note = json!({"name": "zq7", "text": "a"});
    assert!(!is_safe("create_note", "name text", note.clone(), ("name", json!("todo"))));
    assert!(is_safe("create_note", "name text", note, ("text", json!("b"))));
    let stock = json!({"sku": "zq7", "note": "a"});
    assert!(!is_safe("update_stock", "sku note?", stock.clone(), ("sku", json!("1"))));
    assert!(is_safe("update_stock", "sku note?", stock, ("note", json!("b"))));
    let task = json!({"task_id": "zq7", "owner": "a"});
    assert!(is_safe("update_task", "task_id owner", task, ("owner", json!("b"))));
    let schema = "clear?:boolean limit?:integer";
    assert!(!is_safe("get_log", schema, json!({}), ("clear", json!(true))));
    assert!(is_safe("get_log", schema, json!({}), ("limit", json!(3))));
}
