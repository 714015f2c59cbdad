use serde_json::{Value, json};

use crate::fault::{Fault, fails, warns};
use crate::slips::{edit_params, lose, misread, refuse, remove, rewrite};
use crate::tap::{die_on, write};

const LISTEN: &str = "subscriptions/listen";
const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

pub fn faults() -> Vec<Fault> {
    vec![
        warns("subscriptions/served", "no listen", || refuse(-32601, |it| it["method"] == LISTEN)),
        warns("subscriptions/served", "no unsubscribe", || {
            refuse(-32601, |request| request["method"] == "resources/unsubscribe");
        })
        .legacy(),
        warns("subscriptions/acknowledged", "never", || {
            rewrite(|_, message| {
                if message["method"] != ACKNOWLEDGED {
                    write(&message);
                }
            });
        }),
        fails("subscriptions/acknowledged", "after a change", || {
            rewrite(|_, message| {
                if message["params"]["notifications"]["toolsListChanged"] == true {
                    write(&notice(TOOLS_CHANGED, json!({"_meta": message["params"]["_meta"]})));
                }
                write(&message);
            });
        }),
        fails("subscriptions/id", "left out", || {
            edit_params(TOOLS_CHANGED, |params| _ = remove(params, "_meta"));
        }),
        fails("subscriptions/id", "made a string", || {
            edit_params(ACKNOWLEDGED, |params| {
                let id = &mut params["_meta"][SUBSCRIPTION_ID];
                *id = id.to_string().into();
            });
        }),
        fails("subscriptions/id", "left out if it is 0", || {
            edit_params(ACKNOWLEDGED, |params| {
                if params["_meta"][SUBSCRIPTION_ID] == 0 {
                    remove(params, "_meta");
                }
            });
        }),
        warns("subscriptions/cancelled", "keeps a listener with an empty id", || {
            lose(|_, message| message["params"]["requestId"] == "");
        })
        .also(&["cancel/running"]),
        warns("subscriptions/filter", "grants what was not asked for", || {
            edit_params(ACKNOWLEDGED, |params| {
                params["notifications"]["toolsListChanged"] = true.into()
            });
        }),
        fails("subscriptions/filter", "false taken for true", || {
            misread(|request| {
                if let Some(flag) = request.pointer_mut("/params/notifications/toolsListChanged") {
                    *flag = true.into();
                }
            });
        }),
        fails("subscriptions/filter", "with no listener", || {
            rewrite(|request, message| {
                if request["params"]["name"] == "test_trigger_tool_change" {
                    write(&notice(TOOLS_CHANGED, json!({})));
                }
                write(&message);
            });
        })
        .also(&["subscriptions/id"]),
        warns("subscriptions/cancelled", "keeps the listener", || {
            let mut listeners = Vec::new();
            lose(move |_, message| {
                listeners.extend((message["method"] == LISTEN).then(|| message["id"].clone()));
                listeners.contains(&message["params"]["requestId"])
            });
        }),
        warns("subscriptions/graceful-end", "only cancels", || {
            rewrite(|_, message| {
                write(&message);
                if message["method"] == ACKNOWLEDGED {
                    let id = &message["params"]["_meta"][SUBSCRIPTION_ID];
                    write(&notice("notifications/cancelled", json!({"requestId": id})));
                }
            });
        }),
        fails("subscriptions/invalid-filter", "dies without one", || {
            die_on(|_, it| it["method"] == LISTEN && it["params"]["notifications"].is_null());
        }),
        warns("subscriptions/unsubscribed", "keeps the subscription", || {
            misread(|request| {
                if request["method"] == "resources/unsubscribe" {
                    request["params"]["uri"] = "test://another".into();
                }
            });
        })
        .legacy(),
    ]
}

pub fn notice(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}
