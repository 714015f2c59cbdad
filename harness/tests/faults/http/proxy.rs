//! Puts a fault between the reference server and its HTTP clients.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use mcp_assay_server::Server;
use mcp_assay_server::internals::HttpServer;
use serde_json::Value;

/// The hooks after `on_request` get the request as the client sent it.
#[derive(Clone, Copy)]
pub struct Proxy {
    /// Changes a request, or gives the whole response in place of the server.
    pub on_request: fn(&mut Request) -> Option<String>,
    pub on_head: fn(&Request, &mut Head),
    /// Changes a whole body, or each event of a stream.
    pub on_body: fn(&Request, String) -> String,
    /// Runs before the connection is closed.
    pub at_end: fn(&Request, &mut TcpStream),
}

#[derive(Clone)]
pub struct Request {
    pub head: Head,
    pub body: Vec<u8>,
    /// Null if the body is no JSON.
    pub json: Value,
}

#[derive(Clone)]
pub struct Head {
    pub line: String,
    headers: Vec<(String, String)>,
}

/// Whether this process was started to serve HTTP.
pub fn is_wanted() -> bool {
    std::env::var_os("SERVE_ON_PORT").is_some()
}

/// The URL of this process.
pub fn resource() -> String {
    format!("http://127.0.0.1:{}/mcp", std::env::var("SERVE_ON_PORT").expect("a port"))
}

impl Proxy {
    pub const HEALTHY: Self = Self {
        on_request: |_| None,
        on_head: |_, _| {},
        on_body: |_, body| body,
        at_end: |_, _| {},
    };

    pub fn serve(self) {
        let server = Server::new(crate::tap::config().fixtures(true)).expect("a server");
        let tokens = std::env::var("SERVE_TOKENS").ok();
        let server = match std::env::var("SERVE_ISSUER") {
            Ok(issuer) => HttpServer::with_issuer(&server, issuer, resource()),
            Err(_) => HttpServer::start(&server, tokens.as_deref()),
        };
        let server = server.expect("a free port");
        let upstream = server.url().split('/').nth(2).expect("an address");
        let port = std::env::var("SERVE_ON_PORT").expect("a port");
        let listener = TcpListener::bind(format!("127.0.0.1:{port}")).expect("a free port");
        std::thread::scope(|scope| {
            for client in listener.incoming().flatten() {
                scope.spawn(move || self.relay(client, upstream));
            }
        });
    }

    /// HTTP/1.0 has no chunks and one request for each connection, which keeps this short.
    fn relay(self, mut client: TcpStream, upstream: &str) -> io::Result<()> {
        client.set_nodelay(true)?;
        let mut reader = BufReader::new(client.try_clone()?);
        let head = Head::read(&mut reader)?;
        let mut body = vec![0; head.get("content-length").parse().unwrap_or(0)];
        reader.read_exact(&mut body)?;
        let sent = Request { json: serde_json::from_slice(&body).unwrap_or_default(), head, body };

        let mut request = sent.clone();
        if let Some(response) = (self.on_request)(&mut request) {
            client.write_all(response.as_bytes())?;
            (self.at_end)(&sent, &mut client);
            return Ok(());
        }
        request.head.line = request.head.line.replace("HTTP/1.1", "HTTP/1.0");
        let mut server = TcpStream::connect(upstream)?;
        server.write_all(&[request.head.text().as_bytes(), &request.body].concat())?;

        let mut server = BufReader::new(server);
        let mut head = Head::read(&mut server)?;
        head.remove("content-length");
        (self.on_head)(&sent, &mut head);
        client.write_all(head.text().as_bytes())?;
        let mut piece = String::new();
        while server.read_line(&mut piece)? > 0 {
            if piece.ends_with("\n\n") {
                client.write_all((self.on_body)(&sent, std::mem::take(&mut piece)).as_bytes())?;
            }
        }
        if !piece.is_empty() {
            client.write_all((self.on_body)(&sent, piece).as_bytes())?;
        }
        (self.at_end)(&sent, &mut client);
        Ok(())
    }
}

impl Request {
    pub fn method(&self) -> &str {
        self.json["method"].as_str().unwrap_or_default()
    }

    pub fn is(&self, verb: &str) -> bool {
        self.head.line.starts_with(verb)
    }
}

impl Head {
    /// Empty if the header is absent.
    pub fn get(&self, name: &str) -> &str {
        self.headers.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.headers.push((name.to_owned(), value.to_owned()));
    }

    pub fn remove(&mut self, name: &str) {
        self.headers.retain(|(own, _)| own != name);
    }

    /// Changes the header, if it is there.
    pub fn edit(&mut self, name: &str, change: impl Fn(&str) -> String) {
        let named = self.headers.iter_mut().filter(|(own, _)| own == name);
        named.for_each(|(_, value)| *value = change(value));
    }

    pub fn swap_status(&mut self, from: &str, to: &str) {
        self.line = self.line.replace(from, to);
    }

    fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let field = |line: String| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        };
        Ok(Self { line, headers: lines.filter_map(field).collect() })
    }

    fn text(&self) -> String {
        let fields = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
        format!("{}\r\n{}\r\n", self.line, fields.collect::<String>())
    }
}

pub fn response(status: u16, media_type: &str, body: &str) -> String {
    format!("HTTP/1.0 {status} Status\r\ncontent-type: {media_type}\r\n\r\n{body}")
}

/// Serves with this one hook.
pub fn requests(on_request: fn(&mut Request) -> Option<String>) {
    Proxy { on_request, ..Proxy::HEALTHY }.serve();
}

pub fn heads(on_head: fn(&Request, &mut Head)) {
    Proxy { on_head, ..Proxy::HEALTHY }.serve();
}

pub fn bodies(on_body: fn(&Request, String) -> String) {
    Proxy { on_body, ..Proxy::HEALTHY }.serve();
}
