//! Runs a command confined and prints its events, to see why a server does not work in the sandbox.
//!
//!     cargo run -p mcp-assay-sandbox --example confine -- node server.js

use std::error::Error;
use std::process::{Command, Stdio};
use std::time::Instant;

use mcp_assay_sandbox::{Policy, Sandbox};

fn main() -> Result<(), Box<dyn Error>> {
    let mut words = std::env::args_os().skip(1);
    let mut open = Command::new(words.next().ok_or("name a command")?);
    open.args(words);
    let began = Instant::now();
    let sandbox = Sandbox::new(&open, &Policy::default())?;
    eprintln!("planned and proven in {:?}", began.elapsed());

    let tree = tempfile::tempdir()?;
    // The second start finds a used scratch folder, as most do in a run.
    for name in ["a new", "a used"] {
        let began = Instant::now();
        sandbox.confine(&open, tree.path())?;
        eprintln!("prepared {name} scratch folder in {:?}", began.elapsed());
    }
    let (mut command, confined) = sandbox.confine(&open, tree.path())?;
    eprintln!("{}", command.stdin(Stdio::inherit()).status()?);
    confined.take_events().iter().for_each(|event| eprintln!("{event:?}"));
    Ok(())
}
