//! Python finds a package by its name and not by a path in the command. So that a server can write
//! beside its source, its copy is put first in `PYTHONPATH`.

use std::path::{Path, PathBuf};

use super::places::{children, head, name};
use super::plan::Plan;
use super::project;
use super::words::located;

pub(super) fn add_packages(plan: &mut Plan) {
    let mut modules: Vec<String> = Vec::new();
    for pair in plan.words.windows(2).filter(|pair| pair[0] == "-m") {
        modules.push(pair[1].clone());
    }
    for word in &plan.words {
        let program = word.split(['@', '=', '[']).next().unwrap_or(word);
        let installed = plan.prefixes.iter().map(|prefix| prefix.join("bin").join(program));
        let scripts = installed.chain([plan.folder.join(word)]);
        modules.extend(scripts.filter_map(|script| entry_module(&script)));
    }
    for packages in plan.prefixes.iter().flat_map(|it| site_packages(it)).collect::<Vec<_>>() {
        for module in &modules {
            add_installed(plan, &packages, module.split('.').next().unwrap_or(module));
        }
        add_editable(plan, &packages, &modules);
    }
}

fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let versions =
        children(&prefix.join("lib")).into_iter().filter(|it| name(it).starts_with("python"));
    versions.flat_map(|version| version.join("site-packages").canonicalize()).collect()
}

/// The module that a script made by `pip` or `uv` calls.
fn entry_module(script: &Path) -> Option<String> {
    let text = head(script);
    let is_entry_point = text.starts_with("#!") && text.len() < 1000 && text.contains("sys.exit(");
    let import =
        text.lines().filter(|_| is_entry_point).rev().find_map(|it| it.strip_prefix("from "))?;
    import.split_whitespace().next().map(str::to_owned)
}

fn add_installed(plan: &mut Plan, packages: &Path, module: &str) {
    let (folder, file) = (packages.join(module), packages.join(format!("{module}.py")));
    if module.is_empty() || module.contains('/') || !folder.is_dir() && !file.is_file() {
        return;
    }
    if folder.is_dir() {
        plan.mirror.copy_folder(&folder);
    } else {
        plan.mirror.copy_file(&file);
    }
    // A wheel's compiled modules find their libraries by a relative path.
    for libraries in children(packages).iter().filter(|it| name(it).ends_with(".libs")) {
        plan.mirror.link(libraries);
    }
    plan.python_path.push(packages.to_owned());
}

/// An editable install is a `.pth` file with the folder of the source, or a finder that quotes it.
fn add_editable(plan: &mut Plan, packages: &Path, modules: &[String]) {
    for file in children(packages) {
        let is_finder = name(&file).starts_with("__editable__") && name(&file).ends_with(".py");
        if !is_finder && !name(&file).ends_with(".pth") {
            continue;
        }
        let text = head(&file);
        let paths = text.split(['\n', '\r', '\'']).filter(|it| it.starts_with('/') && it.len() > 1);
        for source in paths.map(|path| located(Path::new(path))).filter(|it| it.is_dir()) {
            let folder = if is_finder { source.parent().unwrap_or(&source) } else { &source };
            let holds = |module: &String| {
                module.split('.').next().is_some_and(|top| {
                    folder.join(top).is_dir() || folder.join(format!("{top}.py")).is_file()
                })
            };
            plan.let_read(&source);
            if modules.iter().any(holds) {
                project::add_source(plan, &source, folder);
            }
            if plan.mirror.has_folder(folder) {
                plan.python_path.push(folder.to_owned());
            }
        }
    }
}
