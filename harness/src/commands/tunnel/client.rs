//! Finds `tunnel-client`, checks its version and hands over to it.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

/// The command line is known to hold from this 0.0 release on. Another minor version may differ.
const OLDEST_PATCH: u64 = 14;
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// Fails unless `program` is a supported client.
pub(crate) fn vet(program: &Path) -> Result<(), String> {
    let name = program.display();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let output =
        runtime.map_err(|error| format!("cannot run `{name}`: {error}"))?.block_on(async {
            let mut command = tokio::process::Command::new(program);
            let output = command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
            tokio::time::timeout(VERSION_TIMEOUT, output).await
        });
    let output = match output {
        Ok(Ok(output)) => output,
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => {
            return Err(format!(
                "`{name}` was not found; install it from https://github.com/openai/tunnel-client \
                 and put it on the PATH, or name it with --client"
            ));
        }
        Ok(Err(error)) => return Err(format!("cannot run `{name}`: {error}")),
        Err(_) => return Err(format!("`{name} --version` did not end in {VERSION_TIMEOUT:?}")),
    };
    if !output.status.success() {
        return Err(format!("`{name} --version` failed with {}", output.status));
    }
    let printed = [output.stdout, output.stderr].join(&b'\n');
    match version(&String::from_utf8_lossy(&printed)) {
        Some([0, 0, patch]) if patch >= OLDEST_PATCH => Ok(()),
        Some([major, minor, patch]) => Err(format!(
            "`{name}` is version {major}.{minor}.{patch}; \
             supported are 0.0.{OLDEST_PATCH} and later 0.0 releases"
        )),
        None => Err(format!("`{name} --version` printed no version; is it OpenAI's client?")),
    }
}

/// Runs `program ACTION --config CONFIG EXTRA…`. On Unix it replaces this process, so that signals
/// and the exit status are the client's own.
pub(crate) fn hand_over(
    program: &Path,
    action: &str,
    config: &Path,
    extra: &[String],
) -> Result<ExitCode, String> {
    let mut command = Command::new(program);
    command.arg(action).arg("--config").arg(config).args(extra);
    #[cfg(unix)]
    let ended = Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    let ended = command.status().map(|status| {
        ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
    });
    ended.map_err(|error| format!("cannot run `{}`: {error}", program.display()))
}

/// The first word like `v1.2.3-rc+hash`.
fn version(printed: &str) -> Option<[u64; 3]> {
    printed.split_whitespace().find_map(|word| {
        let release = word.strip_prefix('v').unwrap_or(word).split(['-', '+']).next()?;
        let numbers: Option<Vec<_>> = release.split('.').map(|part| part.parse().ok()).collect();
        numbers?.try_into().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::version;

    #[test]
    fn the_version_is_the_first_whole_triple() {
        assert_eq!(version("0.0.14+5ce4fed (git sha: 5ce4fed)\r\n"), Some([0, 0, 14]));
        assert_eq!(version("tunnel-client go1.25.1 v0.0.100-dev 1.2.3"), Some([0, 0, 100]));
        assert_eq!(version("0.0 0.0.14.1 x0.0.14 dev"), None);
    }
}
