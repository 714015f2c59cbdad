//! A server that tells its users apart at the door, and not in its data.

use super::proxy::{Request, requests, response};
use crate::fault::{Fault, warns};
use crate::shelf::{Quirk, answer};

pub fn faults() -> Vec<Fault> {
    let fault = warns("concurrency/other-user", "one shelf for all", || {
        requests(|request| serve(request, |_| ""));
    });
    let fault = fault.mended(|| requests(|request| serve(request, |user| user)));
    vec![Fault { check: &["check", "--allow-tool", "*"], ..fault }]
}

fn serve(request: &Request, owner: fn(&str) -> &str) -> Option<String> {
    let user = request.head.get("authorization");
    ["Bearer ann.signed", "Bearer bob.signed"].contains(&user).then_some(())?;
    let reply = answer(Quirk::None, owner(user), &request.json)?;
    Some(response(200, "application/json", &reply.to_string()))
}
