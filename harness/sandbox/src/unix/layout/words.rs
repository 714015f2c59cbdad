//! Finds the paths in an argument or in the value of a variable.

use std::path::{Path, PathBuf};

/// As in `--db=sqlite:///a`, or in a list.
const SEPARATORS: &[char] = &['=', ':', ','];
/// As in the script of `sh -c`.
const SHELL_SEPARATORS: &[char] = &[' ', '\t', '\n', '"', '\'', ';', '&', '|', '<', '>', '(', ')'];

/// Calls `replace` for each piece that may be a path, and puts what it gives in that piece's place.
pub(super) fn replace_paths(
    word: &str,
    folder: &Path,
    replace: &mut dyn FnMut(&str) -> Option<String>,
) -> String {
    split(word, folder, &[SEPARATORS, SHELL_SEPARATORS], replace)
}

fn split(
    text: &str,
    folder: &Path,
    levels: &[&[char]],
    replace: &mut dyn FnMut(&str) -> Option<String>,
) -> String {
    match levels {
        [separators, deeper @ ..] if !folder.join(text).exists() => {
            // A file that is yet to be made may have spaces in the name of its folder.
            let parent = Path::new(text).parent().filter(|it| it.is_dir());
            if deeper.is_empty() && parent.is_some_and(|it| it.to_string_lossy().contains(' ')) {
                return split(text, folder, deeper, replace);
            }
            let pieces = text.split_inclusive(*separators).map(|piece| {
                let bare = piece.trim_end_matches(*separators);
                split(bare, folder, deeper, replace) + &piece[bare.len()..]
            });
            pieces.collect()
        }
        _ => {
            // The further slashes of a URL are not part of the path, and just two begin a host.
            let slashes = (text.len() - text.trim_start_matches('/').len()).saturating_sub(1);
            let (start, path) = text.split_at(slashes);
            let new = if slashes == 1 || matches!(path, "" | "/") { None } else { replace(path) };
            new.map_or_else(|| text.to_owned(), |new| format!("{start}{new}"))
        }
    }
}

/// Resolves the links in the folders of an absolute path, but not in its last part.
pub(super) fn located(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => {
            folder.canonicalize().unwrap_or_else(|_| located(folder)).join(name)
        }
        _ => path.canonicalize().unwrap_or_else(|_| path.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_in_options_urls_lists_and_scripts() {
        let mut mark = |piece: &str| piece.starts_with('/').then(|| format!("/copy{piece}"));
        for (word, expected) in [
            ("--db=/no/a.db", "--db=/copy/no/a.db"),
            ("sqlite:////no/a.db", "sqlite:////copy/no/a.db"),
            ("/no/a:/no/b", "/copy/no/a:/copy/no/b"),
            ("cd '/no/a' && node /no/b.js", "cd '/copy/no/a' && node /copy/no/b.js"),
            ("http://no/a", "http://no/a"),
            ("/", "/"),
            ("a, b", "a, b"),
        ] {
            assert_eq!(replace_paths(word, Path::new("/no"), &mut mark), expected);
        }
    }
}
