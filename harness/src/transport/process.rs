//! What is the same about a server's process on every transport.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use crate::error::RunError;
use crate::port::PORT_PLACEHOLDER;
use crate::target::Target;
use crate::workspace::Workspace;

pub(super) const LOG_BYTES_KEPT: usize = 16 << 10;
const LOG_LINES_SHOWN: usize = 14;
const TRACE_LINES_AT_EACH_END: usize = 4;
/// How long the rest of an ending (the exit, or the end of each pipe) may trail its first sign.
pub(super) const ENDING_TIME: Duration = Duration::from_millis(500);
/// How long a server may take to tidy up, such as to remove a lock file, before it is killed.
pub(super) const TIDYING_TIME: Duration = Duration::from_millis(300);

/// The command with its placeholders filled in, as the leader of a new process group.
pub(super) fn command(target: &Target, workspace: &Workspace) -> Result<Command, RunError> {
    let fill_in = |text: &String| match &target.endpoint {
        Some(endpoint) => {
            workspace.substitute(text).replace(PORT_PLACEHOLDER, &endpoint.port().to_string())
        }
        None => workspace.substitute(text),
    };
    let mut words = target.command.iter().map(fill_in);
    let program = words.next().ok_or(RunError("the server's command is empty".into()))?;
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
    RunError(format!("cannot start `{}`: {cause}", command.get_program().display()))
}

/// Completes the sentence "the server …".
pub(super) fn ending(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => format!("was ended by {status}"),
    }
}

/// A long stack trace loses its middle, since most runtimes name the cause before it.
pub(super) fn last_lines(log: &[u8]) -> Vec<String> {
    let log = String::from_utf8_lossy(log);
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let mut kept = Vec::new();
    for run in lines.chunk_by(|one, next| is_indented(one) && is_indented(next)) {
        let end = TRACE_LINES_AT_EACH_END;
        if run.len() > 2 * end + 1 {
            kept.extend([&run[..end], &["    …"], &run[run.len() - end..]].concat());
        } else {
            kept.extend(run);
        }
    }
    let shown = kept.iter().skip(kept.len().saturating_sub(LOG_LINES_SHOWN));
    shown.map(|line| (*line).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_trace_does_not_push_out_its_cause() {
        let frames: String = (0..60).map(|frame| format!("  {frame}: call\n")).collect();
        let log = format!("{}out of memory\nbacktrace:\n{frames}", "chatter\n".repeat(50));
        let shown = last_lines(log.as_bytes());
        assert_eq!(shown[3..6], ["out of memory", "backtrace:", "  0: call"]);
        assert_eq!((shown.len(), shown[13].as_str()), (LOG_LINES_SHOWN, "  59: call"));
    }
}
