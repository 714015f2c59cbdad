//! `npx` cannot start from a cache in which it may not write, and would install again into a copy.
//! So the program that it has cached takes its place in the command.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha512};

use super::places::{children, head, name};
use super::plan::{Plan, Value};
use super::project;

/// The options of `npx` that are followed by a value, other than those that name a package.
const WITH_VALUE: &[&str] = &["--cache", "--loglevel", "--registry", "--userconfig"];

pub(super) fn add(plan: &mut Plan) {
    let is_given = plan.variable("NPM_CONFIG_CACHE").is_some();
    let variable = if is_given { "NPM_CONFIG_CACHE" } else { "npm_config_cache" };
    let cache = plan.folder_of(variable, ".npm");
    plan.variables.push((variable, Value::CopyOf(cache.clone())));
    plan.set("npm_config_offline", "true");
    plan.set("npm_config_update_notifier", "false");
    plan.set("npm_config_logs_max", "0");

    let Some(call) = Call::find(&plan.words) else { return };
    let is_local = |above: &Path| program_in(above, &call.command, &call.command);
    let install = cache.join("_npx").join(call.key());
    let program = plan.folder.ancestors().find_map(is_local).or_else(|| {
        let package =
            if call.packages.is_empty() { only_dependency(&install)? } else { String::new() };
        program_in(&install, &package, &call.command)
    });
    if let Some(program) = program
        && let Ok(real) = program.canonicalize()
    {
        project::add_file(plan, &program, &real);
        plan.shortcut = Some((call.words, program));
    }
}

#[derive(Debug, PartialEq)]
struct Call {
    /// From `npx` to the command. The rest are the server's arguments.
    words: std::ops::Range<usize>,
    packages: Vec<String>,
    /// Without `packages`, this names the package.
    command: String,
}

impl Call {
    fn find(words: &[String]) -> Option<Self> {
        let is =
            |index: usize, it| words.get(index).is_some_and(|word| name(Path::new(word)) == it);
        let start =
            (0..words.len()).find(|&at| is(at, "npx") || is(at, "npm") && is(at + 1, "exec"))?;
        let mut rest = words.iter().enumerate().skip(start + if is(start, "npx") { 1 } else { 2 });
        let mut packages = Vec::new();
        loop {
            let (index, word) = rest.next()?;
            match word.as_str() {
                "-c" | "--call" => return None,
                "-p" | "--package" => packages.push(rest.next()?.1.clone()),
                option if WITH_VALUE.contains(&option) => _ = rest.next(),
                option if option.starts_with('-') => {
                    packages.extend(option.strip_prefix("--package=").map(str::to_owned));
                }
                _ => {
                    let skipped = usize::from(is(start, "npm") && is(index + 1, "--"));
                    let words = start..index + 1 + skipped;
                    return Some(Self { words, packages, command: word.clone() });
                }
            }
        }
    }

    /// The name that npm gives to the folder in its cache.
    fn key(&self) -> String {
        let mut packages = self.packages.clone();
        packages.sort();
        let text = if packages.is_empty() { self.command.clone() } else { packages.join("\n") };
        Sha512::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

fn only_dependency(install: &Path) -> Option<String> {
    let manifest = head(&install.join("package.json"));
    manifest.split_once("\"dependencies\"")?.1.split('"').nth(1).map(str::to_owned)
}

/// As `npx` chooses: the package's only program, or else the one with its name.
fn program_in(install: &Path, package: &str, command: &str) -> Option<PathBuf> {
    let packages = install.join("node_modules");
    let named = |name: &str| Some(packages.join(".bin").join(name)).filter(|it| it.is_file());
    if !command.contains('/')
        && let Some(program) = named(command)
    {
        return Some(program);
    }
    let is_name = !package.is_empty() && !package.starts_with(['.', '/']);
    let folder = packages.join(package).canonicalize().ok().filter(|_| is_name)?;
    let programs = children(&packages.join(".bin")).into_iter();
    let own: Vec<_> = programs
        .filter_map(|link| {
            Some((link.canonicalize().ok().filter(|it| it.starts_with(&folder))?, link))
        })
        .collect();
    match &own[..] {
        [(file, link), rest @ ..] if rest.iter().all(|(other, _)| other == file) => {
            Some(link.clone())
        }
        _ => named(name(&folder)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_call_is_found_behind_a_wrapper_and_among_options() {
        let find = |line: &str| {
            let call = Call::find(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())?;
            Some((call.words, call.packages.join(","), call.command))
        };
        assert_eq!(find("env npx -y a@1 -p x"), Some((1..4, "".into(), "a@1".into())));
        assert_eq!(find("npx --registry r -p a b c"), Some((0..6, "a".into(), "b".into())));
        assert_eq!(find("npm exec --package=a b -- c"), Some((0..5, "a".into(), "b".into())));
        assert_eq!(find("npx -c a"), None);
    }
}
