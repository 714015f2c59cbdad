//! `npx`, `uvx`, `uv run` and `cargo run` start offline, from the cache that an open start filled.
//! Each writes locks and logs even then, so it gets a copy of the top of that cache.

use std::path::{Path, PathBuf};

use super::super::scratch::Node;
use super::places::{children, head, name};
use super::plan::{Plan, Value};
use super::{project, runtimes};

pub(super) fn add(plan: &mut Plan) {
    let words = plan.words.iter().flat_map(|word| word.split_whitespace());
    let words: Vec<String> = words.map(str::to_owned).collect();
    let uses = |programs: &[&str]| words.iter().any(|it| programs.contains(&name(Path::new(it))));
    if uses(&["npx", "npm", "pnpm", "yarn"]) {
        add_npm(plan, &words);
    }
    if uses(&["uv", "uvx"]) {
        add_uv(plan, &words);
    }
    if uses(&["cargo"]) {
        add_cargo(plan);
    }
}

/// Keeps only the lines that `is_wanted` takes, and leaves a password out of a URL.
fn settings(file: &Path, is_wanted: impl Fn(&str) -> bool) -> Node {
    let without_password = |line: &str| match (line.split_once("://"), line.rsplit_once('@')) {
        (Some((start, rest)), Some((_, end))) if rest.contains('@') => format!("{start}://{end}\n"),
        _ => format!("{line}\n"),
    };
    Node::Text(head(file).lines().filter(|it| is_wanted(it)).map(without_password).collect())
}

fn add_npm(plan: &mut Plan, words: &[String]) {
    let is_given = plan.variable("NPM_CONFIG_CACHE").is_some();
    let variable = if is_given { "NPM_CONFIG_CACHE" } else { "npm_config_cache" };
    let cache = plan.folder_of(variable, ".npm");
    plan.let_read(&cache.join("_cacache"));
    plan.let_read(&cache.join("_npx"));
    plan.mirror.make_folder(&cache);
    plan.mirror.link(&cache.join("_cacache"));
    plan.mirror.open(&cache.join("_npx"));
    plan.variables.push((variable, Value::CopyOf(cache.clone())));
    plan.set("npm_config_offline", "true");
    plan.set("npm_config_update_notifier", "false");
    plan.set("npm_config_logs_max", "0");
    // The cache is keyed by the registry's address.
    let names_registry =
        |line: &str| line.split_once('=').is_some_and(|(key, _)| key.trim().ends_with("registry"));
    plan.put_in_home(".npmrc", settings(&plan.places.home.join(".npmrc"), names_registry));

    let local = plan.folder.ancestors().map(Path::to_owned).collect::<Vec<_>>();
    let cached = children(&cache.join("_npx"));
    for word in words.iter().filter(|word| !word.starts_with(['.', '/'])) {
        let word = word.strip_prefix("--package=").unwrap_or(word);
        let package = word.rsplit_once('@').filter(|it| !it.0.is_empty()).map_or(word, |it| it.0);
        let is_asked_for = |install: &&PathBuf| {
            head(&install.join("package.json")).contains(&format!("\"{package}\":"))
        };
        for install in local.iter().chain(cached.iter().filter(is_asked_for)) {
            let packages = install.join("node_modules");
            let program = packages.join(".bin").join(package);
            if let Ok(real) = program.canonicalize() {
                project::add_file(plan, &program, &real);
            } else if let Ok(real) = packages.join(package).join("package.json").canonicalize() {
                project::add_folder(plan, real.parent().unwrap_or(&real));
            }
        }
    }
}

fn add_uv(plan: &mut Plan, words: &[String]) {
    let usual = plan.folder_of("XDG_CACHE_HOME", ".cache").join("uv");
    let cache = plan.folder_of("UV_CACHE_DIR", &usual.to_string_lossy());
    plan.let_read(&cache);
    for bucket in plan.mirror.open(&cache) {
        if name(&bucket).starts_with("environments-") {
            let environments = children(&bucket).into_iter().flat_map(|it| children(&it));
            for environment in environments.flat_map(|it| it.canonicalize()) {
                add_environment(plan, &environment, words);
            }
        }
        if name(&bucket).starts_with("interpreter-") {
            plan.mirror.copy_folder(&bucket);
        } else if name(&bucket).starts_with("builds-") {
            plan.mirror.make_folder(&bucket);
        }
    }
    plan.variables.push(("UV_CACHE_DIR", Value::CopyOf(cache)));
    plan.set("UV_OFFLINE", "1");
    // It would otherwise install the copy of the project into the original's environment.
    plan.set("UV_NO_SYNC", "1");
    // The cache is keyed by the index's address.
    let file = plan.folder_of("XDG_CONFIG_HOME", ".config").join("uv/uv.toml");
    plan.put_in_home(".config/uv/uv.toml", settings(&file, |_| true));
}

fn add_environment(plan: &mut Plan, environment: &Path, words: &[String]) {
    let programs = environment.join("bin");
    let mut names = words.iter().filter_map(|word| word.split(['@', '=', '[']).next());
    if names.any(|it| !it.contains('/') && !it.starts_with("python") && programs.join(it).is_file())
    {
        runtimes::add_program(plan, &programs.join("python"));
    }
}

fn add_cargo(plan: &mut Plan) {
    // A dependency is built again if its path changes, so this is the real folder.
    let home = plan.folder_of("CARGO_HOME", ".cargo");
    for entry in ["bin", "config", "config.toml", "git", "registry"] {
        plan.let_read(&home.join(entry));
    }
    plan.set("CARGO_HOME", home);
    plan.set("CARGO_NET_OFFLINE", "true");
    let mut targets = plan.mirror.folders_with("Cargo.toml", "target");
    if plan.variable("CARGO_TARGET_DIR").is_some() {
        let target = plan.folder_of("CARGO_TARGET_DIR", "");
        plan.variables.push(("CARGO_TARGET_DIR", Value::CopyOf(target.clone())));
        targets.push(target);
    }
    for target in targets {
        plan.let_read(&target);
        // Cargo locks the folder of the profile, and links the program into it.
        for profile in plan.mirror.open(&target) {
            if profile.join(".fingerprint").is_dir() {
                plan.mirror.open(&profile);
            }
        }
    }
}
