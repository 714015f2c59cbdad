//! All that one confined process may reach. Every path has its links resolved.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};

use crate::policy::{Policy, Unavailable};

/// They hold no data, so they may be written too.
pub(super) const DEVICES: [&str; 5] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

#[derive(Clone, Debug, Default)]
pub(super) struct Access {
    pub(super) readable: Vec<PathBuf>,
    /// The user's folders, in which the server may write.
    pub(super) opened: Vec<PathBuf>,
    /// Our folders, in which it may write and also connect to sockets.
    pub(super) own: Vec<PathBuf>,
    pub(super) hosts: Vec<(String, SocketAddr)>,
}

impl Access {
    pub(super) fn of(policy: &Policy) -> Result<Self, Unavailable> {
        let mut access = Self::default();
        for folder in &policy.writable {
            access.opened.push(folder.canonicalize().map_err(|cause| {
                Unavailable::new(format!("cannot open {} to writing: {cause}", folder.display()))
            })?);
        }
        for (host, port) in &policy.hosts {
            let host = host.trim_matches(['[', ']']);
            let addresses = (host, *port).to_socket_addrs().map_err(|cause| {
                Unavailable::new(format!("cannot find the allowed host {host}: {cause}"))
            })?;
            access.hosts.extend(addresses.map(|address| (host.to_owned(), address)));
        }
        Ok(access)
    }

    pub(super) fn writable(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().chain(&self.opened)
    }

    pub(super) fn may_write(&self, path: &Path) -> bool {
        is_in_any(path, &self.own) || is_in_any(path, &self.opened)
    }

    pub(super) fn may_read(&self, path: &Path) -> bool {
        self.may_write(path) || is_in_any(path, &self.readable)
    }
}

/// Compares bytes, since it runs for each file that a server opens.
pub(super) fn is_in_any(path: &Path, folders: &[impl AsRef<Path>]) -> bool {
    let path = path.as_os_str().as_encoded_bytes();
    folders.iter().any(|folder| {
        let folder = folder.as_ref().as_os_str().as_encoded_bytes();
        let rest = path.strip_prefix(folder);
        rest.is_some_and(|rest| folder == b"/" || matches!(rest, [] | [b'/', ..]))
    })
}
