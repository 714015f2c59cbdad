//! A scratch folder in which a user types commands, with small servers made from the reference one.

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;
use tempfile::TempDir;

/// Each is started as `sh NAME`, so that no path of this machine shows in a report.
const SERVERS: [(&str, &str); 4] = [
    ("healthy", r#"exec "$ASSAY" reference-server --fixtures"#),
    // Keeps what it is sent in `seen`.
    ("watched", r#"tee -a seen | "$ASSAY" reference-server --fixtures"#),
    ("banner", r#"echo "Starting with key $API_KEY"; exec "$ASSAY" reference-server"#),
    (
        "fragile",
        r#"while IFS= read -r line; do
             [ "$line" = null ] && { echo "TypeError: null has no id ($API_KEY)" >&2; break; }
             printf '%s\n' "$line"
           done | "$ASSAY" reference-server
           exit 3"#,
    ),
];

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_mcp-assay");

pub struct Desk(TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().expect("a temporary folder"));
        SERVERS.iter().for_each(|(name, script)| desk.write(name, script));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).expect("a writable folder");
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    /// `line` is what follows `mcp-assay`, split as a shell would.
    pub fn command(&self, line: &str) -> std::process::Command {
        let mut command = std::process::Command::new(PROGRAM);
        command.args(shlex::split(line).expect("balanced quotes")).current_dir(&self.0);
        command.env("ASSAY", PROGRAM).env("NO_COLOR", "1").env_remove("API_KEY");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.run_with_input(line, "")
    }

    pub fn run_with_input(&self, line: &str, input: impl Into<Vec<u8>>) -> Ran {
        let mut command = Command::from_std(self.command(line));
        let output = command.write_stdin(input).output().expect("mcp-assay starts");
        Ran {
            status: output.status.code().expect("an exit status"),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// The command and all that it gives, as a terminal would show them.
    pub fn show(&self, line: &str) -> String {
        let Ran { status, stdout, stderr } = self.run(line);
        steady(&format!("$ mcp-assay {line}\n{stdout}{stderr}[exit {status}]\n\n"))
    }
}

/// Takes out what depends on the clock, the release, or the number of rules.
pub fn steady(text: &str) -> String {
    let varying = [
        (r"\d+\.\d s\n", "[time]\n"),
        (r"(edit it\. )[0-9a-f]{8}", "${1}[checksum]"),
        (r#""seconds": [\d.]+"#, r#""seconds": "[time]""#),
        (r#"(\\?"id\\?":)\d{3,}"#, "${1}[id]"),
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
