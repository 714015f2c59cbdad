//! The folder that holds one process's home, temporary folder and copy of the project.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};
use tempfile::TempDir;

pub(super) const PREFIX: &str = "mcp-assay-";
pub(super) const HOME: &str = "home";
pub(super) const TEMP: &str = "tmp";
pub(super) const COPY: &str = "copy";
const FOLDER_MODE: u32 = 0o700;

/// What a clean scratch folder holds, by relative path. A folder sorts before its contents.
pub(super) type Nodes = BTreeMap<PathBuf, Node>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    Folder,
    CopyOf(PathBuf),
    LinkTo(PathBuf),
    Text(String),
}

#[derive(Debug)]
pub(super) struct Scratch {
    root: PathBuf,
    /// How each file and link was when it was made.
    stamps: HashMap<PathBuf, Stamp>,
    _folder: TempDir,
}

#[derive(Debug, PartialEq)]
struct Stamp(u64, u64, u32, [i64; 4]);

impl Stamp {
    fn of(it: &Metadata) -> Self {
        let times = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
        Self(it.ino(), it.len(), it.mode(), times)
    }
}

impl Scratch {
    pub(super) fn new(nodes: &Nodes) -> io::Result<Self> {
        // The project may be private only because a folder above it is.
        let private = Permissions::from_mode(FOLDER_MODE);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir()?;
        let root = folder.path().canonicalize()?;
        let mut scratch = Self { root, stamps: HashMap::new(), _folder: folder };
        scratch.restore(nodes)?;
        Ok(scratch)
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn home(&self) -> PathBuf {
        self.root.join(HOME)
    }

    pub(super) fn temp(&self) -> PathBuf {
        self.root.join(TEMP)
    }

    pub(super) fn copy(&self) -> PathBuf {
        self.root.join(COPY)
    }

    /// Undoes whatever a server did. None may be running here, or it could swap a folder for a link.
    pub(super) fn restore(&mut self, nodes: &Nodes) -> io::Result<()> {
        let mut intact = HashMap::with_capacity(self.stamps.len());
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            unlock(&self.root.join(&folder))?;
            for entry in fs::read_dir(self.root.join(&folder))? {
                let entry = entry?;
                let (path, metadata) = (folder.join(entry.file_name()), entry.metadata()?);
                let stamp = Stamp::of(&metadata);
                if metadata.is_dir() && nodes.get(&path) == Some(&Node::Folder) {
                    folders.push(path.clone());
                } else if metadata.is_dir() {
                    remove_folder(&entry.path())?;
                    continue;
                } else if self.stamps.get(&path) != Some(&stamp) {
                    fs::remove_file(entry.path())?;
                    continue;
                }
                intact.insert(path, stamp);
            }
        }
        for (path, node) in nodes {
            if !intact.contains_key(path) {
                let made = make(&self.root.join(path), node)?;
                intact.extend(made.map(|metadata| (path.clone(), Stamp::of(&metadata))));
            }
        }
        self.stamps = intact;
        Ok(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_folder(&self.root);
    }
}

/// Gives nothing for an original that has gone or cannot be read.
fn make(path: &Path, node: &Node) -> io::Result<Option<Metadata>> {
    match node {
        Node::Folder => fs::create_dir(path)?,
        Node::LinkTo(target) => symlink(target, path)?,
        Node::Text(text) => fs::write(path, text)?,
        Node::CopyOf(original) => match File::open(original) {
            Ok(original) => copy(original, path)?,
            Err(_) => return Ok(None),
        },
    }
    path.symlink_metadata().map(Some)
}

fn copy(mut original: File, path: &Path) -> io::Result<()> {
    let metadata = original.metadata()?;
    let mut file = File::create_new(path)?;
    io::copy(&mut original, &mut file)?;
    file.set_permissions(Permissions::from_mode(metadata.mode() & 0o777 | 0o400))?;
    // Build tools and Python's bytecode go by the time.
    file.set_modified(metadata.modified()?)?;
    // A program cannot start while a child that another thread has just forked still has it open
    // for writing. That child shares this lock, so the second one waits for it.
    if metadata.mode() & 0o111 != 0 && flock(&file, FlockOperation::LockExclusive).is_ok() {
        drop(file);
        let _ = flock(File::open(path)?, FlockOperation::LockShared);
    }
    Ok(())
}

fn unlock(folder: &Path) -> io::Result<()> {
    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    if metadata.mode() & FOLDER_MODE != FOLDER_MODE {
        fs::set_permissions(folder, Permissions::from_mode(FOLDER_MODE))?;
    }
    Ok(())
}

/// Even if the server has made some of it read-only.
fn remove_folder(root: &Path) -> io::Result<()> {
    fs::remove_dir_all(root).or_else(|_| unlock_all(root).and_then(|()| fs::remove_dir_all(root)))
}

pub(super) fn unlock_all(root: &Path) -> io::Result<()> {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        unlock(&folder)?;
        let entries = fs::read_dir(folder)?.flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
    }
    Ok(())
}
