//! What this process may run out of. None of it is a fault of the server.

use std::io;

/// Enough for every connection of a few sessions. Servers inherit the limit, and some take long to
/// start under a huge one.
#[cfg(unix)]
const DESCRIPTORS_WANTED: u64 = 4096;

/// How many files and sockets may be open, once the soft limit has been raised as far as it can be.
#[cfg(unix)]
pub(super) fn claim_descriptors() -> usize {
    use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};

    let limit = getrlimit(Nofile);
    let wanted = limit.maximum.map_or(DESCRIPTORS_WANTED, |most| most.min(DESCRIPTORS_WANTED));
    let current = limit.current.unwrap_or(u64::MAX);
    let is_raised =
        current < wanted && setrlimit(Nofile, Rlimit { current: Some(wanted), ..limit }).is_ok();
    usize::try_from(if is_raised { wanted } else { current }).unwrap_or(usize::MAX)
}

#[cfg(not(unix))]
pub(super) fn claim_descriptors() -> usize {
    usize::MAX
}

/// Names the shortage and its remedy, if that is what `cause` shows.
pub(super) fn explain(cause: &io::Error) -> Option<String> {
    let (lacking, remedy) = match cause.kind() {
        _ if lacks_descriptors(cause) => return Some(of_descriptors()),
        io::ErrorKind::OutOfMemory => ("memory", "lower --jobs"),
        // What a refused `fork` gives.
        io::ErrorKind::WouldBlock => ("processes", "raise `ulimit -u`, or lower --jobs"),
        io::ErrorKind::AddrNotAvailable | io::ErrorKind::AddrInUse => {
            ("local ports", "wait a minute for closed connections to free theirs")
        }
        _ => return None,
    };
    Some(format!("mcp-assay itself ran out of {lacking} ({cause}); {remedy}"))
}

/// `cause`, or its explanation if it is a shortage.
pub(super) fn explained(cause: io::Error) -> io::Error {
    explain(&cause).map_or(cause, io::Error::other)
}

pub(super) fn of_descriptors() -> String {
    "mcp-assay itself ran out of file descriptors; raise `ulimit -n`".to_owned()
}

#[cfg(unix)]
fn lacks_descriptors(cause: &io::Error) -> bool {
    use rustix::io::Errno;

    matches!(Errno::from_io_error(cause), Some(Errno::MFILE | Errno::NFILE | Errno::NOBUFS))
}

#[cfg(not(unix))]
fn lacks_descriptors(cause: &io::Error) -> bool {
    const WSAEMFILE: i32 = 10024;
    const WSAENOBUFS: i32 = 10055;
    matches!(cause.raw_os_error(), Some(WSAEMFILE | WSAENOBUFS))
}
