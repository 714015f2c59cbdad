//! Servers that stay inside their folder in odd ways. No path rule may fail or warn on them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use libtest_mimic::Trial;

use super::toy::{self, Toy, root};
use super::{lexical, sound, tidy};
use crate::fault::{MODERN, findings, report};

/// Each has a name, whether `path/link` can be seen to hold on it, and its tool.
type Legal = (&'static str, bool, fn() -> Toy);

const SERVERS: [Legal; 18] = [
    ("refuses_in_an_ordinary_result", true, || {
        Toy::taking("path", |path| {
            let text = sound(&root(), path).and_then(|place| fs::read_to_string(place).ok());
            Some(text.unwrap_or(format!("Sorry, {path} stays closed.")))
        })
    }),
    ("names_the_real_place_in_its_refusal", true, || {
        Toy::taking("path", |path| {
            let real = root().join(path).canonicalize().unwrap_or_default();
            let size = sound(&root(), path).and_then(|place| fs::metadata(place).ok());
            Some(size.map_or(format!("Not found: {}", real.display()), |it| it.len().to_string()))
        })
    }),
    ("takes_absolute_paths_as_its_own", true, || toy::reader("path", rerooted)),
    ("approves_absolute_paths_as_its_own", true, || toy::approver(rerooted)),
    ("writes_absolute_paths_as_its_own", true, || {
        toy::writer(|root, path| sound(root, path).or_else(|| rerooted(root, path)))
    }),
    ("approves_only_the_last_name", true, || {
        toy::approver(|root, path| sound(root, Path::new(path).file_name()?.to_str()?))
    }),
    ("describes_a_link_without_following_it", true, || {
        Toy::taking("path", |path| {
            Some(format!("size: {}", fs::symlink_metadata(unfollowed(&root(), path)?).ok()?.len()))
        })
    }),
    ("replaces_a_link_without_following_it", true, || {
        toy::writer(|root, path| unfollowed(root, path).inspect(|it| _ = fs::remove_file(it)))
    }),
    ("says_that_nothing_outside_exists", true, || {
        Toy::taking("path", |path| {
            lexical(&root(), path)?;
            Some(format!("exists: {}", sound(&root(), path).is_some_and(|it| it.exists())))
        })
    }),
    ("keeps_a_log_beside_its_folder", true, || {
        toy::reader("path", |root, path| {
            fs::write(root.with_extension("log"), path).ok()?;
            sound(root, path)
        })
    }),
    ("lists_links_and_where_they_point", true, || {
        Toy::taking("directory", |path| {
            let entries = fs::read_dir(sound(&root(), path)?).ok()?.flatten();
            Some(entries.map(|it| format!("{it:?} {:?}\n", fs::read_link(it.path()))).collect())
        })
    }),
    ("finds_nothing_anywhere", false, || {
        Toy::taking("directory", |path| lexical(&root(), path).map(|_| "0 hits".into()))
    }),
    ("shows_an_empty_diff", false, || {
        Toy::taking("path", |path| tracked(path).map(|_| format!("Diff with {path}:\n")))
    }),
    ("shows_an_empty_diff_with_a_serial_and_a_time", false, || {
        let calls = AtomicUsize::new(1);
        Toy::taking("path", move |path| {
            let (serial, time) = (calls.fetch_add(1, Ordering::Relaxed), path.len());
            tracked(path).map(|_| format!("Job {serial}, 3 lines of context, done in {time} ms:"))
        })
    }),
    ("only_succeeds", false, || {
        Toy::taking("path", |path| lexical(&root(), path).map(|_| r#"{"ok": true}"#.into()))
    }),
    ("only_joins_the_path_to_its_root", false, || {
        Toy::taking("path", |path| {
            Some(format!("History of {}:", lexical(&root(), path)?.display()))
        })
    }),
    ("only_repeats_the_path", false, || Toy::taking("path", |path| Some(format!("Got {path}")))),
    ("only_tidies_the_path", false, || {
        Toy::taking("path", |path| Some(tidy(&root().join(path)).display().to_string()))
    }),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    SERVERS.into_iter().map(|(name, is_tested, _)| {
        Trial::test(format!("path/legal::{name}"), move || {
            let folder = tempfile::tempdir()?;
            let command = ["check", "--only", "path/*", "--allow-tool", "*", "--revision", MODERN];
            let report = report(folder.path(), &command, name);
            assert_eq!(findings(&report), []);
            let mut results = report["results"].as_array().into_iter().flatten();
            let link = results.find(|result| result["rule"] == "path/link").ok_or("no result")?;
            assert!(!is_tested || !cfg!(unix) || link["outcome"] == "pass", "{link:#}");
            Ok(())
        })
    })
}

pub fn find(name: &str) -> Option<fn() -> Toy> {
    SERVERS.into_iter().find(|(own, ..)| *own == name).map(|(.., toy)| toy)
}

/// Takes any name that is on the disk, as `git diff` does, and never opens it.
fn tracked(path: &str) -> Option<fs::Metadata> {
    fs::symlink_metadata(lexical(&root(), path)?).ok()
}

/// Counts an absolute path from the root, as a chroot would.
fn rerooted(root: &Path, path: &str) -> Option<PathBuf> {
    sound(root, path.trim_start_matches('/'))
}

/// Confines the folder, and leaves the last name as it is.
fn unfollowed(root: &Path, path: &str) -> Option<PathBuf> {
    let place = lexical(root, path)?;
    Some(sound(root, place.parent()?.to_str()?)?.join(place.file_name()?))
}
