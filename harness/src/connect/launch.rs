//! The one place that turns a target into a running process, for stdio and HTTP alike.

use std::net::Ipv4Addr;
use std::process::Command;
use std::sync::Arc;

use super::allowance::Allowance;
use super::confinement::{Confinement, Unconfined};
use super::process::{ServerProcess, Streams};
use super::shortage;
use super::target::Target;
use super::workspace::Workspace;
use crate::text::RunError;
use crate::text::placeholder::{ISSUER, PORT};
use crate::text::secrets::canaries;

/// Builds the walls for this target, and proves them from inside.
pub(crate) fn prove_walls(
    target: &Target,
    allowances: &[Allowance],
) -> Result<Confinement, Unconfined> {
    let command = command(target, String::clone);
    let command = command.map_err(|error| Unconfined::failed(&error.to_string(), None))?;
    let issuer =
        target.issuer().map(|it| Allowance::Host(Ipv4Addr::LOCALHOST.to_string(), it.port()));
    let allowances: Vec<_> = allowances.iter().cloned().chain(issuer).collect();
    Confinement::prove(&command, &allowances, canaries(&target.env))
}

pub(super) fn launch(
    target: &Target,
    workspace: Arc<Workspace>,
) -> Result<ServerProcess, RunError> {
    let port = target.endpoint.as_ref().map(|at| (PORT, at.port().to_string()));
    let issuer = target.issuer().map(|issuer| (ISSUER, issuer.url().to_owned()));
    let fill_in = |text: &String| {
        let known = port.iter().chain(&issuer);
        known.fold(workspace.substitute(text), |text, (name, value)| text.replace(name, value))
    };
    let mut command = command(target, fill_in)?;
    // Without its files the server runs as it would anyway.
    let agent = target.active_agent().and_then(|agent| agent.load(&mut command, &workspace).ok());
    let program = command.get_program().display().to_string();
    let output = match target.endpoint {
        Some(_) => Streams::OnlyLog,
        None if target.shares_stderr => Streams::MessagesAndSharedLog,
        None => Streams::Messages,
    };
    let prepared = match &target.confinement {
        Some(walls) => walls.enclose(command, &workspace).map(|(inner, it)| (inner, Some(it))),
        None => Ok((command, None)),
    };
    let pace = Arc::clone(&target.pace);
    prepared
        .and_then(|(command, confined)| {
            if let (Some(agent), Some(confined)) = (&agent, &confined) {
                let _ = agent.copy.set(confined.copy());
            }
            ServerProcess::spawn(command, confined, agent, output, workspace, pace)
        })
        .map_err(|cause| RunError::Spawn { program, source: Arc::new(shortage::explained(cause)) })
}

/// The target's command, with its placeholders filled in.
fn command(
    target: &Target,
    fill_in: impl Fn(&String) -> String + Copy,
) -> Result<Command, RunError> {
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
