//! Tokens that a command of the user's prints.

use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use super::bearer::{Source, Token, bare_token, is_token};
use crate::connect::process::poll;
use crate::connect::reaper::Group;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const SIZE_LIMIT: u64 = 1 << 16;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TokenCommand {
    /// For the system's shell.
    pub line: String,
    /// Where it runs, if not in the current folder.
    pub folder: Option<PathBuf>,
}

impl Source for TokenCommand {
    /// No error shows what was printed, which may be a secret.
    fn issue(&self, _: Option<&str>) -> Result<Token, String> {
        let fault = match self.run() {
            Err(cause) => format!("could not be run ({cause})"),
            Ok((None, _)) => "did not end within a minute, or printed without end".to_owned(),
            Ok((Some(status), _)) if !status.success() => format!("failed ({status})"),
            Ok((_, printed)) => match bare_token(&String::from_utf8_lossy(&printed)) {
                "" => "printed nothing".to_owned(),
                token if is_token(token) => return Ok(Token::new(token.to_owned(), None)),
                _ => "must print the token alone, without quotes, JSON or other lines".to_owned(),
            },
        };
        Err(format!("the token command {fault}"))
    }
}

impl TokenCommand {
    pub(crate) fn new(line: String) -> Self {
        Self { line, folder: None }
    }

    fn run(&self) -> io::Result<(Option<ExitStatus>, Vec<u8>)> {
        // A pipe would stay open for as long as an agent that the command leaves behind.
        let mut output = tempfile::tempfile()?;
        let mut command = shell(&self.line);
        command.stdin(Stdio::null()).stdout(output.try_clone()?);
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        let group = Group::spawn(command)?;
        let floods = || output.metadata().is_ok_and(|it| it.len() > SIZE_LIMIT);
        poll(TIME_LIMIT, || group.leader_status().is_some() || floods());
        let status = group.leader_status();
        group.kill();
        let mut printed = Vec::new();
        output.rewind()?;
        output.take(SIZE_LIMIT).read_to_end(&mut printed)?;
        Ok((status, printed))
    }
}

#[cfg(unix)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;

    let mut command = Command::new("cmd");
    command.args(["/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}
