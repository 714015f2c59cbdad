//! The plan while it is being made.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::super::scratch::{HOME, Node};
use super::mirror::Mirror;
use super::places::{Places, children};

#[derive(Debug)]
pub(super) enum Value {
    Text(OsString),
    /// The copy of this folder.
    CopyOf(PathBuf),
    InHome(&'static str),
}

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) places: Places,
    /// Where the server would run without a sandbox.
    pub(super) folder: PathBuf,
    /// The program and its arguments.
    pub(super) words: Vec<String>,
    /// The variables that the command sets or removes.
    pub(super) given: Vec<(OsString, Option<OsString>)>,
    pub(super) mirror: Mirror,
    pub(super) readable: BTreeSet<PathBuf>,
    pub(super) variables: Vec<(&'static str, Value)>,
    /// Python is to import from the copies of these first.
    pub(super) python_path: Vec<PathBuf>,
    /// Prefixes such as a virtual environment, in which a runtime's packages are.
    pub(super) prefixes: BTreeSet<PathBuf>,
    /// Files that the command names and the server has yet to make.
    pub(super) unmade: BTreeSet<PathBuf>,
    /// A program that takes the place of these words, which call a launcher.
    pub(super) shortcut: Option<(Range<usize>, PathBuf)>,
}

impl Plan {
    pub(super) fn new(command: &Command, opened: &[PathBuf]) -> io::Result<Self> {
        let places = Places::new();
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let given = command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into)));
        Ok(Self {
            folder: command.get_current_dir().unwrap_or(Path::new(".")).canonicalize()?,
            words: words.map(|word| word.to_string_lossy().into_owned()).collect(),
            given: given.collect(),
            mirror: Mirror::new(opened, vec![places.home.clone(), places.temp.clone()]),
            places,
            readable: BTreeSet::new(),
            variables: Vec::new(),
            python_path: Vec::new(),
            prefixes: BTreeSet::new(),
            unmade: BTreeSet::new(),
            shortcut: None,
        })
    }

    /// As the server would see it without a sandbox.
    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        match self.given.iter().find(|(given, _)| given == name) {
            Some((_, value)) => value.clone(),
            None => std::env::var_os(name),
        }
        .filter(|value| !value.is_empty())
    }

    /// Settings that are written for a client often pass on the real home, which names nothing.
    pub(super) fn is_passed_on(&self, name: &OsStr, value: &OsStr) -> bool {
        let is = |folder: &PathBuf| Path::new(value).canonicalize().is_ok_and(|it| it == *folder);
        name == "HOME" && is(&self.places.home) || name == "TMPDIR" && is(&self.places.temp)
    }

    pub(super) fn paths_in(&self, variable: &str) -> Vec<PathBuf> {
        let list = self.variable(variable);
        list.iter().flat_map(std::env::split_paths).map(|path| self.folder.join(path)).collect()
    }

    /// The folder that a variable names, or else its usual place in the home folder.
    pub(super) fn folder_of(&self, variable: &str, usual: &str) -> PathBuf {
        let named = self.variable(variable).map(|path| self.folder.join(path));
        let folder = named.unwrap_or_else(|| self.places.home.join(usual));
        folder.canonicalize().unwrap_or(folder)
    }

    pub(super) fn on_path(&self, program: &str) -> Option<PathBuf> {
        let folders = if program.contains('/') { Vec::new() } else { self.paths_in("PATH") };
        folders.iter().map(|folder| folder.join(program)).find(|file| file.is_file())
    }

    /// The file that a version manager names when it is asked, in the server's folder and environment.
    pub(super) fn ask(&self, manager: &Path, arguments: &[&str]) -> Option<PathBuf> {
        let mut command = Command::new(manager);
        command.envs(self.given.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))));
        let output = command.args(arguments).current_dir(&self.folder).output().ok()?;
        let file = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end());
        file.is_file().then_some(file)
    }

    pub(super) fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, Value::Text(value.into())));
    }

    /// For what we only infer that the server needs, which is never a folder such as the home.
    pub(super) fn let_read(&mut self, path: &Path) {
        let Ok(path) = path.canonicalize() else { return };
        if self.places.is_broad(&path) {
            return;
        }
        if self.places.home.starts_with(&path) {
            let inner = children(&path).into_iter().filter(|child| !child.is_symlink());
            inner.for_each(|child| self.let_read(&child));
        } else {
            self.readable.insert(path);
        }
    }

    /// Lets it read something in the real home, and find it at the same place in its own.
    pub(super) fn share_from_home(&mut self, relative: &str) {
        let original = self.places.home.join(relative);
        if let Ok(real) = original.canonicalize() {
            self.readable.insert(real);
            self.put_in_home(relative, Node::LinkTo(original));
        }
    }

    pub(super) fn put_in_home(&mut self, relative: &str, node: Node) {
        self.mirror.put(Path::new(HOME).join(relative), node);
    }
}
