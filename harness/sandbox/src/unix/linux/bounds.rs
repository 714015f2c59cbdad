//! Measures a server's memory, processes and disk.
//!
//! A cgroup would need root. Resource limits count address space, of which runtimes reserve far more
//! than they use, and all of the user's processes.

use std::fs;
use std::os::unix::fs::MetadataExt;

use rustix::process::Pid;
use walkdir::WalkDir;

use super::server::Server;
use crate::event::Bound;

pub(super) struct Bounds {
    /// The server's folders are measured only when the disk has less than this free.
    free_mark: u64,
}

impl Bounds {
    pub(super) fn new(server: &Server) -> Self {
        Self { free_mark: free_space(server).saturating_sub(Bound::Disk.limit()) }
    }

    pub(super) fn exceeded(&mut self, server: &Server) -> Option<Bound> {
        let entries = fs::read_dir("/proc").ok()?.flatten();
        let ids = entries.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?));
        let own = ids.filter(|&id| server.watchdog.has_process(id));
        let memory: Vec<u64> = own.filter_map(private_memory).collect();
        if memory.len() as u64 > Bound::Processes.limit() {
            return Some(Bound::Processes);
        }
        if memory.iter().sum::<u64>() > Bound::Memory.limit() {
            return Some(Bound::Memory);
        }
        let free = free_space(server);
        if free < self.free_mark {
            let files = server.access.own.iter().flat_map(WalkDir::new).flatten();
            let used: u64 = files.flat_map(|it| it.metadata()).map(|it| it.blocks() * 512).sum();
            match Bound::Disk.limit().checked_sub(used) {
                Some(left) => self.free_mark = free.saturating_sub(left),
                None => return Some(Bound::Disk),
            }
        }
        None
    }
}

/// In bytes. A process that has ended has none, and is not counted.
fn private_memory(process: Pid) -> Option<u64> {
    let status = fs::read(format!("/proc/{}/status", process.as_raw_nonzero())).ok()?;
    let status = String::from_utf8_lossy(&status);
    let kibibytes = |name| {
        let value = status.lines().find_map(|line| line.strip_prefix(name))?;
        value.split_whitespace().next()?.parse::<u64>().ok()
    };
    Some((kibibytes("RssAnon:")? + kibibytes("RssShmem:")?) << 10)
}

fn free_space(server: &Server) -> u64 {
    let disk = server.access.own.first().and_then(|folder| rustix::fs::statvfs(folder).ok());
    disk.map_or(0, |disk| disk.f_bfree.saturating_mul(disk.f_frsize))
}
