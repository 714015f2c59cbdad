//! Finds the server's project, and whatever else its command names.

use std::path::{Path, PathBuf};

use super::mirror::is_installed;
use super::places::{children, head, is_compiled, is_system, name};
use super::plan::Plan;
use super::runtimes;
use super::words::{located, replace_paths};

const MANIFESTS: &[&str] = &[
    ".git",
    "Cargo.toml",
    "Gemfile",
    "composer.json",
    "deno.json",
    "go.mod",
    "package.json",
    "pnpm-workspace.yaml",
    "pom.xml",
    "pyproject.toml",
    "requirements.txt",
    "setup.py",
];
const SOURCES: &[&str] = &[
    "cjs", "cts", "dll", "jar", "js", "lua", "mjs", "mts", "php", "pl", "py", "rb", "sh", "ts",
    "tsx",
];
/// Packages that only start the server, and keep no data beside their source.
const LAUNCHERS: &[&str] = &["corepack", "npm", "pnpm", "ts-node", "tsx", "yarn"];

fn has_manifest(folder: &Path) -> bool {
    MANIFESTS.iter().any(|manifest| folder.join(manifest).exists())
}

/// Whether the projects below it belong together. A stray manifest does not say so.
fn is_workspace(folder: &Path) -> bool {
    let says_so = |file: &&str| head(&folder.join(file)).contains("workspace");
    [".git", "go.work", "pnpm-workspace.yaml"].iter().any(|file| folder.join(file).exists())
        || ["Cargo.toml", "package.json", "pyproject.toml"].iter().any(says_so)
}

/// The nearest project around this folder, and each workspace up to the top of its repository.
fn projects_around<'a>(plan: &Plan, folder: &'a Path) -> Vec<&'a Path> {
    let mut projects = Vec::new();
    for folder in folder.ancestors().take_while(|it| !plan.places.is_broad(it)) {
        let belongs = if projects.is_empty() { has_manifest(folder) } else { is_workspace(folder) };
        projects.extend(belongs.then_some(folder));
        if folder.join(".git").exists() {
            break;
        }
    }
    projects
}

/// Copies a folder. The rest of its repository can be read, at the same place relative to it.
pub(super) fn add_folder(plan: &mut Plan, folder: &Path) {
    if plan.places.is_broad(folder) {
        plan.mirror.make_folder(folder);
    } else {
        let packages = folder.ancestors().filter(|it| name(it) == "node_modules").last();
        let outermost = packages.unwrap_or(folder);
        let root = projects_around(plan, outermost).pop().unwrap_or(outermost);
        plan.let_read(root);
        plan.mirror.open_down_to(root, folder);
        plan.mirror.copy_folder(folder);
    }
    // Node looks for packages in every folder above, and `uv` for an environment.
    for above in folder.ancestors() {
        let packages = above.join("node_modules");
        if packages.is_dir() {
            plan.let_read(&packages);
            plan.mirror.link(&packages);
            add_linked_packages(plan, &packages);
            if plan.mirror.has_folder(&packages) && packages.join(".bin").is_dir() {
                plan.mirror.open(&packages.join(".bin"));
            }
        }
        if plan.mirror.has_folder(above) && above.join(".venv").is_dir() {
            runtimes::add_programs(plan, &above.join(".venv/bin"));
        }
    }
}

/// As `npm link` and `file:` dependencies leave them.
fn add_linked_packages(plan: &mut Plan, packages: &Path) {
    for entry in packages.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            if path.join("package.json").is_file() {
                plan.let_read(&path);
            }
        } else if name(&path).starts_with('@') {
            add_linked_packages(plan, &path);
        }
    }
}

/// A piece of the command that may be a path.
pub(super) fn add_named(plan: &mut Plan, piece: &str) {
    let path = located(&plan.folder.join(piece));
    let is_absolute = piece.starts_with('/');
    let Ok(real) = path.canonicalize() else {
        if let Some(folder) = path.parent().filter(|it| it.is_dir() && it.parent().is_some())
            && is_absolute
            && !is_system(folder)
            && plan.mirror.make_folder(folder)
        {
            plan.unmade.insert(path);
        }
        return;
    };
    if real.is_file() {
        add_file(plan, &path, &real);
    } else if real.is_dir() && real.parent().is_some() {
        plan.readable.insert(real.clone());
        if !is_installed(&real) && (has_manifest(&real) || !is_absolute) {
            add_folder(plan, &real);
        }
    }
    // A relative path must still lead somewhere from the copy.
    if !is_absolute {
        // Python looks for its environment around the path by which it was started.
        let environment = path.ancestors().nth(2).filter(|it| runtimes::is_environment(it));
        plan.mirror.link(environment.unwrap_or(&path));
    }
}

pub(super) fn add_file(plan: &mut Plan, path: &Path, real: &Path) {
    plan.readable.insert(real.to_owned());
    runtimes::add_program(plan, path);
    let Some(folder) = real.parent() else { return };
    let start = head(real);
    let is_source = start.starts_with("#!") || SOURCES.contains(&extension(real));
    let is_shell = |line: &str| line.starts_with("#!") && line.ends_with("sh");
    if !is_system(real) && (extension(real) == "sh" || start.lines().take(1).any(is_shell)) {
        add_wrapped(plan, &start);
    }
    if let Some(package) = node_package(real) {
        if is_source && !LAUNCHERS.contains(&name(&package)) {
            add_folder(plan, &package);
        } else {
            let outermost = real.ancestors().filter(|it| name(it) == "node_modules").last();
            plan.let_read(outermost.unwrap_or(&package));
        }
    } else if is_compiled(real) || is_installed_program(plan, folder) {
        plan.let_read(folder);
    } else if is_source {
        add_source(plan, real, folder);
    } else if !is_system(real) {
        plan.mirror.copy_file(real);
        // SQLite keeps the latest changes beside the database.
        let mut log = real.as_os_str().to_owned();
        log.push("-wal");
        plan.mirror.copy_file(Path::new(&log));
    }
}

fn extension(file: &Path) -> &str {
    file.extension().and_then(|it| it.to_str()).unwrap_or_default()
}

/// A wrapper script may start the server by an absolute path, which leads to the original. Its
/// project and its runtime can be read, but no other data that the script names.
fn add_wrapped(plan: &mut Plan, script: &str) {
    for line in script.lines().filter(|line| !line.trim_start().starts_with('#')) {
        replace_paths(line, Path::new("/dev/null"), &mut |piece| {
            let path = Some(Path::new(piece)).filter(|it| it.is_absolute())?;
            let real = path.canonicalize().ok()?;
            if real.is_file() && (is_compiled(&real) || head(&real).starts_with("#!")) {
                runtimes::add_program(plan, path);
            }
            let folder = match real.is_dir() {
                true => Some(&*real).filter(|it| has_manifest(it))?,
                false => real.parent().filter(|_| SOURCES.contains(&extension(&real)))?,
            };
            plan.let_read(projects_around(plan, folder).pop().unwrap_or(folder));
            None
        });
    }
}

fn is_installed_program(plan: &Plan, folder: &Path) -> bool {
    plan.paths_in("PATH").iter().any(|it| it.canonicalize().is_ok_and(|it| it == folder))
        || folder.ancestors().any(runtimes::is_environment)
}

pub(super) fn add_source(plan: &mut Plan, file: &Path, folder: &Path) {
    let project = projects_around(plan, folder).first().copied().unwrap_or(folder);
    add_folder(plan, project);
    if !plan.places.is_broad(project) {
        plan.mirror.open_down_to(project, folder);
        plan.mirror.copy_folder(folder);
        // The budget may not have lasted.
        return plan.mirror.copy_file(file);
    }
    // A script that lies loose in a folder such as the home may import others like it.
    let is_alike = |it: &PathBuf| {
        it.extension().is_some() && it.extension() == file.extension() || name(it) == "package.json"
    };
    plan.mirror.copy_file(file);
    children(folder)
        .iter()
        .filter(|it| is_alike(it))
        .take(200)
        .for_each(|it| plan.mirror.copy_file(it));
}

/// The installed package that a file is part of.
fn node_package(file: &Path) -> Option<PathBuf> {
    let is_package = |folder: &&Path| match folder.parent() {
        Some(scope) if name(scope).starts_with('@') => {
            scope.parent().is_some_and(|it| name(it) == "node_modules")
        }
        Some(above) => name(above) == "node_modules" && !name(folder).starts_with('.'),
        None => false,
    };
    file.ancestors().skip(1).find(is_package).map(Path::to_owned)
}
