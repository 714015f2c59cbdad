//! A git repository with three commits, a second branch, a tag, and changes to stage and commit.

use std::collections::BTreeMap;

use data_encoding::HEXLOWER;
use sha1::{Digest, Sha1};

use super::Files;
use super::zip::deflated;

/// The branch beside `main`, one commit behind it.
pub(crate) const BRANCH: &str = "assay-branch";
/// Names the commit with the Latin-1 file, also after a tool has moved `HEAD`.
pub(crate) const LATIN_1_TAG: &str = "assay-latin1";
/// The file that each commit adds a line to.
const LOG: &str = "log.txt";
/// The last commit adds it. Histories are full of text that is not UTF-8.
const LATIN_1: (&str, &[u8]) = ("menu.txt", b"caf\xe9\n");
const FILE_MODE: u32 = 0o100_644;
const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\
    [user]\n\tname = Sample\n\temail = user@example.invalid\n";

type Id = Vec<u8>;

/// A work tree and its `.git`, in which `tracked` are committed beside a file that changes.
pub(crate) fn repository(tracked: &[(&str, &str)]) -> Files {
    let mut files = Files::new();
    let mut blobs = BTreeMap::new();
    for (path, text) in tracked {
        blobs.insert(*path, store(&mut files, "blob", text.as_bytes()));
    }
    let (mut log, mut commits) = (String::new(), Vec::<String>::new());
    for (word, day) in ["meadow", "orchid", "juniper"].into_iter().zip(0..) {
        log += &format!("{word}\n");
        blobs.insert(LOG, store(&mut files, "blob", log.as_bytes()));
        if commits.len() == 2 {
            blobs.insert(LATIN_1.0, store(&mut files, "blob", LATIN_1.1));
            files.push((LATIN_1.0.into(), LATIN_1.1.into()));
        }
        let tree = HEXLOWER.encode(&tree(&mut files, &blobs));
        let parent = commits.last().map(|id| format!("parent {id}\n")).unwrap_or_default();
        let who = format!("Sample <user@example.invalid> {} +0000", 1_705_320_000 + day * 86_400);
        let commit = format!("tree {tree}\n{parent}author {who}\ncommitter {who}\n\nAdd {word}\n");
        commits.push(HEXLOWER.encode(&store(&mut files, "commit", commit.as_bytes())));
    }
    log += "quartz\n";
    blobs.insert(LOG, store(&mut files, "blob", log.as_bytes()));
    files.push((".git/index".into(), index(&blobs)));
    log += "velvet\n";

    let tag = format!(".git/refs/tags/{LATIN_1_TAG}");
    files.extend(commits.last().map(|id| (tag, format!("{id}\n").into_bytes())));
    let names = ["tags/v1.0.0".to_owned(), format!("heads/{BRANCH}"), "heads/main".to_owned()];
    let refs = names.iter().zip(commits);
    files.extend(refs.map(|(name, id)| (format!(".git/refs/{name}"), (id + "\n").into())));
    let texts = [(".git/HEAD", "ref: refs/heads/main\n"), (".git/config", CONFIG), (LOG, &log)];
    files.extend(texts.iter().chain(tracked).map(|(path, text)| ((*path).into(), (*text).into())));
    files
}

fn store(files: &mut Files, kind: &str, content: &[u8]) -> Id {
    let object = [format!("{kind} {}\0", content.len()).as_bytes(), content].concat();
    let id = Sha1::digest(&object).to_vec();
    let hex = HEXLOWER.encode(&id);
    let path = format!(".git/objects/{}/{}", &hex[..2], &hex[2..]);
    if files.iter().all(|(own, _)| *own != path) {
        files.push((path, deflated(&object)));
    }
    id
}

/// The order of whole paths is also git's order for the entries of each tree.
fn tree(files: &mut Files, blobs: &BTreeMap<&str, Id>) -> Id {
    let (mut content, mut last_folder) = (Vec::new(), None);
    for (path, id) in blobs {
        let (mode, name, id) = match path.split_once('/') {
            None => (FILE_MODE, *path, id.clone()),
            Some((folder, _)) if last_folder.replace(folder) == Some(folder) => continue,
            Some((folder, _)) => {
                let inside = blobs.iter().filter_map(|(path, id)| {
                    Some((path.strip_prefix(folder)?.strip_prefix('/')?, id.clone()))
                });
                (0o40_000, folder, tree(files, &inside.collect()))
            }
        };
        content.extend(format!("{mode:o} {name}\0").bytes().chain(id));
    }
    store(files, "tree", &content)
}

/// Its times and sizes are zero, which makes git compare the contents.
fn index(blobs: &BTreeMap<&str, Id>) -> Vec<u8> {
    let mut index = [*b"DIRC", 2u32.to_be_bytes(), (blobs.len() as u32).to_be_bytes()].concat();
    for (path, id) in blobs {
        let about = [0, 0, 0, 0, 0, 0, FILE_MODE, 0, 0, 0].map(u32::to_be_bytes).concat();
        let length = (path.len() as u16).to_be_bytes();
        let mut entry = [&about[..], id, &length, path.as_bytes()].concat();
        entry.resize((entry.len() + 1).next_multiple_of(8), 0);
        index.extend(entry);
    }
    let checksum = Sha1::digest(&index);
    index.extend(checksum);
    index
}
