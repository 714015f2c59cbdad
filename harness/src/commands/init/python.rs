//! Reads a Python project.

use std::path::Path;

use serde_json::Value;

use super::project::{
    Context, Project, Server, Step, likeliest, manifest, members, names_mcp, prefer, sources,
    strings,
};
use crate::text::{RunError, shell_word};

/// How source code makes or starts a server, with an SDK or by hand.
const SERVING: &[&str] = &["FastMCP(", "MCPServer(", "stdio_server(", "mcp.run(", "tools/list"];
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const SET_UP_UV: &str = "astral-sh/setup-uv@v7";

/// Where the dependencies are installed.
enum Environment {
    Uv,
    Poetry,
    /// The folder of a virtual environment in the project.
    Virtual(&'static str),
    /// Whichever the user's shell has.
    Active,
}

struct Package<'a> {
    folder: &'a Path,
    pyproject: Value,
    fastmcp: Value,
    has_requirements: bool,
    environment: Environment,
    /// The path and text of each file that makes or starts a server.
    serving: Vec<(String, String)>,
}

pub(super) fn read(folder: &Path, context: &Context) -> Result<Option<Project>, RunError> {
    let package = Package::read(folder, context)?;
    let servers = likeliest(package.servers());
    if !package.lists_dependencies() && servers.is_empty() {
        return Ok(None);
    }
    let uses_sdk = !package.fastmcp.is_null()
        || strings(&package.pyproject["project"]["dependencies"]).any(names_mcp)
        || members(&package.pyproject["tool"]["poetry"]["dependencies"]).any(|it| names_mcp(it.0))
        || package.sdk().is_some();
    let steps = package.steps(&servers, context);
    Ok(Some(Project { folder: folder.to_owned(), uses_sdk, servers, steps }))
}

impl<'a> Package<'a> {
    fn read(folder: &'a Path, context: &Context) -> Result<Self, RunError> {
        let pyproject = manifest(folder, "pyproject.toml")?;
        let is_managed = |tool: &str| {
            context.is_started_by(&[tool])
                || folder.join(format!("{tool}.lock")).is_file()
                || !pyproject["tool"][tool].is_null()
        };
        let is_workspace = |it: &Path| {
            manifest(it, "pyproject.toml").is_ok_and(|it| !it["tool"]["uv"]["workspace"].is_null())
        };
        let is_used = |name: &&str| match context.given.first() {
            Some(program) => Path::new(program.trim_start_matches("./")).starts_with(name),
            None => folder.join(name).join("bin/python").exists(),
        };
        let own = [".venv", "venv", "env"].into_iter().find(is_used).map(Environment::Virtual);
        let environment = match own {
            Some(own) if pyproject.is_null() || !context.given.is_empty() => own,
            _ if pyproject.is_null() => Environment::Active,
            _ if !context.given.is_empty() && !context.is_started_by(&["uv", "poetry"]) => {
                Environment::Active
            }
            _ if is_managed("uv") || context.above(folder).any(is_workspace) => Environment::Uv,
            _ if is_managed("poetry") => Environment::Poetry,
            own => own.unwrap_or(Environment::Active),
        };
        let mut serving = sources(folder, &["py"]);
        serving.retain(|(_, text)| SERVING.iter().any(|sign| text.contains(sign)));
        let has_requirements = folder.join("requirements.txt").is_file();
        let fastmcp = manifest(folder, "fastmcp.json")?;
        Ok(Self { folder, pyproject, fastmcp, has_requirements, environment, serving })
    }

    fn lists_dependencies(&self) -> bool {
        self.has_requirements || self.is_installable()
    }

    /// A `pyproject.toml` may hold only the settings of tools.
    fn is_installable(&self) -> bool {
        !self.pyproject["project"].is_null()
            || !self.pyproject["tool"]["poetry"].is_null()
            || self.folder.join("setup.py").is_file()
    }

    /// The package that the server imports.
    fn sdk(&self) -> Option<&'static str> {
        let is_imported = |name: &&str| {
            let lines = [format!("from {name}"), format!("import {name}")];
            self.serving.iter().any(|(_, text)| lines.iter().any(|line| text.contains(line)))
        };
        ["fastmcp", "mcp"].into_iter().find(is_imported)
    }

    fn scripts(&self) -> impl Iterator<Item = (&String, &Value)> {
        let poetry = members(&self.pyproject["tool"]["poetry"]["scripts"]);
        members(&self.pyproject["project"]["scripts"]).chain(poetry)
    }

    fn servers(&self) -> Vec<Server> {
        if !self.fastmcp.is_null() {
            return vec![self.declared()];
        }
        let scripts = self.scripts().map(|(name, _)| self.program(name, name, &[]));
        let mut scripts = likeliest(scripts.collect());
        let function = |it: &Server| self.scripts().find(|own| *own.0 == it.name).map(|own| own.1);
        scripts.dedup_by(|a, b| function(a) == function(b));
        if !scripts.is_empty() {
            return scripts;
        }
        let mut files: Vec<_> = self.serving.iter().collect();
        prefer(&mut files, |(_, text)| starts_itself(text));
        files.into_iter().filter_map(|(file, text)| self.running(file, text)).collect()
    }

    /// The server of `fastmcp.json`, on stdio whatever it is deployed on. Left to itself, FastMCP
    /// would make an environment at each start.
    fn declared(&self) -> Server {
        let run = ["run", "fastmcp.json", "--transport", "stdio", "--skip-env", "--no-banner"];
        if self.lists_dependencies() {
            return self.program("fastmcp.json", "fastmcp", &run);
        }
        let dependencies = strings(&self.fastmcp["environment"]["dependencies"]);
        let with: Vec<_> = dependencies.flat_map(|name| ["--with", name]).collect();
        Server::new("fastmcp.json", &[&["uvx"], &with, &["fastmcp"], &run])
    }

    fn running(&self, file: &str, text: &str) -> Option<Server> {
        if text.contains("# /// script") && starts_itself(text) {
            return Some(Server::new(file, &[&["uv", "run", file]]));
        }
        // A file in a package may import its neighbours, which works only if it is run as a module.
        let path = Path::new(file);
        let is_package = |it: &&Path| self.folder.join(it).join("__init__.py").is_file();
        let packages = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        let top = packages.take_while(is_package).last();
        let base = top.and_then(Path::parent);
        let base = base.filter(|it| it.as_os_str().is_empty() || self.is_installable());
        let module = |path: &Path| {
            let inner = path.strip_prefix(base?).ok()?.with_extension("");
            Some(inner.to_string_lossy().replace(['/', '\\'], ".").replace(".__main__", ""))
        };
        let main = top.map(|it| it.join("__main__.py")).filter(|it| self.folder.join(it).is_file());
        let own = || module(path).filter(|_| starts_itself(text));
        Some(match own().or_else(|| module(&main?)) {
            Some(module) => self.program(file, "python", &["-m", &module]),
            None if starts_itself(text) => self.program(file, "python", &[file]),
            None => self.program(file, self.sdk()?, &["run", file]),
        })
    }

    fn program(&self, name: &str, program: &str, arguments: &[&str]) -> Server {
        let words: &[&str] = match self.environment {
            Environment::Uv => &["uv", "run", program],
            Environment::Poetry => &["poetry", "run", program],
            Environment::Virtual(folder) => &[&format!("{folder}/bin/{program}")],
            Environment::Active if program == "python" => &[PYTHON],
            Environment::Active => &[program],
        };
        Server::new(name, &[words, arguments])
    }

    fn steps(&self, servers: &[Server], context: &Context) -> Vec<Step> {
        let folder = self.folder;
        let command = servers.first().map_or(context.given, |it| &it.command);
        let command = if context.given.is_empty() { command } else { context.given };
        let program = command.first().map_or("", String::as_str);
        let version = match context.nearest(folder, &[".python-version"]) {
            Some(file) => ("python-version-file", file),
            None => ("python-version", "3.x".to_owned()),
        };
        let python = Step::Uses("actions/setup-python@v6", vec![version]);
        let uv = Step::Uses(SET_UP_UV, Vec::new());
        match self.environment {
            // It would install at the first start, which may take longer than a start is given.
            Environment::Uv => {
                let is_synced = context.above(folder).any(|it| it.join(".venv").is_dir());
                vec![uv, Step::run(folder, "uv sync", !is_synced)]
            }
            Environment::Poetry => {
                let is_package = self.scripts().next().is_some() || folder.join("src").is_dir();
                let install =
                    if is_package { "poetry install" } else { "poetry install --no-root" };
                let poetry = Step::run(folder, "pipx install poetry", false);
                vec![python, poetry, Step::run(folder, install, !folder.join(".venv").is_dir())]
            }
            _ if matches!(program, "uv" | "uvx") => vec![uv],
            Environment::Virtual(name) => {
                let make = Step::run(folder, format!("python -m venv {name}"), false);
                let is_due = !folder.join(program).exists();
                let install = self.pip(&format!("{name}/bin/python"), is_due);
                [python, make].into_iter().chain(install).collect()
            }
            Environment::Active => {
                let path = std::env::var_os("PATH").unwrap_or_default();
                let file = format!("{program}{}", std::env::consts::EXE_SUFFIX);
                let is_due = !std::env::split_paths(&path).any(|it| it.join(&file).is_file());
                [python].into_iter().chain(self.pip(PYTHON, is_due)).collect()
            }
        }
    }

    fn pip(&self, python: &str, is_due: bool) -> Option<Step> {
        let mut wanted = Vec::new();
        if self.has_requirements {
            wanted.extend(["-r", "requirements.txt"]);
        }
        let is_needed = self.scripts().next().is_some() || self.folder.join("src").is_dir();
        if self.is_installable() && (is_needed || wanted.is_empty()) {
            wanted.extend(["-e", "."]);
        }
        if wanted.is_empty() {
            wanted.push(if self.sdk()? == "mcp" { "mcp[cli]" } else { "fastmcp" });
        }
        let wanted: Vec<_> = wanted.into_iter().map(shell_word).collect();
        Some(Step::run(
            self.folder,
            format!("{python} -m pip install {}", wanted.join(" ")),
            is_due,
        ))
    }
}

/// Whether running the file starts the server, and does not only define it.
fn starts_itself(text: &str) -> bool {
    let is_start = |line: &str| {
        let is_top_level = line.starts_with(|it: char| it.is_alphabetic());
        is_top_level && (line.contains("__main__") || line.contains(".run("))
            || line.starts_with("for ") && line.contains("stdin")
    };
    text.lines().any(is_start)
}
