//! `mcp-assay tunnel`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::check::{TestOptions, check_all};
use super::known::KnownOptions;
use super::output;
use crate::commands::tunnel::{client, config};
use crate::probe::Globs;
use crate::session::Profile;
use crate::text::RunError;

#[derive(Subcommand)]
pub(super) enum Tunnel {
    /// Write the YAML configuration for `tunnel-client` to stdout
    Config(config::Config),
    /// Test what `tunnel-client` needs of a server and `tunnel-client doctor` does not check
    Check {
        #[command(flatten)]
        options: Box<TestOptions>,
        #[command(flatten)]
        known: KnownOptions,
    },
    /// Run `tunnel-client doctor`
    Doctor(Client),
    /// Run `tunnel-client run`
    Run(Client),
}

#[derive(Args)]
pub(super) struct Client {
    /// The file that `tunnel config` wrote
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// The `tunnel-client` program to run
    #[arg(long, value_name = "PATH", default_value = "tunnel-client")]
    client: PathBuf,
    /// Further arguments for the client
    #[arg(last = true, value_name = "ARGUMENT")]
    extra: Vec<String>,
}

impl Tunnel {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        match self {
            Self::Config(config) => output::print(&config.render().map_err(RunError::Tunnel)?)
                .map(|()| ExitCode::SUCCESS),
            Self::Check { options, known } => check_all(*options, known, |plan| {
                plan.profiles = vec![Profile::Tunnel];
                if plan.only.is_empty() {
                    plan.only = Globs::new(&["tunnel/*"]);
                }
            }),
            Self::Doctor(client) => client.hand_over("doctor"),
            Self::Run(client) => client.hand_over("run"),
        }
    }
}

impl Client {
    fn hand_over(&self, action: &str) -> Result<ExitCode, RunError> {
        client::vet(&self.client).map_err(RunError::Tunnel)?;
        if crate::connect::reaper::interrupted() {
            return Err(RunError::Interrupted);
        }
        client::hand_over(&self.client, action, &self.config, &self.extra).map_err(RunError::Tunnel)
    }
}
