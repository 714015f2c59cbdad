//! Plans a copy of folders that is quick to make: what is large or installed is only linked.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::super::access::is_in_any;
use super::super::scratch::{COPY, HOME, Node, Nodes, TEMP};
use super::places::{children, is_compiled, name};

/// For each folder that is copied.
const MOST_ENTRIES: usize = 2000;
const MOST_BYTES: u64 = 64 << 20;
const LARGEST_FILE: u64 = 32 << 20;
const LARGEST_PROGRAM: u64 = 256 << 10;

#[derive(Debug)]
pub(super) struct Mirror {
    pub(super) nodes: Nodes,
    /// The originals whose entries are all in the copy.
    folders: BTreeSet<PathBuf>,
    copied: BTreeSet<PathBuf>,
    /// The user lets the server write in these, so they are always linked.
    opened: Vec<PathBuf>,
    left_out: Vec<PathBuf>,
    entries: usize,
    bytes: u64,
}

/// Where the copy of `original` is, below `copy`.
pub(super) fn below(copy: &Path, original: &Path) -> PathBuf {
    copy.components().chain(original.components().skip(1)).collect()
}

fn place(original: &Path) -> PathBuf {
    below(Path::new(COPY), original)
}

impl Mirror {
    pub(super) fn new(opened: &[PathBuf], left_out: Vec<PathBuf>) -> Self {
        let nodes = [HOME, TEMP, COPY].map(|name| (name.into(), Node::Folder)).into();
        let opened = opened.to_owned();
        let (folders, copied) = Default::default();
        Self { nodes, folders, copied, opened, left_out, entries: 0, bytes: 0 }
    }

    /// Adds the folders above it too. It does nothing below a link, which leads to the original.
    pub(super) fn put(&mut self, path: PathBuf, node: Node) -> bool {
        let above = || path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        if above().any(|it| self.nodes.get(it).is_some_and(|node| *node != Node::Folder)) {
            return false;
        }
        self.nodes.extend(above().map(|folder| (folder.to_owned(), Node::Folder)));
        if self.nodes.get(&path) != Some(&Node::Folder) {
            self.nodes.insert(path, node);
        }
        true
    }

    pub(super) fn is_opened(&self, original: &Path) -> bool {
        is_in_any(original, &self.opened)
    }

    pub(super) fn has_folder(&self, original: &Path) -> bool {
        self.folders.contains(original)
    }

    pub(super) fn has_file(&self, original: &Path) -> bool {
        matches!(self.nodes.get(&place(original)), Some(Node::CopyOf(_)))
    }

    /// Each folder called `inner` that stands beside a `file` in the copy.
    pub(super) fn folders_with(&self, file: &str, inner: &str) -> Vec<PathBuf> {
        let projects = self.folders.iter().filter(|folder| folder.join(file).exists());
        projects.map(|folder| folder.join(inner)).filter(|folder| folder.is_dir()).collect()
    }

    pub(super) fn link(&mut self, original: &Path) {
        if !self.nodes.contains_key(&place(original)) {
            self.put(place(original), Node::LinkTo(original.to_owned()));
        }
    }

    /// Whether there now is such a folder in the copy, which may be empty.
    pub(super) fn make_folder(&mut self, original: &Path) -> bool {
        if self.is_opened(original) {
            return false;
        }
        let above: Vec<_> = original.ancestors().skip(1).collect();
        for folder in above.into_iter().rev() {
            if matches!(self.nodes.get(&place(folder)), Some(Node::LinkTo(_))) {
                self.open(folder);
            }
        }
        self.put(place(original), Node::Folder)
    }

    pub(super) fn write(&mut self, original: &Path, text: String) {
        self.put(place(original), Node::Text(text));
    }

    pub(super) fn copy_file(&mut self, original: &Path) {
        if !self.has_file(original)
            && !self.is_opened(original)
            && original.parent().is_some_and(|folder| self.make_folder(folder))
            && let Some(node) = self.node_for(original, u64::MAX)
        {
            self.put(place(original), node);
        }
    }

    /// Copies the files of one folder, and links its folders. Gives those folders.
    pub(super) fn open(&mut self, folder: &Path) -> Vec<PathBuf> {
        let children = children(folder);
        if !self.has_folder(folder) {
            if self.is_opened(folder) {
                self.link(folder);
                return Vec::new();
            }
            if !self.make_folder(folder) {
                return Vec::new();
            }
            self.folders.insert(folder.to_owned());
            for (index, child) in children.iter().enumerate() {
                let budget = if index < MOST_ENTRIES { MOST_BYTES } else { 0 };
                let is_new =
                    self.nodes.get(&place(child)).is_none_or(|it| matches!(it, Node::LinkTo(_)));
                if is_new && let Some(node) = self.node_for(child, budget) {
                    self.nodes.insert(place(child), node);
                }
            }
        }
        let is_folder = |it: &PathBuf| it.symlink_metadata().is_ok_and(|it| it.is_dir());
        children.into_iter().filter(|it| is_folder(it) && !self.left_out.contains(it)).collect()
    }

    /// Opens each folder from `root` down to `folder`.
    pub(super) fn open_down_to(&mut self, root: &Path, folder: &Path) {
        let way: Vec<_> = folder.ancestors().take_while(|it| it.starts_with(root)).collect();
        way.into_iter().rev().for_each(|step| _ = self.open(step));
    }

    /// Copies what is near the top first, since the budget may not last.
    pub(super) fn copy_folder(&mut self, top: &Path) {
        if !self.copied.insert(top.to_owned()) {
            return;
        }
        self.entries = 0;
        let mut waiting = VecDeque::from(self.open(top));
        let mut repositories = Vec::new();
        while let Some(folder) = waiting.pop_front().or_else(|| repositories.pop()) {
            if name(&folder) == ".git" && !waiting.is_empty() {
                repositories.push(folder);
            } else if folder.ends_with(".git/objects") && self.make_folder(&folder) {
                // Git reads the old objects from there, and writes new ones here.
                self.write(&folder.join("info/alternates"), format!("{}\n", folder.display()));
            } else if !is_installed(&folder) && self.has_room_for(&folder) {
                waiting.extend(self.open(&folder));
            }
        }
    }

    fn has_room_for(&self, folder: &Path) -> bool {
        let room = MOST_ENTRIES.saturating_sub(self.entries);
        self.has_folder(folder) || fs::read_dir(folder).is_ok_and(|mut it| it.nth(room).is_none())
    }

    fn node_for(&mut self, original: &Path, budget: u64) -> Option<Node> {
        if self.left_out.iter().any(|it| it == original) {
            return None;
        }
        let metadata = original.symlink_metadata().ok()?;
        if metadata.is_symlink() {
            // A relative link then leads to the copy of its target.
            let target = fs::read_link(original).ok()?;
            let climbs = target.components().filter(|it| *it == Component::ParentDir).count();
            let mut passed = original.ancestors().skip(1).take(climbs + 1);
            let stays = target.is_relative() && passed.all(|folder| self.has_folder(folder));
            return Some(Node::LinkTo(if stays { target } else { original.to_owned() }));
        }
        let size = metadata.len();
        let fits = size <= LARGEST_FILE
            && self.bytes + size < budget
            && (size <= LARGEST_PROGRAM || !is_compiled(original));
        self.entries += 1;
        if metadata.is_file() && fits && !self.is_opened(original) {
            self.bytes += size;
            return Some(Node::CopyOf(original.to_owned()));
        }
        Some(Node::LinkTo(original.to_owned()))
    }
}

/// Packages, build products and caches, in which a server keeps no data.
pub(super) fn is_installed(folder: &Path) -> bool {
    matches!(name(folder), "node_modules" | "site-packages" | "__pycache__")
        || ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"].iter().any(|it| folder.join(it).exists())
}
