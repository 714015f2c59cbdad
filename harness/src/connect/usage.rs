//! What a server holds of the machine. A launcher such as `npx` leads its processes, and the server
//! is a child of that, so they are added up.

use crate::judge::Usage;

struct Member {
    id: u32,
    parent: u32,
    is_in_group: bool,
    resident: u64,
    /// Where the kernel keeps no peak, the largest of the samples stands in for it.
    peak: u64,
}

pub(crate) fn now(leader: u32) -> Option<Usage> {
    let members = members(leader);
    let open = |it: &Member| Some(std::fs::read_dir(format!("/proc/{}/fd", it.id)).ok()?.count());
    Some(Usage {
        descriptors: members
            .iter()
            .filter_map(open)
            .map(|it| it as u64)
            .reduce(u64::saturating_add),
        children: members.len().checked_sub(1)? as u64,
        memory: members.iter().map(|it| it.resident).sum(),
    })
}

/// The peak resident sizes of the live processes.
pub(crate) fn peak_bytes(leader: u32) -> Option<u64> {
    members(leader).iter().map(|it| it.peak).reduce(u64::saturating_add).filter(|it| *it > 0)
}

/// The leader's group, and its descendants that have left it.
fn members(leader: u32) -> Vec<Member> {
    let (mut own, mut rest): (Vec<_>, Vec<_>) =
        processes(leader).into_iter().partition(|it| it.is_in_group);
    let mut next = 0;
    while let Some(parent) = own.get(next).map(|it| it.id) {
        own.extend(rest.extract_if(.., |it| it.parent == parent));
        next += 1;
    }
    own
}

#[cfg(target_os = "linux")]
fn processes(leader: u32) -> Vec<Member> {
    let member = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let status = std::fs::read(entry.path().join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let field = |name: &str| -> Option<u64> {
            let line = status.lines().find_map(|line| line.strip_prefix(name))?;
            line.split_whitespace().next()?.parse().ok()
        };
        let bytes = |name| field(name).unwrap_or(0) << 10;
        Some(Member {
            id,
            parent: field("PPid:")?.try_into().ok()?,
            is_in_group: id == leader || field("NSpgid:") == Some(leader.into()),
            resident: bytes("VmRSS:"),
            peak: bytes("VmHWM:"),
        })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(member).collect()
}

#[cfg(not(target_os = "linux"))]
fn processes(leader: u32) -> Vec<Member> {
    use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

    let (mut system, memory) = (System::new(), ProcessRefreshKind::nothing().with_memory());
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, memory);
    let member = |process: &Process| Member {
        id: process.pid().as_u32(),
        parent: process.parent().map_or(0, Pid::as_u32),
        is_in_group: process.pid().as_u32() == leader,
        resident: process.memory(),
        peak: process.memory(),
    };
    system.processes().values().map(member).collect()
}
