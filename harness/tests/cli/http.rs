use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use mcp_assay_server::internals::HttpServer;
use mcp_assay_server::{Config, Server};
use serde_json::{Value, json};

use crate::report::each;
use crate::test_dir::{Ran, TestDir};

const TOKENS: &str = "ann=secret-of-ann,bob=secret-of-bob";
pub const QUICK: &str = "--only http/origin --revision 2026-07-28";

pub fn reference(tokens: Option<&str>) -> HttpServer {
    let server = Server::new(Config::new().fixtures(true)).expect("a server");
    HttpServer::start(&server, tokens).expect("a free port")
}

/// Hands `respond` each request's first line and body, and its connection. The server stops
/// listening once `respond` returns false.
pub fn mock(mut respond: impl FnMut(&str, &Value, TcpStream) -> bool + Send + 'static) -> String {
    mock_with_head(move |head, body, client| respond(&head[0], body, client))
}

/// Like [`mock`], with every line of the request's head.
pub fn mock_with_head(
    mut respond: impl FnMut(&[String], &Value, TcpStream) -> bool + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let url = format!("http://{}/mcp", listener.local_addr().expect("an address"));
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut reader = BufReader::new(&client);
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.and_then(|length| length.parse().ok()).unwrap_or(0)];
            if let (Some(_), Ok(())) = (head.first(), reader.read_exact(&mut body))
                && !respond(&head, &serde_json::from_slice(&body).unwrap_or(json!(false)), client)
            {
                return;
            }
        }
    });
    url
}

pub fn send(mut client: TcpStream, status: &str, body: &str) -> bool {
    let _ = write!(client, "HTTP/1.0 {status}\r\ncontent-type: application/json\r\n\r\n{body}");
    true
}

/// What a legacy server with nothing to offer replies, if anything.
pub fn bare_reply(request: &Value) -> Option<String> {
    let info = json!({"name": "bare", "version": "1"});
    let mut reply = match request["method"].as_str()? {
        "initialize" => {
            json!({"result": {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": info}})
        }
        "ping" => json!({"result": {}}),
        _ => json!({"error": {"code": -32601, "message": "Unknown."}}),
    };
    (reply["jsonrpc"], reply["id"]) = ("2.0".into(), request.get("id")?.clone());
    Some(reply.to_string())
}

pub fn serve_bare(line: &str, request: &Value, client: TcpStream) -> bool {
    match bare_reply(request) {
        Some(reply) => send(client, "200 OK", &reply),
        None if !line.starts_with("POST") => send(client, "405 No", ""),
        None if request["method"].is_string() => send(client, "202 Accepted", ""),
        None => send(client, "400 No", "Not a message."),
    }
}

#[test]
fn the_reference_server_draws_no_warning_with_tokens_from_the_configuration() {
    let (dir, server) = (TestDir::new(), reference(Some(TOKENS)));
    let url = server.url();
    let config = format!("[server]\nurl = '{url}'\ntoken_env = 'ANN'\nsecond_token_env = 'BOB'");
    dir.write("assay.toml", config);
    let mut command = assert_cmd::Command::from_std(dir.command("check --strict --format json"));
    let ran = Ran::of(command.env("ANN", "secret-of-ann\r\n").env("BOB", "secret-of-bob"));
    assert_eq!(each(&ran.findings(), "rule"), [""; 0]);
    for result in ran.results() {
        let rule = result["rule"].as_str().unwrap();
        let is_ours = rule.starts_with("auth/") || rule.starts_with("http/");
        let needs_issuer =
            rule.starts_with("auth/token-") || crate::issuer::OF_AUTHORITY.contains(&rule);
        let is_exempt = needs_issuer || rule == "http/sessionless";
        assert!(!is_ours || is_exempt || result["outcome"] == "pass", "{result}");
    }
}

#[test]
fn a_command_beside_the_url_is_started_and_its_failure_to_listen_is_explained() {
    let dir = TestDir::new();
    dir.script("broken", json!({"start": {"stderr": "no such module\n", "exit": 4}}));
    let url = "--url http://127.0.0.1:{port}/mcp";
    assert_eq!(
        dir.run(&format!("check {QUICK} {url} -- mcp-assay reference-server --http {{port}}"))
            .status,
        0
    );
    let ran = dir.run(&format!("check {url} -- mock-server broken"));
    assert_eq!(ran.status, 2);
    assert!(
        ran.stderr.contains("status 4") && ran.stderr.contains("no such module"),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_run_that_cannot_be_made_names_its_cause_and_no_secret() {
    let protected = reference(Some(TOKENS));
    let url = protected.url();
    let echoes = mock(|_, _, client| send(client, "401 No", "hunter2 is wrong"));
    for (flags, cause) in [
        (format!("--url {url}"), "--token-env"),
        (
            format!("--url {echoes} --header 'Authorization: Bearer hunter2'"),
            "refuses the credential",
        ),
        (format!("--url {url}/other"), "status 404"),
        (format!("--url {url} --token-env hunter2"), "not set"),
        (format!("--url {url} --header hunter2"), "Name: value"),
        (format!("--url {url} --env KEY=hunter2"), "need a command"),
        (format!("--url {} ", url.replace("//", "//ann:hunter2@")), "password"),
        (format!("--url {}", url.replace("http://", "")), "no URL"),
        (format!("--url {url} -- mock-server healthy"), "listens on port"),
        ("--header 'Key: hunter2' -- mock-server healthy".to_owned(), "need a URL"),
    ] {
        let ran = TestDir::new().run(&format!("check {flags}"));
        assert_eq!(ran.status, 2, "{flags}");
        assert!(ran.stderr.contains(cause) && !ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
}

#[test]
fn a_bare_400_is_a_refusal_and_one_death_is_one_finding() {
    let url = mock(|line, request, client| !request.is_null() && serve_bare(line, request, client));
    let ran = TestDir::new().run(&format!("check --format json --url {url}"));
    assert_eq!(each(&ran.findings(), "rule"), ["jsonrpc/not-an-object"]);
    assert!(ran.status == 1 && ran.stdout.contains("stopped serving"), "{}", ran.stdout);
}

#[test]
fn an_endless_stream_ends_the_run_in_time() {
    for piece in [": drip\n\n".to_owned(), "data: ".repeat(10_000)] {
        let url = mock(move |_, _, mut client| {
            let piece = piece.clone();
            let _ = write!(client, "HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n");
            std::thread::spawn(move || while client.write_all(piece.as_bytes()).is_ok() {});
            true
        });
        let ran = TestDir::new().run(&format!("check --timeout 200ms --url {url}"));
        assert!(ran.status == 2 && ran.stderr.contains("no MCP server"), "{}", ran.stderr);
    }
}

#[test]
fn the_deprecated_transport_is_found_and_spoken() {
    let mut stream = None;
    let url = mock(move |line, request, mut client| {
        if line.starts_with("GET") {
            let opening =
                "content-type: text/event-stream\r\n\r\nevent: endpoint\ndata: /post?s=1\n\n";
            let _ = write!(client, "HTTP/1.0 200 OK\r\n{opening}");
            return stream.insert(client).flush().is_ok();
        }
        match stream.as_mut().filter(|_| line.contains("/post?s=1")) {
            Some(stream) => bare_reply(request).map(|reply| write!(stream, "data: {reply}\n\n")),
            None => return send(client, "404 No", ""),
        };
        send(client, "202 Accepted", "Accepted")
    });
    let ran = TestDir::new().run(&format!("check --only lifecycle/ping --url {url}"));
    assert!(
        ran.stdout.contains("1 passed") && ran.stdout.contains("HTTP+SSE"),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    let dir = TestDir::new();
    let ping = r#"> {"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    dir.write("ping.assay", format!("mcp-assay transcript 1\nrevision 2025-11-25\n{ping}\n"));
    let ran =
        dir.run(&format!("bench --transcript ping.assay --time 1ms --concurrency 4 --url {url}"));
    ran.assert_status(0);
}
