//! Lets a server read its runtime and its packages, even where they are in the user's home.

use std::path::{Path, PathBuf};

use super::places::{SYSTEM, head, name};
use super::plan::Plan;

/// Where version and package managers install. None of these holds credentials.
const IN_HOME: &[&str] = &[
    ".asdf",
    ".bun/bin",
    ".bun/install",
    ".cache/node/corepack",
    ".config/mise/config.toml",
    ".deno/bin",
    ".dotnet/shared",
    ".fnm",
    ".gem/ruby",
    ".local/bin",
    ".local/lib",
    ".local/pipx/shared",
    ".local/pipx/venvs",
    ".local/share/fnm",
    ".local/share/gem/ruby",
    ".local/share/mise",
    ".local/share/pipx/shared",
    ".local/share/pipx/venvs",
    ".local/share/pnpm",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".m2/repository",
    ".nodenv",
    ".nuget/packages",
    ".nvm",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".sdkman/candidates",
    ".tool-versions",
    ".volta",
    "go/pkg/mod",
    "Library/Python",
];

/// Each names a runtime, its packages or its certificates.
const VARIABLES: &[&str] = &[
    "ASDF_DATA_DIR",
    "CLASSPATH",
    "CONDA_PREFIX",
    "DOTNET_ROOT",
    "DYLD_FALLBACK_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "GEM_HOME",
    "GEM_PATH",
    "GOROOT",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "NODE_EXTRA_CA_CERTS",
    "NODE_PATH",
    "NVM_DIR",
    "PYENV_ROOT",
    "PYTHONHOME",
    "PYTHONPATH",
    "REQUESTS_CA_BUNDLE",
    "RUSTUP_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "UV_PYTHON_INSTALL_DIR",
    "VIRTUAL_ENV",
    "VOLTA_HOME",
];

/// What a program in `bin` needs of the folder above, whose other entries may be credentials.
const IN_PREFIX: &[&str] = &["bin", "conf", "include", "lib", "lib64", "libexec", "share", "ssl"];
/// Links and interpreters are followed this far.
const MOST_STEPS: usize = 8;

pub(super) fn add_known(plan: &mut Plan) {
    plan.readable.extend(SYSTEM.iter().flat_map(std::fs::canonicalize));
    IN_HOME.iter().for_each(|relative| plan.share_from_home(relative));
    for path in VARIABLES.iter().flat_map(|name| plan.paths_in(name)).collect::<Vec<_>>() {
        plan.let_read(&path);
    }
    plan.paths_in("PATH").iter().for_each(|folder| add_programs(plan, folder));
}

/// A program, and the interpreter that runs it.
pub(super) fn add_program(plan: &mut Plan, program: &Path) {
    let mut next = Some(program.to_owned());
    // The packages of the Python behind a virtual environment are not the server's.
    let mut is_behind_environment = false;
    for _ in 0..MOST_STEPS {
        let Some(program) = next.take() else { break };
        let folder = program.parent().unwrap_or(&program);
        if let ("bin", Ok(prefix)) = (name(folder), folder.join("..").canonicalize()) {
            add_programs(plan, folder);
            if !is_behind_environment {
                is_behind_environment = is_environment(&prefix);
                plan.prefixes.insert(prefix);
            }
        }
        plan.let_read(&program);
        next = match program.read_link() {
            Ok(target) => Some(folder.join(target)),
            Err(_) => behind_shim(plan, &program).or_else(|| interpreter(plan, &program)),
        };
    }
}

/// The program that pyenv would choose.
fn behind_shim(plan: &Plan, shim: &Path) -> Option<PathBuf> {
    let root = shim.parent().filter(|it| name(it) == "shims")?.parent()?;
    let arguments = ["which", name(shim)];
    plan.ask(&root.join("bin/pyenv"), &arguments)
}

pub(super) fn add_programs(plan: &mut Plan, folder: &Path) {
    let Ok(folder) = folder.canonicalize() else { return };
    plan.let_read(&folder);
    if let (Some(prefix), "bin") = (folder.parent(), name(&folder)) {
        if is_environment(prefix) {
            plan.let_read(prefix);
            let settings = head(&prefix.join("pyvenv.cfg"));
            let base = settings.lines().find_map(|line| line.strip_prefix("home = "));
            if let Some(base) = base.and_then(|programs| Path::new(programs).parent()) {
                IN_PREFIX.iter().for_each(|entry| plan.let_read(&base.join(entry)));
            }
        } else if prefix == plan.places.home {
            plan.readable.insert(folder);
        } else {
            IN_PREFIX.iter().for_each(|entry| plan.let_read(&prefix.join(entry)));
        }
    }
}

pub(super) fn is_environment(prefix: &Path) -> bool {
    prefix.join("pyvenv.cfg").exists() || prefix.join("conda-meta").exists()
}

fn interpreter(plan: &Plan, script: &Path) -> Option<PathBuf> {
    let text = head(script);
    let mut words = text.lines().next()?.strip_prefix("#!")?.split_whitespace();
    match words.next()? {
        env if env.ends_with("/env") => plan.on_path(words.find(|it| !it.starts_with('-'))?),
        program => Some(program.into()),
    }
}
