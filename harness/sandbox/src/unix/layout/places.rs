//! Which folders are the system's, and which hold too much to be taken for a project.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::super::access::is_in_any;

#[cfg(target_os = "linux")]
pub(super) const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/etc/resolv.conf",
    "/opt",
    "/proc",
    "/sys",
    "/snap",
    "/nix/store",
    "/gnu/store",
    "/run/current-system",
    "/home/linuxbrew/.linuxbrew",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
];
#[cfg(target_os = "macos")]
pub(super) const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/opt",
    "/nix/store",
    "/Applications",
    "/Library",
    // Not all of `/System`, whose `Volumes/Data` holds the user's files.
    "/System/Cryptexes",
    "/System/Library",
    "/System/Volumes/Preboot",
    "/private/etc",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/private/var/select",
];

/// These, and the folders above them, are shared by many programs.
const SHARED: &[&str] = &[
    "/dev/shm",
    "/etc",
    "/home",
    "/media",
    "/mnt",
    "/opt",
    "/private/tmp",
    "/private/var/tmp",
    "/proc",
    "/root",
    "/run",
    "/srv",
    "/sys",
    "/tmp",
    "/Users",
    "/usr/bin",
    "/usr/lib",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/sbin",
    "/var/lib",
    "/var/tmp",
    "/Volumes",
];
const SHARED_IN_HOME: &[&str] = &[
    ".cache",
    ".config",
    ".local/bin",
    ".local/share",
    "Desktop",
    "Documents",
    "Downloads",
    "Library",
];

#[derive(Debug)]
pub(super) struct Places {
    pub(super) home: PathBuf,
    pub(super) temp: PathBuf,
}

impl Places {
    pub(super) fn new() -> Self {
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        Self { home: real(home.unwrap_or("/nonexistent".into())), temp: real(std::env::temp_dir()) }
    }

    pub(super) fn is_broad(&self, folder: &Path) -> bool {
        let is_above =
            |list: &[&str], it| list.iter().any(|entry| Path::new(entry).starts_with(it));
        folder == self.temp
            || is_above(SHARED, folder)
            || folder
                .parent()
                .is_some_and(|it| it == Path::new("/home") || it == Path::new("/Users"))
            || folder.strip_prefix(&self.home).is_ok_and(|rest| is_above(SHARED_IN_HOME, rest))
    }
}

pub(super) fn is_system(path: &Path) -> bool {
    is_in_any(path, SYSTEM) || path.starts_with("/dev") && !path.starts_with("/dev/shm")
}

/// In order of name. There are none if it is not a folder.
pub(super) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut children: Vec<_> = entries.map(|entry| entry.path()).collect();
    children.sort();
    children
}

pub(super) fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The start of a regular file, as text.
pub(super) fn head(file: &Path) -> String {
    String::from_utf8_lossy(&first_bytes(file, 16 << 10)).into_owned()
}

/// Whether it is a program or a library in ELF or Mach-O.
pub(super) fn is_compiled(file: &Path) -> bool {
    matches!(&first_bytes(file, 4)[..], b"\x7fELF" | b"\xcf\xfa\xed\xfe" | b"\xca\xfe\xba\xbe")
}

fn first_bytes(file: &Path, most: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if file.is_file() {
        let _ = File::open(file).and_then(|it| it.take(most).read_to_end(&mut bytes));
    }
    bytes
}
