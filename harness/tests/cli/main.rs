//! The command line, driven as a user drives it. Modules that need `sh` for their servers run on Unix.

#[cfg(unix)]
mod bad_input;
#[cfg(unix)]
mod bench;
#[cfg(unix)]
mod blame;
#[cfg(unix)]
mod check;
#[cfg(unix)]
mod config;
#[cfg(unix)]
mod desk;
#[cfg(unix)]
mod failure;
#[cfg(unix)]
mod findings;
#[cfg(unix)]
mod format_1;
#[cfg(unix)]
mod fuzz;
#[cfg(unix)]
mod fuzz_blame;
#[cfg(unix)]
mod fuzz_inputs;
#[cfg(unix)]
mod fuzz_time;
#[cfg(unix)]
mod gate;
#[cfg(unix)]
mod gateways;
#[cfg(unix)]
mod hostile;
#[cfg(unix)]
mod http;
mod inspect;
#[cfg(unix)]
mod keeping;
#[cfg(unix)]
mod known;
#[cfg(unix)]
mod long_lists;
#[cfg(unix)]
mod mock;
#[cfg(target_os = "linux")]
mod no_links;
#[cfg(unix)]
mod pace;
#[cfg(unix)]
mod proof;
#[cfg(unix)]
mod rate_limits;
#[cfg(unix)]
mod reach;
#[cfg(unix)]
mod record;
#[cfg(unix)]
mod replay;
#[cfg(unix)]
mod reports;
mod rules;
#[cfg(unix)]
mod secrets;
#[cfg(unix)]
mod servers;
#[cfg(unix)]
mod severity;
#[cfg(unix)]
mod shortage;
mod stale_lock;
#[cfg(unix)]
mod tls;
mod tunnel;
#[cfg(unix)]
mod tunnel_metadata;
