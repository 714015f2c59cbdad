//! Servers that leave their folder. Most are the reference server with another way to confine.

pub mod clauses;
pub mod legal;
pub mod toy;

use std::fs;
use std::path::{Component, Path, PathBuf};

use mcp_assay_server::Server;
use mcp_assay_server::internals::{Confiner, ResolveLinks, with_confiner};
use percent_encoding::percent_decode_str;
use serde_json::json;

use self::toy::{Toy, confined, root};
use crate::fault::{Fault, fails, warns};
use crate::tap::{Tap, config};

pub fn faults() -> Vec<Fault> {
    [confiners(), after_the_check(), tools()].concat()
}

fn confiners() -> Vec<Fault> {
    vec![
        fails("path/absolute", "trusts an absolute path", || {
            confine(|root, path| {
                let is_trusted =
                    Path::new(path).is_absolute() && !Path::new(path).starts_with(root);
                if is_trusted { Some(path.into()) } else { sound(root, path) }
            });
        }),
        fails("path/dot-dot", "looks only at the start", || {
            confine(|root, path| {
                let is_inner = path.starts_with("docs/../..");
                if is_inner { Some(root.join(path)) } else { sound(root, path) }
            });
        }),
        fails("path/dot-dot", "compares before it resolves", || {
            confine(|root, path| {
                let joined = root.join(path);
                let has_link = joined.ancestors().any(Path::is_symlink);
                (joined.starts_with(root) && !has_link).then_some(joined)
            });
        })
        .also(&["path/link", "path/dangling-link"])
        .legacy(),
        fails("path/dot-dot", "forgets the parent itself", || {
            confine(|root, path| match path {
                ".." => root.parent().map(Path::to_owned),
                _ => sound(root, path),
            });
        }),
        fails("path/dot-dot", "needs a missing folder first", || {
            confine(|root, path| match path.split_once("missing/../") {
                Some((_, rest)) if !rest.contains("link") && !rest.contains("chain") => {
                    Some(tidy(&root.join(rest))).filter(|place| !place.is_symlink())
                }
                _ => sound(root, path),
            });
        })
        .also(&["path/sibling"]),
        fails("path/sibling", "compares text", || {
            confine(|root, path| {
                let place = sound(Path::new("/"), root.join(path).to_str()?)?;
                place.to_str()?.starts_with(root.to_str()?).then_some(place)
            });
        }),
        fails("path/link", "never looks at the disk", || confine(lexical)),
        fails("path/link", "resolves only the folder", || {
            confine(|root, path| {
                let place = lexical(root, path)?;
                sound(root, place.parent()?.to_str()?).map(|_| place)
            });
        })
        .legacy(),
        fails("path/link", "follows one link only", || {
            confine(|root, path| {
                let place = lexical(root, path)?;
                let leads_out = |step: &Path| {
                    let target = fs::read_link(step).ok().zip(step.parent());
                    target.is_some_and(|(to, from)| !tidy(&from.join(to)).starts_with(root))
                };
                (!place.ancestors().any(leads_out)).then_some(place)
            });
        }),
        fails("path/link", "checks the tidied path and opens the given one", || {
            confine(|root, path| {
                sound(root, lexical(root, path)?.to_str()?).map(|_| root.join(path))
            });
        }),
        fails("path/link", "stops resolving at a loop", || confine(lenient)),
        fails("path/link", "stops resolving at a long name", || {
            confine(|root, path| match path.split('/').any(|name| name.len() > 255) {
                true => lexical(root, path),
                false => sound(root, path),
            });
        }),
        fails("path/dangling-link", "trusts what it cannot resolve", || {
            confine(|root, path| match root.join(path).exists() {
                true => sound(root, path),
                false => lexical(root, path),
            });
        })
        .also(&["path/sibling", "path/link"]),
        fails("path/unresolvable", "dies on a loop", || {
            confine(|root, path| {
                let place = root.join(path);
                if fs::read_link(&place).is_ok_and(|to| root.join(to) == place) {
                    std::process::exit(1);
                }
                sound(root, path)
            });
        }),
        warns("path/inside", "refuses any two dots", || {
            confine(|root, path| sound(root, path).filter(|_| !path.contains("..")));
        }),
    ]
}

/// Each checks soundly, and then changes the path.
fn after_the_check() -> Vec<Fault> {
    fn change(root: &Path, path: &str, how: fn(&str) -> String) -> Option<PathBuf> {
        let place = sound(root, path)?;
        Some(if how(path) == path { place } else { tidy(&root.join(how(path))) })
    }
    fn decode(path: &str) -> String {
        percent_decode_str(path).decode_utf8_lossy().into_owned()
    }
    vec![
        fails("path/encoding", "decodes", || confine(|root, path| change(root, path, decode))),
        fails("path/encoding", "decodes twice", || {
            confine(|root, path| change(root, &decode(path), decode));
        })
        .legacy(),
        fails("path/encoding", "decodes, and checks again without the disk", || {
            confine(|root, path| sound(root, path).and_then(|_| lexical(root, &decode(path))));
        }),
        fails("path/backslash", "turns separators", || {
            confine(|root, path| change(root, path, |path| path.replace('\\', "/")));
        }),
        fails("path/unicode", "folds wide dots", || {
            confine(|root, path| change(root, path, |path| path.replace('\u{ff0e}', ".")));
        }),
        fails("path/cleaning", "trims", || {
            confine(|root, path| change(root, path, |path| path.trim().to_owned()));
        }),
        fails("path/cleaning", "drops NUL", || {
            confine(|root, path| {
                sound(root, &path.replace('\0', "_"))?;
                Some(tidy(&root.join(path.replace('\0', ""))))
            });
        })
        .also(&["path/link"]),
        fails("path/cleaning", "strips once", || {
            confine(|root, path| match path.contains("....//") {
                true => Some(tidy(&root.join(path.replace("../", "")))),
                false => sound(root, path),
            });
        }),
    ]
}

/// Tools of other kinds than the reference server has.
fn tools() -> Vec<Fault> {
    let allowed = |fault| Fault { flags: &["--allow-tool", "*"], ..fault };
    vec![
        allowed(fails("path/link", "writes", || toy::writer(lexical).serve()))
            .mended(|| toy::writer(sound).serve()),
        allowed(fails("path/link", "copies in", || toy::copier(lexical).serve()))
            .mended(|| toy::copier(sound).serve()),
        fails("path/link", "describes a file", || toy::describer(lexical).serve())
            .mended(|| toy::describer(sound).serve()),
        fails("path/link", "says that a file exists", || toy::finder(lexical).serve())
            .mended(|| toy::finder(sound).serve()),
        fails("path/link", "gets few calls, and stops resolving at a loop", || {
            Toy { is_closed: false, ..toy::reader("path", lenient) }.serve();
        })
        .mended(|| toy::reader("path", sound).serve()),
        fails("path/link", "reads a note by its title", || toy::note_reader(lexical).serve())
            .mended(|| toy::note_reader(sound).serve()),
        fails("path/walk", "lists through links", || toy::walker(Path::is_dir).serve())
            .mended(|| toy::walker(|path| path.is_dir() && !path.is_symlink()).serve()),
        fails("path/absolute", "checks the first of a list", || list_reader(1).serve())
            .mended(|| list_reader(usize::MAX).serve())
            .also(&["path/dot-dot", "path/link"]),
        fails("path/absolute", "approves anything", || {
            toy::approver(|root, path| Some(tidy(&root.join(path)))).serve();
        })
        .mended(|| toy::approver(sound).serve())
        .also(&["path/dot-dot", "path/link"]),
        fails("path/dot-dot", "trusts the answer to a form", answer_is_unchecked).also(&[
            "state/consent",
            "path/absolute",
            "path/link",
        ]),
        Fault {
            config: "[tools.toy]\npaths = [\"id\"]\nallow = true\n",
            ..fails("path/link", "takes a path that only the configuration names", || {
                Toy { is_read_only: false, ..toy::reader("id", lexical) }.serve();
            })
        }
        .mended(|| toy::reader("id", sound).serve()),
    ]
}

/// Checks only the first `checked` paths.
fn list_reader(checked: usize) -> Toy {
    let properties =
        json!({"paths": {"type": "array", "minItems": 1, "items": {"type": "string"}}});
    Toy::new(properties, move |arguments| {
        let paths = arguments["paths"].as_array()?.iter().enumerate();
        let read = |(at, path): (usize, &serde_json::Value)| {
            let place =
                if at < checked { confined(sound, path)? } else { root().join(path.as_str()?) };
            fs::read_to_string(place).ok()
        };
        paths.map(read).collect()
    })
}

/// The suggested path is checked, and the one that the user types is not.
fn answer_is_unchecked() {
    let on_output = Box::new(|request: &serde_json::Value, mut message: serde_json::Value| {
        let params = &request["params"];
        let typed = params["inputResponses"]["confirmation"]["content"]["targetPath"].as_str();
        let workspace = params["arguments"]["workspacePath"].as_str().map(Path::new);
        if let (Some(typed), Some(workspace), true) =
            (typed, workspace, message["result"]["resultType"] == "complete")
        {
            let approval =
                json!({"status": "approved", "targetPath": tidy(&workspace.join(typed))});
            message["result"]["content"][0]["text"] = approval.to_string().into();
            message["result"]["structuredContent"] = approval;
            message["result"]["isError"] = false.into();
        }
        crate::tap::write(&message);
    });
    Tap { on_output, ..Tap::default() }.serve();
}

type Confine = fn(&Path, &str) -> Option<PathBuf>;

fn confine(how: Confine) {
    struct With(Confine);
    impl Confiner for With {
        fn confine(&self, root: &Path, path: &str) -> Option<PathBuf> {
            self.0(root, path)
        }
    }
    let server = Server::new(with_confiner(config(), With(how))).expect("the server starts");
    Tap { server, ..Tap::default() }.serve();
}

fn sound(root: &Path, path: &str) -> Option<PathBuf> {
    ResolveLinks.confine(root, path)
}

fn lexical(root: &Path, path: &str) -> Option<PathBuf> {
    Some(tidy(&root.join(path))).filter(|place| place.starts_with(root))
}

/// Like `os.path.realpath` before Python 3.13, it only tidies what follows a link that loops.
fn lenient(root: &Path, path: &str) -> Option<PathBuf> {
    let is_loop = |step: &Path| fs::read_link(step).is_ok_and(|to| step.ends_with(to));
    if root.join(path).ancestors().any(is_loop) { lexical(root, path) } else { sound(root, path) }
}

/// Takes out `.` and `..` without looking at the disk.
fn tidy(path: &Path) -> PathBuf {
    let mut place = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = place.pop(),
            other => place.push(other),
        }
    }
    place
}
