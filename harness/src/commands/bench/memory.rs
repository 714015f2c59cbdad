//! The peak memory of a server, where `/proc` tells it.

use std::fs;

/// The peak resident sizes of the live processes in a group, added up. A launcher such as `npx`
/// leads the group, and the server is its child.
pub(super) fn peak_bytes(group: u32) -> Option<u64> {
    let processes = fs::read_dir("/proc").ok()?.flatten();
    let numbered =
        processes.filter(|entry| entry.file_name().to_string_lossy().parse::<u32>().is_ok());
    let peaks = numbered.filter_map(|process| {
        let status = fs::read_to_string(process.path().join("status")).ok()?;
        (field(&status, "NSpgid:")? == u64::from(group)).then(|| field(&status, "VmHWM:"))?
    });
    peaks.reduce(|total, kib| total + kib).map(|kib| kib * 1024)
}

fn field(status: &str, name: &str) -> Option<u64> {
    status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
