//! `mcp-assay issuer`.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::output;
use crate::connect::{issuer, reaper};
use crate::text::RunError;

#[derive(Args)]
pub(super) struct Issuer {
    /// The port to listen on, on loopback [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    /// How long an access token lasts [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = lifetime)]
    lifetime: Option<Duration>,
}

impl Issuer {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let lifetime = self.lifetime.unwrap_or(issuer::USUAL_LIFETIME);
        let issuer = issuer::Issuer::start(self.port.unwrap_or(0), lifetime)?;
        output::print(&format!("{}\n", issuer.mint.url))?;
        while !reaper::interrupted() {
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    let range = Duration::from_secs(1)..=Duration::from_secs(30 * 24 * 3600);
    let lifetime = humantime::parse_duration(text).ok().filter(|it| range.contains(it));
    lifetime.ok_or("give a time from 1s to 30d with its unit, such as 5m")
}
