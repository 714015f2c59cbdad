//! `mcp-assay init`.

use std::process::ExitCode;

use clap::Args;

use super::output;
use crate::commands::init::{Initialised, init};
use crate::text::{RunError, printable, shell_word};

#[derive(Args)]
pub(super) struct Init {
    /// The command that starts the server [default: found in the project's files]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Init {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let Initialised { command, cwd, files, due } = init(&self.command)?;
        let mut lines = Vec::new();
        if !command.is_empty() {
            let words: Vec<_> = command.iter().map(|word| shell_word(word)).collect();
            let place = if cwd == "." { String::new() } else { format!(" (in {cwd})") };
            lines.push(format!("server: {}{place}", words.join(" ")));
        }
        lines.extend(files.iter().map(|(path, is_new)| match is_new {
            true => format!("wrote {path}"),
            false => format!("kept {path}, which was there already"),
        }));
        lines.extend([String::new(), "Next, run:".to_owned()]);
        lines.extend(due.iter().map(|line| format!("  {line}")));
        lines.push("  mcp-assay check".to_owned());
        if let [_, (workflow, true)] = &files {
            lines.push(String::new());
            lines.push(format!("Before you push {workflow}, fill in the two values at its top."));
        }
        output::print(&String::from_iter(lines.iter().map(|line| printable(line) + "\n")))?;
        Ok(ExitCode::SUCCESS)
    }
}
