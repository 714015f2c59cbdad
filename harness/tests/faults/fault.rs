//! A seeded fault, and the test that its rule catches it.

use std::path::Path;

use serde_json::Value;

pub const HEALTHY: &str = "healthy";
pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";

#[derive(Clone)]
pub struct Fault {
    pub rule: &'static str,
    /// Tells apart the faults of one rule.
    pub what: &'static str,
    pub outcome: &'static str,
    pub revision: &'static str,
    /// The command that finds it.
    pub check: &'static [&'static str],
    /// Further flags for `check` and `replay`.
    pub flags: &'static [&'static str],
    /// The contents of `assay.toml`.
    pub config: &'static str,
    pub also: &'static [&'static str],
    /// Whether only a confined server shows it.
    pub needs_sandbox: bool,
    /// Runs as the server, until its input ends.
    pub serve: fn(),
    /// The same server without the fault, where the healthy one lacks its tools.
    pub mended: Option<fn()>,
    /// Looks at the text of the finding's transcript.
    pub inspect: fn(&str),
}

pub fn fails(rule: &'static str, what: &'static str, serve: fn()) -> Fault {
    Fault {
        rule,
        what,
        outcome: "fail",
        revision: MODERN,
        check: &["check"],
        flags: &[],
        config: "",
        also: &[],
        needs_sandbox: false,
        serve,
        mended: None,
        inspect: |_| {},
    }
}

pub fn warns(rule: &'static str, what: &'static str, serve: fn()) -> Fault {
    Fault { outcome: "warn", ..fails(rule, what, serve) }
}

impl Fault {
    pub fn legacy(self) -> Self {
        Self { revision: LEGACY, ..self }
    }

    /// Names the other rules that the fault really breaks.
    pub fn also(self, also: &'static [&'static str]) -> Self {
        Self { also, ..self }
    }

    pub fn mended(self, mended: fn()) -> Self {
        Self { mended: Some(mended), ..self }
    }

    pub fn mended_name(&self) -> Option<String> {
        self.mended.map(|_| format!("mended::{}", self.name()))
    }

    pub fn name(&self) -> String {
        format!("{}::{}", self.rule, self.what.replace(' ', "_"))
    }

    /// The harness plants links only on Unix.
    pub fn needs_links(&self) -> bool {
        ["path/link", "path/dangling-link", "path/walk", "path/unresolvable"].contains(&self.rule)
    }

    pub fn prove(&self) {
        seeds().for_each(|seed| self.prove_under(&seed));
    }

    fn prove_under(&self, seed: &str) {
        let folder = tempfile::tempdir().expect("a temporary folder");
        std::fs::write(folder.path().join("assay.toml"), self.config).expect("a writable folder");
        let run = |command: &[&str], server: &str| self.run(folder.path(), command, server);

        let check =
            [self.check, &["--only", self.rule, "--revision", self.revision, "--seed", seed]]
                .concat();
        let checked = run(&check, &self.name());
        assert_eq!(checked["outcome"], self.outcome, "{checked:#}");
        assert_eq!(checked["repeats"], true, "{checked:#}");

        let replay = ["replay", checked["transcript"].as_str().expect("a saved transcript")];
        (self.inspect)(&std::fs::read_to_string(folder.path().join(replay[1])).expect("a file"));
        let on_faulty = run(&replay, &self.name());
        assert_eq!(on_faulty["outcome"], "fail", "replayed on the faulty server: {on_faulty:#}");
        let on_healthy = run(&replay, self.mended_name().as_deref().unwrap_or(HEALTHY));
        assert_eq!(on_healthy["outcome"], "pass", "replayed on the healthy server: {on_healthy:#}");
    }

    /// One cause is reported once: a whole check finds nothing else.
    pub fn isolate(&self) {
        let folder = tempfile::tempdir().expect("a temporary folder");
        std::fs::write(folder.path().join("assay.toml"), self.config).expect("a writable folder");
        let command = [self.check, &["--revision", self.revision], self.flags].concat();
        let mut others = findings(&report(folder.path(), &command, &self.name()));
        others.retain(|(rule, _)| rule != self.rule && !self.also.contains(&rule.as_str()));
        assert!(others.is_empty(), "{others:#?}");
    }

    /// The result of this fault's rule.
    fn run(&self, folder: &Path, command: &[&str], server: &str) -> Value {
        let report = report(folder, &[command, self.flags].concat(), server);
        let mut results = report["results"].as_array().into_iter().flatten();
        let own = results.find(|result| result["rule"] == self.rule);
        own.unwrap_or_else(|| panic!("no result for {}: {report:#}", self.rule)).clone()
    }
}

/// Seed 0, or as many seeds as `ASSAY_FAULT_SEEDS` says.
pub fn seeds() -> impl Iterator<Item = String> {
    let count = std::env::var("ASSAY_FAULT_SEEDS").map_or(1, |n| n.parse().expect("a count"));
    (0..count).map(|seed: u64| seed.to_string())
}

/// Runs a command of `mcp-assay` against the server that has this name.
pub fn report(folder: &Path, command: &[&str], server: &str) -> Value {
    let output = assert_cmd::cargo::cargo_bin_cmd!("mcp-assay")
        .current_dir(folder)
        .args(command)
        .args(["--timeout", "2s"].iter().filter(|_| !command.contains(&"--timeout")))
        .args(["--format", "json", "--"])
        .arg(std::env::current_exe().expect("the path of this program"))
        .args(["--serve", server, "{workspace}"])
        .output()
        .expect("mcp-assay starts");
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("no report: {}", String::from_utf8_lossy(&output.stderr)))
}

/// The rule of each failure and warning, and a line that begins with its outcome.
pub fn findings(report: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let results = report["results"].as_array().into_iter().flatten();
    let broken =
        results.filter(|result| result["outcome"] == "fail" || result["outcome"] == "warn");
    let line = |result: &Value| ["outcome", "revision", "message"].map(|key| text(&result[key]));
    broken.map(|result| (text(&result["rule"]), line(result).join(" "))).collect()
}
