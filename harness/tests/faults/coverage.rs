//! A rule that has never been seen to fail may be unable to.

use libtest_mimic::Trial;
use serde_json::Value;

use crate::fault::Fault;

/// Only `replay` and `diff` break these, which the tests of the command line show.
const OF_PLAYS: [&str; 2] = ["transcript/", "diff/"];
/// These are about a whole run and have no transcript, so `cli/reach.rs` breaks them.
const OF_RUNS: [&str; 3] = ["tools/reached", "tools/allowed", "tools/example"];
/// Its fault needs two credentials, and has a test of its own in `state`.
pub const OF_PRINCIPALS: &str = "state/other-principal";

pub fn trial(faults: Vec<Fault>) -> Trial {
    Trial::test("every_rule_has_a_fault", move || {
        let mut rules = assert_cmd::cargo::cargo_bin_cmd!("mcp-assay");
        let listed: Value =
            serde_json::from_slice(&rules.args(["rules", "--format", "json"]).output()?.stdout)?;
        let rules = listed["rules"].as_array().ok_or("no list of rules")?;
        let ids = rules.iter().filter_map(|rule| rule["rule"].as_str());
        let is_seeded = |id: &str| {
            id == OF_PRINCIPALS
                || OF_PLAYS.iter().any(|area| id.starts_with(area))
                || OF_RUNS.contains(&id)
                || faults.iter().any(|fault| fault.rule == id)
        };
        let unseeded: Vec<_> = ids.filter(|id| !is_seeded(id)).collect();
        assert!(unseeded.is_empty(), "no fault is seeded for {}", unseeded.join(", "));
        Ok(())
    })
}
