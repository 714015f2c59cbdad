//! `uvx`, `uv run` and `cargo run` start offline, from the cache that an open start filled.
//! Each writes locks and logs even then, so it gets a copy of the top of that cache.

use std::path::Path;

use super::super::scratch::Node;
use super::places::{children, head, name};
use super::plan::{Plan, Value};
use super::{npm, runtimes};

const TOOLS: &str = ".cache/uv-tools";

pub(super) fn add(plan: &mut Plan) {
    let words = plan.words.iter().flat_map(|word| word.split_whitespace());
    let words: Vec<String> = words.map(str::to_owned).collect();
    let uses = |programs: &[&str]| words.iter().any(|it| programs.contains(&name(Path::new(it))));
    if uses(&["npx", "npm", "pnpm", "yarn"]) {
        npm::add(plan);
    }
    if uses(&["uv", "uvx"]) {
        add_uv(plan, &words);
    }
    if uses(&["uv"]) && uses(&["run"]) && !uses(&["tool"]) {
        for environment in plan.mirror.folders_with("pyproject.toml", ".venv") {
            runtimes::add_program(plan, &environment.join("bin/python"));
        }
    }
    add_uv_script(plan);
    if uses(&["cargo"]) {
        add_cargo(plan);
    }
}

/// Leaves the password out of each URL.
fn without_passwords(file: &Path) -> Node {
    let clean = |line: &str| match (line.split_once("://"), line.rsplit_once('@')) {
        (Some((start, rest)), Some((_, end))) if rest.contains('@') => format!("{start}://{end}\n"),
        _ => format!("{line}\n"),
    };
    Node::Text(head(file).lines().map(clean).collect())
}

fn add_uv(plan: &mut Plan, words: &[String]) {
    let usual = plan.folder_of("XDG_CACHE_HOME", ".cache").join("uv");
    let cache = plan.folder_of("UV_CACHE_DIR", &usual.to_string_lossy());
    plan.let_read(&cache);
    for bucket in plan.mirror.open(&cache) {
        match name(&bucket).split('-').next() {
            Some("environments") => add_environments(plan, &bucket, words),
            Some("interpreter") => plan.mirror.copy_folder(&bucket),
            Some("sdists") => _ = plan.mirror.open(&bucket),
            // It finds no package in an environment that is made of links, so it uses the original.
            Some("archive" | "builds") => _ = plan.mirror.make_folder(&bucket),
            _ => {}
        }
    }
    plan.variables.push(("UV_CACHE_DIR", Value::CopyOf(cache)));

    let data = plan.folder_of("XDG_DATA_HOME", ".local/share").join("uv");
    let tools = plan.folder_of("UV_TOOL_DIR", &data.join("tools").to_string_lossy());
    plan.let_read(&tools);
    for tool in children(&tools).into_iter().filter(|it| it.is_dir()) {
        add_if_named(plan, &tool, words);
        plan.put_in_home(&format!("{TOOLS}/{}", name(&tool)), Node::LinkTo(tool));
    }
    plan.variables.push(("UV_TOOL_DIR", Value::InHome(TOOLS)));
    let pythons = plan.folder_of("UV_PYTHON_INSTALL_DIR", &data.join("python").to_string_lossy());
    plan.let_read(&pythons);
    plan.set("UV_PYTHON_INSTALL_DIR", pythons);

    plan.set("UV_OFFLINE", "1");
    // It would otherwise install the copy of the project into the original's environment.
    plan.set("UV_NO_SYNC", "1");
    // The cache is keyed by the index's address.
    let file = plan.folder_of("XDG_CONFIG_HOME", ".config").join("uv/uv.toml");
    if file.is_file() {
        plan.put_in_home(".config/uv/uv.toml", without_passwords(&file));
    }
}

/// Each is a link, with its lock beside it.
fn add_environments(plan: &mut Plan, bucket: &Path, words: &[String]) {
    for folder in plan.mirror.open(bucket) {
        for environment in children(&folder).into_iter().filter(|it| it.is_symlink()) {
            if add_if_named(plan, &environment, words) {
                plan.mirror.make_folder(&folder);
                plan.mirror.link(&environment);
            }
        }
    }
}

/// Whether the command names a program of this environment.
fn add_if_named(plan: &mut Plan, environment: &Path, words: &[String]) -> bool {
    let programs = environment.join("bin");
    let mut names = words.iter().filter_map(|word| word.split(['@', '=', '[']).next());
    let is_named = names
        .any(|it| !it.contains('/') && !it.starts_with("python") && programs.join(it).is_file());
    if is_named {
        runtimes::add_program(plan, &programs.join("python"));
    }
    is_named
}

/// A script that lists its own dependencies has an environment for its path, which the copy does not
/// share. So the Python of that environment takes the place of `uv run`.
fn add_uv_script(plan: &mut Plan) -> Option<()> {
    let text = |word: &String| head(&plan.folder.join(word));
    let script = plan.words.iter().position(|word| text(word).contains("# /// script"))?;
    let before = &plan.words[..script];
    let (start, uv) = match before.iter().rposition(|word| name(Path::new(word)) == "uv") {
        Some(start) if before[start + 1..].iter().all(|it| it == "run" || it.starts_with('-')) => {
            (start, before[start].as_str())
        }
        None if script == 0 && text(&plan.words[0]).lines().next()?.contains("uv run") => (0, "uv"),
        _ => return None,
    };
    let uv = plan.on_path(uv).unwrap_or_else(|| plan.folder.join(uv));
    let python =
        plan.ask(&uv, &["python", "find", "--offline", "--script", &plan.words[script]])?;
    runtimes::add_program(plan, &python);
    plan.shortcut = Some((start..script, python));
    Some(())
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
