use crate::fault::{Fault, fails};
use crate::slips::{edit_params, rewrite};
use crate::tap::write;

const METHOD: &str = "notifications/progress";

pub fn faults() -> Vec<Fault> {
    vec![
        fails("progress/shape", "formats a percentage", || {
            edit_params(METHOD, |params| {
                params["progress"] = format!("{}%", params["progress"]).into();
            });
        }),
        fails("progress/token", "turns the token into text", || {
            edit_params(METHOD, |params| {
                if params["progressToken"].is_number() {
                    params["progressToken"] = params["progressToken"].to_string().into();
                }
            });
        }),
        fails("progress/token", "puts a default in place of 0", || {
            edit_params(METHOD, |params| {
                if params["progressToken"] == 0 {
                    params["progressToken"] = "default".into();
                }
            });
        }),
        fails("progress/increases", "starts again for each stage", || {
            edit_params(METHOD, |params| {
                params["progress"] = params["progress"].as_u64().map(|done| done % 100).into();
            });
        }),
        fails("progress/stops", "does not wait for its last notification", || {
            let mut queued = None;
            rewrite(move |request, message| {
                if message["params"]["progress"] == 100 {
                    return queued = Some(message);
                }
                write(&message);
                if request["method"] == "tools/call" {
                    queued.take().iter().for_each(write);
                }
            });
        }),
    ]
}
