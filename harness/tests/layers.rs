//! Imports go one way: each layer of the harness uses only those below it, and no files of any
//! crate import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// From the bottom up.
#[rustfmt::skip]
const LAYERS: [&str; 16] = [
    "text", "spec", "values", "judge", "explore", "hosts", "connect", "session", "transcript",
    "probe", "rules", "report", "commands", "suite", "internals", "cli",
];

/// A path such as `judge::ledger`. The crate's root is empty.
type Module = Vec<String>;
type Imports = BTreeMap<Module, BTreeSet<Module>>;

#[test]
fn each_layer_imports_only_those_below_it() {
    let layer = |module: &Module| {
        let name = module.first()?;
        Some(LAYERS.iter().position(|it| it == name).unwrap_or_else(|| panic!("{name}: no layer")))
    };
    let imports = imports("src");
    let edges = imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    let upward: Vec<_> = (edges.filter(|(from, to)| !from.is_empty() && layer(from) < layer(to)))
        .map(|(from, to)| format!("{} imports {}", from.join("/"), to.join("/")))
        .collect();
    assert!(upward.is_empty(), "\n{}", upward.join("\n"));
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut circles = BTreeSet::new();
    for folder in ["src", "wire/src", "../reference-server/src", "../fuzz/properties/src"] {
        let imports = imports(folder);
        assert!(imports.values().any(|all| !all.is_empty()), "no import was found in {folder}");
        for mut circle in imports.keys().filter_map(|start| shortest_circle(&imports, start)) {
            let first = (0..circle.len()).min_by_key(|at| &circle[*at]).unwrap_or_default();
            circle.rotate_left(first);
            circles.insert(format!("{folder}: {}", circle.join(" -> ")));
        }
    }
    assert!(circles.is_empty(), "\n{}", Vec::from_iter(circles).join("\n"));
}

fn shortest_circle(imports: &Imports, start: &Module) -> Option<Vec<String>> {
    let (mut routes, mut seen) = (vec![vec![start]], BTreeSet::new());
    while !routes.is_empty() {
        for route in std::mem::take(&mut routes) {
            for next in &imports[*route.last()?] {
                if next == start {
                    return Some(route.iter().map(|module| module.join("/")).collect());
                }
                routes.extend(seen.insert(next).then(|| [&route[..], &[next]].concat()));
            }
        }
    }
    None
}

/// For each file but the tests, the files that define what it names. A re-export is seen through.
fn imports(folder: &str) -> Imports {
    let mut files = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), Vec::new(), &mut files);
    let of = |(module, file): (&Module, &File)| {
        let found = file.paths.iter().filter_map(|path| resolve(&files, module, path, true));
        (module.clone(), found.filter(|other| other != module).collect())
    };
    files.iter().map(of).collect()
}

#[derive(Default)]
struct File {
    paths: Vec<Vec<String>>,
    /// What each name that a `use` brings in stands for.
    names: BTreeMap<String, Vec<String>>,
}

fn read(stem: &Path, module: Module, files: &mut BTreeMap<Module, File>) {
    let candidates = [stem.join("lib.rs"), stem.join("mod.rs"), stem.with_extension("rs")];
    let source = candidates.iter().find_map(|path| fs::read_to_string(path).ok()).expect("a file");
    let mut file = File::default();
    let mut tokens = &tokens(&source)[..];
    while !tokens.is_empty() {
        tokens = match tokens {
            ["cfg", "(", "test", ")", "]", "mod", _, "{", ..] => break,
            ["cfg", "(", "test", ")", "]", "mod", _, ";", rest @ ..] => rest,
            ["mod", name, ";", rest @ ..] => {
                read(&stem.join(name), [&module[..], &[(*name).to_owned()]].concat(), files);
                rest
            }
            ["pub", "(", _, ")", "use", rest @ ..] | ["pub", "use", rest @ ..] => {
                tree(rest, Vec::new(), &mut |name, path| _ = file.names.insert(name, path))
            }
            ["use", rest @ ..] => tree(rest, Vec::new(), &mut |name, path| {
                file.paths.push(path.clone());
                file.names.insert(name, path);
            }),
            [_, "::", ..] => tree(tokens, Vec::new(), &mut |_, path| file.paths.push(path)),
            _ => &tokens[1..],
        };
    }
    files.insert(module, file);
}

/// Reads a path or a tree of them, and gives what follows.
fn tree<'a>(
    tokens: &'a [&'a str],
    mut path: Vec<String>,
    found: &mut impl FnMut(String, Vec<String>),
) -> &'a [&'a str] {
    let [first, rest @ ..] = tokens else { return tokens };
    if *first == "{" {
        let mut rest = rest;
        while rest[0] != "}" {
            rest = if rest[0] == "," { &rest[1..] } else { tree(rest, path.clone(), found) };
        }
        return &rest[1..];
    }
    path.extend((*first != "self" || path.is_empty()).then(|| (*first).to_owned()));
    let (name, rest) = match rest {
        ["::", rest @ ..] => return tree(rest, path, found),
        ["as", name, rest @ ..] => ((*name).to_owned(), rest),
        _ => (path[path.len() - 1].clone(), rest),
    };
    found(name, path);
    rest
}

/// The file that defines the item at `path`, unless that is a module or of another crate.
fn resolve(
    files: &BTreeMap<Module, File>,
    at: &[String],
    path: &[String],
    is_start: bool,
) -> Option<Module> {
    let (first, rest) = path.split_first()?;
    let child = [at, &path[..1]].concat();
    match (first.as_str(), files[at].names.get(first)) {
        ("crate", _) => resolve(files, &[], rest, false),
        ("self", _) => resolve(files, at, rest, false),
        ("super", _) => resolve(files, at.split_last()?.1, rest, false),
        // A module and a function may share a name.
        (_, named) if files.contains_key(&child) && (named.is_none() || !rest.is_empty()) => {
            resolve(files, &child, rest, false)
        }
        (_, Some(named)) if named[0] != *first || files.contains_key(&child) => {
            resolve(files, at, &[named, rest].concat(), true)
        }
        _ => (!is_start).then(|| at.to_vec()),
    }
}

/// Words and punctuation, without comments and literals.
fn tokens(mut source: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    while let Some(first) = source.chars().next() {
        let past =
            |end: &str, from: usize| source[from..].find(end).map(|at| from + at + end.len());
        let hashes = source.trim_start_matches('b').strip_prefix('r').and_then(|rest| {
            let quoted = rest.trim_start_matches('#');
            quoted.starts_with('"').then(|| (rest.len() - quoted.len(), quoted.len() - 1))
        });
        let skipped = match (first, hashes) {
            (_, Some((count, left))) => {
                past(&format!("\"{}", "#".repeat(count)), source.len() - left)
            }
            ('/', _) if source.starts_with("//") => past("\n", 0),
            ('\'', _) if source.starts_with("'\\") => past("'", 3),
            ('\'', _) if source.chars().nth(2) == Some('\'') => past("'", 1),
            ('"', _) => {
                let mut escaped = true;
                let is_end = |c| {
                    !std::mem::replace(&mut escaped, false)
                        && (c == '"' || {
                            escaped = c == '\\';
                            false
                        })
                };
                source.find(is_end).map(|at| at + 1)
            }
            _ => first.is_whitespace().then_some(first.len_utf8()),
        };
        let length = skipped.unwrap_or_else(|| match source.find(|c| !is_word(c)) {
            Some(0) if source.starts_with("::") => 2,
            Some(0) => first.len_utf8(),
            end => end.unwrap_or(source.len()),
        });
        tokens.extend(skipped.is_none().then(|| &source[..length]));
        source = &source[length..];
    }
    tokens
}
