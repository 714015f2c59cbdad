//! The walls of a run, which exist only once they have been proven, or why there are none.

use std::collections::BTreeSet;
use std::io;
use std::process::Command;
use std::sync::Arc;

use mcp_assay_sandbox::{Policy, Sandbox};

use super::allowance::Allowance;
use super::confined::ConfinedProcess;
use super::workspace::Workspace;
use crate::text::secrets::SecretCanary;

#[derive(Debug)]
pub(crate) struct Confinement {
    sandbox: Sandbox,
    pub canaries: Arc<[SecretCanary]>,
}

/// Why a run has no sandbox.
#[derive(Clone, Debug)]
pub(crate) struct Unconfined {
    pub reason: String,
    pub help: Option<String>,
    /// Whether one was wanted and could not be had.
    pub has_failed: bool,
    /// Whether the walls may hold, and the server did not come up behind them.
    pub is_of_start: bool,
}

impl Confinement {
    pub(super) fn prove(
        command: &Command,
        allowances: &[Allowance],
        canaries: Vec<SecretCanary>,
    ) -> Result<Self, Unconfined> {
        let mut policy = Policy::default();
        for allowance in allowances.iter().cloned() {
            match allowance {
                Allowance::Folder(folder) => policy.writable.push(folder),
                Allowance::Host(host, port) => policy.hosts.push((host, port)),
            }
        }
        match Sandbox::new(command, &policy) {
            Ok(sandbox) => Ok(Self { sandbox, canaries: canaries.into() }),
            Err(why) => Err(Unconfined::failed(&why.reason, why.help.as_deref())),
        }
    }

    /// The command that starts `command` behind the walls, and the process that it will be.
    pub(super) fn enclose(
        &self,
        mut command: Command,
        workspace: &Workspace,
    ) -> io::Result<(Command, ConfinedProcess)> {
        // A variable that a host would withhold stays withheld.
        let settled: BTreeSet<_> = command.get_envs().map(|(name, _)| name.to_owned()).collect();
        let inherited =
            self.canaries.iter().filter(|it| !settled.contains(std::ffi::OsStr::new(&it.name)));
        command.envs(inherited.map(|canary| (&canary.name, &canary.value)));
        let (command, walls) = self.sandbox.confine(&command, workspace.tree())?;
        Ok((command, ConfinedProcess::new(walls, workspace)))
    }
}

impl Unconfined {
    pub(crate) fn chosen(reason: &str, help: Option<&str>) -> Self {
        let (reason, help) = (reason.to_owned(), help.map(str::to_owned));
        Self { reason, help, has_failed: false, is_of_start: false }
    }

    pub(crate) fn failed(reason: &str, help: Option<&str>) -> Self {
        Self { has_failed: true, ..Self::chosen(reason, help) }
    }

    pub(crate) fn of_start(reason: &str, help: Option<&str>) -> Self {
        Self { is_of_start: true, ..Self::failed(reason, help) }
    }
}
