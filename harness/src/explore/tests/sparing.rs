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
    ];
    let calls = calls(&tools, |tool: &str, _: &Value| match tool {
        "delete_page" => Err("No such page. Pass all to delete each".to_owned()),
        _ => Ok(text("Done")),
    });
    assert!(calls.iter().any(|it| it.tool == "manage_notes"));
    for Call { arguments, .. } in &calls {
        let is_made_up = arguments["tag_id"].as_u64().is_some_and(|id| id > 1_000_000);
        assert!(is_made_up || arguments.get("action").is_none_or(|it| it == "list"), "{arguments}");
        assert_ne!(arguments["all"], true);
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
