//! The harness: parsing a reply, and judging an exchange, by the size of the reply.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use mcp_assay::Revision;
use mcp_assay::internals::Judge;
use mcp_assay_wire::Frame;
use serde_json::json;

const CALL: &str = include_str!("requests/prompt.json");
const SIZES: [usize; 4] = [256, 4 << 10, 64 << 10, 1 << 20];

criterion_group!(harness, parsing, judging);
criterion_main!(harness);

fn parsing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("parse");
    for size in SIZES {
        let reply = reply(size);
        assert!(matches!(Frame::parse(reply.as_bytes()), Frame::Object(_)));
        group.throughput(Throughput::Bytes(reply.len() as u64));
        group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
            bencher.iter(|| Frame::parse(black_box(reply.as_bytes())));
        });
    }
}

fn judging(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("judge");
    for size in SIZES {
        let reply = reply(size);
        let mut judge = Judge::new(Revision::V2026_07_28);
        group.throughput(Throughput::Bytes(reply.len() as u64));
        group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
            // An id may be used again once it has been answered.
            bencher.iter(|| {
                judge.sent(black_box(CALL.as_bytes()));
                judge.received(black_box(reply.as_bytes()));
            });
        });
        assert_eq!(judge.finish(), Vec::<String>::new());
    }
}

/// A tool's result of about `size` bytes, in text blocks of 128.
fn reply(size: usize) -> String {
    let block = json!({"type": "text", "text": "word ".repeat(20) + "é"});
    let server = json!({"io.modelcontextprotocol/serverInfo": {"name": "s", "version": "1"}});
    let content = vec![block; size / 128 - 1];
    let result = json!({"resultType": "complete", "content": content, "_meta": server});
    json!({"jsonrpc": "2.0", "id": 0, "result": result}).to_string()
}
