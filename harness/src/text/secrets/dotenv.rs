//! The `.env` files of a server's project. The server reads them itself, and may show what they hold.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::text::{env_file, without_bom};

/// How many folders above a named file may be its project, as for `dist/src/server.js`.
const DEPTH: usize = 4;
/// A folder with one of these is a project or a workspace, however far above it is.
const MANIFESTS: [&str; 5] = [".git", "Cargo.toml", "go.work", "package.json", "pyproject.toml"];
/// A longer file is no wrapper script.
const LONGEST_SCRIPT: u64 = 16 << 10;
/// Files with these endings show which settings there are, and hold no real ones.
const SAMPLES: [&str; 4] = [".example", ".sample", ".template", ".dist"];

/// The settings in the current folder, and in or above what the command names.
pub(crate) fn project_settings(command: &[String], cwd: Option<&Path>) -> Vec<(String, String)> {
    let cwd = std::path::absolute(cwd.unwrap_or(Path::new("."))).unwrap_or_default();
    let named: Vec<_> = command.iter().flat_map(|word| paths_in(word, &cwd)).collect();
    let scripts = named.iter().filter_map(|path| shell_script(path));
    let wrapped: Vec<_> = scripts.flat_map(|script| paths_in(&script, &cwd)).collect();
    let mut folders = BTreeSet::new();
    for start in named.iter().chain(&wrapped).chain([&cwd]) {
        let is_project = |folder: &&Path| MANIFESTS.iter().any(|it| folder.join(it).exists());
        let far = start.ancestors().skip(DEPTH).filter(is_project);
        folders.extend(start.ancestors().take(DEPTH).chain(far).map(Path::to_owned));
    }
    // The nearest folder first, since the first of a name counts.
    let files = folders.iter().rev().flat_map(|folder| env_files(folder));
    // Node reads past a byte that is not UTF-8, so the secrets of such a file are in use.
    let texts = files.flat_map(std::fs::read).map(|it| String::from_utf8_lossy(&it).into_owned());
    texts.flat_map(|text| settings_in(without_bom(&text))).collect()
}

/// Dotenv libraries read more than a host does: a quoted value may span lines, and in Python a `#`
/// inside a word opens no comment. The server may use either reading, so both are given.
fn settings_in(text: &str) -> Vec<(String, String)> {
    static LONGER: LazyLock<Regex> = LazyLock::new(|| {
        let value = r#""([^"\n]*\n[^"]*)"|'([^'\n]*\n[^']*)'|([^\s"'`#]+#\S+)"#;
        Regex::new(&format!(r"(?m)^[ \t]*(?:export )?([0-9A-Za-z_.-]+)[ \t]*=[ \t]*(?:{value})"))
            .expect("a valid pattern")
    });
    let longer = LONGER.captures_iter(text).map(|found| {
        let (_, [name, value]) = found.extract();
        (name.to_owned(), value.replace("\r\n", "\n"))
    });
    longer.chain(env_file::parse(text)).collect()
}

/// What exists of the text itself and of its words, since it may be the script of `sh -c`.
fn paths_in(text: &str, cwd: &Path) -> Vec<PathBuf> {
    let words = text.split(|it: char| it.is_whitespace() || "=;&|\"'".contains(it));
    let pieces = text.split(['"', '\'']).chain(text.rsplit('=').take(1)).chain(words);
    let paths = pieces.map(|piece| cwd.join(piece));
    // A link may lead from one project to another.
    paths.filter_map(|path| Some([dunce::canonicalize(&path).ok()?, path])).flatten().collect()
}

fn shell_script(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|it| it.is_file() && it.len() <= LONGEST_SCRIPT)?;
    let text = std::fs::read_to_string(path).ok()?;
    let is_shell = |line: &str| line.starts_with("#!") && line.ends_with("sh");
    let is_named = path.extension().is_some_and(|it| it == "sh");
    (is_named || text.lines().take(1).any(is_shell)).then_some(text)
}

fn env_files(folder: &Path) -> BTreeSet<PathBuf> {
    let is_env = |name: &str| {
        (name == ".env" || name.starts_with(".env."))
            && !SAMPLES.iter().any(|ending| name.ends_with(ending))
    };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_env));
    named.map(|entry| entry.path()).filter(|path| path.is_file()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_comment_in_another_encoding_hides_no_setting() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(".env"), b"# cl\xe9\r\nAPI_KEY=made-up\r\n").unwrap();
        let settings = super::project_settings(&[], Some(folder.path()));
        assert_eq!(settings[0], ("API_KEY".to_owned(), "made-up".to_owned()));
    }

    #[test]
    fn a_value_is_hidden_past_a_line_end_and_a_hash() {
        let text = "KEY=\"-----BEGIN-----\r\nTWFkZVVwTGluZQ\r\n-----END-----\"\r\nDB_PASSWORD=ab#made-up\r\nA=\"b\"\nC=\"d\"";
        let settings = super::settings_in(text);
        assert_eq!(settings.iter().filter(|it| it.0 == "A").count(), 1);
        let shown = super::super::Secrets::new(settings).redact("TWFkZVVwTGluZQ ab#made-up");
        assert_eq!(shown, "{env KEY} {env DB_PASSWORD}");
    }
}
