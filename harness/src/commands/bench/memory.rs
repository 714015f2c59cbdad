//! The memory that a server takes. A launcher such as `npx` leads its processes, and the server is
//! a child of that, so they are added up.

/// The peak resident sizes of the live processes in the group, which the kernel has kept.
#[cfg(target_os = "linux")]
pub(super) fn peak_bytes(leader: u32) -> Option<u64> {
    let field = |status: &str, name: &str| -> Option<u64> {
        let line = status.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace().next()?.parse().ok()
    };
    let peaks = std::fs::read_dir("/proc").ok()?.flatten().filter_map(|process| {
        process.file_name().to_str()?.parse::<u32>().ok()?;
        let status = std::fs::read_to_string(process.path().join("status")).ok()?;
        (field(&status, "NSpgid:")? == u64::from(leader)).then(|| field(&status, "VmHWM:"))?
    });
    peaks.reduce(|total, kib| total + kib).map(|kib| kib * 1024)
}

/// The resident sizes just now. The largest of these samples stands in for the peak.
#[cfg(not(target_os = "linux"))]
pub(super) fn peak_bytes(leader: u32) -> Option<u64> {
    use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

    let (mut system, memory) = (System::new(), ProcessRefreshKind::nothing().with_memory());
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, memory);
    let is_servers = |process: &&Process| {
        let ancestry = std::iter::successors(Some(*process), |it| system.process(it.parent()?));
        // Windows reuses the ids of parents, which can close a circle.
        ancestry.take(system.processes().len()).any(|it| it.pid() == Pid::from_u32(leader))
    };
    system.processes().values().filter(is_servers).map(Process::memory).reduce(u64::saturating_add)
}
