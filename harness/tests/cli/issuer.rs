//! The test issuer, and what is checked of a protected server with it and with no credential.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;
use url::Url;

use crate::http::{mock, reference, send};
use crate::test_dir::{Ran, TestDir};

const SERVER: &str =
    "--url http://127.0.0.1:{port}/mcp -- mcp-assay reference-server --http {port}";
pub const OF_AUTHORITY: [&str; 3] = ["auth/server-metadata", "auth/pkce", "auth/registration"];
/// The example of RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

/// `mcp-assay issuer`, until it is dropped.
struct Issuer {
    process: Child,
    url: Url,
}

impl Issuer {
    fn start(dir: &TestDir, flags: &str) -> Self {
        let mut command = dir.command(&format!("issuer {flags}"));
        let mut process = command.stdout(Stdio::piped()).spawn().expect("mcp-assay starts");
        let mut url = String::new();
        BufReader::new(process.stdout.take().expect("a pipe")).read_line(&mut url).expect("a line");
        Self { process, url: url.trim().parse().expect("a URL") }
    }

    fn ask(&self, line: &str, host: &str, body: &str) -> String {
        let mut socket = TcpStream::connect(self.url.authority()).expect("an issuer");
        let head = format!("{line} HTTP/1.0\r\nhost: {host}\r\ncontent-length: {}", body.len());
        socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).expect("a request");
        let mut response = String::new();
        socket.read_to_string(&mut response).expect("a response");
        response
    }

    fn post(&self, endpoint: &str, form: &str) -> Value {
        let response = self.ask(&format!("POST {}/{endpoint}", self.url.path()), "localhost", form);
        serde_json::from_str(response.lines().last().unwrap_or_default()).expect("JSON")
    }

    fn introspect(&self, issued: &Value) -> Value {
        self.post("introspect", &format!("token={}", text(&issued["access_token"])))
    }

    /// The code that the browser is sent back with, if it is.
    fn authorize(&self, redirect: &str) -> Option<String> {
        let line = format!(
            "GET /issuer/authorize?response_type=code&client_id=a&login_hint=bob&resource=urn:a\
             &code_challenge_method=S256&code_challenge={CHALLENGE}&redirect_uri={redirect}"
        );
        let response = self.ask(&line, "localhost", "");
        let back: Url =
            response.lines().find_map(|it| it.strip_prefix("location: "))?.parse().ok()?;
        back.query_pairs().find(|(name, _)| name == "code").map(|(_, code)| code.into_owned())
    }
}

impl Drop for Issuer {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The rules that have this outcome in some revision, in order.
fn with_outcome(ran: &Ran, outcome: &str) -> Vec<String> {
    let results = ran.results().into_iter().filter(|it| it["outcome"] == outcome);
    let rules = results.map(|it| text(&it["rule"]).to_owned());
    std::collections::BTreeSet::from_iter(rules).into_iter().collect()
}

#[test]
fn a_code_and_a_refresh_token_work_once_and_only_for_their_owner() {
    let dir = TestDir::new();
    let issuer = Issuer::start(&dir, "--lifetime 5m");
    let code = || issuer.authorize("http://127.0.0.1:1/back").expect("a code");
    let redeem = |code: &str, client: &str, verifier: &str| {
        let grant = format!("grant_type=authorization_code&code={code}");
        issuer.post("token", &format!("{grant}&client_id={client}&code_verifier={verifier}"))
    };
    assert_eq!(redeem(&code(), "a", "guess")["error"], "invalid_grant");
    assert_eq!(redeem(&code(), "b", VERIFIER)["error"], "invalid_grant");
    let code = code();
    let issued = redeem(&code, "a", VERIFIER);
    assert_eq!(issued["expires_in"], 300);
    assert_eq!(redeem(&code, "a", VERIFIER)["error"], "invalid_grant");

    let form = format!(
        "grant_type=refresh_token&client_id=a&refresh_token={}",
        text(&issued["refresh_token"])
    );
    let claims = issuer.introspect(&issuer.post("token", &form));
    assert_eq!([&claims["sub"], &claims["aud"]], ["bob", "urn:a"]);
    assert_eq!(issuer.post("token", &form)["error"], "invalid_grant");

    assert_eq!(issuer.authorize("https://page.invalid/back"), None);
    assert!(issuer.ask("GET /issuer/jwks", "page.invalid", "").contains("must be loopback"));
}

#[test]
fn introspection_leaves_audience_and_scope_to_the_server() {
    let dir = TestDir::new();
    let issuer = Issuer::start(&dir, "");
    let is_active = |flaw: &str| {
        let issued =
            issuer.post("token", &format!("grant_type=client_credentials&client_id=a&flaw={flaw}"));
        assert!(issued["access_token"].is_string(), "{issued}");
        issuer.introspect(&issued)["active"] == true
    };
    assert_eq!(["other-audience", "no-audience", "short-of-scope"].map(is_active), [true; 3]);
    let invalid = ["expired", "not-yet-valid", "other-issuer", "other-key", "unsigned"];
    assert_eq!(invalid.map(is_active), [false; 5]);
}

#[test]
fn the_protected_reference_server_passes_with_either_check_of_tokens() {
    let dir = TestDir::new();
    let check = "check --strict --format json --only auth/*,*/other-principal";
    dir.write(
        "assay.toml",
        "[server]\nurl = 'http://127.0.0.1:{port}/mcp'\ncommand = ['mcp-assay', 'reference-server', \
         '--fixtures', '--http', '{port}', '--issuer', '{issuer}', '--introspect']",
    );
    for server in [&format!("{SERVER} --fixtures --issuer {{issuer}}"), ""] {
        let ran = dir.run(&format!("{check} {server}"));
        ran.assert_status(0);
        let passed = with_outcome(&ran, "pass");
        let mut others = with_outcome(&ran, "skip");
        others.retain(|rule| !passed.contains(rule) && !OF_AUTHORITY.contains(&&**rule));
        assert!(others.is_empty() && passed.contains(&"auth/token-audience".into()), "{others:?}");
    }
}

#[test]
fn without_a_credential_only_a_check_of_the_way_in_is_complete() {
    let dir = TestDir::new();
    let issuer = Issuer::start(&dir, "");
    let check = |flags: &str| {
        dir.run(&format!("check --format json {flags} {SERVER} --issuer {}", issuer.url))
    };
    let of_server =
        ["challenge", "challenge-scope", "metadata", "missing-token", "offline-access", "resource"];
    let mut expected = of_server.map(|name| format!("auth/{name}")).to_vec();
    expected.extend(OF_AUTHORITY.map(str::to_owned));
    expected.sort();
    for (flags, status) in [("--only auth/*", 0), ("", 2)] {
        let ran = check(flags);
        ran.assert_status(status);
        assert_eq!(with_outcome(&ran, "pass"), expected);
        assert_eq!(ran.stderr.contains("wants a credential"), status == 2);
    }
    check("--only auth/pkce").assert_status(0);
    check("--only auth/pkce,auth/token-expiry").assert_ends(2, "wants a credential");
}

#[test]
fn a_failure_on_the_way_in_does_not_hide_that_the_rest_was_not_tested() {
    let dir = TestDir::new();
    let empty = mock(|_, _, client| send(client, "404 No", ""));
    dir.run(&format!("check --only auth/* {SERVER} --issuer {empty}"))
        .assert_ends(1, "has no metadata");
    dir.run(&format!("check {SERVER} --issuer {empty}")).assert_ends(2, "has no metadata");
}

#[test]
fn an_outage_or_a_firewall_is_neither_a_failure_nor_a_pass() {
    let dir = TestDir::new();
    let down = mock(|_, _, client| send(client, "503 No", ""));
    let ran = dir.run(&format!("check --only auth/* {SERVER} --issuer {down}"));
    ran.assert_ends(0, "untested: auth/server-metadata, auth/pkce, auth/registration");
    let walled = mock(|_, _, client| send(client, "403 No", ""));
    dir.run(&format!("check --only auth/* --url {walled}"))
        .assert_ends(2, "warn[auth/missing-token]");
}

#[test]
fn a_transcript_that_uses_a_token_does_not_pass_without_one() {
    let (dir, server) = (TestDir::new(), reference(Some("ann=unknown")));
    let header = "mcp-assay transcript 1\nguards auth/missing-token\nrevision 2025-11-25";
    let ping = concat!(r#"> {"jsonrpc":"2.0","id":1,"method":"ping"}"#, "\nawait {\"id\":1}");
    for (last, status) in [("none", 0), ("first", 2)] {
        dir.write(
            "a.assay",
            format!("{header}\nhttp credential none\n{ping}\nhttp credential {last}\n"),
        );
        dir.run(&format!("replay a.assay --url {}", server.url())).assert_status(status);
    }
}

#[test]
fn a_run_that_the_issuer_cannot_serve_says_why() {
    let dir = TestDir::new();
    for (flags, cause) in [
        ("-- mock-server healthy {issuer}".to_owned(), "{issuer} needs a URL"),
        (
            format!("--env MCP_ASSAY_SERVER_TOKENS=a=other --env A={{issuer}} {SERVER}"),
            "for the audience",
        ),
        (format!("--only auth/token-* --env A={{issuer}} {SERVER}"), "demanded no token"),
        (format!("--scope other {SERVER} --issuer {{issuer}}"), "with the scope `mcp`"),
    ] {
        dir.run(&format!("check {flags}")).assert_ends(2, cause);
    }
}
