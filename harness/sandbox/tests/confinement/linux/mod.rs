//! This program has three roles. As the test runner, it starts itself as a *host* for each test, with
//! some user, kernel and container. The host uses the sandbox, and may start it again as a server.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, clippy::unwrap_used)]

mod layout;
mod rogue;
mod support;
mod walls;
mod working;

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

const NOBODY: u32 = 65534;

/// What the program can do besides running the tests.
const ROLES: &[(&str, fn())] = &[
    ("walls", walls::hold),
    ("control", walls::are_needed),
    ("weakened", walls::are_missed),
    ("killed", walls::outlast_a_killed_host),
    ("files", working::files),
    ("network", working::network),
    ("processes", working::processes),
    ("bounds", working::bounds),
    ("copy", layout::copy),
    ("home", layout::home),
    ("packages", layout::packages),
    ("unnamed", layout::unnamed),
    ("launchers", layout::launchers),
    ("environment", layout::environment),
    ("crowded", layout::crowded),
    ("doomed-host", walls::doomed_host),
    ("rogue", rogue::main),
    ("client", working::client),
];

#[derive(Clone, Copy, Default)]
struct Setting {
    is_nobody: bool,
    is_in_container: bool,
    abi: Option<u8>,
    without: Option<&'static str>,
}

pub fn main() {
    if let Ok(role) = env::var("ROLE") {
        return ROLES.iter().find(|(name, _)| *name == role).unwrap().1();
    }
    let is_root = rustix::process::geteuid().is_root();
    let mut tests = Vec::new();
    for is_nobody in [false, true] {
        let user = Setting { is_nobody, ..Setting::default() };
        for is_in_container in [false, true] {
            let abis = [None, Some(7), Some(5), Some(3), Some(2), Some(1)];
            tests.extend(abis.map(|abi| ("walls", Setting { is_in_container, abi, ..user })));
        }
        for role in ["files", "network", "processes", "killed"] {
            tests.extend(
                [None, Some(2)].map(|abi| (role, Setting { is_in_container: true, abi, ..user })),
            );
        }
        tests.extend(
            ["control", "copy", "environment", "home", "launchers", "packages", "unnamed"]
                .map(|role| (role, user)),
        );
    }
    for part in ["landlock", "seccomp", "watchdog"] {
        tests.push(("weakened", Setting { without: Some(part), ..Setting::default() }));
    }
    tests.push(("weakened", Setting { abi: Some(0), ..Setting::default() }));
    tests.extend(["bounds", "crowded"].map(|role| (role, Setting::default())));

    // Another user may not be able to reach the build folder.
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let (original, program) = (env::current_exe().unwrap(), folder.path().join("program"));
    fs::hard_link(&original, &program)
        .or_else(|_| fs::copy(&original, &program).map(drop))
        .unwrap();
    let trials = tests.into_iter().map(|(role, setting)| {
        let program = program.clone();
        Trial::test(setting.name(role), move || setting.run(&program, role))
            .with_ignored_flag(setting.is_nobody && !is_root)
    });
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials.collect());
    drop(folder);
    conclusion.exit();
}

impl Setting {
    fn name(self, role: &str) -> String {
        let parts = [
            Some(role.to_owned()),
            self.is_nobody.then(|| "as_nobody".to_owned()),
            self.is_in_container.then(|| "in_container".to_owned()),
            self.abi.map(|abi| format!("abi_{abi}")),
            self.without.map(|part| format!("without_{part}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("::")
    }

    fn run(self, program: &Path, role: &str) -> Result<(), Failed> {
        let folder = tempfile::tempdir()?;
        let root = folder.path().canonicalize()?;
        for name in ["", "home", "project", "tmp"] {
            fs::create_dir_all(root.join(name))?;
            if self.is_nobody {
                chown(root.join(name), Some(NOBODY), Some(NOBODY))?;
            }
        }
        let mut host = Command::new(program);
        host.env_clear().env("ROLE", role).env("PATH", "/usr/bin:/bin");
        host.env("HOME", root.join("home")).env("TMPDIR", root.join("tmp"));
        host.current_dir(root.join("project"));
        host.envs(self.abi.map(|abi| ("MCP_ASSAY_TEST_LANDLOCK_ABI", abi.to_string())));
        host.envs(self.without.map(|part| ("MCP_ASSAY_TEST_WITHOUT", part)));
        if self.is_nobody {
            host.uid(NOBODY).gid(NOBODY);
        }
        if self.is_in_container {
            let filter = container_filter();
            let apply = move || seccompiler::apply_filter(&filter).map_err(std::io::Error::other);
            unsafe { host.pre_exec(apply) };
        }
        let output = host.output()?;
        if !output.status.success() {
            return Err(
                format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into()
            );
        }
        Ok(())
    }
}

/// Refuses what Docker's default profile refuses, of the calls that a sandbox might use.
fn container_filter() -> BpfProgram {
    use libc::*;
    let calls =
        [SYS_unshare, SYS_setns, SYS_mount, SYS_pivot_root, SYS_pidfd_getfd, SYS_kcmp, SYS_bpf];
    let rules = calls.map(|call| (call, Vec::new())).into();
    let (refuse, architecture) = (SeccompAction::Errno(EPERM as u32), env::consts::ARCH);
    let filter =
        SeccompFilter::new(rules, SeccompAction::Allow, refuse, architecture.try_into().unwrap());
    filter.unwrap().try_into().unwrap()
}
