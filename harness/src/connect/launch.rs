//! The one place that turns a target into a running process, for stdio and HTTP alike.

use std::process::Command;
use std::sync::Arc;

use super::process::{ServerProcess, Streams};
use super::shortage;
use super::target::Target;
use super::workspace::Workspace;
use crate::text::RunError;
use crate::text::placeholder::PORT;

pub(super) fn launch(
    target: &Target,
    workspace: Arc<Workspace>,
) -> Result<ServerProcess, RunError> {
    let command = command(target, &workspace)?;
    let program = command.get_program().display().to_string();
    let output = match target.endpoint {
        Some(_) => Streams::OnlyLog,
        None if target.shares_stderr => Streams::MessagesAndSharedLog,
        None => Streams::Messages,
    };
    ServerProcess::spawn(command, output, workspace, Arc::clone(&target.pace))
        .map_err(|cause| RunError::Spawn { program, source: Arc::new(shortage::explained(cause)) })
}

/// The target's command, with its placeholders filled in.
fn command(target: &Target, workspace: &Workspace) -> Result<Command, RunError> {
    let fill_in = |text: &String| match &target.endpoint {
        Some(endpoint) => workspace.substitute(text).replace(PORT, &endpoint.port().to_string()),
        None => workspace.substitute(text),
    };
    let mut words = target.command.iter().map(fill_in);
    let program = words.next().ok_or(RunError::Usage("the server's command is empty"))?;
    // `Command` finds only `.exe` files there, and `npx` is a `.cmd`.
    #[cfg(windows)]
    let program = {
        let own = target.env.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        let path = own.map(|(_, path)| fill_in(path).into()).or_else(|| std::env::var_os("PATH"));
        let cwd = std::path::absolute(target.cwd.as_deref().unwrap_or(std::path::Path::new(".")));
        which::which_in(&program, path, cwd.unwrap_or_default()).unwrap_or_else(|_| program.into())
    };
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
    Ok(command)
}
