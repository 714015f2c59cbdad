//! The command line.

mod access;
mod bench;
mod check;
mod diff;
mod failure;
mod fuzz;
mod init;
mod inspect;
mod issuer;
mod known;
mod login;
mod options;
mod output;
mod progress;
mod record;
mod rules;
mod tunnel;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::options::REFERENCE_SERVER;
use crate::connect::reaper;
use crate::text::RunError;

/// Finds what is wrong with an MCP server, and saves a small file that proves each finding.
#[derive(Parser)]
#[command(
    name = "mcp-assay",
    version,
    after_help = "\
Examples:
  mcp-assay init
  mcp-assay check -- node server.js
  mcp-assay check --url http://127.0.0.1:3000/mcp
  mcp-assay check --reference
  mcp-assay replay --ignore-sdk assay-findings -- node server.js

Exit status: 0 if nothing failed, 1 if something did, 2 if the run could not be made."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find the server in this project, and write assay.toml and a GitHub workflow for it
    #[command(after_help = "\
Examples:
  mcp-assay init
  mcp-assay init -- node dist/cli.js serve {workspace}")]
    Init(init::Init),
    /// Test a server against every rule
    #[command(after_help = "\
Examples:
  mcp-assay check -- node server.js
  mcp-assay check -- python server.py {workspace}
  mcp-assay check --url http://127.0.0.1:3000/mcp --report junit=mcp.xml
  mcp-assay check --accept 'to be fixed after the upgrade' -- node server.js")]
    Check(check::Check),
    /// Send the messages of saved transcripts to a server, and check its replies
    #[command(after_help = "\
Examples:
  mcp-assay replay --ignore-sdk assay-findings -- node server.js
  mcp-assay replay --update session.assay -- node server.js")]
    Replay(check::Replay),
    /// Make the same calls to two builds of a server, and show where they differ
    #[command(after_help = "\
Examples:
  mcp-assay diff --old 'node ../main/server.js' -- node server.js
  mcp-assay diff --old 'npx -y my-server@1.4.0' --accept 'new in 2.0' -- node server.js")]
    Diff(diff::Diff),
    /// Relay between a real client and the server, and save the traffic as a transcript
    #[command(after_help = "\
Examples:
  mcp-assay record --out session.assay -- node server.js")]
    Record(record::Record),
    /// Show what a server offers, or make one request
    #[command(after_help = "\
Examples:
  mcp-assay inspect --host codex -- node server.js
  mcp-assay inspect --call add --args '{\"a\":1,\"b\":2}' -- node server.js")]
    Inspect(inspect::Inspect),
    /// Sign in to a server with OAuth, so that the other commands can test it
    #[command(after_help = "\
Examples:
  mcp-assay login --url https://mcp.example.com/mcp
  mcp-assay login --url https://mcp.example.com/mcp --second")]
    Login(login::Login),
    /// Forget the tokens that `login` stored for a server
    #[command(after_help = "\
Examples:
  mcp-assay logout --url https://mcp.example.com/mcp")]
    Logout(login::Logout),
    /// Put a server behind OpenAI's Secure MCP Tunnel
    #[command(
        subcommand,
        after_help = "\
Examples:
  mcp-assay tunnel check --url http://127.0.0.1:3000/mcp"
    )]
    Tunnel(tunnel::Tunnel),
    /// Send generated inputs to a server, and save the smallest that break it
    #[command(after_help = "\
Examples:
  mcp-assay fuzz --time 30s -- node server.js
  mcp-assay fuzz --cases 100000 --shard 2/4 --seed 7 -- node server.js")]
    Fuzz(fuzz::Fuzz),
    /// Measure a server's throughput and latency
    #[command(after_help = "\
Examples:
  mcp-assay bench -- node server.js
  mcp-assay bench --call search --concurrency 1,16,256 -- node server.js")]
    Bench(bench::Bench),
    /// Run a small authorization server for tests, which lets anyone in, and print its URL
    #[command(after_help = "\
Examples:
  mcp-assay issuer --port 9000 --lifetime 5m

To test how a server checks tokens, let `check` start an issuer of its own:
  mcp-assay check --url 'http://127.0.0.1:{port}/mcp' -- node server.js {port} {issuer}")]
    Issuer(issuer::Issuer),
    /// List the rules, or explain one
    #[command(after_help = "\
Examples:
  mcp-assay rules
  mcp-assay rules state/forged")]
    Rules(rules::Rules),
    /// Write the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The whole of the `mcp-assay` program.
pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|first| first == REFERENCE_SERVER) {
        return mcp_assay_server::main(arguments.into_iter().skip(1));
    }
    crate::commands::never_hide_names();
    let command = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli.command,
        Err(error) if error.use_stderr() => return failure::refuse(&arguments, error),
        Err(help) => help.exit(),
    };
    reaper::watch_for_interrupt();
    let outcome = run(command).inspect_err(|error| failure::replace_reports(&arguments, error));
    match outcome {
        _ if reaper::interrupted() => ExitCode::from(130),
        Ok(status) => status,
        Err(error) => output::complain(&error),
    }
}

/// An error replaces the reports, so a command that has written its own returns a status.
fn run(command: Command) -> Result<ExitCode, RunError> {
    match command {
        Command::Init(init) => init.run(),
        Command::Check(check) => check.run(),
        Command::Replay(replay) => replay.run(),
        Command::Diff(diff) => diff.run(),
        Command::Record(record) => record.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Login(login) => login.run(),
        Command::Logout(logout) => logout.run(),
        Command::Tunnel(tunnel) => tunnel.run(),
        Command::Fuzz(fuzz) => fuzz.run(),
        Command::Bench(bench) => bench.run(),
        Command::Issuer(issuer) => issuer.run(),
        Command::Rules(rules) => rules.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mcp-assay", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
        }
    }
}
