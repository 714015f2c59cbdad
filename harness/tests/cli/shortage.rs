//! The harness runs out of file descriptors.

use serde_json::Value;

use crate::http::{QUICK, reference};
use crate::test_dir::TestDir;

fn under(limit: &str, line: &str) -> (Option<i32>, String) {
    let script = format!("ulimit {limit} && exec mcp-assay {line}");
    let output = TestDir::new().program("sh").args(["-c", &script]).output().expect("a shell");
    (output.status.code(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}

#[test]
fn bench_raises_a_soft_limit_and_keeps_within_a_hard_one() {
    let server = reference(None);
    let flags = "--concurrency 100 --time 50ms --timeout 30s --format json";
    for (limit, is_short) in [("-S -n 64", false), ("-n 64", true)] {
        let (status, said) = under(limit, &format!("bench {flags} --url {}", server.url()));
        assert_eq!(status, Some(0), "{said}");
        let figures: Value = serde_json::from_str(&said).unwrap();
        assert_eq!(figures["notes"].to_string().contains("ulimit -n"), is_short, "{said}");
    }
}

#[test]
fn under_any_limit_a_check_passes_or_owns_up() {
    let server = reference(None);
    let over_http = format!("{QUICK} --url {}", server.url());
    for target in [over_http.as_str(), "--only lifecycle/ping -- mock-server healthy"] {
        let mut statuses = Vec::new();
        for limit in (5..16).chain([20, 24, 64]) {
            let line = format!("check --jobs 1 --timeout 2s {target}");
            let (status, said) = under(&format!("-n {limit}"), &line);
            let owns_up = said.contains("mcp-assay itself") || said.contains("Too many open files");
            assert!(status == Some(0) || status == Some(2) && owns_up, "{limit}: {said}");
            statuses.push(status);
        }
        assert_eq!((statuses.first(), statuses.last()), (Some(&Some(2)), Some(&Some(0))));
    }
}
