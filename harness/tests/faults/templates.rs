use crate::fault::{Fault, fails, warns};
use crate::slips::edit_entries;
use crate::tap::die_on;

const LIST: &str = "resources/templates/list";

pub fn faults() -> Vec<Fault> {
    vec![
        fails("templates/syntax", "open brace", || {
            edit_entries(LIST, "resourceTemplates", |it| it["uriTemplate"] = "test://{id".into());
        }),
        warns("templates/syntax", "typed variable", || {
            edit_entries(LIST, "resourceTemplates", |it| {
                it["uriTemplate"] = "test://{id:int}".into()
            });
        }),
        fails("templates/read", "dies on a word", || {
            die_on(|_, request| request["params"]["uri"] == "test://template/example/data");
        }),
    ]
}
