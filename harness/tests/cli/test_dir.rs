//! A scratch folder in which a user types commands, with small servers made from the reference one.

use std::path::{Path, PathBuf};
use std::{env, fs};

use assert_cmd::Command;
use serde_json::json;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_mcp-assay");

pub struct TestDir(TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("mcp-assay starts");
        Self {
            status: output.status.code().expect("an exit status"),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Both streams.
    pub fn said(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn assert_status(&self, status: i32) {
        self.assert_ends(status, "");
    }

    #[track_caller]
    pub fn assert_ends(&self, status: i32, saying: &str) {
        let said = self.said();
        assert!(self.status == status && said.contains(saying), "exit {}: {said}", self.status);
    }
}

impl TestDir {
    /// Holds the scripts of a few servers, each of which `mock-server NAME` starts.
    pub fn new() -> Self {
        let dir = Self(tempfile::tempdir().expect("a temporary folder"));
        let with_fixtures = [PROGRAM, "reference-server", "--fixtures"];
        dir.script("healthy", json!({"wrap": with_fixtures}));
        dir.script("watched", json!({"wrap": with_fixtures, "log": "seen"}));
        dir.wrap("banner", json!({"start": {"stdout": "Starting with key ${API_KEY}\n"}}));
        let trace = "TypeError: null has no id (${API_KEY})\n";
        dir.wrap("fragile", json!({"rules": [{"line": "null", "stderr": trace, "exit": 3}]}));
        dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).expect("a writable folder");
    }

    /// A log of what a server was sent may hold bytes that are not UTF-8.
    pub fn read(&self, name: &str) -> String {
        let bytes = fs::read(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// `line` is what follows `mcp-assay`, split as a shell would.
    pub fn command(&self, line: &str) -> std::process::Command {
        let mut command = self.program(PROGRAM);
        command.args(shlex::split(line).expect("balanced quotes"));
        command
    }

    /// `mcp-assay` and `mock-server` are on its `PATH`, so no report shows a path of this machine.
    pub fn program(&self, program: &str) -> std::process::Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let own = Path::new(PROGRAM).parent().map(Path::to_owned);
        let path = env::join_paths(own.into_iter().chain(env::split_paths(&inherited)));
        let mut command = std::process::Command::new(program);
        command.current_dir(&self.0).env("PATH", path.expect("a plain path"));
        command
            .env("NO_COLOR", "1")
            .env("XDG_STATE_HOME", self.path("state"))
            .env_remove("API_KEY");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.run_with_input(line, "")
    }

    pub fn run_with_input(&self, line: &str, input: impl Into<Vec<u8>>) -> Ran {
        Ran::of(Command::from_std(self.command(line)).write_stdin(input))
    }

    /// The command and all that it gives, as a terminal would show them.
    pub fn show(&self, line: &str) -> String {
        let Ran { status, stdout, stderr } = self.run(line);
        steady(&format!("$ mcp-assay {line}\n{stdout}{stderr}[exit {status}]\n\n"))
    }
}

/// Takes out what depends on the clock, the system, the release, or the number of rules.
pub fn steady(text: &str) -> String {
    let varying = [
        (r"\d+\.\d s\n", "[time]\n"),
        (r"(edit it\. )[0-9a-f]{8}", "${1}[checksum]"),
        (r#""seconds": [\d.]+"#, r#""seconds": "[time]""#),
        (r#"(\\?"id\\?":)\d{3,}"#, "${1}[id]"),
        (r": ([^:\n]+ \(os error \d+\)|program not found)", ": [cause from the system]"),
        (&regex::escape(env!("CARGO_PKG_VERSION")), "[version]"),
    ];
    varying.iter().fold(text.to_owned(), |text, (pattern, stand_in)| {
        regex::Regex::new(pattern).expect("a pattern").replace_all(&text, *stand_in).into_owned()
    })
}

/// As an editor on Windows saves it.
pub fn as_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}
