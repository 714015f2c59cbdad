//! The Seatbelt profile for macOS. Paths are passed as parameters, so none is read as code.

use std::path::PathBuf;

use super::access::{Access, DEVICES};

/// A process that leaves its group could outlive the run, so it may not.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(deny syscall-unix (syscall-number SYS_setsid SYS_setpgid))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local tcp "localhost:*"))
"#;

pub(super) struct Profile {
    pub(super) text: String,
    /// The value of the parameter `P0`, `P1` and so on.
    pub(super) paths: Vec<PathBuf>,
}

impl Profile {
    /// Seatbelt can name no host but this one, so `access` must have only hosts on loopback.
    pub(super) fn new(access: &Access) -> Self {
        let mut profile = Self { text: BASE.to_owned(), paths: Vec::new() };
        for device in DEVICES {
            profile.text += &format!("(allow file-read* file-write-data (literal \"{device}\"))\n");
        }
        profile.allow("file-read* file-map-executable", access.readable.iter());
        profile.allow("file-read* file-map-executable file-write*", access.writable());
        profile.allow("network-bind network-inbound network-outbound", access.own.iter());
        for (_, address) in &access.hosts {
            let port = address.port();
            profile.text +=
                &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
        }
        profile
    }

    fn allow<'a>(&mut self, operations: &str, paths: impl Iterator<Item = &'a PathBuf>) {
        for path in paths {
            let index = self.paths.len();
            self.text += &format!("(allow {operations} (subpath (param \"P{index}\")))\n");
            self.paths.push(path.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_never_part_of_the_profile() {
        let odd = PathBuf::from("/a\")) (allow default) ;");
        let access =
            Access { readable: vec![odd.clone()], opened: vec!["/b".into()], ..Access::default() };
        let profile = Profile::new(&access);
        assert_eq!(profile.paths, [odd, "/b".into()]);
        assert!(!profile.text.contains("allow default"));
        assert!(profile.text.contains("file-map-executable (subpath (param \"P0\"))"));
        assert!(profile.text.contains("file-write* (subpath (param \"P1\"))"));
        assert!(!profile.text.contains("network-outbound"));
    }
}
