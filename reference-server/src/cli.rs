//! The command line.

use std::error::Error;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

use crate::{Config, Server};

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
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let server = Server::new(Config {
        root: arguments.root,
        fixtures: arguments.fixtures,
        state_ttl: arguments.state_ttl,
        key_file: arguments.key_file,
        ..Config::new()
    })?;
    match server.serve(io::stdin().lock(), io::stdout()) {
        // A client that goes away ends the conversation as surely as one that closes our input.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}
