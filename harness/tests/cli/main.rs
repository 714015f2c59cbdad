//! The command line, driven as a user drives it. The modules that set limits with `ulimit` or
//! seccomp run only where those exist.

mod agent;
mod bad_input;
mod bench;
mod blame;
mod check;
mod config;
mod diff;
mod failure;
mod findings;
mod format_1;
mod fuzz;
mod fuzz_blame;
mod fuzz_inputs;
mod fuzz_time;
mod gate;
mod gateways;
#[cfg(unix)]
mod hostile;
mod http;
mod init;
mod inspect;
mod issuer;
mod keeping;
mod known;
mod long_lists;
mod mock;
mod networks;
#[cfg(target_os = "linux")]
mod no_links;
mod overlap;
mod pace;
mod proof;
mod rate_limits;
mod reach;
mod record;
mod replay;
mod report;
mod reports;
mod rules;
mod samples;
#[cfg(target_os = "linux")]
mod sandbox;
mod sdk;
mod secrets;
mod servers;
mod set_up;
mod severity;
#[cfg(unix)]
mod shortage;
#[cfg(unix)]
mod sign_in;
mod stale_lock;
mod starts;
mod test_dir;
mod tls;
mod tunnel;
mod tunnel_metadata;
