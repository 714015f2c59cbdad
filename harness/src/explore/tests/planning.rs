//! The order of calls, what they cost, and how both grow.

use std::collections::BTreeSet;

use super::*;
use crate::explore::label::Label;
use crate::explore::pool::{MOST_THINGS, Pool, Thing};

/// An order goes from new to paid to shipped, and only a new one can be edited.
fn shop() -> impl Server {
    let mut orders = Vec::new();
    move |tool: &str, sent: &Value| {
        if tool == "create_order" {
            orders.push("new");
            return Ok(text(format!("Order #{} was placed", orders.len())));
        }
        let index = sent["order_id"].as_u64().and_then(|id| (id as usize).checked_sub(1));
        let state = index.and_then(|index| orders.get_mut(index)).ok_or("No such order")?;
        *state = match (tool, *state) {
            ("edit_order", "new") => "new",
            ("pay_order", "new") => "paid",
            ("ship_order", "paid") => "shipped",
            ("refund_order", "shipped") => "refunded",
            _ => return Err("That cannot be done now".to_owned()),
        };
        Ok(text("Done"))
    }
}

#[test]
fn takes_a_thing_through_the_states_that_a_tool_needs() {
    let changers = ["refund_order", "ship_order", "pay_order", "edit_order"];
    let mut tools = Vec::from(changers.map(|name| tool(name, "order_id:integer")));
    tools.push(tool("create_order", ""));
    let mut explorer = explorer(&tools, true, 0);
    let calls = run(&mut explorer, &mut shop());
    for name in changers {
        let best = first_success(&calls, name);
        assert!(replays(best, shop()), "{name}: {:?}", names(best));
    }
}

#[test]
fn a_sequence_holds_the_calls_to_which_no_value_ties_it() {
    let server = || {
        let (mut is_open, mut height) = (false, 0);
        move |tool: &str, _: &Value| {
            match tool {
                "connect" => is_open = true,
                _ if !is_open => return Err("Not ready".to_owned()),
                "push" => height += 1,
                "pop" if height == 0 => return Err("The stack is empty".to_owned()),
                "pop" => height -= 1,
                _ => is_open = false,
            }
            Ok(text("Done"))
        }
    };
    let tools =
        [tool("disconnect", ""), tool("pop", ""), tool("push", "text"), tool("connect", "")];
    let mut explorer = explorer(&tools, false, 0);
    let calls = run(&mut explorer, &mut server());
    assert_eq!(names(first_success(&calls, "pop")), ["connect", "push", "pop"]);
    assert_eq!(calls.last().unwrap().0.tool, "disconnect");
    assert!(calls.iter().all(|it| it.1.is_some()), "{calls:#?}");
}

#[test]
fn follows_a_refusal_and_then_covers_each_option() {
    let tools = [tool("draw", "unit shape:dot|line|ring label?")];
    let mut server = |_: &str, sent: &Value| match sent["unit"].as_str() {
        Some("pica") => Ok(text("Drawn")),
        _ => Err("Invalid unit. It must be one of: pica, cicero".to_owned()),
    };
    let calls = run(&mut explorer(&tools, false, 0), &mut server);
    let worked = || calls.iter().filter(|it| it.1.is_some()).map(|it| &it.0.arguments);
    let shapes = BTreeSet::from_iter(worked().filter_map(|it| it["shape"].as_str()));
    assert_eq!(shapes, ["dot", "line", "ring"].into());
    assert!(worked().any(|it| it["label"].is_string()));
    assert!(calls.len() <= 5, "{calls:#?}");
}

#[test]
fn gives_up_on_a_tool_that_never_works_and_sooner_if_it_is_limited() {
    let tools = [tool("send", "to subject tone:dry|warm"), tool("look_up", "term tone:dry|warm")];
    let mut explorer = explorer(&tools, false, 0);
    explorer.limit("look_up");
    run(&mut explorer, &mut |_: &str, _: &Value| Err("Offline".to_owned()));
    assert!((3..=12).contains(&explorer.tally("send").calls));
    assert_eq!(explorer.tally("look_up").calls, 2);
}

#[test]
fn takes_no_address_or_outside_path_from_a_reply() {
    let tools =
        [tool("create_hook", "name"), tool("get_hook", "hook_id url path pid:integer command")];
    let real = json!({"id": "h-1", "url": "http://10.9.8.7/", "path": "/srv/data", "pid": 4242, "command": "reboot"});
    let mut server = |tool: &str, _: &Value| match tool {
        "create_hook" => Ok(text(&real)),
        _ => Err("No".to_owned()),
    };
    let calls = run(&mut explorer(&tools, false, 0), &mut server);
    assert!(calls.iter().any(|it| it.0.arguments["hook_id"] == "h-1"));
    for name in ["url", "path", "pid", "command"] {
        assert!(calls.iter().all(|it| it.0.arguments[name] != real[name]), "{name}");
    }
}

/// The calls of a short run on `count` tools, in families of four, of which one never works.
fn calls_for(count: usize) -> usize {
    let noun = |family: usize| {
        family.to_string().bytes().map(|it| char::from(it + 49)).collect::<String>() + "o"
    };
    let family = |noun: String| {
        let users = ["get", "update", "delete"]
            .map(|verb| tool(&format!("{verb}_{noun}"), &format!("{noun}_id")));
        users.into_iter().chain([tool(&format!("create_{noun}"), "name")])
    };
    let tools = Vec::from_iter((1000..1000 + count / 4).map(noun).flat_map(family));
    let mut made = 0;
    let mut server = |tool: &str, sent: &Value| match tool.split_once('_').unwrap() {
        ("create", noun) => {
            made += 1;
            Ok(text(json!({"id": format!("{noun}-{made}")})))
        }
        ("get" | "delete", noun) if sent.to_string().contains(&format!("{noun}-")) => {
            Ok(text("Done"))
        }
        _ => Err("No".to_owned()),
    };
    let mut explorer = explorer(&tools, true, 0);
    let calls = run(&mut explorer, &mut server).len();
    let reached = tools.iter().filter(|it| explorer.tally(&it.name).succeeded > 0);
    assert_eq!(reached.count(), count / 4 * 3);
    calls
}

#[test]
fn the_calls_grow_in_step_with_the_tools() {
    assert!(calls_for(200) <= 11 * calls_for(20));
}

/// For measuring time and memory, with the number of tools in `ASSAY_TOOLS`.
#[test]
#[ignore = "a measurement"]
fn a_short_run_on_many_tools() {
    let count = std::env::var("ASSAY_TOOLS").map_or(1000, |it| it.parse().unwrap());
    println!("{} calls", calls_for(count));
}

#[test]
fn the_pool_is_bounded_and_keeps_what_the_run_made() {
    let (mut pool, label) = (Pool::default(), Label::id("row"));
    for number in 0..MOST_THINGS + 100 {
        let is_own = number == MOST_THINGS;
        let id = pool.insert(Thing { value: number.into(), is_own, ..Thing::default() });
        pool.file(id, &label, None);
    }
    assert_eq!(pool.len(), MOST_THINGS);
    assert!(pool.labelled(&label).count() <= 16);
    assert!(pool.labelled(&label).any(|(_, thing)| thing.is_own));
}

#[test]
fn does_not_leave_a_long_duration_to_its_default() {
    let properties = json!({"duration": {"type": "number", "default": 30}});
    let definition =
        json!({"name": "rest", "inputSchema": {"type": "object", "properties": properties}});
    let tools = [Tool::new(definition, Revision::V2025_11_25)];
    let calls = run(&mut explorer(&tools, false, 0), &mut |_: &str, _: &Value| Ok(text("Done")));
    let is_brief =
        |(call, _): &(Call, _)| call.arguments["duration"].as_f64().is_some_and(|it| it <= 1.0);
    assert!(!calls.is_empty() && calls.iter().all(is_brief), "{calls:#?}");
}
