//! Keeps paths inside a folder.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: u32 = 40;

/// Decides where a path leads, and whether it may.
pub trait Confiner: Send + Sync {
    /// The place that `path` names, counted from the absolute `root` if it is relative. `None`
    /// if that is outside `root` or cannot be told. The place need not exist.
    fn confine(&self, root: &Path, path: &str) -> Option<PathBuf>;
}

/// Follows every link before it compares.
#[derive(Clone, Copy, Debug)]
pub struct ResolveLinks;

impl Confiner for ResolveLinks {
    fn confine(&self, root: &Path, path: &str) -> Option<PathBuf> {
        let root = resolve(root).ok()?;
        let mut place = root.clone();
        walk(&mut place, Path::new(path), &mut 0).ok()?;
        place.starts_with(root).then_some(place)
    }
}

/// An absolute path without links, `.` or `..`. Unlike `fs::canonicalize` it takes names that do
/// not exist yet, and follows a dangling link to where a write would land.
pub fn resolve(absolute: &Path) -> io::Result<PathBuf> {
    let mut place = PathBuf::new();
    walk(&mut place, absolute, &mut 0)?;
    Ok(place)
}

/// Moves `place`, which holds no link, along `path`.
fn walk(place: &mut PathBuf, path: &Path, links_followed: &mut u32) -> io::Result<()> {
    if path.as_os_str().len() > MAX_PATH_BYTES || *links_followed > MAX_LINKS {
        return Err(io::Error::other("the path is too long or its links loop"));
    }
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(place.pop()),
            Component::Prefix(_) | Component::RootDir => place.push(component),
            Component::Normal(name) => {
                place.push(name);
                if is_link(place)? {
                    let target = fs::read_link(&place)?;
                    place.pop();
                    *links_followed += 1;
                    walk(place, &target, links_followed)?;
                }
            }
        }
    }
    Ok(())
}

fn is_link(path: &Path) -> io::Result<bool> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match fs::symlink_metadata(path) {
        Ok(metadata) => Ok(metadata.is_symlink()),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(false),
        Err(error) => Err(error),
    }
}
