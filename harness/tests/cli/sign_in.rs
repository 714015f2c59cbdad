//! `login`, client credentials and token commands.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use url::Url;

use crate::http::{bare_reply, mock_with_head, send};
use crate::test_dir::{Ran, TestDir};

/// A server that is its own authorization server. It takes only the token that it issued last, and
/// its tools are named for what they do.
struct Protected {
    url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    issued: usize,
    is_revoked: bool,
    /// Whether another server, which wants no token, has taken its place.
    is_open: bool,
    /// Added to the authorization server's metadata.
    metadata: Value,
}

fn token(number: usize) -> String {
    format!("k7Qw2x9Lp4Zr8Vt{number}m3Nb6Hs1")
}

impl Protected {
    fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::clone(&state);
        let url = mock_with_head(move |head, request, client| {
            let (status, body) = shared.lock().expect("no panic").respond(head, request);
            send(client, status, &body)
        });
        Self { url, state }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().expect("no panic")
    }

    /// `visit` gives the query with which the browser comes back from each link.
    fn login(&self, dir: &TestDir, flags: &str, visit: impl Fn(&Url) -> String) -> Ran {
        let mut command = dir.command(&format!("login --no-browser --url {} {flags}", self.url));
        let mut child =
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("a start");
        let mut stderr = String::new();
        for line in
            BufReader::new(child.stderr.take().expect("a pipe")).lines().map_while(Result::ok)
        {
            if let Some(Ok(link)) = line.strip_prefix("  ").map(Url::parse) {
                let back = Url::parse(&parameter(&link, "redirect_uri")).expect("a redirect");
                assert!(get(&back, "code=forged&state=other").contains(" 400 "));
                get(&back, &format!("{}&state={}", visit(&link), parameter(&link, "state")));
            }
            stderr += &line;
        }
        let output = child.wait_with_output().expect("an end");
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        Ran { status: output.status.code().expect("a status"), stdout, stderr }
    }

    fn call(&self, dir: &TestDir, tool: &str, flags: &str) -> Ran {
        dir.run(&format!("inspect --call {tool} --revision 2025-11-25 --url {} {flags}", self.url))
    }
}

impl State {
    fn respond(&mut self, head: &[String], request: &Value) -> (&'static str, String) {
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
        let origin = format!("http://{}", header("host: ").unwrap_or_default());
        let offered = header("authorization: Bearer ");
        let tool = request["params"]["name"].as_str().unwrap_or_default();
        let body = match head[0].split(' ').nth(1).unwrap_or_default() {
            _ if self.is_open => {
                assert_eq!(offered, None);
                return ("404 Not Found", String::new());
            }
            "/.well-known/oauth-protected-resource" => {
                json!({"resource": origin, "authorization_servers": [origin], "scopes_supported": ["read"]})
            }
            "/.well-known/openid-configuration" => {
                let mut all =
                    json!({"issuer": origin, "code_challenge_methods_supported": ["S256"]});
                for name in ["authorization", "token", "registration"] {
                    all[format!("{name}_endpoint")] = format!("{origin}/{name}").into();
                }
                self.metadata
                    .as_object()
                    .into_iter()
                    .flatten()
                    .for_each(|(name, it)| all[name] = it.clone());
                all
            }
            "/registration" => json!({"client_id": "registered"}),
            "/token" if self.is_revoked => {
                return ("400 Bad Request", json!({"error": "invalid_grant"}).to_string());
            }
            "/token" => {
                self.issued += 1;
                json!({"access_token": token(self.issued), "token_type": "bearer", "refresh_token": "again-0001"})
            }
            _ if offered != Some(&token(self.issued)) || tool == "refuse" => {
                return ("401 Unauthorized", String::new());
            }
            _ if tool == "write" => {
                let head = "403 Forbidden\r\nwww-authenticate: Bearer error=\"insufficient_scope\", scope=\"write\"";
                return (head, String::new());
            }
            _ if tool == "echo" => {
                let result = json!({"content": [{"type": "text", "text": offered}]});
                json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
            }
            _ => {
                return bare_reply(request)
                    .map_or(("202 Accepted", String::new()), |it| ("200 OK", it));
            }
        };
        ("200 OK", body.to_string())
    }
}

fn parameter(link: &Url, name: &str) -> String {
    link.query_pairs()
        .find(|(own, _)| own == name)
        .map(|(_, it)| it.into_owned())
        .unwrap_or_default()
}

fn get(url: &Url, query: &str) -> String {
    let mut socket = TcpStream::connect(url.authority()).expect("a listener");
    write!(socket, "GET {}?{query} HTTP/1.0\r\n\r\n", url.path()).expect("a reader");
    let mut response = String::new();
    socket.read_to_string(&mut response).expect("a response");
    response
}

fn consent(_: &Url) -> String {
    "code=granted".to_owned()
}

fn stored(dir: &TestDir) -> Vec<PathBuf> {
    let files =
        std::fs::read_dir(dir.path("state/mcp-assay/tokens")).into_iter().flatten().flatten();
    files.map(|it| it.path()).filter(|it| it.extension().is_some()).collect()
}

#[test]
fn a_sign_in_is_private_renewed_kept_to_its_url_and_forgotten() {
    let (dir, server) = (TestDir::new(), Protected::start());
    server.call(&dir, "echo", "").assert_ends(2, "run `mcp-assay login`");
    server.login(&dir, "", consent).assert_ends(0, "with the scope `read`");
    let file = &stored(&dir)[0];
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(file), mode(file.parent().unwrap())), (0o600, 0o700));
    server.call(&dir, "echo", "").assert_ends(0, "{env ACCESS_TOKEN}");
    dir.run(&format!("inspect --url {}/other", server.url)).assert_ends(2, "wants a credential");
    server.call(&dir, "echo", "--header 'Authorization: Bearer own'").assert_ends(2, "refuses");
    server.call(&dir, "write", "").assert_ends(2, "login` again with --scope 'read write'");
    for other in ["--scope other", "--auth-server https://other.invalid"] {
        server.call(&dir, "echo", other).assert_ends(2, "another issuer or a wider scope");
    }

    server.state().issued += 1;
    for _ in 0..2 {
        server.call(&dir, "echo", "").assert_ends(0, "{env ACCESS_TOKEN}");
        assert_eq!(server.state().issued, 3, "the new token is stored");
    }
    *server.state() = State { is_revoked: true, ..State::default() };
    server.call(&dir, "echo", "").assert_ends(2, "`invalid_grant`; run `mcp-assay login` again");

    *server.state() = State { is_open: true, ..State::default() };
    server.call(&dir, "echo", "").assert_ends(2, "now asks for no token; run `mcp-assay logout`");

    std::fs::write(file, r#"{"format": 2}"#).unwrap();
    server.call(&dir, "echo", "").assert_ends(2, "format 2 is unknown");
    dir.run(&format!("logout --url {}/", server.url)).assert_ends(0, "Signed out");
    assert!(stored(&dir).is_empty());
}

#[test]
fn only_discovered_scopes_are_given_up() {
    let (dir, server) = (TestDir::new(), Protected::start());
    let strict = |link: &Url| match parameter(link, "scope").is_empty() {
        true => consent(link),
        false => "error=invalid_scope".to_owned(),
    };
    server.login(&dir, "--scope read", strict).assert_ends(2, "`invalid_scope`");
    server.login(&dir, "", strict).assert_status(0);
}

#[test]
fn no_code_is_redeemed_at_a_doubtful_issuer() {
    let (dir, server) = (TestDir::new(), Protected::start());
    for (metadata, query, why) in [
        (json!({}), "code=a&iss=https://b.invalid", "names the issuer"),
        (json!({}), "error=unshown&iss=https://b.invalid", "names the issuer"),
        (json!({"authorization_response_iss_parameter_supported": true}), "code=a", "no `iss`"),
        (json!({"issuer": "https://b.invalid"}), "code=a", "cannot be trusted"),
        (json!({"code_challenge_methods_supported": ["plain"]}), "code=a", "needs PKCE"),
        (json!({"token_endpoint": "http://b.invalid"}), "code=a", "is not HTTPS"),
        (json!({"authorization_endpoint": "file:///a"}), "code=a", "is not HTTPS"),
        (json!({"registration_endpoint": null}), "code=a", "--client-id"),
    ] {
        server.state().metadata = metadata;
        let ran = server.login(&dir, "", |_| query.to_owned());
        ran.assert_ends(2, why);
        assert!(!ran.said().contains("unshown"));
    }
    assert_eq!((server.state().issued, stored(&dir).len()), (0, 0));
}

#[test]
fn a_client_in_the_configuration_gets_its_own_tokens() {
    let (dir, server) = (TestDir::new(), Protected::start());
    let settings = "client_id = 'ci'\nclient_secret_env = 'CI_SECRET'\nscopes = ['own']";
    dir.write("assay.toml", format!("[server]\nurl = '{}'\n{settings}", server.url));
    let run = |tool: &str| {
        let command = dir.command(&format!("inspect --call {tool} --revision 2025-11-25"));
        Ran::of(assert_cmd::Command::from_std(command).env("CI_SECRET", "secret-0001"))
    };
    run("echo").assert_ends(0, "{env ACCESS_TOKEN}");
    run("write").assert_ends(2, "pass --scope 'own write'");
    dir.run("inspect").assert_ends(2, "--client-secret-env takes the name of a variable");
    assert!(stored(&dir).is_empty());
}

#[test]
fn a_token_command_runs_again_for_a_refusal_but_not_for_every_one() {
    let (dir, server) = (TestDir::new(), Protected::start());
    dir.write("stale", token(9));
    dir.write("fresh", crate::test_dir::as_on_windows(&format!("Bearer {}\n", token(0))));
    let flag = "--token-command 'echo >> runs; cat stale; cp fresh stale'";
    server.call(&dir, "echo", flag).assert_ends(0, "{env ACCESS_TOKEN}");
    assert_eq!(dir.read("runs").len(), 2);

    let call = |id| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "refuse"}});
    let calls: String =
        (2..7).map(|id| format!("> {}\nawait {{\"id\":{id}}}\n", call(id))).collect();
    let opening = r#"> {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}"#;
    dir.write(
        "calls.assay",
        format!(
            "mcp-assay transcript 1\nrevision 2025-11-25\n{opening}\nawait {{\"id\":1}}\n{calls}"
        ),
    );
    let ran = dir.run(&format!("replay calls.assay --url {} {flag}", server.url));
    assert_eq!(dir.read("runs").len(), 4, "{}", ran.said());

    for (line, why) in [
        ("exit 3", "failed (exit status: 3)"),
        ("true", "printed nothing"),
        ("echo Logged in; cat fresh", "the token alone"),
    ] {
        let ran = server.call(&dir, "echo", &format!("--token-command '{line}'"));
        ran.assert_ends(2, why);
        assert!(!ran.said().contains(&token(0)));
    }
    let twice = "--token-command true --second-token-command true";
    server.call(&dir, "echo", twice).assert_ends(2, "the same as the first");
}

#[test]
fn codex_shows_its_status_and_scopes_for_a_server_that_lets_no_one_in() {
    let (dir, server) = (TestDir::new(), Protected::start());
    for (setting, shown) in [
        ("", "read (discovered)"),
        ("scopes = ['own']", "own (configured)"),
        ("http_headers = { Authorization = 'Bearer a' }", "bearer token"),
    ] {
        dir.write("config.toml", format!("[mcp_servers.a]\nurl = '{}'\n{setting}", server.url));
        dir.run("inspect --host codex --servers config.toml").assert_ends(2, shown);
    }
}
