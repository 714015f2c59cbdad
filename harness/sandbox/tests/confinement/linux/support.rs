//! What the hosts share. Each runs in `project`, beside its `home` and `tmp`.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use mcp_assay_sandbox::{Confined, Policy, Sandbox};

pub fn at(relative: &str) -> PathBuf {
    env::current_dir().unwrap().parent().unwrap().join(relative)
}

/// Makes the folders above it too. A script is made executable.
pub fn write(relative: &str, text: &str) -> PathBuf {
    let path = at(relative);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
    fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
    path
}

pub fn in_role(role: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env("ROLE", role);
    command
}

/// The script is in the project and not in the command, whose paths a server may read.
pub fn script(text: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg(write("project/server.sh", &format!("set -e\n{text}")));
    command
}

pub fn confine(sandbox: &Sandbox, command: &Command) -> (Command, Confined) {
    fs::create_dir_all(at("tree")).unwrap();
    sandbox.confine(command, &at("tree")).unwrap()
}

pub fn output_of(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn run(command: &Command, policy: &Policy) -> (String, Confined) {
    let (command, confined) = confine(&Sandbox::new(command, policy).unwrap(), command);
    (output_of(command), confined)
}

/// Any change of a file's contents, mode, owner, times or attributes shows in its `ctime`.
pub fn fingerprint(folder: &Path) -> BTreeMap<PathBuf, [i64; 5]> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let describe = |entry: walkdir::DirEntry| {
        let it = entry.metadata().unwrap();
        (
            entry.into_path(),
            [it.len() as i64, it.mode().into(), it.mtime(), it.ctime(), it.ctime_nsec()],
        )
    };
    entries.map(describe).collect()
}
