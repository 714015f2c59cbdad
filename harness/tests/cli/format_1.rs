//! Files that the first release stored still open whole. `config.rs` in `src` reads each key of its `assay.toml`.

use mcp_assay::internals::Transcript;
use serde_json::{Value, json};

use crate::test_dir::TestDir;

fn fixture(name: &str) -> String {
    let path = format!("{}/tests/fixtures/format-1/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).expect("a fixture")
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|cause| panic!("{cause}: {text}"))
}

/// A folder with the fixture, and the script of the server that it was made with.
fn dir_with(name: &str) -> (TestDir, Value) {
    let dir = TestDir::new();
    dir.write(name, fixture(name));
    (dir, parsed(&fixture("server.json")))
}

#[test]
fn transcripts_lose_no_line_and_still_tell_a_faulty_server_from_a_sound_one() {
    for name in ["finding.assay", "recording.assay"] {
        let text = fixture(name);
        assert_eq!(Transcript::parse(&text).unwrap().to_string(), text);

        let (dir, mut script) = dir_with(name);
        let replay = |script: &Value| {
            let server = dir.mock("m", script.clone());
            dir.run(&format!("replay {name} --env API_KEY=open-sesame -- {server}"))
        };
        let sound = replay(&script);
        assert!(sound.status == 0 && sound.stdout.contains("1 passed"), "{}", sound.stdout);
        let many = json!({"content": [], "structuredContent": {"count": "many"}});
        script["rules"] = json!([{"when": {"method": "tools/call"}, "result": many}]);
        assert_eq!(replay(&script).status, 1, "{name}");
    }
}

#[test]
fn a_snapshot_keeps_each_of_its_lists() {
    let (dir, script) = dir_with("snapshot.json");
    let compare = |script: Value| {
        let server = dir.mock("m", script);
        let ran = dir.run(&format!("inspect --compare snapshot.json --format json -- {server}"));
        (ran.status, parsed(&ran.stdout)["changes"].clone())
    };
    assert_eq!(compare(script), (0, json!([])));
    let (status, changes) = compare(json!({}));
    assert_eq!(status, 1);
    for gone in ["count", "note://first", "note://{name}", "hello"] {
        assert!(changes.to_string().contains(gone), "{gone}: {changes:#}");
    }
}

#[test]
fn a_saved_benchmark_gives_its_stages_and_their_figures() {
    let (dir, script) = dir_with("bench.json");
    let server = dir.mock("m", script);
    let line = "bench --call count --time 300ms --compare bench.json --format json";
    let now = parsed(&dir.run(&format!("{line} -- {server}")).stdout);
    let saved = parsed(&fixture("bench.json"));
    let (stages, changes) =
        (saved["stages"].as_array().unwrap(), now["changes"].as_array().unwrap());
    assert_eq!(stages.len(), 2);
    for stage in stages {
        let latency = &stage["latency_us"];
        let figures = [
            ("per_second", &stage["per_second"]),
            ("p50", &latency["p50"]),
            ("p99", &latency["p99"]),
        ];
        for (measure, figure) in figures {
            let is_it =
                |change: &&Value| change["pace"] == stage["pace"] && change["measure"] == measure;
            let before = changes.iter().find(is_it).and_then(|change| change["before"].as_f64());
            assert!((before.unwrap() - figure.as_f64().unwrap()).abs() < 1e-6, "{now:#}");
        }
    }
}
