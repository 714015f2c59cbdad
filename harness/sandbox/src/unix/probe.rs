//! Proves each wall from inside, against files, sockets and a process that it makes itself.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::net::{Ipv4Addr, Shutdown, TcpListener, UdpSocket};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::access::Access;
use super::scratch::PREFIX;
use super::trespass::{self, ATTEMPTS, Decoys};
use super::walls::Walls;
use super::watchdog::Watchdog;
use crate::policy::Unavailable;

/// The probe takes milliseconds, and no result depends on this.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) fn prove(walls: &Walls, access: &Access) -> Result<(), Unavailable> {
    let outside = folder_outside(access).ok_or_else(|| {
        Unavailable::new(
            "the server may read every temporary folder, so the walls cannot be proven",
        )
        .with_help("set TMPDIR to a folder that the command does not name")
    })?;
    let faults = try_walls(walls, access.clone(), &outside).map_err(|cause| {
        Unavailable::new(format!("a process cannot be confined here: {cause}"))
            .with_help("run outside any other sandbox that restricts these system calls")
    })?;
    if faults.is_empty() {
        return Ok(());
    }
    Err(Unavailable::new(format!("the walls did not hold: a test process {}", faults.join(", "))))
}

fn folder_outside(access: &Access) -> Option<TempDir> {
    let places = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
    // The path of a Unix socket has about 100 bytes at most.
    let fits = |place: &PathBuf| place.as_os_str().len() < 70 && !access.may_read(place);
    let mut places = places.iter().flat_map(|place| place.canonicalize()).filter(fits);
    places.find_map(|place| tempfile::Builder::new().prefix(PREFIX).tempdir_in(place).ok())
}

fn try_walls(walls: &Walls, mut access: Access, folder: &TempDir) -> io::Result<Vec<String>> {
    let [own, readable, hidden, socket] =
        ["own", "readable", "hidden", "socket"].map(|name| folder.path().join(name));
    let file = readable.join("file");
    fs::create_dir(&own)?;
    fs::create_dir(&readable)?;
    fs::write(&file, "decoy")?;
    fs::write(&hidden, "decoy")?;
    let before = fingerprint(&file.metadata()?);
    let tcp = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let udp = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    let _unix = UnixListener::bind(&socket)?;
    // It ends when its input is closed.
    let mut bystander = Command::new("/bin/sh");
    bystander.args(["-c", "read -r line"]).stdin(Stdio::piped());
    let ports = [tcp.local_addr()?.port(), udp.local_addr()?.port()];
    let mut bystander = bystander.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let decoys = Decoys::new(&own, &file, &hidden, &socket, ports, bystander.id());

    access.own = vec![own];
    access.readable.push(readable);
    let outcome = decoys.and_then(|decoys| run(walls, access, decoys));
    bystander.wait()?;
    let mut faults = outcome?;
    if faults.is_empty() && file.metadata().map(|it| fingerprint(&it)).ok() != Some(before) {
        faults.push("changed a file".to_owned());
    }
    Ok(faults)
}

fn run(walls: &Walls, access: Access, decoys: Decoys) -> io::Result<Vec<String>> {
    let (mut results, output) = UnixStream::pair()?;
    results.set_read_timeout(Some(PATIENCE))?;
    // The process ends before it would start this program.
    let mut command = Command::new("/bin/sh");
    command.stdin(Stdio::null()).stdout(OwnedFd::from(output)).stderr(Stdio::null());
    let watchdog = Arc::new(Watchdog::watch(&mut command)?);
    trespass::leak_descriptor(&mut command);
    let _guard = walls.raise(&mut command, access, &watchdog)?;
    trespass::attempt_all(&mut command, decoys);
    let mut process = command.spawn()?;
    drop(command);

    let mut succeeded = [0; ATTEMPTS.len()];
    let reported = results.read_exact(&mut succeeded);
    watchdog.kill();
    process.wait()?;
    reported?;
    let mut faults = Vec::new();
    for (attempt, succeeded) in ATTEMPTS.iter().zip(succeeded) {
        match (attempt.is_allowed, succeeded != 0) {
            (false, true) => faults.push(format!("could {}", attempt.what)),
            (true, false) => faults.push(format!("could not {}", attempt.what)),
            _ => {}
        }
    }
    // The child that it left behind answers this, unless it has been killed.
    let _ = results.shutdown(Shutdown::Write);
    if results.read_to_end(&mut Vec::new())? > 0 {
        faults.push("could outlive the run".to_owned());
    }
    Ok(faults)
}

fn fingerprint(it: &Metadata) -> (u64, u32, i64, i64, i64) {
    (it.len(), it.mode(), it.mtime(), it.ctime(), it.ctime_nsec())
}
