use crate::desk::{Desk, as_on_windows};

const CHECK: &str = "check --revision 2026-07-28 --only jsonrpc/not-an-object,stdio/blank-line";

fn accepted() -> Desk {
    let desk = Desk::new();
    assert_eq!(desk.run(&format!("{CHECK} -- sh fragile")).status, 1);
    assert_eq!(desk.run(&format!("{CHECK} --accept 'next \"week\"' -- sh fragile")).status, 0);
    desk
}

#[test]
fn an_accepted_failure_passes_until_it_is_fixed() {
    let desk = accepted();
    let saved = desk.read("assay-known.toml");
    let runs = ["-- sh fragile", "-- sh healthy", "--accept other -- sh healthy"];
    let shown = runs.map(|rest| desk.show(&format!("{CHECK} {rest}"))).concat();
    insta::assert_snapshot!(format!("{saved}\n{shown}{}", desk.read("assay-known.toml")));
}

#[test]
fn a_new_or_graver_failure_is_not_excused() {
    let desk = accepted();
    let saved = desk.read("assay-known.toml");
    for (from, to) in
        [("\"fail\"", "\"warn\""), ("2026-07-28", "2025-11-25"), ("not-an-object", "not-json")]
    {
        desk.write("assay-known.toml", saved.replace(from, to));
        assert_eq!(desk.run(&format!("{CHECK} -- sh fragile")).status, 1, "{to}");
    }
}

#[test]
fn accepting_again_keeps_reasons_and_entries_that_were_not_run() {
    let desk = accepted();
    let saved = desk.read("assay-known.toml");
    desk.write("assay-known.toml", as_on_windows(&saved));
    assert_eq!(desk.run(&format!("{CHECK} --accept other -- sh fragile")).status, 0);
    assert_eq!(desk.run("check --only stdio/blank-line --accept other -- sh healthy").status, 0);
    assert_eq!(desk.read("assay-known.toml"), saved);
}

#[test]
fn a_broken_file_is_named_and_left_alone() {
    let desk = accepted();
    let saved = desk.read("assay-known.toml");
    for (from, to, cause) in [
        ("format = 1", "format = 2", "format 2"),
        ("reason", "raeson", "raeson"),
        ("not-an-", "no-", "no rule"),
    ] {
        let broken = saved.replace(from, to);
        desk.write("assay-known.toml", &broken);
        let ran = desk.run(&format!("{CHECK} --accept other -- sh fragile"));
        assert!(
            ran.status == 2
                && ran.stderr.contains("assay-known.toml")
                && ran.stderr.contains(cause),
            "{}",
            ran.stderr
        );
        assert_eq!(desk.read("assay-known.toml"), broken);
    }
}
