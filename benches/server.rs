//! The reference server: signing, path confinement and whole requests.

mod http;

use std::hint::black_box;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::{fs, thread};

use criterion::{Criterion, criterion_group, criterion_main};
use hmac::{Hmac, KeyInit, Mac};
use mcp_assay_server::internals::{
    Bindings, Confiner, Connection, HmacSealer, HttpServer, Payload, ResolveLinks, Sealer,
};
use mcp_assay_server::{Config, Server};
use serde_json::{Value, json};
use sha2::Sha256;

const LIST: &str = include_str!("requests/list.json");
const PROMPT: &str = include_str!("requests/prompt.json");
const PROMPT_HEADERS: &str = include_str!("requests/prompt.headers");

criterion_group!(server, state, confinement, in_process, over_stdio, over_http);
criterion_main!(server);

fn state(criterion: &mut Criterion) {
    let key = [7; 32];
    let sealer = HmacSealer::new(&key);
    let payload = Payload { expires_ms: u64::MAX, ..Payload::default() };
    let bindings = Bindings {
        method: "tools/call",
        name: "confirm_openai_api_key_local_destination",
        arguments: br#"{"targetPath":".env.local","workspacePath":"/projects/shop"}"#,
        thread_id: b"thread-1",
        ..Bindings::default()
    };
    let issue = || sealer.seal(black_box(&payload), black_box(&bindings));
    let verify = |state: &str| sealer.open(black_box(state), black_box(&bindings), 0);
    let genuine = issue();
    // Well formed, so that it is refused only by the comparison of tags.
    let forged = HmacSealer::new(&[8; 32]).seal(&payload, &bindings);
    assert_eq!((verify(&genuine), verify(&forged)), (Some(payload), None));

    // The key is prepared once and the bytes are joined beforehand: nothing but hashing is left.
    let keyed = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes any key");
    let Bindings { method, name, arguments, thread_id, .. } = bindings;
    let bytes = [&payload.to_bytes(), method.as_bytes(), name.as_bytes(), arguments, thread_id];
    let bytes = bytes.concat();
    let bare = || keyed.clone().chain_update(black_box(&bytes)).finalize().into_bytes();

    let mut group = criterion.benchmark_group("state");
    group.bench_function("issue", |bencher| bencher.iter(issue));
    group.bench_function("verify", |bencher| bencher.iter(|| verify(&genuine)));
    group.bench_function("refuse-forgery", |bencher| bencher.iter(|| verify(&forged)));
    group.bench_function("issue-and-verify", |bencher| bencher.iter(|| verify(&issue())));
    group.bench_function("two-bare-hmacs", |bencher| bencher.iter(|| (bare(), bare())));
}

fn confinement(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let root = folder.path().join("root");
    fs::create_dir_all(root.join("a/b/c/d")).expect("folders");
    let mut group = criterion.benchmark_group("confine");
    let mut measure = |name: &str, path: &str, inside: bool| {
        let confine = || ResolveLinks.confine(&root, black_box(path));
        assert_eq!(confine().is_some(), inside, "{path}");
        group.bench_function(name, |bencher| bencher.iter(confine));
    };
    measure("shallow", ".env", true);
    measure("deep", "a/b/c/d/.env", true);
    measure("escape", "a/../../.env", false);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("a/b", root.join("link")).expect("a link");
        measure("link", "link/.env", true);
    }
}

fn in_process(criterion: &mut Criterion) {
    let mut connection = Connection::new(&default_server());
    let question: Value =
        serde_json::from_slice(connection.receive(PROMPT.as_bytes())).expect("JSON");
    let state = question["result"]["requestState"].as_str().expect("a state");
    let mut group = criterion.benchmark_group("in-process");
    for (name, request, expected) in [
        ("list", LIST, "inputSchema"),
        ("prompt", PROMPT, "requestState"),
        ("answer", &answer(state), "structuredContent"),
        ("forged-answer", &answer(&state.replacen('A', "B", 1)), "-32602"),
    ] {
        assert_holds(connection.receive(request.as_bytes()), expected);
        group.bench_function(name, |bencher| {
            bencher.iter(|| connection.receive(black_box(request.as_bytes())).len());
        });
    }
}

/// One request at a time through pipes, to a server on another thread.
fn over_stdio(criterion: &mut Criterion) {
    let (server_input, mut input) = io::pipe().expect("a pipe");
    let (output, server_output) = io::pipe().expect("a pipe");
    thread::spawn(move || default_server().serve(server_input, server_output));
    let (mut output, mut reply) = (BufReader::new(output), Vec::new());
    let mut group = criterion.benchmark_group("stdio");
    for (name, request, expected) in
        [("list", LIST, "inputSchema"), ("prompt", PROMPT, "requestState")]
    {
        let mut exchange = |reply: &mut Vec<u8>| {
            reply.clear();
            input.write_all(request.as_bytes()).expect("the server reads");
            output.read_until(b'\n', reply).expect("the server answers")
        };
        exchange(&mut reply);
        assert_holds(&reply, expected);
        group.bench_function(name, |bencher| bencher.iter(|| exchange(&mut reply)));
    }
}

/// One request at a time on one connection.
fn over_http(criterion: &mut Criterion) {
    let server = HttpServer::start(&default_server(), None).expect("a free port");
    let (host, post) = http::post(server.url(), PROMPT_HEADERS, PROMPT).expect("a URL");
    criterion.bench_function("http/prompt", |bencher| {
        let mut socket = TcpStream::connect(host).expect("the server listens");
        let mut buffer = [0; 8 << 10];
        let mut exchange = || {
            socket.write_all(post.as_bytes()).expect("the server reads");
            let mut response = Vec::new();
            while !http::is_whole(&response).expect("a response") {
                let length = socket.read(&mut buffer).expect("the server answers");
                assert!(length > 0, "the server closed the connection");
                response.extend(&buffer[..length]);
            }
            response
        };
        assert_holds(&exchange(), "requestState");
        bencher.iter(exchange);
    });
}

/// The retry of `PROMPT` that answers its question.
fn answer(state: &str) -> String {
    let mut request: Value = serde_json::from_str(PROMPT).expect("JSON");
    request["params"]["requestState"] = state.into();
    request["params"]["inputResponses"] =
        json!({"confirmation": {"action": "accept", "content": {"setupChoice": "skip"}}});
    request.to_string()
}

fn default_server() -> Server {
    Server::new(Config::new()).expect("the default settings are valid")
}

fn assert_holds(reply: &[u8], expected: &str) {
    let reply = String::from_utf8_lossy(reply);
    assert!(reply.contains(expected), "{reply}");
}
