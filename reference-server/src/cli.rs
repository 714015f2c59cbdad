//! The command line.

use std::error::Error;
use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, io};

use clap::Parser;

use crate::http::{self, Endpoint, Gate, Issuer};
use crate::{Config, Server};

const TOKENS_VARIABLE: &str = "MCP_ASSAY_SERVER_TOKENS";

/// Runs the `mcp-assay-server` command. The first argument is the program's name.
pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    match Arguments::try_parse_from(args).map(run) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
        Err(usage) => {
            let _ = usage.print();
            ExitCode::from(if usage.use_stderr() { 2 } else { 0 })
        }
    }
}

/// Reference MCP server with signed request state and confined paths
#[derive(Parser)]
#[command(name = "mcp-assay-server", version)]
struct Arguments {
    /// Serve Streamable HTTP instead of stdio, on IP:PORT or on a loopback PORT (0 picks one), and print the URL
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    http: Option<SocketAddr>,
    /// Add the tools, prompts and resources that conformance suites exercise
    #[arg(long)]
    fixtures: bool,
    /// Serve this folder through the tool read_file and as file:// resources
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// How long a question may stay unanswered, such as 90s [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    state_ttl: Option<Duration>,
    /// Sign request state with the key in this file, which replicas can share [default: a random key]
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Demand a bearer token; the file has a line NAME=TOKEN for each principal [default: the entries in $MCP_ASSAY_SERVER_TOKENS, if set]
    #[arg(long, value_name = "FILE", requires = "http")]
    token_file: Option<PathBuf>,
    /// Demand an access token of this authorization server on loopback, such as `mcp-assay issuer`
    #[arg(long, value_name = "URL", requires = "http", conflicts_with = "token_file", value_parser = parse_issuer)]
    issuer: Option<String>,
    /// Ask the issuer about each token, instead of checking it as a JWT
    #[arg(long, requires = "issuer")]
    introspect: bool,
    /// The audience that a token has to name [default: the URL that is printed]
    #[arg(long, value_name = "URL", requires = "issuer")]
    resource: Option<String>,
    /// Accept this name in the Host and Origin headers, beside loopback
    #[arg(long, value_name = "NAME", requires = "http")]
    allow_host: Vec<String>,
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let server = Server::new(Config {
        root: arguments.root,
        fixtures: arguments.fixtures,
        state_ttl: arguments.state_ttl,
        key_file: arguments.key_file,
        ..Config::new()
    })?;
    if let Some(address) = arguments.http {
        let listener = TcpListener::bind(address).map_err(|error| format!("{address}: {error}"))?;
        let gate = match arguments.issuer {
            Some(url) => {
                let resource = arguments.resource.unwrap_or(http::url(&listener)?);
                let issuer = Issuer::new(url, resource, arguments.introspect);
                Gate::new(arguments.allow_host).with_issuer(issuer)
            }
            None => gate(arguments.token_file, arguments.allow_host)?,
        };
        return Ok(http::serve_until_signal(Endpoint::new(server.0, gate), listener)?);
    }
    #[cfg(target_os = "linux")]
    crate::stdio::widen_pipes();
    match server.serve(io::stdin().lock(), io::stdout()) {
        // A client that goes away ends the conversation as surely as one that closes our input.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

fn gate(token_file: Option<PathBuf>, hosts: Vec<String>) -> Result<Gate, String> {
    let (source, tokens) = match (token_file, env::var_os(TOKENS_VARIABLE)) {
        (Some(file), _) => (format!("token file {}", file.display()), fs::read(file)),
        (None, None) => return Ok(Gate::new(hosts)),
        (None, Some(value)) => (TOKENS_VARIABLE.into(), Ok(value.into_encoded_bytes())),
    };
    let gate = tokens.and_then(|tokens| Gate::new(hosts).with_tokens(&tokens));
    gate.map_err(|error| format!("{source}: {error}"))
}

fn parse_issuer(text: &str) -> Result<String, &'static str> {
    http::on_loopback(text).map(|_| text.to_owned()).ok_or("expected an http:// URL on loopback")
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let on_loopback = port.parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| "expected a port, or IP:PORT")
}
