//! Proxies, servers that speak only HTTP/2, and where a remote server may send a client.

use std::sync::{Arc, Mutex};

use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use crate::http::{mock, reference, send};
use crate::test_dir::{Ran, TestDir};

/// Only the proxy knows where this is.
const REMOTE: &str = "https://mcp.invalid";
/// `ann:p@ss-0001`
const PROXY_CREDENTIAL: &str = "Basic YW5uOnBAc3MtMDAwMQ==";

struct Network {
    runtime: Runtime,
    dir: TestDir,
    /// Where the proxy was asked to connect to.
    asked: Arc<Mutex<Vec<String>>>,
}

impl Network {
    fn new() -> Self {
        Self {
            runtime: Runtime::new().expect("a runtime"),
            dir: TestDir::new(),
            asked: Arc::default(),
        }
    }

    /// Returns the address.
    fn listen<F: Future<Output: Send> + Send + 'static>(
        &self,
        serve: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> String {
        let listener = self.runtime.block_on(TcpListener::bind("127.0.0.1:0")).expect("a port");
        let address = listener.local_addr().expect("an address").to_string();
        self.runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serve(client));
            }
        });
        address
    }

    /// Puts the server at `url` behind HTTP/2 and TLS under the remote name, and that behind a
    /// proxy. Returns the proxy's address.
    fn remote(&self, url: &str) -> String {
        let made = rcgen::generate_simple_self_signed(["mcp.invalid".to_owned()]).expect("a key");
        self.dir.write("ca.pem", made.cert.pem());
        let mut config = crate::tls::server_config(&made.cert, &made.signing_key);
        config.alpn_protocols = vec![b"h2".to_vec()];
        let (acceptor, url) = (TlsAcceptor::from(Arc::new(config)), url.to_owned());
        let front = self.listen(move |client| {
            let (accepted, url) = (acceptor.accept(client), url.clone());
            async move { serve_http2(accepted.await.ok()?, url).await }
        });
        let asked = Arc::clone(&self.asked);
        self.listen(move |client| {
            let (asked, front) = (Arc::clone(&asked), front.clone());
            let tunnel = service_fn(move |request: Request<Incoming>| {
                asked.lock().expect("no panic").push(request.uri().to_string());
                let is_known = request
                    .headers()
                    .get("proxy-authorization")
                    .is_some_and(|it| it == PROXY_CREDENTIAL);
                let server = TcpStream::connect(front.clone());
                tokio::spawn(async move {
                    let mut client = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
                    tokio::io::copy_bidirectional(&mut client, &mut server.await.ok()?).await.ok()
                });
                let response = Response::builder().status(if is_known { 200 } else { 407 });
                async { response.body(String::new()) }
            });
            http1::Builder::new().serve_connection(TokioIo::new(client), tunnel).with_upgrades()
        })
    }

    fn run(&self, line: &str, variables: &[(&str, &str)]) -> Ran {
        let mut command = assert_cmd::Command::from_std(self.dir.command(line));
        Ran::of(command.env("NO_PROXY", "").envs(variables.iter().copied()))
    }
}

/// Passes each request on to the server at `url`, in HTTP/1.1.
async fn serve_http2(
    client: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    url: String,
) -> Option<()> {
    let forward = service_fn(move |mut request: Request<Incoming>| {
        let address = url.split('/').nth(2).expect("an address").to_owned();
        async move {
            let host = request.uri().host().expect("a host").replace("mcp.invalid", &address);
            *request.uri_mut() = request.uri().path().parse().expect("a path");
            request.headers_mut().insert("host", host.parse().expect("a host"));
            let server = TokioIo::new(TcpStream::connect(address).await.expect("a server"));
            let (mut sender, driver) = hyper::client::conn::http1::handshake(server).await?;
            tokio::spawn(driver);
            sender.send_request(request).await
        }
    });
    http2::Builder::new(TokioExecutor::new())
        .serve_connection(TokioIo::new(client), forward)
        .await
        .ok()
}

#[test]
fn a_server_that_speaks_only_http2_passes() {
    let (network, server) = (Network::new(), reference(None));
    let url = server.url().to_owned();
    let front = network.listen(move |client| serve_http2(client, url.clone()));
    let line = format!("check --strict --only 'http/origin,http/host' --url http://{front}/mcp");
    network.run(&line, &[]).assert_ends(0, "only HTTP/2");
}

#[test]
fn https_goes_through_the_proxy_unless_its_host_is_excepted() {
    let (network, server) = (Network::new(), reference(None));
    let proxy = network.remote(server.url());
    let known = format!("http://ann:p%40ss-0001@{proxy}");
    let line = format!("inspect --url {REMOTE}/mcp --ca ca.pem");

    let excepted = [("HTTPS_PROXY", &*known), ("NO_PROXY", "localhost, .invalid")];
    network.run(&line, &excepted).assert_ends(2, "could not be reached");
    let on_loopback = format!("inspect --url {}", server.url());
    network.run(&on_loopback, &[("HTTPS_PROXY", &known), ("HTTP_PROXY", &known)]).assert_status(0);
    assert!(network.asked.lock().unwrap().is_empty());

    network.run(&line, &[("HTTPS_PROXY", &known)]).assert_ends(0, "test_simple_prompt");
    assert!(network.asked.lock().unwrap().iter().all(|it| it == "mcp.invalid:443"));

    let refused = network.run(&line, &[("HTTPS_PROXY", &format!("ann:wrong-0002@{proxy}"))]);
    refused.assert_ends(2, "answered with status 407");
    assert!(!refused.said().contains("wrong-0002"));
    network
        .run(&line, &[("HTTPS_PROXY", &format!("socks5://{proxy}"))])
        .assert_ends(2, "http or https");
}

#[test]
fn a_remote_server_gets_neither_a_secret_nor_a_way_to_this_machine() {
    let near = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    near.set_nonblocking(true).unwrap();
    let inside = format!("http://{}", near.local_addr().unwrap());
    let link = inside.clone();
    let url = mock(move |line, _, client| {
        let resource =
            |issuer: &str| json!({"resource": REMOTE, "authorization_servers": [issuer]});
        let body = match line.split(' ').nth(1).unwrap() {
            "/.well-known/oauth-protected-resource/inside" => resource(&link),
            "/.well-known/oauth-protected-resource/own" => resource(REMOTE),
            "/.well-known/oauth-protected-resource/moved" => {
                return send(client, &format!("302 Found\r\nlocation: {link}"), "");
            }
            "/.well-known/oauth-authorization-server" => json!({
                "issuer": REMOTE, "authorization_endpoint": link, "token_endpoint": link,
                "code_challenge_methods_supported": ["S256"],
            }),
            _ => return send(client, "401 Unauthorized", ""),
        };
        send(client, "200 OK", &body.to_string())
    });
    let network = Network::new();
    let proxy = format!("http://ann:p%40ss-0001@{}", network.remote(&url));
    let run =
        |line: String| network.run(&line, &[("HTTPS_PROXY", &proxy), ("SECRET", "secret-0003")]);

    for path in ["inside", "own", "moved"] {
        let ran = run(format!("login --no-browser --url {REMOTE}/{path} --ca ca.pem"));
        ran.assert_ends(2, &format!("{inside}/"));
        ran.assert_ends(2, "is a private address");
    }
    let client =
        format!("inspect --url {REMOTE}/own --ca ca.pem --client-id a --client-secret-env SECRET");
    run(client.clone()).assert_ends(2, &format!("pass --auth-server {REMOTE}"));
    run(format!("{client} --auth-server https://id.invalid"))
        .assert_ends(2, "and not of https://id.invalid");
    assert!(near.accept().is_err(), "a connection was made");
}
