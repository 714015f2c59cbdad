use crate::fault::{Fault, fails, warns};
use crate::tap::{answer, die_on, edit, error};

pub fn faults() -> Vec<Fault> {
    vec![
        fails("jsonrpc/not-an-object", "dies on null", || die_on(|line, _| line == b"null"))
            .legacy(),
        fails("jsonrpc/unknown-method", "wrong code", || {
            answer(|request| (request["method"] == "constructor").then(|| error(-32602)));
        }),
        warns("jsonrpc/large-id", "rounds the id", || {
            edit(|_, reply| {
                if let Some(id) = reply["id"].as_i64() {
                    reply["id"] = (id as f64 as i64).into();
                }
            });
        }),
    ]
}
