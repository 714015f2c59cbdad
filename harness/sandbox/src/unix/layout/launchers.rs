//! `uvx`, `uv run` and `cargo run` start offline, from the cache that an open start filled.
//! Each writes locks and logs even then, so it gets a copy of the top of that cache.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::super::scratch::Node;
use super::places::{children, head, name};
use super::plan::{Plan, Value};
use super::{npm, runtimes};

const TOOLS: &str = ".cache/uv-tools";
/// The flags of `uvx` that name a package.
const UVX_PACKAGES: &[&str] = &["--from", "--with", "-w", "--with-editable"];
/// Those, and the others that take a value.
#[rustfmt::skip]
const UVX_VALUES: &[&str] = &[
    "--from", "--with", "-w", "--with-editable", "--with-requirements", "--constraints", "-c",
    "--overrides", "--python", "-p", "--index", "--default-index", "--index-url", "-i",
    "--extra-index-url", "--find-links", "-f", "--prerelease", "--exclude-newer", "--cache-dir",
    "--config-file", "--env-file", "--directory", "--project", "--refresh-package",
];

pub(super) fn add(plan: &mut Plan) {
    let words = plan.words.iter().flat_map(|word| word.split_whitespace());
    let words: Vec<String> = words.map(str::to_owned).collect();
    let uses = |programs: &[&str]| words.iter().any(|it| programs.contains(&name(Path::new(it))));
    if uses(&["npx", "npm", "pnpm", "yarn"]) {
        npm::add(plan);
    }
    // Another environment may have a program of the same name, which is not the one to copy.
    if uses(&["uv", "uvx"]) && add_local_tool(plan).is_none() {
        add_uv(plan, &words);
    }
    if uses(&["uv"]) && uses(&["run"]) && !uses(&["tool"]) {
        for environment in plan.mirror.folders_with("pyproject.toml", ".venv") {
            runtimes::add_program(plan, &environment.join("bin/python"));
        }
    }
    add_uv_script(plan);
    add_poetry(plan);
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
    start_directly(plan, start..script, python)
}

/// A tool from a file, a folder or a URL is cached by its place, which the copy does not share, and
/// is locked there. So the program in its environment takes the place of `uvx`.
fn add_local_tool(plan: &mut Plan) -> Option<()> {
    let words = Vec::from_iter(plan.words.iter().map(String::as_str));
    let start = words.iter().position(|word| matches!(name(Path::new(word)), "uv" | "uvx"))?;
    let first = match words[start + 1..] {
        _ if name(Path::new(words[start])) == "uvx" => start + 1,
        ["tool", "run", ..] => start + 3,
        _ => return None,
    };
    let is_tool = |at: &usize| !words[*at].starts_with('-') && !UVX_VALUES.contains(&words[at - 1]);
    let at = (first..words.len()).find(is_tool)?;
    let has = |flag: &str| words[first..at].iter().any(|it| it.split('=').next() == Some(flag));
    let is_place = |(before, word): (&&str, &&str)| {
        let (flag, value) =
            word.split_once('=').filter(|it| it.0.starts_with('-')).unwrap_or((before, word));
        let is_package = UVX_PACKAGES.contains(&flag) || !UVX_VALUES.contains(&flag);
        is_package && (value.contains('/') || value.starts_with('.') || value.ends_with(".whl"))
    };
    // The program would not get what these two set.
    if !words[first - 1..].iter().zip(&words[first..=at]).any(is_place)
        || has("--env-file")
        || has("--directory")
    {
        return None;
    }
    let from: &[&str] = if has("--from") { &[] } else { &["--from", words[at]] };
    let question = ["python", "-I", "-c", "import sys; print(sys.executable)"];
    let arguments = [&words[start + 1..at], &["--offline"], from, &question].concat();
    let uv = plan.on_path(words[start]).unwrap_or_else(|| plan.folder.join(words[start]));
    let python = plan.ask(&uv, &arguments)?;
    let tool = match name(Path::new(words[at])) {
        wheel if wheel.ends_with(".whl") => wheel.split('-').next()?.replace('_', "-"),
        package => package.split(['@', '=', '[']).next()?.to_owned(),
    };
    start_directly(plan, start..at + 1, python.with_file_name(tool))
}

/// Poetry names an environment after the path of its project, which the copy does not share.
fn add_poetry(plan: &mut Plan) -> Option<()> {
    let is_run = |it: &[String]| name(Path::new(&it[0])) == "poetry" && it[1] == "run";
    let start = plan.words.windows(3).position(is_run)?;
    let (poetry, program) = (&plan.words[start], &plan.words[start + 2]);
    let poetry = plan.on_path(poetry).unwrap_or_else(|| plan.folder.join(poetry));
    let python = plan.ask(&poetry, &["env", "info", "--executable"])?;
    start_directly(plan, start..start + 3, python.with_file_name(program))
}

fn start_directly(plan: &mut Plan, launcher: Range<usize>, program: PathBuf) -> Option<()> {
    program.is_file().then(|| {
        runtimes::add_program(plan, &program);
        plan.shortcut = Some((launcher, program));
    })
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
