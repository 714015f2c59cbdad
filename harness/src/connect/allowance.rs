//! The openings that the user makes in the sandbox's walls.

use std::fmt;
use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::text::RunError;

const GREETING_TIME: Duration = Duration::from_secs(1);
/// A ping as a line and an empty request over HTTP, neither of which changes anything.
const GREETINGS: [&str; 2] = [
    "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n",
    "OPTIONS / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
];
/// How an answer begins in JSON, HTTP and SSH, and an alert in TLS.
const CARRIERS: [&[u8]; 4] = [b"{", b"HTTP/", b"SSH-", b"\x15\x03"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Allowance {
    /// It may be written to. The path is absolute, and has no links.
    Folder(PathBuf),
    Host(String, u16),
}

impl Allowance {
    /// A relative folder counts from `base`.
    pub(crate) fn read(text: &str, base: &Path) -> Result<Self, RunError> {
        let path = match (text.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => base.join(text),
        };
        if !text.is_empty() && path.is_dir() {
            let folder = dunce::canonicalize(&path).map_err(|cause| RunError::at(&path, cause))?;
            return Ok(Self::Folder(folder));
        }
        let host = text.rsplit_once(':').and_then(|(host, port)| {
            let host = url::Host::parse(host).ok()?.to_string();
            let port = port.parse().ok().filter(|port| *port > 0)?;
            Some(Self::Host(host.trim_matches(['[', ']']).to_owned(), port))
        });
        let cause = "the sandbox can allow a folder that exists, or a host and port such as localhost:5432, and this is neither";
        host.ok_or_else(|| RunError::at(Path::new(text), cause))
    }

    /// Whether what listens there answers in a protocol that can carry MCP, as no database does.
    /// It may start a server for each connection, which takes `startup`.
    pub(crate) fn may_serve_mcp(&self, startup: Duration) -> bool {
        let Self::Host(host, port) = self else { return false };
        let answer = |greeting: &str| {
            let mut addresses = (host.as_str(), *port).to_socket_addrs().ok()?;
            let mut stream =
                addresses.find_map(|it| TcpStream::connect_timeout(&it, GREETING_TIME).ok())?;
            stream.set_read_timeout(Some(GREETING_TIME + startup * 2)).ok()?;
            stream.write_all(greeting.as_bytes()).ok()?;
            let mut start = Vec::new();
            // What came before a timeout or a reset is kept.
            let _ = stream.take(5).read_to_end(&mut start);
            Some(start)
        };
        let mut answers = GREETINGS.into_iter().filter_map(answer);
        answers.any(|start| CARRIERS.iter().any(|carrier| start.starts_with(carrier)))
    }
}

/// As `--sandbox-allow` takes it.
impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(f),
            Self::Host(host, port) if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Host(host, port) => write!(f, "{host}:{port}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_is_slow_to_start_is_not_taken_for_a_database() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let host = Allowance::Host("127.0.0.1".to_owned(), listener.local_addr().unwrap().port());
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let _ = stream.read(&mut [0; 256]);
            std::thread::sleep(GREETING_TIME + Duration::from_millis(100));
            stream.write_all(br#"{"id":1}"#).unwrap();
        });
        assert!(host.may_serve_mcp(Duration::from_secs(30)));
    }

    #[test]
    fn reads_a_folder_or_a_host_and_nothing_else() {
        let base = Path::new(env!("CARGO_MANIFEST_DIR"));
        let read = |text| Allowance::read(text, base).ok();
        assert_eq!(read("src"), dunce::canonicalize(base.join("src")).ok().map(Allowance::Folder));
        for text in ["localhost:5432", "[::1]:80", "10.0.0.1:1"] {
            assert_eq!(read(text).unwrap().to_string(), text);
        }
        for text in ["", "missing", "Cargo.toml", "db", "db:0", "db:99999", ":1", "http://db:1"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
