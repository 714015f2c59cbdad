//! Python finds a package by its name and not by a path in the command. So that a server can write
//! beside its source, its copy is put first in `PYTHONPATH`.

use std::path::{Path, PathBuf};

use super::places::{children, head, name};
use super::plan::Plan;
use super::project;
use super::words::located;

pub(super) fn add_packages(plan: &mut Plan) {
    let installed: Vec<_> = plan.prefixes.iter().flat_map(|it| site_packages(it)).collect();
    let editable: Vec<_> = installed.iter().flat_map(|it| editable_sources(it)).collect();
    for module in entry_modules(plan) {
        let holders: Vec<_> =
            installed.iter().chain(&editable).filter(|it| holds(it, &module)).collect();
        // Of two versions, a copy of the wrong one would change what is tested.
        match holders[..] {
            [folder] if editable.contains(folder) => {
                project::add_source(plan, &folder.join(&module), folder)
            }
            [packages] => add_installed(plan, packages, &module),
            _ => {}
        }
    }
    for folder in editable {
        plan.let_read(&folder);
        if plan.mirror.has_folder(&folder) {
            plan.python_path.push(folder);
        }
    }
}

/// The top-level modules that the command runs, with `-m` or through an installed script.
fn entry_modules(plan: &Plan) -> Vec<String> {
    let named = plan.words.windows(2).filter(|pair| pair[0] == "-m");
    let mut modules: Vec<String> = named.map(|pair| pair[1].clone()).collect();
    for word in &plan.words {
        let program = word.split(['@', '=', '[']).next().unwrap_or(word);
        let installed = plan.prefixes.iter().map(|prefix| prefix.join("bin").join(program));
        let scripts = installed.chain([plan.folder.join(word)]);
        modules.extend(scripts.filter_map(|script| entry_module(&script)));
    }
    modules.iter_mut().for_each(|module| module.truncate(module.find('.').unwrap_or(module.len())));
    modules.retain(|module| !module.is_empty() && !module.contains('/'));
    modules.dedup();
    modules
}

/// The module that a script made by `pip` or `uv` calls.
fn entry_module(script: &Path) -> Option<String> {
    let text = head(script);
    let is_entry_point = text.starts_with("#!") && text.len() < 1000 && text.contains("sys.exit(");
    let mut lines = text.lines().rev().filter(|_| is_entry_point);
    lines.find_map(|line| line.strip_prefix("from "))?.split_whitespace().next().map(str::to_owned)
}

fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    // Conda has a link from `python3.1` to `python3.12`.
    let is_version = |it: &PathBuf| name(it).starts_with("python") && !it.is_symlink();
    let versions = children(&prefix.join("lib")).into_iter().filter(is_version);
    versions.flat_map(|version| version.join("site-packages").canonicalize()).collect()
}

/// An editable install is a `.pth` file with the folder of the source, or a finder that quotes the
/// package in it.
fn editable_sources(packages: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for file in children(packages) {
        let is_finder = name(&file).starts_with("__editable__") && name(&file).ends_with(".py");
        let text = if is_finder || name(&file).ends_with(".pth") { head(&file) } else { continue };
        let paths = text.split(['\n', '\r', '\'']).filter(|it| it.starts_with('/') && it.len() > 1);
        let paths = paths.map(|path| located(Path::new(path)));
        folders.extend(
            paths.filter_map(
                |it| if is_finder { it.parent().map(Path::to_owned) } else { Some(it) },
            ),
        );
    }
    folders.dedup();
    folders
}

fn holds(folder: &Path, module: &str) -> bool {
    folder.join(module).is_dir() || folder.join(format!("{module}.py")).is_file()
}

fn add_installed(plan: &mut Plan, packages: &Path, module: &str) {
    if packages.join(module).is_dir() {
        plan.mirror.copy_folder(&packages.join(module));
    } else {
        plan.mirror.copy_file(&packages.join(format!("{module}.py")));
    }
    // A wheel's compiled modules find their libraries by a relative path.
    for libraries in children(packages).iter().filter(|it| name(it).ends_with(".libs")) {
        plan.mirror.link(libraries);
    }
    plan.python_path.push(packages.to_owned());
}
