//! Reads the files behind a command for the SDK that it uses. An SDK that is merely installed
//! nearby does not count, and nothing is run.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use walkdir::WalkDir;

use super::processes::Command;
use super::table::Family;

const NPM_PACKAGES: [(Family, &str); 3] = [
    (Family::TypeScript, "@modelcontextprotocol/server"),
    (Family::TypeScript, "@modelcontextprotocol/sdk"),
    (Family::Tmcp, "tmcp"),
];
/// What stands before and after the version in a compiled program. Rust keeps the paths of its
/// crates' sources for the messages of panics, and Go a record of the modules in its build.
const TRACES: [(Family, &str, &[&str]); 4] = [
    (Family::Rmcp, "rmcp-", &["/src", "\\src"]),
    (Family::RustMcpSdk, "rust-mcp-sdk-", &["/src", "\\src"]),
    (Family::Go, "dep\tgithub.com/modelcontextprotocol/go-sdk\tv", &["\t", "\n"]),
    (Family::McpGo, "dep\tgithub.com/mark3labs/mcp-go\tv", &["\t", "\n"]),
];
const SCRIPTS: [&str; 5] = ["js", "mjs", "cjs", "ts", "mts"];
const TEXT_BYTES: u64 = 1 << 20;
const PROGRAM_BYTES: u64 = 64 << 20;
const PIECE_BYTES: u64 = 1 << 17;
const VERSION_BYTES: usize = 48;
/// More than any trace has with its version.
const OVERLAP_BYTES: usize = 128;
/// How many files of a Python package are looked at, and how many of its compiled modules.
const MOST_FILES: usize = 400;
const MOST_COMPILED: usize = 2;

type Found = Option<(Family, String)>;

pub(super) fn sdk_of(command: &Command) -> Found {
    let Command { program, arguments, folder } = command;
    let files = || arguments.iter().map(|word| folder.join(word)).filter(|path| path.is_file());
    let start = String::from_utf8_lossy(&head(program, 256)).into_owned();
    let shebang = start.strip_prefix("#!").and_then(|rest| rest.lines().next()).map(str::trim);
    let is_python =
        |path: &Path| path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("python"));
    match shebang {
        Some(line) if is_python(Path::new(line)) => {
            python(Path::new(line), Some(program), None, folder)
        }
        Some(line) if line.contains("node") => node(program),
        Some(_) => None,
        None if is_python(program) => match arguments.iter().position(|word| word == "-m") {
            Some(flag) => {
                python(program, None, arguments.get(flag + 1).map(String::as_str), folder)
            }
            None => python(program, files().next().as_deref(), None, folder),
        },
        None if ["node", "bun", "deno"]
            .iter()
            .any(|it| program.file_stem() == Some(it.as_ref())) =>
        {
            let mut scripts = files().filter_map(|path| fs::canonicalize(path).ok());
            let is_script =
                |path: &Path| path.extension().is_none() || has_extension(path, &SCRIPTS);
            scripts.find_map(|path| is_script(&path).then(|| node(&path))?)
        }
        None => compiled(program),
    }
}

fn node(script: &Path) -> Found {
    let script = fs::canonicalize(script).ok()?;
    let manifest =
        |folder: &Path| serde_json::from_str::<Value>(&text(&folder.join("package.json"))).ok();
    let own = script.ancestors().filter_map(manifest).find(|it| it["dependencies"].is_object());
    let (source, own) = (text(&script), own.unwrap_or_default());
    let is_imported = |name: &str| {
        source.match_indices(name).any(|(at, _)| {
            source[..at].ends_with(['"', '\'', '/', ':'])
                && source[at + name.len()..].starts_with(['"', '\'', '/'])
        })
    };
    let imported = NPM_PACKAGES.into_iter().filter(|(_, name)| is_imported(name));
    let declared = NPM_PACKAGES.into_iter().filter(|(_, it)| own["dependencies"][it].is_string());
    imported.chain(declared).find_map(|(family, name)| {
        let installed =
            script.ancestors().find_map(|it| manifest(&it.join("node_modules").join(name)))?;
        Some((family, plausible(installed["version"].as_str()?)?))
    })
}

fn python(interpreter: &Path, script: Option<&Path>, module: Option<&str>, folder: &Path) -> Found {
    let prefix = interpreter.parent()?.parent()?;
    let mut sites = vec![prefix.join("Lib/site-packages")];
    for library in entries(&prefix.join("lib")).chain(entries(&prefix.join("local/lib"))) {
        sites.extend(["site-packages", "dist-packages"].map(|name| library.join(name)));
    }
    let packages: Vec<PathBuf> = sites.iter().flat_map(|site| entries(site)).collect();
    let mut roots = vec![folder.to_owned(), folder.join("src")];
    roots.extend(script.and_then(Path::parent).map(Path::to_owned));
    // pipx and `uv tool` start an entry point through a link.
    let programs = interpreter.parent().and_then(|it| fs::canonicalize(it).ok());
    let is_entry_point =
        |script| fs::canonicalize(script).is_ok_and(|it| it.parent() == programs.as_deref());
    // An entry point imports only the author's package. Another script imports libraries too.
    if script.is_none_or(is_entry_point) {
        let lists = packages.iter().filter(|path| has_extension(path, &["pth"]));
        roots.extend(lists.flat_map(|list| Vec::from_iter(text(list).lines().map(PathBuf::from))));
        roots.extend(sites);
    }
    let mut imported = script.map(imports).unwrap_or_default();
    imported.extend(module.and_then(|name| name.split('.').next()).map(str::to_owned));
    let is_sdk = |name: &str| ["mcp", "fastmcp"].contains(&name);
    let own = imported.iter().filter(|name| !is_sdk(name)).filter_map(|name| {
        let places =
            roots.iter().flat_map(|root| [root.join(name), root.join(format!("{name}.py"))]);
        places
            .into_iter()
            .find(|place| place.is_dir() || has_extension(place, &["py"]) && place.is_file())
    });
    let files = own.flat_map(WalkDir::new).take(MOST_FILES).flatten();
    let files: Vec<PathBuf> = files.map(walkdir::DirEntry::into_path).collect();
    imported
        .extend(files.iter().filter(|it| has_extension(it, &["py"])).flat_map(|it| imports(it)));

    let version = |name: &str| {
        packages.iter().find_map(|path| {
            let rest =
                path.file_name()?.to_str()?.strip_suffix(".dist-info")?.strip_prefix(name)?;
            plausible(rest.strip_prefix('-')?)
        })
    };
    let used = [(Family::FastMcp, "fastmcp"), (Family::Python, "mcp")].into_iter();
    let mut used = used.filter(|(_, name)| imported.iter().any(|it| it == name));
    used.find_map(|(family, name)| Some((family, version(name)?))).or_else(|| {
        let modules = files.iter().filter(|it| has_extension(it, &["so", "pyd"]));
        modules.take(MOST_COMPILED).find_map(|it| compiled(it))
    })
}

/// The top-level modules that a Python file imports.
fn imports(file: &Path) -> Vec<String> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[ \t\u{feff}]*(?:from|import) +([A-Za-z0-9_]+)").expect("a valid pattern")
    });
    IMPORT.captures_iter(&text(file)).map(|found| found[1].to_owned()).collect()
}

fn compiled(program: &Path) -> Found {
    let mut file = File::open(program.is_file().then_some(program)?).ok()?.take(PROGRAM_BYTES);
    // In pieces, since fresh memory for a whole program costs several times the search.
    let mut bytes = Vec::new();
    while file.by_ref().take(PIECE_BYTES).read_to_end(&mut bytes).ok()? > 0 {
        let found = TRACES.into_iter().find_map(|(family, before, ends)| {
            let mut starts = memchr::memmem::find_iter(&bytes, before).map(|at| at + before.len());
            Some((family, starts.find_map(|at| version_before(ends, &bytes[at..]))?))
        });
        if found.is_some() {
            return found;
        }
        bytes.drain(..bytes.len().saturating_sub(OVERLAP_BYTES));
    }
    None
}

fn version_before(ends: &[&str], bytes: &[u8]) -> Option<String> {
    let is_end = |at: &usize| ends.iter().any(|end| bytes[*at..].starts_with(end.as_bytes()));
    let length = (0..bytes.len().min(VERSION_BYTES + 1)).find(is_end)?;
    plausible(str::from_utf8(&bytes[..length]).ok()?)
}

fn plausible(version: &str) -> Option<String> {
    let is_plain = version.chars().all(|it| it.is_ascii_alphanumeric() || ".-+".contains(it));
    let is_short = version.len() <= VERSION_BYTES;
    (is_plain && is_short && version.starts_with(|it: char| it.is_ascii_digit()))
        .then(|| version.to_owned())
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own == *it))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn text(file: &Path) -> String {
    crate::text::without_bom(&String::from_utf8_lossy(&head(file, TEXT_BYTES))).to_owned()
}

/// Empty for what is no ordinary file: opening a pipe would wait for ever.
fn head(file: &Path, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if file.is_file() {
        let _ = File::open(file).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(files: &[(&str, &str)], line: &str) -> Found {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let mut words = line.split(' ').map(str::to_owned);
        let program = folder.path().join(words.next().unwrap());
        sdk_of(&Command { program, arguments: words.collect(), folder: folder.path().into() })
    }

    #[test]
    fn an_npm_package_counts_if_it_is_imported_or_declared() {
        let sdk = ("node_modules/@modelcontextprotocol/sdk/package.json", r#"{"version":"1.2.3"}"#);
        let declared = ("package.json", r#"{"dependencies":{"@modelcontextprotocol/sdk":"^1"}}"#);
        let expected = Some((Family::TypeScript, "1.2.3".to_owned()));
        let importing = ("a.js", "import '@modelcontextprotocol/sdk/server/mcp.js'");
        assert_eq!(found(&[sdk, importing], "node a.js"), expected);
        assert_eq!(found(&[sdk, declared, ("dist/a.js", "")], "node dist/a.js"), expected);
        assert_eq!(found(&[sdk, ("a.js", "")], "node a.js"), None);

        let tmcp = ("node_modules/tmcp/package.json", r#"{"version":"1.20.1"}"#);
        let run = |source| found(&[tmcp, ("a.js", source)], "node a.js");
        assert_eq!(run(r#"import "tmcp""#), Some((Family::Tmcp, "1.20.1".to_owned())));
        assert_eq!(run(r#"import "fastmcp"; import '@tmcp/auth'"#), None);
    }

    #[test]
    fn a_python_package_counts_if_the_authors_code_imports_it() {
        let run = |source: &str, line: &str| {
            let files = [
                ("env/lib/python3.12/site-packages/mcp-1.30.0.dist-info/RECORD", ""),
                ("env/lib/python3.12/site-packages/fastmcp-3.0.0.dist-info/RECORD", ""),
                ("env/bin/notes", "import sys\nfrom notes.cli import main"),
                ("src/notes/server.py", source),
            ];
            found(&files, &format!("env/bin/python {line}"))
        };
        for line in ["src/notes/server.py", "-m notes", "env/bin/notes"] {
            let python = Some((Family::Python, "1.30.0".to_owned()));
            assert_eq!(run("from mcp.server.fastmcp import FastMCP", line), python, "{line}");
            assert_eq!(
                run("import mcp\nimport fastmcp", line),
                Some((Family::FastMcp, "3.0.0".into()))
            );
            assert_eq!(run("import json", line), None);
        }
    }

    #[cfg(unix)]
    #[test]
    fn an_entry_point_counts_behind_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let site = at("env/lib/python3.12/site-packages");
        for needed in [site.join("mcp-1.30.0.dist-info"), at("env/bin")] {
            fs::create_dir_all(needed).unwrap();
        }
        fs::write(site.join("notes.py"), "import mcp").unwrap();
        let script = format!("#!{} -E\nfrom notes import main", at("env/bin/python").display());
        fs::write(at("env/bin/notes"), script).unwrap();
        std::os::unix::fs::symlink(at("env/bin/notes"), at("linked")).unwrap();
        let command = Command { program: at("linked"), arguments: Vec::new(), folder: at("") };
        assert_eq!(sdk_of(&command), Some((Family::Python, "1.30.0".to_owned())));
    }

    #[test]
    fn a_compiled_program_names_its_sdk_wherever_a_piece_ends() {
        let pseudo = "1.2.1-0.20260203134927-e18a43d003b5";
        let go = format!("dep\tgithub.com/modelcontextprotocol/go-sdk\tv{pseudo}\th1:");
        for (trace, family, version) in [
            ("/rmcp-macros-1.0.0/src/a.rs\0/rmcp-3.5.0/src/service.rs", Family::Rmcp, "3.5.0"),
            (r"\rust-mcp-sdk-1.0.1\src\error.rs", Family::RustMcpSdk, "1.0.1"),
            ("dep\tgithub.com/mark3labs/mcp-go\tv0.34.0\th1:", Family::McpGo, "0.34.0"),
            (&go, Family::Go, pseudo),
        ] {
            for in_first in (0..trace.len()).step_by(5) {
                let program = " ".repeat(PIECE_BYTES as usize - in_first) + trace;
                let expected = Some((family, version.into()));
                assert_eq!(found(&[("server", &program)], "server"), expected, "{in_first}");
            }
        }
        let other = "dep\tgithub.com/mark3labs/mcp-go/otel\tv0.1.0\t rmcp-1.0.0";
        assert_eq!(found(&[("server", other)], "server"), None);
    }
}
