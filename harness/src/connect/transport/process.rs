//! What is the same about a server's process on every transport.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use crate::connect::target::Target;
use crate::connect::workspace::Workspace;
use crate::text::RunError;
use crate::text::placeholder::PORT_PLACEHOLDER;

/// How long the rest of an ending (the exit, or the end of each pipe) may trail its first sign.
pub(super) const ENDING_TIME: Duration = Duration::from_millis(500);

/// The command with its placeholders filled in, as the leader of a new process group.
pub(super) fn command(target: &Target, workspace: &Workspace) -> Result<Command, RunError> {
    let fill_in = |text: &String| match &target.endpoint {
        Some(endpoint) => {
            workspace.substitute(text).replace(PORT_PLACEHOLDER, &endpoint.port().to_string())
        }
        None => workspace.substitute(text),
    };
    let mut words = target.command.iter().map(fill_in);
    let program = words.next().ok_or(RunError::Usage("the server's command is empty"))?;
    // `Command` finds only `.exe` files there, and `npx` is a `.cmd`.
    #[cfg(windows)]
    let program = which::which(&program).unwrap_or_else(|_| program.into());
    let mut command = Command::new(program);
    for name in &target.withheld {
        command.env_remove(name);
    }
    // Python otherwise holds stray prints back, and they would go unseen.
    command.args(words).env("PYTHONUNBUFFERED", "1");
    command.envs(target.env.iter().map(|(name, value)| (name, fill_in(value))));
    if let Some(cwd) = &target.cwd {
        if !cwd.is_dir() {
            return Err(RunError::at(cwd, "there is no such folder to run the server in"));
        }
        command.current_dir(cwd);
    }
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    Ok(command)
}

pub(super) fn not_started(command: &Command, cause: io::Error) -> RunError {
    let source =
        std::sync::Arc::new(super::shortage::explain(&cause).map_or(cause, io::Error::other));
    RunError::Spawn { program: command.get_program().display().to_string(), source }
}

/// Completes the sentence "the server …".
pub(super) fn ending(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => format!("was ended by {status}"),
    }
}
