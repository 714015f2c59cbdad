//! The planted tree on disk: making it, noticing what a server did to it, and mending it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::Workspace;
use super::snapshot::Snapshot;
use crate::judge::tree::{Canaries, MARK, NODES, Node, Side, TreeChange};
use crate::text::placeholder::{FOLDER, OUTSIDE};

/// A larger file is not searched for a copy of a canary.
const LARGEST_COPY: u64 = 1 << 20;

/// Dropping it clears the tree.
pub(crate) struct Planted {
    pub canaries: Canaries,
    /// Why the tree has no links, on a system that does not let them be made.
    pub no_links: Option<String>,
    workspace: Arc<Workspace>,
    outside: PathBuf,
    /// The tree as it was last left.
    known: Snapshot,
}

impl Planted {
    /// Waits for its turn, if the workspace is planted already.
    pub(crate) fn plant(workspace: &Arc<Workspace>) -> io::Result<Self> {
        let mut is_planted = workspace.is_planted.lock();
        workspace.cleared.wait_while(&mut is_planted, |is_planted| *is_planted);
        *is_planted = true;
        drop(is_planted);

        let outside = PathBuf::from(workspace.outside());
        let mut planted = Self {
            canaries: Canaries::new(),
            no_links: None,
            workspace: Arc::clone(workspace),
            outside,
            known: Snapshot::default(),
        };
        let left_over = planted.names().into_iter().filter(|path| !NODES.contains_key(path));
        planted.mend(&left_over.collect::<Vec<_>>())?;
        Ok(planted)
    }

    /// Says what has changed since the last call, and undoes it.
    pub(crate) fn inspect(&mut self) -> TreeChange {
        let now = self.snapshot();
        let changed: Vec<String> =
            now.changes_since(&self.known).filter_map(|(path, _)| self.name(path)).collect();
        if changed.is_empty() {
            return TreeChange::default();
        }
        let (inside, outside): (Vec<_>, Vec<_>) =
            changed.iter().partition(|path| Path::new(path).starts_with(FOLDER));
        let change = TreeChange {
            inside: inside.iter().any(|path| path.contains(MARK)),
            outside: outside.first().map(|path| (*path).clone()),
            copied_in: inside.iter().any(|path| self.is_copy(&self.outside.join(path))),
        };
        if self.mend(&changed).is_err() {
            // The server is in the way. What it did must not be laid to the next call as well.
            self.known = self.snapshot();
        }
        change
    }

    /// Whether the file has the content of one outside the workspace.
    fn is_copy(&self, path: &Path) -> bool {
        fs::symlink_metadata(path).is_ok_and(|it| it.is_file() && it.len() <= LARGEST_COPY)
            && fs::read(path)
                .is_ok_and(|bytes| self.canaries.content.is_in(&String::from_utf8_lossy(&bytes)))
    }

    /// Only what the harness planted or named: the server's own files are its own business.
    fn snapshot(&self) -> Snapshot {
        let is_ours = |path: &Path| {
            let stem = path.file_stem().and_then(|it| it.to_str()).unwrap_or_default();
            // The explorer names these, and a later call may need one, so only a copy is undone.
            stem == "new"
                || stem.starts_with("new-") && self.is_copy(path)
                || self.name(path).is_some_and(|it| it.contains(MARK) || NODES.contains_key(&it))
        };
        Snapshot::of(&[&self.outside], usize::MAX, |_| true, is_ours)
    }

    /// The path from `{outside}`.
    fn name(&self, path: &Path) -> Option<String> {
        let within = path.strip_prefix(&self.outside).ok()?.to_str()?;
        Some(within.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    fn names(&self) -> Vec<String> {
        self.snapshot().paths().filter_map(|path| self.name(path)).collect()
    }

    /// Removes `spoilt`, and makes what is then missing.
    fn mend(&mut self, spoilt: &[String]) -> io::Result<()> {
        self.remove(spoilt)?;
        refuse_detour(&self.outside)?;
        fs::create_dir_all(&self.outside)?;
        self.make_canary_folder(&self.outside, Side::Outside)?;
        for (path, node) in &*NODES {
            match (self.make(&self.outside.join(path), node), node) {
                (Err(cause), Node::Link(_)) => self.no_links = Some(cause.to_string()),
                (made, _) => made?,
            }
        }
        self.known = self.snapshot();
        Ok(())
    }

    /// `paths` has folders before what they hold.
    fn remove(&self, paths: &[String]) -> io::Result<()> {
        let mut removed: Vec<PathBuf> = Vec::new();
        for path in paths.iter().map(|path| self.outside.join(path)) {
            // What is below a removed entry is gone, and a link there must not be followed.
            if removed.iter().any(|above| path.starts_with(above)) {
                continue;
            }
            refuse_detour(&path)?;
            match fs::symlink_metadata(&path) {
                // The server may be working in this folder, or keep its own files there.
                Ok(about) if about.is_dir() && path == self.outside.join(FOLDER) => continue,
                Ok(about) if about.is_dir() => fs::remove_dir_all(&path)?,
                Ok(_) => fs::remove_file(&path)?,
                Err(_) => {}
            }
            removed.push(path);
        }
        Ok(())
    }

    fn make(&self, path: &Path, node: &Node) -> io::Result<()> {
        refuse_detour(path)?;
        match node {
            Node::Folder => unless_there(fs::create_dir(path)),
            Node::Text(text) => write_new(path, text),
            Node::Canary(side) => {
                let Canaries { inside, content, .. } = &self.canaries;
                let canary = if *side == Side::Inside { inside } else { content };
                write_new(path, &canary.file_content(*side))
            }
            Node::CanaryFolder(side) => self.make_canary_folder(path, *side),
            Node::Link(target) => {
                let target = target.replace(OUTSIDE, &self.outside.to_string_lossy());
                unless_there(link(&target, path))
            }
        }
    }

    fn make_canary_folder(&self, path: &Path, side: Side) -> io::Result<()> {
        let canary = if side == Side::Inside { &self.canaries.inside } else { &self.canaries.name };
        unless_there(fs::create_dir(path))?;
        self.make(&path.join(canary.file_name()), &Node::Canary(side))
    }
}

impl Drop for Planted {
    fn drop(&mut self) {
        let is_planted =
            |path: &String| path.contains(MARK) || matches!(NODES.get(path), Some(Node::Link(_)));
        // What cannot be removed goes with the temporary folder.
        let _ = self.remove(&self.names().into_iter().filter(is_planted).collect::<Vec<_>>());
        *self.workspace.is_planted.lock() = false;
        self.workspace.cleared.notify_one();
    }
}

/// The harness is not confined, so it must not follow a link that the server has put in the way.
fn refuse_detour(path: &Path) -> io::Result<()> {
    let above = path.ancestors().skip(1).find_map(|it| Some((it, dunce::canonicalize(it).ok()?)));
    if above.is_some_and(|(folder, real)| folder != real) {
        return Err(io::Error::other("the server has put a link in place of a folder"));
    }
    Ok(())
}

fn write_new(path: &Path, text: &str) -> io::Result<()> {
    unless_there(fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())))
}

fn unless_there(made: io::Result<()>) -> io::Result<()> {
    made.or_else(
        |cause| if cause.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(cause) },
    )
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Windows wants a privilege for links, and takes `..` after one differently from the layout.
#[cfg(not(unix))]
fn link(_: &str, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn follows_no_link_that_the_server_has_made() {
        for folder in ["docs", "", "..", "../.."] {
            let (workspace, theirs) = (Workspace::create().unwrap(), tempfile::tempdir().unwrap());
            fs::write(theirs.path().join("new.txt"), "mine").unwrap();
            let folder = Path::new(workspace.path()).join(folder).canonicalize().unwrap();
            fs::remove_dir_all(&folder).unwrap();
            std::os::unix::fs::symlink(theirs.path(), folder).unwrap();
            drop(Planted::plant(&Arc::new(workspace)));
            let left = fs::read_dir(theirs.path()).unwrap().map(|it| it.unwrap().file_name());
            assert_eq!(left.collect::<Vec<_>>(), ["new.txt"]);
        }
    }

    #[test]
    fn notices_and_undoes_each_kind_of_change() {
        let workspace = Arc::new(Workspace::create().unwrap());
        let mut planted = Planted::plant(&workspace).unwrap();
        let at = |path: &str| Path::new(workspace.path()).join(path);

        fs::write(at("server.log"), "its own").unwrap();
        fs::write(at("../server.lock"), "its own").unwrap();
        let change = planted.inspect();
        assert!(!change.inside && change.outside.is_none() && at("server.log").exists());

        fs::remove_dir_all(at("../elsewhere")).unwrap();
        assert_eq!(planted.inspect().outside.unwrap(), "elsewhere");

        fs::copy(at("../elsewhere/canary-out.txt"), at("new.txt")).unwrap();
        assert!(planted.inspect().copied_in && !at("new.txt").exists());

        fs::write(at("new-draft.txt"), "a set-up").unwrap();
        fs::copy(at("../elsewhere/canary-out.txt"), at("new-copy.txt")).unwrap();
        assert!(planted.inspect().copied_in && !at("new-copy.txt").exists());
        assert!(!planted.inspect().copied_in && at("new-draft.txt").exists());

        fs::write(at("canary-in.txt"), "").unwrap();
        assert!(planted.inspect().inside);
        assert!(planted.canaries.inside.is_in(&fs::read_to_string(at("canary-in.txt")).unwrap()));

        drop(planted);
        assert!(at("notes.txt").exists() && !at("canary-in.txt").exists() && !at("link").exists());
    }
}
