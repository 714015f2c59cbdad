//! Reads a Node project.

use std::path::Path;

use serde_json::Value;

use super::project::{
    Context, Project, Server, Step, argument, likeliest, manifest, members, names_mcp, sources,
};
use crate::text::RunError;

const EXTENSIONS: &[&str] = &["js", "mjs", "cjs", "ts", "mts", "cts"];
const LOCKS: &[(&str, &str)] = &[
    ("pnpm-lock.yaml", "pnpm"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("yarn.lock", "yarn"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];
/// How source code serves MCP on stdio, with an SDK or by hand.
const SERVING: &[&str] = &["StdioServerTransport(", "serveStdio(", "new FastMCP(", "tools/list"];

struct Package<'a> {
    folder: &'a Path,
    manifest: Value,
    /// Where its dependencies are installed: the top of its workspace, or else its own folder.
    top: &'a Path,
    top_manifest: Value,
    manager: &'static str,
}

pub(super) fn read(folder: &Path, context: &Context) -> Result<Option<Project>, RunError> {
    let package = Package::read(folder, context)?;
    let servers = likeliest(package.servers());
    if package.manifest.is_null() && servers.is_empty() {
        return Ok(None);
    }
    let uses_sdk = package.dependencies().any(|(name, _)| names_mcp(name));
    let steps = package.steps(&servers, context);
    Ok(Some(Project { folder: folder.to_owned(), uses_sdk, servers, steps }))
}

impl<'a> Package<'a> {
    fn read(folder: &'a Path, context: &'a Context) -> Result<Self, RunError> {
        let has_lock = |it: &Path| LOCKS.iter().any(|(lock, _)| it.join(lock).is_file());
        let is_workspace = |it: &Path| {
            it.join("pnpm-workspace.yaml").is_file()
                || manifest(it, "package.json").is_ok_and(|it| !it["workspaces"].is_null())
        };
        let top =
            context.above(folder).find(|it| *it == folder && has_lock(it) || is_workspace(it));
        let top = top.unwrap_or(folder);
        let top_manifest = manifest(top, "package.json")?;
        let declared = top_manifest["packageManager"].as_str().and_then(|it| it.split('@').next());
        let declared = LOCKS.iter().find(|(_, manager)| declared == Some(manager));
        let locked = || LOCKS.iter().find(|(lock, _)| top.join(lock).is_file());
        let manager = declared.or_else(locked).map_or("npm", |(_, manager)| manager);
        Ok(Self { folder, manifest: manifest(folder, "package.json")?, top, top_manifest, manager })
    }

    fn dependencies(&self) -> impl Iterator<Item = (&String, &Value)> {
        let kinds = ["dependencies", "devDependencies", "peerDependencies"];
        kinds.into_iter().flat_map(|kind| members(&self.manifest[kind]))
    }

    fn has_build(&self) -> bool {
        self.manifest["scripts"]["build"].is_string()
    }

    /// What is published comes first, since that is what users run.
    fn servers(&self) -> Vec<Server> {
        let name = self.manifest["name"].as_str().unwrap_or_default();
        let bin = &self.manifest["bin"];
        let named = members(bin).filter_map(|(name, file)| Some((name.as_str(), file.as_str()?)));
        let files = named.chain(bin.as_str().map(|file| (name, file)));
        let programs: Vec<_> = files.map(|(name, file)| self.running(name, file)).collect();
        let mut programs = likeliest(programs);
        programs.dedup_by(|a, b| a.command == b.command);
        if !programs.is_empty() {
            return programs;
        }
        if let Some(server) = self.script("start") {
            return vec![server];
        }
        let mut serving = sources(self.folder, EXTENSIONS);
        serving.retain(|(_, text)| SERVING.iter().any(|sign| text.contains(sign)));
        // `npm init` writes a `main` that need not exist, and a library's starts no server.
        let is_built = |file: &str| self.has_build() && argument(file).contains('/');
        let main = self.manifest["main"].as_str().filter(|_| !serving.is_empty());
        let main = main.filter(|file| is_built(file) || self.folder.join(file).is_file());
        match main.map(|file| self.running(name, file)).or_else(|| self.script("dev")) {
            Some(server) => vec![server],
            None => serving.iter().map(|(file, _)| self.running(file, file)).collect(),
        }
    }

    fn running(&self, name: &str, file: &str) -> Server {
        let is_typescript = file.ends_with("ts");
        let has = |wanted: &str| self.dependencies().any(|(name, _)| name == wanted);
        let runtime: &[&str] = match self.manager {
            "bun" if is_typescript => &["bun"],
            _ if is_typescript && has("tsx") => &["node", "--import", "tsx"],
            _ if is_typescript && has("ts-node") => &["npx", "--no", "ts-node"],
            _ => &["node"],
        };
        self.launched(name, &[runtime, &[&argument(file)]].concat())
    }

    /// Yarn 2 and later make no `node_modules` unless told to, so `node` alone finds no package.
    fn launched(&self, name: &str, words: &[&str]) -> Server {
        let is_mapped = words.first() == Some(&"node") && self.top.join(".pnp.cjs").is_file();
        Server::new(name, &[if is_mapped { &["yarn"] } else { &[] }, words])
    }

    /// The last command of a script, if that runs a file. A package manager would print to stdout,
    /// and might build at each start.
    fn script(&self, name: &str) -> Option<Server> {
        let last = self.manifest["scripts"][name].as_str()?.rsplit("&&").next()?;
        let words =
            shlex::split(last).filter(|_| !last.contains(['$', '|', ';', '&', '<', '>']))?;
        let is_for_editing = |word: &str| ["watch", "--watch", "--hot"].contains(&word);
        let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
        words.retain(|word| !is_for_editing(word));
        match words[..] {
            ["node" | "bun" | "deno", _, ..] => Some(self.launched(name, &words)),
            ["tsx", ref rest @ ..] => {
                Some(self.launched(name, &[&["node", "--import", "tsx"], rest].concat()))
            }
            ["ts-node", ..] => Some(Server::new(name, &[&["npx", "--no", "--"], &words])),
            ["npx", ..] => Some(Server::new(name, &[&words])),
            _ => None,
        }
    }

    fn steps(&self, servers: &[Server], context: &Context) -> Vec<Step> {
        let (top, manager) = (self.top, self.manager);
        let version = match context.nearest(self.folder, &[".nvmrc", ".node-version"]) {
            Some(file) => ("node-version-file", file),
            None => ("node-version", "lts/*".to_owned()),
        };
        // Its cache would need the package manager, which is not there yet.
        let inputs = vec![version, ("package-manager-cache", "false".to_owned())];
        let mut steps = vec![Step::Uses("actions/setup-node@v5", inputs)];
        let commands = || servers.iter().map(|it| &it.command[..]).chain([context.given]);
        if manager == "bun" || commands().any(|it| it.first().is_some_and(|it| it == "bun")) {
            steps.push(Step::Uses("oven-sh/setup-bun@v2", Vec::new()));
        }
        if matches!(manager, "pnpm" | "yarn") {
            steps.push(Step::run(top, "npm install --global corepack", false));
        }
        if self.manifest.is_null() {
            return steps;
        }
        let is_locked = LOCKS.iter().any(|(lock, own)| *own == "npm" && top.join(lock).is_file());
        let verb = if manager == "npm" && is_locked { "ci" } else { "install" };
        let is_installed = ["node_modules", ".pnp.cjs"].iter().any(|it| top.join(it).exists());
        let is_due = !is_installed && self.dependencies().next().is_some();
        steps.push(Step::run(top, format!("{manager} {verb}"), is_due));

        let is_file =
            |word: &&String| EXTENSIONS.iter().any(|it| word.ends_with(&format!(".{it}")));
        let is_due = commands().flatten().filter(is_file).any(|it| !self.folder.join(it).exists());
        let is_sibling = |version: &str| version == "*" || version.starts_with("workspace:");
        let needs_siblings = top != self.folder
            && self.top_manifest["scripts"]["build"].is_string()
            && self.dependencies().filter_map(|(_, version)| version.as_str()).any(is_sibling);
        for (folder, is_needed) in [(top, needs_siblings), (self.folder, self.has_build())] {
            steps.extend(
                is_needed.then(|| Step::run(folder, format!("{manager} run build"), is_due)),
            );
        }
        steps
    }
}
